#!/usr/bin/env python3
"""Train the network that finds coins and crates in a 64x64 picture, and write detector.onnx beside this file.

Its ports are those of a YOLOv8 export: "images" is [1, 3, 64, 64] from 0 to 1, and "output0" is [1, 4 + classes,
places], with the centre and the size of a box in pixels, and then a score for each class. Needs torch and onnx.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

SIZE = 64
STRIDE = 8
CLASSES = 2
THINGS_IN_A_PICTURE = 4
STEPS = 2500
BATCH = 24

# The centres of the places, as [2, places].
_STEPS_OF_GRID = (torch.arange(SIZE // STRIDE) + 0.5) * STRIDE
CENTRES = torch.stack(torch.meshgrid(_STEPS_OF_GRID, _STEPS_OF_GRID, indexing="xy")).flatten(1)


def block(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            block(3, 8, 2), block(8, 16, 2), block(16, 24, 2), block(24, 24, 1), nn.Conv2d(24, 4 + CLASSES, 1)
        )

    def forward(self, images: Tensor) -> Tensor:
        raw = self.body(images).flatten(2)
        return torch.cat([raw[:, :2] * STRIDE + CENTRES, (raw[:, 2:4] + 2) * STRIDE, raw[:, 4:].sigmoid()], 1)


def make_batch() -> tuple[Tensor, Tensor]:
    """Bright discs and squares on a dark, noisy ground, and what the network should say of each place."""
    images = torch.rand(BATCH, 3, 1, 1) * 0.3 + torch.rand(BATCH, 3, SIZE, SIZE) * torch.rand(BATCH, 1, 1, 1) * 0.15
    wanted = torch.zeros(BATCH, 4 + CLASSES, CENTRES.shape[1])
    pixels = torch.arange(SIZE) + 0.5
    for _ in range(THINGS_IN_A_PICTURE):
        radius = torch.rand(BATCH, 1, 1) * 5 + 4
        centre = torch.rand(BATCH, 2, 1) * (SIZE - 2 * radius) + radius
        is_crate = torch.rand(BATCH, 1, 1) < 0.5
        across, down = (pixels - centre[:, :1]).abs(), (pixels - centre[:, 1:]).abs().transpose(1, 2)
        distance = torch.where(is_crate, torch.maximum(across, down), torch.hypot(across, down))
        images = torch.where((distance <= radius)[:, None], torch.rand(BATCH, 3, 1, 1) * 0.7 + 0.3, images)

        # Each place near the centre answers for it, so the game has to suppress duplicates.
        is_near = ((CENTRES - centre).abs() < 0.75 * STRIDE).all(1, keepdim=True)
        answer = torch.cat([centre, 2 * radius, 2 * radius, ~is_crate, is_crate], 1)
        wanted = torch.where(is_near, answer, wanted)
    return images, wanted


def main() -> None:
    torch.manual_seed(0)
    network = Detector()
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEPS)
    for _ in range(STEPS):
        images, wanted = make_batch()
        found = network(images)
        has_thing = wanted[:, 4:].sum(1, keepdim=True)
        box_loss = ((found[:, :4] - wanted[:, :4]).abs() * has_thing).sum() / has_thing.sum()
        loss = functional.binary_cross_entropy(found[:, 4:], wanted[:, 4:]) + 0.02 * box_loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    path = Path(__file__).with_name("detector.onnx")
    example = (torch.zeros(1, 3, SIZE, SIZE),)
    torch.onnx.export(network.eval(), example, path, input_names=["images"], output_names=["output0"], dynamo=False)


if __name__ == "__main__":
    main()
