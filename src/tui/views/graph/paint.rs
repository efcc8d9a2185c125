//! Draws the part of a scene that the camera sees.

use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::camera::Camera;
use super::geometry::{Area, Point};
use super::layout::{Direction, PORT};
use super::model::Id;
use super::node_text::{Columns, NodeText};
use super::scene::{Level, Scene, Shape, ShapeKind};
use super::wires::{Weight, Wires};
use crate::report::expanded::Hidden;
use crate::report::{Line, Role};
use crate::tui::keys::Command;
use crate::tui::theme::Ui;
use crate::tui::widgets::canvas::{Canvas, cells, clip};
use crate::tui::widgets::screens::key_hints;

/// The corners clockwise from the top left, then the level and the upright side.
type Border = [char; 6];

const PLAIN: Border = ['╭', '╮', '╯', '╰', '─', '│'];
const SELECTED: Border = ['┏', '┓', '┛', '┗', '━', '┃'];
const NOT_REACHED: Border = ['╭', '╮', '╯', '╰', '╌', '╎'];

pub struct Painter<'a, 'b> {
    pub canvas: &'a mut Canvas<'b>,
    pub scene: &'a Scene,
    pub camera: Camera,
    pub up_to_step: usize,
    pub selected: Option<Id>,
    /// The shape that the current step works on.
    pub current: Option<Id>,
    /// Whether the picture has the keys.
    pub focused: bool,
}

/// What the bottom edge of a list says about the rows that it leaves out.
pub fn more(node_text: NodeText<'_>, left_out: usize) -> Line {
    if left_out == 0 {
        return Line::default();
    }
    let more = Line::of(Role::Muted, format!("{left_out} more: "))
        .followed_by(key_hints(&[(Command::Open, "shows all")]));
    Line::joined([node_text.tally(), more], " · ")
}

/// What is hidden: by kind if that fits in `room` cells, and otherwise as a total.
pub fn hidden_note(hidden: &Hidden, room: usize) -> Line {
    let by_kind = Line::of(Role::Muted, format!("hidden: {}", hidden.phrases().join(", ")));
    match hidden.total() {
        0 => Line::default(),
        _ if by_kind.width() <= room => by_kind,
        total => Line::of(Role::Muted, format!("{total} hidden")),
    }
}

impl Painter<'_, '_> {
    pub fn paint(&mut self) {
        let (scene, viewport) = (self.scene, self.camera.viewport());
        for shape in scene.shapes.iter().filter(|it| it.area.overlaps(viewport)) {
            if !scene.is_visible(shape.element, self.up_to_step) {
                continue;
            }
            match shape.form {
                ShapeKind::Row(columns) => self.row(shape, columns),
                ShapeKind::Box | ShapeKind::Frame { .. } => self.boxed(shape),
            }
        }
        let levels = scene.levels.iter().filter(|it| it.area().overlaps(viewport));
        let levels: Vec<_> = levels.filter(|it| self.is_visible(it)).collect();
        let mut wires = Wires::new(viewport);
        for level in &levels {
            for &it in &level.layout.strokes {
                wires.add(it, level.origin, Weight::Light);
            }
        }
        let traced = self.selected.and_then(|element| scene.edges_of(element));
        if let Some((level, strokes)) = traced.filter(|(level, _)| self.is_visible(level)) {
            for it in strokes {
                wires.add(it, level.origin, Weight::Heavy);
            }
        }
        for (at, glyph, weight) in wires.glyphs() {
            self.put(at, glyph, self.wire_style(weight));
        }
        for level in levels {
            self.arrows(level, &wires);
        }
    }

