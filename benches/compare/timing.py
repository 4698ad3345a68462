"""Runs programs, times them in interleaved rounds, and formats the results as Markdown."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import IO

Timer = Callable[[], float]
Row = list[str | float]


@dataclass
class Setup:
    """The programs and files from `cargo xtask bench`, by name, and a working directory."""

    commands: dict[str, list[str]]
    scratch: Path

    def get_path(self, name: str) -> Path:
        return Path(self.commands[name][0])

    def run_workload(self, *arguments: object, runs: int) -> dict[str, float]:
        return dict(json.loads(run(self.get_path("workload"), *arguments, "--runs", runs)))

    def measure_workload_ms(self, *arguments: object, runs: int) -> float:
        (time_ms,) = self.run_workload(*arguments, runs=runs).values()
        return time_ms

    def measure_tag_ms(self, paths: Sequence[Path], *options: object) -> float:
        command = [self.get_path("tunewhen"), "tag", "--json", "--threads", 1, *options, *paths]
        return measure_ms_per_input('"status":"ok"', len(paths), *command)


def run(*command: object, stdin: IO[bytes] | None = None) -> str:
    arguments = [str(argument) for argument in command]
    result = subprocess.run(arguments, stdin=stdin, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def measure_elapsed_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def measure_median_ms(work: Callable[[], object], runs: int) -> float:
    return median(measure_elapsed_ms(work) for _ in range(runs))


def measure_ms_per_input(expected: str, count: int, *command: object) -> float:
    """The program must print `expected` for each of its inputs, so that no failure is timed."""

    def work() -> None:
        output = run(*command)
        if output.count(expected) != count:
            message = f"{command[0]} must print {expected!r} {count} times"
            raise SystemExit(f"{message}; got {output.count(expected)}:\n{output}")

    return measure_elapsed_ms(work) / count


def compute_medians(rounds: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: median(results[name] for results in rounds) for name in rounds[0]}


def time_interleaved(timers: dict[str, Timer], rounds: int = 5) -> dict[str, float]:
    return compute_medians(
        [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    )


def format_number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 3 else 2}f}×"


def format_table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = (
        [cell if isinstance(cell, str) else format_number(cell) for cell in line] for line in lines
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
