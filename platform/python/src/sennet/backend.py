"""ONNX's backend interface, for tools and test suites that take any runtime. It needs the `onnx` package."""

# ruff: noqa: ANN401  # The signatures are ONNX's.

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from ._errors import ErrorCode, SennetError, quoted
from ._import import import_onnx
from ._model import Model
from ._tensors import Array
from ._worker import Worker

__all__ = ["SennetBackend", "SennetRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class SennetRep(BackendRep):
    """A model that is ready to run."""

    def __init__(self, model: Model) -> None:
        self.worker = Worker(model)
        self._results = namedtupledict("Outputs", [info.name for info in model.outputs])
        # With ml_dtypes, ONNX has the types that NumPy lacks.
        self._dtypes = [helper.tensor_dtype_to_np_dtype(number) for number in model._outputs.types]

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Array, ...]:
        """Takes the inputs by name, in order, or alone. The result can be indexed by position and by name."""
        model = self.worker.model
        if not isinstance(inputs, Mapping):
            names = [info.name for info in model.inputs if not info.is_state]
            listed = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(listed) != len(names):
                raise SennetError(f"found {len(listed)} inputs, expected {quoted(names)}", ErrorCode.INVALID_INPUT)
            inputs = dict(zip(names, listed, strict=True))
        results = self.worker.run(inputs)
        arrays = [self.worker.output(info.name) if info.is_state else results[info.name] for info in model.outputs]
        converted = [array.astype(dtype, copy=False) for array, dtype in zip(arrays, self._dtypes, strict=True)]
        outputs: tuple[Array, ...] = self._results(*converted)
        return outputs


class SennetBackend(Backend):
    """Keyword arguments are those of `sennet.import_onnx`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether Sennet supports all that the model uses. A broken model raises its error instead."""
        try:
            cls.prepare(model, device, **kwargs)
        except SennetError as error:
            if error.code != ErrorCode.UNSUPPORTED:
                raise
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> SennetRep:
        if not cls.supports_device(device):
            raise SennetError(f"the device is {device!r}, but Sennet runs on the CPU", ErrorCode.UNSUPPORTED)
        return SennetRep(import_onnx(model.SerializeToString(), **kwargs))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[Any, tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Array, ...]:
        """`opset_version` is that of the node's domain. Sennet needs no `outputs_info`."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        graph = helper.make_graph(
            [node],
            "node",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opsets = {"": onnx.defs.onnx_opset_version()}
        opsets[node.domain] = kwargs.pop("opset_version", opsets.get(node.domain, 1))
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid(*entry) for entry in opsets.items()])
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = SennetBackend.is_compatible
prepare = SennetBackend.prepare
run_model = SennetBackend.run_model
run_node = SennetBackend.run_node
supports_device = SennetBackend.supports_device
