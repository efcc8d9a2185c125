use jiff::civil::date;

use super::*;
use crate::base::source::SourceFile;
use crate::base::value::Step;

const FIXTURE: &str = include_str!("../../../tests/fixtures/planscope-v1.toml");

fn parse(bytes: &[u8]) -> Result<Team, String> {
    Team::parse(&SourceFile::from_bytes(FILE_NAME, bytes)).map_err(|error| error.to_string())
}

#[test]
fn the_first_format_reads_whole_however_it_is_saved() {
    let windows = format!("\u{feff}{}", FIXTURE.trim_end().replace('\n', "\r\n"));
    for text in [FIXTURE, &windows] {
        let Team { mutes, risks, .. } = parse(text.as_bytes()).unwrap();
        assert_eq!((mutes.len(), risks.len()), (2, 2));
        assert_eq!((&*mutes[0].reason, mutes[0].span.line()), ("autoscaling owns it", 5));
        assert_eq!((mutes[0].until, mutes[1].until), (Some(date(2027, 6, 30)), None));
        let destroying = [Action::Delete, Action::DeleteThenCreate, Action::CreateThenDelete];
        assert_eq!((&*risks[0].rule, &risks[0].actions[..]), ("our_ledger", &destroying[..]));
        assert_eq!(risks[1].attribute, Some(Pattern::new("instance_type")));
        assert_eq!(risks[1].reason.as_deref(), Some("it restarts the machine"));
        assert!(risks[1].actions.contains(&Action::Update));
    }
}

#[test]
fn a_mute_holds_for_its_attribute_through_its_last_day() {
    let team = parse(FIXTURE.as_bytes()).unwrap();
    let is_muted = |address: &str, attribute: Option<&str>, today| {
        let attribute = attribute.map(Path::attribute);
        team.mute_for(&address.parse().unwrap(), attribute.as_ref(), today).is_some()
    };
    let (last, next) = (date(2027, 6, 30), date(2027, 7, 1));
    assert!(is_muted("aws_ecs_service.web", Some("desired_count"), last));
    assert!(!is_muted("aws_ecs_service.web", Some("desired_count"), next));
    assert!(!is_muted("aws_ecs_service.web", Some("name"), last));
    assert!(!is_muted("aws_ecs_service.web", None, last));
    assert!(is_muted("module.sandbox.a_b.c", None, next));
}

#[test]
fn addresses_match_with_or_without_their_keys() {
    let address = r#"module.app["é"].module.db.a_b.main[0]"#.parse().unwrap();
    for (pattern, want) in [
        ("*", true),
        (r#"module.app["é"].module.db.a_b.main[0]"#, true),
        (r#"module.app["é"].module.db.a_b.main"#, true),
        ("module.app.module.db.a_b.main[0]", true),
        ("module.app.*", true),
        ("module.app[*].*.main", true),
        ("module.app", true),
        (r#"module.app["é"]"#, true),
        ("*a_b.*", true),
        ("a_b.*", false),
        ("module.ap", false),
        ("*.db", false),
        (r#"module.app["x"].*"#, false),
        ("*.main[1]", false),
        ("*main*main", false),
    ] {
        assert_eq!(Pattern::new(pattern).matches_address(&address), want, "{pattern}");
    }
}

#[test]
fn an_attribute_matches_all_that_it_holds() {
    let steps = [Step::Index(0), Step::Attribute("tags".into()), Step::Key("Owner".into())];
    let path = steps.into_iter().fold(Path::attribute("disk"), |path, step| path.join(step));
    for (pattern, want) in [
        ("disk", true),
        ("disk[0].tags", true),
        ("disk.tags.Owner", true),
        (r#"disk[0].tags["Owner"]"#, true),
        ("*.Own*", true),
        ("tags", false),
        ("disk[1]", false),
        ("disk.tags.Own", false),
    ] {
        assert_eq!(Pattern::new(pattern).matches_path(&path), want, "{pattern}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let (mute, risk) = ("[[mute]]\naddress = 'a.b'\n", "[[risk]]\nrule = 'r'\naddress = 'a.b'\n");
    for (text, line, want) in [
        (mute.to_owned(), 1, "missing field `reason`"),
        (format!("{mute}reason = ' '"), 3, "blank"),
        (format!("{mute}reason = 'r'\natribute = 'x'"), 4, "unknown field `atribute`"),
        (format!("{mute}reason = 'r'\nuntil = '30/06/2027'"), 4, "must be a date"),
        (format!("{risk}actions = ['destroy']"), 4, "`delete`"),
        (format!("{risk}actions = []"), 4, "never apply"),
        ("\n[[mutes]]".into(), 2, "unknown field `mutes`"),
        ("version = 2\n[[later]]".into(), 1, "reads version 1"),
    ] {
        let error = parse(text.as_bytes()).unwrap_err();
        assert!(error.starts_with(&format!("{FILE_NAME}:{line}: ")), "{text}: {error}");
        assert!(error.contains(want), "{text}: {error}");
    }
    assert!(parse(b"\xff\xfe[\0").unwrap_err().contains("not UTF-8"));
}
