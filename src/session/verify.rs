//! Compares our plan with the one that the user's own `terraform` or `tofu` makes.

mod differences;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use differences::{Difference, differences};

use crate::base::diagnostic::Diagnostic;
use crate::base::host::Disk;
use crate::base::task::blocking;
use crate::planner::plan::{Inputs, Options, Plan, PlanningMode};
use crate::session::saved_plan::SavedPlan;
use crate::session::workspace::{
    DEFAULT_WORKSPACE, Settings, StateSource, Tool, private_directory,
};

/// Runs the user's tool with the same options, and reads its plan. It takes no lock, and writes only to a private
/// directory that is then removed.
///
/// If the tool's `plan` fails, the result is a failed plan. `Err` means that the tool could not be run safely, or that
/// its plan could not be read.
pub async fn reference_plan(
    settings: &Settings,
    inputs: &Inputs,
    options: &Options,
) -> Result<Plan, Diagnostic> {
    refuse_side_effects(settings, inputs)?;
    let tool = settings.tool(inputs.host.flavor)?;
    let directory = private_directory()?;
    let file = directory.path().join("plan");
    let variables = settings.variable_flags().into_iter().map(OsString::from);
    let arguments = variables.chain(flags(settings, options, &file));
    let failed = format!("{} failed", tool.flavor.program());
    let outcome = if let Some(unit) = &settings.unit {
        let arguments = arguments.map(|it| it.to_string_lossy().into_owned()).collect();
        unit.run_plan(arguments).await?.map_err(|messages| Diagnostic::error(failed, messages))
    } else {
        // Providers put their sockets in TMPDIR, and can't remove them if the run is cut short.
        let start = starting_directory(&tool, settings).await;
        let run = tool.run_with_chdir(&start, &settings.root, "plan");
        run.env("TMPDIR", directory.path()).args(arguments).stdout(&failed).await.map(drop)
    };
    if let Err(mut failure) = outcome {
        failure.hint = None;
        return Ok(Plan::failed(options, failure.into()));
    }
    let variables = tool.variable_flags(settings, inputs.config.module.has_constants());
    let show = tool.run(&settings.root, "show -json").env("TMPDIR", directory.path());
    let show = show.args(variables).args([&file]);
    let name = format!("{}'s plan", tool.flavor.program());
    let shown = show.stdout("Unreadable saved plan").await?;
    Ok(SavedPlan::parse(&name, &shown, Some(options.mode))?.into_plan())
}

/// Where planscope was started, so that `path.cwd` is the same in both plans. But if a version manager chooses another
/// tool there than in the root module, it is the root module.
async fn starting_directory(tool: &Tool, settings: &Settings) -> PathBuf {
    let (tool, cwd, root) = (tool.clone(), settings.cwd.clone(), settings.root.clone());
    blocking(move || {
        // The lines after the first list the directory's providers.
        let version = |directory| Some(tool.banner(directory)?.lines().next()?.to_owned());
        let is_same_tool = || version(&cwd).is_some_and(|it| Some(it) == version(&root));
        if cwd != root && is_same_tool() { cwd } else { root }
    })
    .await
}

fn flags(settings: &Settings, options: &Options, file: &Path) -> Vec<OsString> {
    let Options {
        mode,
        targets,
        excludes,
        replace,
        parallelism,
        plans_unignored: _,
        reads_only: _,
    } = options;
    let mut flags = vec!["-lock=false".to_owned(), format!("-parallelism={parallelism}")];
    flags.extend(match mode.policy().planning {
        PlanningMode::Normal => None,
        PlanningMode::RefreshOnly => Some("-refresh-only".into()),
        PlanningMode::Destroy => Some("-destroy".into()),
    });
    flags.extend(mode.flags().skip_refresh.then(|| "-refresh=false".into()));
    flags.extend(targets.iter().map(|it| format!("-target={it}")));
    flags.extend(excludes.iter().map(|it| format!("-exclude={it}")));
    flags.extend(replace.iter().map(|it| format!("-replace={it}")));
    let with_path = |flag: &str, path: &Path| [flag.as_ref(), path.as_os_str()].join("=".as_ref());
    let state = settings.state.as_deref().map(|path| with_path("-state", path));
    flags.into_iter().map(OsString::from).chain(state).chain([with_path("-out", file)]).collect()
}

/// Fails if the tool's `plan` would have a side effect: starting a remote run, or creating a workspace.
fn refuse_side_effects(settings: &Settings, inputs: &Inputs) -> Result<(), Diagnostic> {
    let (root, workspace, flavor) = (&inputs.config.module, &*inputs.workspace, inputs.host.flavor);
    let refusal = |detail: String| Diagnostic::error("Can't verify here", detail);
    let program = flavor.program();
    if let Some(backend) =
        root.backend.as_ref().filter(|it| matches!(&*it.kind, "cloud" | "remote"))
    {
        let detail =
            format!("`{program} plan` could upload this directory and start a remote run.");
        return Err(refusal(detail).at(&backend.header).hint(
            "Compare with that service's JSON plan by eye: `planscope plan --from FILE` prints it.",
        ));
    }
    let settings = Settings { state: None, ..settings.clone() };
    match StateSource::locate(&settings, root, flavor, workspace, &Disk::new(&settings.root))? {
        StateSource::File(file)
            if workspace != DEFAULT_WORKSPACE
                && !settings.root.join(&file.name).parent().is_some_and(Path::is_dir) =>
        {
            let detail = format!("`{program} plan` would create the workspace {workspace:?}.");
            Err(refusal(detail).hint(format!("Run `{program} workspace new` first.")))
        }
        _ => Ok(()),
    }
}
