//! Holds the map in docs/architecture.md: which module may use which, and which may use a heavy dependency.

use std::path::Path;

use regex::Regex;

/// Each module may use only those before it. One with modules inside is ordered the same way within.
const ORDER: &[&str] = &[
    "base::limits",
    "base::task",
    "base::text",
    "base::document",
    "base::source",
    "base::value",
    "base::address",
    "base::diagnostic",
    "base::host",
    "base::release",
    "base::schema",
    "base::equivalence",
    "lang::syntax",
    "lang::eval",
    "lang::config",
    "state",
    "provider",
    "planner::graph",
    "planner::plan",
    "planner::team",
    "planner::console",
    "planner::origins",
    "planner::risk",
    "planner::trial",
    "planner::moved",
    "planner::explain",
    "planner::review",
    "planner::stack",
    "session::workspace",
    "session::git",
    "session::saved_plan",
    "session::verify",
    "session::recording",
    "session",
    "report",
    "tui",
    "cli",
];

/// What a module must never know, although it comes before it.
const FORBIDDEN: [(&str, &str); 7] = [
    ("state", "lang"),
    ("provider", "lang::config"),
    ("planner::graph", "provider"),
    ("planner::graph", "state"),
    ("report", "session"),
    ("tui", "provider"),
    ("tui::widgets", "tui::views"),
];

/// The only modules that may use these crates.
const CONFINED: [(&str, &[&str]); 4] = [
    ("h2", &["provider::plugin"]),
    ("prost", &["provider::plugin"]),
    ("ratatui", &["tui"]),
    ("clap", &["cli"]),
];

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

fn rank(path: &str) -> Option<usize> {
    ORDER.iter().position(|it| is_within(path, it))
}

/// The paths that the code names, from the crate's root or another crate's. Comments and tests don't count.
fn paths_in(module: &str, text: &str) -> Vec<String> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code.lines().filter(|it| !it.trim_start().starts_with("//")).collect();
    let pattern = Regex::new(r"(?:^|[^\w:])(\w+(?:::\w+)+)(?:::\{([^}]*))?").unwrap();
    let mut paths = Vec::new();
    for found in pattern.captures_iter(&code.join("\n")) {
        let (mut from, mut path) = (module, &found[1]);
        while let Some(rest) = path.strip_prefix("super::") {
            (from, path) = (from.rsplit_once("::").map_or("", |it| it.0), rest);
        }
        let path = match from {
            _ if from == module => path.to_owned(),
            "" => format!("crate::{path}"),
            _ => format!("crate::{from}::{path}"),
        };
        match found.get(2) {
            Some(group) => {
                paths.extend(group.as_str().split(',').map(|it| format!("{path}::{}", it.trim())));
            }
            None => paths.push(path),
        }
    }
    paths
}

fn faults(module: &str, text: &str) -> Vec<String> {
    let is_allowed = |path: &String| match path.strip_prefix("crate::") {
        Some(used) => {
            rank(used).is_some_and(|it| Some(it) <= rank(module))
                && !FORBIDDEN
                    .iter()
                    .any(|(user, it)| is_within(module, user) && is_within(used, it))
        }
        None => CONFINED.iter().all(|(name, users)| {
            !is_within(path, name) || users.iter().any(|it| is_within(module, it))
        }),
    };
    let paths = paths_in(module, text).into_iter();
    paths.filter(|it| !is_allowed(it)).map(|it| format!("{module} uses {it}")).collect()
}

#[test]
fn every_module_uses_only_what_the_map_allows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut found, mut checked) = (Vec::new(), 0);
    for file in walkdir::WalkDir::new(&root).into_iter().map(|it| it.unwrap().into_path()) {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap().replace(['/', '\\'], "::");
        let Some(module) = name.strip_suffix(".rs") else { continue };
        let is_test = module.split("::").any(|it| it == "tests" || it == "testing");
        let is_list = ["lib", "main", "base", "lang", "planner"].contains(&module);
        if !is_test && !is_list {
            assert!(rank(module).is_some(), "{module} is not on the map");
            found.extend(faults(module, &std::fs::read_to_string(&file).unwrap()));
            checked += 1;
        }
    }
    assert!(checked > ORDER.len());
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_wrong_edge_is_found_however_it_is_written() {
    for (module, text) in [
        ("base::value::path", "use crate::base::address::Name;"),
        ("base::value", "use super::address::Name;"),
        ("lang::eval::call", "use crate::lang::{\n syntax,\n config,\n};"),
        ("lang::eval::call", "fn f() { super::super::config::load() }"),
        ("report::text", "use crate::session::Session;"),
        ("report::text", "use ratatui::text::Line;"),
    ] {
        assert_ne!(faults(module, text), [""; 0], "{text}");
    }
    assert_eq!(faults("lang::config", "use super::eval::Scope;\n// See crate::cli."), [""; 0]);
}
