//! `provisioner` and `connection` blocks, which are checked and never run.

mod validate;

use super::Provisioner;
use super::reader::{BodySchema, Layers, Reader};
use crate::lang::eval::{Referent, Uses};
use crate::lang::syntax::{Body, Content};

const PROVISIONER: BodySchema = BodySchema {
    arguments: &["when", "on_failure"],
    blocks: &[("connection", 0), ("_", 0)],
    only: &[],
    newer: &[],
};

const REMOVED: [&str; 4] = ["chef", "habitat", "puppet", "salt-masterless"];

/// One block's provisioners, and the `connection` block that they share.
#[derive(Default)]
pub struct Provisioning {
    pub connection: Option<Body>,
    pub provisioners: Vec<Provisioner>,
}

impl Reader {
    /// An override's provisioners replace all earlier ones, and its `connection` the earlier one.
    pub fn merged_provisioning(&mut self, layers: &Layers<'_>) -> Provisioning {
        let mut merged = Provisioning::default();
        for content in layers.contents() {
            let Provisioning { connection, provisioners } = self.provisioning(content, false);
            merged.connection = connection.or(merged.connection);
            if !provisioners.is_empty() {
                merged.provisioners = provisioners;
            }
        }
        merged
    }

    pub fn provisioning(&mut self, content: &Content<'_>, is_removed: bool) -> Provisioning {
        let shared = self.single(content, "connection").map(|block| block.body.clone());
        let mut provisioners = Vec::new();
        for block in content.blocks_of("provisioner") {
            let kind = block.labels.first().map(|label| label.value.clone()).unwrap_or_default();
            if REMOVED.contains(&&*kind) {
                let summary = format!("The {kind:?} provisioner has been removed");
                self.error(&block.header, summary, "Terraform 0.15 and later don't have it.");
            }
            let (meta, body) = self.partial(&block.body, &PROVISIONER);
            self.keyword(&meta, "on_failure", ["fail", "continue"]);
            let connection = self.single(&meta, "connection").map(|it| it.body.clone());
            if self.keyword(&meta, "when", ["create", "destroy"]) == "destroy" {
                for body in [&body].into_iter().chain(&connection).chain(&shared) {
                    self.check_destroy_references(body);
                }
            } else if is_removed {
                let detail = "A provisioner in a removed block needs when = destroy.";
                self.error(&block.header, "Invalid provisioner block", detail);
            }
            provisioners.push(Provisioner { kind, body, connection, header: block.header.clone() });
        }
        Provisioning { connection: shared, provisioners }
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
        let word = self.unquote_as("keywords", &attribute.expr).and_then(|expr| expr.keyword());
        choices.into_iter().find(|choice| word.as_deref() == Some(choice)).unwrap_or_else(|| {
            let detail = format!("Write {default} or {other}.");
            self.error(&attribute.expr.span, format!("Invalid {name:?} keyword"), detail);
            default
        })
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
