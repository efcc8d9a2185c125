//! One group, in masked lines.

use std::collections::{BTreeSet, HashMap};

use super::label;
use crate::base::address::ModuleAddress;
use crate::base::equivalence::fingerprint;
use crate::base::text::first_few;
use crate::base::value::{Path, Value};
use crate::planner::origins::Place;
use crate::planner::plan::{Action, Plan};
use crate::planner::review::{Group, Member, Since};
use crate::report::diff::{Differ, Leaf};
use crate::report::text::rows;
use crate::report::words::{self, plural};
use crate::report::{Line, Mask, Role, detail};

/// A change wider than this takes a line for each of its values.
pub const WIDTH: usize = 110;
/// The most different values, addresses, followers or risks that a row spells out.
const NAMED: usize = 3;
/// More of what is destroyed is named.
const NAMED_DESTROYS: usize = 10;
const DIFF_LINES: usize = 6;
const ORIGINS: usize = 2;

#[derive(Clone, Debug)]
pub struct Row {
    pub since: Option<Since>,
    pub undoes_drift: bool,
    pub action: Action,
    pub reason: Option<String>,
    /// Those of the members. There is at least one.
    pub addresses: Vec<String>,
    /// What several members have in common: `of module.app.aws_sqs_queue.this`, `of 14 types`.
    pub common: String,
    /// The change, with a sign in the first column. It is empty for an object that is created or deleted.
    pub diff: Vec<Line>,
    /// The change on one line: `retention_in_days 365 → 1`.
    pub brief: Line,
    pub origins: Vec<Place>,
    pub risks: Vec<RowRisk>,
    /// Those that are destroyed come first.
    pub followers: Vec<(Action, String)>,
    /// Among several roots, those that each have these very addresses. Otherwise each address names its root.
    pub roots: Vec<String>,
    /// The other roots without whose changes this one wouldn't be planned.
    pub follows: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowRisk {
    pub address: String,
    /// `loses data: retention is cut from 365 to 1`, and then the statements that a policy gains and loses.
    pub lines: Vec<Line>,
}

impl Row {
    /// `plan` is the one that the group was made from.
    pub fn of(group: &Group, plan: &Plan, mask: &Mask) -> Self {
        let risks = group
            .risks
            .iter()
            .map(|it| RowRisk { address: it.address.to_string(), lines: words::risk_lines(it) });
        let mut followers: Vec<_> =
            group.followers.iter().map(|it| (it.action, it.address.to_string())).collect();
        followers.sort_by_key(|it| !it.0.destroys());
        // The statements say more than a diff of the policy's text.
        let has_statements =
            group.risks.iter().any(|it| !it.gained.is_empty() || !it.lost.is_empty());
        let is_told = has_statements && group.attributes().len() == 1 && group.members.len() == 1;
        let variants = variants(group, plan);
        Self {
            since: group.since,
            undoes_drift: group.undoes_drift,
            action: group.action,
            reason: group.reason.clone(),
            addresses: group.members.iter().map(|it| it.address.to_string()).collect(),
            common: common(&group.members),
            diff: if is_told { Vec::new() } else { diff(&variants, plan, mask) },
            brief: brief(group, &variants, plan, mask),
            origins: group.origins.clone(),
            risks: risks.collect(),
            followers,
            roots: Vec::new(),
            follows: Vec::new(),
        }
    }

    pub fn destroys(&self) -> bool {
        self.action.destroys() || self.followers.iter().any(|it| it.0.destroys())
    }

    /// One cell wide. A move or an import has an arrow.
    pub fn sign(&self) -> Line {
        match self.action {
            Action::NoOp => Line::of(Role::Accent, "→"),
            action => Line::of(words::action_role(action), words::glyph(action)),
        }
    }

    /// The address, or how many instances there are.
    pub fn subject(&self) -> Line {
        let objects = match &self.addresses[..] {
            [only] => Line::of(Role::Heading, only),
            all => Line::of(Role::Heading, plural(all.len(), "instance"))
                .with(Role::Muted, format!(" {}", self.common).trim_end()),
        };
        Line::joined([self.root_names(), objects], ": ")
    }

