//! Policies, attachments and role bindings.

use planscope::planner::plan::Action;
use planscope::planner::team::Team;
use serde_json::{Value as Json, json};

use super::{all, change, doing, judged, one};

fn policy(statements: Json) -> Json {
    json!({"policy": json!({"Version": "2012-10-17", "Statement": statements}).to_string()})
}

/// A statement on `arn:b/*`, with these elements in place of its own.
fn statement(effect: &str, elements: &Json) -> Json {
    let mut statement = json!({"Effect": effect});
    for (name, usual) in [("Action", "s3:GetObject"), ("Resource", "arn:b/*")] {
        if elements.get(format!("Not{name}")).is_none() {
            statement[name] = json!(usual);
        }
    }
    statement.as_object_mut().unwrap().extend(elements.as_object().unwrap().clone());
    statement
}

#[test]
fn a_wider_allow_and_a_narrower_deny_are_risks_and_the_reverse_is_not() {
    let test =
        |operator: &str, values: Json| json!({"Condition": {operator: {"aws:SourceVpc": values}}});
    for (narrow, wide, gained) in [
        (json!({}), json!({"Action": "s3:Get*"}), "s3:Get* on arn:b/*"),
        (json!({}), json!({"Action": ["s3:GetObject", "s3:PutObject"]}), "s3:PutObject on arn:b/*"),
        (json!({}), json!({"Resource": "*"}), "s3:GetObject on *"),
        (json!({}), json!({"NotAction": "iam:*"}), "all but iam:* on arn:b/*"),
        (
            json!({"NotAction": ["iam:*", "kms:*"]}),
            json!({"NotAction": "iam:*"}),
            "all but iam:* on arn:b/*",
        ),
        (
            json!({"Principal": {"AWS": "a"}}),
            json!({"Principal": {"AWS": ["a", "b"]}}),
            "s3:GetObject on arn:b/* for b",
        ),
        (test("StringEquals", json!("a")), json!({}), "s3:GetObject on arn:b/*"),
        (
            test("StringEquals", json!("a")),
            test("StringEquals", json!(["a", "b"])),
            "s3:GetObject on arn:b/*",
        ),
        (
            test("StringLike", json!("a/main")),
            test("StringLike", json!("a/*")),
            "s3:GetObject on arn:b/*",
        ),
        (
            test("StringNotEquals", json!(["a", "b"])),
            test("StringNotEquals", json!("a")),
            "s3:GetObject on arn:b/*",
        ),
    ] {
        let found = |effect, before, after| {
            one(
                "aws_iam_policy",
                policy(statement(effect, before)),
                policy(statement(effect, after)),
            )
        };
        assert_eq!(
            found("Allow", &narrow, &wide),
            format!("permissions: allows {gained}"),
            "{wide}"
        );
        assert_eq!(found("Allow", &wide, &narrow), "", "{wide}");
        assert_eq!(
            found("Deny", &wide, &narrow),
            format!("permissions: no longer denies {gained}"),
            "{wide}"
        );
        assert_eq!(found("Deny", &narrow, &wide), "", "{wide}");
    }
}

#[test]
fn another_spelling_of_the_same_policy_is_no_risk() {
    let allow = |it| statement("Allow", &it);
    let before = allow(
        json!({"Action": ["s3:A", "s3:B"], "Principal": {"AWS": "arn:aws:iam::123456789012:root"}}),
    );
    let split = ["S3:b", "s3:A"].map(|it| {
        allow(json!({"Sid": it, "Action": [it], "Principal": {"AWS": ["123456789012"]}}))
    });
    assert_eq!(one("aws_s3_bucket_policy", policy(before), policy(json!(split))), "");
}

#[test]
fn statements_are_listed_as_gained_and_lost_without_what_stays() {
    let before = json!([
        statement("Allow", &json!({"Action": ["s3:A", "s3:B"]})),
        statement("Deny", &json!({"Condition": {"Bool": {"aws:SecureTransport": false}}})),
        statement("Allow", &json!({"Action": "logs:*", "Resource": "*"})),
    ]);
    let after = json!([before[2], statement("Allow", &json!({"Action": ["s3:B", "s3:C"]}))]);
    let found =
        judged(vec![change("aws_iam_policy.a", policy(before), policy(after))], &Team::default());
    let [risk] = &found.risks[..] else { panic!("{found:?}") };
    assert_eq!(risk.summary, "allows s3:C on arn:b/*, and more in another statement");
    assert_eq!(risk.gained, ["Allow s3:C on arn:b/*"]);
    assert_eq!(
        risk.lost,
        ["Allow s3:A on arn:b/*", "Deny s3:GetObject on arn:b/* if Bool aws:SecureTransport false"]
    );
    assert_eq!(risk.attribute.as_ref().unwrap().to_string(), "policy");
}

