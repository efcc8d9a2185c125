//! Stores, switches and amounts.

use planscope::planner::plan::Action;
use serde_json::{Value as Json, json};

use super::{all, change, doing, one};

/// An object that has the value at a path of single blocks.
fn holding(path: &str, value: Json) -> Json {
    match path.split_once('.') {
        Some((block, rest)) => json!({ block: [holding(rest, value)] }),
        None => json!({ path: value }),
    }
}

#[test]
fn a_setting_is_a_risk_in_one_direction_only() {
    let cases = [
        (
            "aws_cloudwatch_log_group.retention_in_days",
            json!([365, 1]),
            "data_loss: retention is cut from 365 to 1",
        ),
        (
            "aws_cloudwatch_log_group.retention_in_days",
            json!([0, 3653]),
            "data_loss: retention is cut from forever to 3653",
        ),
        (
            "aws_db_instance.backup_retention_period",
            json!([7, 0]),
            "data_loss: backup retention is cut from 7 to 0",
        ),
        (
            "aws_db_instance.skip_final_snapshot",
            json!([false, true]),
            "protection: the final snapshot is turned off",
        ),
        (
            "aws_db_instance.publicly_accessible",
            json!([null, true]),
            "exposure: it gets a public address",
        ),
        (
            "aws_dynamodb_table.deletion_protection_enabled",
            json!([true, null]),
            "protection: deletion protection is turned off",
        ),
        (
            "aws_dynamodb_table.point_in_time_recovery.enabled",
            json!([true, false]),
            "data_loss: point-in-time recovery is turned off",
        ),
        (
            "aws_s3_bucket_versioning.versioning_configuration.status",
            json!(["Enabled", "Suspended"]),
            "protection: versioning is turned off",
        ),
        (
            "aws_sns_topic.kms_master_key_id",
            json!(["key", ""]),
            "protection: encryption with a KMS key is turned off",
        ),
        (
            "aws_iam_role.permissions_boundary",
            json!(["arn", null]),
            "permissions: its permissions boundary is removed",
        ),
        (
            "aws_lambda_permission.principal",
            json!([null, "*"]),
            "exposure: any AWS account can call it",
        ),
        (
            "google_pubsub_topic.message_retention_duration",
            json!(["604800s", null]),
            "data_loss: retention is cut from 604800s to none",
        ),
        (
            "google_spanner_database.version_retention_period",
            json!(["7d", "36h"]),
            "data_loss: retention is cut from 7d to 36h",
        ),
        (
            "google_storage_bucket.versioning.enabled",
            json!([true, false]),
            "protection: versioning is turned off",
        ),
        (
            "azurerm_mssql_database.long_term_retention_policy.weekly_retention",
            json!(["P1Y", "P12W"]),
            "data_loss: backup retention is cut from P1Y to P12W",
        ),
        (
            "azurerm_storage_container.container_access_type",
            json!(["private", "blob"]),
            "exposure: it is made public",
        ),
        (
            "kubernetes_storage_class_v1.reclaim_policy",
            json!(["Retain", "Delete"]),
            "protection: volumes are no longer retained",
        ),
        (
            "kubernetes_service_v1.spec.type",
            json!(["ClusterIP", "LoadBalancer"]),
            "exposure: it gets a load balancer that admits any source",
        ),
    ];
    for (at, values, want) in cases {
        let (type_name, path) = at.split_once('.').unwrap();
        let [safe, risky] = [0, 1].map(|it| holding(path, values[it].clone()));
        assert_eq!(one(type_name, safe.clone(), risky.clone()), want, "{at}");
        assert_eq!(one(type_name, risky.clone(), safe), "", "{at}");
        let mut tagged = risky.clone();
        tagged["tags"] = json!({"a": "b"});
        assert_eq!(one(type_name, risky, tagged), "", "{at}");
    }
}

#[test]
fn a_new_object_loses_nothing_but_may_expose() {
    let database = json!({"skip_final_snapshot": true, "backup_retention_period": 0, "deletion_protection": false});
    assert_eq!(one("aws_db_instance", Json::Null, database), "");
    assert_eq!(one("aws_cloudwatch_log_group", Json::Null, json!({"retention_in_days": 1})), "");
    assert_eq!(
        one("aws_lb", Json::Null, json!({"internal": false})),
        "exposure: it faces the internet"
    );
}

