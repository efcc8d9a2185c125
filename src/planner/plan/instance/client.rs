//! Sends one object's requests to its provider, and records each call and its diagnostics.

use std::sync::Arc;

use super::ResourceContext;
use crate::base::address::ObjectAddress;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schema;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::lang::eval::locate;
use crate::lang::syntax::Body;
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::context::PlanContext;
use crate::planner::plan::permits::Permit;
use crate::planner::plan::{Call, CallStatus};
use crate::provider::{CallResult, Handle, Object, Operation, Request, Response, is_not_recorded};

pub struct ProviderClient<'a> {
    pub context: &'a PlanContext,
    pub handle: &'a Handle,
    pub schema: &'a Schema,
    pub address: &'a ObjectAddress,
    /// A moved object's address in the state. Its refresh is cached under that, so trying a move reads nothing again.
    pub stored_at: Option<ObjectAddress>,
    pub meta: &'a Option<Value>,
    pub calls: Vec<Call>,
    pub diagnostics: Diagnostics,
    /// One permit for all its calls. Without it, each call waits for its own.
    pub permit: Option<Permit>,
}

impl<'a> ProviderClient<'a> {
    pub fn new(
        resource: &ResourceContext<'a>,
        handle: &'a Handle,
        schema: &'a Schema,
        address: &'a ObjectAddress,
    ) -> Self {
        let (context, meta) = (&resource.walk.context, &resource.node_config.meta);
        let (calls, diagnostics) = (Vec::new(), Vec::new());
        Self {
            context,
            handle,
            schema,
            address,
            stored_at: None,
            meta,
            calls,
            diagnostics,
            permit: None,
        }
    }

    pub async fn call(&mut self, operation: Operation) -> Result<Arc<Response>, Stopped> {
        let name = operation.rpc_name();
        // Validation depends on the arguments alone, so instances that are alike share one response.
        let about =
            if matches!(operation, Operation::Validate { .. }) { None } else { Some(self.address) };
        let request = Request { name: self.address.instance.resource.type_name.clone(), operation };
        if let Some(stored_at) = &self.stored_at {
            let result = self.send(Some(stored_at), request.clone()).await;
            // The recordings of earlier releases hold it under the new address.
            if !result.response.diagnostics.iter().any(is_not_recorded) {
                return self.note(name, result);
            }
        }
        let result = self.send(about, request).await;
        self.note(name, result)
    }

    async fn send(&self, about: Option<&ObjectAddress>, request: Request) -> CallResult {
        match self.permit {
            Some(_) => self.handle.call(about, request).await,
            None => self.context.call(self.handle, about, request).await,
        }
    }

    /// Adds a call and its diagnostics to the instance's. Fails if the provider reported an error.
    pub fn note(
        &mut self,
        name: &'static str,
        result: CallResult,
    ) -> Result<Arc<Response>, Stopped> {
        let status = CallStatus::Made { took: result.took, cached: result.cached };
        self.calls.push(Call { name, status });
        self.diagnostics.extend(result.response.diagnostics.iter().cloned());
        if has_errors(&result.response.diagnostics) { Err(Stopped) } else { Ok(result.response) }
    }

    /// For a request whose response is one object, which may be null.
    pub async fn object(&mut self, operation: Operation) -> Result<Object, Stopped> {
        let response = self.call(operation).await?;
        self.only(&response)
    }

    pub fn only(&mut self, response: &Response) -> Result<Object, Stopped> {
        response
            .objects
            .first()
            .cloned()
            .ok_or_else(|| self.blame("no object", "Its response is empty."))
    }

    pub fn skip(&mut self, name: &'static str, why: &'static str) {
        self.calls.push(Call { name, status: CallStatus::Skipped(why) });
    }

    pub fn stop(&mut self, error: Diagnostic) -> Stopped {
        self.diagnostics.push(error);
        Stopped
    }

    /// For a response that breaks the protocol's rules.
    pub fn blame(&mut self, what: &str, detail: impl Into<String>) -> Stopped {
        let error = Diagnostic::error(format!("Provider produced {what}"), detail);
        let resource = &self.address.instance.resource.type_name;
        self.stop(
            error.hint(format!("This is a bug in the provider of {resource}; report it there.")),
        )
    }
}

/// Puts a provider's diagnostic at the argument that it blames, or else at the block.
pub fn placed(diagnostic: Diagnostic, body: &Body, schema: &Schema, header: &Span) -> Diagnostic {
    let blamed = diagnostic.path.as_ref().and_then(|path| locate(body, &schema.block, path));
    diagnostic.at(blamed.as_ref().unwrap_or(header))
}
