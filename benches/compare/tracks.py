"""End-to-end tagging of a file, compared with other tools."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import librosa
import matplotlib.pyplot as plt
import numpy as np
import onnx_runtime
from music import FORMATS, TRACK_S, encode, find_long_tracks
from timing import (
    Row,
    Setup,
    Timer,
    format_number,
    format_ratio,
    format_table,
    measure_elapsed_ms,
    measure_ms_per_input,
    run,
    time_interleaved,
)

CHART = Path("docs/performance.svg")
BLISS_BUILDS = ["bliss-symphonia", "bliss-ffmpeg"]
WINDOW_FRAMES = 187


def measure_section(setup: Setup) -> str:
    sources = find_long_tracks(setup.get_path("music"))
    tracks = {
        name: [encode(source, TRACK_S, name, setup.scratch) for source in sources]
        for name in FORMATS
    }
    clip = encode(sources[0], 30, "MP3", setup.scratch)
    # Flush the encoded files, so that writeback does not disturb the first timings.
    os.sync()
    parts = [
        compare_with_bliss(setup, tracks),
        f"![The same times, as bars]({CHART.name})",
        compare_with_librosa(setup, tracks["MP3"]),
        measure_footprint(setup, tracks["MP3"], clip),
    ]
    return "\n\n".join(parts)


def compare_with_bliss(setup: Setup, tracks: dict[str, list[Path]]) -> str:
    rows: list[Row] = []
    pairs_ms = {}
    for name, paths in tracks.items():
        timers: dict[str, Timer] = {"ours": partial(setup.measure_tag_ms, paths)}
        # bliss-audio's Symphonia build cannot decode Opus or ALAC.
        for build in BLISS_BUILDS[1:] if name in ("Opus", "ALAC") else BLISS_BUILDS:
            timers[build] = partial(
                measure_ms_per_input, "Tempo", len(paths), setup.get_path(build), *paths
            )
        ms = time_interleaved(timers, 3)
        tunewhen_ms = ms.pop("ours")
        pairs_ms[name] = (tunewhen_ms, min(ms.values()))
        peers: Row = [ms.get(build, "") for build in BLISS_BUILDS]
        rows.append([name, tunewhen_ms, *peers, format_ratio(min(ms.values()) / tunewhen_ms)])
    draw_chart(pairs_ms)
    header = [f"{TRACK_S} s, ms", "tunewhen", "bliss-audio on Symphonia", "on ffmpeg"]
    return format_table([*header, "fastest peer ÷ tunewhen"], rows)


def draw_chart(pairs_ms: dict[str, tuple[float, float]]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tunewhen"})
    _, axes = plt.subplots(figsize=(7, 4.5), layout="constrained")
    positions = np.arange(len(pairs_ms))
    series = [("tunewhen", "#0072b2"), ("bliss-audio, its faster build", "#b0b0b0")]
    for index, (label, colour) in enumerate(series):
        values = [pair[index] for pair in pairs_ms.values()]
        bars = axes.barh(positions + 0.4 * index - 0.2, values, 0.4, label=label, color=colour)
        axes.bar_label(bars, [format_number(value) for value in values], padding=3)
    axes.set_yticks(positions, list(pairs_ms))
    axes.set_xlabel(f"ms for a {TRACK_S} s track, on one core")
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.legend(loc="outside upper center", ncols=2, frameon=False)
    plt.savefig(CHART, metadata={"Date": None})


def measure_librosa_ms(network: onnx_runtime.Session, paths: Sequence[Path]) -> float:
    def tag(path: Path) -> None:
        audio, rate = librosa.load(path, sr=16000)
        power = librosa.feature.melspectrogram(
            y=audio, sr=rate, n_fft=512, hop_length=256, n_mels=96
        )
        mels = np.log10(1 + 10000 * power.T, dtype=np.float32)
        for start in range(0, len(mels) - WINDOW_FRAMES + 1, WINDOW_FRAMES):
            network.run(mels[None, None, start : start + WINDOW_FRAMES])

    return sum(measure_elapsed_ms(partial(tag, path)) for path in paths) / len(paths)


def compare_with_librosa(setup: Setup, paths: list[Path]) -> str:
    timers: dict[str, Timer] = {
        "tunewhen": partial(setup.measure_tag_ms, paths),
        "tunewhen `--whole`": partial(setup.measure_tag_ms, paths, "--whole"),
    }
    for variant in ("published", "pruned"):
        network = onnx_runtime.Session(setup.get_path(variant))
        # The first call compiles parts of librosa.
        measure_librosa_ms(network, paths[:1])
        timers[f"librosa, and musicnn in ONNX Runtime, {variant}"] = partial(
            measure_librosa_ms, network, paths
        )
    ms = time_interleaved(timers, 3)
    rows = [(name, value, format_ratio(value / ms["tunewhen"])) for name, value in ms.items()]
    return format_table(["The MP3s", "ms", "ratio to tunewhen"], rows)


def get_bytes_read() -> int:
    """The bytes read by this process and its terminated children."""
    return int(Path("/proc/self/io").read_text().split()[1])


def measure_footprint(setup: Setup, paths: list[Path], clip: Path) -> str:
    report, before = setup.scratch / "peak", get_bytes_read()
    run("time", "-f", "%M", "-o", report, setup.get_path("tunewhen"), "tag", "--threads", 1, *paths)
    fraction = (get_bytes_read() - before) / sum(path.stat().st_size for path in paths)
    timers: dict[str, Timer] = {
        "warm": partial(setup.measure_workload_ms, "tag", clip, runs=5),
        "cold": partial(setup.measure_tag_ms, [clip]),
    }
    ms = time_interleaved(timers, 9)
    rows = [
        ("Bytes read from the MP3s", f"{fraction:.1%}"),
        ("Peak memory of `tag`", f"{int(report.read_text()) * 1024 / 1e6:.1f} MB"),
        ("A 30 s MP3, warm", f"{format_number(ms['warm'])} ms"),
        ("The same, from process start to exit", f"{format_number(ms['cold'])} ms"),
    ]
    return format_table(["", ""], rows)
