//! NEON on 32-bit ARM, where Rust has neither stable intrinsics nor a stable way to detect it.

use std::arch::asm;
use std::ffi::c_ulong;

use super::tile::{InstructionSet, Layout, Tile, WEIGHT_LIMIT};

/// Products summed in 16 bits before widening: 4 × 128 × 63 fits.
const NARROW_STEPS: usize = 4;
/// From Linux's `auxvec.h` and `asm/hwcap.h`.
const AT_HWCAP: c_ulong = 16;
const HWCAP_NEON: c_ulong = 1 << 12;

unsafe extern "C" {
    safe fn getauxval(kind: c_ulong) -> c_ulong;
}

pub(super) const NEON: InstructionSet = InstructionSet {
    name: "neon",
    is_available: || getauxval(AT_HWCAP) & HWCAP_NEON != 0,
    layout: Layout {
        depth: 2,
        positions: 8,
        channels: 3,
        channel_multiple: 3,
        step_multiple: NARROW_STEPS,
        factor_limit: WEIGHT_LIMIT,
        unsigned_cells: false,
    },
    tiles: &[&[tile::<1>, tile::<2>, tile::<3>]],
};

/// The lines that `$lines!(its factors, its narrow sums, its wide sums, …)` gives, for each
/// of the first `N` channels. The cells are in d0 and d1.
#[rustfmt::skip]
macro_rules! each_channel { ($lines:ident $(, $more:tt)?) => { concat!(
    $lines!("d2", "q4", "q5", "q10", "q11" $(, $more)?),
    ".if {N} > 1\n", $lines!("d3", "q6", "q7", "q12", "q13" $(, $more)?), ".endif\n",
    ".if {N} > 2\n", $lines!("d4", "q8", "q9", "q14", "q15" $(, $more)?), ".endif\n",
)}}

#[rustfmt::skip]
macro_rules! clear { ($f:tt, $n0:tt, $n1:tt, $s0:tt, $s1:tt) => {
    concat!("vmov.i32 ", $s0, ", #0\n vmov.i32 ", $s1, ", #0\n")
}}

#[rustfmt::skip]
macro_rules! multiply { ($f:tt, $n0:tt, $n1:tt, $s0:tt, $s1:tt, $op:tt) => {
    concat!($op, ".s8 ", $n0, ", d0, ", $f, "\n", $op, ".s8 ", $n1, ", d1, ", $f, "\n")
}}

#[rustfmt::skip]
macro_rules! step { ($op:tt) => { concat!(
    "ldr {address}, [{offsets}], #4\n",
    "vld3.16 {{d2[], d3[], d4[]}}, [{factors}]!\n",
    "add {address}, {cells}\n",
    "vld1.8 {{d0, d1}}, [{address}]\n",
    each_channel!(multiply, $op),
)}}

#[rustfmt::skip]
macro_rules! widen { ($f:tt, $n0:tt, $n1:tt, $s0:tt, $s1:tt) => {
    concat!("vpadal.s16 ", $s0, ", ", $n0, "\n vpadal.s16 ", $s1, ", ", $n1, "\n")
}}

#[rustfmt::skip]
macro_rules! raise { ($f:tt, $n0:tt, $n1:tt, $s0:tt, $s1:tt) => { concat!(
    "beq 4f\n",
    "vld1.32 {{d0-d3}}, [{maxima}]\n",
    "vmax.s32 ", $s0, ", q0\n vmax.s32 ", $s1, ", q1\n",
    "4: vst1.32 {{", $s0, ", ", $s1, "}}, [{maxima}], {stride}\n",
)}}

unsafe fn tile<const N: usize>(tile: &Tile, maxima: &mut [i32]) {
    for row in 0..tile.rows {
        // SAFETY: `Kernel::run` has checked the cells, factors and maxima in reach, and that the
        // steps are a positive multiple of four.
        unsafe {
            asm!(
                ".fpu neon",
                each_channel!(clear),
                "2:",
                step!("vmull"),
                step!("vmlal"),
                step!("vmlal"),
                step!("vmlal"),
                "subs {left}, #4",
                each_channel!(widen),
                "bne 2b",
                "cmp {row}, #0",
                each_channel!(raise),
                N = const N,
                row = in(reg) row,
                cells = in(reg) tile.cells.as_ptr().add(row * tile.row_stride),
                stride = in(reg) tile.maxima_stride * size_of::<i32>(),
                offsets = inout(reg) tile.steps.offsets.as_ptr() => _,
                factors = inout(reg) tile.factors.as_ptr() => _,
                maxima = inout(reg) maxima.as_mut_ptr() => _,
                left = inout(reg) tile.steps.count() => _,
                address = out(reg) _,
                out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d8") _,
                out("d9") _, out("d10") _, out("d11") _, out("d12") _, out("d13") _, out("d14") _,
                out("d15") _, out("q8") _, out("q9") _, out("q10") _, out("q11") _, out("q12") _,
                out("q13") _, out("q14") _, out("q15") _,
                options(nostack),
            );
        }
    }
}
