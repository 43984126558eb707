"""Run a peer on one case in a process of its own, which survives from round to round and may crash alone."""

import hashlib
import inspect
import multiprocessing
import os
import shutil
import time
from importlib.metadata import version
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

from cases import Case, Session
from peers import PEERS
from results import INEXACT, INEXACT_SLACK, Fault

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sennet-converted"
FEWEST_RUNS = 5  # as in `sennet bench` and ort_bench.cpp
PATIENCE_SECONDS = 600
SETTLE_SECONDS = 0.02  # thread pools spin after their last job, which must not cost whoever runs next


def cache_folder(peer: str, case: Case) -> Path:
    """Is named after all that a conversion depends on."""
    shapes = [tensor.shape for tensor in case.inputs.values()]
    recipe = [
        inspect.getsource(PEERS[peer].convert),
        *map(version, PEERS[peer].packages),
        PEERS[peer].converter,
        shapes,
    ]
    digest = hashlib.sha256(repr(recipe).encode())
    for file in case.model_files:
        digest.update(file.read_bytes())
    return CACHE / peer / f"{case.name}-{digest.hexdigest()[:12]}"


def convert_once(peer: str, case: Case, folder: Path) -> None:
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        PEERS[peer].convert(case, partial)
        partial.rename(folder)


def median_us(session: Session, seconds: float) -> float:
    session.run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < FEWEST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        session.run()
        times.append(time.perf_counter() - start)
    return median(times) * 1e6


def fault_of(case: Case, session: Session) -> Fault | None:
    session.run()
    session.run()  # the second run is the one checked, since a first may spoil the inputs of those that are timed
    outputs = session.outputs()
    if mismatch := case.mismatch(outputs, INEXACT_SLACK):
        return Fault("wrong", mismatch)
    mismatch = case.mismatch(outputs)
    return Fault(INEXACT, mismatch) if mismatch else None


def serve(peer: str, case: Case, folder: Path, threads: int, log: Path, parent: Connection) -> None:
    """Sends a Fault or None, and then a median for each duration that it receives."""
    with log.open("w") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    convert_once(peer, case, folder)
    session = PEERS[peer].load(case, folder, threads)
    parent.send(fault_of(case, session))
    while True:
        parent.send(median_us(session, parent.recv()))


class PeerProcess:
    """Starts to convert, load and check at once. Call wait_until_ready() before anything is timed."""

    def __init__(self, peer: str, case: Case, threads: int) -> None:
        self.fault: Fault | None = None
        self._folder = cache_folder(peer, case)
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        self._log = self._folder.with_name(f"{self._folder.name}.log")
        context = multiprocessing.get_context("fork")  # spares each process the import of numpy and onnx
        self._child, parent = context.Pipe()
        self._process = context.Process(target=serve, args=(peer, case, self._folder, threads, self._log, parent))
        self._process.start()
        parent.close()

    @property
    def has_failed(self) -> bool:
        return self.fault is not None and self.fault.kind != INEXACT

    def wait_until_ready(self) -> None:
        answer = self._receive()
        if isinstance(answer, Fault):
            self.fault = answer

    def median_us(self, seconds: float) -> float | None:
        """Returns None once the peer has failed."""
        if self.has_failed:
            return None
        self._child.send(seconds)
        answer = self._receive()
        time.sleep(SETTLE_SECONDS)
        return answer if isinstance(answer, float) else None

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._child.close()

    def _receive(self) -> object:
        try:
            if self._child.poll(PATIENCE_SECONDS):
                return self._child.recv()
            self._process.kill()
        except EOFError:
            pass
        self._process.join()
        kind = "no run" if self._folder.exists() else "no import"
        self.fault = Fault(kind, f"exit status {self._process.exitcode}, see {self._log}")
        return None
