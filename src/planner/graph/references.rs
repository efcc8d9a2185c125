//! Resolves a reference to the block that it names, and finds what is wrong with it before any value is known.

use std::sync::Arc;

use super::providers::source_of;
use super::{Catalog, NodeKey, NodeKind};
use crate::base::address::{Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::schema::{Block, Nesting};
use crate::base::text::Quoted;
use crate::base::value::{Name, Step, Type};
use crate::lang::config::{Config, Repetition};
use crate::lang::eval::{Reference, Referent, suggest};

/// `None` for what no block declares, such as `count.index`. `check` is the `check` block that the reference is in.
pub fn resolve(
    config: &Config,
    catalog: &Catalog,
    check: Option<&Name>,
    reference: &Reference,
) -> Result<Option<NodeKey>, Diagnostic> {
    let module = &config.module;
    let here = |kind| Ok(Some(NodeKey { module: config.path.clone(), kind }));
    match &reference.referent {
        Referent::Variable(name) if module.variables.contains_key(name) => {
            here(NodeKind::Variable(name.clone()))
        }
        Referent::Variable(name) => {
            Err(undeclared(config, "input variable", name, module.variables.keys()))
        }
        Referent::Local(name) if module.locals.contains_key(name) => {
            here(NodeKind::Local(name.clone()))
        }
        Referent::Local(name) => Err(undeclared(config, "local value", name, module.locals.keys())),
        Referent::ModuleCall(name) if module.calls.contains_key(name) => {
            match named_output(config, name, reference) {
                Some(output) => Ok(Some(NodeKey {
                    module: config.path.child(name),
                    kind: NodeKind::Output(output.clone()),
                })),
                None => here(NodeKind::ModuleEnd(name.clone())),
            }
        }
        Referent::ModuleCall(name) => Err(undeclared(config, "module", name, module.calls.keys())),
        Referent::Resource(resource) => {
            check_resource(config, catalog, check, resource, &reference.rest.0)?;
            here(NodeKind::Resource(resource.clone()))
        }
        Referent::CountIndex
        | Referent::EachKey
        | Referent::EachValue
        | Referent::SelfObject
        | Referent::Path(_)
        | Referent::Workspace
        | Referent::Applying => Ok(None),
    }
}

/// The one output that a reference to a module call needs. Any other reference waits for the whole module.
pub fn named_output<'a>(config: &Config, call: &str, reference: &'a Reference) -> Option<&'a Name> {
    let repeats = config.module.calls.get(call)?.repetition.has_keys();
    let name = match (&reference.rest.0[..], repeats) {
        ([Step::Attribute(name), ..], false) | ([_, Step::Attribute(name), ..], true) => name,
        _ => return None,
    };
    config.children.get(call)?.module.outputs.contains_key(name).then_some(name)
}

/// The warning for a reference to an output that its module has deprecated.
pub fn deprecation(
    root: &Arc<Config>,
    target: &NodeKey,
    reference: &Reference,
) -> Option<Diagnostic> {
    let NodeKind::Output(name) = &target.kind else { return None };
    let message = root.descendant(&target.module)?.module.outputs.get(name)?.deprecated.as_ref()?;
    Some(Diagnostic::warning("Deprecated value used", &message.value).at(&reference.span))
}

impl Repetition {
    /// Whether the block's instances are told apart by keys.
    pub fn has_keys(&self) -> bool {
        matches!(self, Self::Count(_) | Self::ForEach(_))
    }
}

fn undeclared(
    config: &Config,
    what: &str,
    name: &str,
    declared: impl IntoIterator<Item = impl AsRef<str>>,
) -> Diagnostic {
    let place =
        if config.path.is_root() { "The root module".into() } else { config.path.to_string() };
    let detail = format!("{place} declares no {what} {}.", Quoted(name));
    let error = Diagnostic::error(format!("Reference to undeclared {what}"), detail);
    suggest(error.hint("Declare it, or correct the name."), name, declared)
}

