//! A resource's `lifecycle` block, and how an override's merges into it.

use super::reader::{BodySchema, Reader, constant};
use super::traversal::{self, Traverser};
use super::{Condition, IgnoreChanges, Lifecycle};
use crate::base::address::{Resource, ResourceMode};
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::base::source::Spanned;
use crate::base::value::{Path, Step};
use crate::lang::eval::Referent;
use crate::lang::syntax::{Block, Content, Expr};

const LIFECYCLE: BodySchema = BodySchema {
    arguments: &[
        "create_before_destroy",
        "prevent_destroy",
        "ignore_changes",
        "replace_triggered_by",
        "enabled",
    ],
    blocks: &[("precondition", 0), ("postcondition", 0), ("action_trigger", 0)],
    only: &[("enabled", Flavor::OpenTofu), ("action_trigger", Flavor::Terraform)],
    newer: &[("destroy", Flavor::Terraform), ("destroy", Flavor::OpenTofu)],
};

const META_ARGUMENTS: [&str; 7] =
    ["count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection"];

impl Lifecycle {
    /// Merges an override argument by argument (case `core-override-lifecycle-merge`). The pattern has no `..`, so a
    /// new field fails to compile until it is handled here.
    pub(super) fn apply_override(&mut self, over: Self) {
        let Self {
            create_before_destroy,
            prevent_destroy,
            ignore_changes,
            action_triggers,
            // Terraform ignores this in an override (case `core-override-ignored`).
            replace_triggered_by: _,
            // An override with conditions has already been reported as an error.
            preconditions: _,
            postconditions: _,
        } = over;
        self.create_before_destroy = create_before_destroy.or(self.create_before_destroy.take());
        self.prevent_destroy = prevent_destroy.or(self.prevent_destroy.take());
        self.ignore_changes.apply_override(ignore_changes);
        if !action_triggers.is_empty() {
            self.action_triggers = action_triggers;
        }
    }
}

impl IgnoreChanges {
    /// An override's `all` replaces a list (case `core-override-ignore-all`), and its list replaces a list but never
    /// `all`. An empty list changes nothing (case `core-override-ignored`).
    fn apply_override(&mut self, over: Self) {
        match (&*self, &over) {
            (_, Self::Nothing) | (Self::All(_), Self::Paths(_)) => {}
            (_, Self::All(_)) | (Self::Nothing | Self::Paths(_), Self::Paths(_)) => *self = over,
        }
    }
}

impl Reader {
    /// Reads a `lifecycle` block. OpenTofu's `enabled` is returned separately, since it belongs with `count` and
    /// `for_each`.
    pub fn lifecycle(
        &mut self,
        block: &Block,
        owner: &Resource,
        is_override: bool,
    ) -> (Lifecycle, Option<Expr>) {
        let content = self.content(&block.body, &LIFECYCLE);
        if owner.mode != ResourceMode::Managed {
            self.refuse_managed_settings(&content, owner.mode);
        }
        let argument = |name| content.attribute(name).map(|it| &it.expr);
        let triggers = argument("replace_triggered_by").map(|it| self.list(it)).unwrap_or_default();
        let lifecycle = Lifecycle {
            create_before_destroy: argument("create_before_destroy").and_then(|it| self.flag(it)),
            prevent_destroy: argument("prevent_destroy").and_then(|it| self.prevent_destroy(it)),
            ignore_changes: argument("ignore_changes")
                .map(|it| self.ignore_changes(it))
                .unwrap_or_default(),
            replace_triggered_by: triggers
                .iter()
                .filter_map(|it| self.replace_trigger(it))
                .collect(),
            preconditions: self.own_conditions(&content, "precondition", owner, is_override),
            postconditions: self.own_conditions(&content, "postcondition", owner, is_override),
            action_triggers: content
                .blocks_of("action_trigger")
                .filter_map(|it| self.action_trigger(it))
                .collect(),
        };
        (lifecycle, argument("enabled").cloned())
    }

