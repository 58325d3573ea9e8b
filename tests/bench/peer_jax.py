"""JAX at its best: data on the device, and on a GPU bf16 and fifty whole steps in one lax.scan.

Usage: peer_jax.py NETWORK OPTIMIZER STEPS EPOCHS gpu|cpu    prints each epoch's seconds
       peer_jax.py limit gpu                                 prints the FLOP/s of a large product
"""

import functools
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from workloads import WORKLOADS, Layer, Workload

ON_GPU = sys.argv[-1] == "gpu"
SCANNED, TYPE = (50, jnp.bfloat16) if ON_GPU else (1, jnp.float32)


def first_weights(layer: Layer, random: Any) -> list[Any]:
    zeros, kernel = np.zeros(layer.outputs, np.float32), layer.kernel
    if layer.kind not in ("conv", "dense"):
        paths = [[first_weights(each, random) for each in path] for path in layer.paths]
        return [zeros + 1, zeros] if layer.kind == "batchnorm" else paths
    shape = (kernel, kernel) * (layer.kind == "conv") + (layer.inputs, layer.outputs)
    return [random.standard_normal(shape, np.float32) * (2 / layer.inputs) ** 0.5 / kernel, zeros]


def max_pool(layer: Layer, x: Any) -> Any:
    rows, height, width, channels = x.shape
    size, stride, pad = layer.kernel, layer.stride, (layer.pad, layer.pad)
    if size == stride and height % size == width % size == 0:
        return x.reshape(rows, height // size, size, width // size, size, channels).max((2, 4))
    window = ((1, size, size, 1), (1, stride, stride, 1), ((0, 0), pad, pad, (0, 0)))
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, *window)


def apply(layer: Layer, own: list[Any], x: Any) -> Any:
    """Batchnorm keeps no running statistics, which is in the peer's favour."""
    if layer.kind == "residual":
        return sum(follow(path, weights, x) for path, weights in zip(layer.paths, own, strict=True))
    if layer.kind == "conv":
        window, layout = ([layer.stride] * 2, [(layer.pad,) * 2] * 2), ("NHWC", "HWIO", "NHWC")
        filters, bias = (part.astype(TYPE) for part in own)
        return jax.lax.conv_general_dilated(x, filters, *window, dimension_numbers=layout) + bias
    if layer.kind == "dense":
        return x.reshape(len(x), -1) @ own[0].astype(TYPE) + own[1].astype(TYPE)
    if layer.kind == "batchnorm":
        return (jax.nn.standardize(x.astype(jnp.float32), (0, 1, 2)) * own[0] + own[1]).astype(TYPE)
    if layer.kind == "maxpool":
        return max_pool(layer, x)
    return x.mean((1, 2)) if layer.kind == "avgpool" else jax.nn.relu(x)


def follow(layers: list[Layer], weights: list[Any], x: Any) -> Any:
    for layer, own in zip(layers, weights, strict=True):
        x = apply(layer, own, x)
    return x


def loss_of(workload: Workload, weights: Any, x: Any, labels: Any) -> Any:
    logs = jax.nn.log_softmax(follow(workload.layers(), weights, x).astype(jnp.float32))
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

        return jax.lax.scan(step, state, batches) if ON_GPU else step(state, batches[0])

    rows, random = steps * workload.batch, np.random.default_rng(2)
    x = jax.random.normal(jax.random.key(1), (rows, *workload.input_shape()), TYPE)
    labels = jax.device_put(random.integers(workload.classes, size=rows, dtype=np.int32))
    weights = [first_weights(layer, random) for layer in workload.layers()]
    weights[-1][0] *= 0.1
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
    if not ON_GPU:
        jax.config.update("jax_platforms", "cpu")
    elif jax.default_backend() != "gpu":
        sys.exit("peer_jax.py: JAX has no GPU")
    if sys.argv[1] == "limit":
        limit()
    else:
        train(WORKLOADS[sys.argv[1]], sys.argv[2] == "adamw", int(sys.argv[3]), int(sys.argv[4]))
