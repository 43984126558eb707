#!/usr/bin/env python3
"""Print the peak resident memory of `sennet import` on each case, beside a limit of 2.5 times its files plus 20 MB."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import Case, argument_parser, find
from sennet_tool import SENNET, output_of


def peak_mb(case: Case) -> float:
    # Through GNU time, since the peak of a process that Python starts counts Python's own memory.
    with TemporaryDirectory() as scratch:
        figure, asset = Path(scratch, "peak"), Path(scratch, "model.sennet")
        output_of("time", "--format=%M", f"--output={figure}", *SENNET, "import", case.model, "-o", asset)
        return int(figure.read_text()) * 1024 / 1e6


def main() -> None:
    cases = find(argument_parser(__doc__).parse_intermixed_args())
    shares = []
    print(f"{'Model':28}{'File, MB':>10}{'Peak, MB':>10}{'Limit, MB':>11}{'Of the limit':>14}")
    for case in cases:
        size = sum(file.stat().st_size for file in case.model_files) / 1e6
        peak, limit = peak_mb(case), 2.5 * size + 20
        shares.append((peak / limit, case.name))
        print(f"{case.name:28}{size:10.1f}{peak:10.1f}{limit:11.1f}{peak / limit:14.0%}", flush=True)
    worst, model = max(shares)
    over = [name for share, name in shares if share > 1]
    print(json.dumps({"worst": round(worst, 2), "worst_model": model, "over_the_limit": over}))


if __name__ == "__main__":
    main()
