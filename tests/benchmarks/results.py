"""The figures of one run of versus.py, and their file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Self

ORT = "ONNX Runtime"
XNNPACK = "XNNPACK"
SMALL_US = 100  # a network that ONNX Runtime runs faster than this is reported as small
# A peer within this many tolerances is timed, and marked. Leaving out one that rounds worse would flatter Sennet.
INEXACT_SLACK = 10
INEXACT = "†"


@dataclass
class Fault:
    kind: str  # INEXACT, or what stands in the table in place of a figure
    reason: str


@dataclass
class Row:
    model: str
    sennet_us: float
    others_us: dict[str, float]
    faults: dict[str, str]  # the kind of each fault, by runtime
    import_ratio: float
    load_ratio: float
    channels_last_us: float = 0  # Sennet's time on the inputs that XNNPACK gets

    def ratio(self, runtime: str) -> float:
        """Is above 1 where Sennet is faster."""
        return self.others_us[runtime] / (self.channels_last_us if runtime == XNNPACK else self.sennet_us)

    @property
    def has_peers(self) -> bool:
        """Whether the peers ran that take only the larger models."""
        return bool({*self.others_us, *self.faults} - {ORT, XNNPACK})

    @property
    def lowest_ratio(self) -> float:
        return min(map(self.ratio, self.others_us))

    def cell(self, runtime: str) -> str:
        return (f"{self.ratio(runtime):.2f}" if runtime in self.others_us else "") + self.faults.get(runtime, "")

    def cells(self, runtimes: list[str]) -> list[str]:
        loads = [f"{self.import_ratio:.1f}", f"{self.load_ratio:.0f}"]
        return [f"{self.sennet_us:,.1f}", *map(self.cell, runtimes), *loads]


@dataclass
class Results:
    isa: str
    threads: int
    rows: list[Row]

    @property
    def label(self) -> str:
        return f"{self.isa}, {self.threads} thread{'s' if self.threads > 1 else ''}"

    @property
    def runtimes(self) -> list[str]:
        names = {name for row in self.rows for name in (*row.others_us, *row.faults)}
        return [ORT, *sorted(names - {ORT}, key=str.lower)]

    def ratios(self) -> dict[str, list[float]]:
        """Groups the ratios that are averaged. A peer's are those of the models on which it was timed."""
        groups = {
            "small": [row.ratio(ORT) for row in self.rows if row.others_us[ORT] < SMALL_US],
            "large": [row.ratio(ORT) for row in self.rows if row.others_us[ORT] >= SMALL_US],
            "import": [row.import_ratio for row in self.rows],
            "baked_load": [row.load_ratio for row in self.rows],
            **{peer: [row.ratio(peer) for row in self.rows if peer in row.others_us] for peer in self.runtimes[1:]},
            "fastest_other": [row.lowest_ratio for row in self.rows if row.has_peers],
        }
        return {key: values for key, values in groups.items() if values}

    def summary(self) -> dict[str, float]:
        means = {key: round(geometric_mean(values), 2) for key, values in self.ratios().items()}
        return {**means, "worst": round(min(row.ratio(ORT) for row in self.rows), 2)}

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, path: Path) -> Self:
        fields = json.loads(path.read_text())
        return cls(fields["isa"], fields["threads"], [Row(**row) for row in fields["rows"]])
