#!/usr/bin/env python3
"""Print a Markdown table of how often a quantized classifier picks the float model's class, on crops of photographs.

Sennet's quantizer and ONNX Runtime's calibrate on the same crops. Every third photograph gives those, and the others
give the crops that are judged. The networks are timm's, with their trained weights. ONNX Runtime gives the float
results.
"""

import argparse
import logging
import random
import re
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import skimage.data
import timm
import torch
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process
from PIL import Image
from sennet_tool import SENNET, output_of, positive

NETWORKS = ("resnet18.a1_in1k", "mobilenetv2_100.ra_in1k", "mobilenetv3_large_100.ra_in1k", "efficientnet_b0.ra_in1k")
BUNDLED_PHOTOGRAPHS = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")
ORT_METHODS = ("MinMax", "Percentile")
SIDE = 224
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, with which all four were trained
BATCH = 20


class Feeder:
    """What ONNX Runtime takes as a CalibrationDataReader."""

    def __init__(self, crops: np.ndarray) -> None:
        self.feeds = ({"image": crop[None]} for crop in crops)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def crops_of(photographs: list[Path], count: int) -> np.ndarray:
    """Squares of 40% to 100% of the shorter side, half of them mirrored."""
    crops = []
    for path in photographs:
        draw = random.Random(path.name)
        picture = Image.open(path).convert("RGB")
        picture.thumbnail((1024, 1024))
        for _ in range(count):
            side = draw.uniform(0.4, 1) * min(picture.size)
            left, top = (draw.uniform(0, size - side) for size in picture.size)
            crop = np.asarray(picture.resize((SIDE, SIDE), box=(left, top, left + side, top + side))) / 255
            crops.append(((crop[:, :: draw.choice((1, -1))] - MEAN) / DEVIATION).astype(np.float32))
    return np.ascontiguousarray(np.transpose(crops, (0, 3, 1, 2)))


def export(name: str, path: Path) -> None:
    network = timm.create_model(name, pretrained=True, exportable=True).eval()
    example = (torch.zeros(1, 3, SIDE, SIDE),)
    torch.onnx.export(network, example, path, input_names=["image"], dynamic_axes={"image": {0: "n"}}, dynamo=False)


def run_ort(model: Path, crops: np.ndarray) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")  # no saturation on CPUs without VNNI
    session = onnxruntime.InferenceSession(model, options)
    return np.concatenate([session.run(None, {"image": crop[None]})[0] for crop in crops])


def with_ort_quantizer(model: Path, method: str, calibration: np.ndarray, crops: np.ndarray) -> np.ndarray:
    quantized = model.with_name("quantized.onnx")
    quant_pre_process(model, quantized, skip_symbolic_shape=True)
    with redirect_stdout(StringIO()):  # Percentile prints its progress
        quantization.quantize_static(
            quantized,
            quantized,
            Feeder(calibration),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod[method],
        )
    return run_ort(quantized, crops)


def with_sennet_quantizer(
    model: Path, flags: list[str], calibration: np.ndarray, crops: np.ndarray
) -> tuple[np.ndarray, str]:
    """The logits, and how many layers were quantized."""
    asset, samples, batch = (model.with_name(name) for name in ("model.sennet", "samples", "batch.npy"))
    samples.mkdir(exist_ok=True)
    for number, crop in enumerate(calibration):
        np.save(samples / f"{number}.npy", crop)
    report = output_of(*SENNET, "import", model, "-o", asset, "--quantize", "int8", "--calibrate", samples, *flags)
    results = []
    for first in range(0, len(crops), BATCH):
        np.save(batch, crops[first : first + BATCH])
        output_of(*SENNET, "run", asset, "-i", batch, "-o", model.parent)
        results.append(np.load(model.with_name("output_0.npy")))
    return np.concatenate(results), re.findall(r"Quantized (\d+ of \d+)", report)[0]


def score(logits: np.ndarray, exact: np.ndarray) -> str:
    """The share of equal classes, and the root mean square of the logits' errors over their deviation."""
    agreement = np.mean(logits.argmax(1) == exact.argmax(1))
    error = np.sqrt(np.mean((logits - exact) ** 2) / np.mean(exact.var(1)))
    return f"{agreement:.1%} ({error:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", nargs="*", type=Path, help="beside six that come with scikit-image")
    parser.add_argument("--network", action="append", help="a name of timm's, in place of the usual four")
    parser.add_argument("--calibration-crops", type=positive, default=4, help="of each photograph")
    parser.add_argument("--judged-crops", type=positive, default=20, help="of each photograph")
    parser.add_argument("--max-error", default="0.15", help="for Sennet's second column")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)  # errors only

    bundled = [Path(skimage.data.data_dir, name) for name in BUNDLED_PHOTOGRAPHS]
    photographs = sorted(args.photographs + bundled, key=lambda path: path.name)
    calibration = crops_of(photographs[::3], args.calibration_crops)
    crops = crops_of([path for path in photographs if path not in photographs[::3]], args.judged_crops)
    print(f"{len(photographs)} photographs: {len(calibration)} crops to calibrate, {len(crops)} to judge\n")

    titles = [f"ONNX Runtime, {method}" for method in ORT_METHODS]
    titles += ["Sennet", f"With `--max-error {args.max_error}`", "Layers that it quantizes"]
    print("| Network |", " | ".join(titles), "|\n|---|" + "--:|" * len(titles))
    for name in args.network or NETWORKS:
        with TemporaryDirectory() as scratch:
            model = Path(scratch, "model.onnx")
            export(name, model)
            exact = run_ort(model, crops)
            results = [with_ort_quantizer(model, method, calibration, crops) for method in ORT_METHODS]
            for flags in ([], ["--max-error", args.max_error]):
                logits, layers = with_sennet_quantizer(model, flags, calibration, crops)
                results.append(logits)
        print(f"| {name} |", " | ".join(score(logits, exact) for logits in results), f"| {layers} |", flush=True)


if __name__ == "__main__":
    main()
