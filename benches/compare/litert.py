"""LiteRT on the same network as an ONNX file, in each variant that could be its fastest."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx_runtime
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from onnx.numpy_helper import to_array
from onnx_runtime import Floats

# ONNX has channels second, and LiteRT last.
CHANNELS_LAST = [0, 2, 3, 1]
AXIS = {1: 3, 2: 1, 3: 2}


class Session:
    def __init__(self, model: bytes) -> None:
        self.interpreter = Interpreter(model_content=model, num_threads=1)
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]["index"]
        self.output = self.interpreter.get_output_details()[0]["index"]

    def run(self, window: Floats) -> Floats:
        self.interpreter.set_tensor(self.input, window.transpose(CHANNELS_LAST))
        self.interpreter.invoke()
        return np.ravel(self.interpreter.get_tensor(self.output))


def translate_node(node: onnx.NodeProto, inputs: list[tf.Tensor], use_pooling: bool) -> tf.Tensor:
    """With `use_pooling`, a maximum along one axis is computed by max pooling."""
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    axes, value = [AXIS[axis] for axis in attributes.get("axes", [])], inputs[0]
    match node.op_type:
        case "Add":
            return value + inputs[1]
        case "Mul":
            return value * inputs[1]
        case "Relu":
            return tf.nn.relu(value)
        case "Conv":
            top, left, bottom, right = attributes["pads"]
            weights = np.moveaxis(inputs[1], 0, 3)
            is_same = [top + bottom + 1, left + right + 1] == list(weights.shape[:2])
            padding = "SAME" if is_same else [[0, 0], [top, bottom], [left, right], [0, 0]]
            return tf.nn.bias_add(tf.nn.conv2d(value, weights, 1, padding), inputs[2])
        case "MaxPool":
            return tf.nn.max_pool2d(
                value, attributes["kernel_shape"], attributes["strides"], "VALID"
            )
        case "ReduceMax" if use_pooling and len(axes) == 1:
            extent = [value.shape[axis] if axis in axes else 1 for axis in (1, 2)]
            return tf.nn.max_pool2d(value, extent, 1, "VALID")
        case "ReduceMax":
            return tf.reduce_max(value, axes, keepdims=True)
        case "ReduceMean":
            return tf.reduce_mean(value, axes, keepdims=True)
        case "Concat":
            return tf.concat(inputs, 3)
        case "Gather":
            return tf.gather(value, inputs[1], axis=3)
        case "Pad":
            return tf.pad(value, np.reshape(inputs[1], (2, 4)).T[CHANNELS_LAST])
        case "Transpose":
            return tf.transpose(value, [0, 2, 1, 3])
        case "Flatten":
            return tf.reshape(tf.transpose(value, [0, 3, 1, 2]), [1, -1])
        case "Gemm":
            return tf.nn.bias_add(tf.matmul(value, inputs[1], transpose_b=True), inputs[2])
        case "Unsqueeze":
            return tf.reshape(value, [1, 1, 1, -1])
    raise SystemExit(f"`op_type` must be an operator with a LiteRT translation; got {node.op_type}")


def convert(graph: onnx.GraphProto, window: Floats, use_pooling: bool, variant: str) -> bytes:
    def network(mels: tf.Tensor) -> tf.Tensor:
        values = {onnx_runtime.INPUT: mels}
        for constant in graph.initializer:
            array = to_array(constant)
            values[constant.name] = array.transpose(CHANNELS_LAST) if array.ndim == 4 else array
        for node in graph.node:
            values[node.output[0]] = translate_node(
                node, [values[n] for n in node.input], use_pooling
            )
        return values[graph.output[0].name]

    sample = window.transpose(CHANNELS_LAST)
    function = tf.function(network, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec(sample.shape))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete])
    if variant != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if variant == "int8":
        converter.representative_dataset = lambda: [[sample]]
    return bytes(converter.convert())


def generate_variants(model: Path, scratch: Path) -> Iterator[tuple[str, Session, Floats]]:
    """Yield (precision, session, input). Fail unless f32 matches ONNX Runtime's result."""
    for path in onnx_runtime.create_layouts(model, scratch):
        graph, reference = onnx.load(path).graph, onnx_runtime.Session(path)
        window = reference.generate_noise()
        reduces = any(node.op_type == "ReduceMax" for node in graph.node)
        for use_pooling in {False, reduces}:
            for variant in ("f32", "int8", "int8, ranged as it runs"):
                session = Session(convert(graph, window, use_pooling, variant))
                if variant == "f32":
                    expected = reference.run(window)
                    np.testing.assert_allclose(session.run(window), expected, atol=1e-3)
                yield variant.partition(",")[0], session, window
