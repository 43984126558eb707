"""Train a guard with ML-Agents' own network and exporter, by imitation, into guard.onnx beside this script.

It sees an intruder now and then, as (x, y, 1), and otherwise zeros. Its two continuous actions point to where it last
saw one. Its first branch is wait, chase or attack, and its second is keep quiet or shout.

Needs the mlagents package, PyTorch 2.5 or later, and 20 seconds on one core.
"""

# mypy: disable-error-code="import-not-found"

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
from mlagents.trainers.settings import NetworkSettings
from mlagents.trainers.torch_entities.model_serialization import ModelSerializer
from mlagents.trainers.torch_entities.networks import SimpleActor
from mlagents_envs.base_env import ActionSpec, BehaviorSpec, DimensionProperty, ObservationSpec, ObservationType
from torch import Tensor

EPISODES, LENGTH, MEMORY, STEPS = 64, 6, 32, 1500


def examples() -> tuple[Tensor, Tensor, Tensor]:
    """Observations, and the continuous and discrete actions for them. Each has a row for each step of each episode."""
    visible = torch.rand(EPISODES, LENGTH, 1) < 0.4
    places = (torch.rand(EPISODES, LENGTH, 2) * 2 - 1) * visible
    last_seen = places.clone()
    for step in range(1, LENGTH):
        last_seen[:, step] = torch.where(visible[:, step], places[:, step], last_seen[:, step - 1])
    conduct = (visible.cumsum(1) > 0).long() + (visible & (places.norm(dim=2, keepdim=True) < 0.5))
    observations, choices = torch.cat([places, visible], dim=2), torch.cat([conduct, visible], dim=2)
    return observations.flatten(0, 1), last_seen.flatten(0, 1), choices.flatten(0, 1)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    sight = ObservationSpec((3,), (DimensionProperty.NONE,), ObservationType.DEFAULT, "sight")
    behavior = BehaviorSpec([sight], ActionSpec(2, (3, 2)))
    settings = NetworkSettings(hidden_units=32, memory=NetworkSettings.MemorySettings(LENGTH, MEMORY))
    actor = SimpleActor(behavior.observation_specs, settings, behavior.action_spec)
    optimizer = torch.optim.Adam(actor.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.02, total_steps=STEPS)
    for _ in range(STEPS):
        observations, places, choices = examples()
        encoding, _ = actor.network_body(
            [observations], memories=torch.zeros(1, EPISODES, MEMORY), sequence_length=LENGTH
        )
        draws = actor.action_model._get_dists(encoding, torch.ones(len(encoding), 5))
        loss = (draws.continuous.mean - 3 * places).square().mean()  # The exporter divides by 3.
        for branch, draw in enumerate(draws.discrete):
            loss += torch.nn.functional.cross_entropy(draw.logits, choices[:, branch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"The loss is {loss.item():.4f}")

    torch.onnx.export = partial(torch.onnx.export, dynamo=False)  # ML-Agents was written for the tracing exporter.
    policy = SimpleNamespace(actor=actor, behavior_spec=behavior, export_memory_size=MEMORY)
    ModelSerializer(policy).export_policy_model(str(Path(__file__).with_name("guard")))


if __name__ == "__main__":
    main()
