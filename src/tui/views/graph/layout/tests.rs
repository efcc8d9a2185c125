use std::collections::{HashMap, HashSet};

use super::*;

type Edges = Vec<(usize, usize)>;

const SMALL: Size = Size { width: 8, height: 3 };
const ROOM: usize = 70;

fn random(seed: u64, cycles: bool) -> (Vec<Size>, Edges) {
    let mut random = fastrand::Rng::with_seed(seed);
    let count = random.usize(1..30);
    let widest = if seed.is_multiple_of(3) { 130 } else { 20 };
    let sizes =
        (0..count).map(|_| Size { width: random.usize(4..widest), height: random.usize(3..8) });
    let sizes = sizes.collect();
    let edges = (0..random.usize(0..count * 3)).map(|_| {
        let (from, to) = (random.usize(..count), random.usize(..count));
        if cycles { (from, to) } else { (from.min(to), from.max(to)) }
    });
    (sizes, edges.filter(|(from, to)| from != to).collect())
}

fn each_random(check: impl Fn(u64, &Edges, &Layout)) {
    for seed in 0..200 {
        let (sizes, edges) = random(seed, seed % 4 == 0);
        check(seed, &edges, &Layout::of(&sizes, &edges, ROOM));
    }
}

fn crossings(layout: &Layout) -> usize {
    let Layers { columns, next, .. } = &layout.layers;
    order::crossings(columns, next, &positions(next.len(), columns))
}

#[test]
fn nothing_overlaps_a_box_or_leaves_the_picture() {
    each_random(|seed, _, layout| {
        let strokes = layout.strokes.iter().map(|stroke| stroke.area());
        for (index, area) in layout.boxes.iter().copied().chain(strokes).enumerate() {
            assert!(area.right() <= layout.size.width, "seed {seed}");
            assert!(area.bottom() <= layout.size.height, "seed {seed}");
            assert!(!layout.boxes.iter().take(index).any(|it| it.overlaps(area)), "seed {seed}");
        }
    });
}

#[test]
fn every_edge_joins_its_ends_along_drawn_strokes() {
    each_random(|seed, edges, layout| {
        let left_of = |it: Area| Point { x: it.x - 1, y: it.y + PORT };
        let right_of = |it: Area| Point { x: it.right(), y: it.y + PORT };
        let cells = |it: &Stroke| (it.start..=it.end).map(|at| it.point(at)).collect::<Vec<_>>();
        let drawn: HashSet<_> = layout.strokes.iter().flat_map(cells).collect();
        for (edge, &(from, to)) in edges.iter().enumerate() {
            let (path, from, to) = (layout.path(edge), layout.boxes[from], layout.boxes[to]);
            let ends = match layout.direction(edge).unwrap() {
                Direction::Forward => (right_of(from), left_of(to)),
                Direction::Backward => (left_of(from), right_of(to)),
            };
            assert_eq!((path[0], path[path.len() - 1]), ends, "seed {seed}");
            assert!(path.windows(2).all(|it| it[0].x == it[1].x || it[0].y == it[1].y));
            assert!(Stroke::along(&path).iter().flat_map(cells).all(|it| drawn.contains(&it)));
        }
    });
}

#[test]
fn shared_lines_suggest_no_edge_that_is_not_there() {
    each_random(|seed, edges, layout| {
        let rightwards = |(edge, &(from, to)): (usize, &(usize, usize))| {
            if layout.direction(edge) == Some(Direction::Forward) { (from, to) } else { (to, from) }
        };
        let edges: Edges = edges.iter().enumerate().map(rightwards).collect();
        let mut users: HashMap<_, Edges> = HashMap::new();
        for (edge, &ends) in edges.iter().enumerate() {
            for stroke in Stroke::along(&layout.path(edge)) {
                for at in stroke.start..stroke.end {
                    users.entry((stroke.vertical, stroke.point(at))).or_default().push(ends);
                }
            }
        }
        for sharing in users.into_values().collect::<HashSet<_>>() {
            for (from, _) in &sharing {
                assert!(sharing.iter().all(|(_, to)| edges.contains(&(*from, *to))), "seed {seed}");
            }
        }
    });
}

