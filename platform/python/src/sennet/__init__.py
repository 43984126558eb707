"""Sennet imports ONNX models and runs them on the CPU, with the same bits as in the game."""

from . import _native
from ._builder import Builder, Part, Subgraph, Value
from ._compare import Deviation, compare
from ._custom import CustomLayer, TensorSpec
from ._errors import ErrorCode, SennetError
from ._import import QuantizedLayer, QuantizedOutput, QuantizeReport, Severity, import_onnx
from ._model import Model, StateInfo, TensorInfo, load
from ._worker import Progress, Worker

__version__ = _native.version()

__all__ = [
    "Builder",
    "CustomLayer",
    "Deviation",
    "ErrorCode",
    "Model",
    "Part",
    "Progress",
    "QuantizeReport",
    "QuantizedLayer",
    "QuantizedOutput",
    "SennetError",
    "Severity",
    "StateInfo",
    "Subgraph",
    "TensorInfo",
    "TensorSpec",
    "Value",
    "Worker",
    "compare",
    "import_onnx",
    "load",
]
