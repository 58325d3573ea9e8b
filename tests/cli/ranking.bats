#!/usr/bin/env bats
# nn-eval for two classes: auc, average_precision, the best F1, and the curves.

load common

# From the top, the scores are those of: yes; yes and no, tied; no; yes; no.
make_ranked() {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["no", "yes"])
rows = [[0, logit] for logit in (1, -2, 2, 0, 1, -1)]
save("data.nnt", data(rows, "no no yes no yes yes".split()))
save("yes.nnt", data(rows, ["yes"] * 6))
save("no.nnt", data(rows, ["no"] * 6))
save("other.nnt", data(rows, ["maybe"] * 6))
EOF
}

# near KEY FORMULA: of the report in `out`.
near() {
    holds "($(value "$1" <out) - ($2)) ^ 2 < 1e-14"
}

@test "known values, with a tie, for either class as the positive one" {
    make_ranked
    nn-eval model.nnt data.nnt >out
    [ "$(value positives.yes <out)" = 3 ]
    near auc '6.5 / 9'
    near average_precision '(1 + 2 / 3 + 3 / 5) / 3'
    near best_f1 0.75
    near best_f1_threshold '0.26894142'
    [ "$(value best_f1_threshold <out)" = \
        "$(nn-predict --probabilities model.nnt data.nnt | tail -n 1 | cut -f 3)" ]

    nn-eval --positive no model.nnt data.nnt >out
    [ "$(value positives.no <out)" = 3 ]
    near auc '6.5 / 9'
    near average_precision '(1 + 2 / 3 + 3 / 5) / 3'
    near best_f1_threshold '0.26894142'
}

@test "equal scores rank at chance, and the lowest of equally good thresholds is taken" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b"])
save("flat.nnt", data(np.zeros((4, 2)), list("baaa")))
save("twice.nnt", data([[0, 3], [0, 2], [0, 1], [0, 0]], list("baab")))
EOF
    [ "$(nn-eval model.nnt flat.nnt | tail -n 4 | cut -f 2 | xargs)" = '0.5 0.25 0.4 0.5' ]
    [ "$(nn-eval --positive a model.nnt flat.nnt | value average_precision)" = 0.75 ]
    [ "$(nn-eval model.nnt twice.nnt | value best_f1_threshold)" = 0.5 ]
}

@test "a class that is absent leaves figures undefined, and one that is unknown has no part" {
    make_ranked
    ranked() { nn-eval model.nnt "$@" | tail -n 5 | cut -f 2 | xargs; }
    [[ $(ranked yes.nnt) == '6 NA 1 1 0.1192'* ]]
    [ "$(ranked no.nnt)" = '0 NA NA NA NA' ]
    [ "$(ranked data.nnt other.nnt)" = "$(ranked data.nnt)" ]
    fails 4 'auc is not defined' nn-eval --min auc=0 model.nnt no.nnt
    refuses 'needs data with both' nn-eval --curves out.png model.nnt yes.nnt
}

@test "thresholds and JSON know these figures, for two classes only" {
    make_ranked
    nn-eval --min auc=0.72 --max best_f1=0.75 --json model.nnt data.nnt >out.json
    numpy <<<'import json; assert json.load(open("out.json"))["auc"] == 6.5 / 9'
    fails 4 'average_precision is 0.75' nn-eval --min average_precision=0.8 model.nnt data.nnt
    fails 2 "'no' and 'yes', but --positive is 'Yes'" nn-eval --positive Yes model.nnt absent.nnt
    fails 2 'must end in .png or .svg' nn-eval --curves out.jpg model.nnt absent.nnt
    numpy <<<'import networks; networks.make_mirror("three.nnt", list("abc"))'
    fails 2 "'auc' is not a figure" nn-eval --min auc=0 three.nnt absent.nnt
    fails 2 'has 3 classes' nn-eval --curves out.png three.nnt absent.nnt
}

@test "--per-item ranks items" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a", "b"])
save("data.nnt", data([[0, -1], [0, 5], [0, 1]], list("bba"), [2, 1]))
EOF
    [ "$(nn-eval model.nnt data.nnt | value auc)" = 0.5 ]
    nn-eval --per-item model.nnt data.nnt >out
    [ "$(value auc <out) $(value positives.b <out)" = '1 1' ]
    near best_f1_threshold 0.88079708
}

@test "the curves are drawn beside the matrix, and a class's name stays text" {
    numpy <<'EOF'
import os
from networks import *
name = "`touch ran` \"100%s' x_1"
make_mirror("model.nnt", ["A", name])
save("data.nnt", data([[0, 1], [0, 2], [0, 3]], [name, "A", name]))
shell("nn-eval --curves curves.svg --picture matrix.svg model.nnt data.nnt")
curves = open("curves.svg").read()
assert name in curves and "area 0.5000" in curves and "precision 0.8333" in curves
assert "true class" in open("matrix.svg").read() and not os.path.exists("ran")
EOF
}
