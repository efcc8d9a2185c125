//! What is known of how functions move the parts of their arguments. A function that is not here hides the path.

use std::rc::Rc;

use super::align::{is_set, pick};
use super::frame::{Term, as_key};
use super::references::step_into;
use super::search::{Choices, Lead, Next, Search};
use super::subject::Format;
use super::{Aspect, Place, Role, Source, Tracer, Want};
use crate::base::equivalence::same;
use crate::base::host::clean;
use crate::base::value::{Marks, Path, Step, Type, Value, convert};
use crate::lang::eval::Outline;
use crate::lang::syntax::{Call, ExprKind};

/// An argument, which is an element of the last expression if `...` follows that.
struct Argument<'a> {
    term: Term<'a>,
    path: Vec<Step>,
    value: Value,
}

impl<'a> Argument<'a> {
    fn part(&self, want: &Want) -> (Term<'a>, Want) {
        (self.term.clone(), want.under(&self.path))
    }

    fn next(&self, want: &Want) -> Next<'a> {
        let (term, want) = self.part(want);
        Next::Term(term, want)
    }

    /// The wanted part of the result's element, which is this argument's at `path`.
    fn element(&self, path: &[Step], want: &Want) -> Next<'a> {
        self.next(&want.after(1).under(path))
    }

    fn index(&self) -> Option<i64> {
        convert(&self.value, &Type::Number).ok()?.as_number()?.to_string().parse().ok()
    }
}

fn name(call: &Call) -> &str {
    call.name.strip_prefix("core::").unwrap_or(&call.name)
}

