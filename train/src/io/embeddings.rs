//! Vectors by id.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

#[cfg(any(feature = "torch", test))]
use anyhow::ensure;
use anyhow::{Context, Result};
use indexmap::IndexSet;
#[cfg(any(feature = "torch", test))]
use tunewhen::internal::CsvColumn;

use crate::io::files::{read_json, write_file, write_json};
use crate::io::table::write_csv;
#[cfg(any(feature = "torch", test))]
use crate::io::table::{Row, Table};

/// Interned ids, indexed in insertion order.
pub(crate) type Ids = IndexSet<String, foldhash::fast::RandomState>;

pub(crate) fn intern_id(ids: &mut Ids, id: &str) -> u32 {
    ids.get_index_of(id).unwrap_or_else(|| ids.insert_full(id.into()).0) as u32
}

#[derive(Clone, Default)]
pub(crate) struct Embeddings {
    pub ids: Ids,
    /// One row for each id.
    pub values: Vec<f32>,
}

impl Embeddings {
    pub(crate) fn size(&self) -> usize {
        self.values.len() / self.ids.len().max(1)
    }

    pub(crate) fn get(&self, id: &str) -> Option<&[f32]> {
        Some(&self.values[self.ids.get_index_of(id)? * self.size()..][..self.size()])
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (&String, &[f32])> {
        self.ids.iter().zip(self.values.chunks(self.size().max(1)))
    }

    /// Each row is an id, and then a bracketed list or a column for each number.
    #[cfg(any(feature = "torch", test))]
    pub(crate) fn read_csv(path: &Path, id_column: CsvColumn) -> Result<Self> {
        let table = Table::open(path, &[id_column], |row| parse_vector(row, 0).is_ok())?;
        let (id, mut embeddings) = (table.get_required_column(id_column, 0), Self::default());
        table.for_each(|row| {
            let (values, size) = (parse_vector(row, id)?, embeddings.size());
            ensure!(
                size == 0 || values.len() == size,
                "{} numbers in the embedding; expected {size}, as in earlier rows",
                values.len()
            );
            ensure!(
                embeddings.ids.insert(row.get_text(id)?.into()),
                "the id must be unique; got a second row for {:?}",
                row.get_text(id)?
            );
            embeddings.values.extend(values);
            Ok(())
        })?;
        Ok(embeddings)
    }

    /// In the context paper's layout.
    pub(crate) fn write_csv(&self, path: &Path, heading: &str) -> Result<()> {
        write_csv(
            path,
            &[heading, "embeddings"],
            self.rows().map(|(id, row)| [id.clone(), format!("{row:?}")]),
        )
    }

    /// As `STEM.json`, a list of ids, and `STEM.f32`, their rows in this machine's byte order.
    pub(crate) fn save(&self, stem: &Path) -> Result<()> {
        write_file(&stem.with_extension("f32"), |file| {
            Ok(file.write_all(bytemuck::cast_slice(&self.values))?)
        })?;
        write_json(&stem.with_extension("json"), &self.ids)
    }

    pub(crate) fn load(stem: &Path) -> Result<Self> {
        Ok(Self {
            ids: read_json(&stem.with_extension("json"))?,
            values: read_floats(&stem.with_extension("f32"))?,
        })
    }

    /// Loads the embeddings at `stem`. If there are none, calls `compute` and saves the result.
    pub(crate) fn load_or_compute(
        stem: &Path,
        compute: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        if stem.with_extension("json").exists() {
            return Self::load(stem);
        }
        compute().and_then(|embeddings| embeddings.save(stem).map(|()| embeddings))
    }
}

impl<R: AsRef<[f32]>> FromIterator<(String, R)> for Embeddings {
    /// If an id repeats, its first row is kept.
    fn from_iter<I: IntoIterator<Item = (String, R)>>(rows: I) -> Self {
        let mut embeddings = Self::default();
        for (id, row) in rows {
            if embeddings.ids.insert(id) {
                embeddings.values.extend(row.as_ref());
            }
        }
        embeddings
    }
}

pub(crate) fn read_floats(path: &Path) -> Result<Vec<f32>> {
    let read = || {
        let mut values = vec![0.0; fs::metadata(path)?.len() as usize / size_of::<f32>()];
        File::open(path)?.read_exact(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    };
    read().with_context(|| format!("reading {}", path.display()))
}

/// Parses the fields after column `id` as a vector.
#[cfg(any(feature = "torch", test))]
fn parse_vector(row: &Row, id: usize) -> Result<Vec<f32>> {
    let value_fields: Vec<_> = row.fields().skip(id + 1).collect();
    if !row.get_text(id + 1)?.starts_with('[') {
        let last_value_index =
            value_fields.iter().rposition(|field| !field.is_empty()).unwrap_or(0);
        return (0..=last_value_index)
            .map(|index| Ok(row.parse_number(id + 1 + index)? as f32))
            .collect();
    }
    let list = value_fields.join(" ");
    let tokens = list
        .split(|c: char| c.is_whitespace() || "[],".contains(c))
        .filter(|token| !token.is_empty());
    let parse_value =
        |token: &str| {
            token.parse().ok().filter(|x: &f32| x.is_finite()).with_context(|| {
                format!("an embedding value must be a finite number; got {token:?}")
            })
        };
    let values: Vec<f32> = tokens.map(parse_value).collect::<Result<_>>()?;
    ensure!(!values.is_empty(), "an embedding must have at least 1 value; got {list:?}");
    Ok(values)
}

#[test]
fn python_lists_numpy_arrays_and_columns_parse_to_the_same_vector() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| {
        fs::write(&file, text).unwrap();
        Embeddings::read_csv(file.path(), crate::io::table::USER)
    };
    for text in
        ["user_id,embeddings\n7,\"[1.0, -2e-1]\"", ",user_id,e\n0,7,\"[ 1.\n -0.2 ]\"", "7,1,-0.2"]
    {
        let read = read(text).unwrap();
        assert_eq!(read.get("7").unwrap(), [1.0, -0.2]);
        read.write_csv(file.path(), "user_id").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "user_id,embeddings\n7,\"[1.0, -0.2]\"\n");
    }
    assert!(format!("{:#}", read("7,1,2\n8,1").err().unwrap()).contains("line 2: 1 numbers"));
}
