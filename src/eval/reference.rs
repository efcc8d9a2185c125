use crate::address::Resource;
use crate::diagnostic::Diagnostics;
use crate::schema;
use crate::source::{Span, Spanned};
use crate::syntax::{Body, Expr};
use crate::value::{Name, Path};

/// A use of something named: `aws_subnet.this["a"].id`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub referent: Referent,
    /// The attributes and literal keys that follow, up to the first computed key or splat: `["a"].id`.
    pub rest: Path,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Referent {
    Variable(Name),
    Local(Name),
    Resource(Resource),
    ModuleCall(Name),
    CountIndex,
    EachKey,
    EachValue,
    /// `self`
    Own,
    Path(PathKind),
    /// `terraform.workspace`, and OpenTofu's `tofu.workspace`.
    Workspace,
    /// `terraform.applying`
    Applying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PathKind {
    Module,
    Root,
    Cwd,
}

/// As written: `var.name`, `module.network`, `each.key`.
impl std::fmt::Display for Referent {
    fn fmt(&self, _f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}

/// All that some expressions name, found without evaluating them. Loop variables and iterators are left out.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub references: Vec<Reference>,
    /// The local names of providers whose functions are called.
    pub providers: Vec<Spanned<Name>>,
    /// Malformed references, such as a bare `var`.
    pub diagnostics: Diagnostics,
}

impl Uses {
    pub fn add_expr(&mut self, _expr: &Expr) {
        todo!()
    }

    /// The schema tells blocks from arguments in JSON; provisioners and connections have none.
    pub fn add_body(&mut self, _body: &Body, _block: Option<&schema::Block>) {
        todo!()
    }
}
