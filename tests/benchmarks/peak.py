#!/usr/bin/env python3
"""Print how near a large Dense and a 3 x 3 convolution come to the core's measured multiply-add peak.

The peak and each layer are timed in turn, and each figure is the best of all rounds.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import helper, numpy_helper
from sennet_tool import SENNET, add_timing_flags, output_of

PEAK_FLAGS = {
    "avx2": ["-DVECTOR_BYTES=32", "-mavx2", "-mfma"],
    "avx512": ["-DVECTOR_BYTES=64", "-mavx512f"],
    "neon": ["-DVECTOR_BYTES=16"],
}

# The node, the shapes of its input and weights, and its multiply-adds.
LAYERS = {
    "Dense, 512 x 1024 x 1024": (helper.make_node("MatMul", ["x", "w"], ["y"]), [512, 1024], [1024, 1024], 1 << 29),
    "Conv 3 x 3, 56 x 56, 128 to 128": (
        helper.make_node("Conv", ["x", "w"], ["y"], pads=[1, 1, 1, 1]),
        [1, 128, 56, 56],
        [128, 128, 3, 3],
        56 * 56 * 128 * 128 * 9,
    ),
}


def make_asset(name: str, folder: Path) -> Path:
    """Without Winograd, which would do fewer multiply-adds than are counted."""
    node, input_shape, weight_shape, _ = LAYERS[name]
    weights = np.random.default_rng(0).uniform(-1, 1, weight_shape).astype(np.float32)
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, input_shape)
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph([node], name, [x], [y], [numpy_helper.from_array(weights, "w")])
    model, asset = folder / f"{node.op_type}.onnx", folder / f"{node.op_type}.sennet"
    onnx.save(helper.make_model(graph), model)
    output_of(*SENNET, "import", model, "-o", asset, "--prefer", "size", "--io", "channels-last")
    return asset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_timing_flags(parser)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        assets = {name: make_asset(name, Path(scratch)) for name in LAYERS}

        def bench(name: str) -> dict[str, str]:
            flags = ["--isa", args.isa, "--seconds", args.seconds, "--json"]
            return dict(json.loads(output_of(*SENNET, "bench", assets[name], *flags)))

        isa = bench(next(iter(LAYERS)))["isa"]
        if isa not in PEAK_FLAGS:
            parser.error(f"{isa} has no fused multiply-add")
        program, source = Path(scratch, "peak"), Path(__file__).with_name("multiply_add_peak.cpp")
        output_of("c++", "-std=c++20", "-O2", "-ffp-contract=fast", *PEAK_FLAGS[isa], source, "-o", program)
        peak, rates = 0.0, dict.fromkeys(LAYERS, 0.0)
        for _ in range(args.rounds):
            peak = max(peak, float(output_of(program)))
            for name, (*_, multiply_adds) in LAYERS.items():
                rates[name] = max(rates[name], 2e-3 * multiply_adds / float(bench(name)["median_us"]))
    print(f"{'Peak of ' + isa:36}{peak:6.1f} GFLOP/s")
    for name, rate in rates.items():
        print(f"{name:36}{rate:6.1f} GFLOP/s {rate / peak:5.0%}")


if __name__ == "__main__":
    main()
