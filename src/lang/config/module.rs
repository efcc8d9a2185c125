//! Builds one module from its files.

use std::sync::Arc;

use super::declarations::Declarations;
use super::files::ModuleFile;
use super::reader::Reader;
use super::settings::Settings;
use super::{Module, merged};
use crate::base::diagnostic::Diagnostics;
use crate::base::host::Flavor;
use crate::lang::syntax;

pub fn build(files: &[ModuleFile], flavor: Flavor, is_root: bool) -> (Module, Diagnostics) {
    let reader = &mut Reader::new(flavor);
    let (mut declarations, mut settings) = (Declarations::default(), Settings::default());
    let mut unread = Diagnostics::new();
    for ModuleFile { parsed, is_override } in files {
        reader.diagnostics.extend(parsed.iter().filter_map(|it| it.warning()));
        match parsed.as_ref().map(|parsed| (&parsed.body, &parsed.file)) {
            Ok((Ok(body), _)) => {
                let blocks = declarations.add_file(reader, body, *is_override);
                settings.add_file(reader, &blocks, *is_override);
            }
            Ok((Err(error), file)) => {
                unread.push(error.clone());
                // The file may use syntax from a later version. If so, its `required_version` is the more useful error
                // (case `core-version-syntax`).
                let required = syntax::recover_attributes(file, "terraform", "required_version");
                settings.require(reader, required.iter().map(|it| &it.expr), *is_override);
            }
            Err(error) => unread.push(error.clone()),
        }
    }
    let module = declare(reader, declarations, settings.module, is_root);
    // If a file can't be parsed, report only that: other errors may just be due to its missing declarations.
    (module, if unread.is_empty() { std::mem::take(&mut reader.diagnostics) } else { unread })
}

fn declare(
    reader: &mut Reader,
    declarations: Declarations,
    mut module: Module,
    is_root: bool,
) -> Module {
    let Declarations {
        providers,
        variables,
        locals,
        outputs,
        calls,
        resources,
        actions,
        checks,
        refactorings,
        overridden,
    } = declarations;
    module.overridden = overridden;
    let named = (variables.iter().map(|(name, it)| (format!("var.{name}"), it)))
        .chain(calls.iter().map(|(name, it)| (format!("module.{name}"), it)))
        .chain(providers.iter().map(|(name, it)| (format!("provider.{name}"), it)));
    module.overridden.extend(named.flat_map(|(name, it)| merged::overridden(&name, it)));
    module.locals = locals;
    for (name, declaration) in variables {
        module.variables.insert(name.clone(), reader.variable(name, &declaration).into());
    }
    for (name, declaration) in outputs {
        let output = reader.output(name.clone(), &declaration, is_root);
        module.outputs.extend(output.map(|it| (name, it.into())));
    }
    for (name, declaration) in providers {
        let (block, version) = reader.provider_block(name.clone(), &declaration);
        if let Some(requirement) = reader.require_provider(&mut module, &name.local, &block.header)
        {
            requirement.versions.extend(version);
        }
        module.provider_blocks.insert(name, block.into());
    }
    for (name, declaration) in calls {
        let Some(call) = reader.module_call(name.clone(), &declaration) else { continue };
        for choice in call.providers.values() {
            reader.require_provider(&mut module, &choice.value.name.local, &choice.span);
        }
        module.calls.insert(name, call.into());
    }
    for ((type_name, name), declaration) in actions {
        let action = reader.action(type_name, name, &declaration);
        reader.require_provider(&mut module, &action.provider.name.local, &action.header);
        module.actions.push(action.into());
    }
    for (resource, declaration) in resources {
        let check = checks.values().find(|check| check.data.as_ref() == Some(&resource));
        let block =
            reader.resource(resource.clone(), &declaration, check.map(|it| it.name.clone()));
        reader.require_provider(&mut module, &block.provider.name.local, &block.header);
        reader.check_triggered_actions(&block.lifecycle.action_triggers, &module.actions);
        module.resources.insert(resource, block.into());
    }
    module.checks = checks;
    for block in &refactorings {
        match &*block.kind {
            "moved" => module.moves.extend(reader.moved(block)),
            "removed" => module.removals.extend(reader.removed(block)),
            _ if is_root => module.imports.extend(reader.import(block, true).map(Arc::new)),
            _ => module.ignored_imports.extend(reader.import(block, false).map(|it| it.header)),
        }
    }
    reader.check_repeated_imports(&module.imports);
    module
}
