"""JAX at its best: bf16, data on the device, and fifty whole steps in one lax.scan.

Usage: peer_jax.py NETWORK OPTIMIZER STEPS EPOCHS    prints each epoch's seconds
       peer_jax.py limit                             prints the FLOP/s of a large product
"""

import functools
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from workloads import WORKLOADS, Workload

SCANNED = 50


def first_weights(workload: Workload) -> list[Any]:
    random, weights = np.random.default_rng(1), []
    for kind, inputs, outputs, kernel, _ in workload.plan():
        if kind != "maxpool":
            shape = (kernel, kernel, inputs, outputs) if kind == "conv" else (inputs, outputs)
            matrix = random.standard_normal(shape, np.float32) * (2 / inputs) ** 0.5 / kernel
            weights.append([matrix, np.zeros(outputs, np.float32)])
    weights[-1][0] *= 0.1
    return weights


def loss_of(workload: Workload, weights: Any, x: Any, labels: Any) -> Any:
    left = [[part.astype(jnp.bfloat16) for part in layer] for layer in weights]
    for kind, _, size, _, _ in workload.plan():
        if kind == "maxpool":
            rows, height, width, channels = x.shape
            x = x.reshape(rows, height // size, size, width // size, size, channels).max((2, 4))
            continue
        matrix, bias = left.pop(0)
        if kind == "conv":
            x = jax.lax.conv_general_dilated(
                x, matrix, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
        else:
            x = x.reshape(len(x), -1) @ matrix
        x = jax.nn.relu(x + bias) if left else x + bias
    logs = jax.nn.log_softmax(x.astype(jnp.float32))
    return -(logs * jax.nn.one_hot(labels, workload.classes)).sum(1).mean()


def train(workload: Workload, adamw: bool, steps: int, epochs: int) -> None:
    each = jax.tree.map

    @functools.partial(jax.jit, donate_argnums=0)
    def scan(state: Any, x: Any, labels: Any, batches: Any) -> Any:
        def step(state: Any, batch: Any) -> Any:
            weights, means, squares, count = state
            loss, gradient = jax.value_and_grad(loss_of, 1)(
                workload, weights, x[batch], labels[batch]
            )
            count += 1
            if adamw:
                means = each(lambda m, g: 0.9 * m + 0.1 * g, means, gradient)
                squares = each(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradient)
                rate = 0.001 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
                weights = each(
                    lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), weights, means, squares
                )
            else:
                means = each(lambda m, g: 0.9 * m + g, means, gradient)
                weights = each(lambda w, m: w - 0.001 * m, weights, means)
            return (weights, means, squares, count), loss

        return jax.lax.scan(step, state, batches)

    rows, random = steps * workload.batch, np.random.default_rng(2)
    x = jax.random.normal(jax.random.key(1), (rows, *workload.input_shape()), jnp.bfloat16)
    labels = jax.device_put(random.integers(workload.classes, size=rows, dtype=np.int32))
    weights = first_weights(workload)
    squares = each(np.zeros_like, weights) if adamw else []
    state = jax.device_put((weights, each(np.zeros_like, weights), squares, np.float32(0)))
    for _ in range(epochs):
        order = random.permutation(rows).astype(np.int32).reshape(-1, SCANNED, workload.batch)
        parts = jax.block_until_ready(jax.device_put(list(order)))
        start = time.perf_counter()
        for batches in parts:
            state, _ = scan(state, x, labels, batches)
        jax.block_until_ready(state)
        print(time.perf_counter() - start)


def limit() -> None:
    size, times = 8192, 20
    matrix = jax.random.normal(jax.random.key(1), (size, size), jnp.bfloat16)
    square = jax.jit(lambda a: a @ a)
    square(matrix).block_until_ready()
    start = time.perf_counter()
    jax.block_until_ready([square(matrix) for _ in range(times)])
    print(2 * size**3 * times / (time.perf_counter() - start))


if __name__ == "__main__":
    if jax.default_backend() != "gpu":
        sys.exit("peer_jax.py: JAX has no GPU")
    if sys.argv[1] == "limit":
        limit()
    else:
        train(WORKLOADS[sys.argv[1]], sys.argv[2] == "adamw", int(sys.argv[3]), int(sys.argv[4]))
