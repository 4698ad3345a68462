//! Lays a convolution's input out as a kernel reads it.

use crate::network::{Conv, Kernel, Shape};

pub(super) const CHANNEL_AXIS: usize = 0;

/// A cell holds a kernel's depth of neighbours along one axis. A deep layer groups channels, and a
/// one-channel spectrogram groups bands or frames.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    pub kernel: Kernel,
    pub axis: usize,
}

impl Cells {
    /// Along whichever axis wastes the fewest products on filters of this extent.
    pub(crate) fn select_axis(kernel: Kernel, extent: [usize; 3]) -> Self {
        let choices = (0..3).map(|axis| Self { kernel, axis });
        let best = choices.min_by_key(|cells| cells.count_cells(extent).iter().product::<usize>());
        best.unwrap_or(Self { kernel, axis: CHANNEL_AXIS })
    }

    /// The cells that cover a filter, along each axis.
    pub(crate) fn count_cells(self, mut extent: [usize; 3]) -> [usize; 3] {
        extent[self.axis] = extent[self.axis].div_ceil(self.kernel.layout().depth);
        extent
    }

    /// Added to each value as it is stored.
    pub(crate) fn offset(self) -> u8 {
        if self.kernel.layout().unsigned_cells { 128 } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn lay_out(self, conv: &Conv, input: &[i8], shape: Shape, padded: Shape) -> Vec<u8> {
        let bytes = self.pad(conv, input, shape, padded);
        match self.kernel.layout().depth {
            1 => bytes,
            2 => self.interleave::<2>(&bytes, padded),
            4 => self.interleave::<4>(&bytes, padded),
            8 => self.interleave::<8>(&bytes, padded),
            depth => unreachable!("no kernel has cells of {depth} bytes"),
        }
    }

    /// The padded planes, followed by spare bytes for the last cells to take in.
    #[inline(always)]
    fn pad(self, conv: &Conv, input: &[i8], shape: Shape, padded: Shape) -> Vec<u8> {
        let (offset, high) = (self.offset(), if conv.narrow_input { 63 } else { i8::MAX });
        let to_byte = |value: i8| value.max(!high).min(high) as u8 ^ offset;
        let [[top, _], [left, _]] = conv.padding;
        let mut bytes = vec![0; padded.len() + self.kernel.layout().depth * padded.columns];
        let planes = bytes.chunks_exact_mut(padded.plane_len());
        let sources = input.chunks_exact(shape.plane_len()).zip(&conv.pad_values);
        for (plane, (source, &pad_value)) in planes.zip(sources) {
            plane.fill(to_byte(pad_value));
            let rows = plane.chunks_exact_mut(padded.columns).skip(top);
            for (row, source) in rows.zip(source.chunks_exact(shape.columns)) {
                for (byte, &value) in row[left..].iter_mut().zip(source) {
                    *byte = to_byte(value);
                }
            }
        }
        bytes
    }

    #[inline(always)]
    fn interleave<const DEPTH: usize>(self, bytes: &[u8], padded: Shape) -> Vec<u8> {
        let plane_len = padded.plane_len();
        let neighbour_stride = [plane_len, padded.columns, 1][self.axis];
        let planes_per_cell = if self.axis == CHANNEL_AXIS { DEPTH } else { 1 };
        let mut cells = vec![[0; DEPTH]; padded.len() / planes_per_cell];
        for (plane, cells) in cells.chunks_exact_mut(plane_len).enumerate() {
            let source = &bytes[plane * planes_per_cell * plane_len..];
            let neighbours: [&[u8]; DEPTH] =
                std::array::from_fn(|byte| &source[byte * neighbour_stride..][..plane_len]);
            for position in 0..plane_len {
                cells[position] = std::array::from_fn(|byte| neighbours[byte][position]);
            }
        }
        cells.into_flattened()
    }
}
