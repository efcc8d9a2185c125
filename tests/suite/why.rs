//! Each cause, where it applies and where it must not.

mod changes;
mod fixes;
mod hidden;
mod no_effect;
mod on_call;
mod order;
mod ownership;
mod sources;

use planscope::planner::explain::{self, Explanation, Query, RunEnvironment};
use planscope::planner::plan::{Mode, Options, Plan};
use planscope::report::text::Style;
use planscope::report::why;
use serde_json::Value as Json;

use crate::scenario::Scenario;

const NONE: [&str; 0] = [];

struct WhyRun {
    options: Options,
    query: Query,
    environment: RunEnvironment,
}

struct Explained {
    plan: Plan,
    explanation: Explanation,
}

/// An empty address asks about the whole plan.
fn about(address: &str) -> WhyRun {
    let focus = (!address.is_empty()).then(|| address.parse().unwrap());
    let query = Query { focus, ..Query::default() };
    WhyRun { options: Options::new(Mode::Normal), query, environment: RunEnvironment::default() }
}

impl WhyRun {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn of(&self, scenario: &Scenario) -> Explained {
        let (plan, progress) = (scenario.plan_with(&self.options), Default::default());
        let asking = explain::why(
            &plan,
            Some(&scenario.providers),
            &self.environment,
            &self.query,
            &progress,
        );
        Explained { explanation: scenario.runtime.block_on(asking), plan }
    }
}

impl Explained {
    fn json(&self) -> Json {
        let mut bytes = Vec::new();
        why::json(
            &mut bytes,
            &self.plan,
            &self.explanation,
            &why::mask(&self.plan, &self.explanation),
        )
        .unwrap();
        serde_json::from_slice(&bytes).unwrap()
    }

    /// `● cause  address.attribute`, with `?` for what is only suspected.
    fn labels(&self) -> Vec<String> {
        self.explanation.findings.iter().map(|it| why::label(it).to_string()).collect()
    }

    /// The labels of the findings that fold under no other.
    fn first_causes(&self) -> Vec<String> {
        why::families(&self.explanation).map(|it| why::label(it.0).to_string()).collect()
    }

    fn text(&self) -> String {
        let (mask, mut bytes) = (why::mask(&self.plan, &self.explanation), Vec::new());
        let style = Style { colour: false, width: 100 };
        why::text(&mut bytes, &self.plan, &self.explanation, &mask, style).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    /// That a field of a finding's JSON holds this text.
    #[track_caller]
    fn has(&self, index: usize, field: &str, text: &str) {
        let finding = &self.json()["findings"][index];
        let whole = finding[field].as_str().map_or(finding[field].to_string(), str::to_owned);
        assert!(whole.contains(text), "no {text:?} in the {field} of {finding:#}");
    }
}

pub fn thing(name: &str, body: &str) -> String {
    format!("resource \"test_thing\" \"{name}\" {{\n{}\n}}\n", body.replace("; ", "\n"))
}
