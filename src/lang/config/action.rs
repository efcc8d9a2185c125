//! `action` blocks and their triggers, which are checked and never run.

use std::sync::Arc;

use super::reader::{BodySchema, Declaration, Reader};
use super::traversal::{self, Traverser};
use super::{ActionBlock, ActionTrigger};
use crate::base::address::Name;
use crate::lang::syntax::{Block, Expr};

const ACTION: BodySchema = BodySchema {
    arguments: &["count", "for_each", "provider"],
    blocks: &[("config", 0)],
    only: &[],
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
        ActionBlock {
            config: configs.reduce(|base, over| base.overridden_by(&over)),
            provider: self.provider_for(&layers, &type_name),
            repetition: self.repetition(&layers, &[]),
            header: declaration.base.header.clone(),
            type_name,
            name,
        }
    }

    pub fn action_trigger(&mut self, block: &Block) -> Option<ActionTrigger> {
        let content =
            self.content(&block.body, &BodySchema::of(&["events", "actions", "condition"]));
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
        let event = item.keyword().filter(|word| EVENTS.contains(&&**word));
        if event.is_none() {
            let detail = format!("The events are {}.", EVENTS.join(", "));
            self.error(&item.span, "Invalid \"event\" value", detail);
        }
        event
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
