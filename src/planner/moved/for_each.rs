//! Rewrites a `count` over a list as `for_each`, which is the only cure for a shift: no move may start at an index that
//! still exists.
//!
//! The blocks that count the same list change together. Every other reference to them gets a list in the old order.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use super::blocks::{Block, enclosing};
use super::shifts::Shift;
use crate::base::address::{InstanceKey, ModuleAddress, Name, ResourceAddress, Target};
use crate::base::source::{SourceFile, Span};
use crate::base::value::{Type, Value, convert};
use crate::lang::config::{Module, Repetition};
use crate::lang::eval::{Reference, Referent, Uses};
use crate::lang::syntax::{self, Expr, ExprKind};
use crate::planner::plan::{Instance, Plan, ScopeAddress};
use crate::planner::trial::Patch;

/// The attributes of a list's objects that make the best keys.
const KEY_NAMES: [&str; 3] = ["name", "key", "id"];

pub struct Rewrite {
    /// Without the moves.
    pub patch: Patch,
    pub moves: Vec<Block>,
    /// The blocks that get `for_each`, in each module instance.
    pub converted: Vec<(ModuleAddress, Referent)>,
}

struct Counted<'a> {
    name: Referent,
    count: &'a Expr,
    block: &'a Span,
}

/// The list that a `count` runs over.
struct List {
    /// As the block indexes it.
    indexed: String,
    /// Just the elements that are counted.
    counted: String,
    /// The attribute that tells its objects apart. `None` if the elements are their own keys.
    key: Option<Name>,
    holds_text: bool,
}

/// `None` if no list with usable keys is found, or the block is in JSON or has an override.
pub fn rewrite(plan: &Plan, shift: &Shift<'_>, all: &[Shift<'_>]) -> Option<Rewrite> {
    let root = &plan.inputs.as_ref()?.config;
    let config = root.descendant(&shift.module.path())?;
    let blocks = top_level_blocks(&config.module);
    let counted = counted_blocks(&config.module);
    let leader = leader(&counted, &shift.block)?;
    let own = blocks.iter().find(|it| it.span == *leader.block)?;
    let mut candidates = list_candidates(leader, own).into_iter();
    let list = candidates.find_map(|it| List::of(plan, &shift.module, leader.count, it))?;
    let family = family(&counted, leader, &list);

    let mut patch = Patch::default();
    for block in &blocks {
        let is_member = family.iter().any(|it| *it.block == block.span);
        patch = list.edit(patch, block, is_member, &family);
    }

    let addresses = plan.instances.iter().flat_map(|it| enclosing(&it.address.instance.module));
    let mut modules: BTreeSet<ModuleAddress> = addresses.chain([ModuleAddress::root()]).collect();
    modules.retain(|it| {
        root.descendant(&it.path()).is_some_and(|it| it.directory == config.directory)
    });
    let (mut moves, mut converted) = (Vec::new(), Vec::new());
    for module in modules {
        let Some(keys) = list.keys(plan, &module) else { continue };
        let here = all.iter().filter(|it| it.module == module);
        let shifted = here.filter(|it| family.iter().any(|member| member.name == it.block));
        let sources = match shifted.max_by_key(|it| it.sources.len()) {
            Some(shift) => shift.sources.clone(),
            None => (0..keys.len()).zip(0..).collect(),
        };
        for Counted { name, .. } in &family {
            moves.extend(moves_of(plan, &module, name, &sources, &keys));
            converted.push((module.clone(), name.clone()));
        }
    }
    Some(Rewrite { patch, moves, converted })
}

fn top_level_blocks(module: &Module) -> Vec<syntax::Block> {
    let spans = (module.resources.values().flat_map(|it| &it.spans))
        .chain(module.calls.values().flat_map(|it| &it.spans))
        .chain(module.locals.values().map(|it| &it.span))
        .chain(module.outputs.values().map(|it| &it.header))
        .chain(module.checks.values().map(|it| &it.header))
        .chain(module.provider_blocks.values().map(|it| &it.header));
    let files: BTreeMap<_, _> = spans.map(|it| (it.file().name(), it.file())).collect();
    let mut blocks = Vec::new();
    for body in files.into_values().filter_map(|it| syntax::parse_file(it).ok()) {
        blocks.extend(body.loose_content().blocks.into_iter().map(|it| it.into_owned()));
    }
    blocks.retain(|it| !matches!(&*it.kind, "moved" | "removed" | "import"));
    blocks
}

