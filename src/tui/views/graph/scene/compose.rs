//! Measures parts from the inside out, then places them from the outside in.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Form, Level, Scene, Shape};
use crate::planner::graph::Edge;
use crate::tui::views::graph::face::{Columns, FINISHED, Face};
use crate::tui::views::graph::geometry::{Area, Point, Size};
use crate::tui::views::graph::layout::Layout;
use crate::tui::views::graph::lens::{Fold, Lens};
use crate::tui::views::graph::model::{Id, Model, ROOT, Sort};
use crate::tui::views::graph::paint::more;

/// A module call opens by itself if it holds no more parts than this.
const SMALL_MODULE: usize = 40;
/// The rows that a long list shows until it is opened.
const BRIEF_ROWS: usize = 8;
/// From a box's corner to its content: the border, and a blank column.
const INSET: Point = Point { x: 2, y: 1 };

impl Scene {
    /// It takes time in proportion to the plan, so it belongs off the loop.
    pub fn of(model: Arc<Model>, lens: &Lens) -> Self {
        let kept = lens.kept(&model);
        let revealed = lens.revealed.as_ref().map_or(ROOT, |key| model.nearest(key));
        let edges = lifted_edges(&model, lens, &kept);
        let (size, content) =
            Measurer { model: &model, lens, kept: &kept, revealed, edges }.graph(ROOT);
        let places = vec![None; model.parts.len()];
        let mut scene = Self { model, size, shapes: Vec::new(), levels: Vec::new(), kept, places };
        scene.place_content(content, Point::default());
        scene
    }

    fn place(&mut self, it: Measured, corner: Point, slot: Option<(usize, usize)>) {
        self.places[it.part] = Some(self.shapes.len());
        self.shapes.push(Shape {
            part: it.part,
            area: Area::new(corner, it.size),
            form: it.form,
            slot,
        });
        self.place_content(it.content, corner.moved(INSET));
    }

    fn place_content(&mut self, content: Content, mut origin: Point) {
        match content {
            Content::Stack(rows) => {
                for row in rows {
                    let height = row.size.height;
                    self.place(row, origin, None);
                    origin.y += height;
                }
            }
            Content::Graph(boxes, mut level) => {
                level.origin = origin;
                let corners: Vec<_> =
                    level.layout.boxes.iter().map(|it| it.corner().moved(origin)).collect();
                let index = self.levels.len();
                self.levels.push(*level);
                for (slot, (it, corner)) in boxes.into_iter().zip(corners).enumerate() {
                    self.place(it, corner, Some((index, slot)));
                }
            }
        }
    }
}

struct Measured {
    part: Id,
    size: Size,
    form: Form,
    content: Content,
}

enum Content {
    Stack(Vec<Measured>),
    Graph(Vec<Measured>, Box<Level>),
}

struct Measurer<'a> {
    model: &'a Model,
    lens: &'a Lens,
    kept: &'a [bool],
    revealed: Id,
    /// By module, between its children.
    edges: HashMap<Id, Vec<(Id, Id)>>,
}

