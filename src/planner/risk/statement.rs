//! A statement of any access policy, and how to tell whether others already say all that it says.

use std::collections::BTreeSet;

use super::few;
use crate::base::text::matches_wildcards;

/// Who is everybody, in each provider's words.
const EVERYONE: [&str; 6] = [
    "*",
    "allUsers",
    "allAuthenticatedUsers",
    "system:anonymous",
    "system:unauthenticated",
    "anonymous",
];

#[derive(Clone, PartialEq, Eq)]
pub struct Statement {
    /// Otherwise it denies.
    pub allows: bool,
    pub actions: Terms,
    pub resources: Terms,
    pub principals: Terms,
    pub conditions: BTreeSet<Condition>,
}

/// What one element of a statement names. With no terms, the statement has no such element.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Terms {
    pub terms: BTreeSet<Term>,
    /// It means everything but these, as `NotAction` does.
    pub is_negated: bool,
}

/// Terms are compared by `key`, in which `*` stands for any text.
#[derive(Clone, Eq)]
pub struct Term {
    pub key: String,
    pub shown: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub operator: String,
    pub variable: Term,
    pub values: BTreeSet<Term>,
}

pub fn is_everyone(principal: &str) -> bool {
    EVERYONE.contains(&principal)
}

impl Statement {
    /// The part of this statement that none of the others with its effect says. `None` if they say it all.
    pub fn beyond(&self, others: &[Self]) -> Option<Self> {
        if others.contains(self) {
            return None;
        }
        let applies = |other: &&Self| {
            other.allows == self.allows
                && other
                    .conditions
                    .iter()
                    .all(|it| self.conditions.iter().any(|own| own.implies(it)))
        };
        let others: Vec<&Self> = others.iter().filter(applies).collect();
        let [mut actions, mut resources, mut principals] = [(); 3].map(|()| BTreeSet::new());
        let mut is_beyond = false;
        let (own_resources, own_principals) = (self.resources.singly(), self.principals.singly());
        for action in self.actions.singly() {
            let others: Vec<_> = others.iter().filter(|it| it.actions.covers(&action)).collect();
            for resource in &own_resources {
                let others: Vec<_> =
                    others.iter().filter(|it| it.resources.covers(resource)).collect();
                for principal in &own_principals {
                    if !others.iter().any(|it| it.principals.covers(principal)) {
                        is_beyond = true;
                        actions.extend(action.terms.iter().cloned());
                        resources.extend(resource.terms.iter().cloned());
                        principals.extend(principal.terms.iter().cloned());
                    }
                }
            }
        }
        is_beyond.then(|| Self {
            actions: Terms { terms: actions, ..self.actions },
            resources: Terms { terms: resources, ..self.resources },
            principals: Terms { terms: principals, ..self.principals },
            ..self.clone()
        })
    }

    /// Without the actions that another statement, alike in all else, has too. `None` if none is left.
    pub fn without_common(&self, others: &[Self]) -> Option<Self> {
        if others.contains(self) {
            return None;
        }
        let is_alike = |it: &&Self| {
            (it.allows, &it.resources, &it.principals, &it.conditions)
                == (self.allows, &self.resources, &self.principals, &self.conditions)
                && !(it.actions.is_negated || self.actions.is_negated)
        };
        let mut rest = self.clone();
        for other in others.iter().filter(is_alike) {
            rest.actions.terms.retain(|it| !other.actions.terms.contains(it));
        }
        (!rest.actions.terms.is_empty()).then_some(rest)
    }

    /// Whether it lets in anybody at all. A condition counts as a limit unless it is only about how they connect.
    pub fn is_public(&self) -> bool {
        let limits = |it: &Condition| match it.variable.key.as_str() {
            "aws:securetransport" | "s3:tlsversion" => false,
            "aws:sourceip" => !it.values.iter().any(|it| it.key.ends_with("/0")),
            _ => true,
        };
        let Terms { terms, is_negated } = &self.principals;
        self.allows
            && (*is_negated || terms.iter().any(|it| is_everyone(&it.key)))
            && !self.conditions.iter().any(limits)
    }

