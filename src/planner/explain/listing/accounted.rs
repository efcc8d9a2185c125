//! Tells which listed objects need no finding: those that this state manages, by their own type or another, those that
//! it only reads, and those that the cloud makes by itself.

use std::collections::{HashMap, HashSet};

use super::super::attributes::is_computed_only;
use super::super::lookup::{for_each_text, is_generated_id, is_identifying};
use super::requests::type_of;
use crate::base::equivalence::{fingerprint, is_blank};
use crate::base::schema::Schema;
use crate::base::value::Value;
use crate::planner::plan::{Instance, Plan};
use crate::provider::Listed;

/// How AWS names what it makes by itself, by type. A `*` at the end stands for any text.
const MADE_BY_THE_CLOUD: [(&str, &str); 9] = [
    ("aws_security_group", "default"),
    ("aws_db_subnet_group", "default"),
    ("aws_db_subnet_group", "default-vpc-*"),
    ("aws_iam_role", "AWSServiceRoleFor*"),
    ("aws_iam_role", "AWSReservedSSO_*"),
    ("aws_iam_role_policy_attachment", "Role: AWSServiceRoleFor*"),
    ("aws_kms_alias", "alias/aws/*"),
    ("aws_cloudwatch_log_group", "/aws/lambda/*"),
    ("aws_cloudwatch_log_group", "RDSOSMetrics"),
];
/// These parts of an identity say where an object is, and not which it is.
const PLACES: [&str; 4] = ["account_id", "region", "project", "subscription_id"];
/// A resource of another type need not repeat these to be the same object.
const DECORATIONS: [&str; 5] = ["id", "description", "region", "tags", "tags_all"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Account {
    Managed,
    /// As a part of another resource, or by a resource of another type.
    ManagedOtherwise,
    OnlyRead,
    MadeByTheCloud,
}

/// A plan's instances, by what they hold.
pub struct Accounts<'a> {
    by_type: HashMap<&'a str, Vec<&'a Instance>>,
    identities: HashSet<(&'a str, u64)>,
    /// Who has this text as its own id, ARN or name.
    named: HashMap<String, Vec<&'a Instance>>,
    /// Who has it anywhere.
    holding: HashMap<String, Vec<&'a Instance>>,
    /// The ids in attributes that only a provider sets, as a network has that of its default route table.
    given: HashMap<String, Account>,
}

impl<'a> Accounts<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (mut by_type, mut named, mut holding) =
            <(HashMap<_, Vec<_>>, HashMap<_, Vec<_>>, HashMap<_, Vec<_>>)>::default();
        let (mut identities, mut given) = (HashSet::new(), HashMap::new());
        for instance in plan.instances.iter().filter(|it| it.prior.is_some()) {
            let type_name = &**type_of(instance);
            by_type.entry(type_name).or_default().push(instance);
            if !instance.is_managed() {
                continue;
            }
            identities
                .extend(instance.prior_identity.as_ref().map(|it| (type_name, fingerprint(it))));
            for_each_text(instance, &mut |path, text, _| {
                holding.entry(text.to_owned()).or_default().push(instance);
                if path.0.len() == 1 && is_identifying(path) {
                    named.entry(text.to_owned()).or_default().push(instance);
                } else if is_generated_id(text) && is_computed_only(instance, path) {
                    let comes_with_it = ["default_", "main_", "root_", "primary_"]
                        .iter()
                        .any(|it| path.to_string().starts_with(it));
                    given.insert(
                        text.to_owned(),
                        if comes_with_it {
                            Account::MadeByTheCloud
                        } else {
                            Account::ManagedOtherwise
                        },
                    );
                }
            });
        }
        Self { by_type, identities, named, holding, given }
    }

    /// Going by the listing alone.
    pub fn of_listed(&self, type_name: &str, listed: &Listed) -> Option<Account> {
        let same_type = || self.by_type.get(type_name).into_iter().flatten();
        let has_no_identity =
            |it: &&&Instance| it.prior_identity.as_ref().is_none_or(Value::is_null);
        let keys = keys(listed);
        if self.identities.contains(&(type_name, fingerprint(&listed.identity)))
            || same_type()
                .filter(|it| it.is_managed())
                .filter(has_no_identity)
                .any(|it| resembles(it, listed))
        {
            Some(Account::Managed)
        } else if let [key] = keys[..]
            && self
                .named
                .get(key)
                .into_iter()
                .flatten()
                .any(|it| is_same_object(it, type_name, key))
        {
            Some(Account::ManagedOtherwise)
        } else if same_type().any(|it| !it.is_managed() && resembles(it, listed)) {
            Some(Account::OnlyRead)
        } else if let Some(account) = keys
            .iter()
            .filter(|it| !self.named.contains_key(**it))
            .find_map(|it| self.given.get(*it))
        {
            Some(*account)
        } else if is_named_by_the_cloud(type_name, listed) || self.is_zones_own_record(listed) {
            Some(Account::MadeByTheCloud)
        } else {
            None
        }
    }

    /// Whether the type's name has that of a managed one in it, as a rule's has its group's. Such an object is worth
    /// reading for [`Self::of_part`].
    pub fn may_be_a_part(&self, type_name: &str) -> bool {
        let words: HashSet<&str> = type_name.split('_').collect();
        self.by_type.keys().filter(|it| **it != type_name).any(|other| {
            other.split('_').all(|it| words.contains(it) || it == "default")
                || is_named_after(other, type_name)
        })
    }

    /// Going by the object as it was read.
    pub fn of_part(&self, type_name: &str, object: &Value, schema: &Schema) -> Option<Account> {
        if self.is_default_rule(type_name, object) || is_default_routing(type_name, object) {
            return Some(Account::MadeByTheCloud);
        }
        let is_argument = |name: &str| {
            !DECORATIONS.contains(&name)
                && schema.block.attributes.get(name).is_some_and(|it| it.required || it.optional)
        };
        let fields =
            object.fields()?.iter().filter(|(name, it)| is_argument(name) && !is_blank(it));
        let arguments: Vec<&Value> = fields.map(|(_, it)| it).collect();
        let texts = || arguments.iter().filter_map(|it| it.as_str());
        let mut parents = texts().filter_map(|it| self.named.get(it)).flatten();
        if parents.any(|it| configures_inline(it, type_name)) {
            return Some(Account::ManagedOtherwise);
        }
        // An older type for the same thing: it names the same parent, and has all the same values under other names.
        let mut siblings = texts()
            .filter(|it| self.named.contains_key(*it))
            .filter_map(|it| self.holding.get(it))
            .flatten();
        let says_the_same = |sibling: &&Instance| {
            let mut held = HashSet::new();
            sibling.config.iter().for_each(|it| gather_leaves(it, &mut held));
            let is_same_direction = ["ingress", "egress"].iter().all(|it| {
                !type_name.contains(it) || held.contains(&fingerprint(&Value::string(it)))
            });
            **type_of(sibling) != *type_name
                && is_same_direction
                && arguments.iter().all(|it| held.contains(&fingerprint(it)))
        };
        (arguments.len() > 1 && siblings.any(says_the_same)).then_some(Account::ManagedOtherwise)
    }

    /// A group that the cloud made comes with two rules: all traffic out, and all traffic in from the group itself.
    fn is_default_rule(&self, type_name: &str, rule: &Value) -> bool {
        let text = |name| rule.get(name).and_then(Value::as_str);
        let Some(group) = text("security_group_id") else { return false };
        let is_from_itself =
            text("referenced_security_group_id").is_some_and(|it| it.ends_with(group));
        !self.named.contains_key(group)
            && text("ip_protocol") == Some("-1")
            && (type_name.contains("egress") || is_from_itself)
    }

    /// The NS and SOA records that a zone is made with.
    fn is_zones_own_record(&self, listed: &Listed) -> bool {
        let text = |name| listed.identity.get(name).and_then(Value::as_str);
        let is_apex = |zone: &&Instance| {
            let name = zone.prior.as_ref().and_then(|it| it.get("name")?.as_str());
            name.zip(text("name"))
                .is_some_and(|(a, b)| a.trim_end_matches('.') == b.trim_end_matches('.'))
        };
        let mut zones = text("zone_id").and_then(|it| self.named.get(it)).into_iter().flatten();
        text("type") == Some("SOA") || text("type") == Some("NS") && zones.any(is_apex)
    }
}

