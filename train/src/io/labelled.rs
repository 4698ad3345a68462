//! Tables of `song_id,user_id` and a column for each label: the context paper's sets, and predictions.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::io::table::{SONG, Table, USER, write_csv};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LabelTable {
    pub labels: Vec<String>,
    pub rows: Vec<Pair>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct Pair {
    pub song: String,
    pub user: String,
    /// For each label: a score, or 1 or 0.
    pub values: Vec<f64>,
}

impl LabelTable {
    pub(crate) fn read_scores(path: &Path) -> Result<Self> {
        Self::read(path, |row, column| row.parse_number(column))
    }

    pub(crate) fn read_truth(path: &Path) -> Result<Self> {
        Self::read(path, |row, column| match row.get_text(column)?.to_lowercase().as_str() {
            "true" => Ok(1.0),
            "false" => Ok(0.0),
            text => row
                .parse_number(column)
                .ok()
                .filter(|value| [0.0, 1.0].contains(value))
                .with_context(|| format!("{text:?} in column {}: expected 0 or 1", column + 1)),
        })
    }

    fn read(
        path: &Path,
        value: impl Fn(&crate::io::table::Row, usize) -> Result<f64>,
    ) -> Result<Self> {
        let table = Table::open(path, &[SONG, USER], |_| false)?;
        let (song, user) = (table.get_required_column(SONG, 0), table.get_required_column(USER, 1));
        // pandas writes its index under an empty heading, or reads that back as "Unnamed: 0".
        let is_label = |&(column, name): &(usize, &String)| {
            ![song, user].contains(&column) && !name.is_empty() && !name.starts_with("Unnamed: ")
        };
        let headings = table.get_headings();
        let label_columns = headings.iter().enumerate().filter(is_label);
        let (columns, labels): (Vec<usize>, Vec<String>) =
            label_columns.map(|(column, name)| (column, name.to_lowercase())).unzip();
        ensure!(
            !labels.is_empty(),
            "{}: expected at least 1 label column; got headings {headings:?}",
            path.display()
        );
        let duplicate_label =
            labels.iter().enumerate().find(|(index, label)| labels[..*index].contains(label));
        duplicate_label.map_or(Ok(()), |(_, label)| {
            Err(anyhow::anyhow!(
                "{}: label columns must be unique; got {label:?} twice",
                path.display()
            ))
        })?;
        let mut rows = Vec::new();
        table.for_each(|row| {
            let values = columns.iter().map(|&column| value(row, column)).collect::<Result<_>>()?;
            rows.push(Pair {
                song: row.get_text(song)?.into(),
                user: row.get_text(user)?.into(),
                values,
            });
            Ok(())
        })?;
        Ok(Self { labels, rows })
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let header: Vec<&str> = ["song_id", "user_id"]
            .into_iter()
            .chain(self.labels.iter().map(String::as_str))
            .collect();
        let row = |pair: &Pair| {
            [pair.song.clone(), pair.user.clone()]
                .into_iter()
                .chain(pair.values.iter().map(f64::to_string))
                .collect::<Vec<_>>()
        };
        write_csv(path, &header, self.rows.iter().map(row))
    }

    /// With its columns in the order of `labels`, which must be the ones that it has.
    pub(crate) fn reorder_columns(mut self, labels: &[String]) -> Result<Self> {
        let find_index = |label: &String| {
            self.labels.iter().position(|column_label| column_label == label).with_context(|| {
                format!("expected a column for label {label:?}; got {:?}", self.labels)
            })
        };
        let indices = labels.iter().map(find_index).collect::<Result<Vec<_>>>()?;
        let unexpected_label =
            self.labels.iter().find(|column_label| !labels.contains(column_label));
        ensure!(
            unexpected_label.is_none(),
            "unexpected label column {:?}; expected only {labels:?}",
            unexpected_label.cloned().unwrap_or_default()
        );
        self.rows.iter_mut().for_each(|row| {
            row.values = indices.iter().map(|&find_index| row.values[find_index]).collect()
        });
        Ok(Self { labels: labels.into(), rows: self.rows })
    }
}
