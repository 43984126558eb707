import numpy as np
import onnx
import pytest
import sennet

from .support import AFFINE, CATAPULT, assert_same, floats, onnx_file, refusal, tool, worker_of


def test_a_file_is_finished_in_code():
    builder = sennet.Builder()
    part = builder.add_model(AFFINE)
    assert [value.name for value in part.inputs + part.outputs] == ["x", "y"]
    pixels = builder.input("pixels", np.uint8, [None, 2])
    builder.connect(builder.node("Div", builder.node("Cast", pixels, to=np.float32), 4.0), part.inputs[0])
    builder.output(builder.node("Clip", part.outputs[0], None, 4.0), "clipped")
    builder.output(part.find("twice"))
    outputs = worker_of(builder).run({"pixels": np.array([[2, 8]], np.uint8)})
    assert_same(outputs["clipped"], floats([2, 4]))
    assert_same(outputs["twice"], floats([1, 4]))


def test_joined_files_give_the_asset_of_the_tool(tmp_path):
    (tmp_path / "head.onnx").write_bytes(onnx_file("(float[N,1] x) => (y) { y = Neg(x) }"))
    tool("import", CATAPULT, "--append", tmp_path / "head.onnx", "-o", tmp_path / "tool.sennet")
    builder = sennet.Builder()
    builder.connect(builder.add_model(CATAPULT).outputs[0], builder.add_model(tmp_path / "head.onnx").inputs[0])
    sennet.import_onnx(builder).save(tmp_path / "own.sennet")
    assert (tmp_path / "own.sennet").read_bytes() == (tmp_path / "tool.sennet").read_bytes()


def test_each_kind_of_attribute():
    builder = sennet.Builder()
    x = builder.input("x", "float32", [1, 2])
    with builder.subgraph() as branch:
        builder.output(builder.node("LeakyRelu", x, alpha=0.5))
    one = np.ones((1, 1, 1), np.float32)
    results = [
        (builder.node("If", True, then_branch=branch, else_branch=branch), [[-2, 3]]),
        (builder.node("Transpose", x, perm=(1, 0)), [[-4], [3]]),
        (builder.node("Pad", x, [0, 1, 0, 0], mode="edge"), [[-4, -4, 3]]),
        (builder.node("ai.onnx.ml.Scaler", x, scale=[2, 0.5]), [[-8, 1.5]]),
        (builder.node("ConstantOfShape", [2], value=floats(7)), [7, 7]),
        (builder.node_with_outputs(2, "Split", x, axis=1, num_outputs=2)[1], [[3]]),
        (builder.node("RNN", builder.node("Reshape", x, [1, 2, 1]), one, one, activations=["Relu"]), [[[[0], [3]]]]),
    ]
    for value, _ in results:
        builder.output(value)
    outputs = worker_of(builder).run({"x": floats([-4, 3])})
    for value, expected in results:
        assert_same(outputs[value.name], np.array(expected, np.float32))


def test_an_input_may_have_a_type_that_numpy_lacks():
    builder = sennet.Builder()
    builder.output(builder.node("Cast", builder.input("x", "bfloat16", [1]), to=np.float32), "y")
    assert_same(worker_of(builder).run({"x": floats(257)})["y"], floats(256))


def test_an_error_names_its_call_and_changes_nothing():
    builder = sennet.Builder()
    part = builder.add_model(AFFINE)
    with refusal("IO", "add_model"):
        builder.add_model("missing.onnx")
    with refusal("INVALID_ARGUMENT", "find"):
        part.find("z")
    with refusal("INVALID_ARGUMENT", "another builder"):
        sennet.Builder().output(part.outputs[0])
    with refusal("INVALID_ARGUMENT", "axis cannot be"):
        builder.node("Softmax", part.outputs[0], axis=None)
    with refusal("INVALID_ARGUMENT", "in use"):
        sennet.import_onnx(builder, on_progress=lambda _: builder.constant(1))
    assert_same(worker_of(builder).run({"x": floats([1, 1])})["y"], floats([3, 4]))

    builder.output(builder.node("Softmax", part.outputs[0], axsi=1))
    with refusal("UNSUPPORTED", "Softmax_1.*axsi"):
        sennet.import_onnx(builder)


def test_weight_files_come_from_the_callback(tmp_path):
    model = onnx.load_from_string(onnx_file("(float[2] x) => (y) { y = Mul(x, w) }", w=floats(0, 0)))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    files = {}
    builder = sennet.Builder(read_weights=files.__getitem__)
    with pytest.raises(KeyError):
        builder.add_model(tmp_path / "m.onnx")
    files["w.bin"] = floats(2, 3).tobytes()
    part = builder.add_model(tmp_path / "m.onnx")
    files.clear()
    builder.output(part.outputs[0])
    assert_same(worker_of(builder).run({"x": floats(1, 1)})["y"], floats(2, 3))
