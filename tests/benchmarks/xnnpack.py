"""Convert a case with onnx2tf, and load it into LiteRT, which hands all that it can to XNNPACK.

XNNPACK computes channels-last. So it gets those inputs channels-last that `sennet import --io channels-last` takes so.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
from cases import Case, Session, numbered, read_tensor
from sennet_tool import channels_last_inputs, image_inputs

CONVERTER_VERSION = Path(__file__).with_name("requirements-converter.txt").read_text()


def convert_xnnpack(case: Case, folder: Path) -> None:
    # A copy, since the converter overwrites the file that it simplifies.
    for file in case.model_files:
        (folder / file.name).write_bytes(file.read_bytes())
    programs = Path(os.environ["ONNX2TF_PREFIX"], "bin")
    command: list[str | Path] = [programs / "onnx2tf", "-i", case.model.name, "-o", ".", "--non_verbose"]
    command += [
        "--overwrite_input_shape",
        *(f"{name}:{','.join(map(str, x.shape))}" for name, x in case.inputs.items()),
    ]
    if kept := [name for name in case.input_names if name not in image_inputs(case.model)]:
        command += ["--keep_shape_absolutely_input_names", *kept]
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"  # where it looks for its simplifier
    subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, check=True)
    (folder / "model_float32.tflite").rename(folder / "model.tflite")
    for file in {*folder.iterdir()} - {folder / "model.tflite"}:
        file.unlink()


def load_xnnpack(case: Case, folder: Path, threads: int) -> Session:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(folder / "model.tflite"), num_threads=threads)
    interpreter.allocate_tensors()
    for port, tensor in zip(interpreter.get_input_details(), channels_last_inputs(case), strict=True):
        interpreter.set_tensor(port["index"], tensor.astype(port["dtype"]))

    def outputs() -> list[np.ndarray]:
        got = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]
        shapes = [read_tensor(path).shape for path in numbered(case.data_sets[0], "output")]
        return [x if x.shape == shape else np.moveaxis(x, -1, 1) for x, shape in zip(got, shapes, strict=True)]

    return Session(interpreter.invoke, outputs)