/// The texts of the identity that say which object it is.
pub fn keys(listed: &Listed) -> Vec<&str> {
    let fields = listed.identity.fields().into_iter().flat_map(|it| it.iter());
    fields
        .filter(|(name, _)| !PLACES.contains(&&***name))
        .filter_map(|(_, it)| it.as_str())
        .collect()
}

/// Whether `type_name` is a longer form of `other`, as `aws_sns_topic_policy` is of `aws_sns_topic`.
pub fn is_named_after(type_name: &str, other: &str) -> bool {
    type_name.strip_prefix(other).is_some_and(|it| it.starts_with('_'))
}

/// Whether an instance of another type that has this key manages the listed object. A topic's policy is listed under
/// the topic's ARN, but managing the policy is not managing the topic; and a role and a user may share a name.
fn is_same_object(instance: &Instance, listed_type: &str, key: &str) -> bool {
    let own_type = type_of(instance);
    let is_unique = is_generated_id(key) || key.starts_with("arn:") || key.contains("://");
    **own_type != *listed_type
        && !is_named_after(own_type, listed_type)
        && (is_unique || is_named_after(listed_type, own_type))
}

/// Whether a listed object is this instance, which has no identity: the identity's fields equal the attributes of the
/// same names, or the display name is its id.
fn resembles(instance: &Instance, listed: &Listed) -> bool {
    let Some(object) = &instance.prior else { return false };
    let fields = listed.identity.fields().into_iter().flat_map(|it| it.iter());
    let shared: Vec<_> = fields
        .filter(|(_, it)| !it.is_null())
        .filter_map(|(name, it)| Some((name, object.get(name)?.surely_equals(it))))
        .collect();
    shared.iter().any(|(name, _)| !PLACES.contains(&&***name))
        && shared.iter().all(|(_, agrees)| *agrees)
        || object.get("id").and_then(Value::as_str) == Some(&listed.display_name)
}

