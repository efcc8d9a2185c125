//! Puts each change before the checks of its type, and holds what they need to know about the rest of the plan.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::foresight::Foresight;
use super::parts::Part;
use super::rules::{self, Kind, Target};
use super::{Risk, Rule, grants, openings, policies, settings};
use crate::base::address::Name;
use crate::base::value::{Path, Value};
use crate::planner::plan::{Action, Instance, Plan};

/// The attributes by which one object refers to the object that it configures.
const IDENTIFIERS: [&str; 5] = ["id", "arn", "name", "bucket", "url"];

pub enum Verdict {
    Risk(Risk),
    /// This argument would decide it, and is not known.
    Unknown(Path),
}

pub struct Judge<'a> {
    pub plan: &'a Plan,
    pub foresight: Foresight<'a>,
    /// What each firewall lets in before the plan, by its id.
    pub firewalls: OnceCell<openings::Firewalls>,
    /// Who holds what before the plan.
    pub granted: OnceCell<grants::Granted<'a>>,
    /// The objects that are created or deleted, by each of their identifiers.
    passing: OnceCell<HashMap<&'a str, Vec<&'a Instance>>>,
    targets: RefCell<HashMap<Name, Rc<[Target]>>>,
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let (firewalls, granted, passing, targets) = Default::default();
        Self { plan, foresight: Foresight::new(plan), firewalls, granted, passing, targets }
    }

    pub fn verdicts(&self, instance: &Instance) -> Vec<Verdict> {
        if instance.action() == Action::Forget {
            return Vec::new();
        }
        let foreseen = OnceCell::new();
        let after = || foreseen.get_or_init(|| self.foresight.planned(instance)).as_ref();
        let judge = |&target: &Target| match &target.check.kind {
            Kind::Store { holds } => settings::store(instance, target, holds),
            Kind::Switch(it) => settings::switch(self, instance, target, it),
            Kind::Amount(it) => settings::amount(self, instance, target, it),
            Kind::Opening(it) => openings::judge(self, instance, after(), target, it),
            Kind::Policy { format } => policies::judge(self, instance, after(), target, *format),
            Kind::Grant(it) => grants::judge(self, instance, after(), target, it),
        };
        self.targets(instance).iter().flat_map(judge).collect()
    }

    pub fn targets(&self, instance: &Instance) -> Rc<[Target]> {
        let name = type_of(instance);
        let mut known = self.targets.borrow_mut();
        known.entry(name.clone()).or_insert_with(|| rules::targets(name).into()).clone()
    }

    /// Whether it is created or deleted along with the object that it configures, as a bucket's versioning is with the
    /// bucket. Providers name such a type after its owner's: `aws_s3_bucket_versioning`.
    pub fn follows_its_owner(&self, instance: &Instance) -> bool {
        let is_new = instance.action() == Action::Create;
        if is_new && instance.config.as_ref().is_some_and(|it| !it.is_wholly_known()) {
            return true;
        }
        let passing = self.passing.get_or_init(|| {
            let mut passing: HashMap<&str, Vec<&Instance>> = HashMap::new();
            for it in &self.plan.instances {
                let names = IDENTIFIERS.iter().filter_map(|name| passing_value(it)?.get(name));
                for name in names.filter_map(Value::as_str) {
                    passing.entry(name).or_default().push(it);
                }
            }
            passing
        });
        let is_owner = |owner: &&Instance| {
            let rest = type_of(instance).strip_prefix(&**type_of(owner));
            owner.action() == instance.action() && rest.is_some_and(|it| it.starts_with('_'))
        };
        let texts = passing_value(instance).into_iter().flat_map(Value::children);
        texts.filter_map(|it| passing.get(it.as_str()?)).flatten().any(is_owner)
    }
}

impl Verdict {
    pub fn risk(rule: Rule, instance: &Instance, part: &Part, summary: String) -> Self {
        let attribute = (!part.path.0.is_empty()).then(|| part.path.clone());
        Self::Risk(Risk::new(rule, instance, attribute, summary))
    }

    /// For a part that is unknown. There is nothing to say if the configuration leaves it to the provider.
    pub fn unknown(instance: &Instance, part: &Part) -> Vec<Self> {
        let configured = instance.config.as_ref().map(|it| it.part(&part.path));
        match configured {
            Some(value) if value.as_ref().is_none_or(Value::is_wholly_known) => Vec::new(),
            _ => vec![Self::Unknown(part.path.clone())],
        }
    }
}

pub fn type_of(instance: &Instance) -> &Name {
    &instance.address.instance.resource.type_name
}

fn passing_value(instance: &Instance) -> Option<&Value> {
    match instance.action() {
        Action::Create => instance.planned.as_ref(),
        Action::Delete => instance.prior.as_ref(),
        _ => None,
    }
}
