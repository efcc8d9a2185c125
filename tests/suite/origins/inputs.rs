//! Variables, modules and data files.

use insta::assert_snapshot;

use super::*;

const MAIN: &str = r#"variable "services" {
  type = map(object({
    size  = optional(string, "small") # size default
    days  = optional(number, 365) # days default
    note  = optional(string)
    ports = optional(set(number), [
      443, # https default
      80, # http default
    ])
    disk = optional(object({
      kind = optional(string, "ssd") # kind default
    }), {})
  }))
}
variable "owner" {
  default  = "web" # owner default
  nullable = false
}
module "service" {
  source   = "./service"
  for_each = var.services
  settings = merge(each.value, { owner = var.owner, name = each.key })
}
output "days" { value = { for name, it in module.service : name => it.settings.days } }
"#;

const SERVICE: &str = r#"variable "settings" {}
variable "spare" { default = [] } # spare default
resource "test_thing" "spare" { count = var.settings.days > 0 ? length(var.spare) : 0 }
output "settings" { value = var.settings }
"#;

const VALUES: &str = r#"services = {
  billing = { days = null } # billing
  orders = { # orders
    days = 1 # orders days
    ports = [
      9, # nine
      "7", # seven
    ]
  }
}
owner = null
"#;

fn services(values: &str) -> Traced {
    traced(Scenario::new(MAIN).file("service/main.tf", SERVICE).file("terraform.tfvars", values))
}

#[test]
fn a_part_leads_to_its_own_line_or_to_its_type_s_default() {
    for values in [VALUES.to_owned(), format!("\u{feff}{}", VALUES.replace('\n', "\r\n"))] {
        services(&values)
            .enters("module.service[\"orders\"].var.settings.days", &["orders days"])
            .enters("module.service[\"billing\"].var.settings.days", &["days default"])
            .enters("module.service[\"orders\"].settings.size", &["size default"])
            .enters("module.service[\"orders\"].var.settings.name", &["orders"])
            .enters("module.service[\"orders\"].var.settings.owner", &["owner default"])
            .enters("var.services.orders.disk.kind", &["kind default"])
            .enters("var.services.orders.note", &["orders"])
            .enters("var.services.orders.ports[0]", &["seven"])
            .enters("var.services.billing.ports[0]", &["http default"])
            .enters("output.days.orders", &["orders days"])
            .enters("module.service.for_each", &["terraform.tfvars:1"]);
    }
}

#[test]
fn copies_fold_into_one_row() {
    let traced = services(VALUES);
    let subjects = [
        "output.days.orders",
        "module.service[\"orders\"].test_thing.spare",
        "var.services.billing",
    ];
    assert_snapshot!(subjects.map(|it| traced.text(it)).join("\n"));
}

#[test]
fn a_value_that_lost_is_shown_and_is_no_origin() {
    let scenario = Scenario::new("variable \"v\" {}")
        .file("terraform.tfvars", "v = {\n  a = \"weak\"\n}")
        .file("z.auto.tfvars.json", "{\"v\": {\n\"b\": 1,\n\"a\": \"${strong}\"}}");
    let traced = traced(scenario);
    let text = traced.enters("var.v.a", &["z.auto.tfvars.json:3"]).text("var.v.a");
    assert!(
        text.lines().any(|it| it.contains("overridden: var.v.a = \"weak\"")
            && it.ends_with("terraform.tfvars:2")),
        "{text}"
    );
    assert!(!traced.text("var.v.b").contains("overridden"));
}

#[test]
fn a_value_that_lost_in_a_merge_is_shown_too() {
    let config = r#"locals {
  base = { team = "all", env = "prod" }
  tags = merge(
    local.base,
    { team = "shop", env = "prod" }, # own
  )
}"#;
    let traced = traced(Scenario::new(config));
    let text = traced.enters("local.tags.team", &["own"]).text("local.tags.team");
    let is_loser = |it: &str| it.contains("overridden: \"all\"") && it.ends_with("main.tf:2");
    assert!(text.lines().any(is_loser), "{text}");
    assert!(!traced.text("local.tags.env").contains("overridden"));
}

