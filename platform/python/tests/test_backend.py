import re
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnx.backend.test
from onnx import helper
from sennet import backend

from .support import AFFINE, assert_same, floats, refusal, tool


def test_onnxs_suite_passes_wherever_the_tool_does():
    """tests/cases/CMakeLists.txt pins which cases those are. Here ONNX's own runner and tolerances judge them."""
    cases = [
        case
        for kind, cases_of_kind in onnx.backend.test.BackendTest(backend, __name__).test_cases.items()
        if kind != "OnnxBackendRealModelTest"  # These have no stored data, and write to the user's home.
        for case in unittest.defaultTestLoader.loadTestsFromTestCase(cases_of_kind)
        if case.id().endswith("_cpu")
    ]
    result = unittest.TestSuite(cases).run(unittest.TestResult())
    assert result.errors == []

    report = tool("verify", Path(onnx.backend.test.__file__).with_name("data"), check=False)
    excused = set(re.findall(r"^(?:FAIL|SKIP) (\w+):", report, re.MULTILINE))
    not_passed = {re.search(r"(\w+)_cpu$", case.id())[1] for case, _ in result.failures + result.skipped}
    assert not_passed - excused == set()
    assert len(cases) - len(not_passed) >= int(re.search(r"(\d+) passed", report)[1]) > 1500


def test_inputs_go_alone_in_order_or_by_name():
    model, x = onnx.load_from_string(AFFINE), floats([1, 2])
    for inputs in x, [x], {"x": x}:
        outputs = backend.run_model(model, inputs)
        assert outputs[0] is outputs["y"]
        assert_same(outputs[0], floats([3, 6]))
    prepared = backend.prepare(model, keep_inputs=["bias"])
    assert_same(prepared.run([x, floats(0, 0)])[0], floats([2, 4]))
    with refusal("INVALID_INPUT", "found 3 inputs"):
        prepared.run([x, x, x])
    assert not backend.is_compatible(model, "CUDA")


def test_a_node_runs_alone_in_its_opset():
    clip = helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert_same(backend.run_node(clip, [floats(-1, 9), np.float32(5)])[0], floats(-1, 5))
    softmax, x = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), np.float32)
    assert_same(backend.run_node(softmax, [x])[0], x + 0.5)
    assert_same(backend.run_node(softmax, [x], opset_version=11)[0], x + 0.25)
