//! A model, filtered and laid out: the position of each box, row and edge.

mod compose;

use std::sync::Arc;

use super::filtered::Filtered;
use super::geometry::{Area, Point, Size, Stroke};
use super::layout::Layout;
use super::model::{Id, Model};
use super::node_text::{Columns, NodeText};
use crate::tui::keys::Command;

/// The most corners of a selection's edges that are traced for one frame.
const TRACED_CORNERS: usize = 20_000;

pub struct Scene {
    pub model: Arc<Model>,
    pub size: Size,
    /// Each before those inside it.
    pub shapes: Vec<Shape>,
    pub levels: Vec<Level>,
    pub filtered: Filtered,
    /// By element, its place in `shapes`.
    places: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub element: Id,
    pub area: Area,
    pub form: ShapeKind,
    /// Its level, and its place among the boxes there.
    slot: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    /// A box with one line in it.
    Box,
    /// A box around other shapes, and how many more it leaves out.
    Frame {
        left_out: usize,
    },
    Row(Columns),
}

/// The graph inside one module instance. An edge that crosses a module's border meets the module's box.
pub struct Level {
    pub origin: Point,
    pub layout: Layout,
    pub elements: Vec<Id>,
    pub edges: Vec<(usize, usize)>,
}

impl Level {
    pub fn area(&self) -> Area {
        Area::new(self.origin, self.layout.size)
    }
}

impl Scene {
    pub fn shape(&self, element: Id) -> Option<&Shape> {
        self.shapes.get((*self.places.get(element)?)?)
    }

    /// The element's shape, or that of the fold which hides it.
    pub fn cover(&self, element: Id) -> Option<&Shape> {
        if !self.filtered.kept[element] {
            return None;
        }
        self.model.with_ancestors(element).find_map(|id| self.shape(id))
    }

    /// Whether a step works on something in the picture.
    pub fn shows_step(&self, step: usize) -> bool {
        self.model.element_at(step).is_some_and(|id| self.filtered.kept[id])
    }

    /// The nearest to the picture's corner, among the notable ones if there are any.
    pub fn first_innermost(&self) -> Option<&Shape> {
        let innermost = self.shapes.iter().filter(|it| !matches!(it.form, ShapeKind::Frame { .. }));
        innermost
            .min_by_key(|it| (!self.model.elements[it.element].notable, it.area.x + 2 * it.area.y))
    }

    pub fn shape_at(&self, at: Point, up_to_step: usize) -> Option<&Shape> {
        self.shapes
            .iter()
            .rfind(|it| it.area.contains(at) && self.is_visible(it.element, up_to_step))
    }

    /// Whether the walk has expanded all that an element lies in.
    pub fn is_visible(&self, element: Id, up_to_step: usize) -> bool {
        self.model
            .with_ancestors(element)
            .skip(1)
            .all(|id| NodeText::of(&self.model, id, up_to_step).is_reached())
    }

    /// Where a movement leads. `page` is the height of the window.
    pub fn towards(
        &self,
        from: &Shape,
        command: Command,
        page: usize,
        up_to_step: usize,
    ) -> Option<&Shape> {
        let here = from.area;
        let shapes = || self.shapes.iter().filter(|it| self.is_visible(it.element, up_to_step));
        let aside = |it: Area| {
            it.x.saturating_sub(here.right() - 1) + here.x.saturating_sub(it.right() - 1)
        };
        let vertical = |down: bool, rows: usize| {
            let goal = if down { here.y + rows } else { here.y.saturating_sub(rows) };
            let ahead = shapes().filter(|it| it.area.y != here.y && (it.area.y > here.y) == down);
            ahead.min_by_key(|it| {
                let detour = if aside(it.area) == 0 { 0 } else { page + aside(it.area) };
                (it.area.y.abs_diff(goal) + detour, it.area.x.abs_diff(here.x))
            })
        };
        let level = |right: bool| {
            let boxes = shapes().filter(|it| !matches!(it.form, ShapeKind::Row(_)));
            let ahead = boxes.filter(|it| aside(it.area) > 0 && (it.area.x > here.x) == right);
            // A cell is about twice as tall as wide, and keeping the row matters twice as much again.
            ahead.min_by_key(|it| aside(it.area) + 4 * it.area.y.abs_diff(here.y))
        };
        match command {
            Command::Left => level(false),
            Command::Right => level(true),
            Command::Up => vertical(false, 1),
            Command::Down => vertical(true, 1),
            Command::HalfPageUp => vertical(false, page / 2),
            Command::HalfPageDown => vertical(true, page / 2),
            Command::PageUp => vertical(false, page),
            Command::PageDown => vertical(true, page),
            Command::Top => shapes().min_by_key(|it| it.area.x + 2 * it.area.y),
            Command::Bottom => shapes().max_by_key(|it| (it.area.y, it.area.x)),
            _ => None,
        }
    }

    /// An element's box together with the nearest that has an edge to it.
    pub fn with_source(&self, element: Id) -> Option<Area> {
        let (level, slot) = self.slot_around(element)?;
        let boxes = &level.layout.boxes;
        let unions =
            level.edges.iter().filter(|it| it.1 == slot).map(|it| boxes[it.0].union(boxes[slot]));
        Some(unions.min_by_key(|it| it.width + 4 * it.height)?.moved(level.origin))
    }

    fn slot_around(&self, element: Id) -> Option<(&Level, usize)> {
        let (level, slot) =
            self.model.with_ancestors(element).find_map(|id| self.shape(id)?.slot)?;
        Some((self.levels.get(level)?, slot))
    }

    /// The level where an element's edges run, and their strokes in it.
    pub fn edges_of(&self, element: Id) -> Option<(&Level, Vec<Stroke>)> {
        let (level, slot) = self.slot_around(element)?;
        let own = level.edges.iter().enumerate().filter(|(_, it)| it.0 == slot || it.1 == slot);
        let mut corners = 0;
        let paths = own.map(|(edge, _)| level.layout.path(edge)).take_while(|path| {
            corners += path.len();
            corners <= TRACED_CORNERS
        });
        Some((level, paths.flat_map(|path| Stroke::along(&path)).collect()))
    }
}
