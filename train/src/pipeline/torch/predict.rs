use anyhow::Result;
use indexmap::IndexMap;
use tch::{Kind, Tensor};

use super::inputs::{Inputs, to_f32_vec};
use super::network::{Mode, Network};
use crate::io::labelled::{LabelTable, Pair};

/// The approximate size of a batch, in input values and in pairs.
const BATCH_VALUES: usize = 1 << 20;
const BATCH_PAIRS: usize = 512;

/// The scores for `truth`'s pairs, in its order, and their mean loss. A track's features are the mean
/// over its windows, as on a device, and are computed once for all its users.
pub(crate) fn predict(
    network: &Network,
    inputs: &Inputs,
    truth: &LabelTable,
    is_rounded: bool,
) -> Result<(LabelTable, f64)> {
    let (mode, device, _no_gradients) =
        (Mode { is_training: false, is_rounded }, network.device, tch::no_grad_guard());
    let mut rows_by_song: IndexMap<&String, Vec<usize>> = IndexMap::new();
    truth
        .rows
        .iter()
        .enumerate()
        .for_each(|(row, pair)| rows_by_song.entry(&pair.song).or_default().push(row));
    let (mut songs, mut scores, mut loss_sum) =
        (rows_by_song.into_iter().peekable(), truth.clone(), 0.0);
    while songs.peek().is_some() {
        let (mut windows, mut window_counts, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        while let Some((song, song_rows)) =
            songs.next_if(|_| windows.len() < BATCH_VALUES && rows.len() < BATCH_PAIRS)
        {
            let values = inputs.tracks.read_windows(song)?;
            rows.extend(song_rows.into_iter().map(|row| (window_counts.len() as i64, row)));
            window_counts.push((values.len() / inputs.tracks.window_len()) as i64);
            windows.extend_from_slice(&values);
        }
        let mut features =
            network.compute_track_features(&inputs.tracks.create_tensor(&windows, device), mode);
        if window_counts.iter().any(|&count| count > 1) {
            let means = features
                .split_with_sizes(&window_counts, 0)
                .into_iter()
                .map(|song_rows| song_rows.mean_dim(0, false, Kind::Float));
            features = Tensor::stack(&means.collect::<Vec<_>>(), 0);
        }
        for rows in rows.chunks(BATCH_PAIRS) {
            let (tracks, pairs): (Vec<i64>, Vec<&Pair>) =
                rows.iter().map(|&(track, row)| (track, &truth.rows[row])).unzip();
            let users = pairs
                .iter()
                .map(|pair| inputs.users.read_windows(&pair.user))
                .collect::<Result<Vec<_>>>()?
                .concat();
            let features = features.index_select(0, &Tensor::from_slice(&tracks).to(device));
            let logits = network.compute_logits(
                &features,
                &inputs.users.create_tensor(&users, device),
                mode,
            );
            let targets: Vec<f32> =
                pairs.iter().flat_map(|pair| &pair.values).map(|&value| value as f32).collect();
            loss_sum += pairs.len() as f64
                * f64::try_from(network.compute_loss(
                    &logits,
                    &Tensor::from_slice(&targets).view_as(&logits).to(device),
                ))?;
            for (&(_, row), logits) in
                rows.iter().zip(to_f32_vec(&logits)?.chunks(truth.labels.len()))
            {
                scores.rows[row].values =
                    network.activation().apply(logits).into_iter().map(f64::from).collect();
            }
        }
    }
    Ok((scores, loss_sum / truth.rows.len() as f64))
}