fn is_named_by_the_cloud(type_name: &str, listed: &Listed) -> bool {
    let name = listed.display_name.as_str();
    MADE_BY_THE_CLOUD.iter().filter(|it| it.0 == type_name).any(|(_, pattern)| {
        match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == *pattern,
        }
    })
}

/// Every route table has a local route, and a network's main table is associated with no subnet or gateway.
fn is_default_routing(type_name: &str, object: &Value) -> bool {
    let text = |name| object.get(name).and_then(Value::as_str).unwrap_or_default();
    match type_name {
        "aws_route" => text("gateway_id") == "local",
        "aws_route_table_association" => {
            text("subnet_id").is_empty() && text("gateway_id").is_empty()
        }
        _ => false,
    }
}

/// Whether the parent's own block lists such parts, as `ingress` blocks do for `…_ingress_rule`. One that is not in the
/// list then shows as the parent's drift.
fn configures_inline(parent: &Instance, part_type: &str) -> bool {
    let fields = parent.config.iter().filter_map(Value::fields).flat_map(|it| it.iter());
    let mut lists = fields
        .filter(|(_, it)| it.items().is_some_and(|it| it.iter().any(|it| it.fields().is_some())));
    lists.any(|(name, _)| {
        name.rsplit('_')
            .next()
            .is_some_and(|last| part_type.rsplit('_').take(2).any(|it| it == last))
    })
}

fn gather_leaves(value: &Value, found: &mut HashSet<u64>) {
    found.insert(fingerprint(value));
    value.children().for_each(|it| gather_leaves(it, found));
}
