//! Where a unit's inputs are written. Terragrunt gives their values; this finds their lines, and which of them use a
//! dependency's outputs.

use std::collections::BTreeSet;
use std::path::Path as FilePath;

use super::outputs::in_dependency;
use super::stand_in::Call;
use super::{Description, Outputs};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Files, Host, relative, with_forward_slashes};
use crate::base::source::{SourceFile, Spanned};
use crate::base::value::json::{decode_plain, encode_plain};
use crate::base::value::{Marks, Path, Value};
use crate::lang::config::Input;
use crate::lang::eval::{self, Bound, Constants, Lines, ProviderFunction, Reference, Scope};
use crate::lang::syntax::{self, Body, Expr, ExprKind};

/// How many locals are followed from an input.
const LOCALS: usize = 16;

pub(super) struct WrittenInputs<'a> {
    description: &'a Description,
    /// Strongest first.
    pub parts: Vec<Part>,
    /// The references in all other places of the configuration.
    pub elsewhere: Vec<Spanned<Path>>,
    /// Each argument in those places, by its blocks and name, with its text.
    pub settings: BTreeSet<(String, String)>,
    /// The files that may use a dependency's outputs in ways that aren't seen, since they can't be parsed.
    pub unparsed: Vec<String>,
    /// Whether an `include` merges deeply, so that a weaker part shows through a stronger one.
    pub merges_deeply: bool,
}

/// One entry of an `inputs` object, or an expression that gives several.
pub(super) struct Part {
    pub key: Option<Name>,
    pub expr: Expr,
    /// Otherwise it is in an included file, whose locals Terragrunt doesn't tell.
    is_in_unit: bool,
}

impl<'a> WrittenInputs<'a> {
    pub fn read(description: &'a Description) -> Self {
        Self::read_from(description, &Disk::new(&description.directory))
    }

    pub fn read_from(description: &'a Description, files: &dyn Files) -> Self {
        let (parts, elsewhere, settings, unparsed) = Default::default();
        let mut written =
            Self { description, parts, elsewhere, settings, unparsed, merges_deeply: false };
        let Some(unit) = written.parse(files, &description.file()) else { return written };
        written.add_body(&unit, "", Some(true));
        let includes: Vec<_> = unit.loose_content().blocks_of("include").cloned().collect();
        for block in includes.iter().rev() {
            let label = block.labels.first().map_or("", |it| &it.value);
            let strategy =
                attribute(&block.body, "merge_strategy").and_then(|it| eval::constant(&it).ok());
            let strategy = strategy.as_ref().and_then(Value::as_str);
            written.merges_deeply |= strategy == Some("deep");
            if let Some(body) =
                description.includes.get(label).and_then(|it| written.parse(files, it))
            {
                written.add_body(&body, "", (strategy != Some("no_merge")).then_some(false));
            }
        }
        for file in
            description.reading.iter().filter(|it| it.extension().is_some_and(|it| it == "hcl"))
        {
            if let Some(body) = written.parse(files, file) {
                written.add_body(&body, "", None);
            }
        }
        written
    }

    fn parse(&mut self, files: &dyn Files, path: &FilePath) -> Option<Body> {
        let name = with_forward_slashes(&relative(path, &self.description.directory));
        let bytes = files.read(path).ok();
        let body =
            bytes.and_then(|it| syntax::parse_file(&SourceFile::from_bytes(&name, &it)).ok());
        if body.is_none() {
            self.unparsed.push(name);
        }
        body
    }

    /// `around` names the blocks that it is in. `is_in_unit` is `None` where `inputs` are not the unit's.
    fn add_body(&mut self, body: &Body, around: &str, is_in_unit: Option<bool>) {
        let content = body.loose_content();
        for attribute in &content.attributes {
            match is_in_unit {
                Some(is_in_unit) if &*attribute.name == "inputs" => {
                    self.add_parts(&attribute.expr, body, is_in_unit, LOCALS);
                }
                _ => {
                    self.elsewhere.extend(eval::traversals(&attribute.expr));
                    let text = attribute.expr.span.text().replace('\r', "");
                    self.settings.insert((format!("{around}{}", attribute.name), text));
                }
            }
        }
        for block in &content.blocks {
            let labels: String = block.labels.iter().map(|it| format!("{}.", it.value)).collect();
            self.add_body(&block.body, &format!("{around}{}.{labels}", block.kind), None);
        }
    }

