//! The dependency lock file: which version of each provider `init` chose, and its checksums.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::base::address::ProviderSource;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Files, Flavor};
use crate::base::source::{SourceFile, Span};
use crate::base::value::Value;
use crate::lang::eval;
use crate::lang::syntax::{self, Block};

pub const FILE: &str = ".terraform.lock.hcl";
const INVALID: &str = "Invalid dependency lock file";

#[derive(Clone, Debug)]
pub struct Locked {
    pub version: String,
    pub span: Span,
    pub hashes: Vec<String>,
}

pub fn read(root: &Path, flavor: Flavor) -> Result<BTreeMap<ProviderSource, Locked>, Diagnostic> {
    read_from(&Disk::new(root), flavor)
}

/// The versions in a lock file that need not be the working directory's.
pub fn locked_versions(
    files: &dyn Files,
    flavor: Flavor,
) -> Result<BTreeMap<ProviderSource, String>, Diagnostic> {
    Ok(read_from(files, flavor)?.into_iter().map(|(source, it)| (source, it.version)).collect())
}

fn read_from(
    files: &dyn Files,
    flavor: Flavor,
) -> Result<BTreeMap<ProviderSource, Locked>, Diagnostic> {
    let unreadable = |error: &dyn std::error::Error| {
        Diagnostic::error(INVALID, format!("{FILE} can't be read: {error}."))
    };
    let locked = match files.read(FILE.as_ref()) {
        Ok(bytes) => {
            str::from_utf8(&bytes).map_err(|it| unreadable(&it)).and_then(|it| parse(it, flavor))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
        Err(error) => Err(unreadable(&error)),
    };
    let hint = format!("Mend {FILE}, or delete it and run `{} init`.", flavor.program());
    locked.map_err(|error| error.hint(hint))
}

fn parse(text: &str, flavor: Flavor) -> Result<BTreeMap<ProviderSource, Locked>, Diagnostic> {
    let body = syntax::parse_file(&SourceFile::new(FILE, text))?;
    let mut locked = BTreeMap::new();
    for block in body.loose_content().blocks.iter().filter(|it| &*it.kind == "provider") {
        let (source, entry) = provider(block, flavor)?;
        if locked.insert(source.clone(), entry).is_some() {
            return Err(invalid(block, format!("Provider {source} is locked twice.")));
        }
    }
    Ok(locked)
}

fn provider(block: &Block, flavor: Flavor) -> Result<(ProviderSource, Locked), Diagnostic> {
    let [label] = &block.labels[..] else {
        return Err(invalid(block, "A provider block has one label, the provider's address."));
    };
    let source = ProviderSource::parse(&label.value, flavor.registry())
        .map_err(|it| invalid(block, it.0))?;
    let content = block.body.loose_content();
    let setting = |name: &str| {
        let attribute = content.attributes.iter().find(|it| *it.name == *name);
        attribute.map(|it| eval::constant(&it.expr)).transpose()
    };
    let text = |value: &Value| value.as_str().map(String::from);
    // It becomes part of a path.
    let is_version = |it: &String| {
        it.starts_with(|c: char| c.is_ascii_digit())
            && it.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
    };
    let version = setting("version")?.as_ref().and_then(text).filter(is_version);
    let version =
        version.ok_or_else(|| invalid(block, format!("{source} has no valid version.")))?;
    let hashes = setting("hashes")?.unwrap_or(Value::tuple([]));
    let hashes = hashes.items().and_then(|items| items.iter().map(text).collect());
    let hashes = hashes.ok_or_else(|| invalid(block, "hashes must be a list of strings."))?;
    Ok((source, Locked { version, span: block.header.clone(), hashes }))
}

fn invalid(block: &Block, detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(INVALID, detail).at(&block.header)
}
