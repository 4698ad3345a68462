//! The plain kernel: the definition of a tile, and the fallback on other processors.

use super::tile::{InstructionSet, Layout, Tile};

const POSITIONS: usize = 32;

pub(super) const REFERENCE: InstructionSet = InstructionSet {
    name: "reference",
    is_available: || true,
    layout: Layout {
        depth: 1,
        positions: POSITIONS,
        channels: 1,
        channel_multiple: 1,
        step_multiple: 1,
        factor_limit: i8::MAX,
        unsigned_cells: false,
    },
    tiles: &[&[tile]],
};

fn tile(tile: &Tile, maxima: &mut [i32]) {
    for row in 0..tile.rows {
        let mut sums = [0; POSITIONS];
        for (&offset, &factor) in tile.steps.offsets.iter().zip(tile.factors) {
            let cells = &tile.cells[row * tile.row_stride + offset as usize..][..POSITIONS];
            for (sum, &cell) in sums.iter_mut().zip(cells) {
                *sum += i32::from(cell as i8) * i32::from(factor);
            }
        }
        for (maximum, sum) in maxima.iter_mut().zip(sums) {
            *maximum = if row == 0 { sum } else { sum.max(*maximum) };
        }
    }
}
