//! Checks that need more than one module: arguments, the targets of imports, the backend and the provisioners.

use std::sync::Arc;

use super::reader::{Reader, constant};
use super::{Config, Import, Module, ModuleCall};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::{Flavor, Host};
use crate::lang::eval;
use crate::lang::syntax::Body;

pub fn check_arguments(call: &ModuleCall, child: &Module) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    for (name, argument) in &call.arguments {
        let found = match child.variables.get(name).map(|it| &it.deprecated) {
            Some(None) => continue,
            Some(Some(message)) => Diagnostic::warning("Deprecated variable got a value", message),
            None => {
                let detail = format!("The module has no variable named {name:?}.");
                eval::suggest(
                    Diagnostic::error("Unsupported argument", detail),
                    name,
                    child.variables.keys(),
                )
            }
        };
        diagnostics.push(found.at(&argument.span));
    }
    for (name, variable) in &child.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            let detail = format!(
                "The module's variable {name:?}, declared at {}, has no default.",
                variable.header
            );
            let error = Diagnostic::error("Missing required argument", detail).at(&call.brace);
            diagnostics.push(error.hint(format!("Set {name} in this block.")));
        }
    }
    diagnostics
}

/// Checks what needs the whole tree, which must have loaded without errors.
pub fn check_tree(root: &Arc<Config>, host: &Host) -> Diagnostics {
    let mut reader = Reader::new(host.flavor);
    if let Some(backend) = &root.module.backend
        && host.flavor == Flavor::Terraform
    {
        reader.check_constants(&backend.body);
    }
    reader.check_imports(root);
    reader.check_provider_passing(root);
    let resources = root.all().into_iter().flat_map(|it| it.module.resources.values());
    let provisioners = resources.flat_map(|it| &it.provisioners);
    reader.diagnostics.extend(provisioners.filter_map(|it| it.missing_plugin(host)));
    reader.diagnostics
}

impl Reader {
    /// Terraform evaluates a backend's arguments before it has any variable (case `err-backend-variable`).
    fn check_constants(&mut self, body: &Body) {
        let content = body.loose_content();
        for attribute in content.attributes {
            self.ok_or_report(constant(&attribute.expr));
        }
        for block in &content.blocks {
            self.check_constants(&block.body);
        }
    }

    fn check_imports(&mut self, root: &Arc<Config>) {
        for import in &root.module.imports {
            let Some(block) = root.resource(&import.resource) else {
                // Terraform reports this only in a mode that imports (case `err-import-no-block`), so the planner
                // checks it.
                if self.flavor == Flavor::OpenTofu {
                    self.diagnostics.push(import.lacks_block().at(&import.header));
                }
                continue;
            };
            let is_written = block.settings.iter().any(|it| &*it.name == "provider");
            if let (Some(chosen), Some(span)) = (&import.provider, &import.provider_span)
                && (chosen.name != block.provider.name || !is_written)
            {
                let detail =
                    format!("The resource block must also say provider = {}.", chosen.name);
                self.error(span, "Invalid import provider argument", detail);
            }
        }
    }
}

impl Import {
    /// The error for an import whose target has no resource block. The caller adds the span.
    pub fn lacks_block(&self) -> Diagnostic {
        let detail = format!("No resource block declares {}.", self.resource);
        Diagnostic::error("Configuration for import target does not exist", detail)
            .hint("Add the resource block, or correct the address.")
    }
}