    /// `envs/dev, envs/prod`, or `12 roots`.
    pub(super) fn root_names(&self) -> Line {
        let count = self.roots.len();
        Line::of(
            Role::Accent,
            if count > NAMED { plural(count, "root") } else { self.roots.join(", ") },
        )
    }

    /// Whose change it is, unless it is the branch's.
    pub fn tag(&self) -> Line {
        match self.since {
            Some(Since::Branch) => Line::default(),
            Some(since) => label(since),
            None if self.undoes_drift => label(Since::Drift),
            None => Line::default(),
        }
    }

    /// `main.tf:9, vars.tf:3`
    pub fn place(&self) -> Line {
        let named =
            self.origins.iter().take(ORIGINS).map(|it| Line::of(Role::Muted, it.to_string()));
        let more = if self.origins.len() > ORIGINS { "…" } else { "" };
        Line::joined(named.chain([Line::of(Role::Muted, more)]), ", ")
    }

    /// Whether [`Self::body`] names every object.
    pub(super) fn names_all(&self) -> bool {
        self.addresses.len() <= self.most_named() && self.followers.len() <= self.most_followers()
    }

    /// All that goes under the subject, in a few lines. Each has a sign or a `#` in its first column.
    pub(super) fn body(&self) -> Vec<Line> {
        let mut lines = self.risk_lines();
        if self.roots.len() > NAMED {
            lines.push(remark(&format!("in each of {}", first_few(&self.roots))));
        }
        if !self.follows.is_empty() {
            let roots = self.follows.join(", ");
            lines.push(Line::of(
                Role::Warning,
                format!("# only follows from {roots}: not in the root's own plan today"),
            ));
        }
        lines.extend(self.reason.iter().map(|it| remark(it)));
        lines.extend(self.diff.iter().cloned());
        let count = self.addresses.len();
        let is_named = |address: &String| lines.iter().any(|it| *it == whose(address, 1));
        let is_worth_naming = count > 1 && (count <= NAMED || self.action.destroys());
        if is_worth_naming && !self.addresses.iter().all(is_named) {
            lines.extend(self.addresses.iter().take(self.most_named()).map(|it| remark(it)));
            lines.extend(more(count, self.most_named(), "instance"));
        }
        lines.extend(self.follower_lines().take(self.most_followers()));
        lines.extend(more(self.followers.len(), self.most_followers(), "follower"));
        lines
    }

    pub(super) fn follower_lines(&self) -> impl Iterator<Item = Line> {
        self.followers.iter().map(|(action, address)| {
            let role = if action.destroys() { Role::Replace } else { Role::Muted };
            remark("so it will also ")
                .with(role, words::action_name(*action))
                .with(role, format!(" {address}"))
        })
    }

    fn most_named(&self) -> usize {
        if self.action.destroys() { NAMED_DESTROYS } else { NAMED }
    }

    fn most_followers(&self) -> usize {
        self.followers.iter().filter(|it| it.0.destroys()).count().clamp(NAMED, NAMED_DESTROYS)
    }

