#!/usr/bin/env bats
# nn-import against the formats' own libraries, and on real weights. `make check-interop` runs it.

load ../cli/common
PYTHONPATH+=:$BATS_TEST_DIRNAME

# weights NAME: timm's, from their hub.
weights() {
    curl -sSfL --retry 2 -o "$1.safetensors" \
        "${HF_ENDPOINT:-https://huggingface.co}/timm/$1.a1_in1k/resolve/main/model.safetensors" ||
        skip 'needs the Hugging Face hub'
}

@test "resnet18's real weights give what onnxruntime makes of them, as safetensors and as ONNX" {
    weights resnet18
    numpy <<'END'
import safetensors.numpy
from graphs import *
graph = Graph(safetensors.numpy.load_file("resnet18.safetensors"))
def unit(x, conv, norm, stride=1):
    pad = graph.constants[f"{conv}.weight"].shape[2] // 2
    x = graph.Conv(x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
    return graph.BatchNormalization(x, *(f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")))
x = graph.MaxPool(graph.Relu(unit("input", "conv1", "bn1", 2)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
for name in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)):
    halves = f"{name}.downsample.0.weight" in graph.constants
    path = graph.Relu(unit(x, f"{name}.conv1", f"{name}.bn1", 1 + halves))
    shortcut = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if halves else x
    x = graph.Relu(graph.Add(unit(path, f"{name}.conv2", f"{name}.bn2"), shortcut))
x = graph.Gemm(graph.Flatten(graph.GlobalAveragePool(x)), "fc.weight", "fc.bias", transB=1)
wanted = softmax(graph.run(x, photographs()))
assert wanted.max(1).min() > 0.01
assert abs(imported("--architecture resnet18 resnet18.safetensors") - wanted).max() < 1e-4
assert abs(imported(f"{IMAGENET} model.onnx") - wanted).max() < 1e-4
END
}

@test "timm's own probabilities, from safetensors and from both of PyTorch's exporters" {
    "$PYTHON" -c 'import timm, onnxscript' 2>/dev/null || skip 'needs timm and onnxscript'
    for name in resnet18 resnet50; do
        weights $name
        numpy $name <<'END'
import safetensors.torch, timm, torch
from graphs import *
net, x = timm.create_model(sys.argv[1]).eval(), torch.tensor(photographs()).contiguous()
net.load_state_dict(safetensors.torch.load_file(f"{sys.argv[1]}.safetensors"))
wanted = net(x).softmax(1).detach().numpy()
misses = [abs(imported(f"--architecture {sys.argv[1]} {sys.argv[1]}.safetensors") - wanted).max()]
for dynamo in False, True:
    torch.onnx.export(net, (x,), "model.onnx", dynamo=dynamo, external_data=False)
    misses.append(abs(imported(f"{IMAGENET} model.onnx") - wanted).max())
print(misses, file=sys.stderr)
assert max(misses) < 1e-4
END
    done
}

@test "graphs as PyTorch writes them: flattened images, sizes worked out at run time, and GELU" {
    numpy <<'END'
from graphs import *
random = np.random.default_rng(1)
def draw(*shape):
    return random.normal(0, 0.3, shape).astype("f4")
def gelu(graph, x, order):
    half, erf = np.float32(0.5), graph.Add(graph.Erf(graph.Div(x, np.float32(2**0.5))), np.float32(1))
    return graph.Mul(graph.Mul(x, erf), half) if order else graph.Mul(x, graph.Mul(half, erf))
images = draw(4, 2, 6, 5)
np.save("x.npy", images.transpose(0, 2, 3, 1))
for order in 0, 1:
    graph = Graph()
    x = graph.Div(graph.Sub(graph.Mul("input", np.float32(3)), draw(2, 1, 1)), 1 + draw(1, 2, 1, 1) ** 2)
    x = graph.BatchNormalization(graph.Conv(x, draw(3, 2, 2, 2)), *draw(3, 3), draw(3) ** 2, epsilon=1e-3)
    x = graph.AveragePool(gelu(graph, x, order), kernel_shape=[2, 2])
    count = graph.Unsqueeze(graph.Gather(graph.Shape(x), np.int64(0)), np.array([0]))
    x = graph.Reshape(x, graph.Concat(count, np.array([-1]), axis=0) if order else np.array([-1, 36]))
    x = graph.Dropout(graph.Add(draw(4), graph.MatMul(x, draw(36, 4))))
    wanted = graph.run(x, images)
    shell("nn-import --targets model.onnx >model.nnt")
    assert np.allclose(predicted("nn-prep npy x.npy | nn-predict model.nnt"), wanted, atol=1e-5)
END
}

@test "graphs that nnpipe cannot hold are refused, and another file is never opened" {
    numpy <<'END'
from graphs import *
ones = np.ones((2, 2, 1, 1), "f4")
def crossed(graph):
    first = graph.Relu("input")
    second = graph.Add(first, "input")
    return graph.Add(graph.Tanh(second), first)
for message, build in {
    "node 1, Conv: is grouped": lambda g: g.Conv("input", ones[:, :1], group=2),
    "node 1, Conv: has dilations": lambda g: g.Conv("input", ones, dilations=[2, 2]),
    "node 2, Mul: is no part of": lambda g: g.Mul(g.Sigmoid("input"), "input"),
    "node 3, Relu: follows a Mul": lambda g: g.Relu(g.Mul(g.Conv("input", ones), np.float32(2))),
    "node 1, Concat: nnpipe lacks": lambda g: g.Concat("input", "input", axis=1),
    "is an image, and not a row": lambda g: g.Conv("input", ones),
    "its sums cross": lambda g: g.GlobalMaxPool(g.Conv(crossed(g), ones)),
}.items():
    graph = Graph()
    graph.run(build(graph), np.ones((1, 2, 3, 3), "f4"))
    assert message in refusal("model.onnx"), (message, refusal("model.onnx"))
onnx.save(onnx.load("model.onnx"), "split.onnx", save_as_external_data=True, size_threshold=0)
assert "lies in another file, and those are never opened" in refusal("split.onnx")
END
}
