#!/usr/bin/env python3
"""Print the Markdown tables of docs/performance.md from what versus.py saved, and draw the chart.

The first file gives the chart and the main columns. Each further one, such as a run on two threads, adds columns.
"""

import argparse
from pathlib import Path

from chart import draw
from results import INEXACT, INEXACT_SLACK, ORT, SMALL_US, Results

MEANS = {
    "small": f"Small models (under {SMALL_US} µs in {ORT}), against {ORT}",
    "large": f"The other models, against {ORT}",
    "import": "From `.onnx` to ready, against creating a session",
    "baked_load": "From `.sennet` to ready, against the same",
    "fastest_other": "Against the fastest other runtime on each model over 1 ms",
}


def table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    return "\n".join([line(header), "|---|" + "--:|" * (len(header) - 1), *map(line, rows)])


def means_table(runs: list[Results]) -> str:
    def cell(run: Results, key: str) -> str:
        ratios = run.ratios()
        return f"{run.summary()[key]:.2f} ({len(ratios[key])})" if key in ratios else ""

    keys = dict.fromkeys(key for run in runs for key in run.ratios())
    rows = [[MEANS.get(key, f"Against {key}"), *(cell(run, key) for run in runs)] for key in keys]
    return table(["Geometric mean (number of models)", *(run.label for run in runs)], rows)


def models_table(first: Results, further: list[Results]) -> str:
    header = ["Model", "Sennet, µs", *first.runtimes, "Import", "Load"]
    rows = {row.model: [row.model, *row.cells(first.runtimes)] for row in first.rows}
    for run in further:
        columns = {ORT: {row.model: row.ratio(ORT) for row in run.rows}}
        if len(run.runtimes) > 1:
            columns["fastest other"] = {row.model: row.lowest_ratio for row in run.rows if row.has_peers}
        for title, ratios in columns.items():
            header.append(f"{run.label}: {title}")
            for model, cells in rows.items():
                cells.append(f"{ratios[model]:.2f}" if model in ratios else "")
    return table(header, list(rows.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, metavar="FILE", help="an .svg or a .png to write")
    args = parser.parse_intermixed_args()
    runs = [Results.load(path) for path in args.files]
    print(means_table(runs), models_table(runs[0], runs[1:]), sep="\n\n")
    if any(INEXACT in row.faults.values() for row in runs[0].rows):
        print(f"\n{INEXACT} Its results miss the case's tolerance, by less than {INEXACT_SLACK} times.")
    if args.chart:
        draw(runs[0], args.chart)


if __name__ == "__main__":
    main()
