"""Write the small models in project/models, whose results the tests can work out for themselves. Needs onnx."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

GRAPHS = {
    # A Godot RL Agents policy whose actions are its observations.
    "echo": """(float[batch, width] obs, float[batch] state_ins)
        => (float[batch, width] output, float[batch] state_outs)
        { output = Identity(obs) state_outs = Identity(state_ins) }""",
    # Adds up each agent's observations.
    "counter": """(float[batch, 1] obs, float[batch, 1] sum_in) => (float[batch, 1] output, float[batch, 1] sum_out)
        { sum_out = Add(sum_in, obs) output = Identity(sum_out) }""",
    "single": "(float[1, 2] obs) => (float[1, 2] output) { output = Neg(obs) }",
    "integers": """(int64[n] wide, int8[n] narrow, bool flag) => (int64[n] y) {
        other = Cast<to = 7>(narrow) y = Where(flag, wide, other) }""",
    "lookup": "(int64[n] index) => (float[n] y) <float[3] table = {10, 20, 30}> { y = Gather(table, index) }",
    "logits": "(float[1, tokens, 2] x) => (float[1, tokens, 2] logits) { logits = Neg(x) }",
    "noise": "(float[batch, 4] x) => (float[batch, 4] y) { y = RandomUniformLike(x) }",
    "images": """(float[batch, 3, 2, 4] colour, uint8[1, height, width, 1] grey)
        => (float[batch, 3, 2, 4] colour_out, uint8[1, height, width, 1] grey_out)
        { colour_out = Identity(colour) grey_out = Identity(grey) }""",
    "unsupported": "(float[1] x) => (float[1] y) { a = game.Teleport(x) b = game.Levitate(x) y = Add(a, b) }",
}


def parse(name: str, graph: str) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17, "game" : 1]> {name} {graph}')


def main() -> None:
    folder = Path(__file__).parent / "project/models"
    for name, graph in GRAPHS.items():
        onnx.save(parse(name, graph), folder / f"{name}.onnx")

    model = parse("external", "(float[4] x) => (float[4] y) { y = Mul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.array([1, 2, 3, 4], np.float32), "w"))
    (folder / "external.weights").unlink(missing_ok=True)  # Saving appends to it.
    onnx.save(
        model, folder / "external.onnx", save_as_external_data=True, location="external.weights", size_threshold=0
    )


if __name__ == "__main__":
    main()
