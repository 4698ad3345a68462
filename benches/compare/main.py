"""Measure sections of docs/performance.md, and write them there. Run by `cargo xtask bench`.

Usage: main.py SCRATCH SECTION... < COMMANDS_AS_JSON

The section `budget` writes nothing, and fails if the hot path has grown.
"""

import importlib
import json
import os
import re
import sys
from pathlib import Path

import budget
from timing import Setup

OUTPUT_PATH = Path("docs/performance.md")
# The first is not timed, and the others use threads.
UNPINNED_SECTIONS = {"arm", "trainer", "interfaces", "storage"}


def describe_processor() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    if "model name" not in fields:
        return f"CPU part {fields['CPU part']}"
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def run_section(name: str, setup: Setup) -> str:
    cores = os.sched_getaffinity(0)
    # bliss starts threads of its own. Children inherit this, and so share one core.
    os.sched_setaffinity(0, cores if name in UNPINNED_SECTIONS else {max(cores)})
    # Imported lazily, because some sections need large packages.
    text: str = importlib.import_module(name).measure_section(setup)
    os.sched_setaffinity(0, cores)
    return text if name == "arm" else f"{text}\n\nOn {describe_processor()}."


def main(scratch: str, *sections: str) -> None:
    setup = Setup(json.load(sys.stdin), Path(scratch))
    for name in sections:
        if name == "budget":
            budget.check_baseline(setup)
            continue
        text = run_section(name, setup)
        print(f"\n{text}", flush=True)
        before, _, after = re.split(
            f"(?s)(?<=<!-- {name} -->)(.*)(?=<!-- /{name} -->)", OUTPUT_PATH.read_text()
        )
        OUTPUT_PATH.write_text(f"{before}\n\n{text}\n\n{after}")


if __name__ == "__main__":
    main(*sys.argv[1:])
