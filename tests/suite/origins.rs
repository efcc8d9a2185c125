//! Origins, on whole plans. A line that a test expects ends in a comment that names it: `# size`.

mod errors;
mod expressions;
mod inputs;
mod objects;

use planscope::planner::origins::{Origins, Place, Subject, Tracer};
use planscope::planner::plan::{Mode, Plan};
use planscope::report::origins::Room;
use planscope::report::{self, Mask};

use crate::scenario::{Scenario, Summary};

struct Traced {
    plan: Plan,
    /// Provider functions run on its runtime.
    _scenario: Scenario,
}

/// A plan without errors.
#[track_caller]
fn traced(scenario: Scenario) -> Traced {
    let traced = Traced::of(scenario, Mode::Normal);
    assert_eq!(traced.plan.errors(), [""; 0]);
    traced
}

impl Traced {
    fn of(scenario: Scenario, mode: Mode) -> Self {
        Self { plan: scenario.plan(mode), _scenario: scenario }
    }

    #[track_caller]
    fn origins(&self, subject: &str) -> Origins {
        let tracer = Tracer::of(&self.plan).unwrap();
        let all = tracer.resolve(&subject.parse::<Subject>().unwrap()).unwrap();
        assert_eq!(all.len(), 1, "{subject}");
        tracer.origins(&all[0]).unwrap()
    }

    fn line(&self, place: &Place) -> String {
        let files = &self.plan.inputs.as_ref().unwrap().host.files;
        let text = String::from_utf8(files.read(place.filename.as_ref()).unwrap().to_vec());
        text.unwrap().lines().nth(place.line - 1).unwrap().to_owned()
    }

    /// The names of the lines where the value entered. One without a name is given by its number.
    fn entered(&self, origins: &Origins) -> Vec<String> {
        let name = |place: &Place| match self.line(place).rsplit_once("# ") {
            Some((_, name)) => name.to_owned(),
            None => place.to_string(),
        };
        origins.places().iter().map(name).collect()
    }

    #[track_caller]
    fn enters(&self, subject: &str, lines: &[&str]) -> &Self {
        let origins = self.origins(subject);
        assert_eq!(self.entered(&origins), lines, "\n{}", self.show(&origins));
        self
    }

    fn text(&self, subject: &str) -> String {
        self.show(&self.origins(subject))
    }

    fn show(&self, origins: &Origins) -> String {
        let lines = report::origins::lines(origins, Room::FULL, true, &Mask::of([&self.plan]), 100);
        lines.iter().map(|it| format!("{it}\n")).collect()
    }
}
