//! What `moved` blocks do to a plan, and what they leave.

use super::words::{self, plural};
use super::{Line, Role, hcl};
use crate::planner::moved::{self, Refactoring};
use crate::planner::plan::{Action, Instance, Plan};
use crate::planner::trial::Tally;

/// Longer lists are cut; the plan has them whole.
const MOST_ROWS: usize = 20;

/// What the plan is without the blocks, and with them.
pub fn summary(plan: &Plan, refactoring: &Refactoring) -> Vec<Line> {
    let Refactoring { blocks, trial, kept, .. } = refactoring;
    let tally = |label: &str, plan: &Plan| {
        Line::of(Role::Muted, format!("  {label:<8} "))
            .with(Role::Plain, Tally::of(plan).to_string())
    };
    match trial {
        Some(trial) => {
            let (blocks, kept) =
                (plural(blocks.len(), "moved block"), plural(kept.len(), "object"));
            let heading = Line::of(Role::Create, format!("{blocks}, for {kept}."));
            vec![
                heading.with(Role::Plain, " Tried in a plan:"),
                tally("without", plan),
                tally("with", trial),
            ]
        }
        None if Tally::of(plan).destroy == 0 && !plan.errored() => {
            vec![Line::of(Role::Plain, "Nothing to move: the plan destroys nothing.")]
        }
        None => {
            vec![Line::of(Role::Plain, format!("No move found. The plan is {}.", Tally::of(plan)))]
        }
    }
}

/// What the plan still does with the blocks, and what looks renamed but got none. It needs no mask: it has only
/// addresses, attributes' names and errors' summaries.
pub fn left(plan: &Plan, Refactoring { trial, doubts, .. }: &Refactoring) -> Vec<Line> {
    let last = trial.as_deref().unwrap_or(plan);
    let mut left: Vec<&Instance> =
        last.instances.iter().filter(|it| it.is_managed() && it.action() != Action::NoOp).collect();
    left.sort_by_key(|it| {
        (!it.action().destroys(), it.action() != Action::Create, it.moved_from.is_none())
    });
    if trial.is_none() && Tally::of(plan).destroy == 0 {
        left.clear();
    }
    let mut lines = section("Left", left.into_iter().map(row).collect());

    let mut notes: Vec<Line> =
        doubts.iter().map(|it| Line::of(Role::Warning, it.to_string())).collect();
    notes.extend(moved::shifts(last).iter().map(|it| {
        let block = format!("{}{}", it.module.prefix(), it.block);
        Line::of(Role::Warning, format!("The indexes of {block} have shifted. That takes for_each as well: `planscope why` has the patch."))
    }));
    lines.extend(section("Not moved", notes));
    lines
}

/// The blocks, then what is left as comments. The blocks follow a line break, since the file that they are appended to
/// may have no final one.
pub fn file(plan: &Plan, refactoring: &Refactoring) -> String {
    let comment = |line: &Line| if line.is_empty() { "\n".into() } else { format!("# {line}\n") };
    let comments: String = left(plan, refactoring).iter().map(comment).collect();
    if refactoring.blocks.is_empty() {
        return comments.trim_start().into();
    }
    format!("\n{}{comments}", moved::hcl(&refactoring.blocks))
}

/// The blocks in colour.
pub fn blocks(refactoring: &Refactoring) -> Vec<Line> {
    hcl::painted(moved::hcl(&refactoring.blocks).trim_end(), &[])
}

fn row(instance: &Instance) -> Line {
    let action = instance.action();
    let forcing = instance.change.iter().flat_map(|it| &it.replace_paths);
    let forcing: Vec<String> =
        forcing.filter_map(|it| Some(it.0.first()?.name()?.to_string())).collect();
    let note = match &instance.moved_from {
        _ if !forcing.is_empty() => format!("  replaced for {}", forcing.join(", ")),
        Some(_) => "  moved, and edited".into(),
        None => String::new(),
    };
    Line::of(words::action_role(action), format!("{} ", words::glyph(action)))
        .with(Role::Plain, instance.address.to_string())
        .with(Role::Muted, note)
}

fn section(title: &str, mut rows: Vec<Line>) -> Vec<Line> {
    if rows.is_empty() {
        return rows;
    }
    if rows.len() > MOST_ROWS {
        let more = rows.split_off(MOST_ROWS).len();
        rows.push(Line::of(Role::Muted, format!("… and {more} more")));
    }
    let heading = [Line::default(), Line::of(Role::Heading, title)];
    heading.into_iter().chain(rows.into_iter().map(|it| it.indented(2))).collect()
}
