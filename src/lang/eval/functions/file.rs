//! Paths and files. Every file is read through the host.

use std::io;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf, is_separator};
use std::sync::Arc;

use super::Result;
use super::arguments::Arguments;
use super::encoding::to_base64;
use super::error::{FunctionError, FunctionErrorKind, beyond_limit, failure};
use super::glob;
use super::signature::{Function, STRING};
use crate::base::host::{Algorithm, Digest, EntryKind, Files, Flavor, clean, with_forward_slashes};
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [STRING], Type::String, body);
    vec![
        unary("abspath", |it| Ok(portable_path(&clean(&it.host()?.root.join(it.text(0)))))),
        unary("basename", |it| Ok(base_name(it.text(0)).into())),
        unary("dirname", |it| {
            let folder = it.text(0).trim_end_matches(|c| !is_separator(c));
            Ok(native_path(&tidy(folder)))
        }),
        unary("pathexpand", |it| Ok(native_path(&expanded(it)?))),
        unary("file", |it| read_text(it).map(Value::string)),
        unary("filebase64", |it| Ok(to_base64(read(it).map_err(|error| error.at_argument(0))?))),
        Function::new("fileexists", [STRING], Type::Bool, exists),
        Function::new("fileset", [STRING, STRING], Type::set(Type::String), |it| {
            let found = glob::find(files(it)?, it.text(0), it.text(1))?;
            Ok(Value::set(Type::String, found.iter().map(|path| portable_path(path))))
        }),
    ]
}

fn portable_path(path: &Path) -> Value {
    Value::string(with_forward_slashes(path))
}

/// With backslashes on Windows, as Terraform's `dirname` and `pathexpand` give them.
fn native_path(path: &Path) -> Value {
    Value::string(path.to_string_lossy())
}

/// A clean path, with `.` for the current directory.
pub fn tidy(path: impl AsRef<Path>) -> PathBuf {
    let cleaned = clean(path.as_ref());
    if cleaned.as_os_str().is_empty() { ".".into() } else { cleaned }
}

fn base_name(path: &str) -> &str {
    match path.rsplit(is_separator).find(|name| !name.is_empty()) {
        Some(name) => name,
        None if path.is_empty() => ".",
        None => MAIN_SEPARATOR_STR,
    }
}

fn files<'a>(arguments: &'a Arguments) -> Result<&'a dyn Files> {
    let host = arguments.host()?;
    let in_string = arguments.scope.enclosing_template().is_some_and(|it| !it.is_file);
    if in_string && host.flavor == Flavor::Terraform {
        return Err(failure("a template given to templatestring cannot use files"));
    }
    Ok(&*host.files)
}

/// The first argument, with the home directory for a leading `~`.
fn expanded(arguments: &Arguments) -> Result<PathBuf> {
    let Some(rest) = arguments.text(0).strip_prefix('~') else {
        return Ok(arguments.text(0).into());
    };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(failure("~ can stand only for your own home directory"));
    }
    let home = arguments.host()?.home.as_ref();
    let home = home.ok_or_else(|| failure("the home directory is not known: set HOME"))?;
    Ok(tidy(home.join(rest.trim_start_matches(is_separator))))
}

/// The file that the first argument names.
fn read(arguments: &Arguments) -> Result<Arc<[u8]>> {
    let bytes = files(arguments)?.read(&tidy(expanded(arguments)?));
    bytes.map_err(|error| unreadable(arguments, &error))
}

/// The digest of the file that the first argument names, which may be of any size.
pub fn digest(arguments: &Arguments, algorithm: Algorithm) -> Result<Digest> {
    let is_cancelled = || arguments.scope.is_cancelled();
    let digest = files(arguments)?.digest(&tidy(expanded(arguments)?), algorithm, &is_cancelled);
    digest.map_err(|error| {
        let error = unreadable(arguments, &error);
        if is_cancelled() {
            FunctionError { kind: FunctionErrorKind::Cancelled, ..error }
        } else {
            error
        }
    })
}

pub fn read_text(arguments: &Arguments) -> Result<String> {
    let bytes = read(arguments).map_err(|error| error.at_argument(0))?;
    String::from_utf8(bytes.to_vec()).map_err(|_| {
        let name = arguments.quote(arguments.text(0));
        failure(format!("{name} is not UTF-8 text; save it as UTF-8, or read it with filebase64"))
    })
}

fn unreadable(arguments: &Arguments, error: &io::Error) -> FunctionError {
    let name = arguments.quote(arguments.text(0));
    match error.kind() {
        io::ErrorKind::NotFound => failure(format!(
            "there is no file at {name}; a relative path starts at the root module's directory"
        )),
        io::ErrorKind::FileTooLarge => {
            beyond_limit(format!("cannot read {name}: {}", arguments.reason(error)))
        }
        _ => failure(format!("cannot read {name}: {}", arguments.reason(error))),
    }
}

fn exists(arguments: &Arguments) -> Result {
    let name = || arguments.quote(arguments.text(0));
    match files(arguments)?.kind(&tidy(expanded(arguments)?)) {
        Ok(EntryKind::File) => Ok(true.into()),
        Ok(EntryKind::Directory) => Err(failure(format!("{} is a directory", name()))),
        Ok(EntryKind::Other) => Err(failure(format!("{} is not a regular file", name()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(arguments, &error)),
    }
}

#[cfg(test)]
mod tests {
    use crate::base::host::Flavor;
    use crate::lang::eval::functions::testing::World;

    #[test]
    fn paths() {
        let mut world = World::of(Flavor::Terraform, &[]);
        world.0.home = Some("/home/me".into());
        world.check(
            r#"
            [for it in ["a/b/", "", "/", "a/.."] : basename(it)] => ["b", ".", "/", ".."]
            [for it in ["a/b/", "a", "/a", "a/../b/c"] : dirname(it)] => ["a/b", ".", "/", "b"]
            [abspath("./a/../b/"), abspath(""), abspath("/../a")] => ["/workspace/b", "/workspace", "/a"]
            [pathexpand("~"), pathexpand("~/a/../b"), pathexpand("a//~")] => ["/home/me", "/home/me/b", "a//~"]
            pathexpand("~other") => ! your own home
            "#,
        );
    }

    #[test]
    fn contents_are_kept_as_they_are() {
        World::of(Flavor::Terraform, &[("d/a.txt", "\u{feff}a\r\n")]).check(
            r#"
            file("nowhere/../d/a.txt") => "\ufeffa\r\n"
            filebase64(sensitive("d/a.txt")) => sensitive("77u/YQ0K")
            [fileexists("d/a.txt"), fileexists("b")] => [true, false]
            fileexists("d") => ! "d" is a directory
            file("b") => ! no file at "b"
            "#,
        );
    }
}
