//! `provisioner` and `connection` blocks, which are checked and never run.

use super::reader::{BodySchema, Layers, Reader};
use crate::lang::eval::{Referent, Uses};
use crate::lang::syntax::{Block, Body, Content};

const PROVISIONER: BodySchema = BodySchema {
    arguments: &["when", "on_failure"],
    blocks: &[("connection", 0), ("_", 0)],
    only: &[],
};

/// The bodies of one block's provisioners and of its `connection` block.
#[derive(Default)]
pub struct Provisioning {
    connection: Option<Body>,
    bodies: Vec<Body>,
}

impl Reader {
    /// An override's provisioners replace all earlier ones, and its `connection` the earlier one.
    pub fn provisioners(&mut self, layers: &Layers<'_>) -> Vec<Body> {
        let mut merged = Provisioning::default();
        for content in layers.contents() {
            let Provisioning { connection, bodies } = self.provisioning(content, false);
            merged.connection = connection.or(merged.connection);
            if !bodies.is_empty() {
                merged.bodies = bodies;
            }
        }
        merged.connection.into_iter().chain(merged.bodies).collect()
    }

    pub fn provisioning(&mut self, content: &Content<'_>, is_removed: bool) -> Provisioning {
        let connection = self.single(content, "connection").map(|block| block.body.clone());
        let mut bodies = Vec::new();
        for block in content.blocks_of("provisioner") {
            let (meta, body) = self.partial(&block.body, &PROVISIONER);
            self.check_arguments(block, &body);
            self.keyword(&meta, "on_failure", ["fail", "continue"]);
            let own: Vec<Body> = std::iter::once(body)
                .chain(self.single(&meta, "connection").map(|it| it.body.clone()))
                .collect();
            if self.keyword(&meta, "when", ["create", "destroy"]) == "destroy" {
                for body in own.iter().chain(&connection) {
                    self.check_destroy_references(body);
                }
            } else if is_removed {
                let detail = "A provisioner in a removed block needs when = destroy.";
                self.error(&block.header, "Invalid provisioner block", detail);
            }
            bodies.extend(own);
        }
        Provisioning { connection, bodies }
    }

    /// Reads an argument that must be one of two keywords. The first is the default.
    fn keyword(
        &mut self,
        content: &Content<'_>,
        name: &str,
        choices: [&'static str; 2],
    ) -> &'static str {
        let [default, other] = choices;
        let Some(attribute) = content.attribute(name) else { return default };
        let word = self.unquote(&attribute.expr).and_then(|expr| expr.keyword());
        choices.into_iter().find(|choice| word.as_deref() == Some(choice)).unwrap_or_else(|| {
            let detail = format!("Write {default} or {other}.");
            self.error(&attribute.expr.span, format!("Invalid {name:?} keyword"), detail);
            default
        })
    }

    fn check_arguments(&mut self, block: &Block, body: &Body) {
        let kind = block.labels.first().map_or("", |label| &label.value);
        let (schema, required) = match kind {
            "local-exec" => (
                BodySchema::of(&["command", "interpreter", "working_dir", "environment", "quiet"]),
                Some("command"),
            ),
            "remote-exec" => (BodySchema::of(&["inline", "script", "scripts"]), None),
            "file" => (BodySchema::of(&["source", "content", "destination"]), Some("destination")),
            "chef" | "habitat" | "puppet" | "salt-masterless" => {
                let summary = format!("The {kind:?} provisioner has been removed");
                return self.error(
                    &block.header,
                    summary,
                    "Terraform 0.15 and later don't have it.",
                );
            }
            // A third-party provisioner, whose schema is not available.
            _ => return,
        };
        let content = self.content(body, &schema);
        if let Some(name) = required {
            self.required(block, &content, name);
        }
    }

    fn check_destroy_references(&mut self, body: &Body) {
        let mut uses = Uses::new(self.flavor);
        uses.add_body(body, None);
        for reference in uses.references {
            use Referent::{Applying, CountIndex, EachKey, Path, SelfObject, Workspace};
            if !matches!(
                reference.referent,
                SelfObject | CountIndex | EachKey | Path(_) | Workspace | Applying
            ) {
                let detail = "At destroy time only self, count.index and each.key can be used.";
                self.error(&reference.span, "Invalid reference from destroy provisioner", detail);
            }
        }
    }
}
