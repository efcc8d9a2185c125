//! Places boxes in columns, left to right, and routes edges between them on the grid of terminal cells.
//!
//! No layout crate fits: boxes here differ in height and take their edges on one fixed row, so that they can grow
//! in place, and thousands of edges from one box must share one line for the picture and the time to stay small.

mod layers;
mod order;
mod pack;
mod place;
mod route;
#[cfg(test)]
mod tests;

use layers::Layers;
use route::Routes;

use super::geometry::{Area, Point, Size, Stroke, merged};

/// The row of a box, from its top, where edges meet it.
pub const PORT: usize = 1;

#[derive(Debug, Default)]
pub struct Layout {
    pub size: Size,
    pub boxes: Vec<Area>,
    /// All edges together.
    pub strokes: Vec<Stroke>,
    /// How many edges found no lane.
    pub undrawn: usize,
    layers: Layers,
    routes: Routes,
}

impl Layout {
    /// Edges are pairs of places in `sizes`. One that closes a cycle runs from right to left. Boxes without edges
    /// are set in rows as wide as `room`, or as the rest of the picture.
    pub fn of(sizes: &[Size], edges: &[(usize, usize)], room: usize) -> Self {
        let mut layers = Layers::of(sizes, edges);
        order::untangle(&mut layers);
        let rows = place::rows(&layers, sizes);
        let routes = Routes::of(&layers, sizes, rows);
        let hops = layers.next.iter().enumerate().flat_map(|(from, next)| {
            let routes = &routes;
            next.iter().flat_map(move |&to| Stroke::along(&routes.hop(from, to)))
        });
        let strokes = merged(hops.collect());

        let mut boxes: Vec<_> = sizes.iter().map(|&it| Area::new(Point::default(), it)).collect();
        let mut size = Size::default();
        let linked = |slot: &usize| layers.is_linked(*slot);
        for (slot, area) in boxes.iter_mut().enumerate().filter(|(slot, _)| linked(slot)) {
            *area = area.moved(routes.corner(slot));
            size.include(*area);
        }
        for stroke in strokes.iter() {
            size.include(stroke.area());
        }
        let loose = boxes.iter_mut().enumerate().filter(|(slot, _)| !linked(slot));
        shelve(loose.map(|(_, area)| area), room, &mut size);
        let undrawn = (0..edges.len()).filter(|&edge| layers.direction(edge).is_none()).count();
        Self { size, boxes, strokes, undrawn, layers, routes }
    }

    /// The corners of an edge, from its source to its target. Empty for one that is not drawn.
    pub fn path(&self, edge: usize) -> Vec<Point> {
        let slots = self.layers.slots_of(edge);
        let hops = slots.iter().zip(slots.iter().skip(1));
        let mut path: Vec<_> = hops.flat_map(|(&from, &to)| self.routes.hop(from, to)).collect();
        if self.direction(edge) == Some(Direction::Backward) {
            path.reverse();
        }
        path
    }

    /// `None` for an edge that is not drawn: a loop, or one of too many long ones.
    pub fn direction(&self, edge: usize) -> Option<Direction> {
        self.layers.direction(edge)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Sets boxes like words in a paragraph, below all that `size` covers. Beside a tall box, low ones are stacked.
fn shelve<'a>(boxes: impl Iterator<Item = &'a mut Area>, room: usize, size: &mut Size) {
    let width = size.width.max(room);
    // The boxes of the last stack together.
    let mut stack = Area { y: size.height, ..Area::default() };
    for area in boxes {
        let beside = if stack.width == 0 { 0 } else { stack.right() + 1 };
        let fits_under =
            stack.bottom() + area.height <= size.height && stack.x + area.width <= width;
        if fits_under {
            *area = area.moved(Point { x: stack.x, y: stack.bottom() });
            stack = stack.union(*area);
        } else {
            let fits_beside = beside + area.width <= width;
            let (x, y) = if fits_beside { (beside, stack.y) } else { (0, size.height) };
            *area = area.moved(Point { x, y });
            stack = *area;
        }
        size.include(*area);
    }
}

/// Each node after those it leads to, except where that would close a cycle.
fn post_order(next: &[Vec<usize>], roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut seen = vec![false; next.len()];
    let mut order = Vec::new();
    let mut stack = Vec::new();
    for root in roots {
        if !std::mem::replace(&mut seen[root], true) {
            stack.push((root, next[root].iter()));
        }
        while let Some((node, rest)) = stack.last_mut() {
            if let Some(&child) = rest.find(|&&child| !seen[child]) {
                seen[child] = true;
                stack.push((child, next[child].iter()));
            } else {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

/// Where each of `count` nodes stands in its list.
fn positions<'a>(count: usize, lists: impl IntoIterator<Item = &'a Vec<usize>>) -> Vec<usize> {
    let mut positions = vec![0; count];
    for (position, &node) in lists.into_iter().flat_map(|list| list.iter().enumerate()) {
        positions[node] = position;
    }
    positions
}
