//! What is masked and what is shown, in every form that a person can be given.

mod masked;
mod sets;
mod shown;

use std::io::{self, Write};

use planscope::planner::console::Console;
use planscope::planner::explain::{self, Query, RunEnvironment};
use planscope::planner::origins::{Subject, Tracer};
use planscope::planner::plan::{Mode, Plan, ScopeAddress};
use planscope::planner::risk;
use planscope::report::expanded::Show;
use planscope::report::origins::{self, Room};
use planscope::report::text::Style;
use planscope::report::{
    Mask, console, diagnostics, export, hcl, json as print, markdown, steps, text, why,
};
use serde_json::{Value as Json, json};

use crate::scenario::Scenario;
use crate::screen::Screen;

const PLAIN: Style = Style { colour: false, width: 200 };

/// Each form by name, with its text in all modes.
struct Forms(Vec<(&'static str, String)>);

fn comment(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    markdown::plan(out, plan, &Default::default(), &risk::assess(plan, &Default::default()), mask)
}

fn review(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    use planscope::report::review::{Sheet, json, markdown, text};
    let risks = risk::assess(plan, &Default::default());
    let review = planscope::planner::review::review(plan, &risks, None);
    let sheet = Sheet::of(Default::default(), plan, &review, &risks, None, mask);
    text(out, &sheet, PLAIN)?;
    markdown(out, &sheet)?;
    let root = planscope::planner::stack::RootReview::new(
        "a".into(),
        "a".into(),
        Vec::new(),
        plan.clone(),
    );
    let others = planscope::report::stack::Others { unreached: Vec::new(), notes: &[] };
    let roots = [root.reviewed(None, &[]).into()];
    markdown(out, &planscope::report::stack::sheet(Default::default(), &roots, &others))?;
    json(out, plan, &review, &risks, None)
}

impl Forms {
    fn of(scenario: &Scenario) -> Self {
        let plans = Mode::PRESETS.map(|mode| scenario.plan(mode));
        let each = |write: &dyn Fn(&mut dyn Write, &Plan, &Mask) -> io::Result<()>| {
            written(|out| plans.iter().try_for_each(|plan| write(out, plan, &Mask::of([plan]))))
        };
        let (all, mask) = (plans.each_ref(), Mask::of(&plans));
        let compare = written(|out| {
            text::compare(out, &all, &mask, PLAIN)?;
            markdown::compare(out, &all, &mask)
        });
        Self(vec![
            ("text", each(&|out, plan, mask| text::plan(out, plan, mask, PLAIN))),
            ("markdown", each(&comment)),
            ("review", each(&review)),
            ("errors", each(&errors)),
            ("trace", each(&trace)),
            ("graph", each(&graphs)),
            ("source", each(&source)),
            ("origins", each(&all_origins)),
            ("console", each(&consoles)),
            ("compare", compare),
            ("why", findings(scenario, &scenario.plan(Mode::Normal))),
            ("moved", moves(scenario, &scenario.plan(Mode::Normal))),
            ("explorer", explorer(scenario, &plans)),
        ])
    }

    /// No form holds the text.
    #[track_caller]
    fn hide(&self, secret: &str) -> &Self {
        for (name, text) in &self.0 {
            assert_eq!(text.lines().find(|line| line.contains(secret)), None, "in {name}");
        }
        self
    }

    /// Each of the named forms holds the text, whatever its spacing.
    #[track_caller]
    fn show(&self, forms: &str, wanted: &str) -> &Self {
        for name in forms.split(' ') {
            let text = self.form(name);
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(words.contains(wanted), "no `{wanted}` in {name}:\n{text}");
        }
        self
    }

    fn form(&self, name: &str) -> &str {
        &self.0.iter().find(|it| it.0 == name).expect("a form").1
    }
}

fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).expect("memory takes every write");
    String::from_utf8(out).expect("the output is UTF-8")
}

fn errors(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    text::write_lines(out, &diagnostics::all(&plan.diagnostics, mask), false)?;
    writeln!(out, "{}", json_plan(plan)["diagnostics"])
}

fn json_plan(plan: &Plan) -> Json {
    serde_json::from_str(&written(|out| print::plan(out, plan))).unwrap()
}

fn trace(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    text::trace(out, plan, mask, PLAIN)?;
    print::trace(out, plan, mask)?;
    let steps = 0..plan.trace.steps.len();
    let facts = steps.flat_map(|index| steps::describe(plan, index, mask).facts);
    text::write_lines(out, &facts.map(|(_, line)| line).collect::<Vec<_>>(), false)
}

