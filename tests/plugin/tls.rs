//! The test provider's side of TLS.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use planscope::provider::TlsIdentity;
use tokio::io::DuplexStream;
use tokio::net::UnixStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::steering::Tls;

/// The acceptor, and the last field of the handshake.
pub fn acceptor(kind: Tls) -> (TlsAcceptor, String) {
    let provider = Arc::new(rustls_graviola::default_provider());
    let verifier = if kind == Tls::Mutual {
        let pem = std::env::var("PLUGIN_CLIENT_CERT").unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    } else {
        WebPkiClientVerifier::no_client_auth()
    };
    let TlsIdentity { certificate, key } = TlsIdentity::generate().unwrap();
    let announced = if kind == Tls::WrongCertificate {
        TlsIdentity::generate().unwrap().certificate
    } else {
        certificate.clone()
    };
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certificate], key)
        .unwrap();
    (Arc::new(config).into(), BASE64_STANDARD_NO_PAD.encode(announced))
}

/// What comes over the socket, in a form that tonic can serve without TLS features of its own.
pub fn decrypted(acceptor: &TlsAcceptor, socket: UnixStream) -> DuplexStream {
    let (accepting, (inner, mut outer)) = (acceptor.accept(socket), tokio::io::duplex(1 << 16));
    tokio::spawn(
        async move { tokio::io::copy_bidirectional(&mut accepting.await?, &mut outer).await },
    );
    inner
}
