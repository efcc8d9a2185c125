use super::*;
use crate::base::address::InstanceAddress;

const STATE: &str = r#"{
  "version": 4, "terraform_version": "1.15.5", "serial": 3, "lineage": "x",
  "resources": [{
    "module": "module.m[\"a\"]", "mode": "managed", "type": "t", "name": "n",
    "provider": "provider[\"registry.terraform.io/acme/t\"].west",
    "instances": [
      {"index_key": 0, "status": "tainted", "schema_version": 2, "private": "aGk=",
       "attributes": { "text": "a \" b\\", "big": 12345678901234567890123 },
       "sensitive_attributes": [[{"type": "get_attr", "value": "tags"},
                                 {"type": "index", "value": {"value": "k", "type": "string"}},
                                 {"type": "index", "value": {"value": 1, "type": "number"}}]],
       "dependencies": ["module.m.data.d.e"]},
      {"index_key": 0, "deposed": "00c0ffee", "attributes_flat": {"id": "old"}}
    ]
  }]
}"#;

#[test]
fn every_part_of_an_object_is_read() {
    let state = State::parse("s", STATE.replace('\n', "\r\n").as_bytes()).unwrap();
    let address: InstanceAddress = r#"module.m["a"].t.n[0]"#.parse().unwrap();
    let current = &state.objects[&address.current()];
    let json = r#"{"text":"a \" b\\","big":12345678901234567890123}"#;
    assert_eq!(current.attributes, RawState::Json(json.into()));
    assert_eq!((current.tainted, current.schema_version, &*current.private), (true, 2, &b"hi"[..]));
    assert_eq!(current.sensitive_paths[0].to_string(), r#"tags["k"][1]"#);
    assert_eq!(current.dependencies[0].to_string(), "module.m.data.d.e");
    assert_eq!(current.provider.alias.as_deref(), Some("west"));
    let deposed = ObjectAddress { instance: address, deposed: Some("00c0ffee".into()) };
    assert!(matches!(state.objects[&deposed].attributes, RawState::Flat(_)));
}

#[test]
fn damage_names_the_file_and_the_cause() {
    for (text, want) in [
        (STATE[..300].to_owned(), "is cut off"),
        (format!("\u{feff}{STATE}"), "byte order mark"),
        (STATE.replace("  \"resources", "<<<<<<< HEAD\n\"resources"), "conflict marker on line 3"),
        (r#"{"version": 5, "resources": {}}"#.into(), "format version 5"),
        (r#"{"version": 3, "terraform_version": "0.11.14"}"#.into(), "written by 0.11.14"),
        (r#"{"serial": 1, "encrypted_data": "AA=="}"#.into(), "encrypted"),
        ("{}".into(), "not a state file"),
        (" \n".into(), "is blank"),
        ("resource {}".into(), "not valid JSON"),
        (STATE.replace(r#""deposed": "00c0ffee","#, ""), "t.n[0] twice"),
        (STATE.replace("\"index_key\": 0", "\"index_key\": -1"), "whole number"),
        (STATE.replace("aGk=", "!"), "not base64"),
        (r#"{"version": 4, "resources": "hunter2"}"#.into(), "string, expected a sequence"),
    ] {
        let error = State::parse("prod.tfstate", text.as_bytes()).unwrap_err();
        assert!(
            error.detail.starts_with("prod.tfstate ") && error.detail.contains(want),
            "{error}"
        );
    }
}

#[test]
fn no_bytes_are_an_empty_state() {
    assert!(State::parse("s", b"").unwrap().objects.is_empty());
}