    /// `Allow s3:GetObject on arn:aws:s3:::a/* for * if Bool aws:SecureTransport true`
    pub fn in_full(&self) -> String {
        let effect = if self.allows { "Allow" } else { "Deny" };
        let all = |terms: &BTreeSet<Term>| {
            terms.iter().map(|it| it.shown.as_str()).collect::<Vec<_>>().join(", ")
        };
        let conditions = self.conditions.iter().enumerate().map(|(index, it)| {
            let word = if index == 0 { "if" } else { "and" };
            format!(" {word} {} {} {}", it.operator, it.variable.shown, all(&it.values))
        });
        format!("{effect} {}{}", self.scope(all), conditions.collect::<String>())
    }

    /// The same without its effect and conditions, and with long lists cut short.
    pub fn in_short(&self) -> String {
        self.scope(|terms| few(terms.iter().map(|it| &it.shown)))
    }

    fn scope(&self, list: impl Fn(&BTreeSet<Term>) -> String) -> String {
        let elements =
            [("", &self.actions), (" on ", &self.resources), (" for ", &self.principals)];
        let written = elements.into_iter().filter(|(_, it)| !it.terms.is_empty());
        let phrase = |(lead, it): (&str, &Terms)| {
            format!("{lead}{}{}", if it.is_negated { "all but " } else { "" }, list(&it.terms))
        };
        written.map(phrase).collect()
    }
}

impl Terms {
    pub fn of(terms: impl IntoIterator<Item = Term>) -> Self {
        Self { terms: terms.into_iter().collect(), is_negated: false }
    }

    /// The pieces that can each be covered by another statement.
    fn singly(&self) -> Vec<Self> {
        if self.is_negated || self.terms.is_empty() {
            return vec![self.clone()];
        }
        self.terms.iter().map(|it| Self::of([it.clone()])).collect()
    }

    /// Whether these name all that the others do. In doubt, they don't.
    fn covers(&self, other: &Self) -> bool {
        let within = |all: &Self, one: &Term| {
            all.terms.iter().any(|it| matches_wildcards(&it.key, &one.key))
        };
        let is_everything = self.terms.is_empty() || self.terms.iter().any(|it| it.key == "*");
        match (self.is_negated, other.is_negated) {
            (false, _) if is_everything => true,
            _ if other.terms.is_empty() => false,
            (false, false) => other.terms.iter().all(|it| within(self, it)),
            (false, true) => false,
            (true, false) => {
                !self.terms.iter().any(|a| other.terms.iter().any(|b| a.may_overlap(b)))
            }
            (true, true) => self.terms.iter().all(|it| within(other, it)),
        }
    }
}

impl Term {
    fn may_overlap(&self, other: &Self) -> bool {
        match (self.key.split_once('*'), other.key.split_once('*')) {
            (Some((a, _)), Some((b, _))) => a.starts_with(b) || b.starts_with(a),
            _ => {
                matches_wildcards(&self.key, &other.key) || matches_wildcards(&other.key, &self.key)
            }
        }
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Term {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key.cmp(&other.key)
    }
}

impl Condition {
    /// Whether the other holds wherever this one does. Any one value satisfies a condition, and none may match a negated
    /// one.
    fn implies(&self, other: &Self) -> bool {
        let is_like = self.operator.contains("Like");
        let within = |some: &BTreeSet<Term>, all: &BTreeSet<Term>| {
            some.iter().all(|one| {
                all.contains(one)
                    || is_like && all.iter().any(|it| matches_wildcards(&it.key, &one.key))
            })
        };
        (&self.operator, &self.variable) == (&other.operator, &other.variable)
            && if self.operator.contains("Not") {
                within(&other.values, &self.values)
            } else {
                within(&self.values, &other.values)
            }
    }
}
