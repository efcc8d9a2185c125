//! The parts of the JSON plan that are read, and its way of writing values.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::ParseError;
use crate::base::document;
use crate::base::value::{Marks, Path, Step, Value, json};
use crate::planner::plan::Action;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct File {
    pub terraform_version: Option<String>,
    pub timestamp: Option<String>,
    pub errored: bool,
    /// Only planscope writes these.
    pub diagnostics: Vec<Message>,
    pub variables: BTreeMap<String, Variable>,
    pub prior_state: PriorState,
    pub planned_values: Values,
    pub resource_drift: Vec<ResourceChange>,
    pub resource_changes: Vec<ResourceChange>,
    pub output_changes: BTreeMap<String, Change>,
    pub relevant_attributes: Vec<Relevant>,
    pub checks: Vec<Check>,
    pub configuration: Configuration,
}

/// Checks that the file is a JSON plan of a supported format. For a common mix-up, such as a state file, the error says
/// what it is instead.
pub fn check_kind(bytes: &[u8]) -> Result<(), ParseError> {
    let not_a_plan = || "is neither a recording nor a plan".to_owned();
    let keys: BTreeMap<String, &serde_json::value::RawValue> = document::parse::<IgnoredAny>(bytes)
        .and_then(|_| document::parse(bytes).map_err(|_| not_a_plan()))?;
    let has = |key: &str| keys.contains_key(key);
    if has("lineage") || has("values") {
        return Err("is a state, not a plan".into());
    }
    if !["planned_values", "resource_changes", "errored"].into_iter().any(has) {
        return Err(not_a_plan());
    }
    match keys.get("format_version").map(|it| it.get().trim_matches('"')) {
        Some(version) if !version.starts_with("0.") && !version.starts_with("1.") => {
            Err(format!("has format {version}, and planscope reads format 1"))
        }
        _ => Ok(()),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub severity: String,
    pub summary: String,
    pub detail: String,
    pub range: Option<Range>,
}

#[derive(Deserialize)]
pub struct Range {
    pub filename: String,
    pub start: Position,
}

#[derive(Deserialize)]
pub struct Position {
    pub line: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub value: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PriorState {
    pub values: Values,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Values {
    pub root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    resources: Vec<Object>,
    child_modules: Vec<Module>,
}

impl Module {
    pub fn all(&self) -> Vec<&Object> {
        self.resources.iter().chain(self.child_modules.iter().flat_map(Self::all)).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Object {
    pub address: String,
    pub mode: String,
    pub provider_name: String,
    pub deposed_key: Option<String>,
    pub tainted: bool,
    pub identity: Json,
    values: Json,
    sensitive_values: Json,
}

impl Object {
    pub fn value(&self) -> Result<Value, ParseError> {
        Ok(annotated(plain(&self.values)?, &Json::Null, &self.sensitive_values))
    }
}

#[derive(Deserialize)]
pub struct ResourceChange {
    pub address: String,
    #[serde(default)]
    pub provider_name: String,
    pub previous_address: Option<String>,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    pub change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    pub actions: Vec<String>,
    pub replace_paths: Vec<Vec<Json>>,
    pub importing: Option<Importing>,
    pub after_identity: Json,
    before: Json,
    after: Json,
    after_unknown: Json,
    before_sensitive: Json,
    after_sensitive: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Importing {
    pub id: Option<String>,
    pub identity: Json,
}

impl Change {
    pub fn action(&self) -> Result<Action, ParseError> {
        use Action::{
            Create, CreateThenDelete, Delete, DeleteThenCreate, Forget, NoOp, Read, Update,
        };
        let all = [NoOp, Create, Read, Update, DeleteThenCreate, CreateThenDelete, Delete, Forget];
        let found = all.into_iter().find(|it| self.actions == it.names());
        found.ok_or_else(|| format!("has actions that planscope doesn't know: {:?}", self.actions))
    }

    pub fn before(&self) -> Result<Option<Value>, ParseError> {
        let value = annotated(plain(&self.before)?, &Json::Null, &self.before_sensitive);
        Ok(Some(value).filter(|it| !it.is_null()))
    }

    pub fn after(&self) -> Result<Option<Value>, ParseError> {
        let value = annotated(plain(&self.after)?, &self.after_unknown, &self.after_sensitive);
        Ok(Some(value).filter(|it| !it.is_null()))
    }
}

#[derive(Deserialize)]
pub struct Relevant {
    pub resource: String,
    #[serde(default)]
    pub attribute: Vec<Json>,
}

/// A check, or one instance of it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Check {
    pub address: CheckAddress,
    pub status: String,
    pub instances: Vec<Check>,
    pub problems: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckAddress {
    pub kind: String,
    pub to_display: String,
}

#[derive(Deserialize)]
pub struct Problem {
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub root_module: Declarations,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Declarations {
    pub variables: BTreeMap<String, Declaration>,
    pub outputs: BTreeMap<String, Declaration>,
    pub module_calls: BTreeMap<String, Declaration>,
    pub resources: Vec<Declaration>,
}

/// A variable, output, resource or module call. Each kind has only some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Declaration {
    pub address: String,
    pub sensitive: bool,
    pub expression: Json,
    pub expressions: Json,
    pub count_expression: Json,
    pub for_each_expression: Json,
    pub depends_on: Vec<String>,
    pub module: Declarations,
}

pub fn plain(value: &Json) -> Result<Value, ParseError> {
    json::decode_plain(value).map_err(|error| format!("has a value that can't be read: {error}"))
}

pub fn path(steps: &[Json]) -> Path {
    let step = |step: &Json| match step.as_str() {
        Some(name) => Some(Step::Attribute(name.into())),
        None => Some(Step::Index(step.as_u64()?.try_into().ok()?)),
    };
    Path(steps.iter().map_while(step).collect())
}

/// Restores unknowns and sensitive marks, which the format keeps in separate trees such as `after_unknown`. An unknown
/// attribute is missing from the value itself, so it is added.
fn annotated(value: Value, unknown: &Json, sensitive: &Json) -> Value {
    fn below<'a>(tree: &'a Json, step: &Step) -> &'a Json {
        match step {
            Step::Attribute(name) | Step::Key(name) => &tree[&**name],
            Step::Index(index) => &tree[*index],
        }
    }
    let marks = if *sensitive == true { Marks::SENSITIVE } else { Marks::NONE };
    if *unknown == true {
        return Value::dynamic().marked(marks);
    }
    let whole = match (value.fields(), unknown.as_object()) {
        (Some(fields), Some(unknown)) => {
            let missing =
                unknown.iter().filter(|(name, it)| **it == true && !fields.contains(name));
            let missing = missing.map(|(name, _)| (name.as_str().into(), Value::dynamic()));
            Value::object(fields.cloned().chain(missing))
        }
        _ => value,
    };
    let child =
        |step, it: &Value| annotated(it.clone(), below(unknown, &step), below(sensitive, &step));
    whole.map_children(child).marked(marks)
}
