//! x86-64. The three instruction sets differ only in vector width and in how they add four
//! `u8 × i8` products to each 32-bit lane.

use std::arch::x86_64::*;

use super::tile::{InstructionSet, Layout, Tile, TileFunction, WEIGHT_LIMIT};

const DEPTH: usize = 4;
const PREFETCH_BYTES: usize = 32_768;

/// A tile is `vectors` of positions by some channels: as many sums as leave no register spilled.
macro_rules! instruction_set {
    (
        $set:ident, $name:literal, features: [$($feature:tt),+],
        vector: $vector:ty, vectors: [$($vectors:literal),+], channels: [$($channels:literal),+],
        splat: $splat:ident, max: $max:ident, dot: $dot:ident, factor_limit: $limit:expr
    ) => {
        pub(super) const $set: InstructionSet = {
            const LANES: usize = size_of::<$vector>() / DEPTH;
            const CHANNELS: usize = [$($channels),+].len();

            $(#[target_feature(enable = $feature)])+
            unsafe fn tile<const N: usize, const VECTORS: usize>(tile: &Tile, maxima: &mut [i32]) {
                for row in 0..tile.rows {
                    let mut sums = [[$splat(0); VECTORS]; N];
                    // SAFETY: `Kernel::run` has checked the cells, factors and maxima in reach.
                    unsafe {
                        let cells = tile.cells.as_ptr().add(row * tile.row_stride);
                        let mut factors = tile.factors.as_ptr().cast::<i32>();
                        for &offset in &tile.steps.offsets {
                            let vectors = cells.add(offset as usize).cast::<[$vector; VECTORS]>();
                            if N == 1 {
                                prefetch(vectors);
                            }
                            let vectors = vectors.read_unaligned();
                            for (channel, sums) in sums.iter_mut().enumerate() {
                                let factor = $splat(factors.add(channel).read_unaligned());
                                for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                                    *sum = $dot(*sum, vector, factor);
                                }
                            }
                            factors = factors.add(N);
                        }
                        for (channel, sums) in sums.iter().enumerate() {
                            let maxima = maxima.as_mut_ptr().add(channel * tile.maxima_stride);
                            for (index, &sum) in sums.iter().enumerate() {
                                let maximum = maxima.cast::<$vector>().add(index);
                                let best = if row == 0 { sum } else { $max(maximum.read_unaligned(), sum) };
                                maximum.write_unaligned(best);
                            }
                        }
                    }
                }
            }

            const fn tiles<const VECTORS: usize>() -> [TileFunction; CHANNELS] {
                [$(tile::<$channels, VECTORS>),+]
            }

            InstructionSet {
                name: $name,
                is_available: || $(is_x86_feature_detected!($feature))&&+,
                layout: Layout {
                    depth: DEPTH,
                    positions: [$($vectors),+].len() * LANES,
                    channels: CHANNELS,
                    channel_multiple: 1,
                    step_multiple: 1,
                    factor_limit: $limit,
                    unsigned_cells: true,
                },
                tiles: &[$(&tiles::<$vectors>()),+],
            }
        };
    };
}

instruction_set!(
    AVX512_VNNI, "avx512-vnni", features: ["avx512bw", "avx512vl", "avx512vnni"],
    vector: __m512i, vectors: [1, 2, 3], channels: [1, 2, 3, 4, 5, 6, 7, 8],
    splat: _mm512_set1_epi32, max: _mm512_max_epi32, dot: _mm512_dpbusd_epi32, factor_limit: i8::MAX
);

instruction_set!(
    AVX_VNNI, "avx-vnni", features: ["avx2", "avxvnni"],
    vector: __m256i, vectors: [1, 2], channels: [1, 2, 3, 4, 5, 6],
    splat: _mm256_set1_epi32, max: _mm256_max_epi32, dot: _mm256_dpbusd_avx_epi32, factor_limit: i8::MAX
);

instruction_set!(
    AVX2, "avx2", features: ["avx2"],
    vector: __m256i, vectors: [1, 2, 3], channels: [1, 2, 3],
    splat: _mm256_set1_epi32, max: _mm256_max_epi32, dot: dot_avx2, factor_limit: WEIGHT_LIMIT
);

#[target_feature(enable = "avx512bw,avx512vl")]
pub(super) fn with_avx512<T>(operation: impl FnOnce() -> T) -> T {
    operation()
}

#[target_feature(enable = "avx2")]
pub(super) fn with_avx2<T>(operation: impl FnOnce() -> T) -> T {
    operation()
}

/// A dense layer has one channel. It reads its cells once and in order, and so waits on memory.
#[inline]
#[target_feature(enable = "sse")]
fn prefetch<T>(cells: *const T) {
    for line in (0..size_of::<T>()).step_by(64) {
        _mm_prefetch::<_MM_HINT_T1>(cells.cast::<i8>().wrapping_add(PREFETCH_BYTES + line));
    }
}

/// The 16-bit pair sums cannot saturate, since one side always has 7 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn dot_avx2(sum: __m256i, cells: __m256i, factors: __m256i) -> __m256i {
    let pairs = _mm256_maddubs_epi16(cells, factors);
    _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
}
