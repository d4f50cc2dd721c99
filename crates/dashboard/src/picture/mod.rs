//! Pictures of task graphs.

mod canvas;

use std::collections::BTreeSet;
use std::fmt::Write;

use layout::core::base::Orientation;
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use resvg::{tiny_skia, usvg};
use shoal_core::{Error, Graph, Label, Result, Token, TokenMap};

use self::canvas::{Canvas, FONT_SIZE};
use crate::words::count;

/// A graph with more tasks or arrows than this has one box for each step.
const MOST_UNFOLDED: (usize, usize) = (60, 150);
/// The most boxes and arrows that are laid out.
const MOST_DRAWN: (usize, usize) = (300, 600);
const LONGEST_LINE: usize = 44;
const MOST_PIXELS: f32 = 50e6;

/// Where the arrows point.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

/// Boxes and arrows.
pub struct Picture {
    boxes: Vec<String>,
    arrows: BTreeSet<(usize, usize)>,
    direction: Direction,
}

/// Text that any format can hold, and that fits a box.
fn line(text: &str) -> String {
    let is_unprintable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut characters = Vec::from_iter(text.chars().map(|c| if is_unprintable(c) { ' ' } else { c }));
    if characters.len() > LONGEST_LINE {
        characters.splice(LONGEST_LINE / 3..characters.len() - LONGEST_LINE / 3 * 2, ['…']);
    }
    String::from_iter(characters)
}

impl Picture {
    /// One box for each task, or for each step if there are many tasks.
    pub fn of(graph: &Graph, direction: Direction) -> Self {
        let folds = graph.tasks.len() > MOST_UNFOLDED.0 || graph.edges.len() > MOST_UNFOLDED.1;
        let (mut steps, mut positions) = (Vec::<(Label, u64)>::new(), TokenMap::new());
        let (mut box_of_port, mut arrows) = (Vec::new(), BTreeSet::new());
        for (position, task) in graph.tasks.iter().enumerate() {
            let label = graph.label_of(position).cloned().unwrap_or_else(|| Label::named(task.kernel.name()));
            let key = if folds { label.key } else { Token::from(position as u128) };
            let own = *positions.entry(key).or_insert_with(|| {
                steps.push((label, 0));
                steps.len() - 1
            });
            steps[own].1 += 1;
            let read = graph.edges[task.edges.start as usize..task.edges.end as usize].iter();
            arrows
                .extend(read.map(|port| (box_of_port[port.0 as usize], own)).filter(|arrow| arrow.0 != own));
            box_of_port.resize(task.outputs.end as usize, own);
        }
        let text = |(Label { name, detail, .. }, tasks)| match folds {
            true => format!("{}\n{}", line(&Option::unwrap_or(detail, name)), count(tasks, "task")),
            false => line(&name),
        };
        Self { boxes: steps.into_iter().map(text).collect(), arrows, direction }
    }

    /// In Graphviz's language.
    pub fn dot(&self) -> String {
        let rankdir = match self.direction {
            Direction::Up => "BT",
            Direction::Down => "TB",
            Direction::Left => "RL",
            Direction::Right => "LR",
        };
        let mut dot = format!("digraph {{\n  rankdir={rankdir}\n  node [shape=box]\n");
        for (number, text) in self.boxes.iter().enumerate() {
            let text =
                text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('&', "&amp;");
            let _ = writeln!(dot, "  {number} [label=\"{text}\"]");
        }
        self.arrows.iter().for_each(|(from, to)| _ = writeln!(dot, "  {from} -> {to}"));
        dot + "}\n"
    }

    /// Fails if there is too much to lay out.
    pub fn svg(&self) -> Result<String> {
        let (boxes, arrows) = (self.boxes.len(), self.arrows.len());
        if boxes > MOST_DRAWN.0 || arrows > MOST_DRAWN.1 {
            return Err(Error::InvalidArgument(format!(
                "folded by operation, the graph still has {boxes} boxes and {arrows} arrows, and the most that can be drawn is {} and {}; draw part of it, or use format=\"dot\"",
                MOST_DRAWN.0, MOST_DRAWN.1
            )));
        }
        let is_upright = matches!(self.direction, Direction::Up | Direction::Down);
        let orientation = if is_upright { Orientation::TopToBottom } else { Orientation::LeftToRight };
        let (mut layout, mut canvas) = (VisualGraph::new(orientation), Canvas::default());
        let mut add = |text: &String| {
            let width = text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
            let size = Point::new(
                0.62 * FONT_SIZE * width as f64 + 24.0,
                1.3 * FONT_SIZE * text.lines().count() as f64 + 16.0,
            );
            layout.add_node(Element::create(ShapeKind::new_box(text), StyleAttr::simple(), orientation, size))
        };
        let nodes = Vec::from_iter(self.boxes.iter().map(&mut add));
        self.arrows.iter().for_each(|&(from, to)| layout.add_edge(Arrow::simple(""), nodes[from], nodes[to]));
        if boxes > 0 {
            layout.do_it(false, false, false, &mut canvas);
        }
        Ok(canvas.finish(self.direction))
    }

    /// At twice the SVG's size, as far as memory allows.
    pub fn png(&self) -> Result<Vec<u8>> {
        let fonts = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            fonts.load_font_data(dejavu::sans_mono::regular().into());
            fonts
        });
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_data(self.svg()?.as_bytes(), &Default::default(), &resolvers)
            .map_err(Error::bug)?;
        let (width, height) = (tree.size().width(), tree.size().height());
        let scale = (MOST_PIXELS / (width * height)).sqrt().min(2.0);
        let mut pixels =
            tiny_skia::Pixmap::new((scale * width).ceil() as u32, (scale * height).ceil() as u32)
                .ok_or_else(|| Error::bug("a picture has no size"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
        pixels.encode_png().map_err(Error::bug)
    }
}
