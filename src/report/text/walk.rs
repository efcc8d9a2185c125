//! The trace, a step to a line.

use std::io::{self, Write};

use super::{Style, write_lines};
use crate::base::address::InstanceKey;
use crate::planner::plan::{Event, Plan, TraceStep};
use crate::report::{Line, Mask, Role, context, hcl, steps, words};

const NAMED_ORPHANS: usize = 20;

pub fn trace(out: &mut dyn Write, plan: &Plan, mask: &Mask, style: Style) -> io::Result<()> {
    let (mode, all) = (plan.options.mode, &plan.trace.steps);
    let title = Line::of(Role::Heading, format!("Trace of mode {}", mode.name().to_uppercase()));
    let size = Line::of(Role::Muted, words::plural(all.len(), "step"));
    let mut lines = vec![Line::joined([title, size, steps::flag_values(mode.flags())], " · ")];
    lines.extend(context::lines(plan, style.width));
    let digits = all.len().to_string().len();
    let mut pass = None;
    for (index, step) in all.iter().enumerate() {
        if pass.replace(step.pass) != Some(step.pass) {
            lines.push(Line::default());
            lines.extend(steps::pass_title(step.pass).map(|title| Line::of(Role::Heading, title)));
        }
        let indent = if matches!(step.event, Event::Instance(_)) { 2 } else { 0 };
        let number = Line::of(Role::Muted, format!("{:>digits$}  ", index + 1));
        lines.push(number.followed_by(steps::headline(plan, step, mask).indented(indent)));
        lines.extend(
            details(plan, step, mask).into_iter().map(|line| line.indented(digits + indent + 4)),
        );
        write_lines(out, &std::mem::take(&mut lines), style.colour)?;
    }
    lines.extend([Line::default(), words::verdict(plan)]);
    write_lines(out, &lines, style.colour)
}

fn details(plan: &Plan, step: &TraceStep, mask: &Mask) -> Vec<Line> {
    let labelled = |label: &str, line| Line::of(Role::Muted, format!("{label} ")).followed_by(line);
    match &step.event {
        Event::Expand(expansion) => {
            let (name, argument) = steps::rule(&expansion.rule);
            let written = argument.map(|(span, value)| (hcl::inline(span, mask), value));
            let written = written.filter(|(source, value)| source.to_string() != value.to_string());
            let orphans =
                Some(&expansion.orphans).filter(|it| !matches!(it[..], [] | [InstanceKey::None]));
            let orphans =
                orphans.map(|it| labelled("orphans", steps::keys(it, Role::Orphan, NAMED_ORPHANS)));
            written
                .map(|(source, _)| labelled(&format!("{name} ="), source))
                .into_iter()
                .chain(orphans)
                .collect()
        }
        Event::Instance(it) => {
            let calls = steps::calls(plan, step, it).map(|call| words::call(call, false));
            vec![steps::flag_values(it.flags), Line::joined(calls, ", ")]
                .into_iter()
                .filter(|it| !it.is_empty())
                .collect()
        }
        _ => Vec::new(),
    }
}
