//! What Terraform checks of a provisioner without running it: that it exists, and its arguments and connection.

use std::path::PathBuf;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Host;
use crate::base::schema::{Attribute, Block};
use crate::base::value::{Fields, Type, Value};
use crate::lang::config::Provisioner;
use crate::lang::eval::{Scope, decode, evaluate, suggest};
use crate::lang::syntax::Body;

const BUILT_IN: [&str; 3] = ["file", "local-exec", "remote-exec"];

impl Provisioner {
    /// The error for a provisioner that is neither built in nor installed as a plugin (case `err-unknown-provisioner`).
    pub(in crate::lang::config) fn missing_plugin(&self, host: &Host) -> Option<Diagnostic> {
        let kind = &*self.kind;
        if BUILT_IN.contains(&kind) || has_plugin(kind, host) {
            return None;
        }
        let detail =
            format!("{kind:?} is not built in, and no terraform-provisioner-{kind} is installed.");
        let error = Diagnostic::error("Missing required provisioner plugin", detail)
            .at(&self.header)
            .hint(format!("The built-in provisioners are {}.", BUILT_IN.join(", ")));
        Some(suggest(error, kind, BUILT_IN))
    }

    /// Evaluates the arguments, and those of the connection on top of the resource's `shared` one (case
    /// `err-provisioner-arguments`). A plugin's schema is not available, so any argument is accepted for it.
    pub fn validate(&self, shared: Option<&Body>, scope: &dyn Scope) -> Result<(), Diagnostics> {
        let mut errors = Diagnostics::new();
        if let Some(schema) = schema(&self.kind) {
            errors.extend(self.conflict(&decode(&self.body, &schema, scope)?));
        } else {
            for attribute in self.body.loose_content().attributes {
                evaluate(&attribute.expr, scope)?;
            }
        }
        let layers = shared.into_iter().chain(&self.connection).cloned();
        if let Some(connection) = layers.reduce(|base, over| base.overridden_by(&over)) {
            errors
                .extend(decode(&connection, &connection_schema(), scope).err().unwrap_or_default());
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The error if not exactly one of the arguments that exclude each other is set.
    fn conflict(&self, arguments: &Value) -> Option<Diagnostic> {
        let names: &[&str] = match &*self.kind {
            "file" => &["source", "content"],
            "remote-exec" => &["inline", "script", "scripts"],
            _ => return None,
        };
        let given = names.iter().filter_map(|name| arguments.get(name)).filter(|it| !it.is_null());
        let summary = match (&*self.kind, given.count()) {
            (_, 1) => return None,
            ("file", 0) => "Must provide one of 'source' or 'content'",
            ("file", _) => "Cannot set both 'source' and 'content'",
            _ => "Invalid remote-exec provisioner configuration",
        };
        let detail = format!("Set exactly one of {}.", names.join(", "));
        Some(Diagnostic::error(summary, detail).at(&self.header))
    }
}

/// Looks in the working directory and the plugin directories, and in their subdirectories for each platform.
fn has_plugin(kind: &str, host: &Host) -> bool {
    let list = |directory: &PathBuf| host.files.list(directory).unwrap_or_default();
    let mut directories = vec![PathBuf::from(".")];
    let in_home = host.home.iter().map(|home| home.join(".terraform.d/plugins"));
    for plugins in in_home.chain(["terraform.d/plugins".into()]) {
        directories.extend(list(&plugins).iter().map(|entry| plugins.join(&entry.name)));
        directories.push(plugins);
    }
    let program = format!("terraform-provisioner-{kind}");
    directories.iter().flat_map(list).any(|entry| {
        let rest = entry.name.strip_prefix(&program);
        rest.is_some_and(|rest| matches!(rest, "" | ".exe") || rest.starts_with("_v"))
    })
}

fn schema(kind: &str) -> Option<Block> {
    let strings = || Type::list(Type::String);
    Some(match kind {
        "file" => block(Some("destination"), [(Type::String, "source content")]),
        "local-exec" => block(
            Some("command"),
            [
                (Type::String, "working_dir"),
                (strings(), "interpreter"),
                (Type::map(Type::String), "environment"),
                (Type::Bool, "quiet"),
            ],
        ),
        "remote-exec" => block(None, [(Type::String, "script"), (strings(), "inline scripts")]),
        _ => return None,
    })
}

fn connection_schema() -> Block {
    let texts = "type user password timeout script_path target_platform private_key certificate host_key \
        agent_identity proxy_scheme proxy_host proxy_user_name proxy_user_password bastion_host bastion_host_key \
        bastion_user bastion_password bastion_private_key bastion_certificate cacert";
    block(
        Some("host"),
        [
            (Type::String, texts),
            (Type::Number, "port proxy_port bastion_port"),
            (Type::Bool, "agent https insecure use_ntlm"),
        ],
    )
}

/// A block of at most one required string, and optional arguments whose names are grouped by type.
fn block<const N: usize>(required: Option<&str>, optional: [(Type, &str); N]) -> Block {
    let required =
        required.map(|name| (name, Attribute { required: true, ..Attribute::of(Type::String) }));
    let optional = optional.iter().flat_map(|(ty, names)| {
        let attribute = || Attribute { optional: true, ..Attribute::of(ty.clone()) };
        names.split(' ').map(move |name| (name, attribute()))
    });
    Block::new(required.into_iter().chain(optional).collect(), Fields::default())
}
