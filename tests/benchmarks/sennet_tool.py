"""Call the sennet tool, which SENNET names (default build/release/sennet)."""

import argparse
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cases import Case, numbered

SENNET = os.environ.get("SENNET", "build/release/sennet").split()  # may start with an emulator
CHANNELS_LAST = ("--io", "channels-last")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_timing_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--isa", default="best", help="Sennet's kernel set; other runtimes still take the CPU's best")
    parser.add_argument("--seconds", type=float, default=0.06, help="of each measurement, which takes at least 5 runs")
    parser.add_argument("--rounds", type=positive, default=5)


def output_of(*command: object) -> str:
    """Ends the benchmark with the command's own message if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{done.stderr}error: exit status {done.returncode} from {' '.join(words)}")
    return done.stdout


@contextmanager
def checked_asset(case: Case, isa: str, threads: int) -> Iterator[Path]:
    """Checks Sennet's results on the case, and imports it into a temporary folder."""
    output_of(*SENNET, "verify", case.folder, "--isa", isa, "--threads", threads)
    with TemporaryDirectory() as scratch:
        asset = Path(scratch, "model.sennet")
        output_of(*SENNET, "import", case.model, "-o", asset)
        yield asset


@cache
def image_inputs(model: Path) -> list[str]:
    """The inputs whose channels CHANNELS_LAST moves."""
    ports = json.loads(output_of(*SENNET, "inspect", model, "--json", *CHANNELS_LAST))["inputs"]
    return [port["name"] for port in ports if port["layout"] == "channels-last"]


def channels_last_inputs(case: Case) -> list[np.ndarray]:
    images = image_inputs(case.model)
    return [np.moveaxis(x, 1, -1).copy() if name in images else x for name, x in case.inputs.items()]


def import_channels_last(case: Case, scratch: Path) -> tuple[Path, list[Path]]:
    """Writes an asset that takes and gives its images channels-last, and its inputs."""
    asset = scratch / "channels_last.sennet"
    output_of(*SENNET, "import", case.model, *CHANNELS_LAST, "-o", asset)
    files = [scratch / f"channels_last_{index}.npy" for index in range(len(case.inputs))]
    for file, tensor in zip(files, channels_last_inputs(case), strict=True):
        np.save(file, tensor)
    return asset, files


def bench(
    model: Path, case: Case, isa: str, threads: int, seconds: float, files: list[Path] | None = None
) -> dict[str, Any]:
    """On the case's own inputs, unless there are other files."""
    inputs = [word for path in files or numbered(case.data_sets[0], "input") for word in ("-i", path)]
    flags = ["--isa", isa, "--threads", threads, "--seconds", seconds, "--json"]
    return dict(json.loads(output_of(*SENNET, "bench", model, *inputs, *flags)))
