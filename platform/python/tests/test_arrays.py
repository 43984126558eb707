import gc
import tracemalloc
import weakref

import ml_dtypes
import numpy as np
import pytest
import sennet

from .support import AFFINE, assert_same, floats, onnx_file, refusal, worker_of

NONZERO = onnx_file("(float[N] x) => (y) { y = NonZero(x) }")


def identity(onnx_type):
    return worker_of(onnx_file(f"({onnx_type}[N] x) => (y) {{ y = Identity(x) }}"))


def test_an_input_is_read_in_place_and_kept_alive():
    worker, x = worker_of(AFFINE), floats([1, 2])
    worker.run({"x": x})
    x[0, 1] = 10
    kept = weakref.ref(x)
    del x
    gc.collect()
    assert_same(worker.run()["y"], floats([3, 22]))
    worker.run({"x": [[0, 0]]})
    assert kept() is None


def test_results_outlast_later_runs_and_their_worker():
    worker = worker_of(AFFINE)
    results = [
        worker.run({"x": np.full((rows, 2), value, np.float32)})["y"] for value, rows in enumerate([1, 1, 999, 0])
    ]
    results.append(worker.run({"x": results[1]})["y"])
    del worker
    assert [result[:1].tolist() for result in results] == [[[1, 2]], [[3, 4]], [[5, 6]], [], [[7, 10]]]


def test_nothing_is_copied():
    worker, x = worker_of(AFFINE), np.ones((500_000, 2), np.float32)
    x.flags.writeable = False
    assert worker.run({"x": x})["y"].flags.owndata

    y = np.empty_like(x)
    tracemalloc.start()
    outputs = worker.run({"x": x}, out={"y": y})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert outputs["y"] is y
    assert y[-1].tolist() == [3, 4]
    assert peak < x.nbytes / 100

    worker.run({"x": x * 2})
    assert y[-1].tolist() == [3, 4]


def test_a_size_may_depend_on_data():
    worker = worker_of(NONZERO)
    for x in floats(0, 1, 0), floats(1, 1, 1), floats(0, 0, 0), floats(1, 0, 1, 1):
        assert_same(worker.run({"x": x})["y"], np.array(np.nonzero(x)))
    room = np.zeros(2, np.int64)
    found = worker.run({"x": [0, 0, 5]}, out={"y": room})["y"]
    assert (found.tolist(), np.shares_memory(found, room)) == ([[2]], True)
    with refusal("INVALID_ARGUMENT", "takes 24 bytes"):
        worker.run({"x": [1, 1, 1]}, out={"y": room})
    assert worker.run()["y"].tolist() == [[0, 1, 2]]


def test_such_sizes_can_be_bounded():
    trial, few = worker_of(NONZERO), {"x": np.arange(10_000) < 100}
    trial.run(few)
    bounded = sennet.Worker(trial.model, data_sized_memory=trial.data_sized_bytes)
    assert bounded.run(few)["y"].shape == (1, 100)
    with refusal("LIMIT_EXCEEDED"):
        bounded.run({"x": np.ones(10_000)})
    assert bounded.run(few)["y"].shape == (1, 100)


@pytest.mark.parametrize(
    "x",
    [
        [[1, 2], [3, 4]],
        np.array([[1, 2], [3, 4]], np.float64),
        np.array([[1, 2], [3, 4]], ">f4"),
        np.array([[1, 2], [3, 4]], ml_dtypes.bfloat16),
        np.asfortranarray(floats([1, 2], [3, 4])),
        floats([4, 0, 3], [2, 0, 1])[::-1, ::-2],
        np.frombuffer(b"\0" + floats(1, 2, 3, 4).tobytes(), np.float32, offset=1).reshape(2, 2),
    ],
)
def test_any_form_of_an_array_gives_the_same(x):
    assert_same(worker_of(AFFINE).run({"x": x})["y"], floats([3, 6], [7, 10]))


@pytest.mark.parametrize(
    ("onnx_type", "dtype", "values"),
    [
        ("bool", "bool", [True, False]),
        ("uint8", "uint8", [0, 255]),
        ("int64", "int64", [-(2**63), 2**63 - 1]),
        ("float16", "float16", [0.5, -2]),
        ("bfloat16", "float32", [0.5, -2]),
        ("int4", "int8", [-8, 7, 1]),
        ("uint4", "uint8", [15, 0, 1]),
    ],
)
def test_each_type_passes(onnx_type, dtype, values):
    assert_same(identity(onnx_type).run({"x": values})["y"], np.array(values, dtype))


def test_scalars_keep_their_rank():
    worker = worker_of(onnx_file("(float x) => (y) { y = Neg(x) }"))
    assert_same(worker.run({"x": 2})["y"], np.array(-2, np.float32))


@pytest.mark.parametrize(
    ("onnx_type", "value"),
    [
        ("uint8", -1),
        ("uint8", 256),
        ("int64", 0.5),
        ("int32", np.nan),
        ("bool", 2),
        ("int4", 8),
        ("float", "1"),
        ("float", 1j),
        ("float", None),
    ],
)
def test_a_value_that_does_not_fit_is_refused(onnx_type, value):
    with refusal("INVALID_INPUT", "input 'x': found values"):
        identity(onnx_type).run({"x": [value]})


def test_bad_arguments_leave_the_worker_usable():
    worker = worker_of(AFFINE)
    with refusal("INVALID_INPUT", "'x' is not set"):
        worker.run()
    with refusal("INVALID_ARGUMENT", "no result"):
        worker.output("y")
    worker.run({"x": [[1, 2]]})
    with refusal("INVALID_INPUT", "no input 'z'; expected one of 'x'"):
        worker.run({"z": [[0, 0]]})
    with refusal("INVALID_INPUT", "found shape"):
        worker.run({"x": [0, 0]})
    with refusal("UNSUPPORTED", "8 axes"):
        worker.run({"x": np.zeros([1] * 9)})
    with pytest.raises(TypeError, match="dict"):
        worker.run(floats([0, 0]))
    for out in np.empty((1, 2)), floats(0, 0), np.empty((1, 4), np.float32)[:, ::2], [[0, 0]]:
        with refusal("INVALID_ARGUMENT", "cannot go to `out`"):
            worker.run(out={"y": out})
    assert_same(worker.run()["y"], floats([3, 6]))