#[test]
fn anyone_is_an_exposure_unless_a_condition_says_who() {
    let found = |condition: Json| {
        let public = statement("Allow", &json!({"Principal": "*", "Condition": condition}));
        one("aws_s3_bucket_policy", Json::Null, policy(public))
    };
    let allows = "permissions: allows s3:GetObject on arn:b/* for *";
    let both = format!("exposure: lets anyone use s3:GetObject on arn:b/*\n{allows}");
    assert_eq!(found(json!({})), both);
    assert_eq!(found(json!({"Bool": {"aws:SecureTransport": "true"}})), both);
    assert_eq!(found(json!({"StringEquals": {"aws:PrincipalOrgID": "o-1"}})), allows);
}

#[test]
fn deleting_a_policy_is_a_risk_only_for_its_denies() {
    let deleted =
        |effect| one("aws_s3_bucket_policy", policy(statement(effect, &json!({}))), Json::Null);
    assert_eq!(deleted("Deny"), "permissions: no longer denies s3:GetObject on arn:b/*");
    assert_eq!(deleted("Allow"), "");
}

#[test]
fn a_new_role_is_a_risk_if_it_trusts_more_than_a_service() {
    let created = |principal: Json| {
        let trust =
            policy(json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal}));
        one("aws_iam_role", Json::Null, json!({"assume_role_policy": trust["policy"]}))
    };
    assert_eq!(created(json!({"Service": "ec2.amazonaws.com"})), "");
    assert_eq!(
        created(json!({"AWS": "999999999999"})),
        "permissions: allows sts:AssumeRole for 999999999999"
    );
}

#[test]
fn a_sensitive_policy_is_judged_and_not_quoted() {
    let text = policy(statement("Allow", &json!({"Resource": "hunter2", "Principal": "*"})));
    let after = json!({"policy": format!("!{}", text["policy"].as_str().unwrap())});
    let found = judged(vec![change("aws_s3_bucket_policy.a", Json::Null, after)], &Team::default());
    assert_eq!(found.risks.len(), 2);
    assert!(!format!("{found:?}").contains("hunter2"), "{found:?}");
}

#[test]
fn an_attachment_is_a_risk_unless_it_only_shifts_to_another_index() {
    let attach = |policy: &str| json!({"role": "app", "policy_arn": policy});
    let kind = "aws_iam_role_policy_attachment";
    assert_eq!(one(kind, Json::Null, attach("admin")), "permissions: attaches admin to app");
    assert_eq!(
        one(kind, Json::Null, attach("?")),
        "permissions: attaches (known after apply) to app"
    );
    assert_eq!(one(kind, attach("admin"), Json::Null), "");
    let first = change(&format!("{kind}.a[0]"), attach("read"), attach("write"));
    let second = change(&format!("{kind}.a[1]"), attach("write"), Json::Null);
    assert_eq!(all(vec![doing(Action::DeleteThenCreate, first), second]), "");
}

#[test]
fn a_role_that_someone_has_on_another_bucket_is_still_new_on_this_one() {
    let member =
        |bucket: &str| json!({"bucket": bucket, "role": "roles/viewer", "member": "allUsers"});
    let found = all(vec![
        change("google_storage_bucket_iam_member.a", member("a"), member("a")),
        change("google_storage_bucket_iam_member.b", Json::Null, member("b")),
    ]);
    assert_eq!(
        found,
        "exposure: lets anyone use roles/viewer\npermissions: grants roles/viewer to allUsers"
    );
}

#[test]
fn other_providers_policies_are_compared_the_same_way() {
    let bindings = |members: Json| json!({"policy_data": json!({"bindings": [{"role": "roles/owner", "members": members}]}).to_string()});
    let rule = |verbs: Json, names: Json| json!({"rule": [{"api_groups": [""], "resources": ["secrets"], "verbs": verbs, "resource_names": names}]});
    let role = |not: Json| json!({"permissions": [{"actions": ["*"], "not_actions": not}]});
    let binding = |members: Json| json!({"role": "roles/owner", "members": members});
    for (kind, narrow, wide, want) in [
        (
            "google_project_iam_policy",
            bindings(json!(["user:a"])),
            bindings(json!(["user:a", "user:b"])),
            "allows roles/owner for user:b",
        ),
        (
            "google_project_iam_binding",
            binding(json!(["user:a"])),
            binding(json!(["user:a", "user:b"])),
            "grants roles/owner to user:b",
        ),
        (
            "kubernetes_role_v1",
            rule(json!(["get"]), json!([])),
            rule(json!(["*"]), json!([])),
            "allows * on secrets",
        ),
        (
            "kubernetes_cluster_role",
            rule(json!(["get"]), json!(["a"])),
            rule(json!(["get"]), json!([])),
            "allows get on secrets",
        ),
        (
            "azurerm_role_definition",
            role(json!(["Microsoft.Authorization/*"])),
            role(json!([])),
            "no longer denies Microsoft.Authorization/*",
        ),
    ] {
        assert_eq!(
            one(kind, narrow.clone(), wide.clone()),
            format!("permissions: {want}"),
            "{kind}"
        );
        assert_eq!(one(kind, wide, narrow), "", "{kind}");
    }
}
