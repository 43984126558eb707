"""Train the spell gesture network on generated strokes, and export it as gestures.onnx beside this script.

Needs PyTorch and onnx, and under a minute on one core.
"""

import math
import random
from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

SIZE = 24  # of the square image, in pixels
POINTS = 40  # along each generated stroke

Stroke = list[tuple[float, float]]


def polar(turns: float, corners: int, inner_radius: float = 1.0) -> Stroke:
    """Corners around the origin, from the top, at a radius that grows from inner_radius to 1. y points down."""
    stroke = []
    for corner in range(corners + 1):
        angle = 2 * math.pi * turns * corner / corners
        radius = inner_radius + (1 - inner_radius) * corner / corners
        stroke.append((radius * math.sin(angle), -radius * math.cos(angle)))
    return stroke


GESTURES: dict[str, Stroke] = {
    "circle": polar(turns=1, corners=24),
    "triangle": polar(turns=1, corners=3),
    "star": polar(turns=2, corners=5),
    "spiral": polar(turns=2, corners=40, inner_radius=0.1),
    "bolt": [(0.4, -1), (-0.5, 0.1), (0.5, -0.1), (-0.4, 1)],
    "wave": [(step / 12 - 1, -0.45 * math.sin(step * math.pi / 6)) for step in range(25)],
}


def resample(stroke: Stroke) -> Tensor:
    """POINTS points that pass through the stroke's corners, or close to them."""
    corners = torch.tensor(stroke).T[None]
    return nn.functional.interpolate(corners, size=POINTS + 1, mode="linear", align_corners=True)[0].T


def unsteady(stroke: Stroke) -> Tensor:
    """The stroke as a hand might draw it: turned, stretched, wobbling, and perhaps stopping short."""
    points = resample(stroke)
    angle = random.uniform(-0.4, 0.4)
    turn = torch.tensor([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    wobble = resample([(random.gauss(0, 0.08), random.gauss(0, 0.08)) for _ in range(8)])
    points = (points + wobble) @ (turn + 0.1 * torch.randn(2, 2))
    points[-random.randint(1, 4) :] = points[-4:].mean(0)
    return points


def draw(strokes: Tensor) -> Tensor:
    """Turn [batch, point, xy] into [batch, 1, SIZE, SIZE], as draw_stroke in canvas.h does."""
    low, high = strokes.amin(1, keepdim=True), strokes.amax(1, keepdim=True)
    strokes = (strokes - (low + high) / 2) * (SIZE - 4) / (high - low).amax(2, keepdim=True) + SIZE / 2
    x = torch.arange(SIZE) + 0.5
    pixels = torch.cartesian_prod(x, x).flip(1)
    distance = torch.full((len(strokes), SIZE * SIZE), math.inf)
    for start, end in pairwise(strokes[:, :, None].unbind(1)):
        along, offset = end - start, pixels - start
        share = ((offset * along).sum(2) / (along.square().sum(2) + 1e-9)).clamp(0, 1)
        distance = distance.minimum((offset - share[..., None] * along).norm(dim=2))
    return (1.3 - distance).clamp(0, 1).reshape(-1, 1, SIZE, SIZE)


def make_examples(count: int) -> tuple[Tensor, Tensor]:
    shapes = list(GESTURES.values())
    labels = torch.arange(count) % len(shapes)
    strokes = torch.stack([unsteady(shapes[label]) for label in labels.tolist()])
    return torch.cat([draw(part) for part in strokes.split(200)]), labels


def make_network() -> nn.Module:
    layers: list[nn.Module] = []
    for channels_in, channels_out in pairwise([1, 16, 16, 32]):
        convolution = nn.Conv2d(channels_in, channels_out, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(channels_out), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * (SIZE // 8) ** 2, len(GESTURES)))


def train(network: nn.Module, images: Tensor, labels: Tensor) -> None:
    batches = [batch for _ in range(4) for batch in torch.randperm(len(images)).split(64)]
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(images[batch]), labels[batch], label_smoothing=0.02).backward()
        optimizer.step()
        schedule.step()


def export(network: nn.Module, path: Path) -> None:
    torch.onnx.export(
        nn.Sequential(*network.children(), nn.Softmax(dim=1)).eval(),
        (torch.zeros(1, 1, SIZE, SIZE),),
        path,
        input_names=["drawing"],
        output_names=["probabilities"],
        dynamic_axes={"drawing": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
        do_constant_folding=False,  # Keeps BatchNorm, so that the demo shows Sennet folding it.
    )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"gestures": ",".join(GESTURES)})
    onnx.save(model, path)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(0)
    network = make_network()
    train(network, *make_examples(4800))
    images, labels = make_examples(600)
    accuracy = (network.eval()(images).argmax(1) == labels).float().mean()
    print(f"{accuracy:.1%} of {len(labels)} new strokes are recognised")
    export(network, Path(__file__).with_name("gestures.onnx"))


if __name__ == "__main__":
    main()
