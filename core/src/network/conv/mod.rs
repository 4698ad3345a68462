//! Fused convolution: lays the input out as cells, and covers the output with tiles.

mod cells;
mod packed_weights;
mod winograd;

use tract_core::internal::{TractResult, ensure};

use super::epilogue::round_to_i8;
use super::graph::validate_weights;
use super::{Conv, Kernel, Shape};
use cells::Cells;
use packed_weights::PackedWeights;
use winograd::Winograd;

/// A convolution with its weights arranged for one kernel.
pub(super) struct PackedConv {
    /// Without its weights.
    conv: Conv,
    cells: Cells,
    input: Shape,
    /// The padded input, with room for the last tile and the last cell to overhang.
    padded: Shape,
    method: Method,
    /// Columns computed in each row: a whole number of tiles.
    tiled_columns: usize,
    pub output: Shape,
}

enum Method {
    Direct(PackedWeights),
    Winograd(Box<Winograd>),
}

impl Method {
    /// Takes the cells from each pool of rows on. For each channel and pool, gives `finish` the
    /// largest sum in each column, and the zero-point correction to subtract from it.
    #[inline(always)]
    fn run<'a>(
        &self,
        pools: impl Iterator<Item = &'a [u8]>,
        [rows, columns]: [usize; 2],
        mut finish: impl FnMut([usize; 2], &[i32], i32),
    ) {
        let packed_weights = match self {
            Self::Direct(packed_weights) => packed_weights,
            Self::Winograd(winograd) => return winograd.run(pools, columns, finish),
        };
        let mut sums = packed_weights.allocate_sums(columns);
        for (pool, cells) in pools.enumerate() {
            for (index, block) in packed_weights.blocks.iter().enumerate() {
                packed_weights.run(index, cells, [rows, columns], &mut sums);
                for (channel, sums) in block.channels.clone().zip(sums.chunks(columns)) {
                    finish([channel, pool], sums, packed_weights.zero_point_correction[channel]);
                }
            }
        }
    }
}

impl PackedConv {
    pub(crate) fn new(
        conv: &Conv,
        input: Shape,
        residual: Option<Shape>,
        kernel: Kernel,
    ) -> TractResult<Self> {
        let output = compute_output_shape(conv, input, residual)?;
        let extent = [input.channels, conv.kernel[0], conv.kernel[1]];
        let cells = Cells::select_axis(kernel, extent);
        let mut covered_extent = cells.count_cells(extent);
        covered_extent[cells.axis] *= kernel.layout().depth;

        let tiled_columns =
            (output.columns * conv.pool[1]).next_multiple_of(kernel.position_multiple());
        let [[top, _], [left, _]] = conv.padding;
        let padded = Shape {
            channels: covered_extent[0],
            rows: (output.rows * conv.pool[0] + covered_extent[1] - 1).max(top + input.rows),
            columns: (tiled_columns + covered_extent[2] - 1).max(left + input.columns),
        };
        padded.validate()?;
        let method = match Winograd::new(conv, input.channels, padded, cells) {
            Some(winograd) => Method::Winograd(winograd.into()),
            None => Method::Direct(PackedWeights::new(&conv.weights, extent, padded, cells)),
        };
        let conv = Conv { weights: Vec::new(), ..conv.clone() };
        Ok(Self { conv, cells, input, padded, method, tiled_columns, output })
    }

    pub(crate) fn count_products(&self) -> u64 {
        let for_each_position = match &self.method {
            Method::Direct(packed_weights) => {
                self.conv.pool[0] as u64 * packed_weights.count_products()
            }
            Method::Winograd(winograd) => winograd.count_products(),
        };
        (self.output.rows * self.tiled_columns) as u64 * for_each_position
    }

    pub(crate) fn run(&self, input: &[i8], residual: &[i8], output: &mut [i8]) {
        self.cells.kernel.vectorised(
            #[inline(always)]
            || self.convolve(input, residual, output),
        );
    }

