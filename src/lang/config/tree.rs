//! Follows module calls from the root, and decides which diagnostics are worth showing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::sync::Arc;

use super::files::{Cache, ModuleFile};
use super::installed::{Location, Manifest};
use super::static_scope::StaticScope;
use super::{Config, LoadOptions, Module, ModuleCall, module, validate, version};
use crate::base::address::ModulePath;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::limits::{MODULE_CALLS, MODULE_DEPTH};

pub fn load(options: &LoadOptions<'_>, cache: &Cache) -> (Option<Arc<Config>>, Diagnostics) {
    let mut loader = Loader {
        options,
        cache,
        manifest: Manifest::read(options),
        directories: HashMap::new(),
        resolved: HashMap::new(),
        ancestors: Vec::new(),
        calls: 0,
    };
    let root = match loader.root() {
        Ok(root) => root,
        Err(error) => return (None, error.into()),
    };
    let location = Location { directory: ".".into(), is_recorded: true };
    let (config, mut diagnostics) = loader.follow(&root, ModulePath::root(), &location, None);
    cache.prune();

    // A module written for a later version may cause other errors, which would only mislead.
    let unmet = if options.checks_version { unmet_versions(&config, options) } else { Vec::new() };
    if !unmet.is_empty() {
        return (Some(config), unmet);
    }
    if !has_errors(&diagnostics) {
        diagnostics.extend(validate::check_tree(&config, options.host));
        diagnostics.extend(imports_in_modules(&config, options));
    }
    (Some(config), in_order(diagnostics))
}

/// The root's unmet constraints, or else those of the modules below it.
fn unmet_versions(root: &Arc<Config>, options: &LoadOptions<'_>) -> Diagnostics {
    let core = std::cell::LazyCell::new(options.core_version);
    let unmet = |config: &Arc<Config>| -> Diagnostics {
        config.module.required_versions.iter().filter_map(|it| version::unmet(it, &core)).collect()
    };
    let own = unmet(root);
    if own.is_empty() { in_order(root.all().into_iter().flat_map(unmet).collect()) } else { own }
}

/// The followed release ignores a called module's `import` blocks and the next one obeys them. For a user of that one,
/// ignoring them would plan to create what exists.
fn imports_in_modules(root: &Arc<Config>, options: &LoadOptions<'_>) -> Diagnostics {
    let flavor = options.host.flavor;
    let headers: Vec<_> =
        root.all().into_iter().flat_map(|it| &it.module.ignored_imports).collect();
    if headers.is_empty() || flavor.series_ahead(&(options.core_version)().version) < Some(1) {
        return Diagnostics::new();
    }
    let error = Diagnostic::error("Unsupported import block", "")
        .newer_feature(flavor, "An import block in a called module");
    headers.into_iter().map(|header| error.clone().at(header)).collect()
}

/// Sorts by file and position, and removes the duplicates that come from calling a module more than once.
fn in_order(mut diagnostics: Diagnostics) -> Diagnostics {
    let mut seen = HashSet::new();
    diagnostics.retain(|it| seen.insert(it.clone()));
    diagnostics.sort_by_cached_key(|it| {
        it.span.as_ref().map(|at| (at.file().name().to_owned(), at.range().start))
    });
    diagnostics
}

struct Loader<'a> {
    options: &'a LoadOptions<'a>,
    cache: &'a Cache,
    manifest: Manifest,
    directories: HashMap<String, Arc<Directory>>,
    /// By directory, the modules whose calls have constant sources, and so need resolving only once.
    resolved: HashMap<String, Arc<Module>>,
    ancestors: Vec<String>,
    calls: usize,
}

/// A module before the sources of its calls are known.
struct Directory {
    files: Vec<ModuleFile>,
    module: Module,
    diagnostics: Diagnostics,
}

