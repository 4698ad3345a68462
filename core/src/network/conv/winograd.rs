//! Winograd's F(2, 3) along rows: a pooled pair of rows from four products, and not six.
//!
//! It is exact. Sums and differences of two narrow inputs fit 8 bits, and so must the filters'.

use super::cells::{CHANNEL_AXIS, Cells};
use super::packed_weights::PackedWeights;
use crate::network::{Conv, Shape};

const TERMS: usize = 4;
/// Rows of sums are a whole number of these, so that no scalar loop has to finish them.
const RUN: usize = 16;
/// What each term takes of a filter's three rows.
const TERM_COEFFICIENTS: [[i16; 3]; TERMS] = [[1, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 1]];

pub(super) struct Winograd {
    term_weights: [PackedWeights; TERMS],
    cells: Cells,
    padded: Shape,
}

impl Winograd {
    /// `None` if the layer or the kernel does not suit.
    pub(crate) fn new(conv: &Conv, channels: usize, padded: Shape, cells: Cells) -> Option<Self> {
        let is_applicable =
            conv.narrow_input && Conv::gains_from_narrow_input(conv.kernel, conv.pool);
        if !is_applicable || cells.axis != CHANNEL_AXIS {
            return None;
        }
        let (columns, limit) = (conv.kernel[1], cells.kernel.layout().factor_limit);
        let packed_weights = |mix: &[i16; 3]| {
            let mixed = conv.weights.chunks(3 * columns).flat_map(|rows| {
                (0..columns).map(|column| {
                    let taps = rows[column..].iter().step_by(columns).zip(mix);
                    let sum: i16 = taps.map(|(&weight, share)| i16::from(weight) * share).sum();
                    (sum.abs() <= limit.into()).then_some(sum as i8)
                })
            });
            let weights: Vec<i8> = mixed.collect::<Option<_>>()?;
            Some(PackedWeights::new(
                &weights,
                [channels, 1, columns],
                Shape { rows: 1, ..padded },
                cells,
            ))
        };
        let term_weights: Vec<PackedWeights> =
            TERM_COEFFICIENTS.iter().map(packed_weights).collect::<Option<_>>()?;
        Some(Self { term_weights: term_weights.try_into().ok()?, cells, padded })
    }

    /// For one position of a pair of rows.
    pub(crate) fn count_products(&self) -> u64 {
        self.term_weights.iter().map(PackedWeights::count_products).sum()
    }

    /// See [`Method::run`](super::Method::run).
    #[inline(always)]
    pub(crate) fn run<'a>(
        &self,
        pairs: impl Iterator<Item = &'a [u8]>,
        columns: usize,
        mut finish: impl FnMut([usize; 2], &[i32], i32),
    ) {
        let Self { term_weights, padded, .. } = self;
        let mut terms = std::array::from_fn(|_| vec![0; padded.channels * padded.columns]);
        let mut maxima = vec![0; columns.next_multiple_of(RUN)];
        let mut sums = term_weights
            .each_ref()
            .map(|packed_weights| packed_weights.allocate_sums(maxima.len()));
        for (pair, cells) in pairs.enumerate() {
            self.transform_input_rows(cells, &mut terms);
            for (index, block) in term_weights[0].blocks.iter().enumerate() {
                for ((packed_weights, term), sums) in term_weights.iter().zip(&terms).zip(&mut sums)
                {
                    packed_weights.run(index, term, [1, columns], sums);
                }
                for (block_offset, channel) in block.channels.clone().enumerate() {
                    let sums = std::array::from_fn(|term| &sums[term][block_offset * columns..]);
                    let zero_point_correction = std::array::from_fn(|term| {
                        term_weights[term].zero_point_correction[channel]
                    });
                    compute_row_maxima(sums, zero_point_correction, &mut maxima);
                    finish([channel, pair], &maxima, 0);
                }
            }
        }
    }

    /// From the first four rows of each plane of `input`, to one row of each plane for each term.
    #[inline(always)]
    fn transform_input_rows(&self, input: &[u8], terms: &mut [Vec<u8>; TERMS]) {
        let Self { cells, padded, .. } = self;
        let (row_len, offset) = (padded.columns * cells.kernel.layout().depth, cells.offset());
        for (term, [first, second]) in [[0, 2], [1, 2], [2, 1], [1, 3]].into_iter().enumerate() {
            let planes = input.chunks(padded.rows * row_len);
            for (mixed, plane) in terms[term].chunks_exact_mut(row_len).zip(planes) {
                let pairs = plane[first * row_len..].iter().zip(&plane[second * row_len..]);
                for (byte, (&a, &b)) in mixed.iter_mut().zip(pairs) {
                    // The two offsets cancel, either way.
                    *byte = if term == 1 { a.wrapping_add(b) } else { a.wrapping_sub(b) } ^ offset;
                }
            }
        }
    }
}

/// The larger of the two rows' sums, from each term's sums and their excess.
#[inline(always)]
fn compute_row_maxima(
    terms: [&[i32]; TERMS],
    zero_point_correction: [i32; TERMS],
    maxima: &mut [i32],
) {
    let maxima = maxima.as_chunks_mut::<RUN>().0;
    let terms = terms.map(|sums| &sums.as_chunks::<RUN>().0[..maxima.len()]);
    for (run, maxima) in maxima.iter_mut().enumerate() {
        // Or LLVM vectorises across the runs, with gathers, and not within each.
        std::hint::black_box(());
        let terms = terms.map(|sums| sums[run]);
        *maxima = std::array::from_fn(|column| {
            let [top, all, alternate, bottom] =
                std::array::from_fn(|term| terms[term][column] - zero_point_correction[term]);
            (top + ((all + alternate) >> 1)).max(((all - alternate) >> 1) - bottom)
        });
    }
}
