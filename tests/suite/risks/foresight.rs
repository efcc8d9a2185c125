//! Policies that Terraform can't show, because they name an object that is new.

use std::sync::Arc;

use async_trait::async_trait;
use planscope::base::address::{InstanceAddress, ProviderSource, ResourceMode};
use planscope::base::diagnostic::{Diagnostic, Diagnostics};
use planscope::base::schema::{Attribute, Block, NestedBlock, Nesting, Schema, Schemas};
use planscope::base::value::json::decode_plain;
use planscope::base::value::{Fields, Path, Type, Value};
use planscope::planner::plan::Mode;
use planscope::planner::risk::assess;
use planscope::planner::team::Team;
use planscope::provider::{
    Launcher, Operation, Provider, Providers, RemoteStates, Request, Response, SchemaTable,
};
use planscope::state::{RawState, State};
use serde_json::json;

use crate::scenario::{Scenario, Summary};

/// Every managed type has `name`, which forces replacement, `policy`, `policy_arn`, `role`, and a computed `id` and `arn`.
struct Aws;

fn managed() -> Block {
    let attribute = |name| {
        let computed = matches!(name, "id" | "arn");
        (name, Attribute { computed, optional: !computed, ..Attribute::of(Type::String) })
    };
    let names = ["id", "arn", "name", "policy", "policy_arn", "role"];
    Block::new(names.map(attribute).into_iter().collect(), Fields::default())
}

fn document() -> Block {
    let strings = || Attribute { optional: true, ..Attribute::of(Type::list(Type::String)) };
    let sid = Attribute { optional: true, ..Attribute::of(Type::String) };
    let inner = [("sid", sid), ("actions", strings()), ("resources", strings())];
    let block = Block::new(inner.into_iter().collect(), Fields::default());
    let statement = NestedBlock { nesting: Nesting::List, block, min_items: 0, max_items: 0 };
    let json = Attribute { computed: true, ..Attribute::of(Type::String) };
    let attributes = [("json", json), ("source_policy_documents", strings())];
    Block::new(attributes.into_iter().collect(), [("statement", statement)].into_iter().collect())
}

#[async_trait]
impl Provider for Aws {
    async fn configure(&self, _: &Value) -> Diagnostics {
        Vec::new()
    }

    async fn call(&self, Request { operation, .. }: &Request) -> Response {
        match operation {
            Operation::Upgrade { raw: RawState::Json(text), .. } => {
                let stored = decode_plain(&serde_json::from_str(text).unwrap()).unwrap();
                let object = managed().empty_value();
                Response::default()
                    .with(object.map_children(|step, it| stored.child(&step).unwrap_or(it).clone()))
            }
            Operation::Read { current, .. } => Response::default().with(current.value.clone()),
            Operation::Plan { prior, proposed, .. } => {
                let planned = proposed.map_children(|step, value| match &**step.name().unwrap() {
                    "id" | "arn" if prior.value.is_null() => Value::unknown(Type::String),
                    _ => value.clone(),
                });
                Response { requires_replace: vec![Path::attribute("name")], ..Response::default() }
                    .with(planned)
            }
            _ => Response::default(),
        }
    }

    async fn stop(&self) {}
}

#[async_trait]
impl Launcher for Aws {
    async fn schemas(&self, _: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        let schema = |block| Arc::new(Schema { version: 0, block, identity: None });
        let types = ["aws_vpc", "aws_iam_policy", "aws_iam_role_policy_attachment"];
        let resources = [
            (ResourceMode::Managed, types.map(|it| (it.into(), schema(managed()))).into()),
            (ResourceMode::Data, [("aws_iam_policy_document".into(), schema(document()))].into()),
        ];
        let provider = Some(schema(Block::new(Fields::default(), Fields::default())));
        Ok(Arc::new(SchemaTable {
            provider,
            resources: resources.into(),
            ..SchemaTable::default()
        }))
    }

    async fn launch(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(Arc::new(Self))
    }
}

#[async_trait]
impl RemoteStates for Aws {
    async fn read(
        &self,
        _: &InstanceAddress,
        _: &str,
        _: &Value,
        _: &str,
    ) -> Result<Option<State>, Diagnostic> {
        Ok(None)
    }
}

const REQUIRED: &str =
    "terraform {\n required_providers {\n aws = { source = \"hashicorp/test\" }\n }\n}\n";

