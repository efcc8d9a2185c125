//! Reads a policy before and after, and finds what it newly allows or no longer denies.

use serde_json::Value as Json;

use super::documents::list;
use super::foresight::Foresight;
use super::judge::{Judge, Verdict, type_of};
use super::parts::{Part, checked};
use super::rules::{PolicyFormat, Target};
use super::statement::{Condition, Statement, Term, Terms};
use super::{Risk, Rule};
use crate::base::value::Value;
use crate::base::value::json::encode_plain;
use crate::planner::plan::{Action, Instance};

pub fn judge(
    judge: &Judge<'_>,
    instance: &Instance,
    after: Option<&Value>,
    target: Target,
    format: PolicyFormat,
) -> Vec<Verdict> {
    // A Deny that goes with the thing that it guards lets nobody in.
    if instance.action() == Action::Delete
        && (!type_of(instance).ends_with("_policy") || judge.follows_its_owner(instance))
    {
        return Vec::new();
    }
    let (old_parts, new_parts) = (checked(instance.prior.as_ref(), target), checked(after, target));
    let reader = Reader { foresight: &judge.foresight, format };
    let old: Vec<Statement> = old_parts.iter().filter_map(|it| reader.read(it)).flatten().collect();
    let mut new = Vec::new();
    for part in &new_parts {
        match reader.read(part) {
            Some(statements) => new.extend(statements),
            None => return Verdict::unknown(instance, part),
        }
    }
    let allows = new.iter().filter(|it| it.allows && !is_service_trust(instance, target, it));
    let allowed: Vec<Statement> = allows.filter_map(|it| it.beyond(&old)).collect();
    let undenied: Vec<Statement> =
        old.iter().filter(|it| !it.allows).filter_map(|it| it.beyond(&new)).collect();
    let phrases = (allowed.iter().map(|it| format!("allows {}", it.in_short())))
        .chain(undenied.iter().map(|it| format!("no longer denies {}", it.in_short())));
    let (Some(summary), Some(part)) =
        (first_and_count(phrases), new_parts.iter().chain(&old_parts).next())
    else {
        return Vec::new();
    };
    let is_secret =
        old_parts.iter().chain(&new_parts).any(|it| it.is_secret() || it.value.holds_secret());
    let lines = |own: &[Statement], others: &[Statement]| {
        own.iter().filter_map(|it| it.without_common(others)).map(|it| it.in_full()).collect()
    };
    let risk = Risk::new(Rule::Permissions, instance, Some(part.path.clone()), summary);
    let mut verdicts = vec![Verdict::Risk(if is_secret {
        Risk { summary: "allows more, in a policy that is sensitive".into(), ..risk }
    } else {
        Risk { gained: lines(&new, &old), lost: lines(&old, &new), ..risk }
    })];
    if let Some(public) = allowed.iter().find(|it| it.is_public()) {
        let what = Statement { principals: Terms::default(), ..public.clone() }.in_short();
        let summary = format!("lets anyone use {}", if is_secret { "it" } else { &what });
        verdicts.push(Verdict::risk(Rule::Exposure, instance, part, summary));
    }
    verdicts
}

fn first_and_count(mut phrases: impl Iterator<Item = String>) -> Option<String> {
    let first = phrases.next()?;
    Some(match phrases.count() {
        0 => first,
        1 => format!("{first}, and more in another statement"),
        more => format!("{first}, and more in {more} other statements"),
    })
}

/// Every new role must trust somebody. One that trusts only an AWS service gives nothing to anyone yet.
fn is_service_trust(instance: &Instance, target: Target, statement: &Statement) -> bool {
    let Terms { terms, is_negated } = &statement.principals;
    instance.action() == Action::Create
        && target.path == "assume_role_policy"
        && !is_negated
        && terms.iter().all(|it| it.key.ends_with(".amazonaws.com") && !it.key.contains([':', '/']))
}

struct Reader<'r, 'a> {
    foresight: &'r Foresight<'a>,
    format: PolicyFormat,
}

impl Reader<'_, '_> {
    /// `None` if it is unknown, or no policy.
    fn read(&self, part: &Part) -> Option<Vec<Statement>> {
        if !part.value.is_wholly_known() {
            return None;
        }
        let document: Json = match part.value.as_str() {
            Some(text) => serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?,
            None => encode_plain(&part.value),
        };
        match self.format {
            PolicyFormat::Aws => {
                list(&document["Statement"]).iter().map(|it| self.aws(it)).collect()
            }
            PolicyFormat::Google => {
                Some(list(&document["bindings"]).iter().map(|it| self.google(it)).collect())
            }
            PolicyFormat::Azure => Some(self.azure(&document)),
            PolicyFormat::Kubernetes => Some(vec![self.kubernetes(&document)]),
        }
    }

