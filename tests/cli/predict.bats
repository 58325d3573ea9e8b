#!/usr/bin/env bats
# nn-predict: the forward pass, its forms of output, and streaming.

load common

@test "every kind of layer agrees with numpy" {
    numpy <<'EOF'
from networks import *
for case in CASES:
    rows, _, lengths = make_case(*case)
    wanted = forward(*next(nnt.read("model.nnt")), rows, lengths)
    assert wanted.std(0).min() > 1e-4, case
    for threads in 1, 3:
        got = predicted(f"nn-predict --threads {threads} model.nnt data.nnt")
        assert got.shape == wanted.shape and abs(got - wanted).max() < 5e-5, case
EOF
}

@test "chunks, pipes and streams of mixed types make no difference" {
    numpy <<'EOF'
from networks import *
rows, labels, lengths = make_case((5,), "u8", True, 0, "norm splice:4 dense softmax")
wanted = forward(*next(nnt.read("model.nnt")), rows, lengths)
for chunk in 1, 3, 4, 33, 512, 520:
    parts = (data(rows, labels, lengths, kind, chunk) for kind in ("u8", "f64", "f16"))
    save("mixed.nnt", b"".join(parts))
    for command in "nn-predict model.nnt mixed.nnt", "cat mixed.nnt | nn-predict model.nnt":
        assert abs(predicted(command) - np.tile(wanted, (3, 1))).max() < 1e-5, chunk
        assert shell("nn-dump --labels predicted.nnt | cut -f 1").split() == labels * 3
        assert "items\t21\n" in shell("nn-info predicted.nnt")
EOF
}

@test "a stream names its columns, and keeps its items' names" {
    printf 'id,x,kind\nfirst,1,dog\nsecond,2,cat\n' | nn-prep table --id id --label kind >data.nnt
    nn-init --data data.nnt dense softmax | nn-predict - data.nnt >out.nnt
    [ "$(nn-info out.nnt | grep ^feature.column | cut -f 2 | xargs)" = 'cat dog' ]
    [ "$(nn-dump --format kaldi --labels out.nnt | xargs)" = 'first dog second cat' ]
    printf 'x,price\n1,5\n2,6\n' | nn-prep table --target price >data.nnt
    nn-init --data data.nnt dense | nn-predict - data.nnt >out.nnt
    [ "$(nn-info out.nnt | value feature.column.1)" = price ]
}

@test "--labels gives a line a row, and --per-item a line an item" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b\tc"])
save("data.nnt", data(np.log([[0.6, 0.4], [0.6, 0.4], [0.1, 0.9], [0.8, 0.2]]), None, [3, 1]))
def lines(option):
    output = shell(f"nn-predict {option} model.nnt data.nnt")
    rows = (line.split("\t") for line in output.splitlines())
    return [(item, name, round(float(chance), 4)) for item, name, chance in rows]
assert lines("--labels") == [("1", "a", 0.6), ("1", "a", 0.6), ("1", r"b\tc", 0.9), ("2", "a", 0.8)]
assert lines("--per-item") == [("1", r"b\tc", round(1 / (1 + 0.25 ** (1 / 3)), 4)), ("2", "a", 0.8)]

rows, _, _ = make_case((3,), "f32", False, 2, "dense")
shell("nn-predict --labels model.nnt data.nnt >out")
table = np.loadtxt("out")
assert (table[:, 0] == np.arange(1, 601)).all()
assert abs(table[:, 1:] - forward(*next(nnt.read("model.nnt")), rows)).max() < 1e-4
EOF
}

@test "--probabilities gives a header, and a column for each class or target" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b\tc"])
save("data.nnt", data(np.log([[0.2, 0.8], [0.8, 0.2], [0.9, 0.1]]), None, [2, 1]))
for option, wanted in [
    ("", [[1, 0.2, 0.8], [1, 0.8, 0.2], [2, 0.9, 0.1]]),
    ("--per-item", [[1, 0.5, 0.5], [2, 0.9, 0.1]]),
]:
    header, *lines = shell(f"nn-predict --probabilities {option} model.nnt data.nnt").splitlines()
    assert header == "item\ta\tb\\tc" and np.allclose(np.loadtxt(lines), wanted)
