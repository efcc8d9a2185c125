//! Finds what a question is about, whether it gives an address, or an id, ARN or name as an alert does.

use std::collections::BTreeSet;

use super::ownership::Owners;
use super::{Focus, Query};
use crate::base::address::{InstanceAddress, ModulePath, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::Nesting;
use crate::base::text::{Quoted, first_few};
use crate::base::value::{Path, Step, Value};
use crate::lang::eval::suggest;
use crate::planner::graph::{NodeKey, NodeKind};
use crate::planner::plan::{Instance, Plan};

/// A name that more objects share says too little to explain each of them.
const MOST_HOLDERS: usize = 12;
/// A shorter text turns up inside others by chance.
const SHORTEST_PART: usize = 4;
const SUGGESTIONS: usize = 3;

/// An object that holds the text that was asked about.
pub struct Holder<'a> {
    pub instance: &'a Instance,
    pub path: Path,
    pub value: Value,
    fit: Fit,
}

/// The best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It is the object's own id, ARN or name.
    Own,
    /// The same in a longer or shorter form: an ARN for an id, a host name for a URL.
    OwnRespelt,
    /// It is the value of another attribute.
    Elsewhere,
    /// It is a word in the value of another attribute.
    Inside,
}

/// The query with its focus settled. `name` stays set if the subject was found by it; or, with no focus, if a probe is
/// to look for it among the unmanaged objects.
pub fn resolve(plan: &Plan, query: &Query) -> Result<Query, Diagnostic> {
    let Some(text) = &query.name else { return Ok(query.clone()) };
    let as_address = Query { name: None, ..query.clone() };
    if let Some(focus) = query.focus.as_ref().filter(|it| is_in(plan, it)) {
        return check_attribute(plan, focus).map(|()| with_drifted_parts(plan, as_address));
    }
    let holders = if query.id.is_some() { Vec::new() } else { holders(plan, text) };
    let mut addresses = holders.iter().map(|it| it.instance.address.instance.clone());
    if holders.len() > MOST_HOLDERS {
        let detail =
            format!("{} objects hold {}: {}.", holders.len(), Quoted(text), first_few(addresses));
        return Err(
            Diagnostic::error("Ambiguous name", detail).hint("Ask about one of those addresses.")
        );
    }
    if let Some(first) = addresses.next() {
        let found = Query { focus: Some(first.into()), also: addresses.collect(), ..query.clone() };
        return Ok(with_drifted_parts(plan, found));
    }
    if query.focus.as_ref().is_some_and(|it| could_be_declared(plan, it)) {
        return Ok(as_address);
    }
    if query.probe {
        return Ok(Query { focus: None, ..query.clone() });
    }
    Err(not_found(plan, text))
}

/// Whether the text is an address in the plan, or an id, ARN or name that one of its objects has.
pub fn names_something(plan: &Plan, text: &str) -> bool {
    text.parse().is_ok_and(|it| is_in(plan, &it)) || !holders(plan, text).is_empty()
}

/// A route that has drifted shows in its table, but its finding is the route's. So a question about an object that has
/// drifted is also about the resources that refer to it and have drifted too.
fn with_drifted_parts(plan: &Plan, mut query: Query) -> Query {
    if query.attribute().is_some() || !query.observed.is_empty() {
        return query;
    }
    let is_drifted = |it: &Instance| it.drift().is_some() && query.is_about(&it.address.instance);
    let wholes =
        plan.instances.iter().filter(|it| is_drifted(it) && it.prior.is_some()).take(MOST_HOLDERS);
    let owners = Owners::of(plan);
    let referring = wholes.flat_map(|it| owners.referring_to(it));
    let parts: BTreeSet<_> = referring
        .filter(|it| it.drift().is_some() && !is_drifted(it))
        .map(|it| it.address.instance.clone())
        .collect();
    query.also.extend(parts);
    query
}

/// The objects that fit the text best, managed ones before data sources. A secret never matches, so that it can't be
/// guessed by asking.
pub fn holders<'a>(plan: &'a Plan, text: &str) -> Vec<Holder<'a>> {
    let text = text.trim().trim_end_matches('.');
    let best_in = |instance: &'a Instance| {
        let mut best: Option<Holder<'a>> = None;
        for_each_text(instance, &mut |path, held, value| {
            if let Some(fit) = fit(text, path, held)
                && best.as_ref().is_none_or(|it| fit < it.fit)
            {
                best = Some(Holder { instance, path: path.clone(), value: value.clone(), fit });
            }
        });
        best
    };
    let mut all: Vec<_> = plan
        .instances
        .iter()
        .filter(|it| it.address.deposed.is_none())
        .filter_map(best_in)
        .collect();
    let rank = |it: &Holder<'_>| (it.fit, !it.instance.is_managed());
    let best = all.iter().map(rank).min();
    all.retain(|it| Some(rank(it)) == best);
    all
}

