"""Train the demo's policy to imitate the pilot below, and export it as lander.onnx beside this script.

The file has the inputs and outputs that Godot RL Agents gives a policy of Stable Baselines 3. Needs PyTorch and onnx,
and 15 seconds on one core.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

STEPS = 6000
# These are those of lander.gd: in pixels, seconds and radians.
GRAVITY, THRUST, TORQUE = 120.0, 340.0, 24.0
SCALES = torch.tensor([300.0, 300.0, 150.0, 150.0, 1.0, 4.0])


def pilot(observations: Tensor) -> Tensor:
    """Thrust and turn, from -1 to 1. It climbs while the pad is far to the side, and comes down above it."""
    right, down, speed_right, speed_down, tilt, spin = (observations * SCALES).unbind(1)
    climb = 330 * (right.abs() / 300).tanh()
    push_right = 1.8 * (150 * (right / 190).tanh() - speed_right)
    push_up = GRAVITY - 1.8 * (130 * ((down + 22 - climb) / 130).tanh() - speed_down)
    wanted_tilt = 0.8 * (push_right / 130).tanh()
    thrust = (push_up * tilt.cos() + push_right * tilt.sin()) / THRUST
    turn = (30 * (wanted_tilt - tilt) - 9 * spin) / TORQUE
    return torch.stack([2 * thrust - 1, turn], dim=1)


class Policy(nn.Module):  # type: ignore[misc]  # PyTorch is not installed for the check.
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(6, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 2))

    def forward(self, obs: Tensor, state_ins: Tensor) -> tuple[Tensor, Tensor]:
        return self.layers(obs), state_ins


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    policy = Policy()
    optimizer = torch.optim.Adam(policy.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=STEPS)
    for _ in range(STEPS):
        # Many of them near the pad, where it must be exact.
        observations = torch.randn(256, 6) * torch.tensor([2.0, 1.0, 1.0, 1.0, 0.7, 0.7]) * torch.rand(256, 1)
        optimizer.zero_grad()
        loss = nn.functional.l1_loss(policy.layers(observations), pilot(observations))
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"The mean error is {loss.item():.4f}")

    inputs, outputs = ["obs", "state_ins"], ["output", "state_outs"]
    torch.onnx.export(
        policy.eval(),
        (torch.zeros(1, 6), torch.zeros(1)),
        Path(__file__).with_name("lander.onnx"),
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: {0: "batch_size"} for name in inputs + outputs},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
