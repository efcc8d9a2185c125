//! Bounds on input, set well above real use, so that a mistake is refused quickly instead of exhausting the machine.

/// Bytes in one configuration, variable or template file, or one read by a function. A file that is only hashed has
/// no limit.
pub const FILE_BYTES: u64 = 64 << 20;
/// Bytes in a state file, plan or recording.
pub const DOCUMENT_BYTES: u64 = 512 << 20;
/// Levels of nesting in a value or a JSON, YAML or msgpack document.
pub const NESTING: usize = 256;
/// Module calls inside module calls.
pub const MODULE_DEPTH: usize = 64;
/// Module calls in one configuration, before `count` and `for_each`.
pub const MODULE_CALLS: usize = 50_000;
/// Resource instances in one plan.
pub const INSTANCES: usize = 500_000;
/// Module instances in one plan. Each one evaluates everything in its module again.
pub const MODULE_INSTANCES: usize = 100_000;
/// Elements that one expression or function call may produce.
pub const ELEMENTS: usize = 2_000_000;
/// Bytes in one computed string.
pub const STRING_BYTES: usize = 128 << 20;
/// Stack of each thread that parses or evaluates, enough for [`NESTING`] in a debug build.
pub const STACK_BYTES: usize = 64 << 20;
/// The largest power of two in a number, and the smallest: about 1e19728 and its inverse.
pub const NUMBER_EXPONENT: i64 = 1 << 16;
/// Steps in one expression. A step is a subexpression, a loop iteration, an element that a function returns, or 16
/// bytes of new text.
pub const EXPRESSION_STEPS: usize = 50_000_000;
/// Nested values, at any depth, in an expression's result. Every 16 bytes of text count as one more.
pub const VALUE_PARTS: usize = 20_000_000;
/// Columns that the long edges of one drawn module may cross, in all.
pub const GRAPH_LANES: usize = 200_000;
/// Templates rendered from templates, which only OpenTofu allows.
pub const TEMPLATE_DEPTH: usize = 32;
/// Directory entries that one `fileset` call looks at.
pub const FILES_SEARCHED: usize = 1_000_000;
