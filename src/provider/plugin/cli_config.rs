//! `dev_overrides` in the CLI configuration, which is all that we need of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::address::ProviderSource;
use crate::base::host::Flavor;

/// The folder that holds each overridden provider, as written. Like Terraform, it goes on without what it can't read.
pub fn dev_overrides(flavor: Flavor) -> BTreeMap<ProviderSource, PathBuf> {
    let mut overrides = BTreeMap::new();
    for file in files(flavor, &|name| std::env::var_os(name).filter(|it| !it.is_empty())) {
        let bytes = fs::read(file).unwrap_or_default();
        for (source, folder) in overrides_in(&encoding_rs::UTF_8.decode(&bytes).0) {
            if let Ok(source) = ProviderSource::parse(&source, flavor.registry()) {
                overrides.insert(source, folder.into());
            }
        }
    }
    overrides
}

/// The file that a variable names; or else the user's own, and those in the tool's folder.
fn files(flavor: Flavor, variable: &dyn Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    if let Some(file) = variable("TF_CLI_CONFIG_FILE").or_else(|| variable("TERRAFORM_CONFIG")) {
        return vec![file.into()];
    }
    let (home, [terraform, tofu, folder]) = if cfg!(windows) {
        ("APPDATA", ["terraform.rc", "tofu.rc", "terraform.d"])
    } else {
        ("HOME", [".terraformrc", ".tofurc", ".terraform.d"])
    };
    let Some(home) = variable(home).map(PathBuf::from) else { return Vec::new() };
    let (mut files, mut folders) = (vec![home.join(terraform)], vec![home.join(folder)]);
    if flavor == Flavor::OpenTofu {
        files.insert(0, home.join(tofu));
        if let Some(base) = variable("XDG_CONFIG_HOME") {
            files.push(Path::new(&base).join("opentofu/tofurc"));
            folders.push(Path::new(&base).join("opentofu"));
        }
    }
    let [file, folder] = [files, folders].map(|all| all.into_iter().find(|it| it.exists()));
    let entries = folder.and_then(|it| fs::read_dir(it).ok()).into_iter().flatten().flatten();
    let is_config = |path: &PathBuf| {
        [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end))
    };
    let mut more: Vec<_> = entries.map(|it| it.path()).filter(is_config).collect();
    more.sort();
    file.into_iter().chain(more).collect()
}

/// A comment, a quoted string, a bare word or a punctuation mark.
#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:#|//).*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\])*"|[\w.-]+|[{}\[\]=:,]"#).unwrap()
});

/// The file is in HCL 1 or JSON. Our parser is for HCL 2, which allows no quotes around an argument's name.
fn overrides_in(text: &str) -> Vec<(String, String)> {
    // The name of each block or list that is open. An object in a list has none.
    let mut open: Vec<Option<String>> = Vec::new();
    let (mut name, mut expects_value, mut found) = (None, false, Vec::new());
    for token in TOKEN.find_iter(text).map(|it| it.as_str()) {
        match token {
            _ if token.starts_with(['#', '/']) => continue,
            "{" | "[" => open.push(name.take()),
            "}" | "]" => (_, name) = (open.pop(), None),
            "," => name = None,
            "=" | ":" => {}
            _ => {
                let word = serde_json::from_str(token).unwrap_or_else(|_| token.to_owned());
                if !expects_value {
                    // Any further words are a block's labels.
                    name.get_or_insert(word);
                } else if let Some(name) = name.take()
                    && open.iter().flatten().eq(["provider_installation", "dev_overrides"])
                {
                    found.push((name, word));
                }
            }
        }
        expects_value = matches!(token, "=" | ":");
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overrides_are_found_in_hcl_and_json_and_nowhere_else() {
        let hcl = r#"
            disable_checkpoint = true
            credentials "example.invalid" { token = "{ # not a comment" }
            dev_overrides { "outside/it" = "no" }
            provider_installation {
              filesystem_mirror { path = "/mirror", include = ["a/*", "b/*"] }
              /* dev_overrides { "commented/out" = "no" } */
              dev_overrides {
                # "commented/out" = "no"
                "a/b" = "C:\\café//bin" // why
                "c/d" = "/go/bin"
              }
              direct {}
            }"#;
        let json = r#"{"provider_installation": [{"direct": [{}],
            "dev_overrides": {"a/b": "C:\\café//bin", "c/d": "/go/bin"}}]}"#;
        let want =
            [("a/b", "C:\\café//bin"), ("c/d", "/go/bin")].map(|(a, b)| (a.into(), b.into()));
        for text in [hcl, &hcl.replace('\n', "\r\n"), json] {
            assert_eq!(overrides_in(text), want);
        }
        assert_eq!(overrides_in("} ] = \"unclosed {"), []);
    }

    #[cfg(unix)]
    #[test]
    fn each_tool_has_its_own_places() {
        let home = tempfile::tempdir().unwrap();
        let found = |flavor, chosen: Option<&str>| -> Vec<PathBuf> {
            let variable = |name: &str| match name {
                "HOME" => Some(home.path().into()),
                "XDG_CONFIG_HOME" => Some(home.path().join("xdg").into()),
                "TF_CLI_CONFIG_FILE" => chosen.map(|it| home.path().join(it).into()),
                _ => None,
            };
            let inside = |it: PathBuf| it.strip_prefix(home.path()).unwrap().into();
            files(flavor, &variable).into_iter().map(inside).collect()
        };
        for (added, terraform, tofu) in [
            ("xdg/opentofu/tofurc", &[][..], &["xdg/opentofu/tofurc"][..]),
            (".terraformrc", &[".terraformrc"], &[".terraformrc"]),
            (".tofurc", &[".terraformrc"], &[".tofurc"]),
            (
                ".terraform.d/a.tfrc",
                &[".terraformrc", ".terraform.d/a.tfrc"],
                &[".tofurc", ".terraform.d/a.tfrc"],
            ),
        ] {
            fs::create_dir_all(home.path().join(added).parent().unwrap()).unwrap();
            fs::write(home.path().join(added), "").unwrap();
            for (flavor, want) in [(Flavor::Terraform, terraform), (Flavor::OpenTofu, tofu)] {
                assert_eq!(found(flavor, None), want.iter().map(Path::new).collect::<Vec<_>>());
                assert_eq!(found(flavor, Some("chosen")), [Path::new("chosen")]);
            }
        }
    }
}
