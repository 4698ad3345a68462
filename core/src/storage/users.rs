//! The table `users`. Callers hold names, since an erase deletes a row and frees its id.

use rusqlite::params;

use super::columns::UserId;
use super::connection::{Reader, Writer};
use super::database::Database;
use super::encoding::{pack_floats, unpack_floats};
use crate::Result;

impl Database {
    /// As [`Self::read`], with the id of the user `name`.
    pub(crate) fn read_as<T>(
        &self,
        name: &str,
        operation: impl FnOnce(&Reader, UserId) -> Result<T>,
    ) -> Result<T> {
        self.read(|reader| operation(reader, reader.find_user(name)?))
    }

    /// As [`Self::write_durably`], with the id of the user `name`, who is created if necessary.
    pub(crate) fn write_as<T>(
        &self,
        name: &str,
        operation: impl FnOnce(&Writer, UserId) -> Result<T>,
    ) -> Result<T> {
        self.write_durably(|writer| operation(writer, writer.ensure_user(name)?))
    }
}

impl Reader<'_> {
    /// An unknown user gets the id 0, which no row has, and so has no history.
    fn find_user(&self, name: &str) -> Result<UserId> {
        let sql = "SELECT id FROM users WHERE name = ?";
        Ok(self.select_optional(sql, [name], |row| row.get(0))?.unwrap_or_default())
    }

    /// In ascending order, without the default user's empty name.
    pub(crate) fn list_user_names(&self) -> Result<Vec<String>> {
        self.select_all("SELECT name FROM users WHERE name != '' ORDER BY name", [], |row| {
            row.get(0)
        })
    }

    /// The embedding that the app set.
    pub(crate) fn get_user_embedding(&self, user: UserId) -> Result<Option<Vec<f32>>> {
        let sql = "SELECT embedding FROM users WHERE id = ? AND embedding IS NOT NULL";
        self.select_optional(sql, [user], |row| Ok(unpack_floats(row.get_ref(0)?.as_blob()?)))
    }

    /// When the app last set or cleared the embedding.
    pub(crate) fn get_user_embedding_time_ms(&self, user: UserId) -> Result<Option<i64>> {
        let sql = "SELECT embedding_updated_ms FROM users WHERE id = ?";
        Ok(self.select_optional(sql, [user], |row| row.get(0))?.flatten())
    }
}

impl Writer<'_> {
    pub(crate) fn ensure_user(&self, name: &str) -> Result<UserId> {
        self.execute("INSERT OR IGNORE INTO users (name) VALUES (?)", [name])?;
        self.find_user(name)
    }

    /// The stored time always advances, even if the clock has been set back.
    pub(crate) fn set_user_embedding(
        &self,
        user: UserId,
        embedding: Option<&[f32]>,
        updated_ms: i64,
    ) -> Result<()> {
        self.execute(
            "UPDATE users SET embedding = ?,
                embedding_updated_ms = max(?, coalesce(embedding_updated_ms + 1, 0))
             WHERE id = ?",
            params![embedding.map(pack_floats), updated_ms, user],
        )
        .map(drop)
    }
}
