//! The `review` command: plans the workspace and its base, and prints the changes by cause.

use std::io::Write;
use std::sync::Arc;

use super::args::{Format, Review};
use super::fail_on::Kind;
use super::output::{Output, plan_with_base, to_stdout, unsupported, workspace_name};
use super::request::Request;
use super::why::explain;
use super::{Outcome, Status};
use crate::base::diagnostic::Diagnostics;
use crate::base::task::blocking;
use crate::planner::explain::Query;
use crate::planner::plan::{Mode, Options, Plan};
use crate::planner::review::{self, Base};
use crate::planner::risk::{self, Assessment};
use crate::planner::team::Team;
use crate::report::review::{self as report, Sheet};
use crate::report::{Line, Mask};
use crate::session::Session;

/// All that is printed.
struct Reviewed {
    plan: Plan,
    base: Option<Base>,
    assessment: Assessment,
    review: review::Review,
}

pub async fn run(Review { base, fail_on, print }: Review) -> Outcome {
    let format = print.format();
    if matches!(format, Format::Dot | Format::Mermaid) {
        return Err(unsupported("review prints text, json or markdown."));
    }
    let mut printed = false;
    let outcome = async {
        let request = Request::new(print.flags, print.from)?.with_base(base);
        let team = request.settings.team()?;
        let work = async |session: &Arc<Session>| {
            let (plan, base) = plan_with_base(session, &request.options(session)?).await;
            let mut team = team;
            team.risks.extend(base.iter().flat_map(|it| it.lost_rules.clone()));
            let hidden = if fail_on.names(Kind::Hidden) {
                explain(session, &plan, &Query::default()).await.hidden()
            } else {
                0
            };
            let status = request.status(plan.errored(), plan.has_changes());
            let (status, reviewed) = blocking(move || {
                let status = fail_on.status(status, |it| it.is_in(&plan, &team, hidden));
                (status, Reviewed::of(plan, base, &team))
            })
            .await;
            let (name, output) = (workspace_name(session, &reviewed.plan), request.output);
            printed = true;
            // Freeing two large plans piece by piece takes a while, and the process is about to end.
            let printing =
                blocking(move || Box::leak(Box::new(reviewed)).show(&name, format, output));
            tokio::join!(printing, session.close()).0.map(|()| status)
        };
        request.with_session(work).await
    };
    match outcome.await {
        // Programs get JSON even when planning never began.
        Err(diagnostics) if format == Format::Json && !printed => {
            let plan = Plan::failed(&Options::new(Mode::Normal), diagnostics);
            let failed = Reviewed::of(plan, None, &Team::default());
            failed.show(&Line::default(), format, Output::new(true)).map(|()| Status::Failed)
        }
        outcome => outcome,
    }
}

impl Reviewed {
    fn of(plan: Plan, base: Option<Base>, team: &Team) -> Self {
        let assessment = risk::assess(&plan, team);
        let review = review::review(&plan, &assessment, base.as_ref());
        Self { plan, base, assessment, review }
    }

    fn show(&self, name: &Line, format: Format, output: Output) -> Result<(), Diagnostics> {
        let (Self { plan, assessment, review, .. }, base) = (self, self.base.as_ref());
        let mask = Mask::of([plan].into_iter().chain(base.map(|it| &it.plan)));
        let sheet = || Sheet::of(name.clone(), plan, review, assessment, base, &mask);
        to_stdout(|out: &mut dyn Write| match format {
            Format::Json => report::json(out, plan, review, assessment, base),
            Format::Markdown => report::markdown(out, &sheet()),
            Format::Text | Format::Dot | Format::Mermaid => {
                report::text(out, &sheet(), output.style())
            }
        })?;
        if format != Format::Markdown {
            output.diagnostics(&plan.diagnostics, &mask);
        }
        Ok(())
    }
}
