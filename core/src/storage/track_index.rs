//! What ranking needs of every playable track, packed in memory: about 300 bytes each.
//!
//! A track's *position* is its index in [`TrackIndex::entries`]. Positions change when the index
//! is updated, and rows do not.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::columns::{RecordingId, TrackRow};
use super::encoding::{get_packed_len, unpack_embedding, unpack_score};
use super::projection::{compute_standardised_norms, project_embeddings};
use crate::math::{Direction, EmbeddingStatistics, ItemSpace, dot, find_nth_largest};
use crate::text::ArtistKey;

/// The number of tracks from which the statistics of embeddings and durations are estimated.
const STATISTICS_SAMPLE_SIZE: usize = 2_048;
/// A standardised embedding that is shorter than this is the library's mean, and has no direction.
const MIN_NORM: f32 = 0.1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct IndexEntry {
    pub(crate) row: TrackRow,
    pub(crate) recording: RecordingId,
    /// NaN if unknown.
    pub(crate) tempo_bpm: f32,
    pub(crate) duration_s: f32,
    pub(crate) artist: Option<ArtistKey>,
    /// What is not music is ranked only for the contexts that it was taught.
    pub(crate) is_music: bool,
    /// Among the copies of a recording, the lowest is preferred.
    pub(crate) copy_rank: u8,
}

/// The present tracks that have an embedding in the model's space, in the order of their rows.
#[derive(Clone)]
pub(crate) struct TrackIndex {
    pub(crate) entries: Vec<IndexEntry>,
    /// The present tracks that have been analysed only in other embedding spaces.
    pub(crate) other_space_tracks: Vec<TrackRow>,
    /// The last row of `track_changes` that it reflects.
    pub(crate) change_sequence: i64,
    pub(super) embedding_len: usize,
    pub(super) scores_len: usize,
    embeddings: Vec<u8>,
    scores: Vec<u8>,
    derived: Derived,
}

/// What is computed on first use, and again after each change.
#[derive(Clone, Default)]
struct Derived {
    statistics: OnceLock<EmbeddingStatistics>,
    item_space: OnceLock<ItemSpace>,
    inverse_norms: OnceLock<Vec<f32>>,
    positions_by_recording: OnceLock<Vec<usize>>,
    music_positions: OnceLock<Vec<usize>>,
    copy_groups: OnceLock<Vec<Vec<usize>>>,
    artists: OnceLock<Artists>,
    median_duration_s: OnceLock<f32>,
}

/// Numbers the artists from 1.
#[derive(Clone)]
pub(crate) struct Artists {
    /// By position.
    pub(crate) numbers: Vec<u32>,
    /// By number.
    pub(crate) track_counts: Vec<usize>,
}

impl Artists {
    /// The number of the tracks that have no artist.
    pub(crate) const UNKNOWN: usize = 0;
}

impl TrackIndex {
    pub(super) fn new(dimension_count: usize, score_count: usize) -> Self {
        Self {
            entries: Vec::new(),
            other_space_tracks: Vec::new(),
            change_sequence: 0,
            embedding_len: get_packed_len(dimension_count),
            scores_len: 2 * score_count,
            embeddings: Vec::new(),
            scores: Vec::new(),
            derived: Derived::default(),
        }
    }

    /// An index of music tracks with no stored scores. Each one's row and recording equal its position.
    #[cfg(test)]
    pub(crate) fn from_embeddings(embeddings: impl Iterator<Item = Vec<f32>>) -> Self {
        let mut embeddings = embeddings.peekable();
        let mut index = Self::new(embeddings.peek().map_or(0, Vec::len), 0);
        for (embedding, id) in embeddings.zip(0..) {
            let (row, recording) = (TrackRow(id), RecordingId(id));
            let entry = IndexEntry { row, recording, is_music: true, ..IndexEntry::default() };
            index.push(entry, &super::encoding::pack_embedding(&embedding), &[]);
        }
        index
    }

    /// Rows must be pushed in ascending order.
    pub(super) fn push(
        &mut self,
        entry: IndexEntry,
        packed_embedding: &[u8],
        packed_scores: &[u8],
    ) {
        self.entries.push(entry);
        self.embeddings.extend_from_slice(packed_embedding);
        self.scores.extend_from_slice(packed_scores);
    }

    /// Replaces the tracks of `changed_rows`, which is sorted, with those of `replacements`. It
    /// moves only the tracks after the first change, so appending does not depend on the size.
    pub(super) fn apply_changes(&mut self, changed_rows: &[TrackRow], replacements: &Self) {
        let removed: Vec<usize> =
            changed_rows.iter().filter_map(|&row| self.find_position(row)).collect();
        remove_records(&mut self.entries, 1, &removed);
        remove_records(&mut self.embeddings, self.embedding_len, &removed);
        remove_records(&mut self.scores, self.scores_len, &removed);

        let find_insertion_point =
            |new: &IndexEntry| self.entries.partition_point(|entry| entry.row < new.row);
        let points: Vec<usize> = replacements.entries.iter().map(find_insertion_point).collect();
        insert_records(&mut self.entries, 1, &points, &replacements.entries);
        insert_records(&mut self.embeddings, self.embedding_len, &points, &replacements.embeddings);
        insert_records(&mut self.scores, self.scores_len, &points, &replacements.scores);

        self.other_space_tracks.retain(|row| changed_rows.binary_search(row).is_err());
        self.other_space_tracks.extend(&replacements.other_space_tracks);
        self.change_sequence = replacements.change_sequence;
        self.derived = Derived::default();
    }

