//! Resolves a module's source to a directory: a local one, or one that `init` installed.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::version::module_satisfies;
use super::{LoadOptions, ModuleCall};
use crate::base::address::ModulePath;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{self, Files, Flavor};

/// `.terraform/modules/modules.json`
pub struct Manifest {
    /// Keyed by the call names from the root, joined with dots. `Err` says why the file is unusable.
    records: Result<HashMap<String, InstalledModule>, String>,
    flavor: Flavor,
}

/// One record of the manifest.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InstalledModule {
    pub key: String,
    pub source: String,
    #[serde(default)]
    pub version: String,
    pub dir: String,
    /// It is used whatever source and version its call asks for. Only a manifest in memory says so.
    #[serde(default)]
    pub stands_in: bool,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    #[serde(rename = "Modules")]
    modules: Option<Vec<T>>,
}

pub struct Location {
    pub directory: String,
    /// Whether the manifest matches the current source of this call and of all its ancestors.
    pub is_recorded: bool,
}

impl Manifest {
    pub fn read(options: &LoadOptions<'_>) -> Self {
        let records = InstalledModule::all(&*options.host.files, &options.data_dir)
            .map(|records| records.into_iter().map(|it| (it.key.clone(), it)).collect());
        Self { records, flavor: options.host.flavor }
    }

    pub fn locate(
        &self,
        call: &ModuleCall,
        path: &ModulePath,
        caller: &Location,
    ) -> Result<Location, Diagnostic> {
        let source = &call.source.value;
        check_source(call)?;
        let record = self.records.as_ref().map(|records| records.get(&path.names().join(".")));
        let is_same = |record: &InstalledModule| {
            normalized_source(&record.source) == normalized_source(source)
        };
        if is_local_source(source) {
            // `init` records the directory with links resolved, and `path.module` shows it so.
            return Ok(match record {
                Ok(Some(record))
                    if caller.is_recorded && is_local_source(&record.source) && is_same(record) =>
                {
                    record.location()
                }
                _ => {
                    let directory = clean_directory(&format!("{}/{source}", caller.directory));
                    Location { directory, is_recorded: false }
                }
            });
        }
        let (summary, detail, span) = match (record, &call.version) {
            (Err(reason), _) => ("Failed to read module manifest", reason.clone(), &call.header),
            (Ok(None), _) => {
                ("Module not installed", format!("{path} is not installed."), &call.header)
            }
            (Ok(Some(record)), _) if record.stands_in => return Ok(record.location()),
            (Ok(Some(record)), _) if is_local_source(&record.source) || !is_same(record) => {
                let detail = format!("{path} was installed from another source.");
                ("Module source has changed", detail, &call.source.span)
            }
            (Ok(Some(record)), Some(wanted))
                if !module_satisfies(&record.version, &wanted.value).unwrap_or(false) =>
            {
                let detail =
                    format!("The installed version, {}, does not meet this.", record.version);
                ("Module version requirements have changed", detail, &wanted.span)
            }
            (Ok(Some(record)), _) => return Ok(record.location()),
        };
        Err(Diagnostic::error(summary, detail).at(span).hint(self.run_init()))
    }

    pub fn unreadable(&self, call: &ModuleCall, directory: &str, error: &io::Error) -> Diagnostic {
        let detail = format!("The directory {directory} can't be read: {error}.");
        if is_local_source(&call.source.value) {
            Diagnostic::error("Unreadable module directory", detail).at(&call.header).hint(
                "A local source is relative to the directory of the module that holds the call.",
            )
        } else {
            Diagnostic::error("Module not installed", detail).at(&call.header).hint(self.run_init())
        }
    }

    fn run_init(&self) -> String {
        format!("Run `{} init`.", self.flavor.program())
    }
}

impl InstalledModule {
    pub fn manifest_path(data_dir: &Path) -> PathBuf {
        data_dir.join("modules/modules.json")
    }