fn check_resource(
    config: &Config,
    catalog: &Catalog,
    check: Option<&Name>,
    resource: &Resource,
    steps: &[Step],
) -> Result<(), Diagnostic> {
    let resources = &config.module.resources;
    let Some(block) = resources.get(resource) else {
        let as_data = Resource { mode: ResourceMode::Data, ..resource.clone() };
        let declared = resources.keys().map(Resource::to_string);
        let error = undeclared(config, "resource", &resource.to_string(), declared);
        let is_data = resources.contains_key(&as_data);
        return Err(if is_data { error.hint(format!("Did you mean {as_data}?")) } else { error });
    };
    if let Some(owner) = block.check.as_ref().filter(|owner| Some(*owner) != check) {
        let detail = format!("{resource} can be used only inside check {}.", Quoted(owner));
        return Err(Diagnostic::error("Reference to scoped resource", detail));
    }
    let steps = match (steps, block.repetition.has_keys()) {
        ([], _) => return Ok(()),
        ([Step::Attribute(name), ..], true) => {
            let detail = format!("{resource} has count or for_each, so it needs a key.");
            let hint = format!("Write {resource}[KEY].{name}.");
            return Err(Diagnostic::error("Missing resource instance key", detail).hint(hint));
        }
        ([Step::Attribute(_), ..], false) => steps,
        ([_, rest @ ..], true) => rest,
        (_, false) => {
            let detail = format!("{resource} has neither count nor for_each.");
            let error = Diagnostic::error("Unexpected resource instance key", detail);
            return Err(error.hint("Remove the key in brackets."));
        }
    };
    let schemas = source_of(config, &block.provider.name.local).and_then(|it| catalog.get(it));
    let schema = schemas.and_then(|it| it.resource(resource.mode, &resource.type_name));
    let Some(schema) = schema else { return Ok(()) };
    if matches!(steps.first(), Some(Step::Attribute(name)) if &**name == "count") {
        let error = Diagnostic::error(
            "Invalid resource count attribute",
            "A resource has no count attribute.",
        );
        return Err(error.hint(format!("Write length({resource}).")));
    }
    check_path(&schema.block, steps)
}

/// Whether an object of this schema could have anything at the path. A block's members are reached only with a dot
/// (case `err-block-paths`).
pub fn check_path(block: &Block, steps: &[Step]) -> Result<(), Diagnostic> {
    let (name, rest) = match steps {
        [] => return Ok(()),
        [Step::Attribute(name), rest @ ..] => (name, rest),
        [Step::Key(_) | Step::Index(_), ..] => {
            let detail = "The arguments of a block take a dot, not brackets.";
            return Err(Diagnostic::error("Invalid index operation", detail));
        }
    };
    let Some(nested) = block.blocks.get(name) else { return check_type_path(block.ty(), steps) };
    match (nested.nesting, rest) {
        (_, []) => Ok(()),
        (Nesting::Single | Nesting::Group, _) => check_path(&nested.block, rest),
        (Nesting::Set, _) => {
            let detail = format!("The {name} blocks form a set, which has no keys or positions.");
            Err(Diagnostic::error("Cannot index a set value", detail))
        }
        (Nesting::List, [Step::Attribute(_), ..]) => {
            let detail = format!("The {name} blocks form a list, so they need an index.");
            Err(Diagnostic::error("Invalid operation", detail).hint(format!("Write {name}[0].")))
        }
        (Nesting::List | Nesting::Map, [_, rest @ ..]) => check_path(&nested.block, rest),
    }
}

fn check_type_path(mut ty: &Type, steps: &[Step]) -> Result<(), Diagnostic> {
    for step in steps {
        ty = match (ty, step) {
            (Type::Object(object), Step::Attribute(name) | Step::Key(name)) => {
                object.attributes.get(name).ok_or_else(|| {
                    let detail = format!("This object has no attribute {}.", Quoted(name));
                    let error = Diagnostic::error("Unsupported attribute", detail);
                    suggest(error, name, object.attributes.keys())
                })?
            }
            (Type::Map(element), _) | (Type::List(element), Step::Index(_) | Step::Key(_)) => {
                element
            }
            (Type::Dynamic | Type::Tuple(_) | Type::Object(_), _) => return Ok(()),
            (_, Step::Attribute(name)) => {
                let detail = format!("A value of type {ty} has no attribute {}.", Quoted(name));
                return Err(Diagnostic::error("Unsupported attribute", detail));
            }
            _ => {
                let detail = format!("A value of type {ty} has no keys or positions.");
                return Err(Diagnostic::error("Invalid index", detail));
            }
        };
    }
    Ok(())
}
