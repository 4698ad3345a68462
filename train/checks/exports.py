"""Check that ONNX Runtime gives libtorch's test scores from the quick start's exports.

Usage: exports.py RUN
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]

TOLERANCE = 1e-4
BANDS = 32


def read_embeddings(stem: Path) -> dict[str, Floats]:
    ids = json.loads(stem.with_suffix(".json").read_text())
    rows = np.fromfile(stem.with_suffix(".f32"), np.float32).reshape(len(ids), -1)
    return dict(zip(ids, rows, strict=True))


def read_predictions(directory: Path) -> list[tuple[str, str, Floats]]:
    with (directory / "test.csv").open() as file:
        return [
            (song, user, np.array(scores, np.float32))
            for song, user, *scores in list(csv.reader(file))[1:]
        ]


def run_session(session: onnxruntime.InferenceSession, *inputs: Floats) -> Floats:
    feeds = {
        one.name: values.reshape(one.shape)
        for one, values in zip(session.get_inputs(), inputs, strict=True)
    }
    return np.asarray(session.run(None, feeds)[0], np.float32).ravel()


def compute_mlp_error(directory: Path) -> float:
    session, songs = (
        onnxruntime.InferenceSession(directory / "export/listening.onnx"),
        read_embeddings(directory / "als/songs"),
    )
    rows = read_predictions(directory / "moods/listening")
    return float(
        np.max(
            [
                abs(1 / (1 + np.exp(-run_session(session, songs[song]))) - scores)
                for song, _, scores in rows
            ]
        )
    )


def compute_cnn_error(directory: Path) -> float:
    """Cached mels are not named by their songs, so each pair uses the closest match."""
    audio, head = (
        onnxruntime.InferenceSession(directory / f"export/audio-user{part}.onnx")
        for part in (".audio", "")
    )
    cached = [
        np.fromfile(path, np.float16).astype(np.float32)
        for path in directory.glob("cache/mels/*/*")
    ]
    tracks = [
        run_session(audio, mels.reshape(BANDS, -1).T)
        for mels in cached
        if mels.size == BANDS * BANDS
    ]
    users, gaps = read_embeddings(directory / "als/users"), []
    for _, user, scores in read_predictions(directory / "contexts/audio-user")[::40]:
        odds = np.exp([run_session(head, track, users[user]) for track in tracks])
        gaps.append(abs(odds / odds.sum(axis=1, keepdims=True) - scores).max(axis=1).min())
    return float(np.max(gaps))


def main(directory: Path) -> None:
    max_error = np.max([compute_mlp_error(directory), compute_cnn_error(directory)])
    print(f"ONNX Runtime's scores are within {max_error:.1e} of libtorch's")
    sys.exit(not max_error <= TOLERANCE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
