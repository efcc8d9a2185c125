//! `--fail-on`: what in a sound result makes a command exit with 3.

use clap::{Args, ValueEnum};

use super::Status;
use crate::planner::explain;
use crate::planner::plan::Plan;
use crate::planner::risk;
use crate::planner::team::Team;

#[derive(Args, Clone, Default)]
pub struct FailOn {
    /// Exit with 3 if the result holds any of these
    #[arg(long = "fail-on", value_name = "KIND,…", value_enum, value_delimiter = ',')]
    kinds: Vec<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// An object is deleted or replaced
    Destroy,
    /// A change breaks a built-in rule, or one in .planscope.toml
    Risk,
    /// The refresh found an object changed or gone
    Drift,
    /// The plan hides a difference
    Hidden,
}

impl FailOn {
    pub fn names(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    pub fn is_given(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// `status`, or [`Status::Tripped`] if `is_found` holds for a kind that was asked for. An error wins.
    pub fn status(&self, status: Status, is_found: impl FnMut(Kind) -> bool) -> Status {
        let is_sound = matches!(status, Status::Done | Status::Changes);
        if is_sound && self.kinds.iter().copied().any(is_found) { Status::Tripped } else { status }
    }
}

impl Kind {
    /// Whether the plan itself shows this, in an object that is not muted. What a plan hides takes `why` to find, so
    /// the caller passes that count.
    pub fn is_in(self, plan: &Plan, team: &Team, hidden: usize) -> bool {
        match self {
            Self::Destroy => {
                plan.instances.iter().any(|it| it.is_managed() && it.action().destroys())
            }
            Self::Risk => !risk::assess(plan, team).risks.is_empty(),
            Self::Drift => has_unmuted_drift(plan, team),
            Self::Hidden => hidden > 0,
        }
    }
}

/// What another resource or a provider's upgrade accounts for is no drift: nobody could act on it.
fn has_unmuted_drift(plan: &Plan, team: &Team) -> bool {
    let today = jiff::ZonedDateTime::now().date();
    let drift = explain::drift(plan);
    drift
        .iter()
        .any(|(it, path)| team.mute_for(&it.address.instance, path.as_ref(), today).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kind_that_was_asked_for_trips_and_an_error_wins() {
        let flag = FailOn { kinds: vec![Kind::Risk, Kind::Drift] };
        assert_eq!(flag.status(Status::Done, |it| it == Kind::Drift), Status::Tripped);
        assert_eq!(flag.status(Status::Changes, |it| it == Kind::Risk), Status::Tripped);
        assert_eq!(flag.status(Status::Changes, |it| it == Kind::Destroy), Status::Changes);
        assert_eq!(flag.status(Status::Failed, |_| true), Status::Failed);
    }
}
