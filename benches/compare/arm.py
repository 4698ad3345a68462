"""aarch64 instructions and modelled cycles, compared with ONNX Runtime's aarch64 build."""

import budget
import onnx_runtime
from emulator import count_blocks, estimate_million_cycles, sum_million_instructions
from music import TRACK_S, encode, find_long_tracks
from timing import Row, Setup, format_ratio, format_table

# Each core's name in QEMU and in llvm-mca. The A76 and the N1 share a microarchitecture.
CORES = {
    "Cortex-A53": ("cortex-a53", "cortex-a53"),
    "Cortex-A55": ("cortex-a55", "cortex-a55"),
    "Cortex-A76, Neoverse N1": ("cortex-a76", "neoverse-n1"),
    "Neoverse N2": ("neoverse-n2", "neoverse-n2"),
}


def measure_section(setup: Setup) -> str:
    text = f"{measure_network(setup)}\n\n{measure_tracks(setup)}"
    budget.write_baseline(setup)
    return text


def measure_network(setup: Setup) -> str:
    variants = onnx_runtime.generate_variants(setup.get_path("pruned"), setup.scratch)
    paths, rows = [path for _, path in variants], []
    for name, (emulated, modelled) in CORES.items():
        tunewhen_blocks = count_blocks(setup, emulated, "network")
        peers = [count_blocks(setup, emulated, "onnx-runtime", path) for path in paths]
        row: Row = [name]
        for measure in (
            sum_million_instructions,
            lambda blocks, core=modelled: estimate_million_cycles(setup, blocks, core),
        ):
            tunewhen_value, best_peer_value = measure(tunewhen_blocks), min(map(measure, peers))
            row += [tunewhen_value, best_peer_value, format_ratio(best_peer_value / tunewhen_value)]
        rows.append(row)
    header = [
        "instructions",
        "ONNX Runtime instructions",
        "ratio",
        "cycles",
        "ONNX Runtime cycles",
        "ratio",
    ]
    return format_table(["One window, millions", *header], rows)


def measure_tracks(setup: Setup) -> str:
    source = find_long_tracks(setup.get_path("music"))[0]
    workloads: dict[str, list[object]] = {
        f"{TRACK_S} s of {name}": ["tag", encode(source, TRACK_S, name, setup.scratch)]
        for name in budget.FORMATS
    }
    workloads["Listening for 30 s"] = ["live", 30]
    rows: list[Row] = []
    for name, arguments in workloads.items():
        blocks = count_blocks(setup, "cortex-a55", *arguments)
        cycles = [
            estimate_million_cycles(setup, blocks, core) for core in ("cortex-a55", "neoverse-n1")
        ]
        rows.append([name, sum_million_instructions(blocks), *cycles])
    return format_table(["Millions", "instructions", "cycles, Cortex-A55", "Neoverse N1"], rows)
