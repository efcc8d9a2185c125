//! Runaway input is refused by name, with 2 GB of address space and, in a release build, 10 s of processor time.

use std::os::unix::process::CommandExt;

use nix::sys::resource::{Resource, setrlimit};

use super::sandbox::{Ran, Sandbox};

const BYTES: u64 = 2_000_000 << 10;
/// A debug build is many times slower, so there this only ends a run that never would.
const SECONDS: u64 = if cfg!(debug_assertions) { 300 } else { 10 };
const RESOURCE: &str = "resource \"terraform_data\" \"a\" {}";

fn capped(sandbox: &Sandbox, line: &str) -> Ran {
    let mut command = sandbox.command(line);
    let cap = || {
        setrlimit(Resource::RLIMIT_AS, BYTES, BYTES)?;
        Ok(setrlimit(Resource::RLIMIT_CPU, SECONDS, SECONDS)?)
    };
    // SAFETY: between fork and exec it only makes system calls.
    unsafe { command.pre_exec(cap) }.output().unwrap().into()
}

#[track_caller]
fn refuses(sandbox: &Sandbox, cause: &str) {
    let ran = capped(sandbox, "plan").fails_with(cause);
    assert!(ran.stderr.len() < 2000, "the cause is buried: {}", ran.stderr.len());
}

fn workspace(main_tf: &str) -> Sandbox {
    Sandbox::empty().file("main.tf", main_tf)
}

fn output(expression: &str) -> String {
    format!("output \"o\" {{ value = {expression} }}\n")
}

/// `local.a0` is `first`, and each later one is `step` with the one before it for `X`.
fn grown(first: &str, step: &str, times: usize) -> String {
    let local =
        |index| format!("a{} = {}\n", index + 1, step.replace('X', &format!("local.a{index}")));
    format!("locals {{\na0 = {first}\n{}}}\n", (0..times).map(local).collect::<String>())
}

/// Modules inside each other, each with the text of `calls`, in which `NEXT` is the source of the next.
fn nested(depth: usize, calls: &str, innermost: &str) -> Sandbox {
    let level = |sandbox: Sandbox, level| {
        sandbox.file(&format!("{}main.tf", "m/".repeat(level)), calls.replace("NEXT", "\"./m\""))
    };
    (0..depth)
        .fold(Sandbox::empty(), level)
        .file(&format!("{}main.tf", "m/".repeat(depth)), innermost)
}

fn counted(count: u64) -> String {
    format!("module \"m\" {{\nsource = NEXT\ncount = {count}\n}}")
}

#[test]
fn ordinary_work_fits_however_many_cores_there_are() {
    // tokio takes this for the number of cores.
    let sandbox = Sandbox::with_orphan().env("TOKIO_WORKER_THREADS", "256");
    for line in ["plan", "compare --from demo", "why --from demo"] {
        capped(&sandbox, line).ok();
    }
}

#[test]
fn instances() {
    refuses(&workspace(&RESOURCE.replace("{}", "{ count = 4000000000 }")), "500000 instances");
    refuses(&nested(1, &counted(4_000_000_000), RESOURCE), "500000 instances");
    let many = RESOURCE.replace("{}", "{ count = 300000 }");
    refuses(&nested(1, &counted(1000), &many), "500000 resource instances");
}

#[test]
fn module_counts_that_multiply() {
    for (depth, count) in [(4, 1000), (10, 10)] {
        refuses(&nested(depth, &counted(count), RESOURCE), "100000 module instances");
    }
}

#[test]
fn module_calls() {
    refuses(&workspace("module \"a\" { source = \"./\" }"), "calls itself");
    let twice = "module \"a\" { source = NEXT }\nmodule \"b\" { source = NEXT }";
    refuses(&nested(40, twice, RESOURCE), "50000 module calls");
    let linked = workspace("module \"a\" { source = \"./link\" }");
    std::os::unix::fs::symlink(".", linked.path("link")).unwrap();
    refuses(&linked, "link");
}

