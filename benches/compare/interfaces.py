"""The same calls through Rust, the command line, Kotlin and Swift."""

import shutil
from functools import partial
from pathlib import Path

from library import create_linked_tracks
from timing import (
    Setup,
    compute_medians,
    format_number,
    format_table,
    measure_elapsed_ms,
    measure_median_ms,
    run,
    time_interleaved,
)

RUNS = 9
SHORT, LONG, WHOLE = "A 15 s MP3", "A 210 s MP3", "The same, whole"
LIVE, RESCAN = "A window, in 20 ms chunks", "Scanning 1,000 unchanged files"
PLAYLIST, IMPORT = "A playlist for a context", "Importing the plays"


def measure_section(setup: Setup) -> str:
    inputs = setup.get_path("inputs")
    directory = create_linked_tracks(inputs / "music/floor.mp3", 1_000, inputs / "scanned")
    run(setup.get_path("tunewhen"), "scan", directory, "--library", inputs / "scanned.db")
    rust = compute_medians([measure_rust_ms(setup, inputs) for _ in range(3)])
    native = {"Rust": rust, "CLI": measure_cli_ms(setup, inputs)}
    columns = {
        title: {name: format_number(ms) for name, ms in c.items()} for title, c in native.items()
    }
    for language in ("Kotlin", "Swift"):
        lines = run(*setup.commands[language]).splitlines()
        columns[language] = dict(line.split("\t") for line in lines if "\t" in line)
    rows = [[name, *(c.get(name, "") for c in columns.values())] for name in columns["Kotlin"]]
    return format_table(["ms", *columns], rows)


def measure_rust_ms(setup: Setup, inputs: Path) -> dict[str, float]:
    ms = partial(setup.measure_workload_ms, runs=RUNS)
    return setup.run_workload("library", inputs / "tracks.db", 100_000, runs=3) | {
        "Loading the model": ms("load"),
        SHORT: ms("tag", inputs / "music/floor.mp3"),
        LONG: ms("tag", inputs / "long.mp3"),
        WHOLE: ms("tag", inputs / "long.mp3", "--whole"),
        LIVE: ms("live", 60) / 20,
        RESCAN: ms("scan", inputs / "scanned.db", inputs / "scanned"),
    }


def measure_cli_ms(setup: Setup, inputs: Path) -> dict[str, float]:
    def command(*arguments: object, library: str = "tracks.db") -> None:
        run(setup.get_path("tunewhen"), *arguments, "--library", inputs / library)

    def listen() -> None:
        with (inputs / "long.pcm").open("rb") as pcm:
            run(setup.get_path("tunewhen"), "listen", "--raw", "s16le:48000:2", stdin=pcm)

    def measure_import_ms() -> float:
        command("profile", "erase", library="copy.db")
        return measure_elapsed_ms(
            partial(command, "import", inputs / "tracks.csv", library="copy.db")
        )

    shutil.copy(inputs / "tracks.db", inputs / "copy.db")
    ms = {
        PLAYLIST: measure_median_ms(partial(command, "playlist", "running"), RUNS),
        "Mixes": measure_median_ms(partial(command, "mixes"), RUNS),
        RESCAN: measure_median_ms(
            partial(command, "scan", inputs / "scanned", library="scanned.db"), RUNS
        ),
    }
    return ms | time_interleaved(
        {
            SHORT: partial(setup.measure_tag_ms, [inputs / "music/floor.mp3"]),
            LONG: partial(setup.measure_tag_ms, [inputs / "long.mp3"]),
            WHOLE: partial(setup.measure_tag_ms, [inputs / "long.mp3"], "--whole"),
            IMPORT: measure_import_ms,
            LIVE: lambda: measure_elapsed_ms(listen) / 20,
        }
    )
