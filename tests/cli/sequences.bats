#!/usr/bin/env bats
# Models that take whole items: their layers, their training, and auto for them.
# shellcheck disable=SC2154 # bats sets stderr

load training

NETWORK='norm repeat:2 tdnn:32:5:stride=2 batchnorm relu end residual gru:16:both end dense ctc'

setup_file() {
    export DATA=$BATS_FILE_TMPDIR
    cd "$DATA" || return
    numpy <<'END'
from sequences import make_corpus
for folder, count, seed in ("train", 60, 1), ("test", 12, 2):
    lines = (f"{name} {text}\n" for name, text in make_corpus(folder, count, seed).items())
    open(f"{folder}.text", "w").writelines(lines)
END
    nn-prep audio --transcripts train.text train >train.nnt
    nn-prep audio --like train.nnt --transcripts test.text test >test.nnt
    nn-init --data train.nnt "$NETWORK" >first.nnt
    rm -r train test
}

errors() {
    nn-decode --score "$1" test.nnt | value word_error_rate
}

@test "every layer agrees with numpy, on items down to one frame" {
    numpy <<'END'
from networks import predicted
from sequences import *
for case in ITEM_CASES:
    wanted = expected(make_item_case(*case)[0])
    assert wanted.std(0).min() > 1e-4, case
    for threads in 1, 3:
        got = predicted(f"nn-predict --threads {threads} model.nnt data.nnt")
        assert got.shape == wanted.shape and abs(got - wanted).max() < 5e-5, case
END
}

@test "the loss is that of all the paths that spell the transcript" {
    numpy <<'END'
from itertools import groupby, product
from sequences import *
random = np.random.default_rng(2)
make_mirror("model.nnt", ["a", "b"], WORDS)
texts, lengths = ["a", "aa", "", "aba", "bb", "b"], [1, 3, 2, 7, 6, 5]
items = [random.normal(size=(length, 3)).astype("f4") for length in lengths]
labels = sum(map(padded, texts, lengths), [])
save("data.nnt", networks.data(np.concatenate(items), labels, lengths, settings=WORDS))
loss = 0
for text, item in zip(texts, items):
    chances = np.exp(networks.log_softmax(item.astype(float)))
    paths = product(range(3), repeat=len(item))
    spelt = (p for p in paths if "".join(["", "a", "b"][k] for k, _ in groupby(p)) == text)
    loss -= np.log(sum(chances[range(len(item)), path].prod() for path in spelt))
command = "nn-train-cpu --rate 0 --epochs 1 --precision fp32 --valid data.nnt --log - -o out.nnt"
row = networks.shell(f"{command} model.nnt data.nnt").splitlines()[1].split()
assert np.allclose([float(row[2]), float(row[4])], loss / 10, 1e-4) and row[3] == "NA", row
END
}

@test "a long item goes in windows, and no item's result depends on its neighbours" {
    numpy <<'END'
from networks import data, predicted
from sequences import *
for case in ITEM_CASES[1:4]:
    items, _ = make_item_case(*case, lengths=(5, 21001, 3, 40))
    together = predicted("nn-predict model.nnt data.nnt")
    assert abs(together - expected(items)).max() < 5e-5, case
    apart = []
    for item in items:
        save("alone.nnt", data(item, None, [len(item)], chunk=777))
        apart.append(predicted("nn-predict model.nnt alone.nnt"))
    assert (np.concatenate(apart) == together).all(), case
make_item_case(*ITEM_CASES[4])
save("long.nnt", data(np.zeros((65537, 5)), ["a"] * 65537, [65537]))
END
    refuses 'item 1 is past the limit of 65536 rows*--segments' nn-predict --labels model.nnt long.nnt
    refuses 'item 1: has 65537 rows, past the limit*--segments' nn-train-cpu model.nnt long.nnt
}

@test "it learns words from transcripts: in any batch, in little memory, and in shards" {
    options=(--rate 0.01 --epochs 40 --warmup 30 --clip 1 --threads 1)
    nn-train-cpu "${options[@]}" --batch 500 --speed 0.1 --time-mask 2 --frequency-mask 2 \
        first.nnt train.nnt >model.nnt
    holds "$(errors model.nnt) < 0.1"
    nn-train-cpu "${options[@]}" --batch 60 --epochs 10 --rate 0.004 first.nnt train.nnt >model.nnt
    holds "$(errors model.nnt) < 0.1"
    nn-train-cpu "${options[@]}" --batch 500 --memory 200K --holdout 0.1 --log log \
        first.nnt train.nnt >model.nnt
    holds "$(errors model.nnt) < 0.1 && $(column valid_loss log | tail -n 1) < 0.2"
    nn-train-dist "${options[@]}" --batch 250 --shards 2 --rounds 8 first.nnt train.nnt >model.nnt
    holds "$(errors model.nnt) < 0.2"
}

