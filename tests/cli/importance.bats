#!/usr/bin/env bats
# nn-eval --importance.

load common

# y = 3 a + c, where b is noise, and a model that knows it. Shuffling a column with the weight w and
# the variance v adds 2 w w v to the squared error, and the variance of y is 10.
make_linear() {
    numpy <<'EOF'
from networks import *
x = np.random.default_rng(1).normal(size=(4000, 3))
x = (x - x.mean(0)) / x.std(0)
x = x[np.argsort(x[:, 0])]
y = x @ [[3], [0], [1]]
save("data.nnt", data(x, y))
save("pieces.nnt", data(x[:9], y[:9]) + data(x[9:].astype("f4"), y[9:], kind="f64", chunk=7))
shell("nn-init --data data.nnt dense -o model.nnt")
weights = np.array([[3, 0, 1]]) / y.std()
set_weights("model.nnt", lambda name, shape: weights if "weight" in name else np.zeros(shape))
EOF
}

@test "a regression's columns rise as theory says, greatest first, after the usual figures" {
    make_linear
    nn-eval --importance model.nnt data.nnt >out
    [ "$(tail -n 3 out | cut -f 1 | xargs)" = 'importance.1 importance.3 importance.2' ]
    holds "($(value importance.1 <out) - 1.8) ^ 2 < 0.01"
    holds "($(value importance.3 <out) - 0.2) ^ 2 < 0.0002"
    [ "$(value importance.2 <out)" = 0 ]
    diff <(head -n -3 out) <(nn-eval model.nnt data.nnt)
    fails 4 'importance.2 is 0' nn-eval --importance --min importance.2=0.1 model.nnt data.nnt
}

@test "the sample comes from all of sorted data, however it arrives, and goes by the seed" {
    make_linear
    sampled() { nn-eval --importance --sample 500 "$@" | grep ^importance; }
    sampled model.nnt data.nnt >out
    holds "($(value importance.1 <out) - 1.8) ^ 2 < 0.1"
    sampled model.nnt < <(cat pieces.nnt) | diff - out
    [ "$(sampled --seed 2 model.nnt data.nnt)" != "$(cat out)" ]
    [ "$(sampled --repeats 1 model.nnt data.nnt)" != "$(cat out)" ]
}

@test "a one-hot column moves as one, and its name stays text in JSON and in the picture" {
    numpy <<'EOF'
import json, os
from networks import *
name = "`touch ran` 5%s"
lines = (f"{'pqr'[i % 3]},{'uv'[i % 2]},{'abb'[i % 3]}\n" for i in range(600))
open("data.csv", "w").write(f"{name},sum,class\n" + "".join(lines))
shell("nn-prep table --header yes --label class data.csv >data.nnt")
shell("nn-init --data data.nnt dense softmax -o model.nnt")
# The two values of `sum` have one weight, so they matter only if they are parted.
weights = np.array([[4, 0, 0, 8, 8], [0, 4, 4, 0, 0]])
set_weights("model.nnt", lambda key, shape: weights if "weight" in key else [-8, 0])
report = json.loads(shell("nn-eval --importance --json --picture out.svg model.nnt data.nnt"))
assert [key for key in report if "importance" in key] == [f"importance.{name}", "importance.sum"]
# Four shuffled rows in nine get the wrong class, which costs 4 nats.
assert abs(report[f"importance.{name}"] - 16 / 9) < 0.15 and report["importance.sum"] == 0
assert name in open("out.svg").read() and not os.path.exists("ran")
EOF
}

@test "images and sequences are refused, and one row has no importance" {
    numpy <<<'import networks; networks.make_case((6, 5), "f32", False, 0, "dense softmax")'
    fails 2 'shape 6x5, but --importance needs a table' nn-eval --importance model.nnt data.nnt
    numpy <<'EOF'
from networks import *
make_case((2,), "f32", True, 0, "dense softmax")
save("one.nnt", data([[1, 2], [3, 4]], ["a", "unknown"]))
EOF
    fails 2 'data.nnt: holds sequences' nn-eval --importance model.nnt data.nnt
    [ "$(nn-eval --importance model.nnt one.nnt | value importance.2)" = NA ]
    fails 2 'add --json' nn-eval --importance --confusion model.nnt one.nnt
}