#[test]
fn a_file_is_not_shown_for_the_sake_of_a_harmless_part() {
    let config = r#"locals {
  text     = file("db.yaml")
  host     = yamldecode(local.text).host
  port     = yamldecode(file("db.yaml")).port
  found    = regex("db-[0-9]", file("db.yaml"))
  password = sensitive(yamldecode(file("db.yaml")).password)
}"#;
    let file = "password: hunter-two\nhost: db-1\nport: 1\n";
    let traced = traced(Scenario::new(config).file("db.yaml", file));
    for subject in ["local.host", "local.port", "local.found"] {
        let text = traced.text(subject);
        assert!(text.contains("db.yaml") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn an_instance_that_the_plan_lacks_has_no_origins() {
    let config = r#"resource "test_thing" "a" {
  for_each = { kept = "x" }
  value    = each.value
}"#;
    let traced = traced(Scenario::new(config));
    let tracer = Tracer::of(&traced.plan).unwrap();
    let has_origins = |subject: &str| tracer.origins(&subject.parse().unwrap()).is_some();
    assert!(has_origins(r#"test_thing.a["kept"]"#) && !has_origins(r#"test_thing.a["gone"]"#));
}

#[test]
fn a_decoded_file_leads_to_the_line_in_it() {
    let config = r#"locals {
  text  = file("${path.module}/teams.yaml")
  teams = { for it in yamldecode(local.text).teams : it.name => it }
  sizes = jsondecode(file("sizes.json"))
  size  = local.sizes[local.teams.b.size]
  made  = yamldecode(templatefile("teams.yaml", {})).teams[1].size
}"#;
    let scenario = Scenario::new(config)
        .file(
            "teams.yaml",
            "teams:\n  - name: a\n    size: s\n  - name: b\n    size: l # b's size\n",
        )
        .file("sizes.json", "{\n  \"s\": 1,\n  \"l\": 8\n}\n");
    let traced = traced(scenario);
    traced.enters("local.teams.b.size", &["b's size"]).enters("local.size", &["sizes.json:3"]);
    assert!(traced.text("local.size").contains("teams.yaml:5"));
    // Rendering may move a template's lines, so none is named.
    assert!(traced.text("local.made").lines().any(|it| it.ends_with(" teams.yaml")));
}

#[test]
fn no_part_of_a_secret_is_shown_on_the_way_to_it() {
    let config = r#"variable "login" {
  type      = object({ word = string, more = optional(string, "hush-4") })
  sensitive = true
}
variable "keyed" {
  default   = { hush-5 = 1 }
  sensitive = true
}
locals {
  plain = { for it in ["hush-3"] : "a" => "${it}!" }
  keys  = [for key, it in var.keyed : "${key}${it}"]
}
module "m" {
  source = "./m"
  secret = local.plain.a
}
"#;
    let scenario = Scenario::new(config)
        .file("m/main.tf", "variable \"secret\" { sensitive = true }")
        .file("terraform.tfvars", "login = { word = \"hush-1\" }")
        .file("a.auto.tfvars", "login = { word = \"hush-2\" }");
    let traced = traced(scenario);
    for subject in [
        "var.login",
        "var.login.word",
        "var.login.more",
        "module.m.var.secret",
        "local.keys",
        "local.keys[0]",
    ] {
        let text = traced.text(subject);
        assert!(text.contains("(sensitive)") && !text.contains("hush"), "{text}");
    }
}

#[test]
fn a_name_that_the_plan_lacks_gets_a_suggestion() {
    let traced = services(VALUES);
    let tracer = Tracer::of(&traced.plan).unwrap();
    for (text, hint) in [
        ("var.onwer", "owner"),
        ("var.services.orders.dyas", "days"),
        ("module.servcie.var.a", "service"),
    ] {
        let error = tracer.resolve(&text.parse().unwrap()).unwrap_err();
        assert_eq!(error.hint, Some(format!("Did you mean \"{hint}\"?")));
    }
    assert_eq!(tracer.resolve(&"module.service.var.spare".parse().unwrap()).unwrap().len(), 2);
}
