"""Small models, and the `sennet` command to compare with."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sennet
from onnx import numpy_helper, parser

ROOT = Path(__file__).resolve().parents[3]
CATAPULT = ROOT / "samples/catapult/catapult.onnx"
GESTURES = ROOT / "samples/gestures/gestures.onnx"


def onnx_file(graph, opset=21, **weights):
    """From ONNX's text form. An input that is also among the weights has them as its initializer."""
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "com.game": 1]> g {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return model.SerializeToString()


def floats(*values):
    return np.array(values, np.float32)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


AFFINE = onnx_file(
    "(float[batch,2] x, float[2] bias) => (y) { twice = Add(x, x) y = Add(twice, bias) }",
    bias=floats(1, 2),
    version=floats(7),
)
COUNTER = onnx_file(
    "(float[N,1] x, float[N,1] total_in) => (y, total_out) { total_out = Add(x, total_in) y = Neg(total_out) }"
)
PRODUCT = onnx_file("(float[N,256] x) => (y) { [product] y = MatMul(x, w) }", w=noise(256, 256))
SCALE = onnx_file("(float[N] x) => (y) { y = com.game.Scale<factor=3>(x) }")


def worker_of(file, **options):
    return sennet.Worker(sennet.import_onnx(file, **options))


def tool(*words, check=True):
    """Runs the command that CMake built, and not the wheel's."""
    return subprocess.run([os.environ["SENNET_TOOL"], *words], check=check, capture_output=True, text=True).stdout


def refusal(code, words=None):
    return pytest.raises(sennet.SennetError, match=words, check=lambda error: error.code.name == code)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)
