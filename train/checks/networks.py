"""Check the trainer's networks against PyTorch's, or with --time, time the two alternately.

Usage: networks.py TRAINER [--time]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from papers import RECIPES, Branches, Recipe
from safetensors.torch import load_file
from torch import Tensor

TOLERANCE = 1e-4
# Adadelta's first step is smaller than that, so the step itself must agree too.
STEP_TOLERANCE = 0.05
CUDA_TOLERANCE = 1e-3
NO_DROPOUT = "contexts.dropout = 0\nmoods.audio_mlp.dropout = 0\nmoods.short_chunk.dropout = 0"
ROUNDS = 5


def run_probe(
    name: str, batch: int, steps: int, settings: str, output: Path | None = None
) -> list[dict[str, float]]:
    command = [
        sys.argv[1],
        "probe",
        name,
        f"--batch={batch}",
        f"--steps={steps}",
        f"--settings={settings}",
    ]
    saving = [f"--output={output}"] if output else []
    lines = subprocess.run([*command, *saving], check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in lines.splitlines()]


def select_weights(saved: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): value for name, value in saved.items() if name.startswith(prefix)
    }


def run_step(
    recipe: Recipe, network: Branches, optimiser: torch.optim.Optimizer, batch: list[Tensor]
) -> float:
    optimiser.zero_grad()
    loss = recipe.loss(network(batch[0], batch[1]), batch[2])
    torch.autograd.backward(loss)
    optimiser.step()
    return float(loss.item())


def matches_pytorch(name: str, recipe: Recipe, file: Path) -> bool:
    loss = run_probe(name, 4, 1, f"device = 'cpu'\n{NO_DROPOUT}", file)[0]["loss"]
    saved, network = load_file(file), recipe.network(False)
    before, after = select_weights(saved, "before."), select_weights(saved, "after.")
    network.load_state_dict(before)
    batch = [saved[part] for part in ("tracks", "users", "targets")]
    output_gap: float = (network.eval()(*batch[:2]) - saved["logits"]).abs().max().item()
    loss_gap = abs(
        run_step(recipe, network.train(), recipe.optimiser(network.parameters()), batch) - loss
    )
    expected = network.state_dict()
    weight_gap: float = max((after[key] - expected[key]).abs().max().item() for key in after)
    parameter_names = [key for key, _ in network.named_parameters()]
    moved = torch.cat([(expected[key] - before[key]).flatten() for key in parameter_names])
    step_gap: float = (
        torch.cat([(expected[key] - after[key]).flatten() for key in parameter_names]).norm()
        / moved.norm()
    ).item()
    print(
        f"{name}: outputs within {output_gap:.1e}, loss {loss_gap:.1e}, weights after a step {weight_gap:.1e} ({step_gap:.2%} of it)"
    )
    return (
        all(gap <= TOLERANCE for gap in (output_gap, loss_gap, weight_gap))
        and step_gap <= STEP_TOLERANCE
    )


def cuda_matches_cpu(name: str) -> bool:
    runs = [
        run_probe(name, 8, 5, f"device = '{device}'\n{NO_DROPOUT}") for device in ("cpu", "cuda")
    ]
    gap: float = max(abs(cpu["loss"] - cuda["loss"]) for cpu, cuda in zip(*runs, strict=True))
    print(f"{name}: five steps' losses on CUDA are within {gap:.1e} of the CPU's")
    return gap <= CUDA_TOLERANCE


def benchmark_interleaved(name: str, recipe: Recipe, file: Path) -> None:
    """Each round discards its first step as warm-up, and takes the median of the rest."""
    device, steps = ("cuda", 30) if torch.cuda.is_available() else ("cpu", 3)
    run_probe(name, recipe.batch, 0, "", file)
    saved, network = load_file(file), recipe.network(True).to(device)
    optimiser = recipe.optimiser(network.parameters())

    def time_pytorch_step() -> float:
        start_time = time.perf_counter()
        run_step(
            recipe,
            network,
            optimiser,
            [saved[part].to(device) for part in ("tracks", "users", "targets")],
        )
        return time.perf_counter() - start_time

    timings = []
    for _ in range(ROUNDS):
        durations_s = [one["seconds"] for one in run_probe(name, recipe.batch, steps, "")]
        timings.append(
            (median(durations_s[1:]), median([time_pytorch_step() for _ in range(steps)][1:]))
        )
    trainer_s, pytorch_s = (median(side) for side in zip(*timings, strict=True))
    rates = (
        f"{recipe.batch / trainer_s:.1f} examples a second, against {recipe.batch / pytorch_s:.1f}"
    )
    print(f"{name}, on {device}: {rates}: {pytorch_s / trainer_s:.2f}x", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "probe.safetensors"
        if "--time" in sys.argv:
            for name, recipe in RECIPES.items():
                benchmark_interleaved(name, recipe, file)
            return
        results = [matches_pytorch(name, recipe, file) for name, recipe in RECIPES.items()]
    if torch.cuda.is_available():
        results += [cuda_matches_cpu(name) for name in RECIPES]
    else:
        print("there is no CUDA device, so CUDA is untried")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
