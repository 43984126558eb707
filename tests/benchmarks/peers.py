"""Convert a case for ncnn, MNN, OpenVINO or XNNPACK and load it, in float32 and with the input shapes fixed.

Each package is imported only by the function that needs it, so that their thread pools never share a process.
"""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
from cases import Case, Session
from results import XNNPACK
from xnnpack import CONVERTER_VERSION, convert_xnnpack, load_xnnpack


@dataclass
class Peer:
    packages: list[str]
    convert: Callable[[Case, Path], None]  # into a folder
    load: Callable[[Case, Path, int], Session]  # from that folder, for a number of threads
    converter: str = ""  # its version, where that is not among the packages


def narrowed(tensor: np.ndarray) -> np.ndarray:
    """ncnn and MNN take 32-bit inputs, whatever the model declared."""
    return np.array(tensor, np.float32 if tensor.dtype.kind == "f" else np.int32)


def convert_ncnn(case: Case, folder: Path) -> None:
    # Old exporters list the weights among the inputs, and pnnx would ask for their shapes.
    model = onnx.load(str(case.model))
    for value in [value for value in model.graph.input if value.name not in case.inputs]:
        model.graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, str(folder / case.model.name))

    types = {"float32": "f32", "float16": "f16", "int32": "i32", "int64": "i64", "uint8": "u8"}
    shapes = ",".join(f"[{','.join(map(str, x.shape))}]{types[x.dtype.name]}" for x in case.inputs.values())
    pnnx = str(distribution("pnnx").locate_file("pnnx/pnnx"))  # its Python wrapper would import PyTorch
    subprocess.run([pnnx, case.model.name, f"inputshape={shapes}", "fp16=0"], cwd=folder, check=True)
    for file in {*folder.iterdir()} - {*folder.glob("model?ncnn.*")}:
        file.unlink()


def load_ncnn(case: Case, folder: Path, threads: int) -> Session:
    import ncnn

    ncnn.set_omp_num_threads(threads)
    net = ncnn.Net()
    net.opt.num_threads = threads
    pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()  # as in ncnn's own benchmark
    net.opt.blob_allocator, net.opt.workspace_allocator = pools
    for option in dir(net.opt):
        if option.startswith(("use_fp16_", "use_bf16_", "use_vulkan_")):
            setattr(net.opt, option, False)
    if net.load_param(str(folder / "model.ncnn.param")) or net.load_model(str(folder / "model.ncnn.bin")):
        raise RuntimeError("ncnn does not load what pnnx wrote")

    # Only the example that pnnx writes says which axis of each tensor it took for the batch.
    example = (folder / "model_ncnn.py").read_text()
    axes = re.findall(r"(\w+)\.numpy\(\)?,? ?batch_index=(\d+)", example)
    batch = {name: {"batch_index": int(axis)} for name, axis in axes}
    tensors = {f"in{index}": narrowed(tensor) for index, tensor in enumerate(case.inputs.values())}
    inputs = {name: ncnn.Mat(tensor, **batch.get(name, {})).clone() for name, tensor in tensors.items()}
    outputs = {f"out{index}": ncnn.Mat() for index in range(len(case.output_names))}

    def run() -> None:
        extractor = net.create_extractor()
        for name, mat in inputs.items():
            extractor.input(name, mat)
        for name, mat in outputs.items():
            if extractor.extract(name, mat):
                raise RuntimeError(f"ncnn does not compute {name}")

    return Session(run, lambda: [mat.numpy(**batch.get(name, {})) for name, mat in outputs.items()], pools)


def convert_mnn(case: Case, folder: Path) -> None:
    # The converter itself. Importing its wrapper, MNN.tools, installs a logging client and reports to a server.
    import _tools

    files = ["--modelFile", str(case.model), "--MNNModel", str(folder / "model.mnn")]
    _tools.mnnconvert(["mnnconvert", "--framework", "ONNX", *files, "--optimizePrefer", "2"])  # 2 is for speed
    if not (folder / "model.mnn").exists():
        raise RuntimeError("MNN's converter wrote no model")


def load_mnn(case: Case, folder: Path, threads: int) -> Session:
    import MNN

    net = MNN.Interpreter(str(folder / "model.mnn"))
    session = net.createSession({"backend": "CPU", "numThread": threads, "precision": "high"})
    for name, tensor in case.inputs.items():
        net.resizeTensor(net.getSessionInput(session, name), tensor.shape)
    net.resizeSession(session)
    arrays = {name: narrowed(tensor) for name, tensor in case.inputs.items()}
    inputs = []
    for name, array in arrays.items():
        target = net.getSessionInput(session, name)
        inputs.append((target, MNN.Tensor(array.shape, target.getDataType(), array, target.getDimensionType())))

    def run() -> None:
        for target, host in inputs:
            target.copyFrom(host)  # each time, since a run reuses the memory of its inputs
        if code := net.runSession(session):
            raise RuntimeError(f"MNN's run ends with code {code}")

    if net.runSession(session):
        return load_mnn_module(case, folder, threads)

    def output(name: str) -> np.ndarray:
        source = net.getSessionOutput(session, name)
        host = MNN.Tensor(source.getShape(), source.getDataType(), source.getDimensionType())
        source.copyToHostTensor(host)
        return np.array(host.getNumpyData())

    return Session(run, lambda: [output(name) for name in case.output_names], arrays)


def load_mnn_module(case: Case, folder: Path, threads: int) -> Session:
    """MNN's other API, for graphs that a session cannot run, such as those with shapes that depend on values."""
    import MNN

    runtime = MNN.nn.create_runtime_manager(({"backend": "CPU", "numThread": threads, "precision": "high"},))
    names = case.input_names, case.output_names
    net = MNN.nn.load_module_from_file(str(folder / "model.mnn"), *names, runtime_manager=runtime)
    types = {"f": MNN.expr.float, "i": MNN.expr.int}
    arrays = [narrowed(tensor) for tensor in case.inputs.values()]
    inputs = [MNN.expr.const(array, array.shape, MNN.expr.NCHW, types[array.dtype.kind]) for array in arrays]

    def outputs() -> list[np.ndarray]:
        return [np.array(output.read()) for output in net.forward(inputs)]

    return Session(lambda: net.forward(inputs), outputs, (runtime, arrays))


def load_openvino(case: Case, _: Path, threads: int) -> Session:
    # OpenVINO reports each import through this package. Without it, it uses a stub of its own.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(case.model)
    model.reshape({name: openvino.PartialShape(list(tensor.shape)) for name, tensor in case.inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # or it takes fewer threads than asked where two share a core
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for name, tensor in case.inputs.items():
        request.get_tensor(name).data[...] = tensor
    return Session(
        lambda: request.infer(share_outputs=True), lambda: [request.get_tensor(name).data for name in case.output_names]
    )


PEERS = {
    "ncnn": Peer(["ncnn", "pnnx"], convert_ncnn, load_ncnn),
    "MNN": Peer(["MNN"], convert_mnn, load_mnn),
    "OpenVINO": Peer(["openvino"], lambda _case, _folder: None, load_openvino),  # reads ONNX itself
    XNNPACK: Peer([], convert_xnnpack, load_xnnpack, CONVERTER_VERSION),
}