impl Loader<'_> {
    fn root(&mut self) -> Result<Arc<Directory>, Diagnostic> {
        let shown = self.options.host.root.display();
        match self.directory(".") {
            Ok(root) if !root.files.is_empty() => Ok(root),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Diagnostic::error(
                "Failed to read module directory",
                format!("{shown} can't be read: {error}."),
            )),
            _ => Err(Diagnostic::error(
                "No configuration files",
                format!("{shown} has no .tf files."),
            )
            .hint("Run planscope in a Terraform directory, or name one with -chdir.")),
        }
    }

    fn directory(&mut self, name: &str) -> io::Result<Arc<Directory>> {
        if let Some(known) = self.directories.get(name) {
            return Ok(known.clone());
        }
        let files = self.cache.module_files(self.options.host, name)?;
        let (module, diagnostics) = module::build(&files, self.options.host.flavor, name == ".");
        let directory = Arc::new(Directory { files, module, diagnostics });
        self.directories.insert(name.to_owned(), directory.clone());
        Ok(directory)
    }

    /// Loads a module's descendants. If the module has errors, they are still loaded so that their `required_version`
    /// is checked, but their diagnostics are dropped.
    fn follow(
        &mut self,
        loaded: &Directory,
        path: ModulePath,
        location: &Location,
        caller: Option<(&StaticScope<'_>, &ModuleCall)>,
    ) -> (Arc<Config>, Diagnostics) {
        let scope = StaticScope::new(self.options, &loaded.module, &location.directory, caller);
        let mut below = scope.unknown_constants();
        below.extend(
            caller.iter().flat_map(|(_, call)| validate::check_arguments(call, &loaded.module)),
        );
        let module = self.resolve(&loaded.module, &location.directory, &scope, &mut below);

        self.ancestors.push(location.directory.clone());
        let mut children = BTreeMap::new();
        for (name, call) in &module.calls {
            if self.calls > MODULE_CALLS {
                break;
            }
            let path = path.child(name);
            match self.enter(call, &path, location) {
                Ok((child, location)) => {
                    let (config, diagnostics) =
                        self.follow(&child, path, &location, Some((&scope, call)));
                    children.insert(name.clone(), config);
                    below.extend(diagnostics);
                }
                Err(error) => below.push(error),
            }
        }
        self.ancestors.pop();

        let mut diagnostics = loaded.diagnostics.clone();
        if !has_errors(&diagnostics) {
            diagnostics.extend(below);
        }
        let config = Config { path, directory: location.directory.clone(), module, children };
        (config.into(), diagnostics)
    }

    /// Evaluates the sources of the module's calls. A call for which that fails is reported and left out.
    fn resolve(
        &mut self,
        module: &Module,
        directory: &str,
        scope: &StaticScope<'_>,
        errors: &mut Diagnostics,
    ) -> Arc<Module> {
        if let Some(known) = self.resolved.get(directory) {
            return known.clone();
        }
        let mut calls = BTreeMap::new();
        for (name, call) in &module.calls {
            match scope.resolve(call) {
                Ok(call) => {
                    calls.insert(name.clone(), Arc::new(call));
                }
                Err(error) => errors.push(error),
            }
        }
        let resolved = Arc::new(Module { calls, ..module.clone() });
        if !module.calls.values().any(|call| call.is_variable()) {
            self.resolved.insert(directory.to_owned(), resolved.clone());
        }
        resolved
    }

    fn enter(
        &mut self,
        call: &ModuleCall,
        path: &ModulePath,
        caller: &Location,
    ) -> Result<(Arc<Directory>, Location), Diagnostic> {
        let location = self.manifest.locate(call, path, caller)?;
        let directory = &location.directory;
        if self.ancestors.contains(directory) {
            let detail =
                format!("{path} is the module in {directory}, which is among its own callers.");
            return Err(Diagnostic::error("Module calls itself", detail).at(&call.source.span));
        }
        self.calls += 1;
        if self.calls > MODULE_CALLS || self.ancestors.len() > MODULE_DEPTH {
            // Stop the whole load, not just this branch: a cycle through symbolic links may fan out at every level.
            self.calls = MODULE_CALLS + 1;
            let detail = format!(
                "planscope follows at most {MODULE_CALLS} module calls, {MODULE_DEPTH} deep."
            );
            let error = Diagnostic::error("Too many nested modules", detail).at(&call.source.span);
            return Err(error.hint("Look for a module that calls itself through a link."));
        }
        let loaded = self
            .directory(directory)
            .map_err(|it| self.manifest.unreadable(call, directory, &it))?;
        Ok((loaded, location))
    }
}
