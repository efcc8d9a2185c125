//! What the views draw with. A widget knows no view.

pub mod address;
pub mod canvas;
pub mod filter;
pub mod mode_menu;
pub mod mouse;
pub mod overlay;
pub mod screens;
pub mod scroll;
