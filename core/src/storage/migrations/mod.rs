//! Upgrades a library's schema. A released migration never changes.

use rusqlite::{Connection, TransactionBehavior};

use crate::{Error, Result};

/// "TWhn".
const APPLICATION_ID: i32 = 0x5457_686e;
/// Element `n` upgrades the schema from version `n` to `n + 1`.
const MIGRATIONS: [&str; 3] =
    [include_str!("0001.sql"), include_str!("0002.sql"), include_str!("0003.sql")];

/// Applies all pending migrations in one transaction, so that a kill or a full disk leaves the
/// stored schema intact.
pub(super) fn migrate(connection: &mut Connection) -> Result<()> {
    if read_schema_version(connection)? == MIGRATIONS.len() {
        return Ok(());
    }
    // With foreign keys on, dropping a table cascades into every row that references it. The
    // pragma has no effect inside a transaction.
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated the file while this one waited for the lock.
    for migration in &MIGRATIONS[read_schema_version(&transaction)?..] {
        transaction.execute_batch(migration)?;
    }
    write_schema_version(&transaction)?;
    Ok(transaction.commit()?)
}

/// Marks the database as a library of the current schema.
pub(super) fn write_schema_version(connection: &Connection) -> Result<()> {
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(connection.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?)
}

/// Fails for another program's database, and for the schema of a newer release.
fn read_schema_version(connection: &Connection) -> Result<usize> {
    let (application_id, version, object_count): (i32, u32, u32) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let is_empty = (application_id, version, object_count) == (0, 0, 0);
    if application_id != APPLICATION_ID && !is_empty {
        return Err(Error::Library(format!(
            "it is another program's database: `application_id` must be {APPLICATION_ID:#x}; got {application_id:#x}"
        )));
    } else if version as usize > MIGRATIONS.len() {
        return Err(Error::Library(format!(
            "it is from a newer release of tunewhen: the schema version must be at most {}; got {version}",
            MIGRATIONS.len()
        )));
    }
    Ok(version as usize)
}