    fn aws(&self, statement: &Json) -> Option<Statement> {
        let element = |name: &str, key: fn(String) -> String| {
            let negated = &statement[format!("Not{name}")];
            let value = if negated.is_null() { &statement[name] } else { negated };
            // Principals come by kind: `{"AWS": […], "Service": […]}`.
            let lists: Vec<&Json> =
                value.as_object().map_or(vec![value], |it| it.values().collect());
            let terms = lists.into_iter().flat_map(|it| self.terms(it, key)).collect();
            Terms { terms, is_negated: !negated.is_null() }
        };
        let mut conditions = Vec::new();
        for (operator, tests) in statement["Condition"].as_object().into_iter().flatten() {
            conditions.extend(tests.as_object()?.iter().map(|(variable, values)| Condition {
                operator: operator.clone(),
                variable: self.term(variable, lowercase),
                values: self.terms(values, as_written).collect(),
            }));
        }
        Some(Statement {
            allows: !statement["Effect"].as_str()?.eq_ignore_ascii_case("deny"),
            actions: element("Action", lowercase),
            resources: element("Resource", as_written),
            principals: element("Principal", account_as_arn),
            conditions: conditions.into_iter().collect(),
        })
    }

    fn google(&self, binding: &Json) -> Statement {
        let conditions = list(&binding["condition"]).iter().map(|it| Condition {
            operator: "the".into(),
            variable: self.term("expression", as_written),
            values: self.terms(&it["expression"], as_written).collect(),
        });
        Statement {
            principals: Terms::of(self.terms(&binding["members"], lowercase_email)),
            conditions: conditions.collect(),
            ..allow(self.terms(&binding["role"], as_written))
        }
    }

    /// What `not_actions` takes away counts as denied.
    fn azure(&self, block: &Json) -> Vec<Statement> {
        let names = [
            ("actions", true),
            ("data_actions", true),
            ("not_actions", false),
            ("not_data_actions", false),
        ];
        let statement = |(name, allows): (&str, bool)| Statement {
            allows,
            ..allow(self.terms(&block[name], lowercase))
        };
        names.into_iter().map(statement).filter(|it| !it.actions.terms.is_empty()).collect()
    }

    fn kubernetes(&self, rule: &Json) -> Statement {
        let texts = |name: &str| list(&rule[name]).iter().map(|it| it.as_str().unwrap_or(""));
        let names: Vec<&str> = texts("resource_names").collect();
        let mut resources: Vec<Term> = self.terms(&rule["non_resource_urls"], as_written).collect();
        for (group, kind) in
            texts("api_groups").flat_map(|it| texts("resources").map(move |kind| (it, kind)))
        {
            let shown = if group.is_empty() { kind.to_owned() } else { format!("{kind}.{group}") };
            let term = |name: &str, shown: &str| Term {
                key: self.foresight.earlier(&format!("{group} {kind} {name}")),
                shown: self.foresight.named(shown),
            };
            if names.is_empty() {
                resources.push(term("*", &shown));
            }
            resources.extend(names.iter().map(|name| term(name, &format!("{shown}/{name}"))));
        }
        Statement {
            resources: Terms::of(resources),
            ..allow(self.terms(&rule["verbs"], lowercase))
        }
    }

    fn terms(&self, value: &Json, key: fn(String) -> String) -> impl Iterator<Item = Term> {
        list(value).iter().map(move |it| match it {
            Json::String(text) => self.term(text, key),
            other => self.term(&other.to_string(), key),
        })
    }

    /// `key` gives one spelling to texts that mean the same.
    fn term(&self, text: &str, key: fn(String) -> String) -> Term {
        Term { key: key(self.foresight.earlier(text)), shown: self.foresight.named(text) }
    }
}

fn allow(actions: impl Iterator<Item = Term>) -> Statement {
    let (resources, principals, conditions) = Default::default();
    Statement { allows: true, actions: Terms::of(actions), resources, principals, conditions }
}

fn as_written(text: String) -> String {
    text
}

fn lowercase(text: String) -> String {
    text.to_lowercase()
}

fn lowercase_email(member: String) -> String {
    if member.contains('@') { member.to_lowercase() } else { member }
}

/// AWS stores an account's number as the ARN of its root.
fn account_as_arn(principal: String) -> String {
    if principal.len() == 12 && principal.bytes().all(|it| it.is_ascii_digit()) {
        return format!("arn:aws:iam::{principal}:root");
    }
    principal
}
