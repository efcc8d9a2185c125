//! What a module declares, after overrides are merged. A `header` is a block's kind and labels in its ordinary file.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::base::address::{ModulePath, Name, ProviderSource, Resource, ResourcePath, Target};
use crate::base::source::{Span, Spanned};
use crate::base::value::{Path, Value};
use crate::lang::eval::{Reference, TypeConstraint, Written};
use crate::lang::syntax::{Attribute, Body, Expr};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub required_versions: Vec<Spanned<String>>,
    /// By local name. Every local name that the module uses is here, even if `required_providers` omits it.
    pub providers: BTreeMap<Name, ProviderRequirement>,
    pub provider_blocks: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    /// By local name.
    pub provider_metas: BTreeMap<Name, Body>,
    pub backend: Option<Backend>,
    /// OpenTofu's `encryption` block and then its overrides. With any, the state can be read only through `tofu`.
    pub encryption: Vec<Body>,
    pub variables: BTreeMap<Name, Arc<Variable>>,
    pub locals: BTreeMap<Name, Arc<Attribute>>,
    pub outputs: BTreeMap<Name, Arc<Output>>,
    /// Managed, data and ephemeral, and the data sources inside `check` blocks.
    pub resources: BTreeMap<Resource, Arc<ResourceBlock>>,
    pub calls: BTreeMap<Name, Arc<ModuleCall>>,
    pub checks: BTreeMap<Name, Arc<Check>>,
    pub actions: Vec<Arc<ActionBlock>>,
    pub moves: Vec<Moved>,
    /// Empty in a child module, where Terraform ignores them (case `life-import-in-module`).
    pub imports: Vec<Arc<Import>>,
    /// The headers of a child module's `import` blocks.
    pub ignored_imports: Vec<Span>,
    pub removals: Vec<Removed>,
    /// The locals, and the arguments of variables, module calls and providers, that an override file replaces. A
    /// resource's are in its `settings`.
    pub overridden: Vec<Overridden>,
}

/// Each span is all of `name = value`.
#[derive(Clone, Debug)]
pub struct Overridden {
    /// `local.size`, `module.db`
    pub within: String,
    pub earlier: Span,
    pub by: Span,
}

impl Module {
    /// Whether any variable is `const`.
    pub fn has_constants(&self) -> bool {
        self.variables.values().any(|it| it.is_const)
    }
}

#[derive(Clone, Debug)]
pub struct ProviderRequirement {
    pub source: ProviderSource,
    /// Whether `required_providers` names it; only then can its functions be called.
    pub declared: bool,
    pub versions: Vec<Spanned<String>>,
    pub configuration_aliases: Vec<Name>,
}

/// A provider configuration as one module names it: `aws` or `aws.west`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderName {
    pub local: Name,
    pub alias: Option<Name>,
}

/// The `provider` argument, or the caller's side in `providers`.
#[derive(Clone, Debug)]
pub struct ProviderChoice {
    pub name: ProviderName,
    /// OpenTofu's `aws.by_region[each.key]`.
    pub key: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub name: ProviderName,
    /// Without the meta-arguments.
    pub body: Body,
    /// Whether the block is empty. In a child module that makes it a proxy for a configuration that is passed in or
    /// inherited.
    pub is_empty: bool,
    /// OpenTofu only.
    pub for_each: Option<Expr>,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub struct Backend {
    /// `cloud` for a `cloud` block.
    pub kind: Name,
    pub body: Body,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    /// `None` when no type is written.
    pub constraint: Option<TypeConstraint>,
    /// Already converted to the type constraint.
    pub default: Option<Value>,
    /// The `default` arguments as written: in its ordinary file, then in each override file.
    pub written_defaults: Vec<Expr>,
    pub written_default: Option<Written>,
    pub description: Option<String>,
    pub nullable: bool,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// Terraform's `const`: module sources may use it.
    pub is_const: bool,
    /// The deprecation message, shown to a caller that sets the variable.
    pub deprecated: Option<String>,
    pub validations: Vec<Condition>,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Name,
    pub value: Expr,
    pub constraint: Option<TypeConstraint>,
    pub description: Option<String>,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// The deprecation message, shown to a caller that uses the output.
    pub deprecated: Option<Spanned<String>>,
    pub depends_on: Vec<Reference>,
    pub preconditions: Vec<Condition>,
    pub header: Span,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone, Debug)]
pub struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
    /// OpenTofu's `lifecycle { enabled = … }`.
    Enabled(Expr),
}