fn fit(asked: &str, path: &Path, held: &str) -> Option<Fit> {
    let held = held.trim_end_matches('.');
    let is_own = is_identifying(path);
    if asked.is_empty() {
        None
    } else if held.eq_ignore_ascii_case(asked) {
        Some(if is_own { Fit::Own } else { Fit::Elsewhere })
    } else if is_own && is_longer_form(asked, path, held) {
        Some(Fit::OwnRespelt)
    } else if asked.len() >= SHORTEST_PART && has_word(held, asked) {
        Some(if is_own { Fit::OwnRespelt } else { Fit::Inside })
    } else {
        None
    }
}

/// Whether the question adds to what the object holds: a version or `:*` after its ARN, or a scheme and a path around
/// its host name. An ARN of another account or region is another object, however it ends.
fn is_longer_form(asked: &str, path: &Path, held: &str) -> bool {
    let host =
        asked.split_once("://").map(|(_, rest)| rest.split(['/', ':']).next().unwrap_or(rest));
    let is_id = path.0.first().and_then(Step::name).is_some_and(|it| &**it == "id");
    held.starts_with("arn:")
        && asked.strip_prefix(held).is_some_and(|rest| rest.starts_with([':', '/']))
        || host.is_some_and(|it| it.eq_ignore_ascii_case(held))
        || is_id && is_generated_id(held) && has_word(asked, held)
}

/// Whether it ends in a dash and hexadecimal digits, as the ids do that a cloud makes up: `sg-0a1b2c3d`.
pub fn is_generated_id(text: &str) -> bool {
    let digits = text.rsplit_once('-').map_or("", |(_, it)| it);
    digits.len() >= 8 && digits.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Whether a question names the object with this id, in any of the forms that [`holders`] takes.
pub fn is_form_of(asked: &str, id: &str) -> bool {
    fit(asked.trim_end_matches('.'), &Path::attribute("id"), id).is_some()
}

/// Whether `word` is in `text`, and not as a part of a longer name.
fn has_word(text: &str, word: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(continues) && !text[at + word.len()..].starts_with(continues)
    })
}

/// Whether the attribute usually names the object itself, and not another that it refers to.
pub fn is_identifying(path: &Path) -> bool {
    const OWN: [&str; 11] = [
        "id",
        "arn",
        "name",
        "url",
        "self_link",
        "fqdn",
        "dns_name",
        "endpoint",
        "identifier",
        "unique_id",
        "filename",
    ];
    match &path.0[..] {
        [step] => step.name().is_some_and(|name| OWN.contains(&&**name)),
        [tags, key] => tags
            .name()
            .zip(key.name())
            .is_some_and(|(tags, key)| (&**tags, &**key) == ("tags", "Name")),
        _ => false,
    }
}

/// Calls `visit` with each string of the live, stored and planned object that is a secret in none of them.
pub fn for_each_text(instance: &Instance, visit: &mut dyn FnMut(&Path, &str, &Value)) {
    fn walk(values: &[&Value], path: &mut Path, visit: &mut dyn FnMut(&Path, &str, &Value)) {
        let Some((value, others)) = values.split_first() else { return };
        if values.iter().any(|it| it.is_hidden()) {
            return;
        }
        if let Some(text) = value.as_str() {
            visit(path, text, value);
        }
        for (step, child) in value.steps() {
            let same_place: Vec<_> =
                [child].into_iter().chain(others.iter().filter_map(|it| it.child(&step))).collect();
            path.0.push(step);
            walk(&same_place, path, visit);
            path.0.pop();
        }
    }
    let mut versions: Vec<&Value> =
        [&instance.prior, &instance.previous, &instance.planned].into_iter().flatten().collect();
    versions.dedup_by(|a, b| a.is_identical(b));
    for _ in 0..versions.len() {
        walk(&versions, &mut Path::default(), visit);
        versions.rotate_left(1);
    }
}

/// Whether the plan has the address, as an instance or as a block.
pub fn is_in(plan: &Plan, focus: &Focus) -> bool {
    let graph = &plan.trace.graph;
    let has_node = |module, kind| {
        let key = NodeKey { module, kind };
        graph.order().iter().any(|id| graph.node(*id).key == key)
    };
    let target = match focus {
        Focus::Objects(target, _) => target,
        Focus::Output(name) => return has_node(ModulePath::root(), NodeKind::Output(name.clone())),
        Focus::Value(subject) => return has_node(subject.module.path(), subject.item.node_kind()),
    };
    let module = target.module().path();
    let is_its_block = |kind: &NodeKind| match (kind, target.resource()) {
        (NodeKind::Resource(declared), Some(asked)) => declared == asked,
        // A part of a module's output is spelled like a resource.
        (NodeKind::Output(name), Some(asked)) => !module.is_root() && *name == asked.type_name,
        (_, asked) => asked.is_none(),
    };
    plan.instances.iter().any(|it| target.contains(&it.address.instance))
        || graph
            .order()
            .iter()
            .map(|id| &graph.node(*id).key)
            .any(|key| key.module == module && is_its_block(&key.kind))
}