    /// The records of a manifest, or a sentence that says why it is unusable.
    pub fn all(files: &dyn Files, data_dir: &Path) -> Result<Vec<Self>, String> {
        let path = Self::manifest_path(data_dir);
        let records = match files.read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.to_string()),
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map(|it: File<Self>| it.modules)
                .map_err(|it| it.to_string()),
        };
        records
            .map(Option::unwrap_or_default)
            .map_err(|error| format!("{} can't be read: {error}.", path.display()))
    }

    /// The text of a manifest with these records.
    pub fn manifest<'a>(records: impl Iterator<Item = &'a Self>) -> String {
        serde_json::json!(File { modules: Some(records.collect()) }).to_string()
    }

    /// Whether this is the remote module that the call asks for.
    pub fn serves(&self, call: &ModuleCall) -> bool {
        let mut wanted = call.version.iter();
        !is_local_source(&self.source)
            && normalized_source(&self.source) == normalized_source(&call.source.value)
            && wanted.all(|it| module_satisfies(&self.version, &it.value).unwrap_or(false))
    }

    fn location(&self) -> Location {
        Location { directory: clean_directory(&self.dir), is_recorded: true }
    }
}

fn clean_directory(directory: &str) -> String {
    let cleaned = host::clean(Path::new(&directory.replace('\\', "/")));
    if cleaned.as_os_str().is_empty() {
        ".".into()
    } else {
        cleaned.to_string_lossy().replace('\\', "/")
    }
}

pub fn is_local_source(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

/// `[HOST/]NAMESPACE/NAME/SYSTEM[//DIRECTORY]`
fn is_registry(source: &str) -> bool {
    let package = source.split("//").next().unwrap_or(source);
    let is_name = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    match &package.split('/').collect::<Vec<_>>()[..] {
        names @ [_, _, _] => names.iter().all(is_name),
        ["github.com" | "bitbucket.org", ..] => false,
        [host, names @ ..] => names.len() == 3 && host.contains('.') && names.iter().all(is_name),
        [] => false,
    }
}

fn check_source(call: &ModuleCall) -> Result<(), Diagnostic> {
    let (source, span) = (&call.source.value, &call.source.span);
    if is_registry(source) {
        return Ok(());
    }
    if call.version.is_some() {
        let detail = "Only a module from a registry can have a version.";
        let error = Diagnostic::error("Invalid registry module source address", detail).at(span);
        return Err(error.hint("Remove version. A git source takes ?ref= instead."));
    }
    let has_host =
        source.split_once('/').is_some_and(|(host, _)| host.is_empty() || host.contains('.'));
    if is_local_source(source) || has_host || source.contains(':') {
        return Ok(());
    }
    let detail = format!("{source:?} is not a local path, a registry address or a URL.");
    let error = Diagnostic::error("Invalid module source address", detail).at(span);
    Err(error.hint(format!("For a local directory, write \"./{source}\".")))
}

/// A source's path segments and sorted query parameters. These are the same for a shorthand in the configuration and
/// for the expanded form that `init` records.
fn normalized_source(source: &str) -> (Vec<String>, Vec<String>) {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let address = address.split_once("::").map_or(address, |(_, rest)| rest);
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let address =
        if is_registry(source) { address.to_lowercase() } else { clean_directory(address) };
    let parts = address.split(['/', ':']).filter(|part| !part.is_empty());
    let mut parts: Vec<String> = parts.map(|part| decode(part.trim_end_matches(".git"))).collect();
    let registries = [Flavor::Terraform, Flavor::OpenTofu].map(Flavor::registry);
    match parts.first().cloned() {
        Some(host) if registries.contains(&&*host) => {
            parts.remove(0);
        }
        // A bucket may be named in the host or in the path.
        Some(host) if host.ends_with(".amazonaws.com") => {
            parts.splice(..1, host.split_once(".s3").map(|(bucket, _)| bucket.to_owned()));
        }
        _ => {}
    }
    let mut query: Vec<String> = query.split('&').map(decode).collect();
    query.sort();
    (parts, query)
}