    fn prevent_destroy(&mut self, expr: &Expr) -> Option<Spanned<bool>> {
        match constant(expr) {
            Err(error) if self.flavor == Flavor::OpenTofu => {
                self.diagnostics
                    .push(error.newer_feature(self.flavor, "A computed prevent_destroy"));
                None
            }
            _ => self.flag(expr),
        }
    }

    fn refuse_managed_settings(&mut self, content: &Content<'_>, mode: ResourceMode) {
        let arguments = content.attributes.iter().map(|it| (&it.name, &it.span));
        let blocks = content.blocks_of("action_trigger").map(|it| (&it.kind, &it.header));
        for (name, span) in arguments.chain(blocks).filter(|(name, _)| &***name != "enabled") {
            let summary = format!("Invalid {} resource lifecycle argument", mode.name());
            self.error(span, summary, format!("Only a resource block can have {name}."));
        }
    }

    fn ignore_changes(&mut self, expr: &Expr) -> IgnoreChanges {
        if expr.keyword().as_deref() == Some("all") {
            return IgnoreChanges::All(expr.span.clone());
        }
        let paths: Vec<_> = self.list(expr).iter().filter_map(|it| self.ignored_path(it)).collect();
        if paths.is_empty() { IgnoreChanges::Nothing } else { IgnoreChanges::Paths(paths) }
    }

    fn ignored_path(&mut self, item: &Expr) -> Option<Spanned<Path>> {
        if item.span.text() == "\"*\"" {
            self.error(
                &item.span,
                "Invalid ignore_changes wildcard",
                "Write ignore_changes = all.",
            );
            return None;
        }
        let expr = self.unquote(item)?;
        let path = self.ok_or_report(traversal::path(&expr))?;
        if let Some(Step::Attribute(name)) = path.0.first()
            && META_ARGUMENTS.contains(&&**name)
        {
            let detail = format!(
                "{name} is a meta-argument, and only the resource's own attributes can be ignored."
            );
            self.error(&item.span, "Unsupported attribute", detail);
        }
        Some(Spanned { value: path, span: item.span.clone() })
    }

    fn replace_trigger(&mut self, item: &Expr) -> Option<Expr> {
        let expr = self.ok_or_report(item.unquoted())?;
        let mut uses = self.uses(&expr);
        self.diagnostics.append(&mut uses.diagnostics);
        let mut resources = 0;
        for reference in &uses.references {
            match reference.referent {
                Referent::Resource(_) => resources += 1,
                Referent::CountIndex | Referent::EachKey => {}
                _ => {
                    let detail = "Only resources, count.index and each.key can be used here.";
                    let error = Diagnostic::error(
                        "Invalid reference in replace_triggered_by expression",
                        detail,
                    );
                    let hint = "Keep the value in a terraform_data resource, and name that.";
                    self.diagnostics.push(error.at(&reference.span).hint(hint));
                }
            }
        }
        let is_simple = |traverser: &Traverser<'_>| match traverser {
            Traverser::Name(_) => true,
            Traverser::Key(key) => {
                traversal::fixed_key(key).is_some() || traversal::traversers(key).is_some()
            }
        };
        let is_plain =
            traversal::traversers(&expr).is_some_and(|traversers| traversers.iter().all(is_simple));
        if resources != 1 || !is_plain {
            let detail =
                "Each entry names one resource, one of its instances, or an attribute of one.";
            self.error(&item.span, "Invalid replace_triggered_by expression", detail);
            return None;
        }
        Some(expr.into_owned())
    }

    fn own_conditions(
        &mut self,
        content: &Content<'_>,
        kind: &str,
        owner: &Resource,
        is_override: bool,
    ) -> Vec<Condition> {
        if is_override {
            for block in content.blocks_of(kind) {
                self.refuse_override(block);
            }
            return Vec::new();
        }
        let conditions = self.conditions(content, kind);
        let own = Referent::Resource(owner.clone());
        for expr in conditions.iter().flat_map(|it| [&it.condition, &it.error_message]) {
            if self.uses(expr).references.iter().any(|it| it.referent == own) {
                let detail =
                    format!("{owner} can't name itself here. A postcondition can use self.");
                self.error(&expr.span, format!("Invalid reference in {kind}"), detail);
            }
        }
        conditions
    }
}
