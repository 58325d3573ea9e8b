#!/usr/bin/env bats
# nn-export, as far as numpy alone can tell. `make check-interop` runs the results.

load common

@test "safetensors: the tensors of nnt(5), aligned, with no gaps and no optimiser" {
    numpy <<'EOF'
import json
from networks import *
for case in CASES:
    make_case(*case)
    shell("nn-train-cpu --round 1/2 --epochs 2 -o model.nnt model.nnt data.nnt")
    shell("nn-export --format safetensors - <model.nnt >out")
    meta, tensors = next(nnt.read("model.nnt"))
    del tensors["optimizer"]
    file = open("out", "rb").read()
    at = start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:start])
    notes = header.pop("__metadata__")
    assert notes["layers"] == meta["layers"] and notes["shape"] == meta["shape"]
    if tensors.pop("classes", None) is not None:
        assert json.loads(notes["classes"]) == list("abcd")
    assert header.keys() == tensors.keys()
    for name, entry in header.items():
        tensor = tensors[name]
        assert entry["dtype"] == f"F{8 * tensor.itemsize}" and entry["shape"] == list(tensor.shape)
        assert entry["data_offsets"] == [at - start, at - start + tensor.nbytes]
        assert at % tensor.itemsize == 0 and file[at : at + tensor.nbytes] == tensor.tobytes()
        at += tensor.nbytes
    assert at == len(file)
EOF
}

@test "onnx: a well-formed graph, in which each operator's inputs come before it" {
    numpy <<'EOF'
from networks import *
def fields(message):
    found, rest = {}, iter(message)
    def number(byte):
        return byte if byte < 128 else byte - 128 + (number(next(rest)) << 7)
    for byte in rest:
        field, kind = divmod(number(byte), 8)
        value = 4 if kind == 5 else number(next(rest))
        value = bytes([next(rest) for _ in range(value)]) if kind else value
        found.setdefault(field, []).append(value)
    return found
seen = set()
for case in CASES:
    make_case(*case)
    shell("nn-export --format onnx -o out model.nnt")
    [graph] = map(fields, fields(open("out", "rb").read())[7])
    constants = [fields(tensor) for tensor in graph[5]]
    known = {b"input", *(tensor[8][0] for tensor in constants)}
    for node in map(fields, graph[1]):
        assert known >= set(node[1]) and node[2][0] not in known, case
        known.add(node[2][0])
        seen.add(node[4][0].decode())
    assert b"output" in known
    for name, tensor in next(nnt.read("model.nnt"))[1].items():
        assert "bias" not in name or any(tensor.tobytes() == c[9][0] for c in constants), case
assert seen >= set("MatMul Gather Gemm Conv MaxPool BatchNormalization Erf Softmax".split())
EOF
}

@test "what cannot be exported is refused, and nothing is written" {
    numpy <<'EOF'
from networks import *
save("data.nnt", data([[1], [2]], ["caf\udce9", "tea"]))
EOF
    nn-init --data data.nnt dense softmax >model.nnt
    for format in onnx safetensors; do
        refuses 'model.nnt: the name*is not UTF-8' nn-export --format $format model.nnt
        [ -z "$output" ]
        refuses 'holds data, not a model' nn-export --format $format data.nnt
    done
    fails 2 'give --format' nn-export model.nnt
}
