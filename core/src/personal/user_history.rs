//! A user's play totals and ratings, by position in the track index.

use std::sync::Arc;

use crate::storage::{HistoryIndex, RecordingId, TrackHistory, TrackIndex};

pub(super) const HOUR_MS: i64 = 3_600_000;
pub(super) const DAY_MS: i64 = 24 * HOUR_MS;
const HALF_LIFE_DAYS: f32 = 180.0;
/// Keeps the weights of very old plays above 0.
const MAX_HALF_LIVES: f32 = 40.0;

pub(crate) struct UserHistory {
    history: Arc<HistoryIndex>,
    /// The tracks that have a history, with the copies of a recording adjacent.
    pub(super) tracks: Vec<IndexedTrack>,
    has_music: bool,
    pub(super) now_ms: i64,
}

#[derive(Clone, Copy)]
pub(super) struct IndexedTrack {
    pub(super) position: u32,
    entry_index: u32,
    /// The factor of its counts, by the whole days from its last play or skip to the user's last. So a
    /// history keeps its effect while the user is away.
    pub(super) decay: f32,
    /// True for one copy of each recording that is music.
    pub(super) is_example: bool,
}

impl UserHistory {
    pub(super) fn new(index: &TrackIndex, history: Arc<HistoryIndex>, now_ms: i64) -> Self {
        let mut tracks = Vec::with_capacity(history.entries.len());
        let (mut last_example, mut latest_event_ms) = (None, None);
        let recordings = history.entries.iter().map(|entry| entry.recording);
        for (position, entry_index) in index.join_recordings(recordings) {
            let entry = &history.entries[entry_index];
            let event_ms = get_last_event_ms(entry);
            if event_ms.is_some() || entry.rating.is_some() {
                latest_event_ms = latest_event_ms.max(event_ms.filter(|&ms| ms <= now_ms));
                let is_example =
                    index.entries[position].is_music && last_example != Some(entry_index);
                last_example = if is_example { Some(entry_index) } else { last_example };
                let (position, entry_index) = (position as u32, entry_index as u32);
                tracks.push(IndexedTrack { position, entry_index, decay: 1.0, is_example });
            }
        }
        let latest_event_ms = latest_event_ms.unwrap_or(now_ms);
        for track in &mut tracks {
            let event_ms = get_last_event_ms(&history.entries[track.entry_index as usize]);
            let age_days =
                event_ms.map_or(0, |ms| latest_event_ms.saturating_sub(ms).max(0) / DAY_MS);
            track.decay = (-(age_days as f32 / HALF_LIFE_DAYS).min(MAX_HALF_LIVES)).exp2();
        }
        Self { history, tracks, has_music: last_example.is_some(), now_ms }
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_music
    }

    pub(super) fn get_entry(&self, track: &IndexedTrack) -> &TrackHistory {
        &self.history.entries[track.entry_index as usize]
    }

    pub(super) fn find_entry(&self, recording: RecordingId) -> Option<&TrackHistory> {
        let entries = &self.history.entries;
        entries
            .binary_search_by_key(&recording, |entry| entry.recording)
            .ok()
            .map(|it| &entries[it])
    }
}

pub(super) fn get_last_event_ms(track: &TrackHistory) -> Option<i64> {
    track.last_played_ms.max(track.last_skipped_ms)
}
