//! Why the planned value is not the one that the last apply left. Its origins say who gave it: the configuration, a
//! file, a data source, another object, or the provider.

use std::collections::HashSet;

use super::upstream::Upstream;
use super::{CONFIRM_NO_CHANGE, ChangeExplainer};
use crate::base::equivalence::{fingerprint, same};
use crate::base::value::{Kind, Path, Step, Value};
use crate::planner::explain::attributes::{self, filling_paths, is_unset, value_at};
use crate::planner::explain::origin::starts;
use crate::planner::explain::remainder::Remainder;
use crate::planner::explain::{Basis, Cause, Evidence, Finding, ignored, providers, spelling};
use crate::planner::origins::{Origins, Source, Subject};
use crate::planner::plan::Instance;

const UNDO: &str =
    "If that is not meant, undo the edit, or check the variables that this plan was given.";

impl<'a> ChangeExplainer<'a> {
    pub(super) fn edit(&mut self, remainder: &Remainder<'_>, path: &Path) -> Finding {
        let object = &*remainder.object;
        let (before, after) = (value_at(&object.prior, path), value_at(&object.planned, path));
        let subject = self.subject(object, path, before.as_ref(), after.as_ref());
        let upstream = subject.map(|it| self.follow_change(&it)).unwrap_or_default();
        let mut finding = self.diagnose(remainder, path, &upstream);
        if matches!(finding.basis, Basis::Own) {
            finding.basis = upstream.basis_of_edit(before.as_ref(), after.as_ref());
        }
        let block = self.context.block(object);
        let code = attributes::setting(block, path).map(|it| Evidence::Code("set by", it.clone()));
        let facts = [attributes::edit(object, &object.prior, &object.planned, path)]
            .into_iter()
            .chain(code);
        finding.evidence.splice(..0, facts);
        let finding = if finding.origins.is_empty() {
            finding.with_origins(upstream.origins, false)
        } else {
            finding
        };
        finding.with(block.and_then(|it| ignored::missed_by(it, object, path)).map(Evidence::Text))
    }

