//! What the trainer, the benchmarks and the tests use. It is not public API, and can change in any
//! release.

pub use crate::audio::reading::{read_samples, read_windows};
pub use crate::bundle::weights::{Head, ItemMap, Weights};
pub use crate::csv_dialect::{
    CsvColumn, CsvDialect, MAX_PREAMBLE_ROWS, find_csv_line_number, read_csv_head,
};
pub use crate::frontend::mel::MelSpectrogram;
pub use crate::frontend::pipeline::FrontEnd;
pub use crate::frontend::texture::{TEXTURE_LEN, compute_texture};
pub use crate::frontend::windower::{Window, WindowSink};
pub use crate::math::{
    EmbeddingStatistics, FoldIn, compute_target_weight, dot, logit, normalise_length, sigmoid,
    solve_row,
};
pub use crate::network::{
    ChannelScale, Conv, Dense, Epilogue, Function, Graph, Network, Node, Op, Quantiser, Shape,
};
pub use crate::personal::co_occurrence::blend_with_neighbours;
pub use crate::personal::context_adapter::ContextAdapter;
pub use crate::simd::WEIGHT_LIMIT;
pub use crate::text::{
    CONTEXT_KEYWORDS, find_contexts, fold_text, normalise_name, title_names_context,
};
