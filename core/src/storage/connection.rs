//! A connection inside a transaction, and the translation of SQLite's errors.

use std::ops::Deref;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};

use crate::{Error, Result};

/// Reads one consistent snapshot.
pub(crate) struct Reader<'a> {
    pub(super) connection: &'a Connection,
    /// Queries return embeddings of this space only.
    pub(super) embedding_space: i64,
}

/// Holds the write lock. Its changes are committed together or not at all.
pub(crate) struct Writer<'a>(pub(super) Reader<'a>);

impl Reader<'_> {
    pub(super) fn select_all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        parameters: impl Params,
        read_row: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<C> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(parameters, read_row)?.collect::<rusqlite::Result<C>>()?)
    }

    pub(super) fn select_optional<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read_row: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(parameters, read_row).optional()?)
    }

    pub(super) fn select_one<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read_row: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(parameters, read_row)?)
    }
}

impl Writer<'_> {
    /// Returns the number of changed rows.
    pub(super) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// Returns the id of the new row.
    pub(super) fn insert(&self, sql: &str, parameters: impl Params) -> Result<i64> {
        Ok(self.connection.prepare_cached(sql)?.insert(parameters)?)
    }
}

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let cause = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "the disk is full",
            Some(ErrorCode::SystemIoFailure) => "I/O error: the disk is full, or is failing",
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => {
                "the file or its directory is read-only, or belongs to another user"
            }
            Some(ErrorCode::DatabaseBusy) => "another process holds its lock",
            Some(ErrorCode::DatabaseCorrupt) => "the file is damaged; it has not been modified",
            Some(ErrorCode::NotADatabase) => "the file is damaged, or is not a database",
            _ => return Self::Library(error.to_string()),
        };
        Self::Library(cause.into())
    }
}
