//! The time of a playlist while another thread writes to the same library.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow};
use tunewhen::Library;
use tunewhen::playlist::Query;

use crate::stopwatch::Stopwatch;

const IDLE_RUNS: usize = 31;

/// `history` is a file to import, and `music_directory` has files that the library lacks.
pub fn time_playlists(
    stopwatch: &mut Stopwatch,
    library: &Library,
    history: &Path,
    music_directory: PathBuf,
) -> Result<()> {
    let query = Query { words: "running".into(), ..Query::default() };
    let time_playlist = || {
        let start_time = Instant::now();
        library.playlist(&query).map(|_| start_time.elapsed().as_secs_f64() * 1e3)
    };
    let idle_times_ms = (0..IDLE_RUNS).map(|_| time_playlist()).collect::<Result<_, _>>()?;
    stopwatch.record_median("Idle", idle_times_ms);

    let directories = [music_directory];
    let writes: [(&str, &(dyn Fn() -> tunewhen::Result<()> + Sync)); 3] = [
        ("During a scan on one thread", &|| {
            library.scan(&directories, Default::default()).map(drop)
        }),
        ("During an import", &|| library.importer()?.import_path(history).map(drop)),
        ("During an erase", &|| library.erase_profile(false)),
    ];
    for (name, write) in writes {
        let times_ms = thread::scope(|scope| {
            let (writer, mut times_ms) = (scope.spawn(write), Vec::new());
            while !writer.is_finished() {
                times_ms.push(time_playlist()?);
            }
            writer.join().map_err(|_| anyhow!("the writer panicked"))??;
            anyhow::Ok(times_ms)
        })?;
        stopwatch.record_median(name, times_ms);
    }
    Ok(())
}
