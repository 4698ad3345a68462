"""Encodes the inputs."""

import subprocess
from functools import cache
from pathlib import Path
from zlib import crc32

from timing import run

TRACKS = 8
TRACK_S = 210
EXTENSIONS = {".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"}
# Each format's file extension and ffmpeg options.
FORMATS = {
    "MP3": ("mp3", "-b:a 256k"),
    "MP3, variable": ("v2.mp3", "-q:a 2"),
    "FLAC": ("flac", "-sample_fmt s16"),
    "AAC": ("m4a", "-aac_coder fast -b:a 256k"),
    "Vorbis": ("ogg", "-c:a libvorbis -q:a 6"),
    "Opus": ("opus", "-ar 48000 -c:a libopus -b:a 128k"),
    "ALAC": ("alac.m4a", "-c:a alac -sample_fmt s16p"),
    "WAV": ("wav", ""),
}
LOSSLESS = {"FLAC", "ALAC", "WAV"}


@cache
def find_long_tracks(music: Path) -> list[Path]:
    def probe_duration_s(path: Path) -> float:
        """Zero if ffmpeg cannot read it."""
        probe = ["ffprobe", "-v", "quiet", "-show_entries", "format=duration", "-of", "csv=p=0"]
        return float(subprocess.run([*probe, path], capture_output=True, check=False).stdout or 0)

    paths = sorted(path for path in music.rglob("*") if path.suffix.lower() in EXTENSIONS)
    paths = [path for path in paths if probe_duration_s(path) >= TRACK_S]
    if not paths:
        raise SystemExit(
            f"`--music` must contain a track of at least {TRACK_S} s; {music} has none"
        )
    count = min(TRACKS, len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


def run_ffmpeg(source: Path, seconds: int, options: str, target: Path) -> Path:
    """The source is repeated if it is too short."""
    if not target.exists():
        looped = ["-stream_loop", -1, "-i", source, "-vn", "-t", seconds]
        run("ffmpeg", "-nostdin", "-v", "error", *looped, *options.split(), target)
    return target


def encode(source: Path, seconds: int, name: str, directory: Path) -> Path:
    extension, options = FORMATS[name]
    target = directory / f"{source.stem}-{crc32(bytes(source)):x}-{seconds}.{extension}"
    return run_ffmpeg(source, seconds, f"-ar 44100 -ac 2 {options}", target)


def loop_track(track: Path, seconds: int, name: str) -> Path:
    """Lossy packets are repeated as they are, as encoding hours of them takes minutes."""
    options = FORMATS[name][1] if name in LOSSLESS else "-c copy"
    return run_ffmpeg(track, seconds, options, track.with_name(f"{seconds}-{track.name}"))
