//! The resampler's inner loop: one bank of float filters, on several runs of input.

use super::kernel::Kernel;

/// Neighbouring outputs are computed together, one in each lane, from the same inputs.
pub(crate) const LANES: usize = 8;
/// The runs of input that share each load of weights.
pub(crate) const PARTS: usize = 4;
/// Inputs are loaded this many at a time.
pub(crate) const STEP: usize = 4;

/// A plain array, so that it is compiled for the processor's vectors and not just the target's.
pub(crate) type Lanes = [f32; LANES];

impl Kernel {
    /// For each part and lane, the sum over taps `t` of `filter[t][lane] × parts[part][t]`. The taps
    /// are a positive multiple of [`STEP`].
    #[inline(always)]
    pub(crate) fn filter(self, filter: &[Lanes], parts: [&[f32]; PARTS]) -> [Lanes; PARTS] {
        let steps = filter.as_chunks::<STEP>().0;
        let parts: [&[[f32; STEP]]; PARTS] =
            std::array::from_fn(|part| parts[part][..steps.len() * STEP].as_chunks().0);
        #[cfg(all(target_arch = "arm", any(target_os = "android", target_os = "linux")))]
        if self.name() == super::neon32::NEON.name && !steps.is_empty() {
            // SAFETY: a `Kernel` is available, and each part has just been cut to the steps' length.
            return unsafe { with_neon32(steps, parts) };
        }
        let mut sums = [[0.0; LANES]; PARTS];
        for (step, taps) in steps.iter().enumerate() {
            for (tap, weights) in taps.iter().enumerate() {
                for (sum, part) in sums.iter_mut().zip(parts) {
                    *sum = multiply_add(*weights, part[step][tap], *sum);
                }
            }
        }
        sums
    }
}

/// Fused only where every processor of the target can do that.
#[inline(always)]
fn multiply_add(weights: Lanes, input: f32, sum: Lanes) -> Lanes {
    std::array::from_fn(|lane| match cfg!(target_arch = "aarch64") {
        true => weights[lane].mul_add(input, sum[lane]),
        false => weights[lane] * input + sum[lane],
    })
}

/// The compiler keeps floats out of 32-bit NEON, which flushes subnormals to zero.
///
/// # Safety
///
/// NEON is available, there is a step, and no part is shorter than `steps`.
#[cfg(all(target_arch = "arm", any(target_os = "android", target_os = "linux")))]
unsafe fn with_neon32(steps: &[[Lanes; STEP]], parts: [&[[f32; STEP]]; PARTS]) -> [Lanes; PARTS] {
    let mut sums = [[0.0; LANES]; PARTS];
    // SAFETY: each round reads two taps of the steps and of each part, and `sums` is 16 doublewords.
    unsafe {
        std::arch::asm!(
            ".fpu neon",
            "vldm {sums}, {{d16-d31}}",
            "2:",
            "vld1.32 {{d0}}, [{0}]!",
            "vld1.32 {{d1}}, [{1}]!",
            "vld1.32 {{d2}}, [{2}]!",
            "vld1.32 {{d3}}, [{3}]!",
            ".irp tap, 0, 1",
            "vld1.32 {{d4-d7}}, [{weights}]!",
            r"vmla.f32 q8, q2, d0[\tap]",
            r"vmla.f32 q10, q2, d1[\tap]",
            r"vmla.f32 q12, q2, d2[\tap]",
            r"vmla.f32 q14, q2, d3[\tap]",
            r"vmla.f32 q9, q3, d0[\tap]",
            r"vmla.f32 q11, q3, d1[\tap]",
            r"vmla.f32 q13, q3, d2[\tap]",
            r"vmla.f32 q15, q3, d3[\tap]",
            ".endr",
            "subs {taps}, #2",
            "bne 2b",
            "vstm {sums}, {{d16-d31}}",
            inout(reg) parts[0].as_ptr() => _,
            inout(reg) parts[1].as_ptr() => _,
            inout(reg) parts[2].as_ptr() => _,
            inout(reg) parts[3].as_ptr() => _,
            weights = inout(reg) steps.as_ptr() => _,
            taps = inout(reg) steps.len() * STEP => _,
            sums = in(reg) sums.as_mut_ptr(),
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("q8") _, out("q9") _, out("q10") _, out("q11") _,
            out("q12") _, out("q13") _, out("q14") _, out("q15") _,
            options(nostack),
        );
    }
    sums
}
