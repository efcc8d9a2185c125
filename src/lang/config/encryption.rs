//! OpenTofu's encryption settings, as far as `terraform_remote_state` needs them. Only `tofu` decrypts anything.

use std::collections::{BTreeMap, HashMap};

use super::static_scope::StaticScope;
use super::{InputValue, Module};
use crate::base::address::{InstanceAddress, Name, Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Host;
use crate::base::source::SourceFile;
use crate::base::text::Quoted;
use crate::base::value::Value;
use crate::lang::eval::functions::call_terraform;
use crate::lang::eval::{self, Referent};
use crate::lang::syntax::{self, Body, Expected};

/// The settings, and all that their expressions can refer to.
pub struct Encryption<'a> {
    pub root: &'a Module,
    /// `TF_ENCRYPTION`, which overrides the root module's block.
    pub environment: Option<&'a str>,
    pub variables: &'a BTreeMap<Name, InputValue>,
    pub workspace: &'a str,
    pub host: &'a Host,
}

/// Bodies by their block's type and labels.
type Blocks = BTreeMap<Vec<Name>, Body>;

impl Encryption<'_> {
    /// A value for `TF_ENCRYPTION` with which `tofu state pull` decrypts a state as this data source would. It has the
    /// same key providers and methods, with every variable filled in, and the data source's target as its `state`.
    /// `None` if no target applies to the data source.
    pub fn for_remote_state(&self, reader: &InstanceAddress) -> Result<Option<String>, Diagnostic> {
        // An error's detail and excerpt could hold a key, and there is no mask for them.
        self.rewritten(reader).map_err(|error| {
            let place = error.span.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
            let detail = format!("There is an error{place}: {}.", error.summary);
            Diagnostic::error("Invalid encryption configuration", detail)
                .hint("`tofu plan` shows it in full.")
        })
    }

    fn rewritten(&self, reader: &InstanceAddress) -> Result<Option<String>, Diagnostic> {
        let mut bodies = self.root.encryption.clone();
        if let Some(text) = self.environment {
            let is_json = text.trim_start().starts_with('{');
            let name = if is_json { "TF_ENCRYPTION.json" } else { "TF_ENCRYPTION" };
            bodies.push(syntax::parse_file(&SourceFile::new(name, text))?);
        }
        let Some(target) = target_of(reader, &bodies) else { return Ok(None) };
        let declared = merged_blocks(&bodies, &[("key_provider", 2), ("method", 2)]);
        let mut known = addresses_as_values(&declared);
        known.insert(Referent::Workspace, Value::string(self.workspace));
        let scope = StaticScope::with_variables(self.host, self.root, self.variables, known);
        let mut writer = Writer { scope, declared: &declared, text: String::new() };
        for (header, body) in &declared {
            writer.block(header, body)?;
        }
        writer.block(&["state".into()], &target)?;
        Ok(Some(writer.text))
    }
}

/// The block that names the data source, or else the default one. `module.a[0].data.terraform_remote_state.b` has the
/// name `a[0].b`.
fn target_of(reader: &InstanceAddress, bodies: &[Body]) -> Option<Body> {
    let name = reader.to_string().replacen("data.terraform_remote_state.", "", 1);
    let name = name.strip_prefix("module.").unwrap_or(&name);
    let lists = bodies.iter().flat_map(|body| {
        merged_blocks(std::slice::from_ref(body), &[("remote_state_data_sources", 0)]).into_values()
    });
    let kinds = [("default", 0), ("remote_state_data_source", 1)];
    let mut targets = merged_blocks(&lists.collect::<Vec<_>>(), &kinds);
    let named = targets.remove(&["remote_state_data_source".into(), name.into()][..]);
    named.or_else(|| targets.remove(&["default".into()][..]))
}

/// The blocks of these types, each given with its number of labels. A later body overrides an earlier one.
fn merged_blocks(bodies: &[Body], kinds: &[(&str, usize)]) -> Blocks {
    let expect = |name: &str| {
        let (_, labels) = *kinds.iter().find(|(kind, _)| *kind == name)?;
        Some(Expected::Block { labels })
    };
    let mut merged = Blocks::new();
    for block in bodies.iter().flat_map(|body| body.content(expect).blocks) {
        let labels = block.labels.iter().map(|it| it.value.clone());
        merged
            .entry([block.kind.clone()].into_iter().chain(labels).collect())
            .and_modify(|body| *body = body.overridden_by(&block.body))
            .or_insert_with(|| block.body.clone());
    }
    merged
}

/// Makes a reference such as `method.aes_gcm.main` evaluate to its own text. The evaluator takes it for the attribute
/// `main` of a resource.
fn addresses_as_values(declared: &Blocks) -> HashMap<Referent, Value> {
    let mut resources = BTreeMap::<_, Vec<_>>::new();
    for header in declared.keys() {
        if let [kind, type_name, name] = &header[..] {
            let (mode, address) = (ResourceMode::Managed, Value::string(header.join(".")));
            let resource = Resource { mode, type_name: kind.clone(), name: type_name.clone() };
            resources.entry(resource).or_default().push((name.clone(), address));
        }
    }
    resources
        .into_iter()
        .map(|(it, names)| (Referent::Resource(it), Value::object(names)))
        .collect()
}

/// Writes blocks in native syntax, with their arguments evaluated.
struct Writer<'a> {
    scope: StaticScope<'a>,
    declared: &'a Blocks,
    text: String,
}

impl Writer<'_> {
    /// `header` is the block's type and then its labels.
    fn block(&mut self, header: &[Name], body: &Body) -> Result<(), Diagnostic> {
        for (index, word) in header.iter().enumerate() {
            self.text +=
                &if index == 0 { format!("{word} ") } else { format!("{} ", Quoted(word)) };
        }
        self.text += "{\n";
        // JSON can't tell that a fallback is a block.
        let (known, rest) = body
            .partial_content(|name| (name == "fallback").then_some(Expected::Block { labels: 0 }));
        let rest = rest.loose_content();
        for attribute in rest.attributes {
            let value = eval::evaluate(&attribute.expr, &self.scope)?.deeply_unmarked();
            let written = self.expression(value).ok_or_else(|| {
                Diagnostic::error("Value not known yet", "").at(&attribute.expr.span)
            })?;
            self.text += &format!("{} = {written}\n", attribute.name);
        }
        for block in known.blocks.iter().chain(&rest.blocks) {
            let labels = block.labels.iter().map(|it| it.value.clone());
            let header: Vec<_> = [block.kind.clone()].into_iter().chain(labels).collect();
            self.block(&header, &block.body)?;
        }
        self.text += "}\n";
        Ok(())
    }

    /// The address of a key provider or method becomes a reference again. `None` for an unknown value.
    fn expression(&self, value: Value) -> Option<String> {
        let is_address = |text: &str| self.declared.keys().any(|it| it.join(".") == text);
        if value.is_null() {
            return Some("null".into());
        }
        if let Some(text) = value.as_str()
            && is_address(text)
        {
            return Some(text.into());
        }
        Some(call_terraform("encode_expr", &[value]).ok()?.as_str()?.into())
    }
}
