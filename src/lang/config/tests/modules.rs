use super::*;
use crate::base::limits::{MODULE_DEPTH, STACK_BYTES};

fn call(name: &str, source: &str) -> String {
    format!("module {name:?} {{\nsource = {source:?}\n}}\n")
}

fn directories(config: &Arc<Config>) -> Vec<&str> {
    config.all().into_iter().map(|it| &*it.directory).collect()
}

fn manifest(source: &str) -> String {
    let record = serde_json::json!({"Key": "m", "Source": source, "Version": "1.2.0", "Dir": ".terraform/modules/m"});
    serde_json::json!({"Modules": [record]}).to_string()
}

fn installed(main: &str, recorded: &str) -> Diagnostics {
    diagnostics(&[
        ("main.tf", main),
        (".terraform/modules/modules.json", &manifest(recorded)),
        (".terraform/modules/m/main.tf", &call("inner", "./inner")),
        (".terraform/modules/m/inner/main.tf", ""),
    ])
}

#[test]
fn local_modules_need_no_init_and_are_read_once() {
    let main = call("a", "./m/") + &call("b", ".\\x\\..\\m");
    let config =
        loaded(&[("main.tf", &main), ("m/main.tf", &call("c", "../../n")), ("../n/main.tf", "")]);
    assert_eq!(directories(&config), [".", "m", "../n", "m", "../n"]);
    assert!(Arc::ptr_eq(&config.children["a"].module, &config.children["b"].module));
}

#[test]
fn a_missing_module_says_to_run_init() {
    let main = call("m", "a/b/c");
    let records = ".terraform/modules/modules.json";
    for (other, wanted) in [
        (("README", ""), "main.tf:1 Module not installed"),
        ((records, &*manifest("registry.terraform.io/a/b/c")), "main.tf:1 Module not installed"),
        ((records, "{\"Modules\": ["), "main.tf:1 Failed to read module manifest"),
    ] {
        let found = diagnostics(&[("main.tf", &main), other]);
        assert_eq!(errors(&found), [wanted]);
        assert_eq!(found[0].hint.as_deref(), Some("Run `terraform init`."));
    }
}

#[test]
fn a_shorthand_source_matches_what_init_recorded() {
    for (written, recorded) in [
        ("Acme/vpc/aws//modules/a", "registry.terraform.io/Acme/vpc/aws//modules/a"),
        ("github.com/a/b//c?ref=x/y", "git::https://github.com/a/b.git//c?ref=x%2Fy"),
        (
            "git@example.com:a/b.git?ref=v1&depth=1",
            "git::ssh://git@example.com/a/b.git?depth=1&ref=v1",
        ),
        ("b.s3-eu-west-1.amazonaws.com/m.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/m.zip"),
        ("/srv/modules/m", "file:///srv/modules/m"),
    ] {
        assert_eq!(installed(&call("m", written), recorded), [], "{written}");
    }
}

#[test]
fn an_outdated_installation_is_refused() {
    let found = installed(
        &call("m", "github.com/a/b?ref=v1.2.3"),
        "git::https://github.com/a/b.git?ref=v1.3.2",
    );
    assert_eq!(errors(&found), ["main.tf:2 Module source has changed"]);
    let versioned = |it| {
        installed(&format!("module \"m\" {{\nsource = \"a/b/c\"\nversion = {it:?}\n}}"), "a/b/c")
    };
    assert_eq!(versioned("~> 1.1"), []);
    assert_eq!(
        errors(&versioned("~> 1.3")),
        ["main.tf:3 Module version requirements have changed"]
    );
}

#[test]
fn a_source_may_differ_between_calls() {
    let pick = |name| format!("module {name:?} {{\nsource = \"./m\"\nkind = {name:?}\n}}\n");
    let inner = "variable \"kind\" { const = true }\nlocals { to = \"../${var.kind}\" }\nmodule \"n\" { source = local.to }";
    let main = pick("a") + &pick("b");
    let config =
        loaded(&[("main.tf", &main), ("m/main.tf", inner), ("a/main.tf", ""), ("b/main.tf", "")]);
    assert_eq!(directories(&config), [".", "m", "a", "m", "b"]);
    assert_eq!(config.children["b"].module.calls["n"].source.value, "../b");
}

#[test]
fn runaway_calls_are_refused() {
    let check = || {
        let circle = [("main.tf", &*call("a", "./a")), ("a/main.tf", &call("b", "../"))];
        assert_eq!(errors(&diagnostics(&circle)), ["a/main.tf:2 Module calls itself"]);
        let knot = "locals { a = local.a }\nmodule \"m\" { source = local.a }";
        assert_eq!(errors(&diagnostics(&[("main.tf", knot)])), ["main.tf:1 Cycle"]);

        // The first is too deep. The second is shallow, but doubles at each level.
        let text = call("a", "./m") + &call("b", "./m");
        for depth in [MODULE_DEPTH + 2, 30] {
            let names: Vec<_> = (0..=depth).map(|it| "m/".repeat(it) + "main.tf").collect();
            let files = names
                .iter()
                .enumerate()
                .map(|(at, it)| (&**it, if at < depth { &*text } else { "" }));
            let found = diagnostics(&files.collect::<Vec<_>>());
            assert_eq!(
                found.iter().map(|it| &it.summary).collect::<Vec<_>>(),
                ["Too many nested modules"]
            );
        }
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).unwrap().join().unwrap();
}
