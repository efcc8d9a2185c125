//! Tells whether a directory is Terraform's or OpenTofu's.

use std::path::Path;

use super::{Settings, Tool};
use crate::base::host::{Entry, Files, Flavor};

/// Decides whose rules apply. In order: `--tool`, the files that `init` wrote, files that only OpenTofu reads, and
/// which tool is installed. The default is Terraform.
pub fn detect_flavor(settings: &Settings, files: &dyn Files) -> Flavor {
    let text = |path: &Path| Some(String::from_utf8_lossy(&files.read(path).ok()?).into_owned());
    let installed = |flavor| Tool::find(flavor).is_ok();
    let by_lock_file = || named_in(&text(".terraform.lock.hcl".as_ref())?);
    let by_modules = || named_in(&text(&settings.data_dir.join("modules/modules.json"))?);
    // Terraform puts its version in the backend's record, and OpenTofu doesn't.
    let by_backend = || match text(&settings.data_dir.join("terraform.tfstate"))? {
        record if record.contains("\"terraform_version\"") => Some(Flavor::Terraform),
        _ => installed(Flavor::OpenTofu).then_some(Flavor::OpenTofu),
    };
    let by_files = || {
        let entries = files.list(".".as_ref()).ok()?;
        let is_opentofu = |name: &str| {
            name == ".opentofu-version"
                || is_for_opentofu_alone(name, &entries)
                || name.ends_with(".tf")
                    && text(name.as_ref()).is_some_and(|it| has_encryption(&it))
        };

        entries.iter().any(|entry| is_opentofu(&entry.name)).then_some(Flavor::OpenTofu)
    };
    let by_environment = || {
        let alone = || !installed(Flavor::Terraform) && installed(Flavor::OpenTofu);
        (settings.encryption.is_some() || alone()).then_some(Flavor::OpenTofu)
    };
    (settings.flavor.or_else(by_lock_file).or_else(by_modules).or_else(by_backend))
        .or_else(by_files)
        .or_else(by_environment)
        .unwrap_or(Flavor::Terraform)
}

/// Whether this is a `.tofu` file with no `.tf` file of the same name. A module that has both serves both tools.
fn is_for_opentofu_alone(name: &str, entries: &[Entry]) -> bool {
    [(".tofu", ".tf"), (".tofu.json", ".tf.json")].iter().any(|(own, shared)| {
        let twin = name.strip_suffix(own).map(|stem| format!("{stem}{shared}"));
        twin.is_some_and(|twin| entries.iter().all(|entry| entry.name != twin))
    })
}

/// The tool that wrote a lock file or module manifest, going by the command in its heading or else by the registry's
/// host.
pub(super) fn named_in(text: &str) -> Option<Flavor> {
    let flavors = [Flavor::OpenTofu, Flavor::Terraform];
    let by_heading = |it: &Flavor| text.contains(&format!("\"{} init\"", it.program()));
    let by_registry = |it: &Flavor| text.contains(&format!("\"{}/", it.registry()));
    flavors.into_iter().find(by_heading).or_else(|| flavors.into_iter().find(by_registry))
}

/// Whether it sets up OpenTofu's state encryption.
fn has_encryption(source: &str) -> bool {
    source.lines().any(|line| line.trim_start().starts_with("key_provider \""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::host::Snapshot;

    #[test]
    fn a_tofu_file_with_a_twin_decides_nothing() {
        let files = Snapshot::of([("a.tf", ""), ("a.tofu", ""), ("a.tofu.json", "")]);
        let entries = files.list(".".as_ref()).unwrap();
        assert!(!is_for_opentofu_alone("a.tofu", &entries));
        assert!(is_for_opentofu_alone("a.tofu.json", &entries));
    }

    #[test]
    fn what_init_wrote_wins_over_file_names() {
        const LOCK: &str = ".terraform.lock.hcl";
        let cases: [(&[(&str, &str)], Flavor); 6] = [
            (&[(LOCK, r#"# by "tofu init". "registry.terraform.io/a/b""#)], Flavor::OpenTofu),
            (&[(LOCK, r#"provider "registry.opentofu.org/a/b" {}"#)], Flavor::OpenTofu),
            (&[(LOCK, r#"# by "terraform init"."#), ("a.tofu", "")], Flavor::Terraform),
            (
                &[(".terraform/modules/modules.json", r#""registry.opentofu.org/"#)],
                Flavor::OpenTofu,
            ),
            (&[("main.tofu", "")], Flavor::OpenTofu),
            (&[("main.tf", "  key_provider \"pbkdf2\" \"k\" {")], Flavor::OpenTofu),
        ];
        for (files, want) in cases {
            let found = detect_flavor(&Settings::new("/w"), &Snapshot::of(files.iter().copied()));
            assert_eq!(found, want, "{files:?}");
        }
    }
}
