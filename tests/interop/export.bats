#!/usr/bin/env bats
# nn-export against the formats' own libraries. `make check-interop` runs it.

load ../cli/common
PYTHONPATH+=:$BATS_TEST_DIRNAME

FASHION=/usr/share/datasets/fashion-mnist
PHONES=/usr/share/festival/voices/russian/msu_ru_nsh_clunits

# agrees LAYER...: a model that has had an epoch on data.nnt gives the same outputs in onnxruntime.
agrees() {
    nn-init --data data.nnt "$@" | nn-train-cpu --epochs 1 -o model.nnt - data.nnt
    "$PYTHON" "$BATS_TEST_DIRNAME/runtimes.py" model.nnt data.nnt
}

@test "onnxruntime: every kind of layer" {
    numpy <<'EOF'
from networks import CASES, make_case
from runtimes import TOLERANCE, largest_difference
for case in CASES:
    rows, _, lengths = make_case(*case)
    items = np.split(rows, np.cumsum(lengths or [1, 0])[:-1])
    assert largest_difference("model.nnt", "data.nnt", items) < TOLERANCE, case
EOF
}

@test "onnxruntime: the layers that take items" {
    numpy <<'EOF'
from runtimes import TOLERANCE, largest_difference
from sequences import ITEM_CASES, make_item_case
for case in ITEM_CASES:
    assert largest_difference("model.nnt", "data.nnt", make_item_case(*case)[0]) < TOLERANCE, case
EOF
}

@test "onnxruntime: a mean that dwarfs its spread, and the model's metadata" {
    numpy <<'EOF'
import json, onnx
from networks import *
from runtimes import TOLERANCE, largest_difference
rows = np.random.default_rng(1).normal(1e6, 1, (100, 3)).astype("f4")
save("data.nnt", data(rows, ['"é"', "b"] * 50, settings="feature.bins=3\n"))
shell("nn-init --data data.nnt norm dense softmax -o model.nnt")
set_weights("model.nnt", lambda _, shape: np.arange(math.prod(shape)).reshape(shape) / 3)
assert largest_difference("model.nnt", "data.nnt", [rows]) < TOLERANCE
notes = {entry.key: entry.value for entry in onnx.load("model.onnx").metadata_props}
assert json.loads(notes["classes"]) == ['"é"', "b"] and notes["feature.bins"] == "3"
EOF
}

@test "onnxruntime: the small and conv networks" {
    need $FASHION
    nn-prep idx $FASHION/t10k-{images-idx3,labels-idx1}-ubyte.gz >data.nnt
    agrees norm dense:256 relu dense:128 relu dense softmax
    agrees norm conv:32:3 relu maxpool:2 conv:64:3 relu maxpool:2 dense:128 relu dense softmax
}

@test "onnxruntime: a residual network, as He et al. begin theirs" {
    need $FASHION
    nn-prep idx $FASHION/t10k-{images-idx3,labels-idx1}-ubyte.gz >data.nnt
    agrees norm conv:8:7:stride=2 batchnorm relu maxpool:3:stride=2:pad=1 \
        repeat:2 residual conv:8:3 batchnorm relu conv:8:3 batchnorm end relu end \
        residual conv:16:3:stride=2 batchnorm shortcut conv:16:1:stride=2 batchnorm end relu \
        avgpool dense softmax
}

@test "onnxruntime: the speech network" {
    need $PHONES
    nn-prep audio --bins 40 --labels $PHONES/lab --states 3 "$PHONES"/wav/*05.wav >data.nnt
    agrees norm splice:5 dense:1024 relu dense:1024 relu dense:1024 relu dense softmax
}

@test "onnxruntime: ensembles on tables, which take typed columns as they are" {
    numpy <<'EOF'
import csv, onnx, onnxruntime
from networks import predicted, shell
from runtimes import TOLERANCE, largest_difference
random = np.random.default_rng(1)
def table(path, rows, shops):
    columns = {
        "output": np.where(random.random(rows) < 0.1, np.nan, random.lognormal(0, 3, rows)),
        "count": random.integers(5, size=rows).astype(float),
        "shop é": random.choice(["", *(f"s:{i}" for i in range(shops))], rows).astype(object),
        "when": random.integers(-2e9, 4e9, rows).astype(float),
    }
    with open(path, "w") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, "class", "number"])
        for size, count, shop, when in zip(*columns.values()):
            time = np.datetime64(int(when), "s")
            writer.writerow(["" if np.isnan(size) else size, count, shop, time, count % 3, when % 7])
    return columns
table("train.csv", 2000, 200)
columns = table("new.csv", 3000, 250)
for answer in "--label class --ignore number", "--target number --ignore class":
    shell(f"nn-prep table --typed {answer} train.csv >data.nnt")
    shell("nn-init --data data.nnt auto | nn-train-cpu --epochs 3 --patience 0 - data.nnt >model.nnt")
    shell("nn-export --format onnx -o model.onnx model.nnt")
    onnx.checker.check_model("model.onnx", full_check=True)
    [theirs] = onnxruntime.InferenceSession("model.onnx").run(None, columns)
    ours = predicted("nn-prep table --like model.nnt new.csv | nn-predict model.nnt")
    assert ours.std(0).min() > 0.01 and abs(theirs - ours).max() < TOLERANCE
shell("nn-prep table --label class --columns count,number train.csv >data.nnt")
shell("nn-init --data data.nnt auto | nn-train-cpu --epochs 3 - data.nnt >model.nnt")
assert largest_difference("model.nnt", "data.nnt", [next(nnt.read("data.nnt"))[1]["rows"]]) < TOLERANCE
EOF
}

@test "safetensors: its own reader finds all that a forward pass needs" {
    numpy <<'EOF'
import safetensors
from networks import *
for case in CASES:
    rows, _, lengths = make_case(*case)
    shell("nn-export --format safetensors -o model.safetensors model.nnt")
    with safetensors.safe_open("model.safetensors", "numpy") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}
        theirs = forward(file.metadata(), tensors, rows, lengths)
    assert abs(theirs - predicted("nn-predict model.nnt data.nnt")).max() < 1e-4, case
EOF
}
