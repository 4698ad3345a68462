//! Tracks that a user puts together tend to share moods (Korzeniowski et al. 2020).

use std::collections::HashMap;

use crate::Result;
use crate::storage::{Reader, RecordingId, TrackIndex, UserId};

/// The share of a track's logit that many neighbours can take over.
const MAX_SHARE: f32 = 0.25;
/// This many neighbours take over half of that.
const HALF_SHARE_NEIGHBOURS: f32 = 4.0;
/// A longer pause ends a run of plays.
const RUN_GAP_MS: i64 = 20 * 60 * 1_000;
const RECENT_PLAYS: u32 = 5_000;

/// Moves each track's logit towards the mean of the others in its groups, which list positions in
/// `logits`, each once.
pub fn blend_with_neighbours(logits: &mut [f32], groups: &[Vec<usize>]) {
    let mut neighbours: HashMap<usize, (f32, f32, f32)> = HashMap::new();
    for group in groups.iter().filter(|group| group.len() > 1) {
        let (sum, others) =
            (group.iter().map(|&track| logits[track]).sum::<f32>(), group.len() as f32 - 1.0);
        for &track in group {
            let (means, memberships, count) = neighbours.entry(track).or_default();
            *means += (sum - logits[track]) / others;
            *memberships += 1.0;
            *count += others;
        }
    }
    for (track, (means, memberships, count)) in neighbours {
        let share = MAX_SHARE * count / (count + HALF_SHARE_NEIGHBOURS);
        logits[track] += share * (means / memberships - logits[track]);
    }
}

/// The positions of the tracks of each imported playlist, and of each recent run of plays.
pub(super) fn load_groups(
    reader: &Reader,
    user: UserId,
    index: &TrackIndex,
) -> Result<Vec<Vec<usize>>> {
    let playlists = reader.list_playlists(user)?.into_iter();
    let mut groups =
        playlists.map(|(id, _)| reader.list_playlist_entries(id)).collect::<Result<Vec<_>>>()?;
    let plays = reader.list_recent_plays(user, RECENT_PLAYS)?;
    let runs = plays.chunk_by(|later, earlier| later.at_ms - earlier.at_ms <= RUN_GAP_MS);
    groups.extend(runs.map(|run| run.iter().map(|play| play.recording).collect()));
    let find_positions = |mut recordings: Vec<RecordingId>| {
        recordings.sort_unstable();
        recordings.dedup();
        recordings
            .into_iter()
            .filter_map(|recording| index.find_music_position(recording))
            .collect()
    };
    Ok(groups.into_iter().map(find_positions).collect())
}
