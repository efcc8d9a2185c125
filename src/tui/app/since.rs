//! What the plan on screen is set against: the base, and the plan before the last save.

use std::sync::Arc;

use super::App;
use crate::report::{Line, Mask, Role, review, saved};
use crate::tui::keys::{Command, key_of};
use crate::tui::view::DisplayedPlan;
use crate::tui::work::Derived;

#[derive(Default)]
pub struct Since {
    /// The plan that was on screen when files were saved, until a sound plan has taken its place.
    before_save: Option<Arc<DisplayedPlan>>,
    /// By the id of the plan after the save.
    summary: Derived<u64, Line>,
    /// The last warning about the base that the footer has shown.
    base_warning: Option<String>,
}

impl App {
    /// Call it before the plans are made again.
    pub(super) fn note_save(&mut self) {
        let finished = self.plans.get(self.mode).map(|it| it.shown().clone());
        let is_sound = |it: &Arc<DisplayedPlan>| !it.plan.errored();
        self.since.before_save = self.since.before_save.take().or(finished.filter(is_sound));
        self.since.summary.cancel();
        self.message.take_if(|it| self.since.summary.get() == Some(it));
    }

    pub(super) fn sync_since(&mut self) {
        self.plans.want_base(self.mode, &mut self.effects);
        let warning = self.plans.base(self.mode).and_then(|it| review::base_warning(&it.base));
        if warning.is_some() && warning != self.since.base_warning {
            let lead = warning.as_deref().unwrap_or_default();
            self.say(&format!("{lead} {} says more.", key_of(Command::Problems)));
            self.since.base_warning = warning;
        }

        if self.since.summary.receive(&mut self.effects) {
            self.message = self.since.summary.get().cloned();
        }
        self.since.before_save.take_if(|it| it.plan.options.mode != self.mode);
        let finished =
            self.plans.get(self.mode).filter(|_| self.plans.progress(self.mode).is_none());
        if let Some(after) = finished.map(|it| it.latest.clone()).filter(|it| !it.plan.errored())
            && let Some(before) = self.since.before_save.take()
        {
            self.since.summary.want(after.id, &mut self.effects, move || {
                let plans = [&before.plan, &after.plan];
                saved::summary(plans, &Mask::of(plans))
            });
        }
    }

    /// ` · base main, 2 behind`, for the header. It is empty without a base.
    pub(super) fn base_label(&self) -> Line {
        let Some(name) = self.plans.base_name() else { return Line::default() };
        let behind = self.plans.base(self.mode).map_or(0, |it| it.base.behind);
        let behind = if behind > 0 { format!(", {behind} behind") } else { String::new() };
        let name = Line::of(Role::Plain, name).cut(24);
        Line::of(Role::Muted, " · base ").followed_by(name).with(Role::Warning, behind)
    }

    /// What `!` adds about the base.
    pub(super) fn base_notes(&self) -> Vec<Line> {
        let Some(planned) = self.plans.base(self.mode) else { return Vec::new() };
        let notes =
            review::behind(&planned.base).into_iter().chain(review::base_notes(&planned.base));
        notes.map(|it| Line::of(Role::Accent, "Base: ").with(Role::Plain, it)).collect()
    }
}
