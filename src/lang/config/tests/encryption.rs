//! tests/differential/backends gives the results to the real `tofu`.

use super::*;
use crate::base::diagnostic::Diagnostic;

const MAIN: &str = r#"
variable "secret" {
  sensitive = true
  default   = "s$${3}\"cret"
}
locals { passphrase = "${var.secret}-${terraform.workspace}" }
terraform {
  encryption {
    key_provider "pbkdf2" "k" { passphrase = local.passphrase }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    method "unencrypted" "plain" {}
    state { method = method.unencrypted.plain }
    remote_state_data_sources {
      remote_state_data_source "m[0].named" {
        method = method.aes_gcm.m
        fallback { method = method.unencrypted.plain }
      }
    }
  }
}"#;

fn settings(reader: &str, environment: Option<&str>) -> Result<Option<String>, Diagnostic> {
    let (config, host) =
        (loaded_as(Flavor::OpenTofu, &[("main.tf", MAIN)]), host(Flavor::OpenTofu, &[]));
    let (root, variables) = (&*config.module, &BTreeMap::new());
    let encryption = Encryption { root, environment, variables, workspace: "prod", host: &host };
    Ok(encryption.for_remote_state(&reader.parse().unwrap())?.map(|it| it.replace('\n', " ")))
}

#[test]
fn a_data_sources_target_becomes_the_states() {
    let want = concat!(
        r#"key_provider "pbkdf2" "k" { passphrase = "s$${3}\"cret-prod" } "#,
        r#"method "aes_gcm" "m" { keys = key_provider.pbkdf2.k } method "unencrypted" "plain" { } "#,
        "state { method = method.aes_gcm.m fallback { method = method.unencrypted.plain } } ",
    );
    let named = settings("module.m[0].data.terraform_remote_state.named", None);
    assert_eq!(named.unwrap().unwrap(), want);
    assert_eq!(settings("data.terraform_remote_state.named", None).unwrap(), None);
}

#[test]
fn the_environment_overrides_the_block_in_either_syntax() {
    let native = "key_provider \"pbkdf2\" \"k\" { passphrase = \"other\" }\n\
                  remote_state_data_sources {\n default { method = method.aes_gcm.m }\n}";
    let json = r#" {"key_provider": {"pbkdf2": {"k": {"passphrase": "other"}}},
                    "remote_state_data_sources": {"default": {"method": "method.aes_gcm.m"}}}"#;
    for environment in [native, json] {
        let text = settings("data.terraform_remote_state.a", Some(environment)).unwrap().unwrap();
        assert!(text.contains(r#"{ passphrase = "other" }"#), "{text}");
        assert!(text.ends_with("state { method = method.aes_gcm.m } "), "{text}");
    }
}

#[test]
fn an_error_names_its_line_and_shows_no_key() {
    let broken = "key_provider \"pbkdf2\" \"k\" {\n passphrase = \"hunter2\" hunter2\n}";
    let error = settings("data.terraform_remote_state.a", Some(broken)).unwrap_err();
    assert!(error.detail.contains("TF_ENCRYPTION:2") && !error.detail.contains("hunter2"));
    assert_eq!(error.span, None);
}
