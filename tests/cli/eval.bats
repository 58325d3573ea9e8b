#!/usr/bin/env bats
# nn-eval: its figures, thresholds, confusion matrix and JSON.
# shellcheck disable=SC2154 # bats sets stderr

load common

# The model's four classes are a to d. It never chooses c, no row is a d, and it lacks "new".
make_known() {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", list("abcd"))
a, b = [3, 2, 1, 0], [1, 3, 2, 0]
save("data.nnt", data([b, a, a, a, b, b, a, b], list("baaaabcc")))
save("new.nnt", data([a, b], ["new", "new"]))
EOF
}

@test "the figures agree with numpy for every kind of layer" {
    numpy <<'EOF'
from networks import *
for case in CASES:
    rows, answers, lengths = make_case(*case)
    meta, tensors = next(nnt.read("model.nnt"))
    y = forward(meta, tensors, rows, lengths)
    if case[3]:
        error = y - answers
        wanted = {
            "loss": ((error / tensors["target.scale"]) ** 2).mean(),
            "rmse": np.sqrt((error**2).mean()),
            "mae": abs(error).mean(),
            "r2": (1 - (error**2).mean(0) / answers.var(0)).mean(),
        }
    else:
        truth = np.array(answers)[:, None] == list("abcd")
        loss = -np.log(y[truth]) if "softmax" in case[4] else (y - truth) ** 2
        wanted = {"loss": loss.mean(), "accuracy": truth[range(len(y)), y.argmax(1)].mean()}
        if not lengths:
            wanted["item_accuracy"] = wanted["accuracy"]
    got = figures("cat data.nnt | nn-eval model.nnt")
    assert list(got) == ["rows", *wanted] and got["rows"] == len(rows), (case, got)
    assert np.allclose([got[key] for key in wanted], list(wanted.values()), 1e-5), (case, got)
EOF
}

@test "the loss is the one in a trainer's log" {
    for case in '0, "dense softmax"' '0, "dense"' '2, "dense"'; do
        numpy <<<"import networks; networks.make_case((3,), 'f32', False, $case)"
        nn-train-cpu --epochs 1 --precision fp32 --valid data.nnt --log log model.nnt data.nnt |
            nn-eval - data.nnt >out
        holds "($(value loss <out) / $(tail -n 1 log | cut -f 5) - 1) ^ 2 < 1e-10"
    done
}

@test "each class's figures, and the best K" {
    make_known
    nn-eval --per-class --top 2 model.nnt data.nnt >out
    [ "$(value accuracy <out) $(value top_2_accuracy <out)" = '0.625 0.75' ]
    [ "$(grep '\.a' out | xargs)" = 'support.a 4 precision.a 0.75 recall.a 0.75 f1.a 0.75' ]
    [ "$(grep '\.b' out | cut -f 2 | xargs)" = '2 0.5 1 0.6666666666666666' ]
    [ "$(grep '\.c' out | cut -f 2 | xargs)" = '2 NA 0 0' ]
    [ "$(grep '\.d' out | cut -f 2 | xargs)" = '0 NA NA NA' ]
    holds "($(value macro_precision <out) - 1.25 / 3) ^ 2 < 1e-24"
    holds "($(value macro_recall <out) - 1.75 / 3) ^ 2 < 1e-24"
    holds "($(value macro_f1 <out) - (0.75 + 2 / 3) / 3) ^ 2 < 1e-24"
    [ "$(nn-eval --top 9 model.nnt data.nnt | value top_9_accuracy)" = 1 ]
}

@test "a class that the model never saw is wrong, and is named" {
    make_known
    run -0 --separate-stderr nn-eval --top 9 model.nnt data.nnt new.nnt
    [[ $stderr == "nn-eval: warning: 2 of 10 rows"*"'new'" ]]
    [ "$(tail -n 4 <<<"$output" | cut -f 2 | xargs)" = '0.5 0.5 2 0.8' ]
    [ "$(value loss <<<"$output")" = "$(nn-eval model.nnt data.nnt | value loss)" ]
    [ "$(nn-eval model.nnt new.nnt | value loss)" = NA ]
}

@test "the confusion matrix has a row for each true class" {
    make_known
    nn-eval --confusion model.nnt data.nnt new.nnt | tr '\t' ' ' >out
    diff - out <<'EOF'
class a b c d
a 3 1 0 0
b 0 2 0 0
c 1 1 0 0
d 0 0 0 0
new 1 1 0 0
EOF
}

@test "an item is judged by all its rows" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b"])
rows = [[1, 0], [1, 0], [0, 5], [0, 1], [2, 0]]
save("data.nnt", data(rows, list("bbbba"), [3, 1, 1], chunk=2))
save("mixed.nnt", data(rows, list("bbbba"), [3, 2]))
EOF
    [ "$(nn-eval model.nnt data.nnt | grep accuracy | xargs)" = 'accuracy 0.6 item_accuracy 1' ]
    [ "$(nn-eval --confusion model.nnt data.nnt | xargs)" = 'class a b a 1 0 b 2 2' ]
    [ "$(nn-eval --confusion --per-item model.nnt data.nnt | xargs)" = 'class a b a 1 0 b 0 2' ]
    [ "$(nn-eval model.nnt mixed.nnt | grep -o '.*accuracy')" = accuracy ]
    refuses 'item 2 has several' nn-eval --per-item model.nnt mixed.nnt
    fails 4 'item_accuracy is not defined' nn-eval --min item_accuracy=0 model.nnt mixed.nnt
}