    pub(crate) fn get_track_count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn list_music_positions(&self) -> &[usize] {
        self.derived.music_positions.get_or_init(|| {
            (0..self.entries.len()).filter(|&position| self.entries[position].is_music).collect()
        })
    }

    pub(crate) fn get_statistics(&self) -> &EmbeddingStatistics {
        let compute = || EmbeddingStatistics::from_embeddings(&self.sample_embeddings());
        self.derived.statistics.get_or_init(compute)
    }

    /// Evenly spaced music tracks, or any tracks if none is music.
    pub(crate) fn sample_positions(&self, max_count: usize) -> Vec<usize> {
        match self.list_music_positions() {
            [] => (0..self.entries.len().min(max_count)).collect(),
            positions => {
                positions.iter().step_by(positions.len().div_ceil(max_count)).copied().collect()
            }
        }
    }

    fn sample_embeddings(&self) -> Vec<Vec<f32>> {
        let positions = self.sample_positions(STATISTICS_SAMPLE_SIZE).into_iter();
        positions.map(|position| self.get_embedding(position)).collect()
    }

    /// The position of each of the ascending `recordings`' tracks, with the recording's index.
    pub(crate) fn join_recordings(
        &self,
        recordings: impl Iterator<Item = RecordingId>,
    ) -> impl Iterator<Item = (usize, usize)> {
        let mut recordings = recordings.enumerate().peekable();
        self.get_positions_by_recording().iter().filter_map(move |&position| {
            let recording = self.entries[position].recording;
            while recordings.next_if(|&(_, other)| other < recording).is_some() {}
            let &(index, other) = recordings.peek()?;
            (other == recording).then_some((position, index))
        })
    }

    pub(crate) fn find_position(&self, row: TrackRow) -> Option<usize> {
        self.entries.binary_search_by_key(&row, |entry| entry.row).ok()
    }

    /// The positions of the recording's tracks, the preferred copy first.
    pub(crate) fn find_copies(&self, recording: RecordingId) -> &[usize] {
        let positions = self.get_positions_by_recording();
        let start = positions.partition_point(|&p| self.entries[p].recording < recording);
        let count =
            positions[start..].iter().take_while(|&&p| self.entries[p].recording == recording);
        &positions[start..start + count.count()]
    }

    /// The position of the recording's preferred copy that is music.
    pub(crate) fn find_music_position(&self, recording: RecordingId) -> Option<usize> {
        self.find_copies(recording)
            .iter()
            .copied()
            .find(|&position| self.entries[position].is_music)
    }

    /// As [`Self::find_copies`], for each recording that has several.
    pub(crate) fn list_copy_groups(&self) -> &[Vec<usize>] {
        let is_same =
            |&a: &usize, &b: &usize| self.entries[a].recording == self.entries[b].recording;
        self.derived.copy_groups.get_or_init(|| {
            let groups = self.get_positions_by_recording().chunk_by(is_same);
            groups.filter(|group| group.len() > 1).map(Vec::from).collect()
        })
    }

    fn get_positions_by_recording(&self) -> &[usize] {
        self.derived.positions_by_recording.get_or_init(|| {
            let mut positions: Vec<usize> = (0..self.entries.len()).collect();
            // A stable sort takes linear time here, since recordings mostly ascend with rows.
            positions.sort_by_key(|&p| (self.entries[p].recording, self.entries[p].copy_rank));
            positions
        })
    }

    pub(crate) fn get_embedding(&self, position: usize) -> Vec<f32> {
        unpack_embedding(self.get_packed_embedding(position))
    }

    pub(super) fn get_packed_embedding(&self, position: usize) -> &[u8] {
        &self.embeddings[position * self.embedding_len..][..self.embedding_len]
    }

    pub(super) fn get_packed_scores(&self, position: usize) -> &[u8] {
        &self.scores[position * self.scores_len..][..self.scores_len]
    }

    /// One of a track's `Model::compute_stored_scores`.
    pub(crate) fn get_stored_score(&self, position: usize, label: usize) -> f32 {
        unpack_score(self.get_packed_scores(position), label)
    }

    /// Every track's dot product with each of `weight_rows`.
    pub(crate) fn project_embeddings(&self, weight_rows: &[&[f32]]) -> Vec<Vec<f32>> {
        project_embeddings(&self.embeddings, self.embedding_len, weight_rows)
    }

