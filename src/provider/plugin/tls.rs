//! TLS for the plugins that insist on it, as in go-plugin's AutoMTLS: each side makes a certificate for this one
//! connection, and trusts just the one that the other has handed it.

mod short_rsa;

use std::io;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::sign::Signer;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
};

const HOST: &str = "localhost";

/// `ours` is the identity whose certificate the plugin was started with, if any.
pub async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
    socket: S,
    theirs: &[u8],
    ours: Option<&Identity>,
) -> io::Result<TlsStream<S>> {
    let provider = crypto_provider()?;
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Pinned { der: theirs.into(), algorithms }));
    let mut config = match ours {
        Some(Identity { certificate, key }) => builder
            .with_client_auth_cert(vec![certificate.clone()], key.clone_key())
            .map_err(io::Error::other)?,
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".into()];
    let name = ServerName::try_from(HOST).map_err(io::Error::other)?;
    TlsConnector::from(Arc::new(config)).connect(name, socket).await
}

/// A new P-256 key, and a certificate that it has signed itself.
pub struct Identity {
    pub certificate: CertificateDer<'static>,
    pub key: PrivateKeyDer<'static>,
}

impl Identity {
    pub fn generate() -> io::Result<Self> {
        let provider = crypto_provider()?;
        let key = new_key()?;
        let loaded = provider.key_provider.load_private_key(key.clone_key());
        let loaded = loaded.map_err(io::Error::other)?;
        let signer = loaded.choose_scheme(&[SignatureScheme::ECDSA_NISTP256_SHA256]);
        // The curve's point is the end of the key's DER form.
        let point = loaded.public_key().and_then(|it| it.last_chunk().copied());
        let (signer, point) = signer.zip(point).ok_or(io::ErrorKind::Unsupported)?;
        let mut fields = rcgen::CertificateParams::new([HOST.into()]).map_err(io::Error::other)?;
        fields.serial_number = Some(1_u64.into());
        let certificate = fields.self_signed(&P256 { signer, point }).map_err(io::Error::other)?;
        Ok(Self { certificate: certificate.der().clone(), key })
    }

    pub fn certificate_as_pem(&self) -> String {
        let lines = self.certificate.chunks(48).map(|it| BASE64_STANDARD.encode(it) + "\n");
        let body: String = lines.collect();
        format!("-----BEGIN CERTIFICATE-----\n{body}-----END CERTIFICATE-----\n")
    }
}

struct P256 {
    signer: Box<dyn Signer>,
    point: [u8; 65],
}

impl rcgen::PublicKeyData for P256 {
    fn der_bytes(&self) -> &[u8] {
        &self.point
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl rcgen::SigningKey for P256 {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        self.signer.sign(message).map_err(|_| rcgen::Error::RemoteKeyError)
    }
}

/// Accepts one certificate, from a server that proves to have its key. Plugins mark theirs as an authority's, which
/// the usual checks refuse in a server.
#[derive(Debug)]
struct Pinned {
    der: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Pinned {
    fn algorithms_for(&self, signature: &DigitallySignedStruct) -> &WebPkiSupportedAlgorithms {
        if signature.scheme == short_rsa::SCHEME {
            &short_rsa::ALGORITHMS
        } else {
            &self.algorithms
        }
    }
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if certificate[..] == self.der[..] {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            self.algorithms_for(signature),
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            self.algorithms_for(signature),
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = self.algorithms.supported_schemes();
        schemes.sort_by_key(|it| *it != short_rsa::SCHEME);
        schemes
    }
}

fn crypto_provider() -> io::Result<CryptoProvider> {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    if graviola::util::is_cpu_supported() {
        return Ok(rustls_graviola::default_provider());
    }
    Err(io::Error::other("it insists on TLS, which planscope can't speak on this processor"))
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn new_key() -> io::Result<PrivateKeyDer<'static>> {
    use graviola::signing::ecdsa;
    let failed = |error: graviola::Error| io::Error::other(error.to_string());
    let (key, mut buffer) =
        (ecdsa::SigningKey::<ecdsa::P256>::generate().map_err(failed)?, [0; 256]);
    Ok(PrivateKeyDer::Pkcs8(key.to_pkcs8_der(&mut buffer).map_err(failed)?.to_vec().into()))
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn new_key() -> io::Result<PrivateKeyDer<'static>> {
    Err(io::ErrorKind::Unsupported.into())
}