EOF
    fails 2 'not both' nn-predict --probabilities --labels model.nnt data.nnt
    nn-init --data mirror-data.nnt dense | nn-predict --probabilities - data.nnt 2>said >out
    grep -q 'warning: the model has no softmax' said

    printf 'id,x,price\nfirst,1,5\nsecond,2,6\n' | nn-prep table --id id --target price >data.nnt
    nn-init --data data.nnt dense >model.nnt
    diff <(nn-predict --probabilities model.nnt data.nnt) \
        <(printf 'item\tprice\n' && nn-predict --labels model.nnt data.nnt)
}

@test "--probabilities answers each row of an open pipe with one whole line" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b"])
save("data.nnt", data(np.zeros((3, 2)), chunk=1))
begin, classes, *rows, end = records("data.nnt")
command = "timeout 60 nn-predict --probabilities model.nnt".split()
tool = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
tool.stdin.write(begin + classes)
assert tool.stdout.read(4096) == b"item\ta\tb\n"
for number, row in enumerate(rows, 1):
    tool.stdin.write(row)
    assert tool.stdout.read(4096) == b"%d\t0.5\t0.5\n" % number
assert tool.communicate(end)[0] == b"" and tool.returncode == 0
EOF
}

@test "--log-likelihood divides by the priors, and passes through a Kaldi archive" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b", "c"], counts=[1, 2, 5])
rows = np.array([[0, 1, 2], [0, -200, 3.5]])
save("data.nnt", data(rows, None, [2]))
shell("nn-predict --log-likelihood model.nnt data.nnt | nn-dump --format kaldi >out.ark")
got = predicted("nn-prep kaldi out.ark")
assert abs(got - log_softmax(rows) + np.log([1 / 8, 2 / 8, 5 / 8])).max() < 1e-4
EOF
    fails 2 'not --labels' nn-predict --labels --log-likelihood model.nnt data.nnt
    nn-init --data mirror-data.nnt dense >plain.nnt
    refuses 'ends in softmax' nn-predict --log-likelihood plain.nnt data.nnt
}

@test "an item is answered while the pipe is still open" {
    numpy <<'EOF'
from networks import *
make_case((5,), "f32", True, 0, "splice:4 dense softmax")
# The first chunk holds an item that fills the batch, and the start of another.
save("data.nnt", data(np.ones((530, 5)), None, [520, 10], chunk=522))
parts = records("data.nnt")
for options, sign in ("--per-item", b"1\t"), ("", b"ends"):
    command = f"timeout 60 nn-predict {options} model.nnt".split()
    tool = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    tool.stdin.write(b"".join(parts[:4]))
    seen = b""
    while sign not in seen:
        assert (more := tool.stdout.read(4096)), "it waited for the next chunk"
        seen += more
    tool.communicate(b"".join(parts[4:]))
    assert tool.returncode == 0
EOF
}

@test "memory does not grow with the data" {
    [ -z "${NNPIPE_SANITIZE:-}" ] || skip 'the sanitizer keeps freed memory'
    numpy <<'EOF'
from networks import *
make_case((64,), "f32", True, 0, "splice:2 dense softmax")
def peak(count):
    save("data.nnt", data(np.zeros((count, 64), "f4"), None, [count]))
    shell("cat data.nnt | env time -f %M -o peak nn-predict model.nnt >/dev/null")
    return int(open("peak").read())
assert peak(300000) < peak(30000) + 8000
EOF
}

@test "bad data is refused, and an earlier output stays" {
    numpy <<'EOF'
from networks import *
make_case((3,), "f32", False, 0, "dense softmax")
save("wide.nnt", data(np.ones((2, 4))))
save("nan.nnt", data([[1, 2, 3], [1, np.nan, 3]]))
save("huge.nnt", data([[1, 2, 3], [1e300, 0, 0]], kind="f64"))
EOF
    head -c -1 data.nnt >cut.nnt
    echo earlier >out
    refuses 'wide.nnt: rows have the shape 4' nn-predict -o out model.nnt wide.nnt
    refuses 'nan.nnt: row 2' nn-predict -o out model.nnt nan.nnt
    refuses 'huge.nnt: row 2 is so large' nn-predict -o out model.nnt huge.nnt
    refuses 'cut.nnt: cut short' nn-predict --labels -o out model.nnt cut.nnt
    refuses 'holds data, not a model' nn-predict -o out data.nnt model.nnt
    [ "$(cat out)" = earlier ]
    refuses 'No space left' nn-predict --labels -o /dev/full model.nnt data.nnt
    nn-predict model.nnt cut.nnt >partial.nnt || true
    refuses 'cut short' nn-info partial.nnt
}
