//! The dot-product extension (Cortex-A55, A76 and later).
//!
//! The loop is scheduled by hand for in-order cores. Each operand is loaded for the next step as
//! soon as this one is done with it. Factors come 64 bits at a time, as a Cortex-A55 can issue such
//! a load beside a product, and stalls for a wider one.

use std::arch::asm;

use super::tile::{InstructionSet, Layout, Tile};

const DEPTH: usize = 4;

pub(super) const SDOT: InstructionSet = InstructionSet {
    name: "sdot",
    is_available: || std::arch::is_aarch64_feature_detected!("dotprod"),
    layout: Layout {
        depth: DEPTH,
        positions: 12,
        channels: 8,
        channel_multiple: 1,
        step_multiple: 1,
        factor_limit: i8::MAX,
        unsigned_cells: false,
    },
    tiles: &[&[
        tile::<1>, tile::<2>, tile::<3>, tile::<4>, tile::<5>, tile::<6>, tile::<7>, tile::<8>,
    ]],
};

/// The lines that `$lines!(channel, its three sums, its factors' register and lane)` gives, for
/// each of the first `N` channels. The cells are in v0 to v2.
#[rustfmt::skip]
macro_rules! each_channel {
    ($lines:ident) => { each_channel!($lines:
        (0, 8, 9, 10, 4, 0) (1, 11, 12, 13, 4, 1) (2, 14, 15, 16, 5, 0) (3, 17, 18, 19, 5, 1)
        (4, 20, 21, 22, 6, 0) (5, 23, 24, 25, 6, 1) (6, 26, 27, 28, 7, 0) (7, 29, 30, 31, 7, 1)
    )};
    ($lines:ident: $(($channel:tt, $($rest:tt)+))+) => { concat!($(
        ".if {N} > ", $channel, "\n", $lines!($channel, $($rest)+), "\n.endif\n",
    )+)};
}

#[rustfmt::skip]
macro_rules! sdot { ($sum:tt, $cells:tt, $factors:tt, $lane:tt) => {
    concat!("sdot v", $sum, ".4s, v", $cells, ".16b, v", $factors, ".4b[", $lane, "]\n")
}}
#[rustfmt::skip]
macro_rules! first { ($c:tt, $s0:tt, $s1:tt, $s2:tt, $f:tt, $l:tt) => { sdot!($s0, 0, $f, $l) } }
#[rustfmt::skip]
macro_rules! second { ($c:tt, $s0:tt, $s1:tt, $s2:tt, $f:tt, $l:tt) => { sdot!($s1, 1, $f, $l) } }
#[rustfmt::skip]
macro_rules! third { ($c:tt, $s0:tt, $s1:tt, $s2:tt, $f:tt, $l:tt) => { sdot!($s2, 2, $f, $l) } }

/// At a register's last channel, loads its factors.
#[rustfmt::skip]
macro_rules! load { ($c:tt, $s0:tt, $s1:tt, $s2:tt, $f:tt, $l:tt) => { concat!(
    ".if ", $l, "\n ldr d", $f, ", [{factors}, 4 * ", $c, " - 4]\n",
    ".elseif {N} == ", $c, " + 1\n ldr s", $f, ", [{factors}, 4 * ", $c, "]\n.endif",
)}}
#[rustfmt::skip]
macro_rules! third_and_load { ($($all:tt)+) => { concat!(third!($($all)+), load!($($all)+)) } }

#[rustfmt::skip]
macro_rules! clear { ($c:tt, $s0:tt, $s1:tt, $s2:tt, $f:tt, $l:tt) => {
    concat!("movi v", $s0, ".16b, 0\n movi v", $s1, ".16b, 0\n movi v", $s2, ".16b, 0")
}}

#[rustfmt::skip]
macro_rules! raise { ($c:tt, $s0:tt, $s1:tt, $s2:tt, $f:tt, $l:tt) => { concat!(
    "cbz {row}, 4f\n",
    "ld1 {{v0.4s-v2.4s}}, [{maxima}]\n",
    "smax v", $s0, ".4s, v", $s0, ".4s, v0.4s\n",
    "smax v", $s1, ".4s, v", $s1, ".4s, v1.4s\n",
    "smax v", $s2, ".4s, v", $s2, ".4s, v2.4s\n",
    "4: st1 {{v", $s0, ".4s-v", $s2, ".4s}}, [{maxima}], {stride}",
)}}

#[target_feature(enable = "neon,dotprod")]
unsafe fn tile<const N: usize>(tile: &Tile, maxima: &mut [i32]) {
    for row in 0..tile.rows {
        let cells = tile.cells.as_ptr().wrapping_add(row * tile.row_stride);
        // SAFETY: `Kernel::run` has checked the cells, factors and maxima in reach, and that there
        // is a step. The last one loads nothing.
        unsafe {
            asm!(
                "ldr {offset:w}, [{offsets}], 4",
                each_channel!(load),
                "ldr q0, [{cells0}, {offset}]",
                "ldr q1, [{cells1}, {offset}]",
                "ldr q2, [{cells2}, {offset}]",
                each_channel!(clear),
                "cbz {left}, 3f",
                "2:",
                "ldr {offset:w}, [{offsets}], 4",
                each_channel!(first),
                "add {factors}, {factors}, 4 * {N}",
                "ldr q0, [{cells0}, {offset}]",
                each_channel!(second),
                "subs {left}, {left}, 1",
                "ldr q1, [{cells1}, {offset}]",
                each_channel!(third_and_load),
                "ldr q2, [{cells2}, {offset}]",
                "b.ne 2b",
                "3:",
                each_channel!(first),
                each_channel!(second),
                each_channel!(third),
                each_channel!(raise),
                N = const N,
                row = in(reg) row,
                cells0 = in(reg) cells,
                cells1 = in(reg) cells.wrapping_add(16),
                cells2 = in(reg) cells.wrapping_add(32),
                stride = in(reg) tile.maxima_stride * size_of::<i32>(),
                offsets = inout(reg) tile.steps.offsets.as_ptr() => _,
                factors = inout(reg) tile.factors.as_ptr() => _,
                maxima = inout(reg) maxima.as_mut_ptr() => _,
                left = inout(reg) tile.steps.count() - 1 => _,
                offset = out(reg) _,
                out("v0") _, out("v1") _, out("v2") _, out("v4") _, out("v5") _, out("v6") _,
                out("v7") _, out("v8") _, out("v9") _, out("v10") _, out("v11") _, out("v12") _,
                out("v13") _, out("v14") _, out("v15") _, out("v16") _, out("v17") _, out("v18") _,
                out("v19") _, out("v20") _, out("v21") _, out("v22") _, out("v23") _, out("v24") _,
                out("v25") _, out("v26") _, out("v27") _, out("v28") _, out("v29") _, out("v30") _,
                out("v31") _,
                options(nostack),
            );
        }
    }
}
