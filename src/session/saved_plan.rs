//! A plan that was made elsewhere, read from the format of `terraform show -json`.
//!
//! The file holds the result, but not how it was reached. The plan's notes tell the user what is inferred or missing.

mod file;
mod instances;
mod walk;

use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::document;
use crate::base::value::{Marks, Type, Value};
use crate::lang::config::CoreVersion;
use crate::planner::plan::{
    CheckInstance, CheckResult, CheckStatus, Mode, Options, OutputChange, Plan, mask_saved_plan,
};
use file::File;

pub struct SavedPlan {
    name: String,
    plan: Plan,
    version: Option<String>,
    made_at: Option<jiff::Timestamp>,
}

/// What is wrong with the file, worded to follow its name: "is a state, not a plan".
type ParseError = String;

impl SavedPlan {
    /// Whether this is a binary plan file, which only Terraform or OpenTofu can read: a zip archive, or a plan that
    /// OpenTofu encrypted.
    pub fn needs_tool(bytes: &[u8]) -> bool {
        #[derive(serde::Deserialize)]
        struct Encrypted {
            #[serde(rename = "encrypted_data")]
            _data: serde::de::IgnoredAny,
        }
        bytes.starts_with(b"PK") || serde_json::from_slice::<Encrypted>(bytes).is_ok()
    }

    /// Reads a JSON plan. `name` is for messages. The format doesn't record the mode, so it is inferred unless `mode`
    /// gives it. The plan has no inputs, schemas or provider calls, and its trace is inferred.
    pub fn parse(name: &str, bytes: &[u8], mode: Option<Mode>) -> Result<Self, Diagnostic> {
        let read = || {
            file::check_kind(bytes)?;
            let file: File = document::parse(bytes)?;
            let made_at = file.timestamp.as_deref().and_then(|it| it.parse().ok());
            let (plan, version) = (plan(name, &file, mode)?, file.terraform_version);
            Ok(Self { name: name.into(), plan, version, made_at })
        };
        read().map_err(|problem: ParseError| {
            Diagnostic::error("Unreadable plan", format!("{name} {problem}.")).hint(
                "Make one with `terraform plan -out=tfplan` and `terraform show -json tfplan`, \
                 or with `planscope record`.",
            )
        })
    }

    /// The plan in the file. It can't be planned again, so any options but its own give a failed plan that says so.
    pub fn plan(&self, options: &Options) -> Plan {
        let own = Options { parallelism: options.parallelism, ..Options::new(self.mode()) };
        if *options == own {
            return self.plan.clone();
        }
        let detail = format!(
            "{} holds one finished plan, which looks like {} mode. It can't be planned in another \
             mode or with other flags.",
            self.name,
            self.mode()
        );
        let error = Diagnostic::error("Not in this saved plan", detail)
            .hint("`planscope record` in the workspace saves every mode.");
        Plan::failed(options, error.into())
    }

