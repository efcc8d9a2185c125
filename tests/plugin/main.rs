//! A real plugin for tests: `registry.terraform.io/hashicorp/test`. `schema.rs` says what it offers.
#![allow(clippy::unwrap_used, clippy::panic)]

mod responses;
mod schema;
mod steering;
mod tls;

use std::convert::Infallible;
use std::io::Write;
use std::path::PathBuf;
use std::task::{Context, Poll};

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use planscope::provider::wire::{self, Protocol};
use prost::Message;
use tonic::body::Body;
use tonic::codegen::{BoxFuture, Service, http};
use tonic::server::{Grpc, ServerStreamingService};
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

use responses::Call;
use steering::{FOLDER_VARIABLE, Fault, LOG_FILE, STEERING_FILE, Steering};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    assert!(std::env::var_os("TF_PLUGIN_MAGIC_COOKIE").is_some(), "this is a plugin");
    let steering = steering();
    begin(&steering, "Start", "").await;
    let path = if steering.ignores_socket_folder {
        std::env::temp_dir().join(format!("plugin{}", std::process::id()))
    } else {
        PathBuf::from(std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").unwrap()).join("plugin")
    };
    let listener = tokio::net::UnixListener::bind(&path).unwrap();
    let protocol = if steering.protocol_5 { Protocol::V5 } else { Protocol::V6 };
    let (acceptor, certificate) = steering.tls.map(tls::acceptor).unzip();
    let certificate = certificate.unwrap_or_default();
    println!("1|{}|unix|{}|grpc|{certificate}", protocol as u32, path.display());
    let incoming = stream::poll_fn(|context| {
        listener.poll_accept(context).map(|accepted| Some(accepted.map(|(socket, _)| socket)))
    });
    let server = tonic::transport::Server::builder();
    match acceptor {
        Some(acceptor) => {
            let incoming = incoming.map_ok(|socket| tls::decrypted(&acceptor, socket));
            server.serve_with_incoming(Router(protocol), incoming).await.unwrap();
        }
        None => server.serve_with_incoming(Router(protocol), incoming).await.unwrap(),
    }
}

fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os(FOLDER_VARIABLE).unwrap()).join(name)
}

fn steering() -> Steering {
    serde_json::from_slice(&std::fs::read(file(STEERING_FILE)).unwrap()).unwrap()
}

/// Logs a call, acts out the faults that need no response, and returns the fault.
async fn begin(steering: &Steering, call: &str, id: &str) -> Option<Fault> {
    let line = format!("{call} {id}");
    let mut log = std::fs::File::options().create(true).append(true).open(file(LOG_FILE)).unwrap();
    log.write_all(format!("{} {}\n", std::process::id(), line.trim_end()).as_bytes()).unwrap();
    let fault = steering.faults.get(&line).or(steering.faults.get(call)).copied();
    match fault {
        Some(Fault::Crash) => {
            eprintln!("panic: out of cheese\n{}last frame", "a frame\n".repeat(50));
            std::process::exit(2);
        }
        Some(Fault::Hang) => {
            eprintln!("waiting for a lock");
            std::future::pending::<()>().await;
        }
        Some(Fault::Garbage) => {
            let noise = b"\x1b[2J\x07\xff noise\n".repeat(80_000);
            std::io::stderr().write_all(&noise).unwrap();
            std::io::stdout().write_all(&noise).unwrap();
        }
        _ => {}
    }
    fault
}

#[derive(Clone)]
struct Router(Protocol);

impl Service<http::Request<Body>> for Router {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let (protocol, path) = (self.0, request.uri().path());
        if path == "/plugin.GRPCController/Shutdown" {
            std::process::exit(0);
        }
        macro_rules! route {
            ($($name:literal => $respond:expr,)*) => {$(
                if path == protocol.path($name) {
                    return serve(Method { name: $name, protocol, respond: $respond }, request);
                }
            )*};
        }
        route! {
            "GetProviderSchema" => |call, wire::Empty {}| vec![schema::schemas(call.protocol, call.steering.requires_region)],
            "GetResourceIdentitySchemas" => |_, wire::Empty {}| vec![schema::identities()],
            "ValidateProviderConfig" => Call::validate_provider,
            "ConfigureProvider" => Call::configure,
            "ValidateResourceConfig" => Call::validate,
            "ValidateDataResourceConfig" => Call::validate,
            "ValidateEphemeralResourceConfig" => Call::validate,
            "UpgradeResourceState" => Call::upgrade,
            "UpgradeResourceIdentity" => Call::upgrade_identity,
            "MoveResourceState" => Call::moved,
            "ReadResource" => Call::read,
            "PlanResourceChange" => Call::plan,
            "ImportResourceState" => Call::import,
            "ReadDataSource" => Call::read_data,
            "OpenEphemeralResource" => Call::open,
            "CloseEphemeralResource" => Call::close,
            "GetFunctions" => Call::functions,
            "CallFunction" => Call::function,
            "StopProvider" => |_, wire::Empty {}| vec![wire::Empty {}],
            "ListResource" => Call::list,
        }
        std::future::ready(Ok(Status::unimplemented(path).into_http())).boxed()
    }
}

/// On the wire, a single response is a stream of one.
struct Method<Q, A> {
    name: &'static str,
    protocol: Protocol,
    respond: fn(&mut Call, Q) -> Vec<A>,
}

fn serve<Q: Message + Default + Clone + 'static, A: Message + 'static>(
    method: Method<Q, A>,
    request: http::Request<Body>,
) -> BoxFuture<http::Response<Body>, Infallible> {
    async { Ok(Grpc::new(ProstCodec::new()).server_streaming(method, request).await) }.boxed()
}

impl<Q: Send + Clone + 'static, A: Send + 'static> ServerStreamingService<Q> for Method<Q, A> {
    type Response = A;
    type ResponseStream = BoxStream<'static, Result<A, Status>>;
    type Future = BoxFuture<Response<Self::ResponseStream>, Status>;

    fn call(&mut self, request: Request<Q>) -> Self::Future {
        let Self { name, protocol, respond } = *self;
        let request = request.into_inner();
        Box::pin(async move {
            let mut call = Call { protocol, steering: steering(), id: String::new(), fault: None };
            // The first run finds the object's id, which picks the fault. A fault needs a second run to take effect.
            let mut responses = respond(&mut call, request.clone());
            call.fault = begin(&call.steering, name, &call.id).await;
            if call.fault.is_some() {
                responses = respond(&mut call, request);
            }
            Ok(Response::new(stream::iter(responses).map(Ok).boxed()))
        })
    }
}
