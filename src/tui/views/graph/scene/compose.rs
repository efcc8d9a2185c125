//! Measures elements from the inside out, then places them from the outside in.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Level, Scene, Shape, ShapeKind};
use crate::report::expanded::Link;
use crate::tui::views::graph::filtered::Filtered;
use crate::tui::views::graph::geometry::{Area, Point, Size};
use crate::tui::views::graph::layout::Layout;
use crate::tui::views::graph::model::{ElementKind, Id, Model, ROOT};
use crate::tui::views::graph::node_text::{Columns, FINISHED, NodeText};
use crate::tui::views::graph::options::{Fold, ViewOptions};
use crate::tui::views::graph::paint::{hidden_note, more};

/// A module call opens by itself if it holds no more elements than this.
const SMALL_MODULE: usize = 40;
/// The rows that a long list shows until it is opened.
const BRIEF_ROWS: usize = 8;
/// From a box's corner to its content: the border, and a blank column.
const INSET: Point = Point { x: 2, y: 1 };

impl Scene {
    /// Lays out the elements that pass the filters. This is slow for a large plan, so call it in the background.
    pub fn of(model: Arc<Model>, options: &ViewOptions) -> Self {
        let filtered = Filtered::of(&model, options);
        let revealed = options.revealed.as_ref().map_or(ROOT, |key| model.nearest(key));
        let edges = lifted_edges(&model, &filtered.shown.edges);
        let (size, content) =
            Measurer { model: &model, options, filtered: &filtered, revealed, edges }.graph(ROOT);
        let places = vec![None; model.elements.len()];
        let mut scene =
            Self { model, size, shapes: Vec::new(), levels: Vec::new(), filtered, places };
        scene.place_content(content, Point::default());
        scene
    }

