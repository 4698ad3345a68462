"""Time the trainer's ALS beside `implicit`, to the same loss, and compare their recall.

Usage: als.py TRAINER DATA_DIRECTORY
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from exports import Floats, read_embeddings
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

RANK = 200
# `implicit`'s default.
SWEEPS = 15
REGULARISATION = 20.0
CONFIDENCE = 5.0
ROUNDS = 3
TESTED_USERS = 5_000


def run_trainer(*arguments: object) -> None:
    subprocess.run([sys.argv[1], *map(str, arguments)], check=True, capture_output=True)


def split_plays(path: Path, header_rows: int) -> tuple[csr_matrix, csr_matrix]:
    """A tenth of the pairs are held out. Users and songs with no others are dropped."""
    rows = [line.split("\t") for line in path.read_text().splitlines()[header_rows:]]
    users, songs = (
        np.unique([row[column] for row in rows], return_inverse=True)[1] for column in (0, 1)
    )
    counts, is_test = (
        np.array([row[2] for row in rows], np.float32),
        np.random.default_rng(1).random(len(rows)) < 0.1,
    )
    train, test = (csr_matrix((counts * mask, (users, songs))) for mask in (~is_test, is_test))
    train.eliminate_zeros()
    test.eliminate_zeros()
    kept_users, kept_songs = train.getnnz(axis=1) > 0, train.getnnz(axis=0) > 0
    return train[kept_users][:, kept_songs], test[kept_users][:, kept_songs]


def compute_loss(confidences: csr_matrix, users: Floats, songs: Floats) -> float:
    pairs, wide = confidences.tocoo(), [users.astype(np.float64), songs.astype(np.float64)]
    total = np.sum((wide[0].T @ wide[0]) * (wide[1].T @ wide[1])) + REGULARISATION * sum(
        np.sum(side**2) for side in wide
    )
    for part in np.array_split(np.arange(pairs.nnz), 100):
        predicted = np.einsum("ij,ij->i", users[pairs.row[part]], songs[pairs.col[part]]).astype(
            np.float64
        )
        total += np.sum(pairs.data[part] * (1 - predicted) ** 2 - predicted**2)
    return float(total)


def compute_recall_at_10(
    train: csr_matrix, test: csr_matrix, users: Floats, songs: Floats
) -> float:
    tested = np.flatnonzero(test.getnnz(axis=1))[:TESTED_USERS]
    scores = users[tested] @ songs.T
    scores[train[tested].nonzero()] = -np.inf
    best = np.argpartition(-scores, 10, axis=1)[:, :10]
    return float(
        np.mean(
            [
                np.isin(test[user].indices, top).mean()
                for user, top in zip(tested, best, strict=True)
            ]
        )
    )


def fit_implicit(confidences: csr_matrix, seed: int) -> tuple[float, Floats, Floats]:
    # As its documentation asks: its own threads, and none in BLAS.
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            RANK, REGULARISATION, iterations=SWEEPS, num_threads=os.cpu_count(), random_state=seed
        )
        start_time = time.perf_counter()
        model.fit(confidences, show_progress=False)
        return time.perf_counter() - start_time, model.user_factors, model.item_factors


def fit_trainer(directory: Path, sweeps: int, seed: int) -> list[tuple[float, float]]:
    """Each sweep's loss, and the time to its end."""
    settings = f"rank = {RANK}, sweeps = {sweeps}, regularisation = {REGULARISATION}, confidence = {CONFIDENCE}"
    (directory / "als.toml").write_text(
        f"seed = {seed}\ndata.plays = 'train.tsv'\nals = {{ {settings} }}"
    )
    shutil.rmtree(directory / "als.run", ignore_errors=True)
    run_trainer("als", directory / "als.toml")
    return list(json.loads((directory / "als.run/als/summary.json").read_text())["sweeps"])


def compare_solvers(name: str, train: csr_matrix, test: csr_matrix, directory: Path) -> None:
    pairs, confidences = train.tocoo(), train.copy()
    np.savetxt(
        directory / "train.tsv", np.column_stack([pairs.row, pairs.col, pairs.data]), "%d", "\t"
    )
    confidences.data = 1 + CONFIDENCE * np.log1p(train.data)
    rounds = []
    for seed in range(ROUNDS):
        implicit_s, *implicit_factors = fit_implicit(confidences, seed)
        target = compute_loss(confidences, *implicit_factors)
        history = fit_trainer(directory, 2 * SWEEPS, seed)
        sweeps, trainer_s = next(
            (index + 1, seconds)
            for index, (value, seconds) in enumerate(history)
            if value <= target
        )
        fit_trainer(directory, sweeps, seed)
        sides = (read_embeddings(directory / "als.run/als" / side) for side in ("users", "songs"))
        factors = [np.array([side[str(index)] for index in range(len(side))]) for side in sides]
        recalls = [compute_recall_at_10(train, test, *one) for one in (factors, implicit_factors)]
        rounds.append(
            (trainer_s, implicit_s, sweeps, compute_loss(confidences, *factors) / target, *recalls)
        )
    trainer_s, implicit_s, sweeps_taken, ratio, trainer_recall, implicit_recall = map(
        median, zip(*rounds, strict=True)
    )
    print(
        f"{name}, {train.nnz} pairs: {trainer_s:.2f} s ({sweeps_taken} sweeps) against {implicit_s:.2f} s: {implicit_s / trainer_s:.1f}x,"
        f" at {ratio:.4f} of its loss; recall at 10 {trainer_recall:.4f} against {implicit_recall:.4f}",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        run_trainer("study", directory, "--data", sys.argv[2])
        compare_solvers("HetRec", *split_plays(directory / "plays.tsv", 1), directory)
        run_trainer(
            "generate-plays",
            directory / "generated.tsv",
            "--users=110000",
            "--songs=40000",
            "--pairs=5560000",
        )
        compare_solvers("Generated", *split_plays(directory / "generated.tsv", 0), directory)


if __name__ == "__main__":
    main()
