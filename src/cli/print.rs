//! `plan`, `compare` and `trace`.

use std::io::{self, Write};

use super::args::{Compare, Format, GraphFlags, Print, PrintOrDraw};
use super::output::{
    Output, plan_with_base, plan_with_progress, to_stdout, unsupported, workspace_name,
};
use super::request::Request;
use super::{Outcome, Status};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::task::blocking;
use crate::planner::plan::{Mode, Options, Plan};
use crate::planner::risk::{self, Assessment};
use crate::report::expanded::Show;
use crate::report::export::Drawing;
use crate::report::{Line, Mask, json, markdown, review, text};
use crate::session::Session;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Report {
    Plan,
    Compare,
    Trace,
}

/// What leads a plan in Markdown.
#[derive(Default)]
struct Heading {
    name: Line,
    assessment: Assessment,
}

pub async fn plan(PrintOrDraw { graph, print }: PrintOrDraw) -> Outcome {
    run(Report::Plan, print, graph, Vec::new(), None).await
}

pub async fn trace(PrintOrDraw { graph, print }: PrintOrDraw) -> Outcome {
    if print.format() == Format::Markdown {
        return Err(unsupported("trace prints text, json, dot or mermaid."));
    }
    run(Report::Trace, print, graph, Vec::new(), None).await
}

pub async fn compare(Compare { modes: given, base, print }: Compare) -> Outcome {
    if matches!(print.format(), Format::Dot | Format::Mermaid) {
        return Err(unsupported("compare prints text, json or markdown."));
    }
    let mut modes = Vec::new();
    for mode in given {
        if !modes.contains(&mode) {
            modes.push(mode);
        }
    }
    if modes.len() == 1 && base.is_none() && print.format() != Format::Json {
        let error = Diagnostic::error("Nothing to compare", "--modes names only one mode.");
        return Err(error.hint("Name two or more: --modes normal,destroy.").into());
    }
    run(Report::Compare, print, GraphFlags::default(), modes, base).await
}

async fn run(
    report: Report,
    args: Print,
    graph: GraphFlags,
    modes: Vec<Mode>,
    base: Option<String>,
) -> Outcome {
    let (format, mode_is_typed) = (args.format(), args.flags.planning.names_a_mode());
    if (graph.show.is_some() || graph.focus.is_some())
        && !matches!(format, Format::Dot | Format::Mermaid)
    {
        return Err(unsupported("--show and --focus need --format dot or --format mermaid."));
    }
    // `compare -destroy` sets that mode beside the normal one.
    let compared = |asked: Mode| {
        if !modes.is_empty() {
            modes.clone()
        } else if base.is_some() {
            vec![asked]
        } else if mode_is_typed && asked != Mode::Normal {
            vec![Mode::Normal, asked]
        } else {
            vec![Mode::Normal, Mode::RefreshOnly]
        }
    };
    let wanted = |request: &Request, session: &Session| match report {
        Report::Plan | Report::Trace => Ok(vec![request.options(session)?]),
        Report::Compare => request.options_for_any_mode(session).map(|options| {
            compared(options.mode).into_iter().map(|mode| options.in_mode(mode)).collect()
        }),
    };
    let mut printed = false;
    let outcome = async {
        let request = Request::new(args.flags, args.from)?.with_base(base.clone());
        let work = async |session: &std::sync::Arc<Session>| {
            let mut plans = Vec::new();
            let mut base = None;
            for options in wanted(&request, session)? {
                if plans.is_empty() {
                    let (first, its_base) = plan_with_base(session, &options).await;
                    (plans, base) = (vec![first], its_base);
                } else {
                    plans.push(plan_with_progress(session, &options).await);
                }
            }
            let status = request
                .status(plans.iter().any(Plan::errored), plans.iter().any(Plan::has_changes));
            plans.extend(base.map(|base| {
                let notes = review::behind(&base).into_iter().chain(review::base_notes(&base));
                Plan { notes: notes.collect(), ..base.plan }
            }));
            let mut heading = Heading::default();
            if let (Report::Plan, Format::Markdown, [plan]) = (report, format, &plans[..]) {
                let (plan, team) = (plan.clone(), request.settings.team()?);
                heading.name = workspace_name(session, &plan);
                heading.assessment = blocking(move || risk::assess(&plan, &team)).await;
            }
            let (output, closing) = (request.output, session.close());
            printed = true;
            // On its own thread, a write to a stalled pipe holds up neither signals nor the providers' exit.
            let printing =
                blocking(move || show(report, format, &graph, plans.leak(), &heading, output));
            tokio::join!(printing, closing).0.map(|()| status)
        };
        request.with_session(work).await
    };
    match outcome.await {
        // Programs get JSON even when planning never began.
        Err(diagnostics) if format == Format::Json && !printed => {
            let failed = |mode| Plan::failed(&Options::new(mode), diagnostics.clone());
            let plans: Vec<_> = compared(Mode::Normal).into_iter().map(failed).collect();
            show(
                report,
                format,
                &GraphFlags::default(),
                &plans,
                &Heading::default(),
                Output::new(true),
            )
            .map(|()| Status::Failed)
        }
        outcome => outcome,
    }
}

