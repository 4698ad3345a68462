"""Personal playlists, the radio and mixes, by the size of the library and its history."""

from library import format_scaling_table
from storage import measure_command
from timing import Setup, compute_medians, format_table

TRACK_COUNTS = [1_000, 10_000, 100_000]
ROUND_COUNT = 3
RUN_COUNT = 9


def measure_section(setup: Setup) -> str:
    paths = {count: setup.scratch / f"personal-{count}.db" for count in TRACK_COUNTS}
    rounds = [
        [
            setup.run_workload("personal", path, count, runs=RUN_COUNT)
            for count, path in paths.items()
        ]
        for _ in range(ROUND_COUNT)
    ]
    columns = [compute_medians(results) for results in zip(*rounds, strict=True)]
    library = paths[TRACK_COUNTS[-1]]
    commands = [
        measure_command(setup, f"`tunewhen {command}`", *command.split(), "--library", library)
        for command in ["playlist running", "mixes"]
    ]
    heading = [f"A process, on {TRACK_COUNTS[-1]:,} tracks", "s", "CPU s", "peak MB"]
    scaling = format_scaling_table("ms, by tracks", TRACK_COUNTS, columns)
    return f"{scaling}\n\n{format_table(heading, commands)}"
