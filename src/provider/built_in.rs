//! The provider inside Terraform itself: `terraform_data`, `terraform_remote_state` and three functions.

mod data;
mod remote_state;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    Launcher, Operation, Provider, RemoteStates, Request, Response, SchemaTable, function_error,
};
use crate::base::address::{Name, ProviderSource, ResourceMode};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::schema::{Attribute, Block, Capabilities, Function, Parameter, Schema, Schemas};
use crate::base::value::{Fields, Path, Type, Value};
use crate::lang::eval::functions::call_terraform;

const DATA: &str = "terraform_data";
const REMOTE_STATE: &str = "terraform_remote_state";

#[derive(Clone)]
pub struct BuiltIn {
    remote_states: Arc<dyn RemoteStates>,
    data: Arc<Schema>,
}

impl BuiltIn {
    pub fn new(remote_states: Arc<dyn RemoteStates>) -> Self {
        Self { remote_states, data: data::schema() }
    }

    async fn response(
        &self,
        Request { name, operation }: &Request,
    ) -> Result<Response, Diagnostic> {
        let response = Response::default();
        Ok(match (&**name, operation) {
            (_, Operation::ValidateProvider { .. } | Operation::GetFunctions) => response,
            (DATA, Operation::Validate { config, .. }) => {
                data::validate(config).map(|()| response)?
            }
            (DATA, Operation::Upgrade { raw, .. }) => {
                response.with(data::upgrade(raw, &self.data)?)
            }
            (DATA, Operation::Move { from_provider, from_type, raw, .. }) => {
                response.with(data::moved(from_provider, from_type, raw)?)
            }
            (DATA, Operation::Read { current, .. }) => response.with(current.clone()),
            (DATA, Operation::Plan { prior, proposed, .. }) => data::plan(&prior.value, proposed),
            (DATA, Operation::Import(key)) => response.with(data::import(key)?),
            (REMOTE_STATE, Operation::Validate { config, .. }) => {
                remote_state::validate(config).map(|()| response)?
            }
            (REMOTE_STATE, Operation::ReadData { address, config, .. }) => {
                response.with(remote_state::read(address, config, &*self.remote_states).await?)
            }
            (_, Operation::CallFunction { arguments }) => {
                response.with(call_terraform(name, arguments).map_err(function_error)?)
            }
            _ => {
                let detail =
                    format!("The built-in provider has no {} for {name}.", operation.rpc_name());
                return Err(Diagnostic::error("Unsupported by the provider", detail));
            }
        })
    }
}

#[async_trait]
impl Launcher for BuiltIn {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        if *source != ProviderSource::built_in() {
            let detail = format!("There is no built-in provider named {:?}.", source.name);
            return Err(Diagnostic::error("Invalid dependency on built-in provider", detail));
        }
        Ok(Arc::new(SchemaTable {
            resources: [
                (ResourceMode::Managed, [(DATA.into(), self.data.clone())].into()),
                (ResourceMode::Data, [(REMOTE_STATE.into(), remote_state::schema())].into()),
            ]
            .into(),
            functions: [
                function("encode_tfvars", Type::Dynamic, Type::String),
                function("decode_tfvars", Type::String, Type::Dynamic),
                function("encode_expr", Type::Dynamic, Type::String),
            ]
            .into(),
            capabilities: Capabilities { plan_destroy: false, move_resource_state: true },
            ..SchemaTable::default()
        }))
    }

    async fn launch(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Provider for BuiltIn {
    async fn configure(&self, _: &Value) -> Diagnostics {
        Diagnostics::new()
    }

    async fn call(&self, request: &Request) -> Response {
        self.response(request).await.unwrap_or_else(|error| vec![error].into())
    }

    async fn stop(&self) {}
}

/// The two that encode take any value, and say for themselves what a null or an unknown gives.
fn function(name: &str, ty: Type, returns: Type) -> (Name, Arc<Function>) {
    let encodes = ty == Type::Dynamic;
    let parameter =
        Parameter { name: "value".into(), ty, allows_null: encodes, allows_unknown: encodes };
    (name.into(), Arc::new(Function { parameters: vec![parameter], variadic: None, returns }))
}

fn schema<const N: usize>(attributes: [(&str, Attribute); N]) -> Arc<Schema> {
    let block = Block::new(attributes.into_iter().collect(), Fields::default());
    Arc::new(Schema { version: 0, block, identity: None })
}

fn optional(ty: Type) -> Attribute {
    Attribute { optional: true, ..Attribute::of(ty) }
}

fn computed(ty: Type) -> Attribute {
    Attribute { computed: true, ..Attribute::of(ty) }
}

/// Null if there is none.
fn member(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or(Value::null(Type::Dynamic))
}

fn with_member(object: &Value, name: &str, value: Value) -> Value {
    object.map_children(|step, old| {
        if step.name().is_some_and(|it| **it == *name) { value.clone() } else { old.clone() }
    })
}

fn blame(attribute: &str, summary: &str, detail: impl Into<String>) -> Diagnostic {
    let mut error = Diagnostic::error(summary, detail);
    error.path = Some(Path::attribute(attribute));
    error
}
