use super::*;
use crate::base::source::{SourceFile, Spanned};

const UNMET: &str = "terraform {\n  required_version = \">= 99.0\"\n}\n";

#[test]
fn an_unmet_required_version_is_reported_alone() {
    let call = "module \"m\" {\nsource = \"./m\"\nnew_argument = 1\n}\nmodule \"far\" { source = \"a/b/c\" }";
    for newer in ["teleporter \"home\" {}", "locals {\n  a = var.items |> sort\n}", "locals {"] {
        let both = format!("{UNMET}{newer}");
        for (files, place) in [
            (&[("main.tf", &*both)][..], "main.tf"),
            (&[("a.tf", newer), ("versions.tf", UNMET)], "versions.tf"),
            (&[("main.tf", call), ("m/main.tf", &both)], "m/main.tf"),
            (&[("a.tf", newer), ("main.tf", call), ("m/main.tf", UNMET)], "m/main.tf"),
        ] {
            let found = diagnostics(files);
            assert_eq!(errors(&found), [format!("{place}:2 Unsupported Terraform Core version")]);
            assert!(found[0].detail.ends_with("1.15.5. The version comes from the test."));
        }
    }
}

#[test]
fn the_core_version_is_asked_for_only_when_required() {
    let host = &host(Flavor::Terraform, &[("main.tf", "terraform {}")]);
    let core_version = &|| unreachable!("nothing requires a version");
    let options = LoadOptions {
        host,
        data_dir: ".terraform".into(),
        core_version,
        checks_version: true,
        assignments: &[],
    };
    assert_eq!(load(&options).1, []);
}

#[test]
fn core_constraints() {
    for (version, constraint, is_met) in [
        ("1.15.5", "1.15", false),
        ("1.15.0", "1.15", true),
        ("1.15.5", "~> 1.14", true),
        ("1.15.5", "~> 1.14.0", false),
        ("1.15.5", "~> 0", true),
        ("1.15.5", ">=v1.9, != 1.15.5", false),
        ("1.10.0", "> 1.9.9, <= 1.10", true),
        ("1.16.0-beta1", ">= 1.16.0", true),
    ] {
        let required =
            Spanned { value: constraint.to_owned(), span: SourceFile::new("", "").span(0..0) };
        let core = CoreVersion { version: version.into(), origin: String::new() };
        assert_eq!(version::unmet(&required, &core).is_none(), is_met, "{version} {constraint}");
    }
}

#[test]
fn provider_constraints() {
    for (version, constraint, wanted) in [
        ("3.3.0", "~> 2", Some(false)),
        ("2.9.0", "~> 2", Some(true)),
        ("6.1.0", "~> 6.0, != 6.1.0", Some(false)),
        ("6.0.0-beta2", ">= 5.0", Some(false)),
        ("6.0.0-beta2", "6.0.0-beta2", Some(true)),
        ("1.0.0", "^1.0", None),
        ("1.0.0", "1.*", None),
        ("1.0.0", ">= 1 < 2", None),
        ("1.0.0", "", None),
    ] {
        assert_eq!(version_satisfies(version, constraint).ok(), wanted, "{version} {constraint}");
    }
}
