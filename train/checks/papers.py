"""The papers' networks and optimisers, written plainly in PyTorch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Branches(nn.Module):
    def __init__(
        self, track: list[nn.Module], user: list[nn.Module], head: list[nn.Module]
    ) -> None:
        super().__init__()
        self.track = nn.Sequential(*track)
        self.user = nn.Sequential(*user)
        self.head = nn.Sequential(*head)
        # The layout in which PyTorch is fastest, and in which it rounds as the trainer does.
        nn.utils.convert_conv2d_weight_memory_format(self, torch.channels_last)

    def forward(self, tracks: Tensor, users: Tensor) -> Tensor:
        features = self.track(tracks)
        logits: Tensor = self.head(
            torch.cat([features, self.user(users)], 1) if self.user else features
        )
        return logits


class Standardise(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.running_mean = nn.Buffer(torch.zeros(size))
        self.running_var = nn.Buffer(torch.ones(size))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.running_mean) / (self.running_var + 1e-5).sqrt()


def build_context_cnn(has_user: bool, dropout: bool) -> Branches:
    maps = 256 * (96 // 16) * (646 // 16)
    norm = partial(nn.BatchNorm1d, eps=1e-3)
    track: list[nn.Module] = [nn.BatchNorm2d(1, eps=1e-3)]
    for inputs, outputs in pairwise([1, 32, 64, 128, 256]):
        track += [nn.Conv2d(inputs, outputs, 3, padding="same"), nn.ReLU(), nn.MaxPool2d(2)]
    track += [nn.Flatten(), norm(maps)] if has_user else [nn.Flatten()]
    user = [norm(256), nn.Linear(256, 128), nn.ReLU(), norm(128)]
    head = [
        nn.Linear(maps + 128 * has_user, 256),
        nn.ReLU(),
        nn.Dropout(0.3 * dropout),
        nn.Linear(256, 10),
    ]
    return Branches(track, user if has_user else [], head)


def build_mood_mlp(dropout: bool) -> Branches:
    head: list[nn.Module] = []
    for inputs in [200, 3933, 3933, 3933]:
        head += [nn.Linear(inputs, 3933), nn.ReLU(), nn.Dropout(0.25 * dropout)]
    return Branches([Standardise(200)], [], [*head, nn.Linear(3933, 188)])


def build_short_chunk_cnn(dropout: bool) -> Branches:
    track: list[nn.Module] = [nn.BatchNorm2d(1)]
    for inputs, outputs in pairwise([1, 128, 128, 256, 256, 256, 256, 512]):
        track += [
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
    track += [nn.Flatten(), nn.Linear(512, 512), nn.BatchNorm1d(512), nn.ReLU()]
    return Branches(track, [], [nn.Dropout(0.5 * dropout), nn.Linear(512, 188)])


def compute_summed_binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    return (
        functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1).mean()
    )


@dataclass
class Recipe:
    network: Callable[[bool], Branches]
    loss: Callable[[Tensor, Tensor], Tensor]
    optimiser: Callable[[Iterator[nn.Parameter]], torch.optim.Optimizer]
    batch: int


ADADELTA = partial(torch.optim.Adadelta, lr=0.1, rho=0.95, eps=1e-8)
BINARY = functional.binary_cross_entropy_with_logits
RECIPES = {
    "audio": Recipe(partial(build_context_cnn, False), compute_summed_binary_loss, ADADELTA, 32),
    "audio-user": Recipe(partial(build_context_cnn, True), functional.cross_entropy, ADADELTA, 32),
    "mlp": Recipe(
        build_mood_mlp, BINARY, partial(torch.optim.Adam, lr=5e-4, weight_decay=1e-6), 128
    ),
    "short-chunk": Recipe(
        build_short_chunk_cnn, BINARY, partial(torch.optim.Adam, lr=1e-4, weight_decay=1e-4), 16
    ),
}
