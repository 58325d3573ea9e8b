#!/usr/bin/env bats
# nn-import, on what nn-export writes and on files that are made here. tests/interop has the rest.
# shellcheck disable=SC2154 # bats sets stderr

load common

# resnet18 [CHANGE]: Python that may change `header` and `tensors`, before weights.safetensors is written.
resnet18() {
    numpy "$@" <<'END'
import json
shapes = {"conv1.weight": (64, 3, 7, 7), "fc.weight": (3, 512), "fc.bias": (3,)}
norms = {"bn1": 64}
for stage, width in enumerate([64, 128, 256, 512], 1):
    for block in 0, 1:
        name, inputs = f"layer{stage}.{block}", width // (2 if stage > 1 and not block else 1)
        shapes |= {f"{name}.conv1.weight": (width, inputs, 3, 3), f"{name}.conv2.weight": (width, width, 3, 3)}
        norms |= {f"{name}.bn1": width, f"{name}.bn2": width}
        if inputs < width:
            shapes[f"{name}.downsample.0.weight"], norms[f"{name}.downsample.1"] = (width, inputs, 1, 1), width
for name, width in norms.items():
    shapes |= {f"{name}.{part}": (width,) for part in ("weight", "bias", "running_mean", "running_var")}
tensors = {name: np.resize(np.arange(1, 98) / 512, shape).astype("f2") for name, shape in shapes.items()}
header, at = {"__metadata__": {"format": "pt"}}, 0
for name, tensor in tensors.items():
    header[name] = {"dtype": "F16", "shape": tensor.shape, "data_offsets": [at, at := at + tensor.nbytes]}
exec("".join(sys.argv[1:]))
text = json.dumps(header).encode()
with open("weights.safetensors", "wb") as file:
    file.writelines([len(text).to_bytes(8, "little"), text, *(each.tobytes() for each in tensors.values())])
END
}

@test "a model that is exported and imported again gives the same predictions, for the same data" {
    numpy <<'END'
from networks import *
for case in CASES:
    if "splice" in case[4]:
        continue
    make_case(*case)
    shell("nn-export --format onnx model.nnt | nn-import - >again.nnt")
    first, again = (predicted(f"nn-predict {name}.nnt data.nnt") for name in ("model", "again"))
    assert abs(first - again).max() < 2e-6 * max(1, abs(first).max()), case
    assert shell("nn-eval again.nnt data.nnt").split()[::2] == shell("nn-eval model.nnt data.nnt").split()[::2]
END
}

@test "an operator that nnpipe lacks is refused by its name and place, and so is a file cut at any byte" {
    numpy <<'END'
from networks import *
make_case((5,), "f32", False, 0, "norm dense:2 tanh dense softmax")
shell("nn-export --format onnx model.nnt >model.onnx")
whole = open("model.onnx", "rb").read()
save("other.onnx", whole.replace(b"Tanh", b"Selu"))
for length in range(whole.index(b"layers") - 4):
    run = subprocess.run(["nn-import", "-"], input=whole[:length], capture_output=True)
    assert run.returncode == 1 and run.stderr.count(b"\n") == 1 and not run.stdout, length
END
    refuses 'other.onnx: node 5, Selu: nnpipe lacks this operator' nn-import other.onnx
}

@test "safetensors: the model carries its classes, and how its pictures are prepared" {
    resnet18
    printf 'crane\r\n\r\ntwo words\r\ncrane\r\n' >names
    run -0 --separate-stderr nn-import --architecture resnet18 --classes names -o model.nnt weights.safetensors
    [[ $stderr == *"named 'crane (2)'"* ]]
    nn-info --classes model.nnt >facts
    [ "$(value shape <facts) $(value feature.fit <facts)" = '224x224x3 crop' ]
    [ "$(value class <facts | tr '\n' ,)" = 'crane,two words,crane (2),' ]
    nn-import --architecture resnet18 --size 40x32 --fit pad --mean 0.5 --scale 0.1,0.2,0.4 \
        - <weights.safetensors >model.nnt
    numpy <<'END'
from samples import png
meta, tensors = next(nnt.read("model.nnt"))
assert meta["shape"] == "32x40x3" and meta["feature.fit"] == "pad"
assert np.allclose([tensors["1.mean"], tensors["1.scale"]], [[127.5] * 3, [25.5, 51, 102]])
theirs = np.resize(np.arange(1, 98) / 512, (64, 3, 7, 7))
assert (tensors["2.weight"] == theirs.transpose(0, 2, 3, 1)).all() and not tensors["2.bias"].any()
png("photo.png", np.zeros((9, 7, 3), int))
END
    [ "$(nn-prep image --like model.nnt photo.png | nn-info | value shape)" = 32x40x3 ]
}

@test "safetensors that are not what they should be are refused" {
    import() { nn-import --architecture "${1:-resnet18}" "${@:2}" weights.safetensors; }
    resnet18
    refuses "as a resnet34: lacks the tensor 'layer1.2.conv1.weight'" import resnet34
    refuses "'layer1.0.conv1.weight' has the shape 64x64x3x3, but conv:64:1 needs 64x64x1x1" import resnet50
    refuses 'names 1 classes, a line each, but the model has 3' import resnet18 --classes - <<<one
    fails 2 'for pixels from 0 to 1' import resnet18 --mean 123.7 --scale 58
    refuses 'name its --architecture' nn-import weights.safetensors
    truncate -s -1 weights.safetensors
    refuses 'lies outside the file' import
    truncate -s 100 weights.safetensors
    refuses 'header is cut short' import
    resnet18 'header["layer1.2.conv1.weight"] = header["fc.bias"]'
    refuses "has the tensor 'layer1.2.conv1.weight' besides" import
    resnet18 'header["fc.bias"]["shape"] = [2**24]'
    refuses "'fc.weight' has the shape 3x512, but dense:16777216 needs" import
    resnet18 'header["fc.bias"]["data_offsets"] = [0, 2]'
    refuses "'fc.bias' has 2 bytes" import
    resnet18 'tensors["bn1.running_var"][5] = -1'
    refuses "'bn1.running_var' holds -1" import
    numpy <<<'import pickle; pickle.dump([1], open("weights.safetensors", "wb"))'
    refuses 'is a pickle' import
}

@test "the photos recipe, on weights of one's own: frozen layers stay, and tuned ones move" {
    resnet18 'tensors = {k: np.random.default_rng(1).normal(0, (2 / v[0].size) ** 0.5, v.shape)' \
        '.astype("f2") if v.ndim > 1 else 0 * v + k.endswith(("weight", "var")) for k, v in tensors.items()}'
    numpy <<'END'
from samples import png
random = np.random.default_rng(1)
for i in range(20):
    pixels = random.integers(0, 100, (20, 30, 3)) + np.roll([150, 0, 0], i % 2)
    png(f"my {'train' if i < 16 else 'test'}/{'ab'[i % 2]}/{i}.png", pixels)
END
    recipe() {
        MAKEFLAGS='' make -s -f "$ROOT/share/recipes/photos/Makefile" TRAINER=nn-train-cpu \
            TRAIN='my train' TEST='my test' WEIGHTS=weights.safetensors IMPORTING='--size 32x32' "$@"
    }
    [ "$(recipe frozen | value accuracy)" = 1 ]
    recipe TRAINING='--epochs 1' SEEDS=1 seeds | value mean
    for model in imported frozen tuned-1; do
        nn-predict --layer body work/$model.nnt work/test.nnt | nn-dump >$model.txt
    done
    cmp imported.txt frozen.txt
    run ! cmp imported.txt tuned-1.txt
}
