//! The file's format. To add a kind of table, give it a struct and a field in [`File`], and carry it into [`Team`].

use std::sync::Arc;

use jiff::civil::Date;
use serde::Deserialize;
use toml::Spanned;

use super::{DescribedRoot, Mute, Pattern, Team, TeamRule};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{SourceFile, Span};
use crate::planner::plan::Action;

/// The newest format that this release reads. A file that names none has the first.
const VERSION: i64 = 1;

/// Read first and alone, since a newer format may have tables that this one refuses.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    mute: Vec<MuteTable>,
    #[serde(default)]
    risk: Vec<RiskTable>,
    #[serde(default)]
    root: Vec<RootTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RootTable {
    path: Spanned<String>,
    #[serde(default)]
    var_files: Vec<Spanned<String>>,
    workspace: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MuteTable {
    address: Spanned<String>,
    attribute: Option<Spanned<String>>,
    reason: Spanned<String>,
    until: Option<Spanned<toml::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RiskTable {
    rule: Spanned<String>,
    address: Spanned<String>,
    attribute: Option<Spanned<String>>,
    actions: Option<Spanned<Vec<ActionName>>>,
    reason: Option<Spanned<String>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ActionName {
    Create,
    Update,
    Replace,
    Delete,
    Forget,
}

impl ActionName {
    const ALL: [Self; 5] = [Self::Create, Self::Update, Self::Replace, Self::Delete, Self::Forget];

    fn actions(self) -> &'static [Action] {
        match self {
            Self::Create => &[Action::Create],
            Self::Update => &[Action::Update],
            Self::Replace => &[Action::DeleteThenCreate, Action::CreateThenDelete],
            Self::Delete => &[Action::Delete],
            Self::Forget => &[Action::Forget],
        }
    }
}

impl Team {
    /// Reads one file. The error points at the line.
    pub fn parse(source: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        if source.has_invalid_utf8() || source.text().contains('\0') {
            let detail = format!("{} is not UTF-8 text, which TOML must be.", source.name());
            return Err(Diagnostic::error(INVALID, detail).hint("Save it again as UTF-8."));
        }
        let reader = Reader(source);
        let Versioned { version } = reader.tables()?;
        if let Some(version) = version.filter(|it| *it.get_ref() != VERSION) {
            let detail = format!("This planscope reads version {VERSION} of the file.");
            return Err(reader.error(&version, detail).hint("A newer release may read it."));
        }
        let File { _version, mute, risk, root } = reader.tables()?;
        Ok(Self {
            mutes: mute.into_iter().map(|it| reader.mute(it)).collect::<Result<_, _>>()?,
            roots: root.into_iter().map(|it| reader.root(it)).collect::<Result<_, _>>()?,
            risks: risk.into_iter().map(|it| reader.risk(it)).collect::<Result<_, _>>()?,
        })
    }
}

const INVALID: &str = "Invalid .planscope.toml";

struct Reader<'a>(&'a Arc<SourceFile>);

impl Reader<'_> {
    fn tables<T: serde::de::DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        toml::from_str(self.0.text()).map_err(|error: toml::de::Error| {
            let span = self.0.span(error.span().unwrap_or(0..0));
            let found = Diagnostic::error(INVALID, error.message()).at(&span);
            if error.message().contains("expected a sequence") && span.text().starts_with('[') {
                return found.hint("Tables take double brackets: [[mute]], [[risk]], [[root]].");
            }
            found
        })
    }

    fn mute(&self, table: MuteTable) -> Result<Mute, Diagnostic> {
        let MuteTable { address, attribute, reason, until } = table;
        Ok(Mute {
            span: self.span(&address),
            address: self.pattern(address)?,
            attribute: attribute.map(|it| self.pattern(it)).transpose()?,
            reason: self.text(reason)?,
            until: until.map(|it| self.date(&it)).transpose()?,
        })
    }

    fn risk(&self, table: RiskTable) -> Result<TeamRule, Diagnostic> {
        let RiskTable { rule, address, attribute, actions, reason } = table;
        let names = match &actions {
            Some(listed) if listed.get_ref().is_empty() => {
                let error = self.error(listed, "With no actions, the rule can never apply.");
                return Err(error.hint("Leave `actions` out to mean every change."));
            }
            Some(listed) => &listed.get_ref()[..],
            None => &ActionName::ALL,
        };
        Ok(TeamRule {
            span: self.span(&rule),
            rule: self.text(rule)?,
            address: self.pattern(address)?,
            attribute: attribute.map(|it| self.pattern(it)).transpose()?,
            actions: names.iter().flat_map(|it| it.actions()).copied().collect(),
            reason: reason.map(|it| self.text(it)).transpose()?,
        })
    }

    fn root(&self, table: RootTable) -> Result<DescribedRoot, Diagnostic> {
        let RootTable { path, var_files, workspace } = table;
        Ok(DescribedRoot {
            span: self.span(&path),
            path: self.text(path)?,
            var_files: var_files.into_iter().map(|it| self.text(it)).collect::<Result<_, _>>()?,
            workspace: workspace.map(|it| self.text(it)).transpose()?,
        })
    }

    fn text(&self, text: Spanned<String>) -> Result<String, Diagnostic> {
        match text.get_ref().trim() {
            "" => Err(self.error(&text, "This can't be blank.")),
            trimmed => Ok(trimmed.into()),
        }
    }

    fn pattern(&self, text: Spanned<String>) -> Result<Pattern, Diagnostic> {
        self.text(text).map(Pattern::new)
    }

    /// A TOML date, or the same in quotes.
    fn date(&self, value: &Spanned<toml::Value>) -> Result<Date, Diagnostic> {
        let text = match value.get_ref() {
            toml::Value::Datetime(date) => date.to_string(),
            toml::Value::String(text) => text.clone(),
            _ => String::new(),
        };
        text.parse().map_err(|_| self.error(value, "`until` must be a date, such as 2027-06-30."))
    }

    fn span<T>(&self, value: &Spanned<T>) -> Span {
        self.0.span(value.span())
    }

    fn error<T>(&self, value: &Spanned<T>, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error(INVALID, detail).at(&self.span(value))
    }
}
