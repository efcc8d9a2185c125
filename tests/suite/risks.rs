//! Which changes are dangerous. Most cases give one object before and after; `foresight` plans whole configurations.

mod foresight;
mod network;
mod policies;
mod settings;

use planscope::base::address::{InstanceAddress, ProviderAddress, ProviderSource};
use planscope::base::source::SourceFile;
use planscope::base::value::json::decode_plain;
use planscope::base::value::{Marks, Type, Value};
use planscope::planner::plan::{Action, Change, Instance, InstanceKind, Mode, Options, Plan};
use planscope::planner::risk::{Assessment, assess};
use planscope::planner::team::Team;
use serde_json::{Value as Json, json};

/// An object's change. Null is no object; the text `?` is unknown, and a text that starts with `!` is sensitive.
fn change(address: &str, before: Json, after: Json) -> Instance {
    fn marked(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::unknown(Type::String),
            Some(text) if text.starts_with('!') => {
                Value::string(&text[1..]).marked(Marks::SENSITIVE)
            }
            _ => value.map_children(|_, it| marked(it)),
        }
    }
    let address: InstanceAddress = address.parse().unwrap();
    let name = address.resource.type_name.split('_').next().unwrap();
    let source = ProviderSource::parse(name, "registry.terraform.io").unwrap();
    let action = match (&before, &after) {
        _ if before == after => Action::NoOp,
        (Json::Null, _) => Action::Create,
        (_, Json::Null) => Action::Delete,
        _ => Action::Update,
    };
    let [prior, planned] =
        [before, after].map(|it| (!it.is_null()).then(|| marked(&decode_plain(&it).unwrap())));
    let provider = ProviderAddress::root_default(source);
    Instance {
        config: planned.clone(),
        prior,
        planned,
        change: Some(Change {
            action,
            reason: None,
            replace_paths: Vec::new(),
            causes: Vec::new(),
        }),
        ..Instance::new(address.current(), provider, InstanceKind::Desired)
    }
}

fn doing(action: Action, mut instance: Instance) -> Instance {
    instance.change.as_mut().unwrap().action = action;
    instance
}

fn judged(mut instances: Vec<Instance>, team: &Team) -> Assessment {
    instances.sort_by(|a, b| a.address.cmp(&b.address));
    assess(&Plan { instances, ..Plan::failed(&Options::new(Mode::Normal), Vec::new()) }, team)
}

/// `rule: summary` for each risk, and then the caveats.
fn lines(found: &Assessment) -> String {
    let risks = found.risks.iter().map(|it| format!("{}: {}", it.rule, it.summary));
    risks.chain(found.caveats()).collect::<Vec<_>>().join("\n")
}

fn all(instances: Vec<Instance>) -> String {
    lines(&judged(instances, &Team::default()))
}

fn one(type_name: &str, before: Json, after: Json) -> String {
    all(vec![change(&format!("{type_name}.it"), before, after)])
}

#[test]
fn a_provider_without_rules_is_named_only_if_it_has_changes() {
    let found = all(vec![
        change("cloudflare_zone.a", json!({}), Json::Null),
        change("github_team.a", json!({"name": "a"}), json!({"name": "b"})),
        change("random_id.a", json!({}), json!({})),
        change("aws_vpc.a", Json::Null, json!({})),
    ]);
    assert_eq!(found, "No built-in risk rule covers the providers cloudflare, github.");
}

#[test]
fn a_teams_rule_sees_its_attribute_inside_a_list_that_grows() {
    let text =
        "[[risk]]\nrule = 'ours'\naddress = '*'\nattribute = 'disk.size'\nreason = 'it is slow'";
    let team = Team::parse(&SourceFile::new(".planscope.toml", text)).unwrap();
    let found = |disks: Json| {
        let instance = change("aws_vpc.a", json!({"disk": [{"size": 1}]}), json!({"disk": disks}));
        lines(&judged(vec![instance], &team))
    };
    assert_eq!(found(json!([{"size": 2}])), "ours: updated: it is slow");
    assert_eq!(found(json!([{"size": 1}, {"size": 2}])), "ours: updated: it is slow");
    assert_eq!(found(json!([{"size": 1}, {"name": "b"}])), "");
    assert_eq!(found(json!([{"size": 1, "name": "a"}])), "");
}
