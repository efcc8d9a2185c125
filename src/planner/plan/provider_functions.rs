//! Finds the function that `provider::NAME::FUNCTION` means, and the provider that runs it.
//!
//! Terraform calls a provider that has no settings. OpenTofu calls a configured one, which may then offer more
//! functions than its schemas name, and takes `provider::NAME::ALIAS::FUNCTION` too.

use std::sync::Arc;

use super::context::PlanContext;
use super::instance::chosen_key;
use super::scope::ModuleScope;
use crate::base::address::{InstanceKey, Name, ProviderSource};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::schema::{Function, Parameter};
use crate::base::text::Quoted;
use crate::base::value::{Type, Value};
use crate::lang::eval::ProviderFunction;
use crate::planner::graph::{Binding, NodeKind, function_provider};
use crate::provider::{Handle, Operation, Request, Response, is_not_recorded};

/// `function` is all of the name after `provider::NAME::`.
pub fn find<'a>(
    scope: &ModuleScope<'a>,
    provider: &str,
    function: &str,
) -> Result<ProviderFunction<'a>, Diagnostic> {
    match scope.walk.context.inputs.host.flavor {
        Flavor::Terraform => in_terraform(scope, provider, function),
        Flavor::OpenTofu => match function.rsplit_once("::") {
            Some((alias, function)) => {
                in_opentofu(scope, &format!("{provider}::{alias}"), function)
            }
            None => in_opentofu(scope, provider, function),
        },
    }
}

fn in_terraform<'a>(
    scope: &ModuleScope<'a>,
    provider: &str,
    function: &str,
) -> Result<ProviderFunction<'a>, Diagnostic> {
    const SUMMARY: &str = "Unknown provider function";
    let context = &*scope.walk.context;
    let declared = scope.config.module.providers.get(provider).filter(|it| it.declared);
    let source = declared.map(|it| &it.source).ok_or_else(|| {
        let detail = format!("This module requires no provider named {}.", Quoted(provider));
        Diagnostic::error(SUMMARY, detail).hint("Add it to required_providers.")
    })?;
    let signature = context.catalog.get(source).and_then(|it| it.function(function));
    let signature = signature.ok_or_else(|| missing(SUMMARY, source, function))?;
    Ok(Callee { context, source: source.clone(), configured: None }.bind(function, signature))
}

fn in_opentofu<'a>(
    scope: &ModuleScope<'a>,
    provider: &str,
    function: &str,
) -> Result<ProviderFunction<'a>, Diagnostic> {
    const SUMMARY: &str = "Function not found in provider";
    let context = &*scope.walk.context;
    let name = function_provider(scope.config, provider)?;
    let binding = Binding::of_function(&context.inputs.config, scope.config, &name);
    let binding = binding.ok_or_else(|| uninitialized(provider))?;
    let source = &binding.address.source;
    let callee =
        Callee { context, source: source.clone(), configured: configured(scope, &binding)? };
    if let Some(signature) = context.catalog.get(source).and_then(|it| it.function(function)) {
        return Ok(callee.bind(function, signature));
    }
    // No provider is configured yet, so any name may turn out right (case `tofu-provider-functions`).
    if scope.walk.policy.only_validates {
        return Ok(placeholder());
    }
    let offered = callee.call(Request { name: "".into(), operation: Operation::GetFunctions })?;
    let signature = offered.functions.get(function).cloned();
    Ok(callee.bind(function, signature.ok_or_else(|| missing(SUMMARY, source, function))?))
}

/// `None` if this walk has not configured the provider.
fn configured(scope: &ModuleScope<'_>, binding: &Binding) -> Result<Option<Handle>, Diagnostic> {
    let Binding { address, key } = binding;
    let node = scope.walk.context.graph.find(&address.module, NodeKind::provider(address));
    let handles = node.and_then(|id| scope.walk.output(id)).map(|it| &it.handles);
    let Some(handles) = handles.filter(|it| !it.is_empty()) else { return Ok(None) };
    let key = match key {
        Some(choice) => chosen_key(choice, scope)?,
        None => InstanceKey::None,
    };
    handles.get(&key).cloned().map(Some).ok_or_else(|| uninitialized(address))
}

struct Callee<'a> {
    context: &'a PlanContext,
    source: ProviderSource,
    configured: Option<Handle>,
}

impl<'a> Callee<'a> {
    fn bind(self, function: &str, signature: Arc<Function>) -> ProviderFunction<'a> {
        let name = Name::from(function);
        let call = move |arguments| {
            let operation = Operation::CallFunction { arguments };
            match self.call(Request { name: name.clone(), operation }) {
                Err(error) if error.detail.is_empty() => Err(error.summary.clone()),
                Err(error) => Err(error.detail.clone()),
                Ok(response) => (response.objects.first().map(|it| it.value.clone()))
                    .ok_or_else(|| "the provider gave no result".to_owned()),
            }
        };
        ProviderFunction { signature, call: Box::new(call) }
    }

    fn call(&self, request: Request) -> Result<Arc<Response>, Diagnostic> {
        let providers = &self.context.services.providers;
        let call = |handle: &Handle, request| {
            // The evaluator is synchronous, and a function call is too rare to make it otherwise.
            let calling = || providers.runtime().block_on(handle.call(None, request));
            let response = tokio::task::block_in_place(calling).response;
            match response.diagnostics.iter().find(|it| it.is_error()) {
                Some(error) => Err(error.clone()),
                None => Ok(response),
            }
        };
        if let Some(handle) = &self.configured {
            match call(handle, request.clone()) {
                // Older recordings have every call under the provider without settings.
                Err(error) if is_not_recorded(&error) => {}
                outcome => return outcome,
            }
        }
        call(&providers.unconfigured(&self.source), request)
    }
}

/// Takes any arguments, and gives an unknown.
fn placeholder() -> ProviderFunction<'static> {
    let any = Parameter {
        name: "value".into(),
        ty: Type::Dynamic,
        allows_null: true,
        allows_unknown: true,
    };
    let signature =
        Function { parameters: Vec::new(), variadic: Some(any), returns: Type::Dynamic };
    ProviderFunction { signature: signature.into(), call: Box::new(|_| Ok(Value::dynamic())) }
}

fn missing(summary: &str, source: &ProviderSource, function: &str) -> Diagnostic {
    Diagnostic::error(
        summary,
        format!("The provider {source} has no function {}.", Quoted(function)),
    )
}

/// A function's name has no place for a key (case `tofu-provider-function-errors`).
fn uninitialized(provider: impl std::fmt::Display) -> Diagnostic {
    let detail = format!("{provider} has no instance that this function could be called on.");
    Diagnostic::error("Uninitialized function provider", detail).hint(
        "If it has for_each, pass one of its instances to a module, and call the function there.",
    )
}
