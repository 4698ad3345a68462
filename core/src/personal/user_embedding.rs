//! The fusion graph's user input: the app's own embedding, or else the user's plays folded in against
//! the bundle's listening factors.

use super::history::get_now_ms;
use super::user_history::DAY_MS;
use crate::Result;
use crate::storage::{PlayTotal, Reader, RecordingId, TrackIndex, UserId};
use crate::tagging::{Model, UserEmbedder};

/// The fold-in reads the recordings of this many recent plays.
const RECENT_PLAY_COUNT: u32 = 5_000;
/// Of those, it keeps this many with the largest weights.
const MAX_RECORDINGS: usize = 300;

/// `None` for a user with no history.
pub(super) fn load_user_embedding(
    reader: &Reader,
    user: UserId,
    model: &Model,
    index: &TrackIndex,
) -> Result<Option<Vec<f32>>> {
    // A vector that was stored for a bundle of another size is kept, but not used.
    let has_user_size = |values: &Vec<f32>| values.len() == model.manifest.user_size;
    if let Some(embedding) = reader.get_user_embedding(user)?.filter(has_user_size) {
        return Ok(Some(embedding));
    }
    let Some(UserEmbedder { network, fold_in }) = &model.item_map else { return Ok(None) };
    let totals = reader.list_recent_play_totals(user, RECENT_PLAY_COUNT)?;
    let mut history = Vec::new();
    for (recording, weight) in decay_play_counts(&totals, get_now_ms(), fold_in.half_life_days) {
        let Some(position) = index.find_music_position(recording) else { continue };
        let own_factors = reader.get_listening_factors(recording)?.filter(has_user_size);
        let factors =
            own_factors.map_or_else(|| network.run(&[&index.get_embedding(position)]), Ok)?;
        history.push((factors, weight));
        if history.len() == MAX_RECORDINGS {
            break;
        }
    }
    let history: Vec<(&[f32], f32)> = history.iter().map(|(f, weight)| (&f[..], *weight)).collect();
    (!history.is_empty()).then(|| fold_in.embed(&history)).transpose()
}

/// Each recording's play count, decayed by the time since its last play. The largest comes first.
fn decay_play_counts(
    totals: &[PlayTotal],
    now_ms: i64,
    half_life_days: f32,
) -> Vec<(RecordingId, f32)> {
    let decay = |total: &PlayTotal| {
        // Whole days, so that consecutive calls give the same result.
        let age_days = (now_ms.saturating_sub(total.last_played_ms).max(0) / DAY_MS) as f32;
        (total.recording, total.play_count as f32 * 0.5f32.powf(age_days / half_life_days))
    };
    let mut weights: Vec<_> = totals.iter().map(decay).collect();
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    weights
}