    fn add_parts(&mut self, expr: &Expr, file: &Body, is_in_unit: bool, locals_left: usize) {
        if let Some(local) = local_named_by(expr, file).filter(|_| locals_left > 0) {
            return self.add_parts(&local, file, is_in_unit, locals_left - 1);
        }
        if let Some(entries) = entries_of(expr) {
            let followed = |expr: &Expr| {
                let chain =
                    std::iter::successors(Some(expr.clone()), |it| local_named_by(it, file));
                chain.take(LOCALS).last().unwrap_or_else(|| expr.clone())
            };
            let parts = entries.into_iter().rev();
            let parts =
                parts.map(|(key, it)| Part { key: Some(key), expr: followed(it), is_in_unit });
            return self.parts.extend(parts);
        }
        match &expr.kind {
            ExprKind::Wrapped(inner) => self.add_parts(inner, file, is_in_unit, locals_left),
            ExprKind::Call(call) if &*call.name == "merge" && !call.expands => {
                for argument in call.arguments.iter().rev() {
                    self.add_parts(argument, file, is_in_unit, locals_left);
                }
            }
            _ => self.parts.push(Part { key: None, expr: expr.clone(), is_in_unit }),
        }
    }

    /// The inputs that Terragrunt passed in this call, each with its line. One that is made from a dependency's
    /// sensitive output is masked.
    pub fn as_passed(&self, call: &Call, outputs: &Outputs) -> Vec<Input> {
        let texts = call.environment.iter().filter_map(|(name, text)| {
            let name = name.strip_prefix("TF_VAR_")?;
            (!self.description.is_set_elsewhere(name)).then(|| (name, Value::string(text)))
        });
        let null = || Value::null(crate::base::value::Type::Dynamic);
        let all = texts.chain(call.null_inputs.iter().map(|name| (name.as_str(), null())));
        let dependency = outputs.as_variable();
        let input = |(name, value): (&str, Value)| {
            let part = self.part_for(name, &value, &dependency);
            let value = value.clone().marked(self.marks_of(name, &value, part, &dependency));
            Input { name: name.into(), value, lines: part.map(|it| Lines::of(&it.expr)) }
        };
        all.map(input).collect()
    }

    /// The part that gives an input this value. If a stronger part can't be evaluated, a weaker one is believed only
    /// when it has that very value.
    pub fn part_for(&self, name: &str, value: &Value, dependency: &Value) -> Option<&Part> {
        let mut undecided = None;
        for part in self.parts.iter().filter(|it| it.key.as_deref().is_none_or(|key| key == name)) {
            match self.input_in(part, name, dependency) {
                Ok(None) => {}
                Ok(Some(given)) if is_passed_as(&given, value) => return Some(part),
                Err(_) if part.key.is_none() => undecided = undecided.or(Some(part)),
                Ok(Some(_)) | Err(_) => return undecided.or(Some(part)),
            }
        }
        undecided
    }

    /// What this part gives the input, if anything.
    pub fn input_in(
        &self,
        part: &Part,
        name: &str,
        dependency: &Value,
    ) -> Result<Option<Value>, Diagnostic> {
        let value = self.evaluate(&part.expr, part, dependency)?;
        if part.key.is_some() {
            return Ok(Some(value));
        }
        Ok(value.part(&Path::attribute(name)))
    }

    /// Evaluates a piece of a part. It fails on all that only Terragrunt knows, such as its own functions.
    pub fn evaluate(
        &self,
        expr: &Expr,
        part: &Part,
        dependency: &Value,
    ) -> Result<Value, Diagnostic> {
        let mut names = vec![("dependency".into(), dependency.clone())];
        if part.is_in_unit
            && let Ok(locals) = decode_plain(&self.description.rendered["locals"])
        {
            names.push(("local".into(), locals));
        }
        eval::evaluate_with(
            expr,
            &Functions(Host::in_memory([])),
            Bound { names, splat_item: None },
        )
    }

