//! A run's directory. Each stage has a directory in it, and is recomputed only if its inputs have changed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::io::files::{read_json, write_file, write_json};
use crate::io::hash::hash_value;
use crate::pipeline::config::Config;

pub(crate) struct Run {
    pub config: Config,
    pub directory: PathBuf,
    _lock: File,
}

pub(crate) struct Stage {
    pub directory: PathBuf,
    /// A hash of the stage's inputs. Dependent stages include it in their own keys.
    pub key: String,
}

impl Run {
    pub(crate) fn open(config: Config, directory: &Path) -> Result<Self> {
        let is_empty = directory.read_dir().map_or(true, |mut entries| entries.next().is_none());
        ensure!(
            is_empty || directory.join("lock").exists(),
            "`--output` must be empty or a run directory; {} contains other files",
            directory.display()
        );
        let lock =
            fs::create_dir_all(directory).and_then(|()| File::create(directory.join("lock")));
        let lock = lock.with_context(|| directory.display().to_string())?;
        lock.try_lock().map_err(|_| {
            anyhow!("run directory {} is locked by another trainer process", directory.display())
        })?;
        Ok(Self { config, directory: directory.into(), _lock: lock })
    }

    /// Output from other settings or data is moved to `superseded/`, never deleted, and is restored
    /// if the same inputs recur.
    pub(crate) fn open_stage(&self, name: &str, inputs: &impl Serialize) -> Result<Stage> {
        let (directory, key) =
            (self.directory.join(name), hash_value(&(self.config.seed, inputs))?);
        let get_superseded_path = |key: &str| {
            self.directory.join("superseded").join(format!("{}-{key}", name.replace('/', "-")))
        };
        let previous_key = fs::read_to_string(directory.join("key")).ok();
        if let Some(previous_key) = previous_key.filter(|previous_key| *previous_key != key) {
            eprintln!(
                "{name}: its settings or data have changed; moving it to {}",
                get_superseded_path(&previous_key).display()
            );
            fs::create_dir_all(self.directory.join("superseded"))?;
            fs::rename(&directory, get_superseded_path(&previous_key))?;
        }
        if !directory.exists() && get_superseded_path(&key).exists() {
            fs::rename(get_superseded_path(&key), &directory)?;
        }
        write_file(&directory.join("key"), |file| Ok(file.write_all(key.as_bytes())?))?;
        Ok(Stage { directory, key })
    }
}

impl Stage {
    /// The result of `compute`, which runs only if an earlier run has not finished it.
    pub(crate) fn load_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let path = self.directory.join(name).with_extension("json");
        if !path.exists() {
            write_json(&path, &compute()?)?;
        }
        read_json(&path)
    }
}

#[test]
fn superseded_stage_is_restored_when_its_settings_recur() {
    let directory = tempfile::tempdir().unwrap();
    let config = Config::parse("", directory.path()).unwrap();
    let run = Run::open(config.clone(), directory.path()).unwrap();
    let load_value = |setting: u8, value: u8| {
        run.open_stage("a/b", &setting).unwrap().load_or_compute("n", || Ok(value)).unwrap()
    };
    assert_eq!(
        [load_value(1, 10), load_value(1, 11), load_value(2, 12), load_value(1, 13)],
        [10, 10, 12, 10]
    );
    assert!(Run::open(config, directory.path()).is_err());
}