#[test]
fn nesting() {
    let brackets = format!("{}{}", "[".repeat(50_000), "]".repeat(50_000));
    let variable = |name, text: String| workspace("variable \"a\" {}").file(name, text);
    for sandbox in [
        workspace(&output(&brackets)),
        workspace(&"a {\n".repeat(50_000)),
        variable("more.tf.json", format!(r#"{{"locals": {{"a": {brackets}}}}}"#)),
        variable("terraform.tfvars", format!("a = {brackets}")),
    ] {
        refuses(&sandbox, "Nested too deeply");
    }
    for function in ["jsondecode", "yamldecode"] {
        refuses(&workspace(&output(&format!("{function}(\"{brackets}\")"))), "limit");
    }
    refuses(&workspace(&grown("1", "[X]", 1000)), "256 levels");
    let state = format!(r#"{{"version": 4, "outputs": {{"a": {{"value": {brackets}}}}}}}"#);
    refuses(&workspace(RESOURCE).file("terraform.tfstate", state), "recursion limit");
}

#[test]
fn nesting_just_inside_the_limit_fits_the_stack() {
    let deep = grown("1", "{ a = X }", 250);
    let sandbox = workspace(&format!("{deep}{}", output("local.a250")));
    for line in ["plan", "plan --json", "compare", "trace", "why"] {
        capped(&sandbox, line).ok();
    }
}

#[test]
fn collections() {
    let product = format!("setproduct({})", ["range(1000)"; 4].join(", "));
    refuses(&workspace(&output(&product)), "2000000 elements");
    let loops = format!("{}1{}", "[for _ in range(1000) : ".repeat(4), "]".repeat(4));
    refuses(&workspace(&output(&loops)), "2000000 elements");
    refuses(&workspace(&grown("[1]", "concat(X, X)", 60)), "2000000 elements");
    refuses(&workspace(&grown("[1]", "[X, X]", 60)), "parts in a value");
}

#[test]
fn a_module_passed_on_whole_and_twice() {
    let twice =
        ["a", "b"].map(|name| format!("output \"{name}\" {{ value = module.m }}\n")).concat();
    let calls = format!("module \"m\" {{ source = NEXT }}\n{twice}");
    refuses(&nested(50, &calls, &output("1")), "parts in a value");
}

#[test]
fn strings_and_numbers() {
    refuses(&workspace(&grown("\"abc\"", "\"${X}${X}\"", 60)), "bytes in a string");
    refuses(&workspace(&grown("10", "X * X", 60)), "range");
    let large = grown("\"abc\"", "\"${X}${X}\"", 20);
    let shared = output("[for _ in range(1000) : local.a20]");
    refuses(&workspace(&format!("{large}{shared}")), "parts in a value");
}

/// Reaching this limit takes a debug build minutes.
#[cfg(not(debug_assertions))]
#[test]
fn work_that_takes_no_memory() {
    let loops = "[for _ in local.all : 1 if [] != ".repeat(3);
    let idle = output(&format!("{loops}[]]]]"));
    refuses(&workspace(&format!("locals {{ all = range(1000) }}\n{idle}")), "steps");
}

#[test]
fn files() {
    for (name, cause) in [
        ("huge.tf", "64 MiB"),
        ("terraform.tfvars", "64 MiB"),
        ("read", "64 MiB"),
        ("terraform.tfstate", "512 MiB"),
    ] {
        let sandbox = workspace(&output("file(\"read\")")).file("read", "");
        std::fs::File::create(sandbox.path(name)).unwrap().set_len(3 << 30).unwrap();
        refuses(&sandbox, cause);
    }
    capped(&Sandbox::empty(), "plan --from /dev/zero").fails_with("512 MiB");
}

#[test]
fn what_is_within_each_limit_but_adds_up_ends_in_an_error_too() {
    let large = grown("\"abcdefgh\"", "\"${X}${X}\"", 22);
    let copies: String = (0..100).map(|it| format!("b{it} = \"{it}${{local.a22}}\"\n")).collect();
    refuses(&workspace(&format!("{large}locals {{\n{copies}}}")), "Out of memory");
}
