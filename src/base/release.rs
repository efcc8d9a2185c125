//! The releases of Terraform and OpenTofu that planscope follows, and how it refuses what only a later one has.

use super::diagnostic::Diagnostic;
use super::host::Flavor;

impl Flavor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        }
    }

    /// The release whose behaviour the planner follows.
    pub fn followed_release(self) -> &'static str {
        match self {
            Self::Terraform => "1.15.5",
            Self::OpenTofu => "1.11.5",
        }
    }

    /// The series after the followed release. Its features are refused by name.
    pub fn next_series(self) -> &'static str {
        match self {
            Self::Terraform => "1.16",
            Self::OpenTofu => "1.12",
        }
    }

    /// How many minor releases a version is ahead of the followed one: 1 for Terraform 1.16.2, and -2 for 1.13.0.
    /// Another major release is further away than any minor one. `None` if the text is not a version.
    pub fn series_ahead(self, version: &str) -> Option<i64> {
        let series = |version: &str| {
            let mut numbers = version.split('.').map(str::parse::<u16>);
            let (major, minor) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
            Some(i64::from(major) << 16 | i64::from(minor))
        };
        Some(series(version)? - series(self.followed_release())?)
    }
}

impl Diagnostic {
    /// Rewrites the detail and hint of an error that a feature of the next series causes, so that it is not taken for
    /// the user's mistake. The summary stays that of the followed release.
    #[must_use]
    pub fn newer_feature(mut self, flavor: Flavor, feature: &str) -> Self {
        let (tool, next, followed) =
            (flavor.name(), flavor.next_series(), flavor.followed_release());
        self.detail =
            format!("{feature} is new in {tool} {next}, and planscope follows {tool} {followed}.");
        self.hint(format!("Plan this workspace with {tool} {next} or later."))
    }
}