    /// Each different risk once. One that not every member has says whose it is.
    pub fn risk_lines(&self) -> Vec<Line> {
        let mut different: Vec<(&RowRisk, usize)> = Vec::new();
        let mut places = HashMap::new();
        for risk in &self.risks {
            let text: Vec<String> = risk.lines.iter().map(Line::to_string).collect();
            let place = *places.entry(text).or_insert(different.len());
            if place == different.len() {
                different.push((risk, 0));
            }
            different[place].1 += 1;
        }
        let mut lines = Vec::new();
        for (risk, count) in different.iter().take(NAMED_DESTROYS) {
            lines.extend(risk.lines.iter().take(DIFF_LINES).cloned());
            lines.extend(more(risk.lines.len(), DIFF_LINES, "statement"));
            if *count < self.addresses.len() {
                lines.push(whose(&risk.address, *count));
            }
        }
        lines.extend(more(different.len(), NAMED_DESTROYS, "risk"));
        lines
    }
}

fn remark(text: &str) -> Line {
    Line::of(Role::Muted, format!("# {text}"))
}

/// `# and 2 more lines`, if there are more than are shown.
pub(super) fn more(count: usize, shown: usize, noun: &str) -> Option<Line> {
    (count > shown)
        .then(|| remark(&format!("and {}", plural(count - shown, &format!("more {noun}")))))
}

fn whose(address: &str, count: usize) -> Line {
    let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
    remark(&format!("that is in {address}{others}"))
}

pub fn common(members: &[Member]) -> String {
    let addresses = || members.iter().map(|it| &it.address.instance);
    let Some(first) = addresses().next() else { return String::new() };
    if addresses().all(|it| it.path() == first.path()) {
        return format!("of {}", first.path());
    }
    let shared = |module: &&ModuleAddress| addresses().all(|it| module.contains(&it.module));
    let around = std::iter::successors(Some(first.module.clone()), |it| Some(it.split_last()?.0));
    let around: Vec<_> = around.collect();
    let module = around.iter().find(shared).filter(|it| !it.is_root());
    let types: BTreeSet<_> = addresses().map(|it| &it.resource.type_name).collect();
    let kind = if types.len() == 1 {
        first.resource.type_name.to_string()
    } else {
        plural(types.len(), "type")
    };
    format!("of {kind}{}", module.map(|it| format!(" in {it}")).unwrap_or_default())
}

/// One member for each different pair of values, with how many share it. The rare ones come first.
fn variants<'a>(group: &'a Group, plan: &Plan) -> Vec<(&'a Member, usize)> {
    let (mut found, mut places) = (Vec::new(), HashMap::new());
    for member in &group.members {
        let planned = plan.instance(&member.address).and_then(|it| it.planned.as_ref());
        let print =
            |whole: Option<&Value>, path: &Path| whole?.part(path).as_ref().map(fingerprint);
        let prints = member
            .attributes
            .iter()
            .map(|it| (print(member.before.as_ref(), it), print(planned, it)));
        let place = *places.entry(prints.collect::<Vec<_>>()).or_insert(found.len());
        if place == found.len() {
            found.push((member, 0));
        }
        found[place].1 += 1;
    }
    found.sort_by_key(|it| it.1);
    found
}

fn leaves(member: &Member, plan: &Plan, mask: &Mask) -> Vec<Leaf> {
    let Some(instance) = plan.instance(&member.address) else { return Vec::new() };
    let (before, after) = (member.before.as_ref(), instance.planned.as_ref());
    let differ = Differ { marks: false, ..detail::differ(instance, mask) };
    let of_attribute = |path: &Path| {
        let [old, new] = [before, after].map(|it| it?.part(path));
        differ.at(path, [old.as_ref(), old.as_ref(), new.as_ref()])
    };
    let mut leaves: Vec<Leaf> = member.attributes.iter().flat_map(of_attribute).collect();
    leaves.sort_by_key(|it| !it.forces_replacement);
    leaves
}

fn diff(variants: &[(&Member, usize)], plan: &Plan, mask: &Mask) -> Vec<Line> {
    let mut lines = Vec::new();
    for (member, count) in variants.iter().take(NAMED) {
        let own = rows::lines(&leaves(member, plan, mask), WIDTH);
        let left_out = more(own.len(), DIFF_LINES, "line");
        lines.extend(own.into_iter().take(DIFF_LINES).chain(left_out));
        if variants.len() > 1 {
            lines.push(whose(&member.address.to_string(), *count));
        }
    }
    lines.extend(more(variants.len(), NAMED, "value"));
    lines
}

fn brief(group: &Group, variants: &[(&Member, usize)], plan: &Plan, mask: &Mask) -> Line {
    let leaves = variants.first().map(|it| leaves(it.0, plan, mask)).unwrap_or_default();
    let Some(leaf) = leaves.first() else {
        let name = words::action_name(group.action);
        return Line::of(Role::Muted, group.reason.as_deref().unwrap_or(name));
    };
    rows::brief(leaf)
        .with(Role::Muted, if leaves.len() > 1 || variants.len() > 1 { ", …" } else { "" })
}
