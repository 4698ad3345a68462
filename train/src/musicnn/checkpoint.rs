//! Reads what `scripts/dump_musicnn.py` writes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use faer::{Mat, MatRef};
use safetensors::SafeTensors;
use tunewhen::internal::{Function, Head};

use super::{BANDS, MID_TAPS, Musicnn, WINDOW_FRAMES};
use crate::export::float::{Filters, FloatGraph};

const BATCH_NORM_EPSILON: f32 = 1e-3;
/// The maximum absolute difference between a tag probability and TensorFlow's.
const TOLERANCE: f32 = 1e-4;

pub(crate) struct Checkpoint {
    network: Musicnn,
    pub tags: Head,
    pub tag_names: Vec<String>,
    /// Real windows, with the original graph's tag probabilities for them.
    reference: Vec<(Vec<f32>, Vec<f32>)>,
}

impl Checkpoint {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("reading {}", path.display()))?;
        let (_, header) = SafeTensors::read_metadata(&bytes)?;
        let names = header.metadata().as_ref().and_then(|metadata| metadata.get("tags"));
        let tag_names: Vec<_> = names
            .context("expected a `tags` key in the dump's metadata")?
            .lines()
            .map(str::to_lowercase)
            .collect();
        let dump = Dump(SafeTensors::deserialize(&bytes)?);

        let biases = dump.read_values("dense_1/bias")?;
        let weights = dump.read_values("dense_1/kernel")?;
        let weights = transpose(&weights, weights.len() / biases.len(), biases.len());
        let (mels, tags) =
            (dump.read_values("reference/mels")?, dump.read_values("reference/tags")?);
        let mels = mels.chunks(WINDOW_FRAMES * BANDS).map(|m| transpose(m, WINDOW_FRAMES, BANDS));
        let reference = mels.zip(tags.chunks(tag_names.len()).map(<[f32]>::to_vec)).collect();
        Ok(Self {
            network: dump.read_network()?,
            tags: Head { weights, biases },
            tag_names,
            reference,
        })
    }

    /// From mels to the embedding.
    pub(crate) fn graph(&self) -> FloatGraph {
        self.network.clone().into_graph()
    }

    /// Fails unless the tags match the original graph's within [`TOLERANCE`].
    pub(crate) fn pruned_graph(&self) -> Result<FloatGraph> {
        let graph =
            self.network.prune_dead_filters().unwrap_or_else(|| self.network.clone()).into_graph();
        ensure!(
            !self.reference.is_empty(),
            "expected at least 1 window in the dump's `reference/mels`; got 0"
        );
        let mut max_error = 0f32;
        for (mels, expected) in &self.reference {
            let tags = Function::Sigmoid.apply(&self.tags.logits(&graph.run(&[mels])));
            for error in tags.iter().zip(expected).map(|(tag, expected)| (tag - expected).abs()) {
                ensure!(
                    error <= TOLERANCE,
                    "the pruned network's tag probabilities must be within {TOLERANCE} of the original's; got an error of {error}"
                );
                max_error = max_error.max(error);
            }
        }
        eprintln!("pruned network: tags within {max_error:.1e} of the original graph's");
        Ok(graph)
    }
}

fn transpose(values: &[f32], rows: usize, columns: usize) -> Vec<f32> {
    let matrix = MatRef::from_row_major_slice(values, rows, columns);
    matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
}

struct Dump<'a>(SafeTensors<'a>);

impl Dump<'_> {
    fn read_values(&self, name: &str) -> Result<Vec<f32>> {
        let (values, _) = self.0.tensor(name)?.data().as_chunks();
        Ok(values.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    /// A scale and a shift for each channel.
    fn read_batch_norm(&self, index: usize) -> Result<Vec<(f32, f32)>> {
        let layer = format_layer_name("batch_normalization", index);
        let read_parameter = |name: &str| self.read_values(&format!("{layer}/{name}"));
        let (gamma, beta) = (read_parameter("gamma")?, read_parameter("beta")?);
        let (mean, variance) = (read_parameter("moving_mean")?, read_parameter("moving_variance")?);
        let affine = |channel: usize| {
            let scale = gamma[channel] / (variance[channel] + BATCH_NORM_EPSILON).sqrt();
            (scale, beta[channel] - scale * mean[channel])
        };
        Ok((0..gamma.len()).map(affine).collect())
    }

    /// A layer with its ReLU and batch norm. `stored_row` maps our input order to TensorFlow's.
    fn read_filters(
        &self,
        layer: &str,
        batch_norm: usize,
        stored_row: impl Fn(usize) -> usize,
    ) -> Result<Filters> {
        let kernel = self.read_values(&format!("{layer}/kernel"))?;
        let bias = self.read_values(&format!("{layer}/bias"))?;
        let weight = |output: usize, input: usize| kernel[stored_row(input) * bias.len() + output];
        let weights = Mat::from_fn(bias.len(), kernel.len() / bias.len(), weight);
        let (post_scale, post_bias) = self.read_batch_norm(batch_norm)?.into_iter().unzip();
        Ok(Filters { weights, bias, relu: true, post_scale, post_bias })
    }

    /// TensorFlow stores `[frame][band or channel]`; the result has time last.
    fn read_conv(&self, index: usize) -> Result<(Filters, [usize; 2])> {
        let layer = format_layer_name("conv2d", index);
        let kernel = self.0.tensor(&format!("{layer}/kernel"))?;
        let &[frames, height, 1, _] = kernel.shape() else {
            anyhow::bail!(
                "`{layer}/kernel` must have shape [frames, height, 1, outputs]; got {:?}",
                kernel.shape()
            )
        };
        let filters = self.read_filters(&layer, index + 1, |i| i % frames * height + i / frames)?;
        Ok((filters, [height, frames]))
    }

    fn read_network(&self) -> Result<Musicnn> {
        let (scale, shift) = self.read_batch_norm(0)?[0];
        let mut front = (0..5).map(|index| self.read_conv(index)).collect::<Result<Vec<_>>>()?;
        front.iter_mut().for_each(|(filters, _)| filters.absorb_input_affine(|_| (scale, shift)));
        let mid = [self.read_conv(5)?.0, self.read_conv(6)?.0, self.read_conv(7)?.0];

        // TensorFlow's pooled features alternate between maximum and mean.
        let channels = mid.iter().map(Filters::output_count).sum::<usize>()
            + mid[0].weights.ncols() / MID_TAPS;
        let stored_row = |input: usize| input % channels * 2 + input / channels;
        let mut embedding = self.read_filters("dense", 10, stored_row)?;
        let pooled_norm = self.read_batch_norm(9)?;
        embedding.absorb_input_affine(|input| pooled_norm[stored_row(input)]);
        let residual = (0..mid[0].output_count()).collect();
        Ok(Musicnn { front, pad_value: -shift / scale, mid, residual, embedding })
    }
}

fn format_layer_name(kind: &str, index: usize) -> String {
    if index == 0 { kind.into() } else { format!("{kind}_{index}") }
}
