use super::sandbox::{CONFIG, Sandbox, actions, state};

#[test]
fn modes_are_chosen_with_one_dash_or_two() {
    let sandbox = Sandbox::with_orphan();
    let (normal, destroy) =
        (["item[0] update", "item[1] delete"], ["item[0] delete", "item[1] delete"]);
    for (flags, want) in [
        ("-lock=false -input=false -no-color -parallelism 2", &normal[..]),
        ("-refresh-only", &[]),
        ("--refresh-only=true", &[]),
        ("-refresh-only -refresh-only=false", &normal),
        ("--destroy -refresh=false", &destroy),
        ("-target 'terraform_data.item[1]'", &["item[1] delete"]),
    ] {
        assert_eq!(actions(&sandbox.plan(flags)), want, "{flags}");
    }
}

#[test]
fn flags_that_terraform_refuses_are_refused() {
    let sandbox = Sandbox::with_orphan();
    for (flags, want) in [
        ("-refresh-only -refresh=false", "Incompatible"),
        ("-refresh-only -destroy", "Incompatible"),
        ("-refresh-only -replace=terraform_data.item[0]", "Incompatible"),
        ("-target=a.b -exclude=a.c", "Incompatible"),
        ("-replace=data.a.b", "only a managed resource"),
        ("-target=nonsense", "--target"),
        ("-parallelism=0", "--parallelism"),
        ("-var text", "a name, `=` and a value"),
        ("--core-version latest", "1.15.5"),
        ("-out=tfplan", "--out"),
    ] {
        sandbox.run(&format!("plan {flags}")).fails_with(want);
    }
}

#[test]
fn the_last_value_of_a_variable_wins_across_flags_and_the_environment() {
    let text = |environment: &[(&str, &str)], flags| {
        let sandbox = Sandbox::with_orphan().file("a b.tfvars", "text = \"file\"");
        let sandbox = environment.iter().fold(sandbox, |it, (name, value)| it.env(name, value));
        sandbox.plan(flags)["output_changes"]["text"]["after"].clone()
    };
    let all = [
        ("TF_VAR_text", "variable"),
        ("TF_CLI_ARGS_plan", "-out=tfplan -var-file 'a b.tfvars'"),
        ("TF_CLI_ARGS", "-var \"text=for all\""),
    ];
    assert_eq!(text(&all[..1], ""), "variable");
    assert_eq!(text(&all[..2], ""), "file");
    assert_eq!(text(&all, ""), "for all");
    assert_eq!(text(&all, "-var text=-a=b"), "-a=b");
    assert_eq!(text(&[], "-var text=early -var-file='a b.tfvars'"), "file");
    assert_eq!(text(&[], "-var-file='a b.tfvars' -var=text=late"), "late");
}

#[test]
fn a_bad_flag_in_the_environment_names_its_variable() {
    for (value, flags) in [("-bogus", ""), ("-var 'open", ""), ("-refresh=false", "-refresh-only")]
    {
        let sandbox = Sandbox::with_orphan().env("TF_CLI_ARGS_plan", value);
        sandbox.run(&format!("plan {flags}")).fails_with("TF_CLI_ARGS_plan");
    }
}

#[test]
fn chdir_moves_every_path_but_path_cwd() {
    let sandbox = Sandbox::empty()
        .file("env/main.tf", format!("{CONFIG} output \"cwd\" {{ value = basename(path.cwd) }}"))
        .file("env/a.tfvars", "text = \"same\"")
        .file("env/other.tfstate", state(&["same"]));
    let plan =
        sandbox.run("-chdir=env plan --json -var-file=a.tfvars -state=other.tfstate").ok().json();
    assert_eq!(actions(&plan), ["item[0] no-op"]);
    assert_eq!(plan["output_changes"]["cwd"]["after"], "work");
}

#[test]
fn an_unmet_required_version_says_where_the_version_came_from() {
    let sandbox = Sandbox::empty().file("main.tf", "terraform { required_version = \">= 1.9\" }");
    sandbox.run("plan").ok();
    let sandbox = sandbox.file(".terraform-version", "1.5.7\r\n");
    sandbox.run("plan").fails_with("1.5.7").fails_with(".terraform-version");
    let sandbox = sandbox.file(".terraform-version", b"\xff\xfe1\0.\x006\0.\x002\0\r\0\n\0");
    sandbox.run("plan").fails_with("1.6.2");
    sandbox.run("plan --core-version 1.9.0").ok();
    sandbox.env("PLANSCOPE_CORE_VERSION", "1.8.0").run("plan").fails_with("1.8.0");
}
