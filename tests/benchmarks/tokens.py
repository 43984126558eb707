#!/usr/bin/env python3
"""Generate greedily from language models with the generate sample and with ONNX Runtime, in turn, on one thread.

Each model is an optimum export with a past. For each length of prompt, this prints the median time of a token, and how
many of the tokens agree.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime as ort

TOKENS = 48
Generated = tuple[list[int], float]


def by_onnx_runtime(session: ort.InferenceSession, prompt: list[int]) -> Generated:
    """The past stays in ONNX Runtime's own tensors, so Python copies nothing but the logits."""
    value = ort.OrtValue.ortvalue_from_numpy
    pasts = [port for port in session.get_inputs() if port.name.startswith("past_key_values")]
    outputs = ["logits", *(port.name.replace("past_key_values", "present") for port in pasts)]
    present = [value(np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)) for port in pasts]
    tokens, times, length = list(prompt), [], 0
    for _ in range(TOKENS):
        feed = {port.name: tensor for port, tensor in zip(pasts, present, strict=True)}
        feed["input_ids"] = value(np.array([tokens[length:]], np.int64))
        feed["attention_mask"] = value(np.ones((1, len(tokens)), np.int64))
        feed["position_ids"] = value(np.arange(length, len(tokens), dtype=np.int64)[None])
        start = time.perf_counter()
        logits, *present = session.run_with_ort_values(outputs, feed)
        times.append(time.perf_counter() - start)
        length = len(tokens)
        tokens.append(int(logits.numpy()[0, -1].argmax()))
    return tokens[len(prompt) :], 1000 * statistics.median(times[1:])


def by_sennet(build: Path, asset: Path, prompt: list[int]) -> Generated:
    words = [build / "samples/sennet_generate", asset, "-n", TOKENS, "--temperature", 0, "--budget-ms", 0, *prompt]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
    return list(map(int, done.stdout.split())), float(re.findall(r"median token: (\S+)", done.stderr)[0])


def compare(build: Path, model: Path, text: list[int], lengths: list[int], rounds: int) -> None:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model, options)
    with tempfile.TemporaryDirectory() as folder:
        asset = Path(folder, "model.sennet")
        words = [build / "sennet", "import", model, "-o", asset, "--state", "auto", "--last-logits"]
        subprocess.run(list(map(str, words)), capture_output=True, check=True)
        for length in lengths:
            prompt = (text * length)[:length]
            pairs = [(by_sennet(build, asset, prompt), by_onnx_runtime(session, prompt)) for _ in range(rounds)]
            ours, theirs = (min(pair[side][1] for pair in pairs) for side in (0, 1))
            (our_tokens, _), (their_tokens, _) = pairs[0]
            same = next((i for i in range(TOKENS) if our_tokens[i] != their_tokens[i]), TOKENS)
            print(
                f"{model} behind {length}: Sennet {ours:.2f} ms, ONNX Runtime {theirs:.2f} ms, {theirs / ours:.2f}x; "
                f"the first {same} of {TOKENS} tokens agree",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--ids", type=int, nargs="+", required=True, help="a text, repeated to make each prompt")
    parser.add_argument("--lengths", type=int, nargs="+", default=[128, 1024])
    parser.add_argument("--rounds", type=int, default=3, help="the fastest of them counts")
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    arguments = parser.parse_args()
    for model in arguments.models:
        compare(arguments.build, model, arguments.ids, arguments.lengths, arguments.rounds)


if __name__ == "__main__":
    main()
