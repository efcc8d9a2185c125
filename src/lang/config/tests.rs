mod encryption;
mod inputs;
mod modules;
mod overrides;
mod versions;

use super::*;
use crate::base::diagnostic::has_errors;
use crate::base::host::Flavor;

type Files<'a> = &'a [(&'a str, &'a str)];

fn host(flavor: Flavor, files: Files<'_>) -> Host {
    Host { flavor, ..Host::in_memory(files.iter().copied()) }
}

fn load_from(host: &Host, cache: &Cache) -> (Option<Arc<Config>>, Diagnostics) {
    let core_version = &|| CoreVersion { version: "1.15.5".into(), origin: "the test".into() };
    reload(
        &LoadOptions {
            host,
            data_dir: ".terraform".into(),
            core_version,
            checks_version: true,
            assignments: &[],
        },
        cache,
    )
}

fn loaded_as(flavor: Flavor, files: Files<'_>) -> Arc<Config> {
    let (config, diagnostics) = load_from(&host(flavor, files), &Cache::default());
    assert!(!has_errors(&diagnostics), "{diagnostics:?}");
    config.unwrap()
}

fn loaded(files: Files<'_>) -> Arc<Config> {
    loaded_as(Flavor::Terraform, files)
}

fn diagnostics(files: Files<'_>) -> Diagnostics {
    load_from(&host(Flavor::Terraform, files), &Cache::default()).1
}

/// `main.tf:2 Summary` for each error.
fn errors(diagnostics: &Diagnostics) -> Vec<String> {
    let errors = diagnostics.iter().filter(|it| it.is_error());
    let place = |span: &Option<Span>| span.as_ref().map(|it| format!("{it} ")).unwrap_or_default();
    errors.map(|it| format!("{}{}", place(&it.span), it.summary)).collect()
}

