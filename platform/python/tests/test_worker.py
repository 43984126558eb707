import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sennet

from .support import COUNTER, PRODUCT, SCALE, assert_same, floats, noise, onnx_file, refusal, worker_of


def scale_layer(run):
    return sennet.CustomLayer("com.game", "Scale", infer=lambda inputs, _: [inputs[0]], run=run)


def scale_worker(run):
    layers = [scale_layer(run)]
    return sennet.Worker(sennet.import_onnx(SCALE, custom_layers=layers), custom_layers=layers)


def test_threads_and_steps_give_the_same_bits():
    model, inputs = sennet.import_onnx(PRODUCT), {"x": noise(512, 256)}
    expected = sennet.Worker(model).run(inputs)["y"]
    np.testing.assert_allclose(expected, inputs["x"].astype(np.float64) @ noise(256, 256), atol=1e-3)

    worker = sennet.Worker(model, threads=3)
    assert worker.threads == 3
    assert_same(worker.run(inputs)["y"], expected)

    steps = 1
    worker.start(inputs)
    while not (progress := worker.step(work=2_000_000)).done:
        steps += 1
    assert 4 < steps < 40  # The product takes 34 million.
    assert progress.fraction == 1
    assert_same(progress.outputs["y"], expected)


def test_a_started_run_refuses_changes_until_it_is_cancelled():
    worker = worker_of(PRODUCT)
    worker.start({"x": noise(512, 256)})
    progress = worker.step(seconds=0)
    assert (progress.done, progress.outputs, worker.running) == (False, None, True)
    assert 0 < progress.fraction < 0.5
    with refusal("INVALID_ARGUMENT", "under way"):
        worker.run()
    with refusal("INVALID_ARGUMENT", "no result"):
        worker.output("y")
    with pytest.raises(TypeError, match="either"):
        worker.step()
    worker.cancel()
    worker.start()
    assert worker.step(seconds=3600).done


def test_other_threads_go_on_during_a_run():
    worker, inputs = worker_of(PRODUCT), {"x": noise(4096, 256)}
    worker.run(inputs)
    native = worker._native  # Alone, since preparing gives up the GIL too.
    seen, begun = threading.Event(), threading.Event()

    def knock():
        begun.wait()
        seen.set()

    thread = threading.Thread(target=knock)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So that the other thread gets the GIL only where it is given up.
    try:
        thread.start()
        begun.set()
        for _ in range(1000):
            if not seen.is_set():
                native.run()
        assert seen.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_that_share_a_worker_take_turns():
    worker, inputs = worker_of(PRODUCT), [{"x": noise(rows, 256)} for rows in range(1, 200)]
    expected = [worker.run(entry)["y"] for entry in inputs]
    with ThreadPoolExecutor(4) as pool:
        for outputs, y in zip(pool.map(worker.run, inputs), expected, strict=True):
            assert_same(outputs["y"], y)


def test_state_carries_over_and_can_be_edited():
    worker = worker_of(COUNTER, auto_state=True)
    worker.reserve({"x": (2, 1)})

    def totals():
        outputs = worker.run({"x": [[1], [10]]})
        assert list(outputs) == ["y"]
        assert_same(worker.output("total_out"), -outputs["y"])
        return worker.output("total_out").ravel().tolist()

    assert totals() == [1, 10]
    saved = worker.save_state()
    assert totals() == [2, 20]
    row = worker.read_state_row(1)
    worker.reset_state(0)
    assert totals() == [1, 30]
    worker.move_state_row(1, 0)
    assert totals() == [31, 10]
    worker.restore_state(saved)
    worker.write_state_row(0, row)
    with pytest.raises(sennet.SennetError):
        worker.restore_state(saved[1:])
    assert totals() == [21, 20]
    worker.run({"total_in": [[5], [6]]})
    assert totals() == [7, 26]
    worker.reset_state()
    assert totals() == [1, 10]


def test_a_past_grows_and_is_cut_back():
    file = onnx_file("""(float[1,T,1] x, float[1,P,1] past) => (logits, present) {
        present = Concat<axis=1>(past, x) sum = ReduceSum(present) logits = Add(x, sum)
    }""")
    worker = sennet.Worker(sennet.import_onnx(file, auto_state=True, last_logits=True), state_capacity=3)
    worker.reserve({"x": (1, 2, 1)})
    assert worker.run({"x": [[[1], [10]]]})["logits"].tolist() == [[[21]]]
    assert (worker.state_length, worker.state_capacity) == (2, 3)
    with refusal("LIMIT_EXCEEDED"):
        worker.run()
    worker.truncate_state(1)
    assert worker.run()["logits"].tolist() == [[[22]]]


def test_draws_follow_the_seed_and_the_streams():
    model = sennet.import_onnx(onnx_file("(float[N] x) => (y) { y = RandomUniformLike(x) }"))
    worker = sennet.Worker(model, seed=7)
    first = worker.run({"x": [0, 0]})["y"]
    assert (worker.run()["y"] != first).all()
    worker.seed(7)
    worker.set_random_streams(np.array([1, 0]))
    assert_same(worker.run()["y"], first[::-1])


def test_options_and_limits_hold():
    model = sennet.import_onnx(PRODUCT)
    best, unfused = sennet.Worker(model), sennet.Worker(model, isa="unfused")
    assert unfused.isa in {"sse4.2", "neon-unfused"}
    assert (best.arithmetic_version == unfused.arithmetic_version) == (best.isa == unfused.isa)
    best.reserve({"x": (1000, 256)})
    assert best.memory_bytes > 1000 * 256 * 4
    with refusal("INVALID_INPUT", "'x' is missing"):
        best.reserve({})
    for limit in "max_work", "max_memory":
        with refusal("LIMIT_EXCEEDED"):
            sennet.Worker(model, **{limit: 100_000}).run({"x": noise(1000, 256)})
    with refusal("INVALID_ARGUMENT"):
        sennet.Worker(model, threads=0)


def test_a_custom_layer_runs():
    layer = sennet.CustomLayer(
        "com.game",
        "Scale",
        infer=lambda inputs, attributes: [sennet.TensorSpec(np.float32, inputs[0].shape)],
        run=lambda inputs, attributes: [inputs[0] * attributes["factor"].item()],
    )
    worker = sennet.Worker(sennet.import_onnx(SCALE, custom_layers=[layer]), custom_layers=[layer])
    del layer
    gc.collect()
    assert_same(worker.run({"x": [1, 2]})["y"], floats(3, 6))


@pytest.mark.parametrize(
    ("run", "error", "words"),
    [
        (lambda *_: 1 / 0, ZeroDivisionError, None),
        (lambda *_: [], ValueError, "one result for each output"),
        (lambda *_: [floats(1, 2, 3)], ValueError, "announced"),
        (lambda *_: [np.zeros(2)], ValueError, "announced"),
    ],
)
def test_a_faulty_custom_layer_ends_the_run(run, error, words):
    with pytest.raises(error, match=words):
        scale_worker(run).run({"x": [1, 2]})


def test_a_custom_layer_cannot_call_its_worker():
    worker = scale_worker(lambda *_: worker.cancel())
    with refusal("INVALID_ARGUMENT", "cannot call"):
        worker.run({"x": [1]})
    assert not worker.running


def test_a_worker_that_its_layer_refers_to_is_collected():
    def make():
        worker = scale_worker(lambda *_: worker)
        return weakref.ref(worker)

    gone = make()
    gc.collect()
    assert gone() is None