/// The risks of a policy that allowed `ec2:Get` on `aws_vpc.a`, which is now replaced.
fn judged(policy: &str, more: &str) -> String {
    let main = format!(
        "{REQUIRED}resource \"aws_vpc\" \"a\" {{ name = \"new\" }}\n\
         resource \"aws_iam_policy\" \"a\" {{\n policy = {policy}\n}}\n{more}"
    );
    let module = "variable \"on\" { type = object({ arn = string, action = optional(string, \"ec2:*\") }) }\n\
        locals { statement = { Effect = \"Allow\", Action = var.on.action, Resource = var.on.arn } }\n\
        output \"json\" { value = jsonencode({ Statement = [local.statement] }) }";
    let old =
        json!({"Statement": [{"Effect": "Allow", "Action": "ec2:Get", "Resource": "arn:old"}]});
    let mut scenario = Scenario::new(&main)
        .file("policy/main.tf", module)
        .file(
            "policy.json",
            r#"{"Statement": {"Effect": "Allow", "Action": "${action}", "Resource": "${arn}"}}"#,
        )
        .stored("aws_vpc.a", json!({"name": "old", "arn": "arn:old"}))
        .stored("aws_iam_policy.a", json!({"policy": old.to_string()}));
    scenario.providers =
        scenario.runtime.block_on(async { Providers::new(Arc::new(Aws), Arc::new(Aws)) });
    let plan = scenario.plan(Mode::Normal);
    assert_eq!(plan.errors(), [""; 0]);
    assert!(
        !plan
            .object("aws_iam_policy.a")
            .planned
            .as_ref()
            .unwrap()
            .get("policy")
            .unwrap()
            .is_known()
    );
    let mut found = assess(&plan, &Team::default());
    found.uncovered.clear();
    super::lines(&found)
}

fn encoded(action: &str, resource: &str) -> String {
    format!(
        "jsonencode({{ Statement = [{{ Effect = \"Allow\", Action = {action}, Resource = {resource} }}] }})"
    )
}

#[test]
fn a_policy_is_seen_however_it_is_written() {
    let ways = [
        (encoded("\"ACTION\"", "aws_vpc.a.arn"), ""),
        ("templatefile(\"policy.json\", { action = \"ACTION\", arn = aws_vpc.a.arn })".into(), ""),
        ("<<EOF\n{\"Statement\": [{\"Effect\": \"Allow\", \"Action\": \"ACTION\", \"Resource\": \"${aws_vpc.a.arn}\"}]}\nEOF".into(), ""),
        (
            "module.policy[\"k\"].json".into(),
            "module \"policy\" {\n source = \"./policy\"\n for_each = { k = aws_vpc.a }\n on = { arn = each.value.arn, action = \"ACTION\" }\n}",
        ),
        (
            "data.aws_iam_policy_document.both.json".into(),
            "data \"aws_iam_policy_document\" \"one\" {\n count = 1\n statement {\n actions = [\"ACTION\"]\n resources = [aws_vpc.a.arn]\n }\n}\n\
             data \"aws_iam_policy_document\" \"both\" {\n source_policy_documents = data.aws_iam_policy_document.one[*].json\n}",
        ),
    ];
    for (policy, more) in ways {
        let with =
            |action| judged(&policy.replace("ACTION", action), &more.replace("ACTION", action));
        assert_eq!(with("ec2:*"), "permissions: allows ec2:* on ${aws_vpc.a.arn}", "{policy}");
        assert_eq!(with("ec2:Get"), "", "{policy}");
    }
}

#[test]
fn a_new_object_is_a_new_grant_and_is_named() {
    let more = "resource \"aws_vpc\" \"b\" { for_each = toset([\"x\"]) }\n\
        resource \"aws_iam_role_policy_attachment\" \"a\" {\n role = \"app\"\n policy_arn = aws_vpc.b[\"x\"].arn\n}";
    let found =
        judged(&encoded("\"ec2:Get\"", "[aws_vpc.a.arn, \"${aws_vpc.b[\"x\"].arn}/*\"]"), more);
    let want = "permissions: allows ec2:Get on ${aws_vpc.b[\"x\"].arn}/*\npermissions: attaches ${aws_vpc.b[\"x\"].arn} to app";
    assert_eq!(found, want);
}

#[test]
fn what_a_placeholder_cannot_stand_for_is_said_to_be_unjudged() {
    let want = "Not judged, since known only after apply: aws_iam_policy.a.policy.";
    assert_eq!(judged("aws_vpc.a.id", ""), want);
    assert_eq!(judged(&encoded("\"ec2:*\"", "split(\":\", aws_vpc.a.arn)[4]"), ""), want);
    assert_eq!(judged(&encoded("\"ec2:*\"", "timestamp()"), ""), want);
}

#[test]
fn a_secret_inside_an_unknown_policy_stays_hidden() {
    let found = judged(&encoded("sensitive(\"ec2:Secret\")", "aws_vpc.a.arn"), "");
    assert_eq!(found, "permissions: allows more, in a policy that is sensitive");
}
