//! Runs the planner on a recording. Its files and providers are all in memory, so it can reach nothing outside.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use super::{Recording, StoredOptions, damaged};
use crate::base::address::{Name, ProviderSource};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::host::Host;
use crate::base::value::{Marks, Type, Value, json};
use crate::lang::config::{Assignment, CoreVersion, InputValue};
use crate::planner::plan::{
    self, Inputs, Loader, Mode, Options, Plan, PlanRequest, Progress, RunContext,
};
use crate::provider::{Providers, is_not_recorded};
use crate::session::saved_plan::SavedPlan;
use crate::session::workspace::Invocation;
use crate::state::State;

/// Gives the variables to module sources that use them.
const VARIABLE_FILE: &str = "recorded.tfvars.json";

pub struct Replay {
    name: String,
    recording: Recording,
    options: Options,
    loaded: OnceLock<Loaded>,
}

type Loaded = Result<(Arc<Inputs>, Arc<Providers>), Diagnostics>;

impl Replay {
    pub fn new(name: &str, recording: Recording) -> Result<Self, Diagnostic> {
        let options = options(&recording.options);
        let options = options.ok_or_else(|| damaged(name, "has options that can't be read"))?;
        Ok(Self { name: name.into(), recording, options, loaded: OnceLock::new() })
    }

    /// Plans from the recorded files and responses. If those don't suffice, it gives the stored result with a note.
    pub async fn plan(&self, request: &PlanRequest, progress: &Arc<Progress>) -> Plan {
        let options = &request.options;
        let (mut plan, gap) = match self.loaded() {
            Ok((inputs, providers)) => {
                let plan = plan::run(inputs, providers, request, progress).await;
                if plan.diagnostics.iter().any(is_not_recorded) {
                    (plan, Some("it lacks an answer that the planner needs".to_owned()))
                } else {
                    (plan, None)
                }
            }
            Err(diagnostics) => {
                let first = diagnostics.iter().find(|it| it.is_error());
                let gap = first.map(|it| format!("its inputs don't load ({it})"));
                (Plan::failed(options, diagnostics.clone()), gap)
            }
        };
        if let Some(gap) = gap
            && request.overrides.is_empty()
            && let Some(stored) = self.stored(options)
        {
            plan = stored;
            let note = format!(
                "This is the result stored by planscope {}. The recording can't be planned again: \
                 {gap}.",
                self.recording.made_by
            );
            plan.notes.insert(0, note);
        }
        let Recording { notes, root, workspace, backend, flavor, core_version, .. } =
            &self.recording;
        plan.notes.extend_from_slice(notes);
        plan.context = RunContext {
            directory: Some(root.clone()),
            workspace: Some(workspace.clone()),
            backend: backend.clone(),
            tool: Some(format!("{} {}", flavor.program(), core_version.version)),
        };
        plan
    }

    /// The finished plan that the recording holds, if it was made with exactly these options.
    fn stored(&self, options: &Options) -> Option<Plan> {
        let recorded = self.options.in_mode(options.mode);
        if *options != (Options { parallelism: options.parallelism, ..recorded }) {
            return None;
        }
        let text = self.recording.results.get(options.mode.name())?.get();
        let saved = SavedPlan::parse(&self.name, text.as_bytes(), Some(options.mode)).ok()?;
        Some(Plan { options: options.clone(), ..saved.into_plan() })
    }

    fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| {
            Ok((self.load()?, Providers::replay(self.recording.responses.clone())?))
        })
    }

    fn load(&self) -> Result<Arc<Inputs>, Diagnostics> {
        let Recording { root, cwd, home, clock, flavor, data_dir, workspace, .. } = &self.recording;
        let variables = self.variables()?;
        let known = variables.iter().filter(|(_, it)| it.value.is_known());
        let known = Value::object(known.map(|(name, it)| (name.clone(), it.value.clone())));
        let mut files = self.recording.files.clone();
        files.add_file(
            VARIABLE_FILE.as_ref(),
            json::encode_plain(&known).to_string().as_bytes().into(),
        );
        let host = Host {
            files: Arc::new(files),
            root: root.clone(),
            cwd: cwd.clone(),
            home: home.clone(),
            now: *clock,
            flavor: *flavor,
        };
        let core_version = self.core_version().clone();
        let loader = Loader {
            data_dir: data_dir.clone(),
            assignments: vec![Assignment::File(VARIABLE_FILE.into())],
            recorded_variables: Some(variables),
            ..Loader::new(host, move || core_version.clone())
        };
        let loaded = loader.load()?;
        let state = self.recording.state.as_ref().map_or("", |it| it.get());
        let state = State::parse(&format!("The state in {}", self.name), state.as_bytes())?;
        Ok(loaded.with_state(state.into(), workspace.as_str().into()))
    }

    /// An ephemeral variable was left out, and is unknown.
    fn variables(&self) -> Result<BTreeMap<Name, InputValue>, Diagnostic> {
        let variables = self.recording.variables.iter().map(|(name, stored)| {
            let value = stored.given.as_ref().map(|it| json::decode(it, &Type::Dynamic));
            let value = value.unwrap_or(Ok(Value::dynamic()));
            let value = value.map_err(|_| damaged(&self.name, &format!("has a bad var.{name}")))?;
            Ok((
                name.as_str().into(),
                InputValue {
                    value: value.marked(if stored.masked { Marks::MASKED } else { Marks::NONE }),
                    origin: stored.origin.clone(),
                    span: None,
                    lines: stored.lines.clone().map(Arc::new),
                    overridden: stored.overridden.clone(),
                },
            ))
        });
        variables.collect()
    }

    pub fn title(&self) -> &str {
        &self.recording.title
    }

    pub fn workspace(&self) -> &str {
        &self.recording.workspace
    }

    pub fn options(&self) -> Options {
        self.options.clone()
    }

    /// `None` if they no longer load.
    pub fn inputs(&self) -> Option<Arc<Inputs>> {
        Some(self.loaded().as_ref().ok()?.0.clone())
    }

    pub fn providers(&self) -> Option<Arc<Providers>> {
        Some(self.loaded().as_ref().ok()?.1.clone())
    }

    pub fn provider_versions(&self) -> BTreeMap<ProviderSource, String> {
        let parsed = |(source, version): (&String, &String)| {
            Some((ProviderSource::parse(source, "").ok()?, version.clone()))
        };
        self.recording.provider_versions.iter().filter_map(parsed).collect()
    }

    pub fn invocation(&self) -> &Invocation {
        &self.recording.invocation
    }

    pub fn core_version(&self) -> &CoreVersion {
        &self.recording.core_version
    }

    pub fn recorded_at(&self) -> jiff::Timestamp {
        self.recording.clock
    }
}

fn options(stored: &StoredOptions) -> Option<Options> {
    fn parsed<T: FromStr>(texts: &[String]) -> Option<Vec<T>> {
        texts.iter().map(|text| text.parse().ok()).collect()
    }
    let StoredOptions { mode, targets, excludes, replace } = stored;
    Some(Options {
        targets: parsed(targets)?,
        excludes: parsed(excludes)?,
        replace: parsed(replace)?,
        ..Options::new(Mode::from_name(mode)?)
    })
}
