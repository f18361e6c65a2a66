//! A picture of a function's control flow: the blocks in a column, in layout order, with jumps
//! forward as arcs on the right and jumps back as arcs on the left.

use mirdiff_mir::Function;
use serde::Serialize;

const MOST_BLOCKS: usize = 64;
const PITCH: i32 = 46;
const HALF_WIDTH: i32 = 28;
const HALF_HEIGHT: i32 = 12;

/// Coordinates are from the middle of the top edge.
#[derive(Serialize)]
pub(super) struct Graph {
    height: i32,
    /// The name of each block, and the height of its middle.
    blocks: Vec<(String, i32)>,
    /// SVG path data.
    edges: Vec<String>,
}

pub(super) fn draw(function: &Function) -> Option<Graph> {
    let blocks = function.blocks();
    if blocks.len() > MOST_BLOCKS {
        return None;
    }
    let middle = |block| PITCH * function.block_position(block) as i32 + PITCH / 2;
    let edges = blocks
        .iter()
        .flat_map(|&from| function.successors(from).map(move |to| edge(middle(from), middle(to))));
    Some(Graph {
        height: PITCH * blocks.len() as i32,
        blocks: blocks.iter().map(|&block| (block.to_string(), middle(block))).collect(),
        edges: edges.collect(),
    })
}

fn edge(from: i32, to: i32) -> String {
    if to - from == PITCH {
        return format!("M0 {}V{}", from + HALF_HEIGHT, to - HALF_HEIGHT);
    }
    let side = if to > from { 1 } else { -1 };
    // Longer jumps swing wider, so that they don't run along shorter ones.
    let (x, reach) =
        (side * HALF_WIDTH, side * (HALF_WIDTH + 24 + ((to - from).abs() / 8).min(44)));
    let (from, to) = (from + 5, to - 5);
    format!("M{x} {from}C{reach} {from} {reach} {to} {x} {to}")
}
