#!/usr/bin/env python3
"""Chat with SmolLM2: each line of the standard input gets a reply. docs/python.md says how to get the model.

usage: chat.py FOLDER, which holds model.onnx and tokenizer.json. Needs tokenizers 1.0 or later.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sennet
from tokenizers import Tokenizer

SYSTEM = "You are the blacksmith of a small village. Answer in one or two sentences."
LONGEST_REPLY = 200  # tokens
TEMPERATURE = 0.5  # At 0, so small a model goes round in circles.
END_OF_TURN = "<|im_end|>"


def turn(role: str, text: str) -> str:
    return f"<|im_start|>{role}\n{text}{END_OF_TURN}\n"


def generate(worker: sennet.Worker, tokens: list[int], end: int, temperature: float = TEMPERATURE) -> Iterator[int]:
    """Draws the tokens after these. The worker keeps all that it has read, so it gets only what is new."""
    random = np.random.default_rng()
    for _ in range(LONGEST_REPLY):
        logits = worker.run({"input_ids": [tokens]})["logits"][0, -1]
        token = int(np.argmax(logits + temperature * random.gumbel(size=len(logits))))  # A draw from the softmax.
        if token == end:
            return
        yield token
        tokens = [token]
    worker.run({"input_ids": [tokens]})


def main(folder: str) -> None:
    tokenizer = Tokenizer.from_file(Path(folder, "tokenizer.json")).compile()
    model = sennet.import_onnx(Path(folder, "model.onnx"), auto_state=True, last_logits=True)
    worker = sennet.Worker(model, state_capacity=4096)

    unread = turn("system", SYSTEM)
    for line in sys.stdin:
        prompt = tokenizer.encode(f"{unread}{turn('user', line.strip())}<|im_start|>assistant\n").ids
        text = tokenizer.decode_stream()
        for token in generate(worker, prompt, tokenizer.token_to_id(END_OF_TURN)):
            print(text.step(token) or "", end="", flush=True)
        print()
        unread = f"{END_OF_TURN}\n"


if __name__ == "__main__":
    main(*sys.argv[1:])
