//! Fused dense layer. It uses the convolution's kernels with the roles swapped: the weights are
//! the cells, one output in each lane, and the input is the one channel of factors.

use tract_core::internal::TractResult;

use super::graph::validate_weights;
use super::{Dense, Epilogue, Kernel};
use crate::simd::WEIGHT_LIMIT;
use crate::simd::{Layout, Steps, Tile};

pub(super) struct PackedDense {
    kernel: Kernel,
    steps: Steps,
    /// `[tile][step][position][byte]`.
    cells: Vec<u8>,
    epilogue: Epilogue,
}

impl PackedDense {
    pub(crate) fn new(dense: &Dense, fan_in: usize, kernel: Kernel) -> TractResult<Self> {
        let outputs = dense.epilogue.channels.len();
        validate_weights(&dense.weights, outputs, fan_in)?;
        let layout @ Layout { depth, positions, .. } = kernel.layout();
        let step_len = positions * depth;
        let steps = Steps::new((0..fan_in.div_ceil(depth)).map(|step| step * step_len), layout);
        let tile_len = steps.count() * step_len;
        let mut cells = vec![0; outputs.div_ceil(positions) * tile_len];
        for (output, weights) in dense.weights.chunks(fan_in).enumerate() {
            let lane = &mut cells[output / positions * tile_len + output % positions * depth..];
            for (cell, weights) in lane.chunks_mut(step_len).zip(weights.chunks(depth)) {
                for (byte, &weight) in cell.iter_mut().zip(weights) {
                    *byte = (weight + get_cell_offset(layout)) as u8;
                }
            }
        }
        Ok(Self { kernel, steps, cells, epilogue: dense.epilogue.clone() })
    }

    pub(crate) fn run(&self, input: &[i8]) -> Vec<f32> {
        let layout @ Layout { depth, positions, .. } = self.kernel.layout();
        let mut factors = vec![0; self.steps.count() * layout.step_len(1)];
        for (step, values) in factors.chunks_mut(layout.step_len(1)).zip(input.chunks(depth)) {
            step[..values.len()].copy_from_slice(values);
        }
        let outputs = self.epilogue.channels.len();
        let mut sums = vec![0; outputs.next_multiple_of(positions)];
        let tiles = self.cells.chunks(self.steps.count() * positions * depth);
        for (cells, sums) in tiles.zip(sums.chunks_mut(positions)) {
            let (steps, factors) = (&self.steps, &factors);
            let tile =
                Tile { cells, steps, factors, positions, rows: 1, row_stride: 0, maxima_stride: 0 };
            self.kernel.run(&tile, 1, sums);
        }
        let input_sum: i32 = input.iter().map(|&value| i32::from(value)).sum();
        let zero_point_correction = i32::from(get_cell_offset(layout)) * input_sum;
        let sums = sums[..outputs].iter().enumerate();
        sums.map(|(output, sum)| self.epilogue.for_channel(output)(sum - zero_point_correction))
            .collect()
    }
}

/// Makes weights unsigned while keeping them to 7 bits.
fn get_cell_offset(layout: Layout) -> i8 {
    if layout.unsigned_cells { WEIGHT_LIMIT } else { 0 }
}
