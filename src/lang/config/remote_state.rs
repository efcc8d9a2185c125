//! Finds the states that a configuration reads with `terraform_remote_state`, without planning it.

use std::collections::{BTreeMap, HashMap};

use super::static_scope::StaticScope;
use super::{Config, InputValue, Repetition, ResourceBlock};
use crate::base::address::{Name, ResourceMode};
use crate::base::host::Host;
use crate::base::value::{Type, Value, convert, json};
use crate::lang::eval::{Referent, evaluate};
use crate::lang::syntax::Expected;

/// No more instances than this are looked at in one configuration.
const INSTANCES: usize = 10_000;

/// The arguments by which a `terraform_remote_state` names a state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateRead {
    pub backend: String,
    /// As JSON. It can hold credentials.
    pub config: String,
    pub workspace: String,
}

impl StateRead {
    const ARGUMENTS: [&str; 3] = ["backend", "config", "workspace"];

    /// From the data source's evaluated arguments. `None` unless those that name the state are known.
    pub fn of(arguments: &Value) -> Option<Self> {
        let all = Self::ARGUMENTS.map(|name| arguments.get(name).filter(|it| !it.is_null()));
        if all.iter().flatten().any(|it| !it.is_wholly_known()) {
            return None;
        }
        let [backend, config, workspace] = all;
        Some(Self {
            backend: backend?.as_str()?.into(),
            config: config.map_or("{}".into(), |it| json::encode_plain(it).to_string()),
            workspace: workspace.map_or(Some("default"), Value::as_str)?.into(),
        })
    }
}

/// One for each instance. `None` stands for those whose arguments, `count` or `for_each` need more than variables,
/// locals and the workspace.
pub fn state_reads(
    root: &Config,
    variables: &BTreeMap<Name, InputValue>,
    workspace: &str,
    host: &Host,
) -> Vec<Option<StateRead>> {
    let known = HashMap::from([(Referent::Workspace, workspace.into())]);
    let mut search = Search { found: Vec::new(), instances: 0 };
    search.module(root, &StaticScope::with_variables(host, &root.module, variables, known));
    search.found
}

struct Search {
    found: Vec<Option<StateRead>>,
    instances: usize,
}

impl Search {
    fn module(&mut self, config: &Config, scope: &StaticScope<'_>) {
        for block in blocks(config) {
            self.each_instance(&block.repetition, scope, |search| {
                search.found.push(read_of(block, scope));
            });
        }
        for (name, child) in config.children.iter().filter(|(_, child)| reads_any(child)) {
            let Some(call) = config.module.calls.get(name) else { continue };
            self.each_instance(&call.repetition, scope, |search| {
                search.module(child, &scope.inside(call, &child.module, &child.directory));
            });
        }
    }

    fn each_instance(
        &mut self,
        repetition: &Repetition,
        scope: &StaticScope<'_>,
        mut visit: impl FnMut(&mut Self),
    ) {
        let Some(all) = instances(repetition, scope) else { return self.found.push(None) };
        for bindings in all {
            self.instances += 1;
            if self.instances > INSTANCES {
                return self.found.push(None);
            }
            for (referent, value) in bindings {
                scope.bind(referent, value);
            }
            visit(self);
        }
    }
}

fn blocks(config: &Config) -> impl Iterator<Item = &ResourceBlock> {
    config.module.resources.values().map(|it| &**it).filter(|it| {
        it.resource.mode == ResourceMode::Data
            && &*it.resource.type_name == "terraform_remote_state"
    })
}

fn reads_any(config: &Config) -> bool {
    blocks(config).next().is_some() || config.children.values().any(|it| reads_any(it))
}

/// What `count` and `each` are in each instance.
fn instances(
    repetition: &Repetition,
    scope: &StaticScope<'_>,
) -> Option<Vec<Vec<(Referent, Value)>>> {
    let Some(expr) = repetition.expr() else { return Some(vec![Vec::new()]) };
    let value = evaluate(expr, scope).ok()?;
    let each = |key, value| vec![(Referent::EachKey, key), (Referent::EachValue, value)];
    Some(match repetition {
        Repetition::Count(_) => {
            let count = convert(&value, &Type::Number).ok()?.as_number()?.to_usize()?;
            let indexes = 0..count.min(INSTANCES + 1);
            indexes.map(|index| vec![(Referent::CountIndex, index.into())]).collect()
        }
        Repetition::ForEach(_) => match value.fields() {
            Some(map) => map.iter().map(|(key, it)| each(Value::string(key), it.clone())).collect(),
            None => value.items()?.iter().map(|it| each(it.clone(), it.clone())).collect(),
        },
        Repetition::Single | Repetition::Enabled(_) => {
            vec![Vec::new(); usize::from(value.as_bool()?)]
        }
    })
}

fn read_of(block: &ResourceBlock, scope: &StaticScope<'_>) -> Option<StateRead> {
    let expect = |name: &str| StateRead::ARGUMENTS.contains(&name).then_some(Expected::Attribute);
    let attributes = block.body.partial_content(expect).0.attributes;
    let values =
        attributes.iter().map(|it| Some((it.name.clone(), evaluate(&it.expr, scope).ok()?)));
    StateRead::of(&Value::object(values.collect::<Option<Vec<_>>>()?))
}
