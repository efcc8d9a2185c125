use std::fs;
use std::time::Duration;

use super::*;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

async fn output(session: &Session) -> String {
    let plan = session.plan(&Options::new(Mode::Normal).into(), &Arc::default()).await;
    match plan.outputs.first().and_then(|it| it.after.as_str()) {
        Some(text) if !plan.errored() => text.into(),
        _ => "error".into(),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_kind_of_input_is_watched_and_read_again() {
    let folder = tempfile::tempdir().unwrap();
    // As editors save: beside the file, then over it.
    let save = |name: &str, text: &str| {
        let (path, temporary) = (folder.path().join(name), folder.path().join("saving"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&temporary, text).unwrap();
        fs::rename(temporary, path).unwrap();
    };
    let main = "variable \"v\" { default = \"default\" }\nmodule \"m\" { source = \"./m\" }\n\
                output \"o\" { value = \"${var.v} ${module.m.o} ${file(\"data/text\")}\" }";
    save("main.tf", main);
    save("m/main.tf", "output \"o\" { value = \"one\" }");
    save("data/text", "a");
    let session = Session::workspace(Settings::new(folder.path()), Invocation::default());
    assert_eq!(output(&session).await, "default one a");
    for (name, text, want) in [
        ("m/main.tf", "output \"o\" { value = \"two\" }", "default two a"),
        ("data/text", "b", "default two b"),
        ("data/text", "c", "default two c"),
        ("data/text", "d", "default two d"),
        ("new.auto.tfvars", "v = \"set\"", "set two d"),
        ("main.tf", "output {", "error"),
        ("main.tf", main, "set two d"),
        ("terraform.tfstate", "{", "error"),
    ] {
        save(name, text);
        let event = tokio::time::timeout(DEADLINE, session.changed()).await.expect(name);
        assert_eq!(event, WatchEvent::FilesChanged);
        session.reload();
        assert_eq!(output(&session).await, want, "{name}");
    }
    session.close().await;
}
