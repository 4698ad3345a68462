"""Dump a musicnn checkpoint, and its own graph's outputs on some audio, as safetensors.

Usage: dump_musicnn.py MSD|MTT OUTPUT AUDIO...
"""

import ast
import importlib.metadata
import shutil
import sys
import tempfile
from pathlib import Path

import librosa
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from safetensors.numpy import save_file

Floats = NDArray[np.float32]

PACKAGE = Path(str(importlib.metadata.distribution("musicnn").locate_file("musicnn")))
VARIANT = sys.argv[1]
CHECKPOINT = PACKAGE / f"{VARIANT}_musicnn"
WINDOW_FRAMES = 187
MELS_NODE = "model/Placeholder"
TRAINING_NODE = "model/Placeholder_2"
OUTPUT_NODES = ["model/batch_normalization_10/batchnorm/add_1", "model/Sigmoid"]


def read_tag_names() -> list[str]:
    """Read the labels without importing the package, which needs TensorFlow 1."""
    lines = (PACKAGE / "configuration.py").read_text().splitlines()
    assignment = next(line for line in lines if line.startswith(f"{VARIANT}_LABELS"))
    return list(ast.literal_eval(assignment.partition("=")[2].strip()))


def read_variables() -> dict[str, Floats]:
    """Read the checkpoint through a copy, since TensorFlow needs its files to have a stem."""
    with tempfile.TemporaryDirectory() as directory:
        prefix = str(Path(directory) / "model")
        for suffix in (".index", ".data-00000-of-00001"):
            shutil.copy(CHECKPOINT / suffix, prefix + suffix)
        reader = tf.train.load_checkpoint(prefix)
        names = reader.get_variable_to_shape_map()
        return {
            name: reader.get_tensor(name) for name in names if "/" in name and "Adam" not in name
        }


def compute_mel_window(path: str) -> Floats:
    audio, rate = librosa.load(path, sr=16000, duration=14)
    audio = audio[-4 * 16000 :]
    power = librosa.feature.melspectrogram(y=audio, sr=rate, n_fft=512, hop_length=256, n_mels=96)
    return np.asarray(np.log10(1 + 10000 * power.T[:WINDOW_FRAMES]), dtype=np.float32)


def run_original_graph(variables: dict[str, Floats], mels: Floats) -> list[Floats]:
    saved = tf.compat.v1.MetaGraphDef.FromString((CHECKPOINT / ".meta").read_bytes())
    for node in saved.graph_def.node:
        # TensorFlow 2 rejects some of the shapes that TensorFlow 1 recorded.
        node.attr.pop("_output_shapes", None)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(saved.graph_def, name="")
        feeds: dict[str, object] = {f"{name}/read:0": value for name, value in variables.items()}
        feeds |= {f"{MELS_NODE}:0": mels, f"{TRAINING_NODE}:0": False}
        return list(session.run([f"{name}:0" for name in OUTPUT_NODES], feeds))


def main(output: str, *audio_paths: str) -> None:
    variables = read_variables()
    mels = np.stack([compute_mel_window(path) for path in audio_paths])
    embeddings, tags = run_original_graph(variables, mels)
    reference = {"reference/mels": mels, "reference/embeddings": embeddings, "reference/tags": tags}
    tensors = {name: np.ascontiguousarray(value) for name, value in (variables | reference).items()}
    save_file(tensors, output, metadata={"tags": "\n".join(read_tag_names())})


if __name__ == "__main__":
    main(*sys.argv[2:])
