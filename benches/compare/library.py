"""Scaling with the size of libraries, histories and directories."""

import os
from functools import partial
from itertools import pairwise
from pathlib import Path

from music import encode, run_ffmpeg
from timing import (
    Row,
    Setup,
    Timer,
    compute_medians,
    format_ratio,
    format_table,
    measure_elapsed_ms,
    run,
    time_interleaved,
)

TRACKS = [1_000, 10_000, 100_000, 1_000_000]
ROUNDS = 3
ALBUM_TRACKS = 12
FILES = [300, 3_000]


def format_scaling_table(title: str, sizes: list[int], columns: list[dict[str, float]]) -> str:
    """Each size is ten times the one before."""
    rows: list[Row] = []
    for name in columns[0]:
        values = [column[name] for column in columns]
        worst = max(larger / smaller for smaller, larger in pairwise(values))
        rows.append([name, *values, format_ratio(worst)])
    return format_table([title, *(f"{size:,}" for size in sizes), "largest 10× ratio"], rows)


def measure_section(setup: Setup) -> str:
    rounds = [[measure_queries_ms(setup, tracks) for tracks in TRACKS] for _ in range(ROUNDS)]
    columns = [compute_medians(results) for results in zip(*rounds, strict=True)]
    queries = format_scaling_table("ms, by tracks", TRACKS, columns)
    scans = format_scaling_table("ms, by files", FILES, [measure_scans_ms(setup, n) for n in FILES])
    return f"{queries}\n\n{scans}"


def measure_queries_ms(setup: Setup, tracks: int) -> dict[str, float]:
    path = setup.scratch / f"{tracks}.db"
    ms = setup.run_workload("library", path, tracks, runs=1)
    command = [setup.get_path("tunewhen"), "playlist", "running", "--library", path]
    return ms | {"The process `tunewhen playlist`": measure_elapsed_ms(partial(run, *command))}


def create_linked_tracks(track: Path, count: int, directory: Path) -> Path:
    for number in range(count):
        link = directory / str(number // ALBUM_TRACKS) / f"{number}{track.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        os.link(track, link)
    return directory


def create_cue_albums(track: Path, tracks: int, directory: Path) -> Path:
    album = run_ffmpeg(track, 4 * ALBUM_TRACKS, "", directory.with_suffix(".flac"))
    entries = (f"TRACK {n + 1} AUDIO\nINDEX 01 00:{4 * n:02}:00\n" for n in range(ALBUM_TRACKS))
    index = "".join(entries)
    create_linked_tracks(album, tracks // ALBUM_TRACKS, directory)
    for path in list(directory.rglob("*.flac")):
        path.with_suffix(".cue").write_text(f'FILE "{path.name}" WAVE\n{index}')
    return directory


def measure_scans_ms(setup: Setup, files: int) -> dict[str, float]:
    track = encode(Path("samples/floor.mp3"), 4, "MP3", setup.scratch)
    directory = create_linked_tracks(track, files, setup.scratch / f"{files} files")
    scan = partial(
        run, setup.get_path("tunewhen"), "scan", directory, "--library", f"{directory}.db"
    )
    first = {
        "`scan`, of 4 s clips": measure_elapsed_ms(scan),
        "`tag`, of the same": files * setup.measure_tag_ms(sorted(directory.rglob("*.mp3"))),
    }
    find = partial(run, "find", directory, "-type", "f", "-printf", "%s")
    albums = create_cue_albums(track, files, setup.scratch / f"{files} in albums")
    scan_albums = partial(
        run, setup.get_path("tunewhen"), "scan", albums, "--library", f"{albums}.db"
    )
    scan_albums()
    timers: dict[str, Timer] = {
        "`scan`, with nothing changed": partial(measure_elapsed_ms, scan),
        "The same, as tracks of CUE sheets": partial(measure_elapsed_ms, scan_albums),
        "`find`, with sizes": partial(measure_elapsed_ms, find),
    }
    return first | time_interleaved(timers, 9)
