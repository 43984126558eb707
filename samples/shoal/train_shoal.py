"""Train the game's two networks to imitate the rules below, and export them beside this script.

    python train_shoal.py policy     20 seconds on one core
    python train_shoal.py painter    90 seconds

Needs PyTorch and onnx. A running game picks up the new file: try changing a weight in steer() or a colour in PALETTE.
"""

import argparse
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

Examples = Callable[[], tuple[Tensor, Tensor]]

# Heights from the sea floor to the peaks, and their colours.
PALETTE = {
    -1.0: (3, 11, 32),
    -0.6: (5, 26, 62),
    -0.3: (8, 62, 104),
    -0.14: (14, 118, 142),
    -0.04: (58, 186, 180),
    0.0: (214, 238, 222),
    0.03: (232, 208, 150),
    0.08: (206, 190, 128),
    0.13: (98, 150, 72),
    0.35: (40, 100, 60),
    0.55: (74, 98, 76),
    0.8: (168, 162, 150),
}
GLOW = (0.10, 0.52, 0.58)


def steer(senses: Tensor) -> Tensor:
    """Turn (to the right) and thrust, from -1 to 1, for the Senses of lagoon.h. Vectors are (ahead, right)."""
    goal, heading, centre, crowding, threat, ground = senses.split([2, 2, 2, 2, 2, 3], dim=1)
    wish = 0.9 * goal + 1.6 * heading + 0.3 * centre - 3 * crowding - 4 * threat
    left, ahead, right = ((ground + 0.3) / 0.25).clamp(0, 3).unbind(1)
    turn = wish[:, 1] + (left - right) * (2.5 + 2 * ahead)
    thrust = (0.2 * goal + 0.2 * centre - crowding - threat)[:, 0] + threat.norm(dim=1) - 0.4 * ahead - 0.1
    return torch.stack([turn, thrust], dim=1).tanh()


def steering_examples() -> tuple[Tensor, Tensor]:
    count = 512
    vectors = nn.functional.normalize(torch.randn(count, 5, 2), dim=2) * torch.rand(count, 5, 1).sqrt()
    vectors[:, 4] *= torch.rand(count, 1) < 0.3  # Mostly there is no shark near.
    ground = torch.rand(count, 1) * 1.2 - 1 + torch.randn(count, 3) * 0.25 * torch.rand(count, 1)
    senses = torch.cat([vectors.flatten(1), ground], dim=1)
    return senses, steer(senses)


def slopes() -> Tensor:
    """Two 3x3 filters, which measure the slope to the right and downwards."""
    across = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
    return torch.stack([across, across.T])[:, None]


def paint(maps: Tensor) -> Tensor:
    """Colours for [batch, height and wake, y, x], lit from the top left."""
    padded = nn.functional.pad(maps, (1, 1, 1, 1), mode="replicate")
    height = maps[:, :1]
    colours = {level: torch.tensor(colour)[:, None, None] / 255 for level, colour in PALETTE.items()}
    picture = colours[-1.0]
    for low, high in pairwise(colours):
        picture = picture + (colours[high] - colours[low]) * ((height - low) / (high - low)).clamp(0, 1)
    land = (height / 0.08).clamp(0, 1)
    light = (20 * nn.functional.conv2d(padded[:, :1], slopes()).sum(1, keepdim=True)).tanh()
    glow = nn.functional.avg_pool2d(padded[:, 1:], 3, stride=1) * (-height / 0.1).clamp(0, 1)
    return (picture * (1 + light * (0.22 + 0.33 * land)) + glow * torch.tensor(GLOW)[:, None, None]).clamp(0, 1)


def painting_examples() -> tuple[Tensor, Tensor]:
    count, size = 96, 8
    level = torch.where(torch.rand(count) < 0.3, torch.randn(count) * 0.08, torch.rand(count) * 2 - 1.15)
    bumps = nn.functional.interpolate(torch.randn(count, 1, 3, 3), size=size, mode="bicubic")
    height = level[:, None, None, None] + bumps * 0.07 * torch.rand(count, 1, 1, 1)
    wake = (torch.rand(count, 1, size, size) * (torch.rand(count, 1, 1, 1) * 2.4 - 0.8)).clamp(0, 1)
    maps = torch.cat([height, wake], dim=1)
    return maps, paint(maps)


def make_policy() -> nn.Module:
    return nn.Sequential(nn.Linear(13, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2), nn.Tanh())


def make_painter() -> nn.Module:
    first = nn.Conv2d(2, 32, 3, padding=1, padding_mode="replicate")
    with torch.no_grad():
        # Slopes and the shore are tiny beside the range of heights, and would take long to find from a random start.
        first.weight[:4, :1] = 20 * slopes().sum(0) * torch.tensor([1, -1, 1, -1])[:, None, None, None]
        for channel, level in enumerate(PALETTE, start=4):
            first.weight[channel] = 0
            first.weight[channel, 0, 1, 1] = 8 if level >= 0 else -8
            first.bias[channel] = -8 * abs(level)
    layers = [first]
    for channels_in, channels_out in pairwise([32, 32, 16, 3]):
        layers += [nn.LeakyReLU(), nn.Conv2d(channels_in, channels_out, 1)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def train_and_export(name: str, network: nn.Module, examples: Examples, steps: int, free: dict[int, str]) -> None:
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.008, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        inputs, wanted = examples()
        optimizer.zero_grad()
        loss = nn.functional.l1_loss(network(inputs), wanted)
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"{name}: the mean error is {loss.item():.4f}")
    path = Path(__file__).with_name(f"{name}.onnx")
    ends = {"input_names": ["input"], "output_names": ["output"], "dynamic_axes": {"input": free, "output": free}}
    torch.onnx.export(network.eval(), (inputs[:1],), path, dynamo=False, **ends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", choices=["policy", "painter"])
    torch.set_num_threads(1)
    torch.manual_seed(0)
    if parser.parse_args().network == "policy":
        train_and_export("policy", make_policy(), steering_examples, 6000, {0: "fish"})
    else:
        train_and_export("painter", make_painter(), painting_examples, 8000, {2: "height", 3: "width"})


if __name__ == "__main__":
    main()
