//! Follows a value into the root whose planned output it is.

use super::search::Lead;
use super::{Hop, Item, Origin, OriginId, Role, Subject, Tracer, Want};
use crate::base::address::ModuleAddress;
use crate::base::host::{clean, with_forward_slashes};
use crate::base::value::{Step, Value};
use crate::lang::config::Input;
use crate::planner::plan::{Action, Instance, UpstreamRoot};

impl<'a> Tracer<'a> {
    /// The outputs behind a part of a `terraform_remote_state`. There are none unless it reads another root's plan.
    pub(super) fn remote_outputs(&self, instance: &Instance, want: &Want) -> Vec<(Role, Lead<'a>)> {
        let arguments = instance.config.as_ref().filter(|_| instance.is_remote_state());
        match arguments.and_then(|it| self.inputs.upstream().read_by(it)) {
            Some(root)
                if want
                    .steps()
                    .first()
                    .and_then(Step::name)
                    .is_some_and(|it| &**it == "outputs") =>
            {
                outputs(root, &want.after(1))
            }
            _ => Vec::new(),
        }
    }

    /// The outputs behind a root variable that Terragrunt sets from a dependency's plan.
    pub(super) fn carried_outputs(&self, name: &str, want: &Want) -> Vec<(Role, Lead<'a>)> {
        let is_input = self.inputs.variables.get(name).is_some_and(|it| it.origin == Input::ORIGIN);
        let carried = self.inputs.upstream().inputs.get(name).filter(|_| is_input);
        let sources = carried.iter().flat_map(|it| &it.sources);
        sources.flat_map(|(root, path)| outputs(root, &want.whole().at(path.0.clone()))).collect()
    }
}

/// The output that the path starts with, or every one that changes if the path is empty.
fn outputs<'a>(root: &UpstreamRoot, want: &Want) -> Vec<(Role, Lead<'a>)> {
    let wanted = want.steps().first().and_then(Step::name);
    let all = root.plan.outputs.iter().filter(|it| !it.after.is_null());
    let all = all.filter(|it| wanted.map_or(it.action != Action::NoOp, |name| *name == it.name));
    let all = all.filter(|it| !want.only_unknown || !Value::is_wholly_known(&it.after));
    let lead = |name| {
        let (module, item) = (ModuleAddress::root(), Item::Output(name));
        Lead::Upstream(root.clone(), Subject { module, item, want: want.after(1) })
    };
    all.map(|it| (Role::Source, lead(it.name.clone()))).collect()
}

/// The origins of a value of another root, to go after `offset` others. Their names say whose they are, and their
/// files are given from the reader's directory. They lose their subjects and expressions, which only that root's plan
/// can resolve and mask.
pub(super) fn origins_in(
    root: &UpstreamRoot,
    subject: &Subject,
    furthest: Role,
    offset: usize,
) -> Option<Vec<Origin>> {
    let mut nodes = Tracer::of(&root.plan)?.answer(subject, furthest)?.nodes;
    for node in &mut nodes {
        for Hop { name, place, subject } in std::iter::once(&mut node.hop).chain(&mut node.copies) {
            if subject.take().is_some() {
                *name = format!("{name} in {}", root.name);
            }
            if let Some(place) = place {
                place.filename =
                    with_forward_slashes(&clean(&root.directory.join(&place.filename)));
            }
        }
        node.expression = None;
        node.root.get_or_insert_with(|| root.name.clone());
        for (_, OriginId(id)) in &mut node.inputs {
            *id += offset;
        }
    }
    Some(nodes)
}
