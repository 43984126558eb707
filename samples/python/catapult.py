#!/usr/bin/env python3
"""Aim a catapult, and check the network against the formula that it was trained on."""

import sys

import numpy as np
import sennet
from numpy.typing import NDArray

SPEED = 35.0  # of the stone, in m/s
GRAVITY = 9.81


def ballistics(inputs: dict[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    """The lower of the two angles that hit, in degrees. A trainer would call the PyTorch network here."""
    away, up = np.split(inputs["target"], 2, axis=1)
    root = np.sqrt(SPEED**4 - GRAVITY * (GRAVITY * away**2 + 2 * up * SPEED**2))
    angles: NDArray[np.float32] = np.degrees(np.arctan2(SPEED**2 - root, GRAVITY * away))
    return angles


def main(path: str = "catapult.onnx") -> None:
    model = sennet.import_onnx(path)
    worker = sennet.Worker(model)
    outputs = worker.run({"target": [[60, 5]]})  # metres away, metres up
    print(f"Aim at {outputs['angle'][0, 0]} degrees")

    targets = np.random.default_rng(0).uniform((20, 0), (70, 10), size=(1000, 2))
    for name, deviation in sennet.compare(model, ballistics, {"target": targets}).items():
        print(f"{name} is {deviation}")


if __name__ == "__main__":
    main(*sys.argv[1:])
