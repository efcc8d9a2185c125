//! A model through a lens, laid out: where each box, row and edge lies.

mod compose;

use std::sync::Arc;

use super::face::{Columns, Face};
use super::geometry::{Area, Point, Size, Stroke};
use super::layout::Layout;
use super::model::{Id, Model};
use crate::tui::keys::Command;

/// The most corners of a selection's edges that are traced for one frame.
const TRACED_CORNERS: usize = 20_000;

pub struct Scene {
    pub model: Arc<Model>,
    pub size: Size,
    /// Each before those inside it.
    pub shapes: Vec<Shape>,
    pub levels: Vec<Level>,
    /// By part: whether the lens lets it through, even if a fold then hides it.
    pub kept: Vec<bool>,
    /// By part, its place in `shapes`.
    places: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub part: Id,
    pub area: Area,
    pub form: Form,
    /// Its level, and its place among the boxes there.
    slot: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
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
    pub parts: Vec<Id>,
    pub edges: Vec<(usize, usize)>,
}

impl Level {
    pub fn area(&self) -> Area {
        Area::new(self.origin, self.layout.size)
    }
}

impl Scene {
    pub fn shape(&self, part: Id) -> Option<&Shape> {
        self.shapes.get((*self.places.get(part)?)?)
    }

    /// The part's shape, or that of the fold which hides it.
    pub fn cover(&self, part: Id) -> Option<&Shape> {
        self.model.outwards(part).find_map(|id| self.shape(id)).filter(|_| self.kept[part])
    }

    /// The nearest to the picture's corner, among the notable ones if there are any.
    pub fn first_innermost(&self) -> Option<&Shape> {
        let innermost = self.shapes.iter().filter(|it| !matches!(it.form, Form::Frame { .. }));
        innermost.min_by_key(|it| (!self.model.parts[it.part].notable, it.area.x + 2 * it.area.y))
    }

    pub fn shape_at(&self, at: Point, horizon: usize) -> Option<&Shape> {
        self.shapes.iter().rfind(|it| it.area.contains(at) && self.is_born(it.part, horizon))
    }

    /// Whether the walk has expanded all that a part lies in.
    pub fn is_born(&self, part: Id, horizon: usize) -> bool {
        self.model.outwards(part).skip(1).all(|id| Face::of(&self.model, id, horizon).is_reached())
    }

    /// Where a movement leads. `page` is the height of the window.
    pub fn towards(
        &self,
        from: &Shape,
        command: Command,
        page: usize,
        horizon: usize,
    ) -> Option<&Shape> {
        let here = from.area;
        let shapes = || self.shapes.iter().filter(|it| self.is_born(it.part, horizon));
        let aside = |it: Area| {
            it.x.saturating_sub(here.right() - 1) + here.x.saturating_sub(it.right() - 1)
        };
        let upright = |down: bool, rows: usize| {
            let goal = if down { here.y + rows } else { here.y.saturating_sub(rows) };
            let ahead = shapes().filter(|it| it.area.y != here.y && (it.area.y > here.y) == down);
            ahead.min_by_key(|it| {
                let detour = if aside(it.area) == 0 { 0 } else { page + aside(it.area) };
                (it.area.y.abs_diff(goal) + detour, it.area.x.abs_diff(here.x))
            })
        };
        let level = |right: bool| {
            let boxes = shapes().filter(|it| !matches!(it.form, Form::Row(_)));
            let ahead = boxes.filter(|it| aside(it.area) > 0 && (it.area.x > here.x) == right);
            // A cell is about twice as tall as wide, and keeping the row matters twice as much again.
            ahead.min_by_key(|it| aside(it.area) + 4 * it.area.y.abs_diff(here.y))
        };
        match command {
            Command::Left => level(false),
            Command::Right => level(true),
            Command::Up => upright(false, 1),
            Command::Down => upright(true, 1),
            Command::HalfPageUp => upright(false, page / 2),
            Command::HalfPageDown => upright(true, page / 2),
            Command::PageUp => upright(false, page),
            Command::PageDown => upright(true, page),
            Command::Top => shapes().min_by_key(|it| it.area.x + 2 * it.area.y),
            Command::Bottom => shapes().max_by_key(|it| (it.area.y, it.area.x)),
            _ => None,
        }
    }

    /// A part's box together with the nearest that has an edge to it.
    pub fn with_source(&self, part: Id) -> Option<Area> {
        let (level, slot) = self.slot_around(part)?;
        let boxes = &level.layout.boxes;
        let unions =
            level.edges.iter().filter(|it| it.1 == slot).map(|it| boxes[it.0].union(boxes[slot]));
        Some(unions.min_by_key(|it| it.width + 4 * it.height)?.moved(level.origin))
    }

    fn slot_around(&self, part: Id) -> Option<(&Level, usize)> {
        let (level, slot) = self.model.outwards(part).find_map(|id| self.shape(id)?.slot)?;
        Some((self.levels.get(level)?, slot))
    }

    /// The level where a part's edges run, and their strokes in it.
    pub fn edges_of(&self, part: Id) -> Option<(&Level, Vec<Stroke>)> {
        let (level, slot) = self.slot_around(part)?;
        let own = level.edges.iter().enumerate().filter(|(_, it)| it.0 == slot || it.1 == slot);
        let mut corners = 0;
        let paths = own.map(|(edge, _)| level.layout.path(edge)).take_while(|path| {
            corners += path.len();
            corners <= TRACED_CORNERS
        });
        Some((level, paths.flat_map(|path| Stroke::along(&path)).collect()))
    }
}