    /// What to follow: the one element that a set gains, or else the nearest part that the plan has.
    fn subject(
        &self,
        object: &Instance,
        path: &Path,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> Option<Subject> {
        let (tracer, address) = (self.tracer.as_ref()?, &object.address.instance);
        // The elements are numbered as in the plan, which has those of other owners too.
        let planned = value_at(&self.plan.instance(&object.address)?.planned, path);
        if let Some(Kind::Set(_, elements)) = planned.as_ref().map(Value::kind) {
            let old: HashSet<u64> =
                before.into_iter().flat_map(Value::children).map(fingerprint).collect();
            let mut gained = after
                .into_iter()
                .flat_map(Value::children)
                .filter(|it| !old.contains(&fingerprint(it)));
            if let (Some(only), None) = (gained.next(), gained.next())
                && let Some(index) = elements.iter().position(|it| it == only)
            {
                return Some(Subject::attribute(address, &path.join(Step::Index(index))));
            }
        }
        Some(tracer.nearest(address, path))
    }

    /// The first explanation that the recorded facts bear out, the most particular first.
    fn diagnose(
        &mut self,
        remainder: &Remainder<'_>,
        path: &Path,
        upstream: &Upstream<'a>,
    ) -> Finding {
        let object = &*remainder.object;
        let (before, after) = (value_at(&object.prior, path), value_at(&object.planned, path));
        if object.import.is_some() {
            let summary = "It is being imported, and its block doesn't match the real object here. Nothing has drifted.";
            let fix = "To import it as it is, configure the live value.";
            let basis = Basis::follows(object, &Path::default());
            return self
                .on(Cause::Import, summary, object, path)
                .resting_on(basis)
                .with_fix(fix, "The plan only imports it.");
        }
        if upstream.object.is_none()
            && let Some((before, after)) = before.as_ref().zip(after.as_ref())
            && let Some((cause, summary, fix)) =
                spelling::explain(before, after, upstream.origins.as_ref())
        {
            return self.on(cause, summary, object, path).with_fix(fix, CONFIRM_NO_CHANGE);
        }
        if let Some(finding) = self.set_by_provider(remainder, path, upstream) {
            return finding;
        }
        if let Some((cause, summary)) = upstream.changed_source() {
            let fix = match cause {
                Cause::DataChanged => {
                    "If that is not meant, see who changed what the data source reads, or narrow what it looks up."
                }
                Cause::ChangingFunction => {
                    "Use a value that stays the same between plans, such as that of a time_static resource."
                }
                _ => "If that is not meant, undo the change that it comes from.",
            };
            let asked = upstream.lookup().map(|it| Evidence::Value("it asks for", Some(it)));
            return self
                .on(cause, summary, object, path)
                .with(asked)
                .with_fix(fix, CONFIRM_NO_CHANGE);
        }
        let host = self.plan.inputs.as_ref().map(|it| &it.host);
        if let Some((summary, confidence)) =
            host.and_then(|it| upstream.file(before.as_ref(), after.as_ref(), it))
        {
            let fix = "If that is not meant, see who changed the file, or what makes it.";
            let finding = self.on(Cause::FileChanged, summary, object, path);
            return Finding { confidence, ..finding.with_fix(fix, CONFIRM_NO_CHANGE) };
        }
        let finding = self.on(
            Cause::ConfigChanged,
            "The configuration asks for another value than the last apply left.",
            object,
            path,
        );
        let was_never_set = path.0.len() == 1 && before.is_some_and(|it| it.is_null());
        let note = "The state has no value for it: the argument is new, or an import brought the object in and can't read this.";
        finding
            .with(
                (was_never_set && self.may_be_imported(object))
                    .then(|| Evidence::Text(note.into())),
            )
            .with_fix(UNDO, CONFIRM_NO_CHANGE)
    }

    /// A value that the block doesn't set, and that the provider takes from its own settings or its defaults.
    fn set_by_provider(
        &mut self,
        remainder: &Remainder<'_>,
        path: &Path,
        upstream: &Upstream<'a>,
    ) -> Option<Finding> {
        let object = &*remainder.object;
        if !is_unset(object, path) {
            return None;
        }
        let (provider, planned) = (
            providers::name(&object.provider),
            value_at(&object.planned, path).filter(|it| !it.is_null()),
        );
        let setting = match filling_paths(path) {
            Some((_, setting)) => Some(setting),
            None => Some(path.clone()).filter(|it| {
                self.provider_setting(object, it)
                    .zip(planned.as_ref())
                    .is_some_and(|(a, b)| same(&a, b))
            }),
        };
        if let Some(setting) = setting {
            let name = attributes::first_name(&setting)?;
            let summary = format!(
                "It comes from {name} of the provider configuration {provider}, and not from this block."
            );
            let finding = self.on(Cause::ProviderConfig, summary, object, path);
            let tracer = self.tracer.as_ref();
            let ask = |path: &Path| tracer?.sources(&Subject::setting(&object.provider, path));
            let whole = Path::attribute(name.clone());
            // One unknown tag makes the provider drop all the defaults, so it is the cause for each.
            let unknown = tracer.and_then(|it| {
                it.origins(&Subject::setting(&object.provider, &whole).only_unknown())
            });
            let unknown = unknown.filter(|it| !it.unknowns().is_empty());
            let origins = unknown.or_else(|| ask(&setting)).or_else(|| ask(&whole));
            let unknowns = starts(origins.iter().flat_map(Origins::unknowns));
            let summary = if unknowns.is_empty() {
                finding.summary.clone()
            } else {
                format!(
                    "{} That is known only after apply, because of {unknowns}.",
                    finding.summary
                )
            };
            let key = if unknowns.is_empty() {
                format!("{provider} {setting}")
            } else {
                unknowns.clone()
            };
            let finding = Finding {
                summary,
                basis: Basis::Shared(key),
                source: origins
                    .as_ref()
                    .and_then(|it| it.places().into_iter().next())
                    .or(finding.source.clone()),
                ..finding
            };
            let fix = if unknowns.is_empty() {
                format!(
                    "If that is not meant, undo the edit to {name}, which reaches every object of this provider."
                )
            } else {
                format!(
                    "Give {name} only values that are known while planning, such as that of a time_static resource."
                )
            };
            return Some(finding.with_origins(origins, false).with_fix(fix, CONFIRM_NO_CHANGE));
        }
        let is_given = upstream.origins.as_ref().is_some_and(|it| !it.root().is_entry());
        let was_blank = value_at(&object.previous, path).is_none_or(|it| it.is_null());
        let type_name = &object.address.instance.resource.type_name;
        let version = self
            .context
            .environment
            .provider_versions
            .get(&object.provider.source)
            .map_or(String::new(), |it| format!(" {it}"));
        let (cause, summary, fix) = match planned {
            _ if is_given => return None,
            None if was_blank => return None,
            None => (Cause::ConfigChanged, "The configuration doesn't set it, so the plan removes it. An edit dropped it, or an apply stored a change made by hand.".to_owned(), UNDO),
            Some(_) if remainder.is_new_to_the_state(path) => (
                Cause::ProviderDefault,
                format!("The provider release that wrote the state had no such attribute, and {}{version} gives it a default. Nobody edited it.", object.provider.source.name),
                "See the provider's upgrade notes. Until the change suits you, stay with the earlier release.",
            ),
            Some(_) if self.is_a_setting(object, path) => (
                Cause::ProviderConfig,
                format!("This block doesn't set it, so it is the provider's: {provider} has a setting of that name, which comes from its environment."),
                "Check the environment variables and the profile that the provider reads, or set it in the provider block.",
            ),
            Some(_) if was_blank => (
                Cause::ProviderDefault,
                "The state has no value for it, as after an import or a provider's upgrade, so the provider plans its default.".into(),
                "Nobody edited it. If it only updates the object, apply it.",
            ),
            Some(_) => (
                Cause::ConfigChanged,
                "The configuration doesn't set it, so the provider plans its default. An argument was removed, or the provider's default has changed.".into(),
                "To keep the live value, configure it.",
            ),
        };
        let finding = self.on(cause, summary, object, path).with_fix(fix, CONFIRM_NO_CHANGE);
        Some(match cause {
            Cause::ProviderConfig => {
                finding.suspected().resting_on(Basis::Shared(format!("{provider} {path}")))
            }
            Cause::ProviderDefault => {
                finding.resting_on(Basis::Shared(format!("{type_name} {path}")))
            }
            _ if upstream
                .origins
                .as_ref()
                .is_some_and(|it| it.root().source == Source::Provider) =>
            {
                finding.resting_on(Basis::alike(object, path))
            }
            _ => finding,
        })
    }

    /// Whether the provider has a setting with this attribute's name, such as `region` or `project`.
    fn is_a_setting(&self, object: &Instance, path: &Path) -> bool {
        let schemas =
            self.plan.scopes.as_ref().and_then(|it| it.catalog().get(&object.provider.source));
        match (&path.0[..], schemas) {
            ([Step::Attribute(name)], Some(schemas)) => {
                schemas.provider().block.attributes.contains(name)
            }
            _ => false,
        }
    }

    pub(super) fn provider_setting(&mut self, object: &Instance, path: &Path) -> Option<Value> {
        self.settings.of(self.tracer.as_ref()?, &object.provider)?.part(path)
    }

    /// Whether an `import` block names it, or the state lacks a default that any apply would have stored.
    fn may_be_imported(&self, object: &Instance) -> bool {
        let imports = self.plan.inputs.iter().flat_map(|it| &it.config.module.imports);
        let lacks_default = object.planned.iter().flat_map(Value::steps).any(|(step, planned)| {
            let was_null =
                object.previous.as_ref().and_then(|it| it.child(&step)).is_some_and(Value::is_null);
            was_null
                && planned.is_known()
                && !planned.is_null()
                && is_unset(object, &Path(vec![step]))
        });
        lacks_default || imports.into_iter().any(|it| it.resource == object.address.instance.path())
    }
}
