//! Selects an instruction set at run time, and calls it safely.

use std::fmt;
use std::str::FromStr;

use super::tile::{InstructionSet, Layout, Tile};
use crate::Error;

/// Fastest first.
const INSTRUCTION_SETS: &[InstructionSet] = &[
    #[cfg(target_arch = "aarch64")]
    super::i8mm::I8MM,
    #[cfg(target_arch = "aarch64")]
    super::sdot::SDOT,
    #[cfg(target_arch = "aarch64")]
    super::neon::NEON,
    #[cfg(all(target_arch = "arm", any(target_os = "android", target_os = "linux")))]
    super::neon32::NEON,
    #[cfg(target_arch = "x86_64")]
    super::x86::AVX512_VNNI,
    #[cfg(target_arch = "x86_64")]
    super::x86::AVX_VNNI,
    #[cfg(target_arch = "x86_64")]
    super::x86::AVX2,
    super::reference::REFERENCE,
];

/// An instruction set that this processor has.
#[derive(Clone, Copy)]
pub struct Kernel(&'static InstructionSet);

impl Kernel {
    /// Fastest first, ending with the plain reference.
    pub fn available() -> impl Iterator<Item = Self> {
        INSTRUCTION_SETS.iter().filter(|set| (set.is_available)()).map(Self)
    }

    /// The fastest that this processor supports.
    pub fn best() -> Self {
        Self::available().next().unwrap_or_else(Self::reference)
    }

    /// The portable kernel, which defines the results of all others.
    pub fn reference() -> Self {
        Self(&super::reference::REFERENCE)
    }

    /// A name such as `sdot`, which [`str::parse`] accepts.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub(crate) fn layout(self) -> Layout {
        self.0.layout
    }

    pub(crate) fn position_multiple(self) -> usize {
        self.0.layout.positions / self.0.tiles.len()
    }

    /// Compiles what is inlined into `operation` for this kernel's vectors, where those are wider than the
    /// target's own.
    pub(crate) fn vectorised<T>(self, operation: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.name() == super::x86::AVX512_VNNI.name {
            // SAFETY: that kernel needs these features.
            return unsafe { super::x86::with_avx512(operation) };
        } else if self.name() != super::reference::REFERENCE.name {
            // SAFETY: each of the others needs AVX2.
            return unsafe { super::x86::with_avx2(operation) };
        }
        operation()
    }

    /// Sets `maxima[c × maxima_stride + p]` to the largest of the rows' sums.
    pub(crate) fn run(self, tile: &Tile, channels: usize, maxima: &mut [i32]) {
        let Layout { depth, step_multiple, .. } = self.0.layout;
        let width = tile.positions / self.position_multiple();
        let positions = width * self.position_multiple();
        let last_cell = (tile.rows - 1) * tile.row_stride + tile.steps.furthest;
        assert!(last_cell + positions * depth <= tile.cells.len());
        assert!(tile.steps.count() > 0 && tile.steps.count().is_multiple_of(step_multiple));
        assert!(tile.steps.count() * self.0.layout.step_len(channels) <= tile.factors.len());
        assert!((channels - 1) * tile.maxima_stride + positions <= maxima.len());
        // SAFETY: a `Kernel` only wraps an available instruction set, and the assertions bound
        // every address that the tile function forms.
        unsafe { self.0.tiles[width - 1][channels - 1](tile, maxima) }
    }
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::available().find(|kernel| kernel.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = Self::available().map(Self::name).collect::<Vec<_>>().join(", ");
            Error::InvalidArgument(format!(
                "`kernel` must be one of this processor's kernels ({names}); got {name:?}"
            ))
        })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
