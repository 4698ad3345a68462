//! The int8 matrix extension (Cortex-A510, A710 and later). Its intrinsics are not stable.
//!
//! SMMLA multiplies two channels by two positions, eight bytes deep.

use std::arch::aarch64::*;
use std::arch::asm;

use super::neon::update_maxima;
use super::tile::{InstructionSet, Layout, Tile};

const DEPTH: usize = 8;
/// Vectors of two positions in a tile.
const VECTORS: usize = 6;

pub(super) const I8MM: InstructionSet = InstructionSet {
    name: "i8mm",
    is_available: || std::arch::is_aarch64_feature_detected!("i8mm"),
    layout: Layout {
        depth: DEPTH,
        positions: VECTORS * 2,
        channels: 8,
        channel_multiple: 2,
        step_multiple: 1,
        factor_limit: i8::MAX,
        unsigned_cells: false,
    },
    tiles: &[&[
        tile::<1, 1>,
        tile::<2, 1>,
        tile::<3, 2>,
        tile::<4, 2>,
        tile::<5, 3>,
        tile::<6, 3>,
        tile::<7, 4>,
        tile::<8, 4>,
    ]],
};

/// Computes `N` channels, in `PAIRS` pairs.
#[target_feature(enable = "neon,i8mm")]
unsafe fn tile<const N: usize, const PAIRS: usize>(tile: &Tile, maxima: &mut [i32]) {
    for row in 0..tile.rows {
        let mut sums = [[vdupq_n_s32(0); VECTORS]; PAIRS];
        // SAFETY: `Kernel::run` has checked the cells, factors and maxima in reach.
        unsafe {
            let cells = tile.cells.as_ptr().add(row * tile.row_stride).cast::<i8>();
            let mut next_factors = tile.factors.as_ptr();
            for &offset in &tile.steps.offsets {
                let factors = next_factors.cast::<[int8x16_t; PAIRS]>().read_unaligned();
                for index in 0..VECTORS {
                    let vector = vld1q_s8(cells.add(offset as usize + 16 * index));
                    for (sums, &factors) in sums.iter_mut().zip(&factors) {
                        sums[index] = smmla(sums[index], factors, vector);
                    }
                }
                next_factors = next_factors.add(2 * PAIRS * DEPTH);
            }
            for (pair, sums) in sums.iter().enumerate() {
                // A sum's low half is the pair's first channel, and its high half the second.
                let join = |half: fn(int32x4_t) -> int32x2_t| -> [int32x4_t; VECTORS / 2] {
                    std::array::from_fn(|i| vcombine_s32(half(sums[2 * i]), half(sums[2 * i + 1])))
                };
                update_maxima(
                    maxima,
                    row,
                    2 * pair * tile.maxima_stride,
                    &join(|sum| vget_low_s32(sum)),
                );
                if 2 * pair + 1 < N {
                    let start = (2 * pair + 1) * tile.maxima_stride;
                    update_maxima(maxima, row, start, &join(|sum| vget_high_s32(sum)));
                }
            }
        }
    }
}

#[inline]
#[target_feature(enable = "neon,i8mm")]
fn smmla(mut sum: int32x4_t, factors: int8x16_t, vector: int8x16_t) -> int32x4_t {
    // SAFETY: touches only its register operands, and `i8mm` is enabled.
    unsafe {
        asm!(
            "smmla {sum:v}.4s, {factors:v}.16b, {vector:v}.16b",
            sum = inout(vreg) sum,
            factors = in(vreg) factors,
            vector = in(vreg) vector,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}