#[derive(Clone, Debug)]
pub struct ResourceBlock {
    pub resource: Resource,
    /// As written, or implied by the type's prefix.
    pub provider: ProviderChoice,
    pub repetition: Repetition,
    pub depends_on: Vec<Reference>,
    pub lifecycle: Lifecycle,
    /// What the provider's schema describes: no meta-arguments, lifecycle or provisioners.
    pub body: Body,
    /// They never run, but are validated, and their references order the graph.
    pub provisioners: Vec<Provisioner>,
    /// The `connection` block that the provisioners share.
    pub connection: Option<Body>,
    /// The `check` block that holds this data source.
    pub check: Option<Name>,
    pub header: Span,
    /// The whole block in its ordinary file, then in each override file.
    pub spans: Vec<Span>,
    /// The settings that take effect after overrides, in the order first written.
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
pub struct Provisioner {
    /// `local-exec`, `remote-exec`, `file`, or a plugin's name.
    pub kind: Name,
    /// Without `when`, `on_failure` and `connection`.
    pub body: Body,
    /// Its own `connection` block, whose arguments override those of the resource's.
    pub connection: Option<Body>,
    pub header: Span,
}

/// One argument or nested block of a resource, from the file whose version takes effect.
#[derive(Clone, Debug)]
pub struct Setting {
    /// The argument's name, or the type of block that it makes.
    pub name: Name,
    pub in_lifecycle: bool,
    /// All of `name = value`, or the whole block.
    pub span: Span,
    pub from_override: bool,
    /// The settings in earlier files that this one overrides.
    pub replaces: Vec<Span>,
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub create_before_destroy: Option<Spanned<bool>>,
    pub prevent_destroy: Option<Spanned<bool>>,
    pub ignore_changes: IgnoreChanges,
    /// References to managed resources, whose keys may use `count.index` and `each.key`.
    pub replace_triggered_by: Vec<Expr>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    pub action_triggers: Vec<ActionTrigger>,
}

/// `ignore_changes`. It is one enum, not a list and a flag, so that a merge can't copy the list and lose `all`.
#[derive(Clone, Debug, Default)]
pub enum IgnoreChanges {
    #[default]
    Nothing,
    /// Never empty.
    Paths(Vec<Spanned<Path>>),
    All(Span),
}

#[derive(Clone, Debug)]
pub struct ActionTrigger {
    /// `before_create`, `after_update` and so on.
    pub events: Vec<Name>,
    /// `action.TYPE.NAME`, perhaps with a key.
    pub actions: Vec<Expr>,
    pub condition: Option<Expr>,
    pub header: Span,
}

/// Read and checked, never run.
#[derive(Clone, Debug)]
pub struct ActionBlock {
    pub type_name: Name,
    pub name: Name,
    pub provider: ProviderChoice,
    pub repetition: Repetition,
    pub config: Option<Body>,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Name,
    pub source: Spanned<String>,
    pub version: Option<Spanned<String>>,
    /// The expressions for `source` and `version`, which may use variables.
    pub(super) source_expr: Expr,
    pub(super) version_expr: Option<Expr>,
    /// Where a missing argument is reported.
    pub(super) brace: Span,
    pub repetition: Repetition,
    pub depends_on: Vec<Reference>,
    /// Maps the child's name for a provider configuration to the caller's.
    pub providers: BTreeMap<ProviderName, Spanned<ProviderChoice>>,
    /// Checked against the child's variables: none is unknown and no required one is missing.
    pub arguments: BTreeMap<Name, Attribute>,
    pub header: Span,
    /// The whole block in its ordinary file, then in each override file.
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: Name,
    pub data: Option<Resource>,
    pub asserts: Vec<Condition>,
    pub header: Span,
}

/// A `moved` block. `from` and `to` are relative to the declaring module, and are both modules or both resources.
#[derive(Clone, Debug)]
pub struct Moved {
    pub from: Target,
    pub to: Target,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub struct Import {
    /// The resource block that `to` names.
    pub resource: ResourcePath,
    /// The key after each module step of `to`, then the one after the resource.
    pub keys: Vec<Option<Expr>>,
    pub to: Span,
    pub by: ImportBy,
    pub for_each: Option<Expr>,
    pub provider: Option<ProviderChoice>,
    pub(super) provider_span: Option<Span>,
    pub header: Span,
}

#[derive(Clone, Debug)]
pub enum ImportBy {
    Id(Expr),
    Identity(Expr),
}

#[derive(Clone, Debug)]
pub struct Removed {
    /// Relative to the declaring module.
    pub module: ModulePath,
    /// `None` for the whole module.
    pub resource: Option<Resource>,
    /// `None` when the block doesn't say, which Terraform and OpenTofu read differently.
    pub destroy: Option<bool>,
    pub header: Span,
}

impl ResourceBlock {
    /// The bodies of all its `provisioner` and `connection` blocks.
    pub fn provisioning_bodies(&self) -> impl Iterator<Item = &Body> {
        let own =
            self.provisioners.iter().flat_map(|it| [&it.body].into_iter().chain(&it.connection));
        self.connection.iter().chain(own)
    }
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Single => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

impl Removed {
    /// The absolute path of the module in `from`, given the module that declares this block.
    pub fn module_from(&self, declaring: &ModulePath) -> ModulePath {
        declaring.names().iter().chain(self.module.names()).cloned().collect()
    }
}
