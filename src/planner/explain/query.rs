//! What the user asks `why` about.

use std::str::FromStr;

use crate::base::address::{InstanceAddress, InstanceKey, Name, Target};
use crate::base::host::Flavor;
use crate::base::source::SourceFile;
use crate::base::value::Path;
use crate::lang::eval::Reference;
use crate::lang::syntax::parse_expression;
use crate::planner::origins::{Item, Subject};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    /// `None` for the whole plan.
    pub focus: Option<Focus>,
    /// The subject as it was typed. Unless `focus` is in the plan, it is looked up as an id, ARN or name.
    pub name: Option<String>,
    /// The objects besides the one in focus that have that name, or whose drift shows in it.
    pub also: Vec<InstanceAddress>,
    /// Allows reads beyond the plan's own.
    pub probe: bool,
    /// `--id`: the import id of a real object that the address in focus should manage.
    pub id: Option<String>,
    pub observed: Vec<Observation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Focus {
    /// An empty path is the whole of each object.
    Objects(Target, Path),
    /// Of the root module.
    Output(Name),
    /// A variable, a local, any other output, or a block's `count` or `for_each`.
    Value(Subject),
}

/// `--observed`: an attribute's value as the user sees it outside Terraform, in a cloud console for example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    pub attribute: Path,
    pub text: String,
}

impl Query {
    /// A question about an address, or about an id, ARN or name.
    pub fn about(subject: &str) -> Self {
        Self { focus: subject.parse().ok(), name: Some(subject.into()), ..Self::default() }
    }

    /// A subject and flags as the command line takes them, but with no need for a shell's quotes:
    /// `aws_s3_bucket.logs --id shop-logs`. Without a subject, it is about the whole plan.
    pub fn parse(text: &str) -> Result<Self, String> {
        let unquoted = |text: &str| {
            let text = text.trim();
            text.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')).unwrap_or(text).to_owned()
        };
        let padded = format!(" {text}");
        let mut parts = padded.split(" --");
        let subject = parts.next().map(unquoted).filter(|it| !it.is_empty());
        let mut query = subject.as_deref().map(Self::about).unwrap_or_default();
        for part in parts {
            let (flag, value) = part.split_once([' ', '=']).unwrap_or((part, ""));
            match (flag, unquoted(value)) {
                ("probe", value) if value.is_empty() => query.probe = true,
                ("id" | "observed", _) if subject.is_none() => {
                    return Err(format!("--{flag} needs an address before it"));
                }
                ("id", id) if !id.is_empty() => query.id = Some(id),
                ("observed", seen) => query.observed.push(seen.parse()?),
                _ => {
                    return Err(
                        "after the subject come only --id ID, --observed ATTR=VALUE and --probe"
                            .into(),
                    );
                }
            }
        }
        Ok(query)
    }

    /// The addresses that the question is about. Empty for the whole plan, and for a value.
    pub(super) fn targets(&self) -> Vec<Target> {
        let focus = self.focus.iter().cloned().chain(self.also.iter().cloned().map(Focus::from));
        focus
            .filter_map(|it| if let Focus::Objects(target, _) = it { Some(target) } else { None })
            .collect()
    }

    pub(super) fn is_about(&self, address: &InstanceAddress) -> bool {
        match &self.focus {
            None => true,
            Some(Focus::Objects(target, _)) => {
                target.contains(address) || self.also.contains(address)
            }
            Some(Focus::Output(_) | Focus::Value(_)) => false,
        }
    }

    /// The attribute in question, if one is.
    pub(super) fn attribute(&self) -> Option<&Path> {
        match &self.focus {
            Some(Focus::Objects(_, path)) if !path.0.is_empty() => Some(path),
            _ => None,
        }
    }

    pub(super) fn touches(&self, path: &Path) -> bool {
        self.attribute().is_none_or(|asked| super::attributes::overlap(asked, path))
    }
}