#[test]
fn a_new_load_balancer_faces_the_internet_unless_it_says_otherwise() {
    let mut instance = change("aws_lb.a", Json::Null, json!({"internal": "?"}));
    instance.config = change("a_b.c", Json::Null, json!({"internal": null})).config;
    assert_eq!(all(vec![instance]), "exposure: it faces the internet");
    assert_eq!(one("aws_lb", Json::Null, json!({"internal": true})), "");
}

#[test]
fn only_destroying_what_holds_data_loses_it() {
    let table = || change("aws_dynamodb_table.a", json!({"name": "a"}), json!({"name": "b"}));
    assert_eq!(
        all(vec![doing(Action::CreateThenDelete, table())]),
        "data_loss: replaced, which loses its items"
    );
    assert_eq!(
        one("google_bigquery_table", json!({"view": []}), Json::Null),
        "data_loss: deleted, which loses its rows"
    );
    assert_eq!(one("google_bigquery_table", json!({"view": [{"query": "q"}]}), Json::Null), "");
    assert_eq!(one("aws_subnet", json!({"id": "a"}), Json::Null), "");
    let protected =
        change("aws_dynamodb_table.a", json!({"deletion_protection_enabled": true}), Json::Null);
    assert_eq!(all(vec![doing(Action::Forget, protected)]), "");
}

#[test]
fn a_guard_that_goes_is_a_risk_unless_its_owner_goes_too() {
    let gone = |address, before| change(address, before, Json::Null);
    let guards = || {
        vec![
            gone(
                "aws_s3_bucket_versioning.a",
                json!({"id": "b", "bucket": "b", "versioning_configuration": [{"status": "Enabled"}]}),
            ),
            gone(
                "aws_s3_bucket_public_access_block.a",
                json!({"id": "b", "bucket": "b", "block_public_acls": true, "ignore_public_acls": true}),
            ),
        ]
    };
    assert_eq!(
        all(guards()),
        "exposure: public access is no longer blocked\nprotection: versioning is turned off"
    );
    let with = |id| [guards(), vec![gone("aws_s3_bucket.a", json!({"id": id}))]].concat();
    assert_eq!(all(with("b")), "data_loss: deleted, which loses its objects");
    assert_eq!(all(with("another")).lines().count(), 3);
}

#[test]
fn lifecycle_rules_are_paired_by_name() {
    let rules = |rules: &[(&str, &str, u32)]| {
        let rule = |&(id, status, days): &(&str, &str, u32)| json!({"id": id, "status": status, "expiration": [{"days": days}]});
        json!({"bucket": "b", "rule": rules.iter().map(rule).collect::<Vec<_>>()})
    };
    let (tmp, logs) = (("tmp", "Enabled", 1), ("logs", "Enabled", 365));
    let found = |after: &[_]| {
        one("aws_s3_bucket_lifecycle_configuration", rules(&[tmp, logs]), rules(after))
    };
    assert_eq!(found(&[logs, tmp]), "");
    assert_eq!(found(&[tmp]), "");
    assert_eq!(found(&[tmp, ("renamed", "Enabled", 365)]), "");
    assert_eq!(found(&[tmp, logs, ("new", "Disabled", 9)]), "");
    assert_eq!(
        found(&[tmp, ("logs", "Enabled", 30)]),
        "data_loss: the life of objects is cut from 365 to 30"
    );
    assert_eq!(
        found(&[tmp, logs, ("new", "Enabled", 9)]),
        "data_loss: the life of objects is cut from forever to 9"
    );

    let added = || change("aws_s3_bucket_lifecycle_configuration.a", Json::Null, rules(&[tmp]));
    assert_eq!(all(vec![added()]), "data_loss: the life of objects is cut from forever to 1");
    assert_eq!(
        all(vec![added(), change("aws_s3_bucket.a", Json::Null, json!({"bucket": "b"}))]),
        ""
    );
}

#[test]
fn an_unknown_setting_is_said_to_be_unjudged_unless_the_provider_decides_it() {
    let days = |it: Json| json!({"retention_in_days": it});
    let mut instance = change("aws_cloudwatch_log_group.a", days(json!(9)), days(json!("?")));
    let want =
        "Not judged, since known only after apply: aws_cloudwatch_log_group.a.retention_in_days.";
    assert_eq!(all(vec![instance.clone()]), want);
    instance.config = change("a_b.c", Json::Null, days(Json::Null)).config;
    assert_eq!(all(vec![instance]), "");
}

#[test]
fn a_sensitive_amount_is_judged_and_not_quoted() {
    let [before, after] = ["365", "!17"].map(|it| json!({"retention_in_days": it}));
    assert_eq!(one("aws_cloudwatch_log_group", before, after), "data_loss: retention is cut");
}
