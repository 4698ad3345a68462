//! Erases history so that no trace stays in the file, in one transaction.
//!
//! `DELETE` leaves text in free pages, and a `VACUUM` after it can fail on a full disk. So the rows
//! to keep are copied to a temporary database, which then replaces the library's pages through
//! SQLite's backup API. The time depends on what is kept, and not on what is erased.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, Params};

use super::database::Database;
use super::migrations::write_schema_version;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EraseScope<'a> {
    /// The history of the user with this name, and the tracks that are known only from it.
    History(&'a str),
    Everything,
}

const OF_KEPT_USER: &str = "user_id IN (SELECT id FROM main.users)";
const OF_KEPT_TRACK: &str = "track_id IN (SELECT id FROM main.tracks)";
/// The rows that [`EraseScope::History`] keeps once `users` has been copied, in dependency order.
/// Other tables become empty.
const KEPT_ROWS: [(&str, &str); 19] = [
    ("plays", OF_KEPT_USER),
    ("play_totals", OF_KEPT_USER),
    ("lessons", OF_KEPT_USER),
    ("ratings", OF_KEPT_USER),
    ("playlists", OF_KEPT_USER),
    ("playlist_entries", "playlist_id IN (SELECT id FROM main.playlists)"),
    ("radios", OF_KEPT_USER),
    ("radio_entries", "radio_id IN (SELECT id FROM main.radios)"),
    ("unmatched_tracks", OF_KEPT_USER),
    ("unmatched_plays", "unmatched_track_id IN (SELECT id FROM main.unmatched_tracks)"),
    ("unmatched_entries", "unmatched_track_id IN (SELECT id FROM main.unmatched_tracks)"),
    (
        "tracks",
        "origin != 'history' OR recording_id IN (
            SELECT recording_id FROM main.play_totals UNION SELECT recording_id FROM main.lessons
            UNION SELECT recording_id FROM main.ratings UNION SELECT recording_id FROM main.playlist_entries
        )",
    ),
    ("recordings", "id IN (SELECT recording_id FROM main.tracks)"),
    ("listening_factors", "recording_id IN (SELECT id FROM main.recordings)"),
    ("archived_embeddings", OF_KEPT_TRACK),
    ("fingerprints", OF_KEPT_TRACK),
    ("track_artists", OF_KEPT_TRACK),
    ("track_genres", OF_KEPT_TRACK),
    ("track_changes", "true"),
];

impl Database {
    pub(crate) fn erase(&self, scope: EraseScope) -> Result<()> {
        self.with_durable_writer(|library| {
            // After a write, a checkpoint waits for every earlier reader. So a reader that would
            // keep the erased pages in the file is detected before anything changes.
            write_schema_version(library)?;
            truncate_log(library, "nothing was erased")?;
            replace_with_filtered_copy(library, &self.path, scope)?;
            truncate_log(library, "traces of the erased rows remain: erase again")
        })
    }
}

fn replace_with_filtered_copy(
    library: &mut Connection,
    path: &Path,
    scope: EraseScope,
) -> Result<()> {
    // An empty name opens a temporary database, which SQLite deletes even if the process is killed.
    let copy = Connection::open("")?;
    let page_size: u32 = library.pragma_query_value(None, "page_size", |row| row.get(0))?;
    copy.pragma_update(None, "page_size", page_size)?;
    copy.pragma_update(None, "foreign_keys", false)?;
    copy.execute("ATTACH CAST(? AS TEXT) AS library", [path.as_os_str().as_encoded_bytes()])?;
    write_schema_version(&copy)?;
    copy_schema_objects(&copy, "type = 'table'")?;

    let backup = Backup::new(&copy, library)?;
    // A step of no pages takes the write lock, so that no write can fall between copy and replace.
    run_backup_step(&backup, 0, StepResult::More)?;
    let transaction = copy.unchecked_transaction()?;
    copy_kept_rows(&transaction, scope)?;
    copy_schema_objects(&transaction, "type != 'table'")?;
    transaction.commit()?;
    run_backup_step(&backup, -1, StepResult::Done)
}

fn copy_schema_objects(copy: &Connection, condition: &str) -> Result<()> {
    let statements: String = copy.query_row(
        &format!(
            "SELECT group_concat(sql, ';') FROM library.sqlite_schema
             WHERE {condition} AND name NOT GLOB 'sqlite_*'"
        ),
        [],
        |row| row.get(0),
    )?;
    Ok(copy.execute_batch(&statements)?)
}

fn copy_kept_rows(copy: &Connection, scope: EraseScope) -> Result<()> {
    match scope {
        EraseScope::History(user_name) => {
            copy_rows(copy, "users", "name != ?", [user_name])?;
            for (table, condition) in KEPT_ROWS {
                copy_rows(copy, table, condition, [])?;
            }
            copy.execute_batch(
                "INSERT INTO main.track_changes (track_id) SELECT id FROM library.tracks WHERE origin = 'history'",
            )?;
        }
        EraseScope::Everything => invalidate_indexes(copy, "track_changes")?,
    }
    invalidate_indexes(copy, "history_changes")?;
    Ok(copy.execute_batch(
        "DELETE FROM main.sqlite_sequence;
         INSERT INTO main.sqlite_sequence (name, seq) SELECT name, seq FROM library.sqlite_sequence",
    )?)
}

fn copy_rows(
    copy: &Connection,
    table: &str,
    condition: &str,
    parameters: impl Params,
) -> Result<()> {
    let sql = "SELECT group_concat(name) FROM pragma_table_info(?, 'main')";
    let columns: String = copy.query_row(sql, [table], |row| row.get(0))?;
    let sql = format!(
        "INSERT INTO main.{table} ({columns}) SELECT {columns} FROM library.{table} WHERE {condition}"
    );
    Ok(copy.execute(&sql, parameters).map(drop)?)
}

/// Leaves a gap in the sequence of the change log `table`, so that every process loads its index again.
fn invalidate_indexes(copy: &Connection, table: &str) -> Result<()> {
    Ok(copy.execute_batch(&format!(
        "INSERT INTO main.{table} SELECT coalesce(max(sequence), 0) + 2, 0 FROM library.{table}"
    ))?)
}

fn run_backup_step(backup: &Backup, page_count: i32, expected: StepResult) -> Result<()> {
    if backup.step(page_count)? != expected {
        return Err(Error::Library("another process holds its lock, so nothing was erased".into()));
    }
    Ok(())
}

/// Writes the log to the file, and empties it.
fn truncate_log(library: &Connection, consequence: &str) -> Result<()> {
    let is_blocked = library.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked {
        return Err(Error::Library(format!("another process is reading it, so {consequence}")));
    }
    Ok(())
}
