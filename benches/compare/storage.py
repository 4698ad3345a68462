"""The largest history that a file may hold, and playlists during writes."""

import random
import shutil
from pathlib import Path

from library import create_linked_tracks
from timing import Row, Setup, format_ratio, format_table, run

TRACK_COUNT = 100_000
PLAY_COUNT = 2_999_999
SCANNED_FILE_COUNT = 300


def write_history(path: Path) -> Path:
    """Names the tracks of the synthetic library, some far more often than others."""
    generator = random.Random(1)
    with path.open("w") as file:
        file.write("uts,artist,album,track\n")
        for play in range(PLAY_COUNT):
            number = int(generator.random() ** 3 * TRACK_COUNT)
            time_s = 1_000_000_000 + 240 * play
            file.write(f"{time_s},Artist {number // 4},Album {number // 12},Song {number}\n")
    return path


def measure_command(setup: Setup, name: str, *arguments: object) -> Row:
    report = setup.scratch / "time"
    run("time", "-f", "%e %U %S %M", "-o", report, setup.get_path("tunewhen"), *arguments)
    elapsed_s, user_s, system_s, peak_kib = map(float, report.read_text().split())
    return [name, elapsed_s, user_s + system_s, peak_kib * 1024 / 1e6]


def measure_section(setup: Setup) -> str:
    library, history = setup.scratch / "storage.db", write_history(setup.scratch / "history.csv")
    setup.run_workload("library", library, TRACK_COUNT, runs=0)
    commands = [
        measure_command(setup, "`import`", "import", history, "--library", library),
        measure_command(setup, "`profile erase`", "profile", "erase", "--library", library),
    ]
    # Restores the usual history.
    setup.run_workload("library", library, TRACK_COUNT, runs=0)
    track = Path(shutil.copy("samples/floor.mp3", setup.scratch))
    music = create_linked_tracks(track, SCANNED_FILE_COUNT, setup.scratch / "music")
    times_ms = setup.run_workload("contention", library, history, music, runs=1)
    playlists: list[Row] = [
        [name, ms, format_ratio(ms / times_ms["Idle"])] for name, ms in times_ms.items()
    ]
    return "\n\n".join(
        [
            format_table([f"{PLAY_COUNT:,} plays", "s", "CPU s", "peak MB"], commands),
            format_table(["A playlist", "ms", "ratio to idle"], playlists),
        ]
    )
