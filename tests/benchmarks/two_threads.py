#!/usr/bin/env python3
"""Print Sennet's time on two threads over its time on one: on two idle cores, and with a program busy on one of them.

Below 1, two threads are faster. Each round times both in turn, and a figure is the median of the rounds' ratios: the
best round would hide the stalls that this looks for.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean, median

from cases import Case, argument_parser, find
from sennet_tool import add_timing_flags, bench, checked_asset


@contextmanager
def busy(core: int) -> Iterator[None]:
    with subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do :; done"]) as program:  # ends with this script
        try:
            os.sched_setaffinity(program.pid, {core})
            yield
        finally:
            program.kill()


def two_over_one(asset: Path, case: Case, args: argparse.Namespace) -> tuple[float, float]:
    """Returns the ratio of the median runs, and that of the 99th percentiles."""
    rounds = [[bench(asset, case, args.isa, threads, args.seconds) for threads in (1, 2)] for _ in range(args.rounds)]
    typical, slow = (median(two[key] / one[key] for one, two in rounds) for key in ("median_us", "p99_us"))
    return typical, slow


def main() -> None:
    parser = argument_parser(__doc__)
    add_timing_flags(parser)
    args = parser.parse_intermixed_args()
    cases, cores = find(args), sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("this needs two cores")
    os.sched_setaffinity(0, cores)

    columns: dict[str, list[float]] = {"idle": [], "busy": [], "busy_p99": []}
    print(f"{'Model':28}{'Idle':>12}{'Busy':>12}{'Busy, p99':>12}")
    for case in cases:
        with checked_asset(case, args.isa, 2) as asset:
            idle, _ = two_over_one(asset, case, args)
            with busy(cores[1]):
                ratios = (idle, *two_over_one(asset, case, args))
        for column, ratio in zip(columns.values(), ratios, strict=True):
            column.append(ratio)
        print(f"{case.name:28}" + "".join(f"{ratio:12.2f}" for ratio in ratios), flush=True)
    means = {key: round(geometric_mean(column), 2) for key, column in columns.items()}
    print(json.dumps(means | {f"worst_{key}": round(max(column), 2) for key, column in columns.items()}))


if __name__ == "__main__":
    main()