@test "each target's figures go by its name" {
    printf 'x,near,flat\n1,1,7\n2,2,7\n3,6,7\n' | nn-prep table --target near,flat >data.nnt
    nn-init --data data.nnt dense >model.nnt
    numpy <<<'import networks; networks.set_weights("model.nnt", lambda _, size: np.zeros(size))'
    nn-eval --per-target model.nnt data.nnt >out
    [ "$(grep -E '^(mae|r2)' out | xargs)" = \
        'mae 1 r2 NA mae.near 2 r2.near 0 mae.flat 0 r2.flat NA' ]
    fails 2 'need classes' nn-eval --top 2 model.nnt data.nnt
}

@test "thresholds set the status, and the report is written all the same" {
    make_known
    nn-eval --min accuracy=0.625 --max accuracy=0.625 --min recall.b=1 model.nnt data.nnt >out
    [ "$(value recall.b <out)" = 1 ]
    nn-eval --max "loss=$(value loss <out)" --min "loss=$(value loss <out)" model.nnt data.nnt
    fails 4 'accuracy is 0.625, below the minimum of 0.63' \
        nn-eval --min rows=8 --min accuracy=0.63 -o missed model.nnt data.nnt
    [ "$(value accuracy <missed)" = 0.625 ]
    fails 4 'above the maximum' nn-eval --max loss=0.1 model.nnt data.nnt
    fails 4 'recall.d is not defined' nn-eval --min recall.d=0 model.nnt data.nnt
    run -4 nn-eval --max unknown_class_rows=0 model.nnt new.nnt
}

@test "a mistaken threshold is never taken for one that was met" {
    make_known
    fails 2 "'acuracy' is not a figure" nn-eval --min acuracy=0.5 model.nnt absent.nnt
    fails 2 "'rmse' is not a figure" nn-eval --max rmse=9 model.nnt data.nnt
    for bad in accuracy accuracy= accuracy=90% accuracy=0,5 accuracy=nan; do
        fails 2 'is not KEY=NUMBER' nn-eval --min $bad model.nnt data.nnt
    done
    head -c -1 data.nnt >cut.nnt
    refuses 'cut short' nn-eval --min accuracy=0 model.nnt cut.nnt
    [ -z "$output" ]
    refuses 'no labels or targets' nn-eval model.nnt <(echo 1 2 3 4 | nn-prep table |
        nn-dump --format npy | nn-prep npy)
}

@test "names stay text, in JSON and in pictures" {
    numpy <<'EOF'
import json, os, xml.etree.ElementTree
from networks import *
names = sorted(['say "hi"', "a\\n", "`touch ran`", "x=1", "100%s", "é_<&>", "tab\there", "@x'"])
make_mirror("model.nnt", names)
save("data.nnt", data(np.eye(8)[:7], names[:7]))
report = json.loads(shell("nn-eval --json --per-class --confusion model.nnt data.nnt"))
assert report["rows"] == 7 and report["classes"] == names
assert [report[f"recall.{name}"] for name in names] == [1] * 7 + [None]
assert report["confusion"] == np.diag([1] * 7 + [0]).tolist()

shell("nn-eval --min recall.x=1=1 --picture out.svg model.nnt data.nnt")
texts = xml.etree.ElementTree.parse("out.svg").findall(".//{*}text")
shown = ["".join(text.itertext()).strip() for text in texts]
assert all(shown.count(name.replace("\t", "?")) == 2 for name in names), shown
assert not os.path.exists("ran")
EOF
    nn-eval --picture out.PNG model.nnt data.nnt
    [ "$(nn-prep image out.PNG | nn-info | value rows)" = 1 ]
    fails 2 'must end in .png or .svg' nn-eval --picture out.jpg model.nnt data.nnt
}

@test "a matrix too large to keep or draw is refused before the data is read" {
    seq 4097 | sed 's/.*/&,c&/' | nn-prep table --header no --label 2 | nn-init dense >model.nnt
    refuses 'at most 4096 classes' nn-eval --confusion model.nnt absent.nnt
    refuses 'may have 300 classes' nn-eval --picture out.png model.nnt absent.nnt
}

@test "JSON refuses a name that is not UTF-8" {
    numpy <<'EOF'
from networks import *
save("data.nnt", data([[1], [2]], ["caf\udce9", "tea"]))
EOF
    nn-init --data data.nnt dense softmax >model.nnt
    refuses 'is not UTF-8' nn-eval --json --per-class -o out model.nnt data.nnt
    [ ! -e out ]
}
