"""Print how often tunewhen's tempo agrees with librosa's on the whole track.

Usage: tempo.py TUNEWHEN DIRECTORY
"""

import json
import subprocess
import sys

import librosa

TOLERANCE = 0.04


def matches_librosa(path: str, estimate_bpm: float) -> bool:
    audio, rate = librosa.load(path)
    reference_bpm = librosa.feature.tempo(y=audio, sr=rate)[0]
    return any(abs(estimate_bpm * k / reference_bpm - 1) <= TOLERANCE for k in (0.5, 1, 2))


def main(tunewhen: str, directory: str) -> None:
    output = subprocess.run(
        [tunewhen, "tag", "--json", directory], stdout=subprocess.PIPE, check=True
    )
    records = [json.loads(line) for line in output.stdout.splitlines()]
    results = [
        matches_librosa(r["path"], r.get("tempo_bpm", 0)) for r in records if r["status"] == "ok"
    ]
    print(f"{sum(results) / len(results):.1%} of {len(results)} tracks agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