    pub fn into_plan(self) -> Plan {
        self.plan
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn mode(&self) -> Mode {
        self.plan.options.mode
    }

    pub fn made_at(&self) -> Option<jiff::Timestamp> {
        self.made_at
    }

    pub fn core_version(&self) -> Option<CoreVersion> {
        Some(CoreVersion { version: self.version.clone()?, origin: self.name.clone() })
    }
}

fn plan(name: &str, file: &File, known_mode: Option<Mode>) -> Result<Plan, ParseError> {
    let mode = known_mode.unwrap_or_else(|| infer_mode(file));
    let mut plan = Plan::failed(&Options::new(mode), diagnostics(name, file));
    plan.instances = instances::read(file, mode)?;
    plan.outputs = outputs(file)?;
    plan.checks = file.checks.iter().map(check).collect();
    for (name, variable) in &file.variables {
        let declared = file.configuration.root_module.variables.get(name);
        // A variable whose declaration is missing may be sensitive, so it is treated as such.
        let marks =
            if declared.is_none_or(|it| it.sensitive) { Marks::SENSITIVE } else { Marks::NONE };
        let value = file::plain(&variable.value)?;
        plan.variables.insert(name.as_str().into(), value.marked(marks));
    }
    let relevant = file.relevant_attributes.iter();
    plan.relevant = relevant
        .filter_map(|it| Some((it.resource.parse().ok()?, file::path(&it.attribute))))
        .collect();
    plan.trace = walk::infer(&file.configuration.root_module, &plan);
    mask_saved_plan(&mut plan);
    if known_mode.is_none() {
        plan.notes.push(format!(
            "{name} doesn't say how it was planned: {mode} mode and the flags are inferred, and \
             -refresh=false and -target can't be told."
        ));
    }
    plan.notes.push(
        "A finished plan has no source lines, schemas or provider calls, and lists only some drift. \
         Its graph and steps are inferred from its references, without locals."
            .into(),
    );
    Ok(plan)
}

fn infer_mode(file: &File) -> Mode {
    let plans_nothing = file.planned_values.root_module.all().is_empty();
    let managed = |it: &&file::Object| it.mode == "managed";
    let has_objects = file.prior_state.values.root_module.all().into_iter().any(|it| managed(&it));
    let changes = &file.resource_changes;
    let is_destroyed = |it: &file::ResourceChange| {
        it.change.actions == ["delete"] && it.action_reason.is_none() && it.deposed.is_none()
    };
    if changes.iter().any(is_destroyed) && plans_nothing {
        Mode::Destroy
    } else if changes.is_empty()
        && plans_nothing
        && !file.errored
        && (has_objects || !file.resource_drift.is_empty())
    {
        Mode::RefreshOnly
    } else {
        Mode::Normal
    }
}

fn diagnostics(name: &str, file: &File) -> Vec<Diagnostic> {
    let stored = file.diagnostics.iter().map(|it| {
        let severity = if it.severity == "warning" { Severity::Warning } else { Severity::Error };
        let place = it.range.as_ref().map(|at| format!("{}:{}: ", at.filename, at.start.line));
        Diagnostic::new(severity, &it.summary, place.unwrap_or_default() + &it.detail)
    });
    let mut diagnostics: Vec<_> = stored.collect();
    if file.errored && !crate::base::diagnostic::has_errors(&diagnostics) {
        let detail = format!("{name} is from a run that failed, and doesn't hold the errors.");
        diagnostics.push(Diagnostic::error("Incomplete plan", detail).hint("See that run's log."));
    }
    diagnostics
}

fn outputs(file: &File) -> Result<Vec<OutputChange>, ParseError> {
    let output = |(name, change): (&String, &file::Change)| {
        let or_null = |it: Option<Value>| it.unwrap_or(Value::null(Type::Dynamic));
        let (before, after) = (or_null(change.before()?), or_null(change.after()?));
        let marks = before.marks() | after.marks();
        let (before, after) = (before.marked(marks), after.marked(marks));
        Ok(OutputChange {
            name: name.as_str().into(),
            action: change.action()?,
            before,
            after,
            span: None,
        })
    };
    file.output_changes.iter().map(output).collect()
}

fn check(check: &file::Check) -> CheckResult {
    let status = |name: &str| match name {
        "pass" => CheckStatus::Pass,
        "fail" => CheckStatus::Fail,
        "error" => CheckStatus::Error,
        _ => CheckStatus::Unknown,
    };
    let instance = |it: &file::Check| CheckInstance {
        address: it.address.to_display.clone(),
        status: status(&it.status),
        problems: it.problems.iter().map(|problem| problem.message.clone()).collect(),
    };
    let kinds = ["resource", "output_value", "var"];
    CheckResult {
        kind: kinds.into_iter().find(|kind| *kind == check.address.kind).unwrap_or("check"),
        address: check.address.to_display.clone(),
        status: status(&check.status),
        instances: check.instances.iter().map(instance).collect(),
    }
}