    pub fn marks_of(
        &self,
        name: &str,
        value: &Value,
        part: Option<&Part>,
        dependency: &Value,
    ) -> Marks {
        let by_expression = part.is_some_and(|part| match self.input_in(part, name, dependency) {
            Ok(Some(given)) => given.holds_secret(),
            _ => uses(&part.expr, dependency, Value::holds_secret),
        });
        // What comes through another file has no expression to follow.
        let by_text = self.indirect_uses().next().is_some()
            || self.merges_deeply
            || !self.unparsed.is_empty();
        let text = || value.as_str().map_or_else(|| encode_plain(value).to_string(), Into::into);
        if by_expression || by_text && spells_secret(&text(), dependency, false) {
            Marks::MASKED
        } else {
            Marks::NONE
        }
    }

    pub fn references(&self) -> impl Iterator<Item = Spanned<Path>> {
        let in_parts = self.parts.iter().flat_map(|it| eval::traversals(&it.expr));
        in_parts.chain(self.elsewhere.iter().cloned())
    }

    /// The references that may reach a dependency's outputs through another file: `include.root.dependency`, or
    /// `local.common.inputs`.
    pub fn indirect_uses(&self) -> impl Iterator<Item = Spanned<Path>> {
        self.references().filter(|it| {
            let mut names = it.value.0.iter().filter_map(|step| step.name());
            names.next().is_some_and(|it| matches!(&**it, "include" | "local"))
                && names.any(|it| matches!(&**it, "dependency" | "inputs"))
        })
    }
}

/// Whether the expression refers to a part of `dependency` that passes the test.
pub(super) fn uses(expr: &Expr, dependency: &Value, test: impl Fn(&Value) -> bool) -> bool {
    eval::traversals(expr)
        .iter()
        .filter_map(|it| referent(&it.value, dependency))
        .any(|it| test(&it))
}

/// The part of `dependency` that a reference leads to.
pub(super) fn referent(path: &Path, dependency: &Value) -> Option<Value> {
    dependency.part(&Path(in_dependency(path)?.to_vec()))
}

/// The entries of an object that is written out, with constant keys.
pub(super) fn entries_of(expr: &Expr) -> Option<Vec<(Name, &Expr)>> {
    let ExprKind::Object(entries) = &expr.kind else { return None };
    entries.iter().map(|(key, it)| Some((eval::constant(key).ok()?.as_str()?.into(), it))).collect()
}

/// Whether they are the same, or `passed` is the JSON text of `given`.
pub(super) fn is_passed_as(given: &Value, passed: &Value) -> bool {
    let given = encode_plain(given);
    given == encode_plain(passed)
        || passed.as_str().and_then(|it| serde_json::from_str(it).ok()) == Some(given)
}

fn spells_secret(text: &str, value: &Value, is_in_secret: bool) -> bool {
    let is_secret = is_in_secret || value.marks().masked;
    is_secret && value.as_str().is_some_and(|it| !it.is_empty() && text.contains(it))
        || value.children().any(|it| spells_secret(text, it, is_secret))
}

fn attribute(body: &Body, name: &str) -> Option<Expr> {
    body.loose_content().attributes.iter().find(|it| &*it.name == name).map(|it| it.expr.clone())
}

/// The local's expression, if this one is `local.name` and no more.
fn local_named_by(expr: &Expr, file: &Body) -> Option<Expr> {
    let ExprKind::Attribute(root, name) = &expr.kind else { return None };
    if !matches!(&root.kind, ExprKind::Variable(it) if &**it == "local") {
        return None;
    }
    file.loose_content().blocks_of("locals").find_map(|block| attribute(&block.body, name))
}

/// Terraform's functions, which Terragrunt has too, and no references.
struct Functions(Host);

impl Scope for Functions {
    fn lookup(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        Constants.lookup(reference)
    }

    fn host(&self) -> Option<&Host> {
        Some(&self.0)
    }

    fn provider_function(
        &self,
        provider: &str,
        name: &str,
    ) -> Result<ProviderFunction<'_>, Diagnostic> {
        Constants.provider_function(provider, name)
    }
}
