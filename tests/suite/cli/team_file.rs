//! `.planscope.toml` and `--fail-on`, through the binary.

use super::sandbox::Sandbox;

const RULE: &str = "[[risk]]\nrule = 'ours'\naddress = 'terraform_data.*'\n";

#[test]
fn fail_on_exits_with_3_only_for_what_it_names() {
    let sandbox = Sandbox::with_orphan();
    assert_eq!(sandbox.run("why --fail-on drift,destroy").code, Some(3));
    assert_eq!(sandbox.run("why --fail-on destroy --fail-on drift").code, Some(3));
    sandbox.run("why --fail-on risk,drift,hidden").ok();
    sandbox.run("why --fail-on delete").fails_with("destroy");

    let sandbox = sandbox.file(".planscope.toml", format!("{RULE}actions = ['replace']"));
    sandbox.run("why --fail-on risk").ok();
    let sandbox = sandbox.file(".planscope.toml", format!("{RULE}actions = ['delete']"));
    assert_eq!(sandbox.run("why --fail-on risk").code, Some(3));
}

#[test]
fn a_mistake_in_the_file_is_an_error_with_its_line() {
    let sandbox = Sandbox::with_orphan().file(".planscope.toml", format!("{RULE}action = []"));
    sandbox.run("why --fail-on destroy").fails_with(".planscope.toml:4");
}
