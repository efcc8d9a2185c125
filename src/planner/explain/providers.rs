//! What a provider's configuration does to its objects: where it looks for them, and what it adds to them.

use std::collections::HashMap;

use super::attributes::first_name;
use super::origin::starts;
use super::remainder::stored;
use crate::base::address::ProviderAddress;
use crate::base::equivalence::same;
use crate::base::value::{Path, Value};
use crate::planner::origins::{Origins, Subject, Tracer};
use crate::planner::plan::{Instance, Plan};

/// The settings of each provider configuration, worked out once. `None` for one that has no block.
#[derive(Default)]
pub struct Settings(HashMap<ProviderAddress, Option<Value>>);

/// A reason to think that a read looked in another place than the last apply did.
pub struct Doubt {
    pub text: String,
    pub fix: String,
    pub origins: Option<Origins>,
    /// The same for all objects with this reason.
    pub key: String,
    /// The object has another provider configuration now. Otherwise its configuration is not wholly known.
    pub is_switched: bool,
}

impl Settings {
    pub fn of(&mut self, tracer: &Tracer<'_>, provider: &ProviderAddress) -> Option<Value> {
        let find =
            || tracer.sources(&Subject::setting(provider, &Path::default()))?.root().value.clone();
        self.0.entry(provider.clone()).or_insert_with(find).clone()
    }

    pub fn doubt(
        &mut self,
        plan: &Plan,
        tracer: &Tracer<'_>,
        instance: &Instance,
    ) -> Option<Doubt> {
        let (now, settings) = (&instance.provider, self.of(tracer, &instance.provider));
        let before =
            stored(plan, instance).map(|it| &it.provider).filter(|it| name(it) != name(now));
        if let Some(before) = before
            && !self.of(tracer, before).zip(settings.as_ref()).is_some_and(|(a, b)| same(&a, b))
        {
            let (before, now) = (name(before), name(now));
            return Some(Doubt {
                text: format!(
                    "The state has it under the provider configuration {before}, and it is now read through {now}, which may be another account or region."
                ),
                fix: format!(
                    "If it should stay where it is, give it {before} again. To move it, destroy it through {before} first: this plan leaves the original behind, with nothing managing it."
                ),
                origins: tracer.sources(&Subject::setting(&instance.provider, &Path::default())),
                key: format!("{before} to {now}"),
                is_switched: true,
            });
        }
        // Default tags and labels go into objects, and play no part in finding them.
        let (step, _) = settings.as_ref()?.steps().find(|(step, it)| {
            !it.is_wholly_known() && step.name().is_some_and(|it| !it.starts_with("default_"))
        })?;
        let path = Path(vec![step]);
        let origins = tracer.origins(&Subject::setting(now, &path).only_unknown())?;
        let (now, start) = (name(now), starts(origins.unknowns()));
        Some(Doubt {
            text: format!("The provider configuration {now} is incomplete: its {} is known only after apply, so the read was made without it. That begins at {start}.", first_name(&path)?),
            fix: "Apply what the setting waits for first, with -target, and plan again. Don't apply this plan as it is.".into(),
            origins: Some(origins),
            key: now,
            is_switched: false,
        })
    }
}

/// As a `provider` argument spells it, after its module: `aws.security`.
pub fn name(provider: &ProviderAddress) -> String {
    let alias = provider.alias.as_ref().map_or(String::new(), |it| format!(".{it}"));
    format!("{}{}{alias}{}", provider.module.prefix(), provider.source.name, provider.key)
}
