"""Draw a line for each model, with a mark for each runtime at its time over Sennet's."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from results import ORT, XNNPACK, Results

# The colours stay apart for colour-blind readers, and the shapes in print.
MARKS = {
    ORT: ("o", "#0072b2"),
    "MNN": ("s", "#e69f00"),
    "ncnn": ("^", "#009e73"),
    "OpenVINO": ("D", "#cc79a7"),
    XNNPACK: ("v", "#d55e00"),
}
TICKS = [0.25, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50]
STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "sennet"}  # a small file, the same each time


def draw(results: Results, path: Path) -> None:
    rows = sorted(results.rows, key=lambda row: row.lowest_ratio)
    ratios = [row.ratio(runtime) for row in rows for runtime in row.others_us]
    left, right = min(1, *ratios) / 1.15, max(1, *ratios) * 1.15
    with rc_context(STYLE):
        figure = Figure(figsize=(7.5, 1.2 + 0.17 * len(rows)), layout="constrained")
        axes = figure.subplots()
        axes.axvspan(left, 1, color="#f6e3e0", linewidth=0)
        axes.axvline(1, color="black", linewidth=1)
        for runtime in results.runtimes:
            marker, colour = MARKS[runtime]
            lines = [line for line, row in enumerate(rows) if runtime in row.others_us]
            places = [rows[line].ratio(runtime) for line in lines]
            axes.plot(places, lines, marker, color=colour, markersize=5, alpha=0.85, label=runtime)
        axes.set_xscale("log")
        axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
        axes.set_yticks(range(len(rows)), [row.model for row in rows])
        axes.set(xlim=(left, right), ylim=(-0.7, len(rows) - 0.3), axisbelow=True)
        axes.set_xlabel(f"Time over Sennet's ({results.label}). Right of 1, Sennet is faster.")
        axes.minorticks_off()
        axes.tick_params(length=0)
        axes.grid(color="#e4e4e4", linewidth=0.6)
        axes.spines[:].set_visible(False)
        figure.legend(loc="outside upper right", ncols=len(MARKS), frameon=False, handletextpad=0.1)
        figure.savefig(path, dpi=110, metadata={"Date": None, "Creator": None})