fn counted_blocks(module: &Module) -> Vec<Counted<'_>> {
    let resources = module.resources.values();
    let resources =
        resources.map(|it| (Referent::Resource(it.resource.clone()), &it.repetition, &it.spans));
    let calls = module.calls.values();
    let calls = calls.map(|it| (Referent::ModuleCall(it.name.clone()), &it.repetition, &it.spans));
    let counted = resources.chain(calls).filter_map(|(name, repetition, spans)| {
        match (repetition, spans.as_slice()) {
            (Repetition::Count(count), [block]) => Some(Counted { name, count, block }),
            _ => None,
        }
    });
    counted.collect()
}

/// The argument of `length(…)`, as it is written.
fn length_of(count: &Expr) -> Option<&str> {
    match &count.kind {
        ExprKind::Call(call) if &*call.name == "length" => {
            Some(call.arguments.first()?.span.text())
        }
        _ => None,
    }
}

/// Follows `count = length(another block)` to the block that counts the list itself.
fn leader<'a>(all: &'a [Counted<'a>], start: &Referent) -> Option<&'a Counted<'a>> {
    let first = all.iter().find(|it| it.name == *start);
    let followed = |it: &&Counted<'_>| {
        let name = length_of(it.count)?;
        all.iter().find(|it| it.name.to_string() == name)
    };
    std::iter::successors(first, followed).take(all.len()).last()
}

fn family<'a>(
    all: &'a [Counted<'a>],
    leader: &'a Counted<'a>,
    list: &List,
) -> Vec<&'a Counted<'a>> {
    let is_number = matches!(leader.count.kind, ExprKind::Literal(_));
    let counts_alike = |it: &Counted<'_>| {
        it.name == leader.name
            || !is_number && it.count.span.text() == leader.count.span.text()
            || length_of(it.count) == Some(&list.counted)
    };
    all.iter().filter(|it| self::leader(all, &it.name).is_some_and(counts_alike)).collect()
}

/// What the count takes the length of, then what the block indexes with `count.index`.
fn list_candidates(counted: &Counted<'_>, block: &syntax::Block) -> Vec<String> {
    let is_indexed = |it: &Reference| {
        let (before, after) = around(&it.span);
        after.starts_with("[count.index]")
            || before.ends_with("element(") && after.starts_with(", count.index")
    };
    let indexed = references(block).into_iter().filter(is_indexed);
    let whole = length_of(counted.count).map(str::to_owned);
    whole.into_iter().chain(indexed.map(|it| it.span.text().to_owned())).collect()
}

impl List {
    fn of(plan: &Plan, module: &ModuleAddress, count: &Expr, indexed: String) -> Option<Self> {
        let counted = if length_of(count) == Some(&indexed) {
            indexed.clone()
        } else {
            format!("slice({indexed}, 0, {})", count.span.text())
        };
        let value = evaluate(plan, module, &counted)?;
        let first = value.items()?.first()?;
        let mut keys: Vec<Option<Name>> = match first.fields() {
            Some(fields) => {
                fields.keys().filter(|it| syntax::is_identifier(it)).cloned().map(Some).collect()
            }
            None => vec![None],
        };
        keys.sort_by_key(|key| {
            KEY_NAMES.iter().position(|it| key.as_deref() == Some(it)).unwrap_or(KEY_NAMES.len())
        });
        let key = keys.into_iter().find(|it| keys_of(&value, it.as_ref()).is_some())?;
        Some(Self { indexed, counted, key, holds_text: first.as_str().is_some() })
    }

    fn keys(&self, plan: &Plan, module: &ModuleAddress) -> Option<Vec<Name>> {
        keys_of(&evaluate(plan, module, &self.counted)?, self.key.as_ref())
    }

    /// The key of the loop variable `item`.
    fn key_of_item(&self) -> String {
        self.key.as_ref().map_or("item".into(), |name| format!("item.{name}"))
    }

