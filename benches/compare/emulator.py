"""Counts a workload's aarch64 instructions under QEMU, and estimates their cycles."""

import re
from dataclasses import dataclass

from timing import Setup, run

# Blocks are modelled, hottest first, up to this fraction of the instructions.
MODELLED_FRACTION = 0.995
ITERATIONS = 20


@dataclass
class Block:
    runs: int
    code: bytes

    @property
    def instructions(self) -> int:
        return self.runs * len(self.code) // 4


def count_blocks(setup: Setup, core: str, *arguments: object) -> list[Block]:
    counts = setup.scratch / "counts"
    emulator = ["env", f"TUNEWHEN_COUNTS={counts}", *setup.commands["emulator"], "-cpu", core]
    run(*emulator, setup.get_path("arm-workload"), *arguments)
    lines = (line.split() for line in counts.read_text().splitlines())
    return [Block(int(runs), bytes.fromhex(code)) for runs, _, code in lines]


def sum_million_instructions(blocks: list[Block]) -> float:
    return sum(block.instructions for block in blocks) / 1e6


def estimate_million_cycles(setup: Setup, blocks: list[Block], core: str) -> float:
    """llvm-mca models each block as a loop, without cache misses or branch mispredictions."""
    hot, modelled, total = [], 0.0, sum_million_instructions(blocks)
    for block in sorted(blocks, key=lambda block: -block.instructions):
        hot.append(block)
        modelled += block.instructions / 1e6
        if modelled >= MODELLED_FRACTION * total:
            break
    source, target = setup.scratch / "blocks.s", ["-mtriple=aarch64", "-mattr=+all"]
    source.write_text(" ".join(f"{byte:#x}" for block in hot for byte in block.code))
    listing = run("llvm-mc-19", "--disassemble", "-triple=aarch64", "-mattr=+all", source)
    lines = (line for line in listing.splitlines() if line.strip() != ".text")
    with source.open("w") as file:
        for block in hot:
            body = "\n".join(next(lines) for _ in range(len(block.code) // 4))
            file.write(f"# LLVM-MCA-BEGIN\n{body}\n# LLVM-MCA-END\n")
    options = ["-all-views=false", "-summary-view", "-call-latency=1", f"-iterations={ITERATIONS}"]
    options.append("-skip-unsupported-instructions=any")
    report = run("llvm-mca-19", *target, f"-mcpu={core}", *options, source)
    cycles = map(int, re.findall(r"Total Cycles: +(\d+)", report))
    weighted = sum(block.runs * each for block, each in zip(hot, cycles, strict=True))
    return weighted / ITERATIONS / 1e6 * total / modelled
