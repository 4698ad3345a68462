//! Plain NEON, which every aarch64 core has (Cortex-A53, A72).

use std::arch::aarch64::*;
use std::arch::asm;

use super::tile::{InstructionSet, Layout, Tile, WEIGHT_LIMIT};

const DEPTH: usize = 2;
const CHANNELS: usize = 4;
/// Vectors of eight positions in a tile.
const VECTORS: usize = 2;
/// Products summed in 16 bits before widening: 4 × 128 × 63 fits.
const NARROW_STEPS: usize = 4;

pub(super) const NEON: InstructionSet = InstructionSet {
    name: "neon",
    is_available: || std::arch::is_aarch64_feature_detected!("neon"),
    layout: Layout {
        depth: DEPTH,
        positions: VECTORS * 8,
        channels: CHANNELS,
        channel_multiple: CHANNELS,
        step_multiple: NARROW_STEPS,
        factor_limit: WEIGHT_LIMIT,
        unsigned_cells: false,
    },
    tiles: &[&[tile::<1>, tile::<2>, tile::<3>, tile::<4>]],
};

#[target_feature(enable = "neon")]
unsafe fn tile<const N: usize>(tile: &Tile, maxima: &mut [i32]) {
    for row in 0..tile.rows {
        let mut sums = [[vdupq_n_s32(0); 2 * VECTORS]; CHANNELS];
        // SAFETY: `Kernel::run` has checked the cells, factors and maxima in reach.
        unsafe {
            let cells = tile.cells.as_ptr().add(row * tile.row_stride);
            let mut next_factors = tile.factors.as_ptr().cast::<[int8x16_t; 2]>();
            for offsets in tile.steps.offsets.as_chunks::<NARROW_STEPS>().0 {
                let vectors = offsets.map(|offset| {
                    cells.add(offset as usize).cast::<[int8x16_t; VECTORS]>().read_unaligned()
                });
                let factors = next_factors.read_unaligned();
                add_channel::<0, N>(&mut sums, &vectors, factors);
                add_channel::<1, N>(&mut sums, &vectors, factors);
                add_channel::<2, N>(&mut sums, &vectors, factors);
                add_channel::<3, N>(&mut sums, &vectors, factors);
                next_factors = next_factors.add(1);
            }
            for (channel, sums) in sums[..N].iter().enumerate() {
                update_maxima(maxima, row, channel * tile.maxima_stride, sums);
            }
        }
    }
}

/// Four steps of one channel; nothing for a channel past the first `N`. Written with intrinsics,
/// the compiler splits the vectors in halves and spills, and the loop grows by two fifths.
#[inline]
#[target_feature(enable = "neon")]
fn add_channel<const CHANNEL: usize, const N: usize>(
    sums: &mut [[int32x4_t; 2 * VECTORS]; CHANNELS],
    vectors: &[[int8x16_t; VECTORS]; NARROW_STEPS],
    factors: [int8x16_t; 2],
) {
    if CHANNEL >= N {
        return;
    }
    /// Multiplies 16 positions by a pair of factors that is spread over a vector.
    #[rustfmt::skip]
    macro_rules! step {
        ($op:literal, $pair:literal, $low:literal, $high:literal) => { concat!(
            $op, "  {n0:v}.8h, {", $low, ":v}.8b, {", $pair, ":v}.8b\n",
            $op, "2 {n1:v}.8h, {", $low, ":v}.16b, {", $pair, ":v}.16b\n",
            $op, "  {n2:v}.8h, {", $high, ":v}.8b, {", $pair, ":v}.8b\n",
            $op, "2 {n3:v}.8h, {", $high, ":v}.16b, {", $pair, ":v}.16b",
        )};
    }
    let [[a0, a1], [b0, b1], [c0, c1], [d0, d1]] = *vectors;
    let [s0, s1, s2, s3] = &mut sums[CHANNEL];
    // SAFETY: touches only its register operands.
    unsafe {
        asm!(
            // Each pair is spread a step ahead, so that an in-order core need not wait for it.
            "dup {even:v}.8h, {ab:v}.h[{first}]",
            "dup {odd:v}.8h, {ab:v}.h[{second}]",
            step!("smull", "even", "a0", "a1"),
            "dup {even:v}.8h, {cd:v}.h[{first}]",
            step!("smlal", "odd", "b0", "b1"),
            "dup {odd:v}.8h, {cd:v}.h[{second}]",
            step!("smlal", "even", "c0", "c1"),
            step!("smlal", "odd", "d0", "d1"),
            "sadalp {s0:v}.4s, {n0:v}.8h",
            "sadalp {s1:v}.4s, {n1:v}.8h",
            "sadalp {s2:v}.4s, {n2:v}.8h",
            "sadalp {s3:v}.4s, {n3:v}.8h",
            s0 = inout(vreg) *s0, s1 = inout(vreg) *s1, s2 = inout(vreg) *s2, s3 = inout(vreg) *s3,
            n0 = out(vreg) _, n1 = out(vreg) _, n2 = out(vreg) _, n3 = out(vreg) _,
            a0 = in(vreg) a0, a1 = in(vreg) a1, b0 = in(vreg) b0, b1 = in(vreg) b1,
            c0 = in(vreg) c0, c1 = in(vreg) c1, d0 = in(vreg) d0, d1 = in(vreg) d1,
            ab = in(vreg) factors[0], cd = in(vreg) factors[1],
            even = out(vreg) _, odd = out(vreg) _,
            first = const CHANNEL, second = const CHANNELS + CHANNEL,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
}

/// Raises the maxima from `start` on to a row's `sums`, all of which must lie within them.
#[inline(always)]
pub(super) unsafe fn update_maxima(
    maxima: &mut [i32],
    row: usize,
    start: usize,
    sums: &[int32x4_t],
) {
    for (index, &sum) in sums.iter().enumerate() {
        // SAFETY: the caller guarantees the range.
        unsafe {
            let maximum = maxima.as_mut_ptr().add(start + 4 * index);
            vst1q_s32(maximum, if row == 0 { sum } else { vmaxq_s32(vld1q_s32(maximum), sum) });
        }
    }
}
