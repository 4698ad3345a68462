//! The int8 inner loops, one for each instruction set. All give the same integers.
//!
//! Each computes one [`Tile`]: dot products for a run of adjacent positions, one in each SIMD
//! lane, against a few channels of broadcast values. Putting positions in the lanes keeps them
//! full even when a pruned layer has only three filters.
//!
//! [`filter`] is apart from those: it is the resampler's loop, in floats.
#![allow(unsafe_code)]

pub(crate) mod filter;
#[cfg(target_arch = "aarch64")]
mod i8mm;
mod kernel;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(all(target_arch = "arm", any(target_os = "android", target_os = "linux")))]
mod neon32;
mod reference;
#[cfg(target_arch = "aarch64")]
mod sdot;
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use kernel::Kernel;
pub use tile::WEIGHT_LIMIT;
pub(crate) use tile::{Layout, Steps, Tile};
