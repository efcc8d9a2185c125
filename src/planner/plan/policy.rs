//! What each mode asks of a walk. The planner reads a [`Policy`] and never tests the mode, so a new mode is decided
//! here, field by field, and nowhere else.

use super::{Mode, Pass};
use crate::base::diagnostic::Severity;

/// The rules of one walk. It has no default, so a field can't be forgotten.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub planning: PlanningMode,
    /// How the trace labels the walk's steps.
    pub pass: Pass,
    /// What the walk hands down to every instance.
    pub flags: Flags,
    /// Each block is checked once, with nothing expanded, every variable unknown and no provider configured.
    pub only_validates: bool,
    pub reads: Reads,
    pub imports: ImportBlocks,
    /// What a failed precondition or postcondition is. With `None`, only mistakes in its expressions are reported.
    pub failed_condition: Option<Severity>,
    pub enforces_prevent_destroy: bool,
    pub accepts_replace: bool,
    /// Whether the results of conditions and `check` blocks go into the plan.
    pub reports_checks: bool,
    pub reports_warnings: bool,
    /// Whether the JSON plan has `resource_drift`.
    pub reports_drift: bool,
    /// Whether OpenTofu's JSON plan lists the ephemeral resources that were opened (case `tofu-ephemeral`).
    pub reports_ephemeral: bool,
}

/// Terraform's three planning modes. It can't be compared with `==`: match on it, so that a fourth breaks the build.
#[derive(Clone, Copy, Debug)]
pub enum PlanningMode {
    /// Plans the changes that make the objects match the configuration.
    Normal,
    /// Plans no change, so that only the state is updated to match the objects.
    RefreshOnly,
    /// Plans to delete every object.
    Destroy,
}

/// The two switches that Terraform hands to each resource instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flags {
    pub skip_refresh: bool,
    pub skip_plan_changes: bool,
}

/// Which stored objects are read from their provider.
#[derive(Clone, Copy, Debug)]
pub enum Reads {
    All,
    /// Terraform doesn't read an object that a `removed` block will forget (case `life-removed-gone`), and
    /// OpenTofu does (case `tofu-removed-gone`).
    UnlessForgotten,
    /// With the reason that the instance's list of calls gives.
    None(&'static str),
}

/// What becomes of `import` blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportBlocks {
    Ignored,
    /// They are evaluated and their mistakes reported, but no object is imported.
    Checked,
    Imported,
}

impl Mode {
    /// The policy of the walk that decides this mode's changes.
    pub fn policy(self) -> Policy {
        match self {
            Self::Normal => Policy::NORMAL,
            Self::NoRefresh => Policy::NORMAL.without_refresh(),
            Self::RefreshOnly => Policy::REFRESH_ONLY,
            Self::Destroy => Policy::DESTROY,
            Self::DestroyNoRefresh => Policy::DESTROY.without_refresh(),
        }
    }

    pub fn flags(self) -> Flags {
        self.policy().flags
    }
}

impl Policy {
    const NORMAL: Self = Self {
        planning: PlanningMode::Normal,
        pass: Pass::Plan,
        flags: Flags { skip_refresh: false, skip_plan_changes: false },
        only_validates: false,
        reads: Reads::UnlessForgotten,
        imports: ImportBlocks::Imported,
        failed_condition: Some(Severity::Error),
        enforces_prevent_destroy: true,
        accepts_replace: true,
        reports_checks: true,
        reports_warnings: true,
        reports_drift: true,
        reports_ephemeral: true,
    };

    /// A failed condition is only a warning here (case `life-precondition-fails`).
    const REFRESH_ONLY: Self = Self {
        planning: PlanningMode::RefreshOnly,
        pass: Pass::Plan,
        flags: Flags { skip_refresh: false, skip_plan_changes: true },
        only_validates: false,
        reads: Reads::All,
        imports: ImportBlocks::Ignored,
        failed_condition: Some(Severity::Warning),
        enforces_prevent_destroy: false,
        accepts_replace: false,
        reports_checks: true,
        reports_warnings: true,
        reports_drift: true,
        reports_ephemeral: false,
    };

    /// Objects were read by [`Self::PRE_DESTROY`], so this walk meets an unread one only if targeting left it out there.
    const DESTROY: Self = Self {
        planning: PlanningMode::Destroy,
        pass: Pass::Destroy,
        flags: Flags { skip_refresh: false, skip_plan_changes: false },
        only_validates: false,
        reads: Reads::None("not targeted by the refresh"),
        imports: ImportBlocks::Ignored,
        failed_condition: Some(Severity::Warning),
        enforces_prevent_destroy: true,
        accepts_replace: false,
        reports_checks: false,
        reports_warnings: true,
        reports_drift: false,
        reports_ephemeral: false,
    };

    /// Terraform refreshes for a destroy by making a normal plan, and keeps only its refreshed state and its errors
    /// (cases `err-import-no-block` and `life-prevent-destroy`).
    pub(super) const PRE_DESTROY: Self = Self {
        pass: Pass::PreDestroy,
        imports: ImportBlocks::Checked,
        failed_condition: Some(Severity::Warning),
        enforces_prevent_destroy: false,
        reports_checks: false,
        reports_warnings: false,
        reports_ephemeral: false,
        ..Self::NORMAL
    };

    /// The first walk of every mode, which does the work of `terraform validate`.
    pub(super) const VALIDATE: Self =
        Self { only_validates: true, failed_condition: None, ..Self::NORMAL };

    fn without_refresh(self) -> Self {
        let flags = Flags { skip_refresh: true, ..self.flags };
        Self { flags, reads: Reads::None("skip_refresh"), ..self }
    }

    /// Whether the walk deletes the stored objects instead of expanding the configuration.
    pub fn destroys(&self) -> bool {
        match self.planning {
            PlanningMode::Destroy => true,
            PlanningMode::Normal | PlanningMode::RefreshOnly => false,
        }
    }
}
