//! musicnn (Pons and Serra 2019) as a float graph, with its dead filters folded away.

pub(crate) mod bundle;
mod checkpoint;
mod prune;

pub(crate) use checkpoint::Checkpoint;

use tunewhen::internal::Shape;

use crate::export::float::{Filters, FloatConv, FloatGraph, Layer};

pub(crate) const BANDS: usize = 96;
pub(crate) const WINDOW_FRAMES: usize = 187;
/// Frames in a mid-layer filter.
const MID_TAPS: usize = 7;

/// What it was trained on: the Million Song Dataset, or MagnaTagATune.
#[derive(Clone, Copy)]
pub(crate) enum Variant {
    Msd,
    #[cfg(feature = "torch")]
    Mtt,
}

/// The network's weights. The input's batch norm is folded into the front layers.
#[derive(Clone)]
struct Musicnn {
    /// Each with its kernel's bands and frames. They are pooled over all bands, and joined.
    front: Vec<(Filters, [usize; 2])>,
    /// The mel value that the input's batch norm turns to zero.
    pad_value: f32,
    mid: [Filters; 3],
    /// Where the first mid layer's channels are added among the second's.
    residual: Vec<usize>,
    /// Over the maxima, then the means, of the front and mid layers.
    embedding: Filters,
}

impl Musicnn {
    fn into_graph(self) -> FloatGraph {
        let mels = Shape { channels: 1, rows: BANDS, columns: WINDOW_FRAMES };
        let mut graph = FloatGraph::new(vec![mels]);
        let branches = self.front.into_iter().map(|(filters, kernel)| {
            let conv = create_temporal_conv(filters, kernel, Vec::new());
            let pool = [BANDS + 1 - kernel[0], 1];
            graph.push(Layer::Conv(FloatConv { pad_value: self.pad_value, pool, ..conv }), &[0])
        });
        let branches: Vec<usize> = branches.collect();
        let front = graph.push(Layer::Concat, &branches);

        let mid =
            |filters, residual| Layer::Conv(create_temporal_conv(filters, [1, MID_TAPS], residual));
        let [first, second, third] = self.mid;
        let every_channel = (0..third.output_count()).collect();
        let first = graph.push(mid(first, Vec::new()), &[front]);
        let second = graph.push(mid(second, self.residual), &[first, first]);
        let third = graph.push(mid(third, every_channel), &[second, second]);

        let features = graph.push(Layer::Concat, &[front, first, second, third]);
        let pooled = graph.push(Layer::MaxAndMean, &[features]);
        graph.push(Layer::Dense(self.embedding), &[pooled]);
        graph
    }
}

/// Pads time as TensorFlow's "same" does, with the odd frame at the end.
fn create_temporal_conv(filters: Filters, kernel: [usize; 2], residual: Vec<usize>) -> FloatConv {
    let padding = [[0, 0], [(kernel[1] - 1) / 2, kernel[1] / 2]];
    FloatConv { filters, kernel, padding, pad_value: 0.0, pool: [1, 1], residual }
}
