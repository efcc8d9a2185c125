//! A provider's errors and warnings in a recording.

use serde::{Deserialize, Serialize};

use crate::base::address::Name;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::value::{Path, Step};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredDiagnostic {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_error: bool,
    summary: String,
    detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    path: Option<StoredPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredPath(Vec<StoredStep>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredStep {
    Attribute(Name),
    Key(Name),
    Index(usize),
}

/// Of the diagnostics that may quote a write-only or ephemeral value, a warning is dropped and an error loses its text.
pub fn recordable(
    diagnostics: &[Diagnostic],
    may_quote_secret: impl Fn(&Diagnostic) -> bool,
) -> Diagnostics {
    let mut kept = Diagnostics::new();
    for diagnostic in diagnostics {
        if !may_quote_secret(diagnostic) {
            kept.push(diagnostic.clone());
        } else if diagnostic.is_error() {
            let detail =
                "Its text is not recorded, since it may quote a write-only or ephemeral value.";
            let mut error = Diagnostic::error("The provider gave an error", detail)
                .hint("Plan in the workspace to see it.");
            error.path.clone_from(&diagnostic.path);
            kept.push(error);
        }
    }
    kept
}

impl StoredDiagnostic {
    pub fn store(it: &Diagnostic) -> Self {
        Self {
            is_error: it.is_error(),
            summary: it.summary.clone(),
            detail: it.detail.clone(),
            hint: it.hint.clone(),
            path: it.path.as_ref().map(StoredPath::store),
        }
    }

    pub fn load(&self) -> Diagnostic {
        let severity = if self.is_error { Severity::Error } else { Severity::Warning };
        let mut diagnostic = Diagnostic::new(severity, &self.summary, &self.detail);
        diagnostic.is_from_provider = true;
        diagnostic.hint.clone_from(&self.hint);
        diagnostic.path = self.path.as_ref().map(StoredPath::load);
        diagnostic
    }

    pub fn store_all(diagnostics: &[Diagnostic]) -> Vec<Self> {
        diagnostics.iter().map(Self::store).collect()
    }

    pub fn load_all(stored: &[Self]) -> Diagnostics {
        stored.iter().map(Self::load).collect()
    }
}

impl StoredPath {
    pub fn store(path: &Path) -> Self {
        let step = |step| match step {
            Step::Attribute(name) => StoredStep::Attribute(name),
            Step::Key(key) => StoredStep::Key(key),
            Step::Index(index) => StoredStep::Index(index),
        };
        Self(path.0.iter().cloned().map(step).collect())
    }

    pub fn load(&self) -> Path {
        let step = |step| match step {
            StoredStep::Attribute(name) => Step::Attribute(name),
            StoredStep::Key(key) => Step::Key(key),
            StoredStep::Index(index) => Step::Index(index),
        };
        Path(self.0.iter().cloned().map(step).collect())
    }
}
