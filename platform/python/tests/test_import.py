import pickle

import numpy as np
import onnx
import pytest
import sennet

from .support import AFFINE, CATAPULT, COUNTER, PRODUCT, assert_same, floats, noise, onnx_file, refusal, tool

IMAGE = onnx_file("(float[1,32,32,32] x) => (y) { y = Conv(x, w) }", w=noise(32, 32, 3, 3))
FIXED = onnx_file("(float[1,2] x, float[2] gain) => (y) { y = Mul(x, gain) }")
SINGLE = onnx_file("(float[1,2] x) => (y) { y = Relu(x) }")


@pytest.mark.parametrize(
    ("file", "flags", "options"),
    [
        (AFFINE, "--shape x=3x?", {"shapes": {"x": (3, None)}}),
        (FIXED, "--const gain=5", {"constants": {"gain": 5}}),
        (AFFINE, "--keep-input bias", {"keep_inputs": ["bias"]}),
        (AFFINE, "--outputs twice", {"outputs": "twice"}),
        (AFFINE, "--rename x=é", {"renames": {"x": "é"}}),
        (SINGLE, "--any-batch", {"any_batch": True}),
        (COUNTER, "--state total_out=total_in", {"states": {"total_out": "total_in"}}),
        (COUNTER, "--state auto", {"auto_state": True}),
        (IMAGE, "--io channels-last", {"channels_last_io": True}),
        (IMAGE, "--prefer size", {"prefer_size": True}),
        (IMAGE, "--no-optimize", {"optimize": False}),
        (PRODUCT, "--weights f16", {"weights": "float16"}),
        (PRODUCT, "--weights i8", {"weights": "int8"}),
        (PRODUCT, "--weights i4", {"weights": "int4"}),
        (PRODUCT, "--quantize dynamic", {"quantize": "dynamic"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options_give_the_assets_of_the_tool(tmp_path, file, flags, options):
    (tmp_path / "model.onnx").write_bytes(file)
    tool("import", tmp_path / "model.onnx", "-o", tmp_path / "model.sennet", *flags.split())
    asset = bytes(sennet.import_onnx(file, **options))
    assert asset == (tmp_path / "model.sennet").read_bytes()
    assert asset != bytes(sennet.import_onnx(file))


def test_a_model_describes_itself():
    model = sennet.import_onnx(AFFINE, keep_inputs=["bias"])
    expected = sennet.TensorInfo("x", "float32", np.dtype("float32"), (None, 2), ("batch", ""), False, False)
    assert model.inputs[0] == expected
    assert [info.name for info in model.inputs + model.outputs] == ["x", "bias", "y"]
    assert_same(model.defaults["bias"], floats(1, 2))
    assert_same(model.constants["version"], floats(7))
    assert model.metadata["onnx.opset"] == "21"
    assert sennet.import_onnx(PRODUCT).weight_bytes >= 256 * 256 * 4
    assert sennet.import_onnx(COUNTER, auto_state=True).states == (sennet.StateInfo("total_in", "total_out", 0),)


def test_an_asset_opens_from_a_file_its_bytes_and_a_pickle(tmp_path):
    model = sennet.import_onnx(AFFINE)
    path = tmp_path / "modèle.sennet"
    model.save(path)
    for again in sennet.load(path), sennet.load(path.read_bytes(), check_hash=True), pickle.loads(pickle.dumps(model)):
        assert again.content_hash == model.content_hash
        assert_same(sennet.Worker(again).run({"x": [[10, 20]]})["y"], floats([21, 42]))


def test_bad_files_and_options_are_refused(tmp_path):
    with refusal("IO", "absent.onnx") as raised:
        sennet.import_onnx(tmp_path / "absent.onnx")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    with refusal("INVALID_MODEL"):
        sennet.import_onnx(AFFINE[:20])
    with refusal("INVALID_MODEL", "Sennet asset"):
        sennet.load(CATAPULT)
    with refusal("INVALID_ARGUMENT", "expected one of 'float32'"):
        sennet.import_onnx(AFFINE, weights="i8")
    with pytest.raises(ValueError, match="null"):
        sennet.import_onnx(f"{CATAPULT}\0.txt")
    with pytest.raises(TypeError, match="max_memory cannot be -1"):
        sennet.import_onnx(AFFINE, max_memory=-1)

    damaged = bytearray(bytes(sennet.import_onnx(PRODUCT)))
    damaged[-1000] ^= 1
    with refusal("INVALID_MODEL", "hash"):
        sennet.load(damaged, check_hash=True)


def test_names_that_are_not_utf8_can_be_used():
    file = onnx_file("(float[1] qqq) => (y) { y = Neg(qqq) }").replace(b"qqq", b"q\xffq")
    model = sennet.import_onnx(file)
    assert_same(sennet.Worker(model).run({model.inputs[0].name: [1]})["y"], floats(-1))


@pytest.mark.parametrize("limit", ["max_file_bytes", "max_nodes", "max_memory", "max_bake_work"])
def test_limits_hold(limit):
    with refusal("LIMIT_EXCEEDED"):
        sennet.import_onnx(CATAPULT, **{limit: 1})


def test_messages_and_progress_are_reported():
    file = onnx_file("(float[1] x) => (y) { y = Teleport(x) }")
    with refusal("UNSUPPORTED", "Teleport"):
        sennet.import_onnx(file)
    messages, fractions = [], []
    model = sennet.import_onnx(
        file, allow_unsupported=True, on_message=lambda *message: messages.append(message), on_progress=fractions.append
    )
    assert ["Teleport" in text for severity, text in messages if severity is sennet.Severity.WARNING] == [True]
    assert "Teleport" in model.warnings[0]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize("callback", ["on_progress", "on_message"])
def test_what_a_callback_raises_ends_the_import(callback):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sennet.import_onnx(CATAPULT, **{callback: interrupt})
    assert sennet.import_onnx(CATAPULT).inputs[0].name == "target"


def test_weight_files_come_from_the_folder_a_link_or_a_callback(tmp_path):
    path, weights = tmp_path / "model/model.onnx", tmp_path / "model/weights.bin"
    path.parent.mkdir()
    onnx.save(onnx.load_from_string(PRODUCT), path, save_as_external_data=True, location=weights.name)
    expected = bytes(sennet.import_onnx(PRODUCT))
    assert bytes(sennet.import_onnx(path)) == expected

    files = {weights.name: weights.read_bytes()}
    assert bytes(sennet.import_onnx(path.read_bytes(), read_weights=lambda name: bytearray(files[name]))) == expected
    with pytest.raises(KeyError):
        sennet.import_onnx(path, read_weights={}.__getitem__)

    weights.symlink_to(weights.rename(tmp_path / "elsewhere.bin"))
    with pytest.raises(sennet.SennetError):
        sennet.import_onnx(path)
    assert bytes(sennet.import_onnx(path, follow_links=True)) == expected


def test_quantizing_reports_what_it_loses():
    sample, reports = {"x": noise(8, 256)}, []
    options = {"quantize": "int8", "samples": [sample], "on_quantized": reports.append}
    model = sennet.import_onnx(PRODUCT, **options)
    expected = sample["x"] @ noise(256, 256)
    error = np.abs(sennet.Worker(model).run(sample)["y"] - expected).max() / np.abs(expected).max()
    assert 0 < error < 0.05
    assert reports[0].outputs[0].largest == pytest.approx(error, rel=1e-3)

    sennet.import_onnx(PRODUCT, keep_float=["product"], **options)
    sennet.import_onnx(PRODUCT, max_error=error / 2, **options)
    assert [(report.layers[0].name, report.layers[0].is_quantized) for report in reports] == [
        ("product", True),
        ("product", False),
        ("product", False),
    ]