impl<'a> Tracer<'a> {
    pub(super) fn narrow_call(
        &self,
        term: &Term<'a>,
        call: &'a Call,
        want: &Want,
        choices: &mut Choices<'a>,
    ) -> Option<Next<'a>> {
        let result = self.value(term)?;
        if name(call) == "try" && !call.expands {
            return self.narrow_try(term, call, want, choices);
        }
        let arguments = self.arguments(term, call)?;
        let wanted = want.whole();
        match (name(call), &arguments[..]) {
            ("timestamp" | "plantimestamp" | "uuid", []) => {
                let (name, place) = (format!("{}()", name(call)), Some((&term.expr.span).into()));
                Some(Next::Lead(Lead::end(name, Some(result), Source::Function, place)))
            }
            ("file", [path]) => {
                choices.push(path.part(&wanted));
                self.file(&path.value, Some(&result), want).map(Next::Lead)
            }
            ("jsondecode" | "yamldecode", [text]) => {
                let format = if name(call) == "jsondecode" { Format::Json } else { Format::Yaml };
                Some(text.next(&Want { decoded: Some((format, want.path.clone())), ..wanted }))
            }
            ("sensitive", [only]) => Some(only.next(&want.marked(Marks::SENSITIVE))),
            ("nonsensitive" | "ephemeralasnull" | "tostring" | "tonumber" | "tobool", [only]) => {
                Some(only.next(want))
            }
            ("tomap" | "tolist" | "toset", [only]) if !call.expands => {
                self.converted(term, only.term.clone(), want)
            }
            ("coalesce" | "coalescelist", _) if result.is_known() => {
                let is_empty = |it: &Value| {
                    it.is_null()
                        || it.as_str() == Some("")
                        || name(call) == "coalescelist" && it.children().next().is_none()
                };
                let taken = arguments.iter().position(|it| !is_empty(&it.value))?;
                choices.extend(arguments[..taken].iter().map(|it| it.part(&wanted)));
                Some(arguments[taken].next(want))
            }
            ("max" | "min", _) if result.is_known() => {
                // If several tie, each of them holds the result where it is.
                let mut winners = arguments.iter().filter(|it| same(&it.value, &result));
                let (winner, None) = (winners.next()?, winners.next()) else { return None };
                let losers = arguments.iter().filter(|it| !same(&it.value, &result));
                choices.extend(losers.map(|it| it.part(&wanted)));
                Some(winner.next(want))
            }
            ("lookup", [map, key, default @ ..]) if map.value.is_known() => {
                let step = step_into(&map.value, &key.value)?;
                choices.push(key.part(&wanted));
                if map.value.child(&step).is_some() {
                    return Some(map.next(&want.under(&[step])));
                }
                choices.push(map.part(&want.keys()));
                Some(default.first()?.next(want))
            }
            ("element", [list, index]) if index.value.marks().is_empty() => {
                let length = i64::try_from(list.value.items()?.len()).ok()?;
                let place = usize::try_from(index.index()?.checked_rem_euclid(length)?).ok()?;
                choices.push(index.part(&wanted));
                Some(list.next(&want.under(&[Step::Index(place)])))
            }
            ("one", [list]) if list.value.items()?.len() == 1 => {
                Some(list.next(&want.under(&[Step::Index(0)])))
            }
            _ => element_of(name(call), &arguments, result.child(want.steps().first()?)?, want),
        }
    }

    /// What the earlier arguments of a `merge` hold at the wanted part, where that is not the result's.
    pub(super) fn lost_in_merge(&self, term: &Term<'a>, want: &Want) -> Option<Vec<Lead<'a>>> {
        let ExprKind::Call(call) = &term.expr.kind else { return None };
        if name(call) != "merge" || want.aspect != Aspect::Value || want.only_unknown {
            return None;
        }
        let (key, won) = (want.steps().first()?, self.value(term)?.part(&want.path)?);
        let mut arguments = self.arguments(term, call)?;
        arguments.truncate(arguments.iter().rposition(|it| it.value.child(key).is_some())?);
        // What lost is as secret as what won.
        let want = want.marked(won.deep_marks());
        let leads = arguments.iter().rev().filter_map(|argument| {
            let lost = want.part_of(&argument.value).filter(|it| !same(it, &won))?;
            let (term, want) = argument.part(&want);
            Some(Lead::Term { name: String::new(), value: Some(lost), term, want })
        });
        Some(leads.collect())
    }

    fn narrow_try(
        &self,
        term: &Term<'a>,
        call: &'a Call,
        want: &Want,
        choices: &mut Choices<'a>,
    ) -> Option<Next<'a>> {
        for argument in call.arguments.iter().map(|it| term.with(it)) {
            match self.value(&argument) {
                Some(value) if value.is_wholly_known() => {
                    return Some(Next::Term(argument, want.clone()));
                }
                Some(_) => return None,
                None if want.only_unknown => {}
                None => choices.push((argument, want.whole())),
            }
        }
        None
    }

    fn arguments(&self, term: &Term<'a>, call: &'a Call) -> Option<Vec<Argument<'a>>> {
        let argument = |expr| {
            let term = term.with(expr);
            Some(Argument { value: self.value(&term)?, term, path: Vec::new() })
        };
        let mut arguments: Vec<_> = call.arguments.iter().map(argument).collect::<Option<_>>()?;
        if call.expands {
            let Argument { term, value: all, .. } = arguments.pop()?;
            arguments.extend(all.items()?.iter().enumerate().map(|(index, it)| Argument {
                term: term.clone(),
                path: vec![Step::Index(index)],
                value: it.clone().marked(all.marks()),
            }));
        }
        Some(arguments)
    }

    /// The file at this path, or the wanted line of it if its `text` is decoded.
    fn file(&self, path: &Value, text: Option<&Value>, want: &Want) -> Option<Lead<'a>> {
        if !path.marks().is_empty() {
            return None;
        }
        let filename = clean(path.as_str()?.as_ref()).to_string_lossy().replace('\\', "/");
        let filename = self.inputs.host.files.name_of(&filename);
        let line = want.decoded.as_ref().and_then(|(format, part)| {
            Some(self.outline(&filename, text?.as_str()?, *format)?.line_of(&part.0))
        });
        let source = if line.is_some() { Source::DataFile } else { Source::File };
        let name = if text.is_some() { String::new() } else { "the template".into() };
        let value = text.filter(|_| line.is_none()).map(|text| {
            let has_secret = text.as_str().is_some_and(|it| !self.plan.secrets.find(it).is_empty());
            text.clone().marked(if has_secret { Marks::MASKED } else { want.marks })
        });
        Some(Lead::end(name, value, source, Some(Place { filename, line: line.unwrap_or(1) })))
    }

    fn outline(&self, filename: &str, text: &str, format: Format) -> Option<Rc<Outline>> {
        let read = match format {
            Format::Json => Outline::of_json,
            Format::Yaml => Outline::of_yaml,
        };
        let mut outlines = self.caches.outlines.borrow_mut();
        outlines.entry((filename.into(), format)).or_insert_with(|| read(text).map(Rc::new)).clone()
    }
}

