"""Short and long audio, from files and live."""

import os
import subprocess
from functools import partial
from pathlib import Path

from music import FORMATS, encode, find_long_tracks, loop_track, run_ffmpeg
from timing import Row, Setup, Timer, format_ratio, format_table, run, time_interleaved

HEADER = ["ms", "30 s", "4 min", "2 h", "4 min `--whole`", "decoding it alone", "2 h `--whole`"]


def measure_section(setup: Setup) -> str:
    source = find_long_tracks(setup.get_path("music"))[0]
    rows = [measure_format(setup, source, name) for name in FORMATS]
    return f"{format_table([*HEADER, 'ratio to 12 min'], rows)}\n\n{measure_live_stream(setup, source)}"


def measure_format(setup: Setup, source: Path, name: str) -> Row:
    clip, track = (encode(source, seconds, name, setup.scratch) for seconds in (30, 240))
    tenth, long = (loop_track(track, seconds, name) for seconds in (720, 7200))
    os.sync()
    timers: dict[str, Timer] = {
        path.name: partial(setup.measure_tag_ms, [path]) for path in (clip, track, long)
    }
    timers["whole"] = partial(setup.measure_tag_ms, [track], "--whole")
    timers["decoding"] = partial(setup.measure_workload_ms, "decode", track, runs=1)
    median_times_ms = time_interleaved(timers, 3).values()
    tenth_ms, long_ms = (setup.measure_tag_ms([path], "--whole") for path in (tenth, long))
    long.unlink()
    return [name, *median_times_ms, long_ms, format_ratio(long_ms / tenth_ms)]


def measure_live_stream(setup: Setup, source: Path) -> str:
    minute = run_ffmpeg(source, 60, "-ar 48000 -ac 2 -f s16le", setup.scratch / "minute.pcm")
    report, rows = setup.scratch / "usage", []
    for minutes in (30, 300):
        with subprocess.Popen(["cat", *[minute] * minutes], stdout=subprocess.PIPE) as producer:
            listen = [setup.get_path("tunewhen"), "listen", "--json", "--raw", "s16le:48000:2"]
            output = run("time", "-f", "%U %S %M", "-o", report, *listen, stdin=producer.stdout)
        user_s, system_s, peak_kib = map(float, report.read_text().split())
        cpu_fraction = (user_s + system_s) / 60 / minutes
        result_interval_s = 60 * minutes / output.count("\n")
        memory = f"{peak_kib * 1024 / 1e6:.1f} MB"
        rows.append((f"{minutes} min", f"{cpu_fraction:.3%}", memory, f"{result_interval_s:.2f} s"))
    return format_table(
        ["`listen`, 48 kHz stereo", "of a core", "peak memory", "a result every"], rows
    )
