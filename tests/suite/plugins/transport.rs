//! The gRPC client, against a server that answers as it is told to, rightly or not.

use bytes::Bytes;
use planscope::provider::grpc::{Channel, Failure};

type Headers = &'static [(&'static str, &'static str)];

const OK: Headers = &[("grpc-status", "0")];
/// A message whose first field is the string "hi".
const HI: &[u8] = b"\0\0\0\0\x04\x0a\x02hi";

/// What a call gives if the server sends these headers, these pieces of a body, and then any trailers.
fn outcome(headers: Headers, pieces: Vec<Vec<u8>>, trailers: Headers) -> String {
    let (near, far) = tokio::io::duplex(1 << 16);
    let server = async move {
        let mut connection = h2::server::handshake(far).await.unwrap();
        let (_request, mut responder) = connection.accept().await.unwrap().unwrap();
        let map = |all: Headers| {
            all.iter().map(|it| (it.0.parse().unwrap(), it.1.parse().unwrap())).collect()
        };
        let mut head = http::Response::new(());
        *head.headers_mut() = map(headers);
        let mut body = responder.send_response(head, false).unwrap();
        for piece in pieces {
            body.send_data(piece.into(), false).unwrap();
        }
        if trailers.is_empty() {
            body.send_data(Bytes::new(), true).unwrap();
        } else {
            body.send_trailers(map(trailers)).unwrap();
        }
        connection.accept().await;
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        tokio::spawn(server);
        match Channel::over(near).await.unwrap().unary::<String>("/service/call", ()).await {
            Ok(text) if text.len() > 100 => format!("{} bytes", text.len()),
            Ok(text) => text,
            Err(Failure::Refused(reason)) => reason,
            Err(other) => format!("{other:?}"),
        }
    })
}

#[test]
fn a_message_may_come_in_any_pieces_and_be_larger_than_the_window() {
    assert_eq!(outcome(&[], HI.iter().map(|byte| vec![*byte]).collect(), OK), "hi");
    let large = prost::Message::encode_to_vec(&"x".repeat(20 << 20));
    let prefix = [&[0], &(large.len() as u32).to_be_bytes()[..]].concat();
    assert_eq!(outcome(&[], vec![prefix, large], OK), "20971520 bytes");
}

#[test]
fn only_a_whole_message_with_a_good_status_is_a_response() {
    let failed: Headers = &[("grpc-status", "2"), ("grpc-message", "caf%C3%A9 closed")];
    let cases: [(Headers, &[u8], Headers, &str); 9] = [
        (&[], HI, failed, "café closed"),
        (failed, b"", &[], "café closed"),
        (&[("grpc-status", "12")], b"", &[], "Unimplemented"),
        (&[], HI, &[], "the response has no status"),
        (&[], b"", OK, "the response is empty"),
        (&[], &HI[..7], OK, "the response ends inside a message"),
        (&[], b"\x01\0\0\0\0", OK, "the response is compressed"),
        (&[], b"\0\xff\xff\xff\xff", OK, "the response has 4294967295 bytes"),
        (&[], b"\0\0\0\0\x01\xff", OK, "failed to decode"),
    ];
    for (headers, body, trailers, want) in cases {
        let got = outcome(headers, vec![body.into()], trailers);
        assert!(got.starts_with(want), "{got}, not {want}");
    }
}
