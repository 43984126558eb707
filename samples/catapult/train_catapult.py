"""Train a network to aim a catapult, and export it as catapult.onnx beside this script.

Needs PyTorch and onnx, and 15 seconds on one core.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

SPEED = 35.0  # of the stone, in m/s
GRAVITY = 9.81
STEPS = 6000


def random_targets(count: int) -> Tensor:
    """Rows of distance, from 20 to 90 m, and height, from -10 to 10 m."""
    return torch.rand(count, 2) * torch.tensor([70.0, 20.0]) + torch.tensor([20.0, -10.0])


def miss(targets: Tensor, degrees: Tensor) -> Tensor:
    """How many metres above each target the stone passes."""
    distance, height = targets.unbind(1)
    angle = degrees[:, 0].deg2rad()
    return distance * angle.tan() - GRAVITY / 2 * (distance / (SPEED * angle.cos())) ** 2 - height


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.BatchNorm1d(2, momentum=None), nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1)
    )
    network(random_targets(100_000))  # Measures the inputs, which eval() then keeps scaling alike.
    network.eval()
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=STEPS)
    for _ in range(STEPS):
        targets = random_targets(256)
        optimizer.zero_grad()
        miss(targets, network(targets).rad2deg()).square().mean().backward()
        optimizer.step()
        schedule.step()

    with torch.no_grad():
        for parameter in network[-1].parameters():
            parameter.rad2deg_()
        targets = random_targets(10_000)
        print(f"The worst of {len(targets)} shots misses by {miss(targets, network(targets)).abs().max():.2f} m")

    path = Path(__file__).with_name("catapult.onnx")
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 2),),
        path,
        input_names=["target"],
        output_names=["angle"],
        dynamic_axes={"target": {0: "batch"}, "angle": {0: "batch"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
