use md5::Md5;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::{Pkcs1v15Encrypt, PrivateKey};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::Result;
use super::arguments::Arguments;
use super::encoding::{from_base64, from_bytes, to_base64};
use super::error::{bad_argument, failure};
use super::file;
use super::signature::{Function, NUMBER, STRING};
use crate::base::host::Algorithm;
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [STRING], Type::String, body);
    let at_apply = |_: &Arguments| Ok(Value::unknown(Type::String));
    vec![
        unary("md5", |it| Ok(to_hex(Md5::digest(it.text(0))))),
        unary("sha1", |it| Ok(to_hex(Sha1::digest(it.text(0))))),
        unary("sha256", |it| Ok(to_hex(Sha256::digest(it.text(0))))),
        unary("sha512", |it| Ok(to_hex(Sha512::digest(it.text(0))))),
        unary("base64sha256", |it| Ok(to_base64(Sha256::digest(it.text(0))))),
        unary("base64sha512", |it| Ok(to_base64(Sha512::digest(it.text(0))))),
        unary("filemd5", |it| Ok(to_hex(file::digest(it, Algorithm::Md5)?))),
        unary("filesha1", |it| Ok(to_hex(file::digest(it, Algorithm::Sha1)?))),
        unary("filesha256", |it| Ok(to_hex(file::digest(it, Algorithm::Sha256)?))),
        unary("filesha512", |it| Ok(to_hex(file::digest(it, Algorithm::Sha512)?))),
        unary("filebase64sha256", |it| Ok(to_base64(file::digest(it, Algorithm::Sha256)?))),
        unary("filebase64sha512", |it| Ok(to_base64(file::digest(it, Algorithm::Sha512)?))),
        Function::new("bcrypt", [STRING], Type::String, at_apply).variadic(NUMBER),
        Function::new("uuid", [], Type::String, at_apply),
        Function::new("uuidv5", [STRING, STRING], Type::String, named_uuid),
        Function::new("rsadecrypt", [STRING, STRING], Type::String, decrypt),
    ]
}

fn to_hex(digest: impl AsRef<[u8]>) -> Value {
    Value::string(hex::encode(digest))
}

fn named_uuid(arguments: &Arguments) -> Result {
    let namespace = match arguments.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| failure("the namespace must be dns, url, oid, x500 or a UUID"))?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, arguments.text(1).as_bytes()).to_string()))
}

fn decrypt(arguments: &Arguments) -> Result {
    let message = from_base64(arguments.text(0)).map_err(|error| error.at_argument(0))?;
    let key = private_key(arguments.text(1)).ok_or_else(|| {
        bad_argument(1, "an RSA private key without a passphrase is required, in PEM form")
    })?;
    let clear = key.decrypt(Pkcs1v15Encrypt, &message);
    from_bytes(clear.map_err(|_| failure("this key does not decrypt the message"))?)
}

/// The first PEM block. Like Terraform, it takes lines of any length, and text around the block.
fn private_key(pem: &str) -> Option<PrivateKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body = rest.split_once("-----END ")?.0;
    let bytes = from_base64(&body.replace([' ', '\t'], "")).ok()?;
    match label {
        "RSA PRIVATE KEY" => PrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => PrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => {
            ssh_key::PrivateKey::from_bytes(&bytes).ok()?.key_data().rsa()?.try_into().ok()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rsa::pkcs1::EncodeRsaPrivateKey;
    use rsa::pkcs8::{EncodePrivateKey, LineEnding};
    use rsa::traits::PublicKeyParts;
    use rsa::{BoxedUint, PrivateKey};

    use super::to_base64;
    use crate::base::host::Flavor;
    use crate::lang::eval::functions::testing::{World, check};

    #[test]
    fn hashes_of_text_and_files() {
        World::of(Flavor::Terraform, &[("abc.txt", "abc")]).check(
            r#"
            md5("abc") => "900150983cd24fb0d6963f7d28e17f72"
            sha1("abc") => "a9993e364706816aba3e25717850c26c9cd0d89d"
            [substr(sha256("abc"), 0, 8), substr(sha512("abc"), 0, 8)] => ["ba7816bf", "ddaf35a1"]
            base64sha256("abc") => "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="
            substr(base64sha512("abc"), 0, 8) => "3a81oZNh"
            [filemd5("abc.txt"), filesha1("abc.txt")] => [md5("abc"), sha1("abc")]
            [filesha256("abc.txt"), filesha512("abc.txt")] => [sha256("abc"), sha512("abc")]
            filebase64sha256("abc.txt") => base64sha256("abc")
            filebase64sha512("abc.txt") => base64sha512("abc")
            "#,
        );
    }

    #[test]
    fn only_named_uuids_are_known_in_a_plan() {
        check(
            r#"
            uuidv5("dns", "a") => "4f3f2898-69e3-5a0d-820a-c4e87987dbce"
            uuidv5("{6BA7B810-9dad-11d1-80b4-00c04fd430c8}", "a") => uuidv5("dns", "a")
            uuidv5("DNS", "a") => ! the namespace must be
            uuid() => ? string
            bcrypt("a", 4) => ? string
            "#,
        );
    }

    #[test]
    fn rsadecrypt_reads_each_form_of_key() {
        // Two primes just below a power of two make a key with no randomness and nothing secret.
        let one = BoxedUint::one_with_precision(576);
        let prime = |below: u32| (&one << 512u32) - BoxedUint::from(below);
        let key = PrivateKey::from_p_q(prime(569), prime(629), 65537u32.into()).expect("a key");
        let mut padded = vec![0, 2];
        padded.resize(key.size() - 3, 0xaa);
        padded.extend(b"\0hi");
        let number = BoxedUint::from_be_slice(&padded, key.n().bits_precision()).expect("it fits");
        let modulus = key.n().as_ref().to_odd().expect("it is odd");
        let bytes = number.pow_mod(key.e(), &modulus).to_be_bytes();
        let message = to_base64(&bytes[bytes.len() - key.size()..]);
        let pkcs1 = key.to_pkcs1_pem(LineEnding::CRLF).expect("it encodes");
        let pkcs8 = key.to_pkcs8_pem(LineEnding::LF).expect("it encodes");
        let pair = ssh_key::private::RsaKeypair::try_from(&key).expect("it converts");
        let openssh =
            ssh_key::PrivateKey::from(pair).to_openssh(LineEnding::LF).expect("it encodes");
        let files = [("a", pkcs1.as_str()), ("b", pkcs8.as_str()), ("c", openssh.as_str())];
        World::of(Flavor::Terraform, &files).check(&format!(
            r#"
            [for it in ["a", "b", "c"] : rsadecrypt({message}, file(it))] => ["hi", "hi", "hi"]
            rsadecrypt("AAAA", file("a")) => ! does not decrypt
            rsadecrypt({message}, "no key") => ! an RSA private key
            "#
        ));
    }
}
