//! The version of Terraform or OpenTofu that the user would run.

use std::sync::OnceLock;

use super::Settings;
use crate::base::host::{Files, Flavor};
use crate::lang::config::CoreVersion;

/// A release this many minor releases behind the followed one is worth a note.
const MUCH_OLDER: i64 = 5;

/// The version to check `required_version` against, and where it came from. In order: the flag, a version manager's
/// file, the installed tool, our default. Running the tool blocks, so its answer is cached in `installed_version`.
pub fn core_version(
    settings: &Settings,
    flavor: Flavor,
    files: &dyn Files,
    installed_version: &OnceLock<Option<CoreVersion>>,
) -> CoreVersion {
    let found = |version: &str, origin: String| CoreVersion { version: version.into(), origin };
    let given = settings.core_version.as_deref();
    let given = given.map(|it| found(it, "--core-version or PLANSCOPE_CORE_VERSION".into()));
    // Version managers look in the directories above too. They also take words such as "latest", which only the
    // installed tool can resolve.
    let pinned = || {
        let mut paths = settings.root.ancestors().map(|it| it.join(version_file(flavor)));
        let (bytes, path) = paths.find_map(|path| Some((files.read(&path).ok()?, path)))?;
        // A byte order mark is obeyed: Windows PowerShell redirects to UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let version = bare(text.split_whitespace().next()?)?;
        let shown = path.strip_prefix(&settings.root).unwrap_or(&path);
        Some(found(version, shown.display().to_string()))
    };
    let installed = || {
        let tool = settings.tool(flavor).ok()?;
        let banner = match &settings.shared {
            Some(shared) => shared.banner(&tool, &settings.root)?,
            None => tool.banner(&settings.root)?,
        };
        let version = banner.split_whitespace().find_map(bare)?;
        Some(found(version, format!("the installed {}", tool.flavor.program())))
    };
    given
        .or_else(pinned)
        .or_else(|| installed_version.get_or_init(installed).clone())
        .unwrap_or_else(|| {
            let origin = format!("planscope's default, as no {} gave one", flavor.program());
            found(flavor.followed_release(), origin)
        })
}

/// What a reader should know if their tool, or else the one that wrote the state, is far from the followed release.
pub fn release_note(
    flavor: Flavor,
    core: &CoreVersion,
    written_by: Option<&str>,
) -> Option<String> {
    let (tool, followed) = (flavor.name(), flavor.followed_release());
    let risk = |version: &str| match flavor.series_ahead(version)? {
        1.. => Some("can't know all that later releases changed, so their plan may differ"),
        ahead if ahead <= -MUCH_OLDER => {
            Some("accepts what that much older release refuses, and may plan differently")
        }
        _ => None,
    };
    let (subject, risk) = match risk(&core.version) {
        Some(risk) => (format!("You use {tool} {}, going by {}", core.version, core.origin), risk),
        None => (format!("Release {} wrote the state", written_by?), risk(written_by?)?),
    };
    Some(format!(
        "{subject}. planscope follows {tool} {followed} and {risk}. `planscope verify` compares the two."
    ))
}

/// `1.15.5` or `1.16.0-beta1`.
pub fn is_version(text: &str) -> bool {
    let numbers = text.split(['-', '+']).next().unwrap_or_default();
    numbers.split('.').count() == 3 && numbers.split('.').all(|it| it.parse::<u64>().is_ok())
}

fn bare(word: &str) -> Option<&str> {
    Some(word.strip_prefix('v').unwrap_or(word)).filter(|it| is_version(it))
}

fn version_file(flavor: Flavor) -> &'static str {
    match flavor {
        Flavor::Terraform => ".terraform-version",
        Flavor::OpenTofu => ".opentofu-version",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::host::Snapshot;

    #[test]
    fn the_flag_wins_and_then_the_nearest_file() {
        let files = Snapshot::of([
            ("/repo/.terraform-version", "1.0.7\n"),
            ("/repo/a/.terraform-version", "\u{feff}v1.9.0\r\n"),
            ("/repo/a/.opentofu-version", "1.11.5"),
        ]);
        for (root, given, flavor, want) in [
            ("/repo/a", Some("1.2.3"), Flavor::Terraform, "1.2.3 --core-version"),
            ("/repo/a", None, Flavor::Terraform, "1.9.0 .terraform-version"),
            ("/repo/a", None, Flavor::OpenTofu, "1.11.5 .opentofu-version"),
            ("/repo/b", None, Flavor::OpenTofu, "1.11.5 planscope's default"),
            ("/repo/b", None, Flavor::Terraform, "1.0.7 /repo/.terraform-version"),
        ] {
            let settings = Settings { core_version: given.map(Into::into), ..Settings::new(root) };
            let CoreVersion { version, origin } =
                core_version(&settings, flavor, &files, &OnceLock::from(None));
            assert!(format!("{version} {origin}").starts_with(want), "{version} {origin}");
        }
    }

    #[test]
    fn a_newer_or_much_older_release_gets_a_note() {
        for (flavor, version, written_by, want) in [
            (Flavor::Terraform, "1.15.9", Some("1.11.0"), None),
            (
                Flavor::Terraform,
                "1.16.0-rc1",
                None,
                Some("Terraform 1.16.0-rc1, going by the test"),
            ),
            (Flavor::Terraform, "2.0.0", Some("1.15.5"), Some("later releases")),
            (Flavor::Terraform, "1.10.5", None, Some("much older")),
            (Flavor::Terraform, "1.15.5", Some("0.15.5"), Some("0.15.5 wrote the state")),
            (Flavor::OpenTofu, "1.11.5", Some("1.12.6"), Some("1.12.6 wrote the state")),
            (Flavor::OpenTofu, "1.11.5", Some("junk"), None),
        ] {
            let core = CoreVersion { version: version.into(), origin: "the test".into() };
            match (release_note(flavor, &core, written_by), want) {
                (Some(note), Some(want)) => assert!(note.contains(want), "{note}"),
                (note, want) => assert_eq!(note.as_deref(), want),
            }
        }
    }
}
