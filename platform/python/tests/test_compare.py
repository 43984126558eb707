import math

import numpy as np
import pytest
import sennet

from .support import AFFINE, COUNTER, onnx_file, refusal

PASS = sennet.import_onnx(onnx_file("(float[N] x) => (y) { y = Identity(x) }"))


def test_errors_are_measured_over_all_samples():
    references = iter([[3, 0], [0, 4]])
    deviation = sennet.compare(PASS, lambda _: np.array(next(references)), [{"x": [3, 0]}, {"x": [1, 2]}])["y"]
    assert deviation == sennet.Deviation(
        absolute=2, largest=0.5, rms=math.sqrt(5 / 25), differing=2, elements=4, worst_sample=1
    )


@pytest.mark.parametrize(
    ("got", "expected", "error"),
    [(np.nan, np.nan, 0), (np.inf, np.inf, 0), (np.nan, 1, np.inf), (1, np.nan, np.inf), (np.inf, -np.inf, np.inf)],
)
def test_values_that_are_not_finite_hide_nothing(got, expected, error):
    deviation = sennet.compare(PASS, lambda _: np.array([expected, 1]), {"x": [got, 1]})["y"]
    assert (deviation.absolute, deviation.largest, deviation.rms) == (error, error, error)


def test_large_integers_are_told_apart():
    model = sennet.import_onnx(onnx_file("(int64[1] x) => (y) { y = Identity(x) }"))
    assert sennet.compare(model, lambda inputs: inputs["x"] + 1, {"x": [2**60]})["y"].differing == 1


def test_the_reference_gets_its_own_copy_of_what_the_model_reads():
    def reference(inputs):
        inputs["x"] *= 1
        return inputs["x"]

    assert sennet.compare(PASS, reference, {"x": [0.1]})["y"].differing == 0
    x = np.zeros((1, 2), np.float32)
    sennet.compare(sennet.import_onnx(AFFINE), lambda inputs: np.add(inputs["x"], 1, out=inputs["x"]), {"x": x})
    assert not x.any()


@pytest.mark.parametrize(
    ("form", "names"),
    [
        (lambda total: -total, ["y"]),
        (lambda total: (-total, total), ["y", "total_out"]),
        (lambda total: [None, total], ["total_out"]),
        (lambda total: {"total_out": total}, ["total_out"]),
    ],
)
def test_state_carries_from_sample_to_sample(form, names):
    total = np.zeros((1, 1))

    def reference(inputs):
        total[...] += inputs["x"]
        return form(total)

    deviations = sennet.compare(sennet.import_onnx(COUNTER, auto_state=True), reference, [{"x": [[1]]}] * 3)
    assert {name: (found.differing, found.elements) for name, found in deviations.items()} == dict.fromkeys(
        names, (0, 3)
    )


@pytest.mark.parametrize(
    ("result", "words"), [(np.zeros(1), "has shape"), ((1, 2), "gave 2 results"), ({}, "nothing"), (None, "nothing")]
)
def test_a_reference_that_does_not_match_is_refused(result, words):
    with refusal("INVALID_ARGUMENT", words):
        sennet.compare(PASS, lambda _: result, {"x": [0, 0]})
