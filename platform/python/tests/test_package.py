import importlib.metadata
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sennet
from onnx.reference import ReferenceEvaluator

from .support import CATAPULT, GESTURES, ROOT, noise, tool


def output_of(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("path", [CATAPULT, GESTURES], ids=lambda path: path.stem)
def test_the_module_and_the_command_give_the_bits_of_the_tool(tmp_path, path):
    model = sennet.import_onnx(path)
    x = noise(*(size or 5 for size in model.inputs[0].shape))
    np.save(tmp_path / "x.npy", x)
    tool("run", path, "-i", tmp_path / "x.npy", "-o", tmp_path / "tool")
    output_of(Path(sys.executable).with_name("sennet"), "run", path, "-i", tmp_path / "x.npy", "-o", tmp_path / "wheel")

    expected = np.load(tmp_path / "tool/output_0.npy").tobytes()
    assert sennet.Worker(model).run({model.inputs[0].name: x})[model.outputs[0].name].tobytes() == expected
    assert np.load(tmp_path / "wheel/output_0.npy").tobytes() == expected


def test_the_wheel_has_its_version_types_and_notices_and_no_more():
    assert importlib.metadata.version("sennet") == sennet.__version__
    files = importlib.metadata.files("sennet")
    assert {"py.typed", "_native.pyi", "THIRD-PARTY-NOTICES.txt", "LICENSE"} <= {file.name for file in files}
    assert not [file for file in files if file.suffix in {".a", ".h", ".cmake"}]


def test_the_stubs_name_what_the_native_module_has():
    stubs = (Path(sennet.__file__).parent / "_native.pyi").read_text()
    native = sennet._native
    owners = (native, native.Model, native.Builder, native.Worker)
    names = [name for owner in owners for name in vars(owner) if name[0] != "_"]
    assert sorted(re.findall(r"(?:def|class) ([A-Za-z]\w*)", stubs)) == sorted(names)


def test_the_catapult_sample_aims_and_reports_the_networks_error():
    sample = ROOT / "samples/python/catapult.py"
    printed = output_of(sys.executable, sample, CATAPULT)
    angle, error = re.match(r"Aim at (\S+) degrees\nangle is off by up to (\S+) ", printed).groups()
    assert float(angle) == pytest.approx(19.47, abs=0.3)

    inputs = {"target": np.random.default_rng(0).uniform((20, 0), (70, 10), size=(1000, 2)).astype(np.float32)}
    errors = ReferenceEvaluator(str(CATAPULT)).run(None, inputs)[0] - runpy.run_path(sample)["ballistics"](inputs)
    assert float(error) == pytest.approx(np.abs(errors).max(), rel=0.01)


def test_the_chat_sample_generates_what_onnx_runtime_does():
    generate = runpy.run_path(ROOT / "samples/python/chat.py")["generate"]
    worker = sennet.Worker(sennet.load(ROOT / "tests/frozen/growing_state/model.sennet"))
    assert list(generate(worker, [3, 14, 15], end=18, temperature=0)) == [17, 2, 23]
    assert list(generate(worker, [18], end=18, temperature=0)) == [1, 6, 9]