fn graphs(out: &mut dyn Write, plan: &Plan, _: &Mask) -> io::Result<()> {
    for show in Show::ALL {
        let drawing = export::Drawing::of(plan, show);
        drawing.dot(out)?;
        drawing.mermaid(out)?;
    }
    Ok(())
}

/// Each variable, local and output that the configuration declares, in every module instance, and each object.
fn subjects(plan: &Plan) -> Vec<Subject> {
    let Some(tracer) = Tracer::of(plan) else { return Vec::new() };
    let graph = &plan.trace.graph;
    let named = graph.order().iter().map(|id| graph.node(*id).key.to_string());
    let objects = plan.instances.iter().map(|it| it.address.to_string());
    let asked = named.chain(objects).filter_map(|it| it.parse::<Subject>().ok());
    asked.filter_map(|it| tracer.resolve(&it).ok()).flatten().collect()
}

fn all_origins(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    let Some(tracer) = Tracer::of(plan) else { return Ok(()) };
    for found in subjects(plan).iter().filter_map(|it| tracer.origins(it)) {
        text::write_lines(out, &origins::lines(&found, Room::ALL, true, mask, 2000), false)?;
    }
    Ok(())
}

fn consoles(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    for subject in subjects(plan) {
        let scope = ScopeAddress::Module(subject.module.clone());
        let console = Console { plan, scope: &scope, step: None };
        let name = subject.item.to_string();
        for typed in [name.clone(), format!("jsonencode({name})"), format!("tobool({name})")] {
            let lines = match console.evaluate(&typed) {
                Ok(value) => console::lines(&value, mask),
                Err(error) => console::error(&error, mask),
            };
            text::write_lines(out, &lines, false)?;
        }
    }
    Ok(())
}

/// The whole of each file that declares or sets something.
fn source(out: &mut dyn Write, plan: &Plan, mask: &Mask) -> io::Result<()> {
    let graph = &plan.trace.graph;
    let declared = graph.order().iter().filter_map(|id| graph.node(*id).span.as_ref());
    let given =
        plan.inputs.iter().flat_map(|it| it.variables.values()).filter_map(|it| it.span.as_ref());
    let mut files: Vec<_> = declared.chain(given).map(|it| it.file()).collect();
    files.sort_by_key(|it| it.name());
    files.dedup_by_key(|it| it.name());
    for file in files {
        text::write_lines(out, &hcl::lines(&file.span(0..usize::MAX), mask), false)?;
    }
    Ok(())
}

fn moves(scenario: &Scenario, plan: &Plan) -> String {
    let progress = <_>::default();
    let finding = planscope::planner::moved::find(plan, Some(&scenario.providers), &progress);
    planscope::report::moved::file(plan, &scenario.runtime.block_on(finding).unwrap())
}

fn findings(scenario: &Scenario, plan: &Plan) -> String {
    let (environment, query, progress) =
        (RunEnvironment::default(), Query::default(), <_>::default());
    let asking = explain::why(plan, Some(&scenario.providers), &environment, &query, &progress);
    let found = scenario.runtime.block_on(asking);
    let mask = why::mask(plan, &found);
    written(|out| {
        why::text(out, plan, &found, &mask, PLAIN)?;
        why::markdown(out, plan, &found, &mask)?;
        why::json(out, plan, &found, &mask)
    })
}

/// Goes down each view, with each tab of the plan's detail pane, and copies as it goes.
fn explorer(scenario: &Scenario, plans: &[Plan]) -> String {
    let all = plans.to_vec();
    let planner = move |mode| all.iter().find(|it| it.options.mode == mode).unwrap().clone();
    let mut screen = Screen::open((140, 30), planner);
    screen.explain_with(scenario.providers.clone());
    let mut seen = String::new();
    for (view, rows) in VIEWS {
        screen.press(view);
        for _ in 0..rows {
            seen += &screen.press("y").text();
            screen.press("j");
        }
    }
    seen + &screen.copied.join("\n")
}

/// The keys that open a view, and how many of its rows to visit.
const VIEWS: [(&str, usize); 5] = [("1u", 7), ("gv", 7), ("2u", 5), ("3", 8), ("4", 5)];

fn sensitive_at(attribute: &str) -> Json {
    json!({ "sensitive_attributes": [[{ "type": "get_attr", "value": attribute }]] })
}

/// A stored `terraform_data` with this string or number.
fn data(input: Json) -> Json {
    let typed =
        json!({ "type": if input.is_string() { "string" } else { "number" }, "value": input });
    json!({ "input": typed, "output": typed })
}

/// `var.word` is sensitive, and has this default.
fn with_secret(word: &str, config: &str) -> Scenario {
    Scenario::new(&format!(
        "variable \"word\" {{\n  sensitive = true\n  default = {word}\n}}\n{config}"
    ))
}