    #[inline(always)]
    fn convolve(&self, input: &[i8], residual: &[i8], output: &mut [i8]) {
        let Self { ref conv, padded, tiled_columns: columns, .. } = *self;
        let cells = self.cells.lay_out(conv, input, self.input, padded);
        let row_len = conv.pool[0] * padded.columns * self.cells.kernel.layout().depth;
        let mut pooled = vec![0; columns / conv.pool[1]];
        let rows = (0..self.output.rows).map(|row| &cells[row * row_len..]);
        self.method.run(
            rows,
            [conv.pool[0], columns],
            #[inline(always)]
            |[channel, row], sums, zero_point_correction| {
                let sums = pool(sums, conv.pool[1], &mut pooled);
                self.finish_row(channel, row, (sums, zero_point_correction), residual, output);
            },
        );
    }

    /// Turns one row's sums into outputs.
    #[inline(always)]
    fn finish_row(
        &self,
        channel: usize,
        row: usize,
        (sums, zero_point_correction): (&[i32], i32),
        residual: &[i8],
        output: &mut [i8],
    ) {
        let Shape { rows, columns, .. } = self.output;
        let epilogue = self.conv.epilogue.for_channel(channel);
        let values = sums.iter().map(|&sum| epilogue(sum - zero_point_correction));
        let outputs = output[(channel * rows + row) * columns..][..columns].iter_mut().zip(values);
        match self.conv.residual.iter().position(|&(target, _)| target == channel) {
            None => outputs.for_each(|(output, value)| *output = round_to_i8(value)),
            Some(source) => {
                let (_, factor) = self.conv.residual[source];
                let addends = &residual[(source * rows + row) * columns..];
                for ((output, value), &addend) in outputs.zip(addends) {
                    *output = round_to_i8(value + f32::from(addend) * factor);
                }
            }
        }
    }
}

/// The largest of each `width` sums.
#[inline(always)]
fn pool<'a>(sums: &'a [i32], width: usize, pooled: &'a mut [i32]) -> &'a [i32] {
    match width {
        1 => return sums,
        // The usual width, in a form that vectorises.
        2 => {
            for (best, &[first, second]) in pooled.iter_mut().zip(sums.as_chunks().0) {
                *best = first.max(second);
            }
        }
        _ => {
            for (best, sums) in pooled.iter_mut().zip(sums.chunks(width)) {
                *best = sums.iter().fold(i32::MIN, |best, &sum| best.max(sum));
            }
        }
    }
    pooled
}

fn compute_output_shape(conv: &Conv, input: Shape, residual: Option<Shape>) -> TractResult<Shape> {
    let channels = conv.epilogue.channels.len();
    let filter = Shape { channels: input.channels, rows: conv.kernel[0], columns: conv.kernel[1] };
    validate_weights(&conv.weights, channels, filter.len())?;
    ensure!(
        conv.pad_values.len() == input.channels,
        "`pad_values` must have one value for each of {} input channels; got {}",
        input.channels,
        conv.pad_values.len()
    );
    let pooled_len = |axis: usize, len: usize| {
        let ([before, after], kernel) = (conv.padding[axis], conv.kernel[axis]);
        ensure!(
            before.max(after) < kernel,
            "`padding` must be less than the kernel size ({kernel}); got {before} and {after}"
        );
        let positions = (before + len + after + 1).saturating_sub(kernel);
        Ok(positions.checked_div(conv.pool[axis]).unwrap_or(0))
    };
    let (rows, columns) = (pooled_len(0, input.rows)?, pooled_len(1, input.columns)?);
    let output = Shape { channels, rows, columns };
    output.validate()?;
    let expected_residual = Shape { channels: conv.residual.len(), ..output };
    ensure!(
        residual == (!conv.residual.is_empty()).then_some(expected_residual)
            && conv.residual.iter().all(|&(target, _)| target < channels),
        "`residual` must target the {channels} output channels from an input of {expected_residual:?}; got {residual:?}"
    );
    Ok(output)
}