fn show(
    report: Report,
    format: Format,
    graph: &GraphFlags,
    plans: &[Plan],
    heading: &Heading,
    output: Output,
) -> Result<(), Diagnostics> {
    let plans: Vec<&Plan> = plans.iter().collect();
    let Some(&first) = plans.first() else { return Ok(()) };

    let mask = Mask::of(plans.iter().copied());
    let style = output.style();
    let held = graph.show.unwrap_or(Show::All);
    let drawing = matches!(format, Format::Dot | Format::Mermaid).then(|| match &graph.focus {
        Some(address) => Drawing::focused(first, held, address),
        None => Ok(Drawing::of(first, held)),
    });
    let drawn = drawing.as_ref().and_then(|it| it.as_ref().ok());
    let write = |out: &mut dyn Write| -> io::Result<()> {
        match (report, format) {
            (Report::Plan, Format::Text) => text::plan(out, first, &mask, style),
            (Report::Plan, Format::Json) => json::plan(out, first),
            (Report::Compare, Format::Text) => text::compare(out, &plans, &mask, style),
            (Report::Compare, Format::Json) => json::compare(out, &plans),
            (Report::Compare, Format::Markdown) => markdown::compare(out, &plans, &mask),
            (Report::Trace, Format::Text) => text::trace(out, first, &mask, style),
            (Report::Trace, Format::Json) => json::trace(out, first, &mask),
            (_, Format::Markdown) => {
                markdown::plan(out, first, &heading.name, &heading.assessment, &mask)
            }
            (_, Format::Dot) => drawn.map_or(Ok(()), |it| it.dot(out)),
            (_, Format::Mermaid) => drawn.map_or(Ok(()), |it| it.mermaid(out)),
        }
    };
    to_stdout(write)?;

    // What the output had no place for goes to standard error.
    let shows_notes = report == Report::Plan && matches!(format, Format::Text | Format::Markdown);
    let (mut notes, mut diagnostics) = (Vec::new(), Vec::new());
    for plan in &plans {
        for note in &plan.notes {
            if !shows_notes && !notes.contains(note) {
                notes.push(note.clone());
            }
        }
        let is_shown = |it: &Diagnostic| match (report, format) {
            (_, Format::Markdown) => true,
            (Report::Compare, Format::Text) => it.is_error(),
            _ => false,
        };
        diagnostics.extend(plan.diagnostics.iter().filter(|it| !is_shown(it)).cloned());
    }
    if format == Format::Mermaid {
        diagnostics.extend(drawn.and_then(Drawing::mermaid_warning));
    }
    if !notes.is_empty() {
        output.notes(&notes);
    }
    if !diagnostics.is_empty() {
        let mut seen = std::collections::HashSet::new();
        diagnostics.retain(|it| seen.insert(it.clone()));
        output.diagnostics(&diagnostics, &mask);
    }
    drawing.and_then(Result::err).map_or(Ok(()), |error| Err(error.into()))
}
