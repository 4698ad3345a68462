"""The two audio networks, compared with other runtimes and the core's peak throughput."""

import json
import math
from functools import partial
from importlib.metadata import version
from pathlib import Path

import litert
import numpy as np
import onnx
import onnx_runtime
from safetensors.numpy import load_file
from timing import (
    Setup,
    Timer,
    format_ratio,
    format_table,
    measure_median_ms,
    run,
    time_interleaved,
)

RUNS = 15
# The paper's settings, trained only far enough to be exported.
PAPER_CONFIG = """
preset = "contexts"
base = "open"
data = { playlists = ["playlists.csv"], audio = "audio", tracks = "tracks.csv" }
dataset.contexts = ["gym", "night", "relax", "work"]
contexts = { models = ["audio"], training.epochs = 1 }
export = { max_auc_gap = 1.0, calibration_tracks = 8 }
"""


def measure_section(setup: Setup) -> str:
    dump = load_file(setup.get_path("reference"))
    embedding = onnx_runtime.Session(setup.get_path("pruned")).run(dump["reference/mels"][:1, None])
    np.testing.assert_allclose(embedding, dump["reference/embeddings"][0], atol=1e-3)

    export = train_paper_cnn(setup)
    columns = [
        measure_model(setup, setup.get_path("pruned")),
        measure_model(setup, export / "audio.audio.onnx", "--model", export / "audio.twb"),
    ]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return format_table(["One window, ms", "the default network", "the paper's 646×96 CNN"], rows)


def train_paper_cnn(setup: Setup) -> Path:
    directory, trainer = setup.scratch / "paper", setup.get_path("trainer")
    run(trainer, "generate", directory, "--tracks", 64, "--listeners", 200, "--seconds", 31)
    (directory / "paper.toml").write_text(PAPER_CONFIG)
    run(trainer, "run", directory / "paper.toml")
    return directory / "paper.run/export"


def count_products(model: Path) -> int:
    graph = onnx.shape_inference.infer_shapes(onnx.load(model)).graph
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    weights = {constant.name: math.prod(constant.dims) for constant in graph.initializer}
    return sum(
        weights[node.input[1]] * math.prod(dim.dim_value for dim in shapes[node.output[0]][2:])
        for node in graph.node
        if node.op_type in ("Conv", "Gemm")
    )


def select_fastest_peers(model: Path, scratch: Path) -> dict[str, Timer]:
    """Select each runtime's fastest variant in f32 and in int8."""
    fastest: dict[str, tuple[float, Timer]] = {}

    def keep_if_fastest(name: str, work: partial[onnx_runtime.Floats]) -> None:
        timer = partial(measure_median_ms, work, RUNS)
        time_ms = timer()
        if name not in fastest or time_ms < fastest[name][0]:
            fastest[name] = (time_ms, timer)

    for precision, path in onnx_runtime.generate_variants(model, scratch):
        for level in ("ORT_ENABLE_ALL", "ORT_ENABLE_EXTENDED"):
            session = onnx_runtime.Session(path, level)
            name = f"ONNX Runtime {version('onnxruntime')}, {precision}"
            keep_if_fastest(name, partial(session.run, session.generate_noise()))
    for precision, interpreter, window in litert.generate_variants(model, scratch):
        keep_if_fastest(
            f"LiteRT {version('ai-edge-litert')}, {precision}", partial(interpreter.run, window)
        )
    return {name: timer for name, (_, timer) in fastest.items()}


def measure_model(setup: Setup, model: Path, *options: object) -> dict[str, str | float]:
    peers = select_fastest_peers(model, setup.scratch)
    kernels = json.loads(run(setup.get_path("workload"), "kernels"))
    tunewhen_timers: dict[str, Timer] = {
        f"tunewhen, `{kernel}`": partial(
            setup.measure_workload_ms, "network", "--kernel", kernel, *options, runs=RUNS
        )
        for kernel in kernels
        if kernel != "reference"
    }
    ms = time_interleaved(
        tunewhen_timers | peers | {"peak": partial(setup.measure_workload_ms, "peak", runs=RUNS)}, 7
    )
    billion_ms, tunewhen_ms = ms.pop("peak"), next(iter(ms.values()))
    return {
        **ms,
        "Fastest peer ÷ tunewhen": format_ratio(min(ms[name] for name in peers) / tunewhen_ms),
        "Million products": count_products(model) / 1e6,
        "The core's int8 peak, million a ms": 1e3 / billion_ms,
        "tunewhen's share of it": f"{count_products(model) / 1e9 * billion_ms / tunewhen_ms:.0%}",
    }
