//! The line that a plugin prints once it listens, and the connection to the address in it.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::grpc::Channel;
use super::tls::{self, Identity};
use super::wire::Protocol;

/// Old plugins print other things where the certificate goes, none of them longer than this.
const LONGEST_REMARK: usize = 50;

pub struct Handshake {
    pub protocol: Protocol,
    address: Address,
    /// In DER. A plugin that gives one speaks nothing but TLS.
    certificate: Option<Vec<u8>>,
}

enum Address {
    Unix(PathBuf),
    Loopback(SocketAddr),
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

impl Handshake {
    /// Reads `1|PROTOCOL|NETWORK|ADDRESS|grpc|CERTIFICATE`. The error is the rest of a sentence that starts with
    /// "Provider NAME".
    pub fn parse(line: &str) -> Result<Self, String> {
        let fields: Vec<&str> = line.split('|').collect();
        let ["1", version, network, address, ref rest @ ..] = fields[..] else {
            let start: String = line.chars().take(200).collect();
            return Err(format!("printed {start:?} in place of a handshake"));
        };
        let protocol = version.parse().ok().and_then(Protocol::from_number);
        let (Some(protocol), ["grpc", ..]) = (protocol, rest) else {
            return Err(format!(
                "speaks plugin protocol {version}, and only 5 and 6 over gRPC are supported"
            ));
        };
        let address = match (network, address.parse::<SocketAddr>()) {
            ("unix", _) => Address::Unix(address.into()),
            ("tcp", Ok(address)) if address.ip().is_loopback() => Address::Loopback(address),
            _ => return Err(format!("listens on {network} {address:?}, which is not local")),
        };
        let certificate = rest.get(1).filter(|it| it.len() > LONGEST_REMARK);
        let certificate = certificate
            .map(|it| BASE64_STANDARD_NO_PAD.decode(it.trim_end_matches('=')))
            .transpose()
            .map_err(|error| format!("gave a certificate that is not base64 ({error})"))?;
        Ok(Self { protocol, address, certificate })
    }

    pub async fn connect(&self, identity: Option<&Identity>) -> io::Result<Channel> {
        let socket: Box<dyn Socket> = match &self.address {
            #[cfg(unix)]
            Address::Unix(path) => Box::new(tokio::net::UnixStream::connect(path).await?),
            #[cfg(not(unix))]
            Address::Unix(path) => {
                return Err(io::Error::other(format!("{} is a Unix socket", path.display())));
            }
            Address::Loopback(address) => {
                let socket = TcpStream::connect(address).await?;
                socket.set_nodelay(true)?;
                Box::new(socket)
            }
        };
        let socket: Box<dyn Socket> = match &self.certificate {
            Some(certificate) => Box::new(tls::connect(socket, certificate, identity).await?),
            None => socket,
        };
        Channel::over(socket).await
    }
}

/// Removes the name of the socket in a handshake, even in one that is refused. The socket also offers apply, and
/// without a name nothing else can connect to it, nor is it left behind when the plugin is killed.
///
/// A plugin that doesn't know PLUGIN_UNIX_SOCKET_DIR ignores `own_folder`, and makes `plugin123456` in TMPDIR. Any
/// other socket may be shared, and is left alone.
pub fn unlink_socket(line: &str, own_folder: &Path) {
    let [_, _, "unix", path, ..] = line.split('|').collect::<Vec<_>>()[..] else { return };
    let path = Path::new(path);
    let number = path.file_name().and_then(|it| it.to_str()?.strip_prefix("plugin"));
    let is_temporary = path.parent() == Some(&std::env::temp_dir())
        && number.is_some_and(|it| it.parse::<u64>().is_ok());
    if is_temporary || path.parent() == Some(own_folder) {
        _ = std::fs::remove_file(path);
    }
}