    fn place(&mut self, it: Measured, corner: Point, slot: Option<(usize, usize)>) {
        self.places[it.element] = Some(self.shapes.len());
        self.shapes.push(Shape {
            element: it.element,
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
    element: Id,
    size: Size,
    form: ShapeKind,
    content: Content,
}

enum Content {
    Stack(Vec<Measured>),
    Graph(Vec<Measured>, Box<Level>),
}

struct Measurer<'a> {
    model: &'a Model,
    options: &'a ViewOptions,
    filtered: &'a Filtered,
    revealed: Id,
    /// By module, between its children.
    edges: HashMap<Id, Vec<(Id, Id)>>,
}

impl Measurer<'_> {
    fn children(&self, id: Id) -> Vec<Id> {
        self.model.elements[id]
            .children
            .iter()
            .copied()
            .filter(|&child| self.filtered.kept[child])
            .collect()
    }

    fn leads_to_revealed(&self, id: Id) -> bool {
        self.model.elements[id].subtree.contains(&self.revealed)
    }

    fn is_small(&self, id: Id) -> bool {
        let kept = self.filtered.kept[self.model.elements[id].subtree.clone()]
            .iter()
            .filter(|kept| **kept);
        kept.take(SMALL_MODULE + 1).count() <= SMALL_MODULE
    }

    fn is_open(&self, id: Id, is_small: bool) -> bool {
        let element = &self.model.elements[id];
        element.children.iter().any(|&child| self.filtered.kept[child])
            && match self.options.fold_of(&element.key) {
                Fold::Open => true,
                Fold::Shut => false,
                Fold::BySize => {
                    element.kind == ElementKind::List
                        || is_small
                        || (self.leads_to_revealed(id) && id != self.revealed)
                }
            }
    }

    fn boxed(&self, id: Id, is_open: bool) -> Measured {
        let texts = || NodeText::all(self.model, id);
        let (inner, content, left_out) = match self.model.elements[id].kind {
            ElementKind::Module if is_open => {
                let (size, content) = self.graph(id);
                (size, content, 0)
            }
            ElementKind::List if is_open => self.list(id),
            _ => {
                let width = texts().map(|it| it.body().width().max(it.flags().width())).max();
                (Size { width: width.unwrap_or(0), height: 1 }, Content::Stack(Vec::new()), 0)
            }
        };
        let finished = NodeText::of(self.model, id, FINISHED);
        let borders = finished.title(is_open).width().max(more(finished, left_out).width());
        let hidden = self.filtered.hidden_in.get(&id);
        let note = if is_open { hidden.map_or(0, |it| hidden_note(it, 0).width()) } else { 0 };
        let width = inner.width.max(borders).max(note) + 2 * INSET.x;
        let form = if is_open { ShapeKind::Frame { left_out } } else { ShapeKind::Box };
        Measured {
            element: id,
            size: Size { width, height: inner.height + 2 * INSET.y },
            form,
            content,
        }
    }

    fn graph(&self, id: Id) -> (Size, Content) {
        let elements = self.children(id);
        let boxed = |&child: &Id| self.boxed(child, self.is_open(child, self.is_small(child)));
        let boxes: Vec<_> = elements.iter().map(boxed).collect();
        let slot = |element| elements.binary_search(&element).ok();
        let edges = self.edges.get(&id).into_iter().flatten();
        let mut edges: Vec<_> = edges.filter_map(|&(from, to)| slot(from).zip(slot(to))).collect();
        edges.sort_unstable();
        edges.dedup();
        let frames = self.model.with_ancestors(id).count();
        let room = self.options.width.saturating_sub(2 * INSET.x * (frames + 1));
        let layout = Layout::of(&boxes.iter().map(|it| it.size).collect::<Vec<_>>(), &edges, room);
        let size = layout.size;
        (
            size,
            Content::Graph(
                boxes,
                Box::new(Level { origin: Point::default(), layout, elements, edges }),
            ),
        )
    }

    fn list(&self, id: Id) -> (Size, Content, usize) {
        let mut shown = self.children(id);
        let count = shown.len();
        if self.options.fold_of(&self.model.elements[id].key) != Fold::Open
            && count > BRIEF_ROWS + 1
        {
            shown = self.brief(&shown);
        }
        let is_small = self.is_small(id);
        let mut columns = Columns::default();
        for &child in shown.iter().filter(|&&child| !self.is_open(child, is_small)) {
            for cells in NodeText::all(self.model, child).map(NodeText::cells) {
                for (width, it) in columns.iter_mut().zip(cells) {
                    *width = it.width().max(*width);
                }
            }
        }
        let row_width = columns.iter().filter(|&&it| it > 0).map(|it| it + 2).sum::<usize>();
        let row = |element| {
            let size = Size { width: row_width.saturating_sub(2), height: 1 };
            Measured {
                element,
                size,
                form: ShapeKind::Row(columns),
                content: Content::Stack(Vec::new()),
            }
        };
        let measure =
            |&it: &Id| if self.is_open(it, is_small) { self.boxed(it, true) } else { row(it) };
        let mut rows: Vec<_> = shown.iter().map(measure).collect();
        let width = rows.iter().map(|it| it.size.width).max().unwrap_or(0);
        for it in &mut rows {
            it.size.width = width;
        }
        let height = rows.iter().map(|it| it.size.height).sum();
        (Size { width, height }, Content::Stack(rows), count - shown.len())
    }

    /// The first few, then notable ones, and any that the user opened or is led to.
    fn brief(&self, all: &[Id]) -> Vec<Id> {
        let element = |id: Id| &self.model.elements[id];
        let notable = all.iter().filter(|&&id| element(id).notable).take(BRIEF_ROWS - 2);
        let mut shown: Vec<Id> = notable.copied().collect();
        let others: Vec<_> =
            all.iter().filter(|id| !shown.contains(id)).take(BRIEF_ROWS - shown.len()).collect();
        shown.extend(others);
        let is_opened = |id: Id| self.options.folds.get(&element(id).key) == Some(&Fold::Open);
        shown.extend(all.iter().filter(|&&id| self.leads_to_revealed(id) || is_opened(id)));
        shown.sort_unstable();
        shown.dedup();
        shown
    }
}

/// Groups edges by the innermost module that contains both ends, and attaches each to that module's direct children.
fn lifted_edges(model: &Model, links: &[Link]) -> HashMap<Id, Vec<(Id, Id)>> {
    let holds = |outer: Id, inner: Id| model.elements[outer].subtree.contains(&inner);
    let apart = |one, other| model.with_ancestors(one).take_while(|&id| !holds(id, other)).last();
    let mut edges: HashMap<Id, Vec<_>> = HashMap::new();
    for &(from, to, _) in links {
        let (from, to) = (model.node_elements[from], model.node_elements[to]);
        if let Some((from, to)) = apart(from, to).zip(apart(to, from)) {
            edges.entry(model.elements[from].parent).or_default().push((from, to));
        }
    }
    edges
}