    pub(crate) fn get_item_space(&self) -> &ItemSpace {
        let create = || ItemSpace::new(self.get_statistics(), &self.sample_embeddings());
        self.derived.item_space.get_or_init(create)
    }

    pub(crate) fn get_factors(&self, position: usize) -> Vec<f32> {
        self.get_item_space().compute_factors(&self.get_embedding(position))
    }

    /// Every track's affinity to each of `directions`.
    pub(crate) fn compute_affinities(&self, directions: &[&Direction]) -> Vec<Vec<f32>> {
        let ItemSpace { means, scales, .. } = self.get_item_space();
        let inverse_norms = self.derived.inverse_norms.get_or_init(|| {
            let embeddings = self.embeddings.chunks(self.embedding_len);
            let norms = compute_standardised_norms(embeddings, means, scales).into_iter();
            norms.map(|norm| if norm > MIN_NORM { norm.recip() } else { 0.0 }).collect()
        });
        let unscale = |direction: &&Direction| -> Vec<f32> {
            direction.weights.iter().zip(scales).map(|(weight, scale)| weight * scale).collect()
        };
        let rows: Vec<Vec<f32>> = directions.iter().map(unscale).collect();
        let mut columns = self.project_embeddings(&Vec::from_iter(rows.iter().map(Vec::as_slice)));
        for ((column, row), direction) in columns.iter_mut().zip(&rows).zip(directions) {
            let centre = dot(row, means);
            for (value, inverse_norm) in column.iter_mut().zip(inverse_norms) {
                *value = (*value - centre) * inverse_norm + direction.bias;
            }
        }
        columns
    }

    pub(crate) fn get_artists(&self) -> &Artists {
        self.derived.artists.get_or_init(|| {
            let (mut artists, mut numbers) = (
                Artists { numbers: Vec::new(), track_counts: vec![0] },
                HashMap::from([(None, Artists::UNKNOWN)]),
            );
            for run in self.entries.chunk_by(|a, b| a.artist == b.artist) {
                let next_number = numbers.len();
                let number = *numbers.entry(run[0].artist).or_insert(next_number);
                artists.track_counts.resize(numbers.len(), 0);
                artists.track_counts[number] += run.len();
                artists.numbers.extend(std::iter::repeat_n(number as u32, run.len()));
            }
            artists
        })
    }

    /// Of the music tracks. 0 if there are none.
    pub(crate) fn get_median_duration_s(&self) -> f32 {
        *self.derived.median_duration_s.get_or_init(|| {
            let positions = self.sample_positions(STATISTICS_SAMPLE_SIZE);
            let durations_s = positions.iter().map(|&position| self.entries[position].duration_s);
            find_nth_largest(durations_s, positions.len() / 2).unwrap_or(0.0)
        })
    }
}

/// Removes the records of `width` values at the ascending `positions`.
fn remove_records<T: Copy>(values: &mut Vec<T>, width: usize, positions: &[usize]) {
    for (removed_count, &position) in positions.iter().enumerate() {
        let end = positions.get(removed_count + 1).map_or(values.len(), |next| next * width);
        values.copy_within((position + 1) * width..end, (position - removed_count) * width);
    }
    values.truncate(values.len() - positions.len() * width);
}

/// Inserts each of `records` before the existing record at the matching one of the ascending `points`.
fn insert_records<T: Copy>(values: &mut Vec<T>, width: usize, points: &[usize], records: &[T]) {
    let mut end = values.len();
    values.extend_from_slice(records);
    for (index, &point) in points.iter().enumerate().rev() {
        values.copy_within(point * width..end, (point + index + 1) * width);
        values[(point + index) * width..][..width]
            .copy_from_slice(&records[index * width..][..width]);
        end = point * width;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn build_index(values_by_row: &BTreeMap<i64, u8>) -> TrackIndex {
        let mut index = TrackIndex::new(3, 1);
        for (&row, &value) in values_by_row {
            let entry = IndexEntry { row: TrackRow(row), ..IndexEntry::default() };
            index.push(entry, &[value; 11], &[value, row as u8]);
        }
        index
    }

    #[test]
    fn applying_changes_equals_a_full_load() {
        let (mut random, mut stored) = (fastrand::Rng::with_seed(1), BTreeMap::new());
        let mut index = build_index(&stored);
        for _ in 0..300 {
            let changed_rows: Vec<_> =
                (0..30).filter(|_| random.u8(..6) == 0).map(TrackRow).collect();
            let mut replacements = BTreeMap::new();
            for &TrackRow(row) in &changed_rows {
                stored.remove(&row);
                replacements.extend(random.bool().then(|| (row, random.u8(..))));
            }
            stored.extend(&replacements);
            index.apply_changes(&changed_rows, &build_index(&replacements));
            let expected = build_index(&stored);
            assert_eq!(
                (&index.entries, &index.embeddings, &index.scores),
                (&expected.entries, &expected.embeddings, &expected.scores)
            );
        }
    }
}
