"""The trainer's stages, on generated data. Each command reuses the earlier stages' output."""

from functools import partial

from library import format_scaling_table
from timing import Setup, measure_elapsed_ms, run

TRACKS = [160, 1_600]
STAGES = {
    "dataset": "Pairs from playlists",
    "als": "ALS",
    "train": "Features, training and the report",
    "run": "Quantising, checking and exporting",
}


def measure_section(setup: Setup) -> str:
    return format_scaling_table(
        "s, by tracks", TRACKS, [measure_stages_s(setup, tracks) for tracks in TRACKS]
    )


def measure_stages_s(setup: Setup, tracks: int) -> dict[str, float]:
    directory, trainer = setup.scratch / f"{tracks} generated", setup.get_path("trainer")
    run(trainer, "generate", directory, "--tracks", tracks, "--listeners", tracks * 5 // 2)
    config = directory / "config.toml"
    # Relaxed tolerances, so that neither size triggers fine-tuning or fails the export.
    config.write_text(
        config.read_text() + "[export]\nmax_auc_gap = 1.0\nmax_mean_score_gap = 1.0\n"
    )
    return {
        name: measure_elapsed_ms(partial(run, trainer, stage, config)) / 1e3
        for stage, name in STAGES.items()
    }