    fn node_text(&self, element: Id) -> NodeText<'_> {
        NodeText::of(&self.scene.model, element, self.up_to_step)
    }

    fn is_visible(&self, level: &Level) -> bool {
        level
            .elements
            .first()
            .is_some_and(|&element| self.scene.is_visible(element, self.up_to_step))
    }

    fn boxed(&mut self, shape: &Shape) {
        let node_text = NodeText::of(&self.scene.model, shape.element, self.up_to_step);
        let is_selected = self.selected == Some(shape.element);
        let theme = self.canvas.theme;
        let (border, style) = if is_selected {
            (SELECTED, theme.ui(Ui::FocusedBorder))
        } else if !node_text.is_reached() {
            (NOT_REACHED, theme.ui(Ui::Border))
        } else if let Some(role) = node_text.border_role() {
            (PLAIN, theme.style(role).remove_modifier(Modifier::BOLD))
        } else {
            (PLAIN, theme.style(Role::Muted))
        };
        // Until it expands, a frame is only a box. It keeps its width, where its edges meet it.
        let area =
            if node_text.is_reached() { shape.area } else { Area { height: 3, ..shape.area } };
        self.border(area, border, style);
        let (is_open, caption) = match shape.form {
            ShapeKind::Frame { left_out } if node_text.is_reached() => {
                let room = area.width.min(self.camera.viewport().width).saturating_sub(4);
                let hidden = self.scene.filtered.hidden_in.get(&shape.element);
                (true, hidden.map_or_else(|| more(node_text, left_out), |it| hidden_note(it, room)))
            }
            _ => (false, node_text.flags()),
        };
        let title = self.on_border(area, area.y, &node_text.title(is_open));
        self.on_border(area, area.bottom() - 1, &caption);
        if !is_open {
            let body = clip(&node_text.body(), area.width.saturating_sub(4));
            self.text(Point { x: area.x + 2, y: area.y + 1 }, &body);
        }
        if is_selected {
            self.highlight(title);
        } else if self.current == Some(shape.element) {
            self.put(area.corner(), '●', theme.style(Role::Accent));
        }
    }

    fn row(&mut self, shape: &Shape, columns: Columns) {
        let line = self.node_text(shape.element).row(columns);
        self.text(shape.area.corner(), &line);
        let gutter = Point { x: shape.area.x - 1, y: shape.area.y };
        let accent = self.canvas.theme.style(Role::Accent);
        if self.selected == Some(shape.element) {
            self.put(gutter, '▶', accent);
            self.highlight(Area { x: gutter.x, width: shape.area.width + 2, ..shape.area });
        } else if self.current == Some(shape.element) {
            self.put(gutter, '●', accent);
        }
    }

    fn border(&mut self, area: Area, border: Border, style: Style) {
        let [top_left, top_right, bottom_right, bottom_left, level, vertical] = border;
        let (viewport, right, bottom) =
            (self.camera.viewport(), area.right() - 1, area.bottom() - 1);
        for x in area.x.max(viewport.x)..right.min(viewport.right()) {
            self.put(Point { x, y: area.y }, level, style);
            self.put(Point { x, y: bottom }, level, style);
        }
        for y in area.y.max(viewport.y)..bottom.min(viewport.bottom()) {
            self.put(Point { x: area.x, y }, vertical, style);
            self.put(Point { x: right, y }, vertical, style);
        }
        self.put(area.corner(), top_left, style);
        self.put(Point { x: right, y: area.y }, top_right, style);
        self.put(Point { x: right, y: bottom }, bottom_right, style);
        self.put(Point { x: area.x, y: bottom }, bottom_left, style);
    }

    /// On a wide frame the text slides along, to stay in sight. Gives its cells.
    fn on_border(&mut self, area: Area, y: usize, text: &Line) -> Area {
        if text.width() == 0 {
            return Area::default();
        }
        let text = clip(text, area.width.saturating_sub(4));
        let padded = Line::of(Role::Plain, " ").followed_by(text).with(Role::Plain, " ");
        let width = padded.width();
        let x =
            self.camera.viewport().x.min((area.right() - 1).saturating_sub(width)).max(area.x + 1);
        self.text(Point { x, y }, &padded);
        Area { x, y, width, height: 1 }
    }

    fn arrows(&mut self, level: &Level, wires: &Wires) {
        let port = |slot: usize, on_right: bool| {
            let area = level.layout.boxes[slot].moved(level.origin);
            let (side, outside) =
                if on_right { (area.right() - 1, area.right()) } else { (area.x, area.x - 1) };
            [side, outside].map(|x| Point { x, y: area.y + PORT })
        };
        for (edge, &(from, to)) in level.edges.iter().enumerate() {
            let Some(direction) = level.layout.direction(edge) else { continue };
            let is_forward = direction == Direction::Forward;
            let ([side, _], [_, tip]) = (port(from, is_forward), port(to, !is_forward));
            self.put(tip, if is_forward { '►' } else { '◄' }, self.wire_style(wires.weight(tip)));
            let outlet = match (self.selected == Some(level.elements[from]), is_forward) {
                (false, true) => '├',
                (false, false) => '┤',
                (true, true) => '┣',
                (true, false) => '┫',
            };
            if let Some(cell) =
                self.camera.on_screen(side).and_then(|at| self.canvas.buffer.cell_mut(at))
            {
                cell.set_char(outlet);
            }
        }
    }

    fn wire_style(&self, weight: Weight) -> Style {
        self.canvas.theme.style(if weight == Weight::Heavy { Role::Accent } else { Role::Muted })
    }

    fn put(&mut self, at: Point, glyph: char, style: Style) {
        if let Some(cell) = self.camera.on_screen(at).and_then(|at| self.canvas.buffer.cell_mut(at))
        {
            cell.modifier = Modifier::empty();
            cell.set_char(glyph).set_style(style);
        }
    }

    /// A wide character that the window's edge cuts is left out.
    fn text(&mut self, mut at: Point, line: &Line) {
        for segment in &line.0 {
            let style = self.canvas.theme.style(segment.role());
            for text in segment.text().graphemes(true) {
                let width = text.width();
                for x in at.x..at.x + width {
                    self.put(Point { x, ..at }, ' ', style);
                }
                let last = Point { x: at.x + width.saturating_sub(1), ..at };
                if let Some((first, _)) = self.camera.on_screen(at).zip(self.camera.on_screen(last))
                    && width > 0
                    && let Some(cell) = self.canvas.buffer.cell_mut(first)
                {
                    cell.set_symbol(text);
                }
                at.x += width;
            }
        }
    }

    fn highlight(&mut self, row: Area) {
        let viewport = self.camera.viewport();
        let (x, right) = (row.x.max(viewport.x), row.right().min(viewport.right()));
        if let Some(at) = self.camera.on_screen(Point { x, y: row.y }) {
            self.canvas
                .highlight(Rect::new(at.x, at.y, cells(right.saturating_sub(x)), 1), self.focused);
        }
    }
}
