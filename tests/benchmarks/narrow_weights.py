#!/usr/bin/env python3
"""Print a Markdown table of what float16 and int8 weights do to each case's size, error and time.

Sizes are shares of the smaller float32 asset, the one without Winograd. Times are shares of the default import's. An
error is the largest on the case's inputs, as a share of the largest magnitude in its output.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cases import Case, argument_parser, find, numbered, read_tensor
from sennet_tool import SENNET, add_timing_flags, bench, output_of

FORMATS = ("f16", "i8")
IMPORTS = {"f32": [], "small": ["--prefer", "size"]} | {name: ["--weights", name] for name in FORMATS}


def error_of(asset: Path, case: Case) -> float:
    inputs = [word for path in numbered(case.data_sets[0], "input") for word in ("-i", path)]
    output_of(*SENNET, "run", asset, *inputs, "-o", asset.parent, "--format", "pb")
    pairs = zip(numbered(asset.parent, "output"), numbered(case.data_sets[0], "output"), strict=True)
    tensors = [(read_tensor(got).astype(float), read_tensor(expected).astype(float)) for got, expected in pairs]
    return max(float(np.abs(got - expected).max() / np.abs(expected).max()) for got, expected in tensors)


def main() -> None:
    parser = argument_parser(__doc__)
    add_timing_flags(parser)
    args = parser.parse_intermixed_args()
    titles = [f"{name} {figure}" for name in FORMATS for figure in ("size", "error", "time")]
    print("| Model | float32, MB |", " | ".join(titles), "|\n|---|" + "--:|" * (len(titles) + 1))
    for case in find(args):
        with TemporaryDirectory() as scratch:
            assets = {name: Path(scratch, f"{name}.sennet") for name in IMPORTS}
            for name, flags in IMPORTS.items():
                output_of(*SENNET, "import", case.model, "-o", assets[name], *flags)
            rounds = [
                {name: bench(assets[name], case, args.isa, 1, args.seconds)["median_us"] for name in ("f32", *FORMATS)}
                for _ in range(args.rounds)
            ]
            size, cells = assets["small"].stat().st_size, []
            for name in FORMATS:
                time = min(times[name] for times in rounds) / min(times["f32"] for times in rounds)
                cells += [
                    f"{assets[name].stat().st_size / size:.2f}",
                    f"{error_of(assets[name], case):.1e}",
                    f"{time:.2f}",
                ]
        print(f"| {case.name} | {size / 1e6:.2f} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
