//! `action` blocks and their triggers, which are checked and never run.

use std::sync::Arc;

use super::reader::{BodySchema, Declaration, Reader};
use super::traversal::{self, Traverser};
use super::{ActionBlock, ActionTrigger};
use crate::base::address::Name;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Flavor;
use crate::lang::eval::Uses;
use crate::lang::syntax::{Block, Body, Expr};

const ACTION: BodySchema = BodySchema {
    arguments: &["count", "for_each", "provider"],
    blocks: &[("config", 0)],
    only: &[],
    newer: &[],
};

const TRIGGER: BodySchema = BodySchema {
    newer: &[("on_failure", Flavor::Terraform)],
    ..BodySchema::of(&["events", "actions", "condition"])
};

const EVENTS: [&str; 4] = ["before_create", "after_create", "before_update", "after_update"];

impl Reader {
    pub fn action(
        &mut self,
        type_name: Name,
        name: Name,
        declaration: &Declaration,
    ) -> ActionBlock {
        let layers = self.layers(declaration, &ACTION);
        let configs =
            layers.contents().filter_map(|it| Some(self.single(it, "config")?.body.clone()));
        let config = configs.reduce(|base, over| base.overridden_by(&over));
        if let Some(config) = &config {
            self.refuse_caller(config);
        }
        ActionBlock {
            config,
            provider: self.provider_for(&layers, &type_name),
            repetition: self.repetition(&layers, &[]),
            header: declaration.base.header.clone(),
            type_name,
            name,
        }
    }

    pub fn action_trigger(&mut self, block: &Block) -> Option<ActionTrigger> {
        let content = self.content(&block.body, &TRIGGER);
        let [events, actions] = ["events", "actions"].map(|name| {
            let items = self.required(block, &content, name).map(|it| self.list(it))?;
            if items.is_empty() {
                self.error(
                    &block.header,
                    format!("No {name} specified"),
                    "The list can't be empty.",
                );
            }
            Some(items)
        });
        Some(ActionTrigger {
            events: events?.iter().filter_map(|it| self.event(it)).collect(),
            actions: actions?
                .iter()
                .filter_map(|it| Some(self.ok_or_report(it.unquoted())?.into_owned()))
                .collect(),
            condition: content.attribute("condition").map(|it| it.expr.clone()),
            header: block.header.clone(),
        })
    }

    fn event(&mut self, item: &Expr) -> Option<Name> {
        let word = item.keyword();
        let detail = format!("The events are {}.", EVENTS.join(", "));
        let error = Diagnostic::error("Invalid \"event\" value", detail).at(&item.span);
        self.diagnostics.push(match word.as_deref() {
            Some(event) if EVENTS.contains(&event) => return word,
            Some(event @ ("before_destroy" | "after_destroy")) => {
                error.newer_feature(self.flavor, &format!("The event {event}"))
            }
            _ => error,
        });
        None
    }

    fn refuse_caller(&mut self, config: &Body) {
        let mut uses = Uses::new(self.flavor);
        uses.add_body(config, None);
        let malformed = uses.diagnostics.iter().filter_map(|it| it.span.as_ref());
        for span in uses.references.iter().map(|it| &it.span).chain(malformed) {
            if span.text().split('.').next() == Some("caller") {
                let error = Diagnostic::error("Invalid reference", "").at(span);
                self.diagnostics.push(error.newer_feature(self.flavor, "caller in an action"));
            }
        }
    }

    pub fn check_triggered_actions(
        &mut self,
        triggers: &[ActionTrigger],
        declared: &[Arc<ActionBlock>],
    ) {
        for expr in triggers.iter().flat_map(|trigger| &trigger.actions) {
            match &traversal::traversers(expr).unwrap_or_default()[..] {
                [
                    Traverser::Name(word),
                    Traverser::Name(type_name),
                    Traverser::Name(name),
                    key @ ..,
                ] if &**word == "action" && matches!(key, [] | [Traverser::Key(_)]) => {
                    if !declared.iter().any(|it| it.type_name == *type_name && it.name == *name) {
                        let detail = format!("This module has no action {type_name:?} {name:?}.");
                        self.error(
                            &expr.span,
                            "action_trigger actions references non-existent action",
                            detail,
                        );
                    }
                }
                _ => self.error(&expr.span, "Invalid action expression", "Write action.TYPE.NAME."),
            }
        }
    }
}