#[test]
fn only_a_cycle_turns_an_edge_around() {
    for seed in 0..50 {
        let (sizes, edges) = random(seed, false);
        let layout = Layout::of(&sizes, &edges, ROOM);
        assert!((0..edges.len()).all(|edge| layout.direction(edge) == Some(Direction::Forward)));
    }
    let layout = Layout::of(&[SMALL; 2], &[(0, 1), (1, 0), (1, 1)], ROOM);
    let directions = [0, 1, 2].map(|edge| layout.direction(edge));
    assert_eq!(directions, [Some(Direction::Forward), Some(Direction::Backward), None]);
}

#[test]
fn crossings_that_can_be_avoided_are() {
    let zigzag = [(0, 3), (0, 4), (1, 3), (2, 4), (2, 5)];
    assert_eq!(crossings(&Layout::of(&[SMALL; 6], &zigzag, ROOM)), 0);
    let complete = [(0, 2), (0, 3), (1, 2), (1, 3)];
    assert_eq!(crossings(&Layout::of(&[SMALL; 4], &complete, ROOM)), 1);
}

#[test]
fn large_graphs_stay_narrow_and_take_few_strokes() {
    let count = 10_000;
    let shapes: [(Edges, usize); 4] = [
        ((1..count).map(|it| ((it - 1) / 4, it)).collect(), 8),
        ((1..count).map(|it| (0, it)).collect(), 2),
        ((1..count).map(|it| (it, 0)).collect(), 2),
        ((1..count).flat_map(|it| [(it - 1, it), (it - 1, count - 1)]).collect(), count),
    ];
    for (edges, columns) in shapes {
        let layout = Layout::of(&vec![SMALL; count], &edges, ROOM);
        assert!(layout.size.width <= columns * (SMALL.width + 6), "{:?}", layout.size);
        assert!(layout.strokes.len() < 8 * count);
        assert!((0..edges.len()).all(|edge| layout.direction(edge).is_some()));
    }
}

#[test]
fn a_wide_box_pushes_only_what_is_beside_it() {
    let wide = Size { width: 200, height: 9 };
    let layout = Layout::of(&[wide, SMALL, SMALL, SMALL, SMALL], &[(0, 1), (2, 3), (4, 1)], ROOM);
    let gap = |from: usize, to: usize| layout.boxes[to].x - layout.boxes[from].right();
    assert!(gap(0, 1) <= 8 && gap(2, 3) <= 4 && gap(4, 1) <= 4, "{:?}", layout.boxes);
    assert!(layout.boxes[3].right() < 30);
}

#[test]
fn edges_that_only_cross_are_never_drawn_as_joined() {
    each_random(|seed, edges, layout| {
        let strokes = |edge| Stroke::along(&layout.path(edge));
        let all: Vec<_> = (0..edges.len()).flat_map(strokes).collect();
        let uprights = all.iter().filter(|it| it.vertical);
        let ends: HashSet<_> =
            uprights.clone().flat_map(|it| [it.point(it.start), it.point(it.end)]).collect();
        let on_upright: HashSet<_> =
            uprights.flat_map(|it| (it.start..=it.end).map(|at| it.point(at))).collect();
        // A level stroke may stop on an upright line only where some edge turns.
        for level in all.iter().filter(|it| !it.vertical) {
            for end in [level.point(level.start), level.point(level.end)] {
                assert!(!on_upright.contains(&end) || ends.contains(&end), "seed {seed}");
            }
        }
    });
}

#[test]
fn boxes_without_edges_fill_the_room_and_stack_beside_a_tall_one() {
    let tall = Size { width: 20, height: 6 };
    let layout = Layout::of(&[tall, SMALL, SMALL, SMALL, tall], &[], 40);
    let corners: Vec<_> = layout.boxes.iter().map(|it| (it.x, it.y)).collect();
    assert_eq!(corners, [(0, 0), (21, 0), (21, 3), (30, 0), (0, 6)]);
}
