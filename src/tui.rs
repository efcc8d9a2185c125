//! The explorer. One loop owns all its state; it holds no planning logic.

pub mod canvas;
pub mod keys;
pub mod overlay;
pub mod scroll;
pub mod selection;
pub mod theme;
pub mod view;
pub mod work;

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::plan::Options;
use crate::session::Session;

/// Takes over the terminal until the user quits, and restores it on every way out, being dropped included.
/// `theme` is `--theme`: a built-in name or a file.
pub async fn run(
    _session: Arc<Session>,
    _options: Options,
    _theme: Option<&str>,
    _no_color: bool,
) -> Result<(), Diagnostic> {
    todo!()
}
