//! Applies the user embedding to a whole library at the cost of a fixed number of tracks.

use crate::Result;

/// The fusion graph runs with the user embedding on this many of a context's best tracks.
const FUSED_TRACK_COUNT: usize = 300;

/// Replaces the highest `logits` among `positions` with `compute_logit` of their position, less
/// the mean change. So the user embedding reorders a context, and neither empties nor fills it.
pub(super) fn fuse_highest_logits(
    logits: &mut [f32],
    mut positions: Vec<usize>,
    compute_logit: impl Fn(usize) -> Result<f32>,
) -> Result<()> {
    if positions.len() > FUSED_TRACK_COUNT {
        positions
            .select_nth_unstable_by(FUSED_TRACK_COUNT, |&a, &b| logits[b].total_cmp(&logits[a]));
        positions.truncate(FUSED_TRACK_COUNT);
    }
    let fused = positions.iter().copied().map(compute_logit).collect::<Result<Vec<f32>>>()?;
    let changes = positions.iter().zip(&fused).map(|(&position, fused)| fused - logits[position]);
    let mean_change = changes.sum::<f32>() / positions.len().max(1) as f32;
    positions
        .into_iter()
        .zip(fused)
        .for_each(|(position, fused)| logits[position] = fused - mean_change);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn highest_logits_are_replaced_and_keep_their_mean() {
        let mut logits: Vec<f32> = (0..400).map(|position| position as f32).collect();
        // The changes alternate between 1 and 3, so their mean is 2.
        let compute_logit = |position: usize| Ok((position + 1 + position % 2 * 2) as f32);
        fuse_highest_logits(&mut logits, (0..400).collect(), compute_logit).unwrap();
        assert_eq!(logits[98..102], [98.0, 99.0, 99.0, 102.0]);
    }
}
