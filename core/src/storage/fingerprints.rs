//! The table `fingerprints`.

use std::ops::Range;

use rusqlite::params;

use super::columns::TrackRow;
use super::connection::{Reader, Writer};
use crate::Result;
use crate::frontend::Fingerprint;

const MAX_CANDIDATES: usize = 8;

impl Reader<'_> {
    /// One for each front end that has analysed the track, the oldest first.
    pub(crate) fn list_fingerprints(&self, track: TrackRow) -> Result<Vec<Fingerprint>> {
        let sql = "SELECT fingerprint FROM fingerprints WHERE track_id = ? ORDER BY rowid";
        let encoded: Vec<Vec<u8>> = self.select_all(sql, [track], |row| row.get(0))?;
        Ok(encoded.iter().filter_map(|bytes| Fingerprint::from_bytes(bytes).ok()).collect())
    }

    /// The tracks of these durations whose signatures are nearest to that of `fingerprint`. It reads
    /// only a covering index.
    pub(crate) fn find_tracks_by_signature(
        &self,
        fingerprint: &Fingerprint,
        durations_s: Range<f64>,
    ) -> Result<Vec<TrackRow>> {
        let mut candidates: Vec<(u32, TrackRow)> = Vec::new();
        self.select_all::<(), ()>(
            "SELECT signature, track_id FROM fingerprints WHERE duration_s > ? AND duration_s < ?",
            [durations_s.start, durations_s.end],
            |row| {
                let signature = row.get::<_, i64>(0)?.cast_unsigned();
                if let Some(distance) = fingerprint.get_candidate_distance(signature) {
                    candidates.push((distance, row.get(1)?));
                }
                Ok(())
            },
        )?;
        candidates.sort_unstable();
        Ok(candidates.into_iter().take(MAX_CANDIDATES).map(|(_, row)| row).collect())
    }
}

impl Writer<'_> {
    pub(crate) fn set_fingerprint(
        &self,
        track: TrackRow,
        fingerprint: &Fingerprint,
        duration_s: f64,
    ) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO fingerprints
                (track_id, front_end_identity, duration_s, signature, fingerprint)
             VALUES (?, ?, ?, ?, ?)",
            params![
                track,
                fingerprint.front_end_identity,
                duration_s,
                fingerprint.signature.cast_signed(),
                fingerprint.to_bytes()?,
            ],
        )
        .map(drop)
    }
}
