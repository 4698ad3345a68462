"""Check `tunewhen-train score` against scikit-learn, with ties and empty classes.

Usage: metrics.py TRAINER
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

TOLERANCE = 1e-6
CASES = 60


def compute_classification_metrics(truth: Ints, predicted: Ints) -> dict[str, float]:
    """Means over the labels."""
    scorers = {
        "recall": metrics.recall_score,
        "precision": metrics.precision_score,
        "f1": metrics.f1_score,
    }
    pairs = list(zip(truth.T, predicted.T, strict=True))
    return {
        name: float(np.mean([score(t, p, zero_division=0) for t, p in pairs]))
        for name, score in scorers.items()
    }


def compute_label_metrics(truth: Ints, scores: Floats, predicted: Ints) -> dict[str, float]:
    aucs = [metrics.roc_auc_score(t, s) for t, s in zip(truth.T, scores.T, strict=True)]
    return {
        "auc": float(np.mean(np.nan_to_num(aucs))),
        **compute_classification_metrics(truth, predicted),
    }


def compute_user_metrics(truth: Ints, best: Ints, users: Ints) -> dict[str, float]:
    figures = []
    for user in np.unique(users[truth.any(axis=1)]):
        rows = users == user
        own = truth[rows].any(axis=0)
        t, p = truth[rows][:, own], best[rows][:, own]
        figures.append(
            {
                "accuracy": metrics.accuracy_score(t.ravel(), p.ravel()),
                **compute_classification_metrics(t, p),
            }
        )
    return {name: float(np.mean([user[name] for user in figures])) for name in figures[0]}


def compute_expected_metrics(
    pairs: Ints, truth: Ints, scores: Floats, threshold: float
) -> dict[str, dict[str, float]]:
    songs, users = pairs.T
    best = np.eye(truth.shape[1], dtype=np.int64)[scores.argmax(axis=1)]
    track_truth = np.array([truth[songs == song].max(axis=0) for song in np.unique(songs)])
    track_scores = np.array([scores[songs == song].mean(axis=0) for song in np.unique(songs)])
    return {
        "mo_mg": compute_label_metrics(
            track_truth, track_scores, (track_scores >= threshold).astype(np.int64)
        ),
        "mo_sg": compute_label_metrics(truth, scores, (scores >= threshold).astype(np.int64)),
        "so_sg": compute_label_metrics(truth, scores, best),
        "per_user": compute_user_metrics(truth, best, users),
        "macro_ap": {"": metrics.average_precision_score(truth, scores, average="macro")},
    }


def write_table(
    path: Path, pairs: Ints, values: Floats | Ints, random: np.random.Generator
) -> None:
    """Shuffles the rows, and also the label columns of the scores file."""
    labels = (
        random.permutation(values.shape[1]) if path.stem == "scores" else np.arange(values.shape[1])
    )
    header = ["song_id", "user_id", *(f"label{label}" for label in labels)]
    rows = [
        [*pairs[row].tolist(), *values[row, labels].tolist()]
        for row in random.permutation(len(pairs))
    ]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))


def compute_max_error(trainer: str, seed: int, directory: Path) -> float:
    random = np.random.default_rng(seed)
    pairs = np.unique(random.integers(0, [int(random.integers(2, 30)), 12], (120, 2)), axis=0)
    labels = int(random.integers(3, 7))
    single = np.eye(labels, dtype=np.int64)[random.integers(0, labels, len(pairs))]
    truth = single if seed % 2 else (random.random(single.shape) < 0.3).astype(np.int64)
    if seed % 3 == 0:
        truth[:, 0] = seed % 4 == 0
    scores = 0.7 * random.random(truth.shape) + 0.3 * truth
    if seed % 5 < 3:
        # Ties, some of them on the threshold. They are the same for all of a song's users.
        scores = (np.round(4 * random.random((30, labels))) / 4)[pairs[:, 0]]
    threshold = [0.5, 0.25, 2.0][seed % 7 % 3]
    write_table(directory / "truth.csv", pairs, truth, random)
    write_table(directory / "scores.csv", pairs, scores, random)
    options = [] if threshold == 0.5 else ["--threshold", str(threshold)]
    command = [
        trainer,
        "score",
        "--truth",
        "truth.csv",
        "--scores",
        "scores.csv",
        "--json",
        *options,
    ]
    actual = json.loads(
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE).stdout
    )
    actual["macro_ap"] = {"": actual["macro_ap"]}
    expected = compute_expected_metrics(pairs, truth, scores, threshold)
    return float(
        np.max(
            [
                abs(actual[key][name] - value)
                for key in expected
                for name, value in expected[key].items()
            ]
        )
    )


def main(trainer: str) -> None:
    # scikit-learn warns of each empty class.
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as directory:
        max_error = np.max(
            [compute_max_error(trainer, seed, Path(directory)) for seed in range(CASES)]
        )
    print(f"every metric, in {CASES} cases, is within {max_error:.1e} of scikit-learn's")
    sys.exit(not max_error <= TOLERANCE)


if __name__ == "__main__":
    main(sys.argv[1])
