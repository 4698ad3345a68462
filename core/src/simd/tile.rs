//! The operands of a kernel, and the interface that each instruction set implements.

/// The largest weight magnitude. With 7 bits, AVX2 can add two products in 16 bits without
/// saturating, and plain NEON four.
pub const WEIGHT_LIMIT: i8 = 63;

pub(super) struct InstructionSet {
    pub(super) name: &'static str,
    pub(super) is_available: fn() -> bool,
    pub(super) layout: Layout,
    /// By width, in equal steps up to a whole tile's, and then by the number of channels.
    pub(super) tiles: &'static [&'static [TileFunction]],
}

/// Its caller guarantees that the instructions are available, and that the tile and the maxima pass
/// the checks of `Kernel::run`.
pub(super) type TileFunction = unsafe fn(&Tile, &mut [i32]);

/// The operand layout that a kernel requires.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// Bytes in a cell: the values that one step multiplies, for one position.
    pub depth: usize,
    /// The most positions in a tile.
    pub positions: usize,
    /// The most channels in a tile.
    pub channels: usize,
    /// A step's factors are for a multiple of this many channels.
    pub channel_multiple: usize,
    /// The number of steps must be a multiple of this.
    pub step_multiple: usize,
    /// The largest factor that it can take beside cells of 8 bits.
    pub factor_limit: i8,
    /// Whether cells are read as `u8`, and so must be stored with an offset.
    pub unsigned_cells: bool,
}

impl Layout {
    /// The factors that a tile of this many channels has for each step.
    pub(crate) fn step_len(self, channels: usize) -> usize {
        channels.next_multiple_of(self.channel_multiple) * self.depth
    }
}

/// Where each step of a dot product finds its cells, as offsets in bytes.
pub(crate) struct Steps {
    pub(super) offsets: Vec<u32>,
    pub(super) furthest: usize,
}

impl Steps {
    /// Pads with steps at offset 0, whose factors must be zero.
    pub(crate) fn new(offsets: impl Iterator<Item = usize>, layout: Layout) -> Self {
        let mut offsets: Vec<u32> = offsets.map(|offset| offset as u32).collect();
        offsets.resize(offsets.len().next_multiple_of(layout.step_multiple), 0);
        Self { furthest: offsets.iter().max().map_or(0, |&offset| offset as usize), offsets }
    }

    pub(crate) fn count(&self) -> usize {
        self.offsets.len()
    }
}

/// For each channel `c`, position `p` and row `r`, the sum over steps `s` and bytes `b` of
/// `cells[r × row_stride + steps[s] + p × depth + b] × factors[s][c][b]`.
pub(crate) struct Tile<'a> {
    pub cells: &'a [u8],
    pub steps: &'a Steps,
    /// `[step][channel][byte]`, with [`Layout::step_len`] in each step.
    pub factors: &'a [i8],
    /// A multiple of `Kernel::position_multiple`.
    pub positions: usize,
    pub rows: usize,
    pub row_stride: usize,
    /// The distance between channels in the maxima.
    pub maxima_stride: usize,
}
