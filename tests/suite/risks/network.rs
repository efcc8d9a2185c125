//! Firewalls.

use planscope::planner::plan::Action;
use serde_json::{Value as Json, json};

use super::{all, change, doing, one};

const ANYWHERE: &str = "0.0.0.0/0";

fn rule(protocol: &str, from: i32, to: i32, source: &str) -> Json {
    let list = if source.contains(':') { "ipv6_cidr_blocks" } else { "cidr_blocks" };
    json!({"protocol": protocol, "from_port": from, "to_port": to, list: [source]})
}

#[test]
fn only_traffic_that_was_not_let_in_before_is_exposed() {
    let web = [rule("tcp", 80, 443, ANYWHERE), rule("tcp", 444, 500, ANYWHERE)];
    for (added, want) in [
        (rule("tcp", 22, 22, ANYWHERE), "exposure: opens tcp 22 to 0.0.0.0/0"),
        (rule("udp", 80, 80, ANYWHERE), "exposure: opens udp 80 to 0.0.0.0/0"),
        (rule("tcp", 80, 501, "0.0.0.0/1"), "exposure: opens tcp 80-501 to 0.0.0.0/1"),
        (rule("tcp", 80, 80, "::/0"), "exposure: opens tcp 80 to ::/0"),
        (rule("-1", 0, 0, ANYWHERE), "exposure: opens all traffic to 0.0.0.0/0"),
        (rule("icmp", -1, -1, ANYWHERE), "exposure: opens all icmp to 0.0.0.0/0"),
        (rule("tcp", 22, 22, "!0.0.0.0/0"), "exposure: opens more to the internet"),
        (rule("6", 100, 500, ANYWHERE), ""),
        (rule("tcp", 22, 22, "10.0.0.0/8"), ""),
        (rule("tcp", 22, 22, "fc00::/7"), ""),
    ] {
        let group = |rules: Json| json!({"id": "sg", "ingress": rules});
        let after = group(json!([web[0], web[1], added]));
        assert_eq!(one("aws_security_group", group(json!(web)), after), want, "{added}");
    }
    let egress = json!({"egress": [rule("-1", 0, 0, ANYWHERE)]});
    assert_eq!(one("aws_security_group", Json::Null, egress), "");
}

#[test]
fn a_rule_that_shifts_to_another_index_opens_nothing() {
    let standalone = |group: &str, port| {
        let mut it = rule("tcp", port, port, ANYWHERE);
        (it["type"], it["security_group_id"]) = (json!("ingress"), json!(group));
        it
    };
    let shifted = |group| {
        let first =
            change("aws_security_group_rule.a[0]", standalone("sg", 80), standalone(group, 443));
        all(vec![
            doing(Action::DeleteThenCreate, first),
            change("aws_security_group_rule.a[1]", standalone("sg", 443), Json::Null),
        ])
    };
    assert_eq!(shifted("sg"), "");
    assert_eq!(shifted("another"), "exposure: opens tcp 443 to 0.0.0.0/0");
}

#[test]
fn google_and_azure_spell_it_their_own_way() {
    let firewall = |direction, ports: Json| json!({"direction": direction, "source_ranges": [ANYWHERE], "allow": [{"protocol": "tcp", "ports": ports}]});
    let google = |after| one("google_compute_firewall", firewall("INGRESS", json!(["443"])), after);
    assert_eq!(
        google(firewall("INGRESS", json!(["443", "8000-8080"]))),
        "exposure: opens tcp 8000-8080 to 0.0.0.0/0"
    );
    assert_eq!(google(firewall("INGRESS", json!([]))), "exposure: opens all tcp to 0.0.0.0/0");
    assert_eq!(google(firewall("EGRESS", json!([]))), "");

    let group = |access: [&str; 2]| {
        let rule = |access, port| json!({"direction": "Inbound", "access": access, "protocol": "*", "source_address_prefix": "Internet", "destination_port_range": port});
        json!({"security_rule": [rule(access[0], "3389"), rule(access[1], "*")]})
    };
    let found =
        one("azurerm_network_security_group", group(["Deny", "Deny"]), group(["Allow", "Deny"]));
    assert_eq!(found, "exposure: opens port 3389 to Internet");
}
