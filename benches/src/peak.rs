//! A core's peak int8 throughput, measured with only a kernel's multiply instructions.
#![allow(unsafe_code)]

use anyhow::{Result, bail};
use tunewhen::Kernel;

/// Runs `lines` on each of twelve registers, `\sum`, until they have done a billion products.
#[allow(unused_macros, reason = "other processors have no kernel to measure")]
macro_rules! repeat {
    ($products:literal, $($line:literal),+) => {
        for _ in 0..1_000_000_000 / (12 * $products) {
            // SAFETY: it clobbers only caller-saved registers, and the kernel is available.
            unsafe {
                #[cfg(target_arch = "x86_64")]
                std::arch::asm!(
                    ".irp sum, 0,1,2,3,4,5,6,7,8,9,10,11", $($line),+, ".endr",
                    clobber_abi("sysv64"),
                );
                #[cfg(target_arch = "aarch64")]
                std::arch::asm!(
                    ".arch_extension dotprod", ".arch_extension i8mm",
                    ".irp sum, 16,17,18,19,20,21,22,23,24,25,26,27", $($line),+, ".endr",
                    clobber_abi("C"),
                );
            }
        }
    };
}

pub fn run_billion_products(kernel: Kernel) -> Result<()> {
    match kernel.name() {
        #[cfg(target_arch = "x86_64")]
        "avx512-vnni" => repeat!(64, r"vpdpbusd zmm\sum, zmm14, zmm15"),
        #[cfg(target_arch = "x86_64")]
        "avx-vnni" => repeat!(32, r"{{vex}} vpdpbusd ymm\sum, ymm14, ymm15"),
        #[cfg(target_arch = "x86_64")]
        "avx2" => repeat!(
            32,
            "vpmaddubsw ymm12, ymm14, ymm15",
            "vpmaddwd ymm12, ymm12, ymm13",
            r"vpaddd ymm\sum, ymm\sum, ymm12"
        ),
        #[cfg(target_arch = "aarch64")]
        "i8mm" => repeat!(32, r"smmla v\sum\().4s, v0.16b, v1.16b"),
        #[cfg(target_arch = "aarch64")]
        "sdot" => repeat!(16, r"sdot v\sum\().4s, v0.16b, v1.16b"),
        #[cfg(target_arch = "aarch64")]
        "neon" => repeat!(8, r"smlal v\sum\().8h, v0.8b, v1.8b"),
        name => {
            bail!("`--kernel` must be avx512-vnni, avx-vnni, avx2, i8mm, sdot or neon; got {name}")
        }
    }
    Ok(())
}