impl From<InstanceAddress> for Focus {
    fn from(address: InstanceAddress) -> Self {
        let target = match address.key {
            InstanceKey::None => Target::Resource(address.resource_address()),
            _ => Target::Instance(address),
        };
        Self::Objects(target, Path::default())
    }
}

impl FromStr for Focus {
    type Err = String;

    /// Splits the text into an address and an attribute path, taking the longest prefix that parses as an address.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(Subject { module, item: Item::Output(name), want })
                if module.is_root() && want.path.0.is_empty() =>
            {
                return Ok(Self::Output(name));
            }
            Ok(Subject { item: Item::Object(..), .. }) | Err(_) => {}
            Ok(subject) => return Ok(Self::Value(subject)),
        }
        let with_attribute = text.rmatch_indices('.').find_map(|(dot, _)| {
            let target = text[..dot].parse().ok().filter(|it: &Target| it.resource().is_some())?;
            Some(Self::Objects(target, attribute_path(&text[dot + 1..])?))
        });
        match text.parse() {
            Ok(target) => Ok(Self::Objects(target, Path::default())),
            Err(error) => with_attribute.ok_or(error.0),
        }
    }
}

impl FromStr for Observation {
    type Err = String;

    /// Parses `ATTR=VALUE`. A quoted key may contain `=`, so it splits at the first `=` that follows a valid path.
    fn from_str(text: &str) -> Result<Self, String> {
        let split = text.match_indices('=').find_map(|(at, _)| {
            Some(Self { attribute: attribute_path(&text[..at])?, text: text[at + 1..].into() })
        });
        split.ok_or_else(|| "write an attribute, =, and its value: retention_in_days=7".into())
    }
}

fn attribute_path(text: &str) -> Option<Path> {
    let expr = parse_expression(&SourceFile::new("", format!("self.{text}"))).ok()?;
    Some(Reference::from_expr(&expr, Flavor::Terraform).ok()?.rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_ends_where_its_attribute_starts() {
        for (text, address, attribute) in [
            ("module.a[\"x.y\"]", "module.a[\"x.y\"]", ""),
            ("data.a.b", "data.a.b", ""),
            ("a.b.tags[\"k.8\"]", "a.b", "tags[\"k.8\"]"),
            ("module.m.a.b[0].rule[1].port", "module.m.a.b[0]", "rule[1].port"),
        ] {
            let Ok(Focus::Objects(target, path)) = text.parse() else { panic!("{text}") };
            assert_eq!([target.to_string(), path.to_string()], [address, attribute]);
        }
        assert!("module.m.".parse::<Focus>().is_err());
    }

    #[test]
    fn a_name_that_is_no_object_is_a_value() {
        for text in
            ["local.n", "module.m[0].var.a.b", "a.b.count", "module.m.for_each", "output.o[1]"]
        {
            let Ok(Focus::Value(subject)) = text.parse() else { panic!("{text}") };
            assert_eq!(subject.to_string(), text);
        }
    }

    #[test]
    fn a_typed_question_needs_no_quotes() {
        let query =
            Query::parse("a.b[\"x y\"] --id=my id --observed 'tags[\"k\"]=v' --probe").unwrap();
        assert_eq!(query.name.as_deref(), Some("a.b[\"x y\"]"));
        assert_eq!((query.id.as_deref(), query.probe), (Some("my id"), true));
        assert_eq!(query.observed, ["tags[\"k\"]=v".parse().unwrap()]);
        for wrong in ["--id x", "a.b --id", "a.b --observed x", "a.b --json"] {
            assert!(Query::parse(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn an_observation_may_hold_equals_signs_on_both_sides() {
        let seen: Observation = "tags[\"a=b\"]=c=d".parse().unwrap();
        assert_eq!([seen.attribute.to_string(), seen.text], ["tags[\"a=b\"]", "c=d"]);
        assert!("no value".parse::<Observation>().is_err());
    }
}
