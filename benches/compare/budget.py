"""Checks the hot path's aarch64 instruction counts, which are independent of system load."""

import json
from pathlib import Path

from emulator import count_blocks, sum_million_instructions
from music import encode
from timing import Setup

FORMATS = ["MP3", "FLAC", "AAC", "Vorbis", "Opus"]
BASELINE_PATH = Path("benches/instructions.json")
# The counts vary slightly between versions of the compiler and the encoders.
TOLERANCE = 0.05


def measure_instruction_counts(setup: Setup) -> dict[str, float]:
    workloads: dict[str, tuple[object, ...]] = {}
    for core in ("cortex-a53", "cortex-a55", "neoverse-n2"):
        workloads[f"A window of the network, as {core}"] = (core, "network")
    for name in FORMATS:
        track = encode(Path("samples/floor.mp3"), 120, name, setup.scratch)
        workloads[f"Two minutes of {name}"] = ("cortex-a55", "tag", track)
    workloads["Listening for 30 s"] = ("cortex-a55", "live", 30)
    return {
        name: round(sum_million_instructions(count_blocks(setup, str(core), *arguments)), 2)
        for name, (core, *arguments) in workloads.items()
    }


def write_baseline(setup: Setup) -> None:
    BASELINE_PATH.write_text(json.dumps(measure_instruction_counts(setup), indent=2) + "\n")


def check_baseline(setup: Setup) -> None:
    baseline, measured = json.loads(BASELINE_PATH.read_text()), measure_instruction_counts(setup)
    for name, millions in measured.items():
        print(f"{name}: {millions} million instructions, {millions / baseline[name] - 1:+.1%}")
    regressions = [
        name for name, millions in measured.items() if millions > (1 + TOLERANCE) * baseline[name]
    ]
    if regressions:
        advice = "If the increase is intended, `cargo xtask bench arm` records the new counts."
        expected = f"Instruction counts must be at most {TOLERANCE:.0%} above {BASELINE_PATH}"
        actual = "; ".join(f"{name}: {measured[name]} million" for name in regressions)
        raise SystemExit(f"{expected}; got {actual}. {advice}")