/// Whether it reads as an address that someone may expect here, and not as a host name or a file name.
fn could_be_declared(plan: &Plan, focus: &Focus) -> bool {
    let Focus::Objects(target, _) = focus else { return true };
    let Some(resource) = target.resource() else { return true };
    let mut schemas = plan.scopes.iter().flat_map(|it| it.catalog().values());
    resource.type_name.contains('_')
        || resource.mode != ResourceMode::Managed
        || !target.module().is_root()
        || schemas.any(|it| it.resource(resource.mode, &resource.type_name).is_some())
}

/// Fails if no instance of the address has the attribute. A key of a map may be missing, since that can be the question.
fn check_attribute(plan: &Plan, focus: &Focus) -> Result<(), Diagnostic> {
    let Focus::Objects(target, path) = focus else { return Ok(()) };
    let schema = plan
        .instances
        .iter()
        .filter(|it| target.contains(&it.address.instance))
        .find_map(|it| it.schema.as_ref());
    let Some(mut block) = schema.map(|it| &it.block) else { return Ok(()) };
    let mut steps = path.0.iter();
    while let Some(step) = steps.next() {
        let Some(name) = step.name() else { continue };
        if let Some(nested) = block.nested(name) {
            if nested.nesting == Nesting::Map {
                steps.next();
            }
            block = &nested.block;
        } else if block.attributes.get(name).is_some() {
            break;
        } else {
            let error = Diagnostic::error(
                "Unsupported attribute",
                format!("{target} has no attribute {}.", Quoted(name)),
            );
            let names = || block.attributes.keys().chain(block.blocks.keys());
            let alike = first_few(names().filter(|it| it.contains(&**name)));
            let hint = if alike.is_empty() {
                format!("It has {}.", first_few(names()))
            } else {
                format!("Did you mean {alike}?")
            };
            return Err(suggest(error.hint(hint), name, names()));
        }
    }
    Ok(())
}

pub fn not_found(plan: &Plan, text: &str) -> Diagnostic {
    let workspace = plan
        .context
        .workspace
        .as_ref()
        .map_or("this plan".into(), |it| format!("the workspace {it:?}"));
    let mut detail = format!(
        "{} is no address in {workspace}, and no object there has it as an id, ARN or name.",
        Quoted(text)
    );
    if let Some(note) = plan.context.empty_workspace_note() {
        detail = format!("{detail} {note}");
    }
    let unplanned =
        if plan.errored() { " The plan has errors, so some objects were not read." } else { "" };
    let error = Diagnostic::error("No such object", detail + unplanned);
    match near_misses(plan, text).join(" or ") {
        similar if !similar.is_empty() => error.hint(format!("Did you mean {similar}?")),
        _ => error.hint("Another workspace may own it, or none: add --probe to look among the objects that nothing here manages."),
    }
}

/// Texts and addresses that differ by a slip of the finger, or that hold the text as a part.
fn near_misses(plan: &Plan, text: &str) -> Vec<String> {
    let asked = text.to_lowercase();
    let most_slips = (asked.len() / 5).clamp(1, 3);
    let distance = |held: &str| {
        let held = held.to_lowercase();
        let slips = (held.len().abs_diff(asked.len()) <= most_slips)
            .then(|| strsim::osa_distance(&asked, &held));
        slips.filter(|it| *it <= most_slips).or_else(|| {
            (asked.len() >= SHORTEST_PART && held.len() < 200 && held.contains(&asked))
                .then_some(most_slips + held.len())
        })
    };
    let mut scored: BTreeSet<(usize, bool, &InstanceAddress, String)> = BTreeSet::new();
    for instance in &plan.instances {
        let address = &instance.address.instance;
        let by_address = [address.to_string(), address.resource.name.to_string()]
            .iter()
            .filter_map(|it| distance(it))
            .min();
        scored.extend(by_address.map(|it| (it, false, address, address.to_string())));
        for_each_text(instance, &mut |path, held, _| {
            // The same ARN in another account or region is worth a mention, though it is another object.
            let tail = |arn: &str| {
                arn.strip_prefix("arn:").and_then(|it| it.splitn(5, ':').nth(4)).map(String::from)
            };
            let is_twin = tail(text).is_some_and(|it| Some(it) == tail(held));
            if let Some(distance) = distance(held).or(is_twin.then_some(most_slips)) {
                scored.insert((
                    distance,
                    !is_identifying(path),
                    address,
                    format!("{} ({address})", Quoted(held)),
                ));
            }
        });
    }
    let mut seen = BTreeSet::new();
    scored.into_iter().filter(|it| seen.insert(it.2)).take(SUGGESTIONS).map(|it| it.3).collect()
}
