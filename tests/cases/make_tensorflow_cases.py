#!/usr/bin/env python3
"""Export small TensorFlow models with tf2onnx: make_tensorflow_cases.py OUT_DIR (writes cases/tensorflow).

The expected outputs are TensorFlow's own. Needs TensorFlow 2.15, tf2onnx and onnx 1.16.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import numpy_helper

layers = tf.keras.layers
rng = np.random.default_rng(7)


def with_random_weights(model: tf.keras.Model) -> tf.keras.Model:
    """Keras starts biases at 0 and variances at 1, which would hide mistakes."""
    for weight in model.weights:
        low, high = (0.5, 1.5) if "variance" in weight.name or "gamma" in weight.name else (-0.5, 0.5)
        weight.assign(rng.uniform(low, high, weight.shape))
    return model


def cnn() -> tf.keras.Model:
    image = layers.Input((17, 14, 3))
    x = layers.Conv2D(8, 3, strides=2, padding="same")(image)
    skip = layers.ReLU(6.0)(layers.BatchNormalization()(x))
    x = layers.SeparableConv2D(8, 3, padding="same", activation="swish")(skip)
    gate = layers.Dense(8, activation="sigmoid")(layers.GlobalAveragePooling2D()(x))
    x = layers.Add()([skip, layers.Multiply()([x, layers.Reshape((1, 1, 8))(gate)])])
    x = layers.MaxPooling2D(padding="same")(x)
    mask = layers.Concatenate()([layers.Conv2DTranspose(2, 3, strides=2, padding="same")(x), layers.UpSampling2D()(x)])
    features = layers.Flatten()(layers.AveragePooling2D()(x))
    classes = layers.Dense(5, activation="softmax")(layers.Dropout(0.5)(features))
    return with_random_weights(tf.keras.Model(image, [classes, mask]))


def lstm() -> tf.keras.Model:
    steps = layers.Input((None, 5))
    x = layers.Bidirectional(layers.LSTM(6, return_sequences=True))(steps)
    # ONNX's LSTM cannot say this activation, so tf2onnx spells the layer out as a Loop.
    x = layers.LSTM(4, return_sequences=True, activation="softsign")(x)
    last, _, cell = layers.LSTM(7, return_state=True)(x)
    return with_random_weights(tf.keras.Model(steps, [layers.Dense(3)(last), cell]))


def mathematics(a: tf.Tensor, b: tf.Tensor) -> list[tf.Tensor]:
    return [
        tf.math.floormod(a * 5, b),
        tf.math.atan2(a, b),
        tf.math.cumprod(a, axis=1),
        tf.math.cumprod(b, axis=2, exclusive=True, reverse=True),
        tf.math.erf(a),
        tf.math.round(a * 4),
        tf.einsum("bij,bkj->bik", a, b),
    ]


def export(
    name: str, function: Callable[..., list[tf.Tensor]], shapes: list[tuple[int | None, ...]], opsets: list[int]
) -> None:
    """Each case has two data sets, which differ in the sizes that are None."""
    signature = [tf.TensorSpec(shape, tf.float32, name=f"x{i}") for i, shape in enumerate(shapes)]
    data_sets = []
    for free in (1, 3):
        inputs = [rng.standard_normal([size or free for size in shape], np.float32) for shape in shapes]
        data_sets.append({"input": inputs, "output": [result.numpy() for result in function(*inputs)]})
    for opset in opsets:
        if isinstance(function, tf.keras.Model):
            model, _ = tf2onnx.convert.from_keras(function, signature, opset=opset)
        else:
            model, _ = tf2onnx.convert.from_function(tf.function(function), signature, opset=opset)
        folder = Path(sys.argv[1], f"{name}_opset{opset}")
        for index, data_set in enumerate(data_sets):
            data = folder / f"test_data_set_{index}"
            data.mkdir(parents=True, exist_ok=True)
            for kind, tensors in data_set.items():
                for i, tensor in enumerate(tensors):
                    (data / f"{kind}_{i}.pb").write_bytes(numpy_helper.from_array(tensor).SerializeToString())
        onnx.save(model, folder / "model.onnx")
        (folder / "case.json").write_text(json.dumps({"atol": 1e-5}) + "\n")


if __name__ == "__main__":
    # tf2onnx needs opset 11 for UpSampling2D, and 12 for einsum.
    export("keras_cnn", cnn(), [(None, 17, 14, 3)], [11, 18])
    export("keras_lstm", lstm(), [(None, None, 5)], [9, 18])
    export("mathematics", mathematics, [(None, 4, 5), (None, 4, 5)], [12, 18])
