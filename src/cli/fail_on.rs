//! `--fail-on`: what in a sound result makes a command exit with 3.

use clap::{Args, ValueEnum};

use super::Status;
use crate::base::equivalence::differing;
use crate::planner::plan::{Instance, Plan};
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
            Self::Drift => plan.instances.iter().any(|it| has_unmuted_drift(it, team)),
            Self::Hidden => hidden > 0,
        }
    }
}

/// Null against empty is no drift here: nobody could act on it.
fn has_unmuted_drift(instance: &Instance, team: &Team) -> bool {
    let today = jiff::ZonedDateTime::now().date();
    let is_heard = |path| team.mute_for(&instance.address.instance, path, today).is_none();
    match (instance.drift(), &instance.previous, &instance.prior) {
        (None, ..) => false,
        (_, Some(previous), Some(prior)) => {
            let paths = differing(Some(previous), Some(prior));
            paths.iter().any(|path| is_heard(Some(path)))
        }
        _ => is_heard(None),
    }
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