    fn edit(
        &self,
        mut patch: Patch,
        block: &syntax::Block,
        is_member: bool,
        family: &[&Counted<'_>],
    ) -> Patch {
        let (list, key, content) = (&self.counted, self.key_of_item(), block.body.loose_content());
        let count = content.attribute("count").filter(|_| is_member).map(|it| &it.span);
        if let Some(count) = count {
            let keyed = if self.holds_text {
                format!("toset({list})")
            } else {
                format!("{{ for item in {list} : {key} => item }}")
            };
            let column = count.text().find('=').unwrap_or_default();
            patch = patch.replace(count, format!("{:column$}= {keyed}", "for_each "));
        }
        // These take addresses, and not values.
        let mut addresses =
            Vec::from_iter(content.attribute("depends_on").map(|it| it.span.clone()));
        for lifecycle in content.blocks_of("lifecycle") {
            addresses
                .extend(lifecycle.body.loose_content().attributes.iter().map(|it| it.span.clone()));
        }
        for Reference { referent, span, .. } in references(block) {
            if count.is_some_and(|it| it.contains(&span)) {
                continue;
            }
            if is_member && referent == Referent::CountIndex {
                let (range, text) = self.in_place_of_index(&span, family);
                patch = patch.replace(&span.file().span(range), text);
            } else if family.iter().any(|it| it.name == referent) {
                let (name, start) = (referent.to_string(), span.range().start);
                let name_span = span.file().span(start..start + name.len());
                let (before, after) = around(&name_span);
                let is_fine = is_member && after.starts_with("[count.index]")
                    || before.ends_with("length(") && after.starts_with(')')
                    || addresses.iter().any(|it| it.contains(&span));
                if !is_fine && name_span.text() == name {
                    patch =
                        patch.replace(&name_span, format!("[for item in {list} : {name}[{key}]]"));
                }
            }
        }
        patch
    }

    fn in_place_of_index(&self, index: &Span, family: &[&Counted<'_>]) -> (Range<usize>, String) {
        let ((before, after), Range { start, end }) = (around(index), index.range());
        let follows = |text: &str| {
            let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
            before.strip_suffix(text).is_some_and(|it| !it.ends_with(is_in_name))
        };
        let list = &self.indexed;
        for (opening, closing) in [(format!("{list}["), ']'), (format!("element({list}, "), ')')] {
            if follows(&opening) && after.starts_with(closing) {
                return (start - opening.len()..end + 1, "each.value".into());
            }
        }
        if after.starts_with(']') && family.iter().any(|it| follows(&format!("{}[", it.name))) {
            return (start..end, "each.key".into());
        }
        (start..end, format!("index({}, each.value)", self.counted))
    }
}

/// `None` unless every element gives a key of its own that is no secret.
fn keys_of(list: &Value, attribute: Option<&Name>) -> Option<Vec<Name>> {
    let key = |item: &Value| {
        let value = attribute.map_or(Some(item), |name| item.get(name))?;
        let is_plain = [list, item, value].iter().all(|it| it.marks().is_empty());
        let text = convert(value, &Type::String).ok()?;
        text.as_str().filter(|_| is_plain).map(Name::from)
    };
    let keys: Vec<Name> = list.items()?.iter().map(key).collect::<Option<_>>()?;
    (keys.iter().collect::<HashSet<_>>().len() == keys.len()).then_some(keys)
}

fn moves_of(
    plan: &Plan,
    module: &ModuleAddress,
    block: &Referent,
    sources: &BTreeMap<usize, usize>,
    keys: &[Name],
) -> Vec<Block> {
    let target = |key: InstanceKey| match block {
        Referent::ModuleCall(name) => Some(Target::Module(module.child(name, key))),
        Referent::Resource(resource) => {
            let resource = ResourceAddress { module: module.clone(), resource: resource.clone() };
            Some(Target::Instance(resource.instance(key)))
        }
        _ => None,
    };
    let is_stored = |target: &Target| {
        let exists = |it: &Instance| it.is_managed() && it.previous.is_some();
        match target {
            Target::Instance(address) => plan.instance(&address.current()).is_some_and(exists),
            _ => {
                plan.instances.iter().any(|it| exists(it) && target.contains(&it.address.instance))
            }
        }
    };
    let block = |(&new, &old): (&usize, &usize)| {
        let from = target(InstanceKey::Index(old)).filter(is_stored)?;
        Some(Block { from, to: target(InstanceKey::Key(keys.get(new)?.clone()))? })
    };
    sources.iter().filter_map(block).collect()
}

fn evaluate(plan: &Plan, module: &ModuleAddress, text: &str) -> Option<Value> {
    let expr = syntax::parse_expression(&SourceFile::new("", text)).ok()?;
    plan.scopes.as_ref()?.evaluate(&expr, &ScopeAddress::Module(module.clone())).ok()
}

fn references(block: &syntax::Block) -> Vec<Reference> {
    let mut uses = Uses::default();
    uses.add_body(&block.body, None);
    uses.references
}

/// The text of the file before and after a span.
fn around(span: &Span) -> (&str, &str) {
    let (text, range) = (span.file().text(), span.range());
    (&text[..range.start], &text[range.end..])
}
