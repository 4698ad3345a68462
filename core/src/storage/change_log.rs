//! The tables `track_changes` and `history_changes`, from which the in-memory indexes are updated.

use super::connection::Reader;
use crate::Result;

/// What a cached index must read to reflect a change log.
pub(super) enum Refresh {
    Nothing,
    /// The changes after this sequence number.
    Since(i64),
    /// There is no cached index, or the log does not reach back to it.
    Everything,
}

impl Reader<'_> {
    /// Also returns the last sequence number of the log `table`.
    pub(super) fn plan_refresh(
        &self,
        table: &str,
        cached_sequence: Option<i64>,
    ) -> Result<(Refresh, i64)> {
        let sql = format!(
            "SELECT coalesce((SELECT min(sequence) FROM {table}), 0),
                coalesce((SELECT max(sequence) FROM {table}), 0)"
        );
        let (first, last): (i64, i64) = self.select_one(&sql, [], |row| row.try_into())?;
        let refresh = match cached_sequence {
            Some(cached) if cached == last => Refresh::Nothing,
            Some(cached) if (first - 1..last).contains(&cached) => Refresh::Since(cached),
            _ => Refresh::Everything,
        };
        Ok((refresh, last))
    }
}