impl Measurer<'_> {
    fn children(&self, id: Id) -> Vec<Id> {
        self.model.parts[id].children.iter().copied().filter(|&child| self.kept[child]).collect()
    }

    fn leads_to_revealed(&self, id: Id) -> bool {
        self.model.parts[id].extent.contains(&self.revealed)
    }

    fn is_small(&self, id: Id) -> bool {
        let kept = self.kept[self.model.parts[id].extent.clone()].iter().filter(|kept| **kept);
        kept.take(SMALL_MODULE + 1).count() <= SMALL_MODULE
    }

    fn is_open(&self, id: Id, is_small: bool) -> bool {
        let part = &self.model.parts[id];
        part.children.iter().any(|&child| self.kept[child])
            && match self.lens.fold_of(&part.key) {
                Fold::Open => true,
                Fold::Shut => false,
                Fold::BySize => {
                    part.sort == Sort::List
                        || is_small
                        || (self.leads_to_revealed(id) && id != self.revealed)
                }
            }
    }

    fn boxed(&self, id: Id, is_open: bool) -> Measured {
        let faces = || Face::all(self.model, id);
        let (inner, content, left_out) = match self.model.parts[id].sort {
            Sort::Module if is_open => {
                let (size, content) = self.graph(id);
                (size, content, 0)
            }
            Sort::List if is_open => self.list(id),
            _ => {
                let width = faces().map(|it| it.body().width().max(it.flags().width())).max();
                (Size { width: width.unwrap_or(0), height: 1 }, Content::Stack(Vec::new()), 0)
            }
        };
        let finished = Face::of(self.model, id, FINISHED);
        let borders = finished.title(is_open).width().max(more(finished, left_out).width());
        let width = inner.width.max(borders) + 2 * INSET.x;
        let form = if is_open { Form::Frame { left_out } } else { Form::Box };
        Measured {
            part: id,
            size: Size { width, height: inner.height + 2 * INSET.y },
            form,
            content,
        }
    }

    fn graph(&self, id: Id) -> (Size, Content) {
        let parts = self.children(id);
        let boxed = |&child: &Id| self.boxed(child, self.is_open(child, self.is_small(child)));
        let boxes: Vec<_> = parts.iter().map(boxed).collect();
        let slot = |part| parts.binary_search(&part).ok();
        let edges = self.edges.get(&id).into_iter().flatten();
        let mut edges: Vec<_> = edges.filter_map(|&(from, to)| slot(from).zip(slot(to))).collect();
        edges.sort_unstable();
        edges.dedup();
        let layout = Layout::of(&boxes.iter().map(|it| it.size).collect::<Vec<_>>(), &edges);
        let size = layout.size;
        (
            size,
            Content::Graph(
                boxes,
                Box::new(Level { origin: Point::default(), layout, parts, edges }),
            ),
        )
    }

    fn list(&self, id: Id) -> (Size, Content, usize) {
        let mut shown = self.children(id);
        let count = shown.len();
        if self.lens.fold_of(&self.model.parts[id].key) != Fold::Open && count > BRIEF_ROWS + 1 {
            shown = self.brief(&shown);
        }
        let is_small = self.is_small(id);
        let mut columns = Columns::default();
        for &child in shown.iter().filter(|&&child| !self.is_open(child, is_small)) {
            for cells in Face::all(self.model, child).map(Face::cells) {
                columns
                    .iter_mut()
                    .zip(cells)
                    .for_each(|(width, it)| *width = it.width().max(*width));
            }
        }
        let row_width = columns.iter().filter(|&&it| it > 0).map(|it| it + 2).sum::<usize>();
        let row = |part| {
            let size = Size { width: row_width.saturating_sub(2), height: 1 };
            Measured { part, size, form: Form::Row(columns), content: Content::Stack(Vec::new()) }
        };
        let measure =
            |&it: &Id| if self.is_open(it, is_small) { self.boxed(it, true) } else { row(it) };
        let mut rows: Vec<_> = shown.iter().map(measure).collect();
        let width = rows.iter().map(|it| it.size.width).max().unwrap_or(0);
        rows.iter_mut().for_each(|it| it.size.width = width);
        let height = rows.iter().map(|it| it.size.height).sum();
        (Size { width, height }, Content::Stack(rows), count - shown.len())
    }

    /// The first few, then notable ones, and any that the user opened or is led to.
    fn brief(&self, all: &[Id]) -> Vec<Id> {
        let part = |id: Id| &self.model.parts[id];
        let notable = all.iter().filter(|&&id| part(id).notable).take(BRIEF_ROWS - 2);
        let mut shown: Vec<Id> = notable.copied().collect();
        let others: Vec<_> =
            all.iter().filter(|id| !shown.contains(id)).take(BRIEF_ROWS - shown.len()).collect();
        shown.extend(others);
        let is_opened = |id: Id| self.lens.folds.get(&part(id).key) == Some(&Fold::Open);
        shown.extend(all.iter().filter(|&&id| self.leads_to_revealed(id) || is_opened(id)));
        shown.sort_unstable();
        shown.dedup();
        shown
    }
}

/// Each edge in the innermost module that holds both its ends, between the children that hold them.
fn lifted_edges(model: &Model, lens: &Lens, kept: &[bool]) -> HashMap<Id, Vec<(Id, Id)>> {
    let focused = lens.focused(model);
    let holds = |outer: Id, inner: Id| model.parts[outer].extent.contains(&inner);
    let apart = |one, other| model.outwards(one).take_while(|&id| !holds(id, other)).last();
    let mut edges: HashMap<Id, Vec<_>> = HashMap::new();
    for link in &model.links {
        let (from, to) = (model.node_parts[link.from], model.node_parts[link.to]);
        // Nearly every resource has an edge from one provider, and these would bury the rest.
        let is_drawn =
            link.edge != Edge::Provider || focused.contains(&from) || focused.contains(&to);
        if is_drawn
            && kept[from]
            && kept[to]
            && let Some((from, to)) = apart(from, to).zip(apart(to, from))
        {
            edges.entry(model.parts[from].parent).or_default().push((from, to));
        }
    }
    edges
}
