//! Gives each box a column, and each edge that skips columns a lane through them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Direction, positions, post_order};
use crate::base::limits;
use crate::tui::views::graph::geometry::Size;

/// The cells that a usual box takes with its edges.
const COLUMN: usize = 40;
const WIDEST_SPAN: usize = 8;

/// Slots are the boxes, and after them one for each column of each lane. They link only to the next column.
#[derive(Debug, Default)]
pub struct Layers {
    /// The linked slots, from top to bottom.
    pub columns: Vec<Vec<usize>>,
    pub next: Vec<Vec<usize>>,
    pub previous: Vec<Vec<usize>>,
    column_of: Vec<usize>,
    boxes: usize,
    /// For each box, how many columns it is as wide as. Its edges start beyond them.
    spans: Vec<usize>,
    /// The slots of a lane that such a box covers, and the box.
    covered: BTreeMap<usize, usize>,
    edges: Vec<Option<Course>>,
}

#[derive(Clone, Debug)]
struct Course {
    left: usize,
    right: usize,
    lane: Range<usize>,
    direction: Direction,
}

/// Long edges share the lane of one of their ends, so a lane never joins what no edge joins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    From(usize),
    To(usize),
}

impl Layers {
    pub fn of(sizes: &[Size], edges: &[(usize, usize)]) -> Self {
        let boxes = sizes.len();
        let spans: Vec<_> =
            sizes.iter().map(|it| (it.width / COLUMN).clamp(1, WIDEST_SPAN)).collect();
        let mut next = vec![Vec::new(); boxes];
        for &(from, to) in edges.iter() {
            next[from].push(to);
        }
        let mut order = post_order(&next, 0..boxes);
        order.reverse();
        let rank = positions(boxes, [&order]);
        let course = |&(from, to): &(usize, usize)| {
            let (left, right, direction) = if rank[from] < rank[to] {
                (from, to, Direction::Forward)
            } else {
                (to, from, Direction::Backward)
            };
            (from != to).then_some(Course { left, right, lane: 0..0, direction })
        };
        let edges: Vec<_> = edges.iter().map(course).collect();
        let column_of = assign_columns(&order, &edges, &spans);
        let mut layers = Self { column_of, boxes, spans, edges, ..Self::default() };
        layers.link();
        layers.fill_columns();
        layers
    }

    pub fn is_lane(&self, slot: usize) -> bool {
        slot >= self.boxes
    }

    /// The box whose rows a slot takes, if any.
    pub fn box_at(&self, slot: usize) -> Option<usize> {
        if self.is_lane(slot) { self.covered.get(&slot).copied() } else { Some(slot) }
    }

    pub fn is_linked(&self, slot: usize) -> bool {
        !self.next[slot].is_empty() || !self.previous[slot].is_empty()
    }

    pub fn direction(&self, edge: usize) -> Option<Direction> {
        Some(self.edges.get(edge)?.as_ref()?.direction)
    }

    /// From left to right.
    pub fn slots_of(&self, edge: usize) -> Vec<usize> {
        let Some(Some(it)) = self.edges.get(edge) else { return Vec::new() };
        [it.left].into_iter().chain(it.lane.clone()).chain([it.right]).collect()
    }

    fn link(&mut self) {
        let mut hops = Vec::new();
        for (span, edges) in self.lanes() {
            let first = self.column_of.len();
            if first - self.boxes + span.len() > limits::GRAPH_LANES {
                for &edge in edges.iter() {
                    self.edges[edge] = None;
                }
                continue;
            }
            self.column_of.extend(span.clone());
            if let Some(course) = edges.first().and_then(|&edge| self.edges[edge].as_ref()) {
                self.covered.extend(
                    (first..).take(self.spans[course.left] - 1).map(|it| (it, course.left)),
                );
            }
            hops.extend((first + 1..self.column_of.len()).map(|slot| (slot - 1, slot)));
            for edge in edges {
                let Some(course) = &mut self.edges[edge] else { continue };
                let slot = |column| first + column - span.start;
                course.lane =
                    slot(self.column_of[course.left] + 1)..slot(self.column_of[course.right]);
            }
        }
        for Course { left, right, lane, .. } in self.edges.iter().flatten() {
            if lane.is_empty() {
                hops.push((*left, *right));
            } else {
                hops.extend([(*left, lane.start), (lane.end - 1, *right)]);
            }
        }
        hops.sort_unstable();
        hops.dedup();
        self.next = vec![Vec::new(); self.column_of.len()];
        self.previous = self.next.clone();
        for (from, to) in hops {
            self.next[from].push(to);
            self.previous[to].push(from);
        }
    }

    /// The columns and the edges of each lane, shortest first.
    fn lanes(&self) -> Vec<(Range<usize>, Vec<usize>)> {
        let long = self.edges.iter().enumerate().filter_map(|(edge, course)| {
            let course = course.as_ref()?;
            let span = self.column_of[course.left] + 1..self.column_of[course.right];
            (!span.is_empty()).then_some((edge, course, span))
        });
        let (mut leaving, mut arriving) = (vec![0; self.boxes], vec![0; self.boxes]);
        for (_, course, _) in long.clone() {
            leaving[course.left] += 1;
            arriving[course.right] += 1;
        }
        let mut lanes = BTreeMap::new();
        for (edge, &Course { left, right, .. }, span) in long {
            let is_own = self.spans[left] > 1 || leaving[left] >= arriving[right];
            let lane = if is_own { Lane::From(left) } else { Lane::To(right) };
            let (columns, edges) = lanes.entry(lane).or_insert((span.clone(), Vec::new()));
            *columns = columns.start.min(span.start)..columns.end.max(span.end);
            edges.push(edge);
        }
        let mut lanes: Vec<_> = lanes.into_values().collect();
        lanes.sort_by_key(|(columns, _)| columns.len());
        lanes
    }

    /// In the order of a depth-first search, which draws a tree without a crossing.
    fn fill_columns(&mut self) {
        let roots = (0..self.boxes).filter(|&slot| self.is_linked(slot));
        let roots = roots.filter(|&slot| self.previous[slot].is_empty());
        let order = post_order(&self.next, roots);
        self.columns = vec![Vec::new(); self.column_of.iter().max().map_or(0, |last| last + 1)];
        for slot in order {
            self.columns[self.column_of[slot]].push(slot);
        }
    }
}

/// As far left as its dependencies allow; then to the right, where that shortens more edges than it stretches.
fn assign_columns(order: &[usize], edges: &[Option<Course>], spans: &[usize]) -> Vec<usize> {
    let mut next = vec![Vec::new(); order.len()];
    let mut arriving = vec![0; order.len()];
    for course in edges.iter().flatten() {
        next[course.left].push(course.right);
        arriving[course.right] += 1;
    }
    let mut columns = vec![0; order.len()];
    for &node in order {
        for &after in &next[node] {
            columns[after] = columns[after].max(columns[node] + spans[node]);
        }
    }
    for &node in order.iter().rev().filter(|&&node| next[node].len() > arriving[node]) {
        let nearest = next[node].iter().map(|&after| columns[after]).min();
        columns[node] = nearest.map_or(0, |column: usize| column - spans[node]);
    }
    columns
}
