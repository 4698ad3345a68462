use faer::{Mat, MatRef};
use tunewhen::internal::Shape;

use super::{Filters, Tensor};

/// A stride-1 convolution with its activation and batch norm, then max pooling and any residual.
/// The geometry is that of [`tunewhen::internal::Conv`].
pub(crate) struct FloatConv {
    pub filters: Filters,
    pub kernel: [usize; 2],
    pub padding: [[usize; 2]; 2],
    pub pad_value: f32,
    pub pool: [usize; 2],
    /// The output channel that each channel of the second input is added to.
    pub residual: Vec<usize>,
}

impl FloatConv {
    pub(super) fn run(
        &self,
        input: &Tensor,
        residual: Option<&Tensor>,
        observe: &mut dyn FnMut(MatRef<f32>),
    ) -> Tensor {
        let padded = self.pad(input);
        let [kernel_rows, kernel_columns] = self.kernel;
        let rows = (padded.shape.rows + 1 - kernel_rows) / self.pool[0];
        let columns = (padded.shape.columns + 1 - kernel_columns) / self.pool[1];
        let shape = Shape { channels: self.filters.output_count(), rows, columns };
        let mut values = vec![f32::MIN; shape.len()];

        let mut patches = Mat::zeros(columns * self.pool[1], self.filters.weights.ncols());
        for row in 0..rows * self.pool[0] {
            let lines = padded
                .planes()
                .flat_map(|plane| plane.chunks(padded.shape.columns).skip(row).take(kernel_rows));
            let taps = lines.flat_map(|line| (0..kernel_columns).map(move |shift| &line[shift..]));
            for (tap, line) in taps.enumerate() {
                patches.col_as_slice_mut(tap).copy_from_slice(&line[..columns * self.pool[1]]);
            }
            observe(patches.as_ref());
            let outputs = self.filters.apply(patches.as_ref());
            for (channel, plane) in values.chunks_mut(shape.plane_len()).enumerate() {
                let pools = outputs.col_as_slice(channel).chunks(self.pool[1]);
                for (best, pool) in plane[row / self.pool[0] * columns..].iter_mut().zip(pools) {
                    *best = pool.iter().copied().fold(*best, f32::max);
                }
            }
        }
        for (&target, addends) in self.residual.iter().zip(residual.iter().flat_map(|r| r.planes()))
        {
            let plane = &mut values[target * shape.plane_len()..];
            plane.iter_mut().zip(addends).for_each(|(value, addend)| *value += addend);
        }
        Tensor { shape, values }
    }

    fn pad(&self, input: &Tensor) -> Tensor {
        let [[top, bottom], [left, right]] = self.padding;
        let Shape { channels, rows, columns } = input.shape;
        let shape = Shape { channels, rows: top + rows + bottom, columns: left + columns + right };
        let mut values = vec![self.pad_value; shape.len()];
        for (line, source) in input.values.chunks(columns).enumerate() {
            let padded_line = line / rows * shape.rows + top + line % rows;
            values[padded_line * shape.columns + left..][..columns].copy_from_slice(source);
        }
        Tensor { shape, values }
    }
}
