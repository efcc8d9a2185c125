//! RSA signatures by keys from 1,024 bits up. Providers made with Python's `tf` package have such a key, which
//! Terraform accepts and our TLS library doesn't.

use rsa::pkcs1::DecodeRsaPublicKey;
use tokio_rustls::rustls::SignatureScheme;
use tokio_rustls::rustls::crypto::WebPkiSupportedAlgorithms;
use tokio_rustls::rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

pub const SCHEME: SignatureScheme = SignatureScheme::RSA_PSS_SHA256;
pub static ALGORITHMS: WebPkiSupportedAlgorithms =
    WebPkiSupportedAlgorithms { all: &[&PssSha256], mapping: &[(SCHEME, &[&PssSha256])] };

#[derive(Debug)]
struct PssSha256;

impl SignatureVerificationAlgorithm for PssSha256 {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let key = rsa::PublicKey::from_pkcs1_der(public_key).map_err(|_| InvalidSignature)?;
        key.pss_verify::<rsa::sha2::Sha256>(message, signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_PSS_SHA256
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    /// From `openssl genrsa 1024`.
    const KEY: &str = "\
        MIGJAoGBALhAS3ND0EbYjYqbzJVePDBp58SMj6gqpJaSUguka//2GLORmLCrZKaT9Pey/R40RaB1g1IfgLoME2imHJPjcPWf\
        sA3+NQahrFC48EqDnl1ShlKxYWdnOBwm1b5SbGdsmipWku+g+7OwX+kGIMhV6qhODNLGTZkBtkvx2Hi2EhANAgMBAAE=";
    /// From `openssl dgst -sha256 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest`.
    const SIGNATURE: &str = "\
        A/z1iM752Q6AgZwI4tbICkxzjMngqgazyX/zHZrrIjG5AZZIdXTNrR/EBByY5+bWYi5O5m6vE8PT3geUlGbiaCX7dRiOBNUY\
        qQyXD883LnBL+hhn4cHjjmF5dj2gz7OrEZeVQdV6VWRBShM1+JB2TNbxRNoPfuzoAQa0sCg3KUg=";

    #[test]
    fn a_short_key_vouches_for_what_it_signed_and_nothing_else() {
        let [key, signature] = [KEY, SIGNATURE].map(|it| BASE64_STANDARD.decode(it).unwrap());
        assert!(PssSha256.verify_signature(&key, b"message", &signature).is_ok());
        assert!(PssSha256.verify_signature(&key, b"massage", &signature).is_err());
    }
}