/// For a function that builds a collection from the elements of others: where the wanted `element` was.
fn element_of<'a>(
    name: &str,
    arguments: &[Argument<'a>],
    element: &Value,
    want: &Want,
) -> Option<Next<'a>> {
    let first = want.steps().first()?;
    let Step::Index(index) = *first else {
        return match (name, arguments) {
            ("merge", _) => {
                Some(arguments.iter().rfind(|it| it.value.child(first).is_some())?.next(want))
            }
            ("zipmap", [keys, values]) => {
                let is_key = |it: &Value| it.as_str() == first.name().map(|it| &**it);
                let place = [Step::Index(keys.value.items()?.iter().rposition(is_key)?)];
                Some(if want.is_own_key() {
                    keys.next(&want.whole().at(place))
                } else {
                    values.element(&place, want)
                })
            }
            _ => None,
        };
    };
    let at = |argument: &Argument<'a>, index| Some(argument.element(&[Step::Index(index)], want));
    match (name, arguments) {
        ("concat", _) => {
            let mut index = index;
            for argument in arguments {
                match index.checked_sub(argument.value.items()?.len()) {
                    Some(later) => index = later,
                    None => return at(argument, index),
                }
            }
            None
        }
        ("slice", [list, from, _]) => at(list, index + usize::try_from(from.index()?).ok()?),
        ("reverse", [list]) => at(list, list.value.items()?.len().checked_sub(index + 1)?),
        ("values", [map]) => Some(map.element(&[as_key(map.value.steps().nth(index)?.0)], want)),
        ("keys", [map]) => {
            let key = as_key(map.value.steps().nth(index)?.0);
            Some(map.next(&Want { aspect: Aspect::Key, ..want.whole().at([key]) }))
        }
        ("flatten", [lists]) => {
            let path = flattened(&lists.value, &mut { index })?;
            Some(lists.element(&path, want))
        }
        ("setproduct", _) => {
            let side = want.steps().get(1)?;
            let Step::Index(place) = side else { return None };
            let argument = arguments.get(*place)?;
            let found = pick(element.child(side)?, argument.value.children())?;
            Some(argument.element(&[Step::Index(found)], &want.after(1)))
        }
        ("sort" | "distinct" | "compact" | "setunion" | "setintersection" | "setsubtract", _) => {
            arguments.iter().find_map(|it| at(it, pick(element, it.value.children())?))
        }
        _ => None,
    }
}

/// The path to the element that `flatten` puts after `before` others.
fn flattened(value: &Value, before: &mut usize) -> Option<Vec<Step>> {
    let Some(items) = value.items() else {
        let Some(fewer) = before.checked_sub(1) else { return Some(Vec::new()) };
        *before = fewer;
        return None;
    };
    items.iter().enumerate().find_map(|(index, item)| {
        Some([Step::Index(index)].into_iter().chain(flattened(item, before)?).collect())
    })
}

impl<'a> Search<'_, 'a> {
    /// For a call whose result is not one part of one argument.
    pub fn call_operands(&mut self, term: &Term<'a>, call: &'a Call, want: &Want, role: Role) {
        let tracer = self.tracer;
        let mut operands: Vec<_> =
            call.arguments.iter().map(|it| (term.with(it), want.whole())).collect();
        let first = operands.first().and_then(|it| tracer.value(&it.0));
        let is_shape = want.is_own_keys() && !call.expands;
        let result = tracer.value(term);
        match (name(call), &first) {
            ("try", _) => {
                let succeeds = operands.iter().position(|it| tracer.value(&it.0).is_some());
                if let Some(place) = succeeds {
                    operands = vec![operands.swap_remove(place)];
                }
            }
            _ if result.is_none() => {}
            ("length" | "keys" | "one", Some(it)) if it.as_str().is_none() && !call.expands => {
                operands[0].1 = want.keys();
            }
            ("merge" | "concat" | "reverse" | "values" | "sort", _) if is_shape => {
                for operand in &mut operands {
                    operand.1 = want.keys();
                }
            }
            ("zipmap", _) if is_shape => operands.truncate(1),
            // The length of a slice is the distance between its ends.
            ("slice", Some(list)) if is_shape && list.is_known() => drop(operands.remove(0)),
            ("flatten", Some(lists)) if is_shape => {
                return self.nesting(&operands[0].0, lists, &Path::default(), want, role);
            }
            ("bcrypt", _) => {
                let place = Some((&term.expr.span).into());
                self.add(role, Lead::end("bcrypt()".into(), result, Source::Function, place));
            }
            (name, Some(path))
                if !want.only_unknown
                    && (name == "templatefile"
                        || name.starts_with("file")
                            && !matches!(name, "fileset" | "fileexists")) =>
            {
                let contents = if name == "templatefile" { None } else { result.as_ref() };
                if let Some(file) = tracer.file(path, contents, &want.whole()) {
                    self.add(role, file);
                    let (path, want) = operands.remove(0);
                    self.gather(&path, &want, role.max(Role::Choice));
                }
            }
            _ => {}
        }
        self.all(term, operands, role);
    }

    /// Follows the length of every sequence that `flatten` opens.
    fn nesting(&mut self, term: &Term<'a>, value: &Value, path: &Path, want: &Want, role: Role) {
        if value.items().is_none() && value.is_known() || !self.may_go_on() {
            return;
        }
        self.gather(term, &want.keys().at(path.0.clone()), role);
        if !is_set(value) {
            for (step, item) in value.steps() {
                self.nesting(term, item, &path.join(step), want, role);
            }
        }
    }
}