#[test]
fn accepts_and_refuses_what_terraform_does() {
    let mut wrong = Vec::new();
    for line in include_str!("tests/verdicts.txt").lines().filter(|it| !it.starts_with('#')) {
        let (flavor, rest) = line.split_once(" | ").unwrap();
        let (source, wanted) = rest.rsplit_once(" => ").unwrap();
        let source = format!("main.tf {source}").replace('⏎', "\n");
        let files: Vec<_> = source.split(" @").map(|it| it.split_once(' ').unwrap()).collect();
        let host =
            host(if flavor == "tofu" { Flavor::OpenTofu } else { Flavor::Terraform }, &files);
        let (config, mut diagnostics) = load_from(&host, &Cache::default());
        diagnostics.extend(root_values(&config.unwrap().module, &[], &host).1);
        let found = errors(&diagnostics);
        if found.first().map_or("fine", String::as_str) != wanted {
            wrong.push(format!("{line}\n  gave {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn reads_only_the_files_of_its_flavor() {
    let files = [
        ("a.tf", "locals { tf = 1 }"),
        ("a.tofu", "locals { tofu = 1 }"),
        ("a.tf.json", r#"{"locals": {"json": 1}}"#),
        (".hidden.tf", "not { valid"),
        ("a.tf~", "not { valid"),
        ("A.TF", "not { valid"),
        ("folder.tf/b.tf", "not { valid"),
    ];
    let locals = |flavor| {
        loaded_as(flavor, &files).module.locals.keys().cloned().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(locals(Flavor::Terraform), "json tf");
    assert_eq!(locals(Flavor::OpenTofu), "json tofu");
    assert_eq!(errors(&diagnostics(&[("a.tofu", "")])), ["No configuration files"]);
}

#[test]
fn a_byte_order_mark_is_refused_only_in_json() {
    assert!(
        loaded(&[("a.tf", "\u{feff}locals {\r\n  a = 1\r\n}")]).module.locals.contains_key("a")
    );
    assert!(diagnostics(&[("a.tf.json", "\u{feff}{}")])[0].detail.contains("byte order mark"));
}

#[test]
fn warns_of_a_comment_that_swallows_the_file() {
    let found = diagnostics(&[("main.tf", "# Note\rlocals {\r}\r")]);
    assert_eq!(
        found.iter().map(|it| (&*it.summary, it.is_error())).collect::<Vec<_>>(),
        [("Invalid line ends", false)]
    );
}

#[test]
fn a_syntax_error_hides_what_follows_from_it() {
    let files = [("main.tf", "locals { a = }"), ("override.tf", "locals { a = 1 }")];
    assert_eq!(errors(&diagnostics(&files)), ["main.tf:1 Invalid expression"]);
}

#[test]
fn hints_at_a_slip_or_the_other_flavor() {
    let hint = |text| diagnostics(&[("main.tf", text)])[0].hint.clone().unwrap();
    assert_eq!(hint("varaible \"a\" {}"), "Did you mean \"variable\"?");
    assert!(hint("terraform {\nencryption {}\n}").starts_with("Only tofu has encryption"));
}

#[test]
fn every_provider_in_use_has_a_requirement() {
    let text = r#"
        terraform {
          required_providers { cloud = { source = "Acme/Cloud", version = "~> 2" } }
        }
        provider "aws" { version = ">= 5" }
        resource "terraform_data" "a" {}
        data "random_pet" "a" {}
        resource "other_thing" "a" { provider = cloud }"#;
    let config = loaded(&[("main.tf", text)]);
    let found = config.module.providers.iter();
    let found: Vec<_> = found
        .map(|(name, it)| format!("{name} {} {} {}", it.source, it.declared, it.versions.len()))
        .collect();
    assert_eq!(
        found,
        [
            "aws registry.terraform.io/hashicorp/aws false 1",
            "cloud registry.terraform.io/acme/cloud true 1",
            "random registry.terraform.io/hashicorp/random false 0",
            "terraform terraform.io/builtin/terraform false 0",
        ]
    );
}

#[test]
fn a_resource_body_keeps_only_what_the_provider_reads() {
    let text = "resource \"a_b\" \"c\" {\ncount = 1\nconnection = 2\nlifecycle {}\n_ { count = 3 }\nprovider {}\n}";
    let config = loaded(&[("main.tf", text)]);
    let content = config.module.resources.values().next().unwrap().body.loose_content();
    let arguments: Vec<_> = content.attributes.iter().map(|it| it.span.text()).collect();
    assert_eq!(arguments, ["connection = 2", "count = 3"]);
    assert_eq!(content.blocks.iter().map(|it| &*it.kind).collect::<Vec<_>>(), ["provider"]);
}

#[test]
fn reads_the_addresses_of_refactoring_blocks() {
    let text = r#"{
        "resource": {"a_b": {"c": {"count": 1}}},
        "moved": {"from": "module.m[\"k\"].a_b.old", "to": "a_b.c[0]"},
        "removed": {"from": "module.m.module.n", "lifecycle": {"destroy": false}},
        "import": {"to": "a_b.c[each.key]", "id": "x", "for_each": []}}"#;
    let module = loaded(&[("main.tf.json", text)]).module.clone();
    let (moved, removed, import) = (&module.moves[0], &module.removals[0], &module.imports[0]);
    assert_eq!(format!("{} {}", moved.from, moved.to), r#"module.m["k"].a_b.old a_b.c[0]"#);
    assert_eq!(
        (removed.module.to_string(), &removed.resource, removed.destroy),
        ("module.m.module.n".into(), &None, Some(false))
    );
    assert_eq!(import.resource.to_string(), "a_b.c");
    assert_eq!(import.keys[0].as_ref().unwrap().span.text(), "each.key");
}

#[test]
fn a_reload_parses_only_what_changed() {
    let cache = Cache::default();
    let files_of = |b| {
        let host = host(Flavor::Terraform, &[("a.tf", "locals { a = 1 }"), ("b.tf", b)]);
        let config = load_from(&host, &cache).0.unwrap();
        ["a", "b"].map(|name| config.module.locals[name].span.file().clone())
    };
    let ([a, _], [a_again, b]) = (files_of("locals { b = 1 }"), files_of("locals { b = 2 }"));
    assert!(Arc::ptr_eq(&a, &a_again));
    assert_eq!(b.text(), "locals { b = 2 }");
}

#[test]
fn a_second_byte_order_mark_is_named() {
    let found = diagnostics(&[("a.tf", "\u{feff}\u{feff}locals {}")]);
    assert_eq!(errors(&found), ["a.tf:1 Invalid character"]);
    assert!(found[0].detail.contains("two byte order marks"));
}

#[test]
fn a_provisioner_that_is_not_built_in_needs_a_plugin() {
    let main = ("main.tf", "resource \"terraform_data\" \"a\" {\n provisioner \"ansible\" {}\n}");
    let with = |plugin| errors(&diagnostics(&[main, (plugin, "")]));
    assert_eq!(
        with("terraform-provisioner-ansible2"),
        ["main.tf:2 Missing required provisioner plugin"]
    );
    assert_eq!(with("terraform-provisioner-ansible"), [""; 0]);
    assert_eq!(
        with("terraform.d/plugins/linux_amd64/terraform-provisioner-ansible_v2.5.0"),
        [""; 0]
    );
}
