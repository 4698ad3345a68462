"""ONNX Runtime on a network, in each variant that could be its fastest."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx.numpy_helper import from_array, to_array
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from onnxruntime.quantization.shape_inference import quant_pre_process

Floats = NDArray[np.float32]

INPUT = "input0"
INT8_VARIANTS = {
    "QDQ": {"quant_format": QuantFormat.QDQ, "activation_type": QuantType.QUInt8},
    "QDQ, signed": {"quant_format": QuantFormat.QDQ, "activation_type": QuantType.QInt8},
    "operators": {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
    "convolutions only": {
        "quant_format": QuantFormat.QOperator,
        "activation_type": QuantType.QUInt8,
        "op_types_to_quantize": ["Conv", "MaxPool", "Gemm"],
    },
}


class Calibration:
    def __init__(self, window: Floats) -> None:
        self.feeds = iter([{INPUT: window}])

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.feeds, None)


class Session:
    def __init__(self, model: Path, level: str = "ORT_ENABLE_ALL") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        self.session = onnxruntime.InferenceSession(model, options)

    def run(self, window: Floats) -> Floats:
        return np.ravel(self.session.run(None, {INPUT: window})[0])

    def generate_noise(self) -> Floats:
        shape: list[int] = self.session.get_inputs()[0].shape
        return np.random.default_rng(1).random(shape, np.float32)


def transpose_model(model: onnx.ModelProto) -> onnx.ModelProto:
    """Swap bands and time. The flattened input of a dense layer is swapped back."""
    graph = model.graph
    for constant in graph.initializer:
        if len(constant.dims) == 4:
            constant.CopyFrom(from_array(to_array(constant).swapaxes(2, 3), constant.name))
    for index, node in reversed(list(enumerate(graph.node))):
        for attribute in node.attribute:
            values = list(attribute.ints)
            if attribute.name == "axes":
                attribute.ints[:] = sorted(5 - axis for axis in values)
            elif attribute.name in ("pads", "kernel_shape", "strides"):
                attribute.ints[:] = [values[position ^ 1] for position in range(len(values))]
        if node.op_type == "Flatten":
            source, node.input[0] = node.input[0], f"{node.input[0]} swapped"
            swap = onnx.helper.make_node("Transpose", [source], node.input[:1], perm=[0, 1, 3, 2])
            graph.node.insert(index, swap)
    *_, first, second = graph.input[0].type.tensor_type.shape.dim
    first.dim_value, second.dim_value = second.dim_value, first.dim_value
    return model


def create_layouts(model: Path, scratch: Path) -> list[Path]:
    """Fail unless both give the same result."""
    other = scratch / f"{model.stem}, transposed.onnx"
    onnx.save(transpose_model(onnx.load(model)), other)
    original = Session(model)
    window = original.generate_noise()
    result = Session(other).run(window.swapaxes(2, 3).copy())
    np.testing.assert_allclose(result, original.run(window), atol=1e-3)
    return [model, other]


def generate_variants(model: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Yield (precision, path), where the precision is f32 or int8."""
    for path in create_layouts(model, scratch):
        yield "f32", path
        prepared = scratch / "prepared.onnx"
        quant_pre_process(path, prepared, skip_symbolic_shape=True)
        for name, variant in INT8_VARIANTS.items():
            quantised = scratch / f"{path.stem}, {name}.onnx"
            calibration = Calibration(Session(path).generate_noise())
            quantize_static(prepared, quantised, calibration, per_channel=True, **variant)
            yield "int8", quantised
