//! Builds one module from its files.

use std::sync::Arc;

use super::Module;
use super::files::ModuleFile;
use super::gather::Gathered;
use super::reader::Reader;
use super::settings::Settings;
use crate::base::diagnostic::Diagnostics;
use crate::base::host::Flavor;
use crate::lang::syntax;

pub fn build(files: &[ModuleFile], flavor: Flavor, is_root: bool) -> (Module, Diagnostics) {
    let reader = &mut Reader::new(flavor);
    let (mut gathered, mut settings) = (Gathered::default(), Settings::default());
    let mut unread = Diagnostics::new();
    for ModuleFile { parsed, is_override } in files {
        reader.diagnostics.extend(parsed.iter().filter_map(|it| it.warning()));
        match parsed.as_ref().map(|parsed| (&parsed.body, &parsed.file)) {
            Ok((Ok(body), _)) => {
                let blocks = gathered.add_file(reader, body, *is_override);
                settings.add_file(reader, &blocks, *is_override);
            }
            Ok((Err(error), file)) => {
                unread.push(error.clone());
                // The file may use syntax from a later version. If so, its `required_version` is the more useful error
                // (case `core-version-syntax`).
                let required = syntax::salvage(file, "terraform", "required_version");
                settings.require(reader, required.iter().map(|it| &it.expr), *is_override);
            }
            Err(error) => unread.push(error.clone()),
        }
    }
    let module = declare(reader, gathered, settings.module, is_root);
    // If a file can't be parsed, report only that: other errors may just be due to its missing declarations.
    (module, if unread.is_empty() { std::mem::take(&mut reader.diagnostics) } else { unread })
}

fn declare(reader: &mut Reader, gathered: Gathered, mut module: Module, is_root: bool) -> Module {
    let Gathered {
        providers,
        variables,
        locals,
        outputs,
        calls,
        resources,
        actions,
        checks,
        refactorings,
    } = gathered;
    module.locals = locals;
    for (name, group) in variables {
        module.variables.insert(name.clone(), reader.variable(name, &group).into());
    }
    for (name, group) in outputs {
        let output = reader.output(name.clone(), &group, is_root);
        module.outputs.extend(output.map(|it| (name, it.into())));
    }
    for (name, group) in providers {
        let (block, version) = reader.provider_block(name.clone(), &group);
        if let Some(requirement) = reader.imply(&mut module, &name.local, &block.header) {
            requirement.versions.extend(version);
        }
        module.provider_blocks.insert(name, block.into());
    }
    for (name, group) in calls {
        let Some(call) = reader.module_call(name.clone(), &group) else { continue };
        for choice in call.providers.values() {
            reader.imply(&mut module, &choice.value.name.local, &choice.span);
        }
        module.calls.insert(name, call.into());
    }
    for ((type_name, name), group) in actions {
        let action = reader.action(type_name, name, &group);
        reader.imply(&mut module, &action.provider.name.local, &action.header);
        module.actions.push(action.into());
    }
    for (resource, group) in resources {
        let check = checks.values().find(|check| check.data.as_ref() == Some(&resource));
        let block = reader.resource(resource.clone(), &group, check.map(|it| it.name.clone()));
        reader.imply(&mut module, &block.provider.name.local, &block.header);
        reader.check_triggered_actions(&block.lifecycle.action_triggers, &module.actions);
        module.resources.insert(resource, block.into());
    }
    module.checks = checks;
    for block in &refactorings {
        match &*block.kind {
            "moved" => module.moves.extend(reader.moved(block)),
            "removed" => module.removals.extend(reader.removed(block)),
            _ => module.imports.extend(reader.import(block, is_root).map(Arc::new)),
        }
    }
    reader.check_repeated_imports(&module.imports);
    module
}