@test "a killed run resumes to the same bytes, and each augmentation is part of it" {
    options=(--batch 400 --epochs 12 --memory 300K --threads 2)
    changes=(--speed 0.2 --gain 1 --time-mask 5 --frequency-mask 3)
    nn-train-cpu "${options[@]}" "${changes[@]}" first.nnt train.nnt >whole.nnt
    resumable=(nn-train-cpu "${options[@]}" --checkpoint saved --checkpoint-every 0 -o model.nnt)
    for _ in 1 2; do
        outlive "${resumable[@]}" "${changes[@]}" first.nnt train.nnt
        stop KILL
    done
    refuses '--speed' "${resumable[@]}" "${changes[@]:2}" first.nnt train.nnt
    "${resumable[@]}" "${changes[@]}" first.nnt train.nnt
    cmp whole.nnt model.nnt
    for change in '' --speed=0.2 --gain=1 --time-mask=5 --frequency-mask=3; do
        nn-train-cpu --epochs 1 ${change:+"$change"} first.nnt train.nnt | nn-info | value hash
    done >hashes
    [ "$(sort -u hashes | wc -l)" = 5 ]
}

@test "an item too short for its transcript is named and counted, and makes no NaN" {
    nn-init --data train.nnt norm tdnn:8:3:stride=18 dense ctc >coarse.nnt
    run -0 --separate-stderr nn-train-cpu --epochs 2 --speed 0.5 --log - -o model.nnt coarse.nnt train.nnt
    [[ $stderr == *"'u1-"*"' is left out: it has "*" frames, but its transcript needs "* ]]
    [[ $stderr == *'left out '[1-9]*' of 60 items as too short'* && $output != *nan* ]]
    numpy <<'END'
from sequences import *
save("short.nnt", networks.data(np.zeros((2, 2)), ["a", "a"], [2], settings=WORDS))
make_mirror("mirror-model.nnt", ["a"], WORDS)
END
    run -1 --separate-stderr nn-train-cpu mirror-model.nnt short.nnt
    [[ $stderr == *'every item is too short'* ]]
}

@test "layers that cannot give the data's answers are refused" {
    numpy <<'END'
from networks import data, save
save("frames.nnt", data(np.ones((4, 2)), list("abab"), [4]))
save("rows.nnt", data(np.ones((4, 2)), list("abab")))
END
    refuses 'the last layer must be ctc' nn-init --data train.nnt dense softmax
    refuses 'layer 2, ctc: needs transcripts' nn-init --data frames.nnt dense ctc
    refuses 'layer 3, ctc: needs an item*timepool' nn-init --data train.nnt timepool dense ctc
    refuses 'layer 1, gru:3:both: needs sequences' nn-init --data rows.nnt gru:3:both dense
    refuses 'one row for 2 frames*dilation' nn-init --data frames.nnt tdnn:2:3:stride=2 softmax
    refuses 'different rates' nn-init --data train.nnt residual tdnn:23:3:stride=2 end dense ctc
    fails 2 'write it as lstm:N\[:both\]' nn-init --data train.nnt lstm:4:both=1 dense ctc
    nn-init --data frames.nnt timepool dense softmax >pooled.nnt
    refuses 'item 1: has rows with different answers' nn-train-cpu pooled.nnt frames.nnt
    refuses 'the model takes sequences' nn-predict --labels pooled.nnt rows.nnt
    nn-init --data frames.nnt dense softmax >plain.nnt
    refuses 'need a model that takes whole items' nn-train-cpu --speed 0.1 plain.nnt frames.nnt
    refuses 'need a model of classes' nn-train-cpu --label-smoothing 0.1 first.nnt train.nnt
    fails 2 'nn-decode --score' nn-eval first.nnt test.nnt
}

@test "auto: transcripts" {
    nn-init --data train.nnt auto | nn-train-cpu --epochs 12 --batch 400 - train.nnt >model.nnt
    [[ $(nn-info model.nnt | value layers) == *ctc ]]
    holds "$(errors model.nnt) < 0.1"
}

@test "auto: series from a table, with a label each or a label a row" {
    numpy <<'END'
random = np.random.default_rng(1)
for name, count in ("train", 40), ("test", 10):
    with open(f"{name}.csv", "w") as file:
        print("run,x,pace,rising", file=file)
        for run in range(count):
            phase = np.arange(random.integers(30, 60)) * (0.3 + 0.6 * (run % 2)) + 7 * random.random()
            for angle in phase:
                print(f"r{run},{np.sin(angle)},{'ab'[run % 2]},{np.cos(angle) > 0}", file=file)
END
    for columns in 'pace rising 10' 'rising pace 4[0-9][0-9]'; do
        read -r label other rows <<<"$columns"
        nn-prep table --item run --label "$label" --ignore "$other" train.csv >train.nnt
        nn-init --data train.nnt auto | nn-train-cpu --epochs 25 - train.nnt >model.nnt
        nn-prep table --like model.nnt test.csv | nn-eval model.nnt >out
        holds "$(value accuracy <out) > 0.9"
        value rows <out | grep -x "$rows"
    done
}
