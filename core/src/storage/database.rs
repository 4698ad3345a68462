//! Opens the file, and runs transactions on one writer and a pool of readers.

use std::collections::HashMap;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::columns::UserId;
use super::connection::{Reader, Writer};
use super::history_index::HistoryIndex;
use super::migrations::migrate;
use super::track_index::TrackIndex;
use crate::sync::lock;
use crate::{Error, Result};

/// The timeout for a lock that another process holds.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE_READERS: usize = 4;
const STATEMENT_CACHE_CAPACITY: usize = 64;
/// In WAL mode, NORMAL survives a killed process. A power cut can undo the last few commits, but
/// cannot damage the file. A negative cache size is in KiB.
const DEFAULT_SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -2000";
/// The cache holds the time index of twenty years of plays, which an import updates at random.
const DURABLE_SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA cache_size = -16000";
/// The write-ahead log is truncated to this size after a large transaction.
const JOURNAL_SIZE_LIMIT_BYTES: i64 = 8 << 20;

/// In WAL mode, readers never wait for the writer.
pub(crate) struct Database {
    pub(super) path: PathBuf,
    embedding_space: i64,
    pub(super) cached_index: Mutex<Option<Arc<TrackIndex>>>,
    pub(super) cached_histories: Mutex<HashMap<UserId, Arc<HistoryIndex>>>,
    idle_readers: Mutex<Vec<Connection>>,
    /// Declared last, so that it closes last and checkpoints the log.
    pub(super) writer: Mutex<Connection>,
}

impl Database {
    /// Creates the file if it does not exist, and migrates it.
    pub(crate) fn open(path: &Path, embedding_space: u64) -> Result<Self> {
        create_private_file(path).map_err(|error| Error::Library(error.to_string()))?;
        // An absolute path can be neither a `file:` URI nor `:memory:`.
        let path = std::path::absolute(path)?;
        let mut writer = open_connection(&path)?;
        migrate(&mut writer)?;
        enable_wal_mode(&writer)?;
        writer.execute_batch(DEFAULT_SETTINGS)?;
        writer.pragma_update(None, "foreign_keys", true)?;
        writer.pragma_update(None, "journal_size_limit", JOURNAL_SIZE_LIMIT_BYTES)?;
        Ok(Self {
            path,
            embedding_space: embedding_space.cast_signed(),
            cached_index: Mutex::default(),
            cached_histories: Mutex::default(),
            idle_readers: Mutex::default(),
            writer: Mutex::new(writer),
        })
    }

    pub(crate) fn read<T>(&self, operation: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let idle_reader = lock(&self.idle_readers).pop();
        let mut connection = idle_reader.map_or_else(|| self.open_reader(), Ok)?;
        let result = operation(&self.create_reader(&*connection.transaction()?));
        let mut idle_readers = lock(&self.idle_readers);
        if idle_readers.len() < MAX_IDLE_READERS {
            idle_readers.push(connection);
        }
        result
    }

    /// For data that a scan can recreate. The commit survives a killed process.
    pub(crate) fn write<T>(&self, operation: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.run_transaction(&mut lock(&self.writer), operation)
    }

    /// For data that the user cannot recreate. The commit also survives a power cut.
    pub(crate) fn write_durably<T>(
        &self,
        operation: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        self.with_durable_writer(|connection| self.run_transaction(connection, operation))
    }

    /// For a write that can be postponed. Returns `None` if it fails, or if another thread or
    /// process is writing.
    pub(crate) fn write_if_idle<T>(
        &self,
        operation: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<Option<T>> {
        let Ok(mut connection) = self.writer.try_lock() else { return Ok(None) };
        connection.busy_timeout(Duration::ZERO)?;
        let result = self.run_transaction(&mut connection, operation).ok();
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(result)
    }

    pub(super) fn with_durable_writer<T>(
        &self,
        operation: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = lock(&self.writer);
        connection.execute_batch(DURABLE_SETTINGS)?;
        let result = operation(&mut connection);
        connection.execute_batch(DEFAULT_SETTINGS)?;
        result
    }

    fn run_transaction<T>(
        &self,
        connection: &mut Connection,
        operation: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = operation(&Writer(self.create_reader(&transaction)))?;
        transaction.commit()?;
        Ok(result)
    }

    fn create_reader<'a>(&self, connection: &'a Connection) -> Reader<'a> {
        Reader { connection, embedding_space: self.embedding_space }
    }

    fn open_reader(&self) -> Result<Connection> {
        let connection = open_connection(&self.path)?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(connection)
    }
}

fn open_connection(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(STATEMENT_CACHE_CAPACITY);
    Ok(connection)
}

/// SQLite does not apply the busy timeout to this pragma when processes open a new file together.
fn enable_wal_mode(connection: &Connection) -> Result<()> {
    let start_time = Instant::now();
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start_time.elapsed() < BUSY_TIMEOUT =>
            {
                thread::sleep(Duration::from_millis(5));
            }
            result => return Ok(result?),
        }
    }
}

/// SQLite gives its journal the permissions of this file.
fn create_private_file(path: &Path) -> io::Result<()> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ if !path.metadata()?.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => Ok(()),
    }
}
