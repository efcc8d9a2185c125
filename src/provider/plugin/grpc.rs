//! gRPC over one HTTP/2 connection: a message to the plugin, and a stream of them back.
//!
//! A large plan makes tens of thousands of small calls. A general client passes each through a queue and two tasks on
//! its way to the connection, which takes half as much CPU time again.

use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::SendRequest;
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use percent_encoding::percent_decode;
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};

const MESSAGE_BYTES: usize = 256 << 20;
/// How much a plugin may send before it must wait for us, for one call and for all together.
const WINDOW_BYTES: (u32, u32) = (4 << 20, 16 << 20);
/// Each message follows a byte that says whether it is compressed, and four that give its length.
const PREFIX_BYTES: usize = 5;

/// It has this one connection, and fails once that is lost. Clones are cheap.
#[derive(Clone)]
pub struct Channel(SendRequest<Bytes>);

#[derive(Debug)]
pub enum Failure {
    /// The plugin doesn't have the call.
    Unimplemented,
    /// The plugin gave this error, or a response that is not valid.
    Refused(String),
    Disconnected(h2::Error),
}

impl From<h2::Error> for Failure {
    fn from(error: h2::Error) -> Self {
        Self::Disconnected(error)
    }
}

/// The messages that answer one call. Dropping it cancels the call.
pub struct Responses {
    body: RecvStream,
    /// What has arrived of the messages that are not yet taken.
    received: BytesMut,
    /// A call that has no message to give may have its status in the headers, and then has no trailers.
    has_status: bool,
}

impl Channel {
    /// The connection is driven by a task of its own, which ends when it is lost or no longer used.
    pub async fn over(
        socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<Self> {
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(WINDOW_BYTES.0).initial_connection_window_size(WINDOW_BYTES.1);
        let connecting = builder.enable_push(false).handshake(socket);
        let (sender, connection) = connecting.await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    pub async fn unary<A: Message + Default>(
        &self,
        path: &str,
        request: impl Message,
    ) -> Result<A, Failure> {
        let mut responses = self.streaming(path, request).await?;
        let first = responses.next().await?;
        // Only the end of the stream says whether the call succeeded.
        while responses.next_bytes().await?.is_some() {}
        first.ok_or_else(|| Failure::Refused("the response is empty".into()))
    }

    pub async fn streaming(&self, path: &str, request: impl Message) -> Result<Responses, Failure> {
        let head = Request::post(format!("http://localhost{path}"))
            .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
            .header(TE, HeaderValue::from_static("trailers"))
            .body(())
            .map_err(refused)?;
        let message = framed(request)?;
        let (response, mut body) = self.0.clone().ready().await?.send_request(head, false)?;
        // A plugin may answer before it has read the request, and the answer then says more than this failure.
        _ = body.send_data(message, true);
        let (head, body) = response.await?.into_parts();
        let has_status = status(&head.headers).transpose()?.is_some();
        match head.status {
            StatusCode::OK => Ok(Responses { body, received: BytesMut::new(), has_status }),
            StatusCode::NOT_FOUND => Err(Failure::Unimplemented),
            other => Err(Failure::Refused(format!("the HTTP status is {other}"))),
        }
    }
}

impl Responses {
    /// `None` once the call has ended in success.
    pub async fn next<A: Message + Default>(&mut self) -> Result<Option<A>, Failure> {
        self.next_bytes().await?.map(A::decode).transpose().map_err(refused)
    }

    async fn next_bytes(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            if let Some(message) = take_message(&mut self.received)? {
                return Ok(Some(message));
            }
            let Some(data) = self.body.data().await.transpose()? else { break };
            self.body.flow_control().release_capacity(data.len())?;
            self.received.extend_from_slice(&data);
        }
        if !self.has_status {
            let trailers = self.body.trailers().await?;
            let status = trailers.as_ref().and_then(status);
            status.ok_or_else(|| Failure::Refused("the response has no status".into()))??;
            self.has_status = true;
        }
        if self.received.is_empty() {
            Ok(None)
        } else {
            Err(Failure::Refused("the response ends inside a message".into()))
        }
    }
}

fn framed(message: impl Message) -> Result<Bytes, Failure> {
    let length = message.encoded_len();
    let mut bytes = Vec::with_capacity(PREFIX_BYTES + length);
    bytes.put_u8(0);
    bytes.put_u32(length.try_into().map_err(|_| refused("the request is over 4 GiB"))?);
    message.encode(&mut bytes).map_err(refused)?;
    Ok(bytes.into())
}

/// `None` until a whole message has arrived.
fn take_message(received: &mut BytesMut) -> Result<Option<Bytes>, Failure> {
    let Some(&[is_compressed, length @ ..]) = received.first_chunk::<PREFIX_BYTES>() else {
        return Ok(None);
    };
    let length = u32::from_be_bytes(length) as usize;
    if is_compressed != 0 {
        return Err(refused("the response is compressed, which was not asked for"));
    }
    if length > MESSAGE_BYTES {
        return Err(refused(format!(
            "the response has {length} bytes, and the limit is {MESSAGE_BYTES}"
        )));
    }
    if received.len() < PREFIX_BYTES + length {
        return Ok(None);
    }
    received.advance(PREFIX_BYTES);
    Ok(Some(received.split_to(length).freeze()))
}

/// How the call ended, if these headers say.
fn status(headers: &HeaderMap) -> Option<Result<(), Failure>> {
    Some(match headers.get("grpc-status")?.as_bytes() {
        b"0" => Ok(()),
        b"12" => Err(Failure::Unimplemented),
        code => Err(match headers.get("grpc-message") {
            Some(message) => refused(percent_decode(message.as_bytes()).decode_utf8_lossy()),
            None => refused(format!("gRPC status {}", String::from_utf8_lossy(code))),
        }),
    })
}

fn refused(reason: impl ToString) -> Failure {
    Failure::Refused(reason.to_string())
}
