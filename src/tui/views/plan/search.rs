//! What `/` finds in the Plan view. Everything that it searches is masked, so it can't be used to guess a secret.

use super::brief;
use super::listing::Listing;
use crate::base::value::{Kind, Value};
use crate::planner::plan::Action;
use crate::report::Mask;
use crate::report::detail::{Detail, DetailOptions, Row};
use crate::tui::outline::{Item, Node, Outline};
use crate::tui::widgets::filter::Filter;

const IDENTIFIERS: [&str; 4] = ["id", "arn", "name", "self_link"];

/// The text of each node, in lower case.
pub struct Index(Vec<Entry>);

#[derive(Default)]
struct Entry {
    identifiers: String,
    /// An attribute with its values, for each that changes.
    changes: Vec<String>,
    /// All that the object holds, changed or not.
    contents: String,
}

impl Index {
    /// It reads every value, so call it in the background.
    pub fn of(listing: &Listing) -> Self {
        Self(listing.outline().nodes.iter().map(|node| entry(listing, node)).collect())
    }
}

fn entry(listing: &Listing, node: &Node) -> Entry {
    let (plan, mask) = (&listing.shown.plan, &listing.shown.mask);
    let texts = |rows: Vec<Row>| {
        let text =
            |Row { label, cells: [a, b, c], .. }| format!("{label}\n{a}\n{b}\n{c}").to_lowercase();
        rows.into_iter().map(text).collect()
    };
    let (mut identifiers, mut contents) = (String::new(), String::new());
    let changes = match node.item {
        Item::Group | Item::Rest => Vec::new(),
        Item::Output(place) => {
            let output = &plan.outputs[place];
            gather(&output.after, mask, &mut contents);
            match output.action {
                Action::NoOp => Vec::new(),
                _ => texts(Detail::of_output(output, mask, &DetailOptions::default()).rows),
            }
        }
        Item::Instance(place) => {
            let instance = &plan.instances[place];
            let mut versions: Vec<&Value> =
                [&instance.previous, &instance.prior, &instance.planned]
                    .into_iter()
                    .flatten()
                    .collect();
            versions.dedup_by(|a, b| a.is_identical(b));
            for object in versions.into_iter().filter(|it| !mask.hides(it)) {
                for value in IDENTIFIERS.iter().filter_map(|name| object.get(name)) {
                    gather(value, mask, &mut identifiers);
                }
                gather(object, mask, &mut contents);
            }
            if node.needs_review() {
                texts(brief::changes(instance, mask, &node.attributes))
            } else {
                Vec::new()
            }
        }
    };
    Entry { identifiers: identifiers.to_lowercase(), changes, contents: contents.to_lowercase() }
}

/// Adds a line for each value that is set, and for its name.
fn gather(value: &Value, mask: &Mask, text: &mut String) {
    if mask.hides(value) {
        return;
    }
    match value.kind() {
        Kind::String(string) => text.extend([&**string, "\n"]),
        Kind::Number(number) => text.extend([number.to_string(), "\n".into()]),
        _ => {}
    }
    for (step, child) in value.steps().filter(|(_, it)| !it.is_null()) {
        text.extend(step.name().into_iter().flat_map(|it| [&**it, "\n"]));
        gather(child, mask, text);
    }
}

/// Which nodes the query lets through, and the filters by which its words matched addresses. Until the index is made,
/// only addresses are searched.
pub fn apply(query: &str, outline: &Outline, index: Option<&Index>) -> (Vec<bool>, Vec<Filter>) {
    let (mut admitted, mut filters) = (vec![true; outline.nodes.len()], Vec::new());
    let entries = index.map_or(&[][..], |it| &it.0);
    for word in query.split_whitespace().filter(|it| *it != "!") {
        let (word, excludes) = word.strip_prefix('!').map_or((word, false), |rest| (rest, true));
        let (mut filter, mut found) = Filter::exact(word, &outline.addresses);
        let text = word.to_lowercase();
        let add = |found: &mut [bool], holds: &dyn Fn(&Entry) -> bool| {
            for (found, entry) in found.iter_mut().zip(entries) {
                *found = *found || holds(entry);
            }
        };
        if excludes {
            // `!tags` must not hide an object that is also replaced.
            add(&mut found, &|it| {
                !it.changes.is_empty() && it.changes.iter().all(|it| it.contains(&text))
            });
        } else {
            add(&mut found, &|it| {
                it.identifiers.contains(&text) || it.changes.iter().any(|it| it.contains(&text))
            });
            if !found.contains(&true) {
                add(&mut found, &|it| it.contents.contains(&text));
            }
            if !found.contains(&true) {
                (filter, found) = Filter::apply(word, &outline.addresses);
            }
            filters.push(filter);
        }
        for (admitted, found) in admitted.iter_mut().zip(found) {
            *admitted &= found != excludes;
        }
    }
    (admitted, filters)
}
