//! Filters, arranged for one kernel and for cells of one shape.

use std::ops::Range;

use super::cells::Cells;
use crate::network::{Kernel, Shape};
use crate::simd::{Steps, Tile};

pub(super) struct PackedWeights {
    kernel: Kernel,
    steps: Steps,
    /// The distance between rows of cells, in bytes.
    row_stride: usize,
    pub blocks: Vec<ChannelBlock>,
    /// What storing cells as unsigned adds to each channel's sums.
    pub zero_point_correction: Vec<i32>,
}

/// The output channels of one tile.
pub(super) struct ChannelBlock {
    pub channels: Range<usize>,
    factors: Vec<i8>,
}

impl PackedWeights {
    /// `weights` are filters of `extent` channels, rows and columns, for the cells of `input`.
    pub(crate) fn new(weights: &[i8], extent: [usize; 3], input: Shape, cells: Cells) -> Self {
        let (kernel, layout) = (cells.kernel, cells.kernel.layout());
        // Each step's first tap, as channel, row and column of a filter.
        let mut taps: Vec<[usize; 3]> = list_indices(cells.count_cells(extent)).collect();
        let offset = |&[plane, row, column]: &[usize; 3]| {
            let mut position = [0, row, column];
            position[cells.axis] *= layout.depth;
            (plane * input.plane_len() + position[1] * input.columns + position[2]) * layout.depth
        };
        let steps = Steps::new(taps.iter().map(offset), layout);
        taps.iter_mut().for_each(|tap| tap[cells.axis] *= layout.depth);

        let filters: Vec<&[i8]> = weights.chunks(extent.iter().product()).collect();
        let block_len = filters.len().div_ceil(filters.len().div_ceil(layout.channels));
        let blocks = filters.chunks(block_len).enumerate().map(|(index, filters)| {
            let mut factors = pack_factors(filters, extent, &taps, cells);
            factors.resize(steps.count() * layout.step_len(filters.len()), 0);
            let first = index * block_len;
            ChannelBlock { channels: first..first + filters.len(), factors }
        });
        let total = |filter: &[i8]| filter.iter().map(|&weight| i32::from(weight)).sum::<i32>();
        Self {
            kernel,
            blocks: blocks.collect(),
            steps,
            row_stride: input.columns * layout.depth,
            zero_point_correction: filters
                .iter()
                .map(|filter| i32::from(cells.offset()) * total(filter))
                .collect(),
        }
    }

    /// For one position.
    pub(crate) fn count_products(&self) -> u64 {
        self.blocks.iter().map(|block| block.factors.len() as u64).sum()
    }

    pub(crate) fn allocate_sums(&self, columns: usize) -> Vec<i32> {
        vec![0; self.kernel.layout().channels * columns]
    }

    /// For each of a block's channels and each of `columns`, the largest sum in the first `rows`.
    #[inline(always)]
    pub(crate) fn run(
        &self,
        block: usize,
        cells: &[u8],
        [rows, columns]: [usize; 2],
        maxima: &mut [i32],
    ) {
        let (block, layout) = (&self.blocks[block], self.kernel.layout());
        for column in (0..columns).step_by(layout.positions) {
            let tile = Tile {
                cells: &cells[column * layout.depth..],
                steps: &self.steps,
                factors: &block.factors,
                positions: layout.positions.min(columns - column),
                rows,
                row_stride: self.row_stride,
                maxima_stride: columns,
            };
            self.kernel.run(&tile, block.channels.len(), &mut maxima[column..]);
        }
    }
}

/// Every index into an array of these dimensions, in storage order.
fn list_indices([planes, rows, columns]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..planes * rows * columns)
        .map(move |i| [i / (rows * columns), i / columns % rows, i % columns])
}

/// `[step][channel][byte]`, with zeros where a cell overhangs the filter.
fn pack_factors(
    filters: &[&[i8]],
    extent: [usize; 3],
    taps: &[[usize; 3]],
    cells: Cells,
) -> Vec<i8> {
    let (layout, strides) = (cells.kernel.layout(), [extent[1] * extent[2], extent[2], 1]);
    let step_len = layout.step_len(filters.len());
    let mut factors = vec![0; taps.len() * step_len];
    for (tap, step) in taps.iter().zip(factors.chunks_mut(step_len)) {
        let first = tap[0] * strides[0] + tap[1] * strides[1] + tap[2];
        for (filter, cell) in filters.iter().zip(step.chunks_mut(layout.depth)) {
            let weights = filter[first..].iter().step_by(strides[cells.axis]);
            let weights = weights.take(extent[cells.axis] - tap[cells.axis]);
            cell.iter_mut().zip(weights).for_each(|(factor, &weight)| *factor = weight);
        }
    }
    factors
}
