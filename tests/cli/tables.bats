#!/usr/bin/env bats
# From a typed table to a model in service: auto, embed, members, --holdout and --average.
# shellcheck disable=SC2154 # bats sets stderr

load training

# The answer needs a category, a gap, a weekday and a number that has one wild outlier.
setup_file() {
    export DATA=$BATS_FILE_TMPDIR
    cd "$DATA" || return
    numpy <<'EOF'
random = np.random.default_rng(1)
for name, rows in ("train", 900), ("test", 300):
    shop, size = random.integers(12, size=rows), random.normal(size=rows)
    gap, day = random.random(rows) < 0.2, random.integers(19000, 20000, rows)
    worth = shop % 2 + 2 * gap + np.where(gap, 0, size) + 2 * ((day + 3) % 7 >= 5)
    size[0] = 1e12 if name == "train" else size[0]
    with open(f"{name}.csv", "w") as file:
        print("key,shop,size,day,worth,grade", file=file)
        for i, date in enumerate(day.astype("datetime64[D]")):
            cells = f"{name}{i}", f"s{shop[i]}", "" if gap[i] else size[i], date, worth[i]
            print(*cells, "high" if worth[i] > 1.3 else "low", sep=",", file=file)
EOF
    nn-prep table --typed --id key --label grade --ignore worth train.csv >train.nnt
    nn-prep table --like train.nnt test.csv >test.nnt
    nn-init --data train.nnt auto >first.nnt
    nn-train-cpu --log auto.log first.nnt train.nnt >model.nnt
}

@test "auto learns classes and numbers with no options, and stops by itself" {
    holds "$(score accuracy model.nnt) > 0.95"
    epochs=$(nn-info first.nnt | value training | sed 's/.*--epochs \([0-9]*\).*/\1/')
    holds "$(column valid_loss auto.log | wc -l) < $epochs"
    nn-prep table --typed --id key --target worth --ignore grade train.csv >worth.nnt
    nn-init --data worth.nnt auto | nn-train-cpu --epochs 25 - worth.nnt >worth-model.nnt
    holds "$(nn-prep table --like worth-model.nnt test.csv | nn-eval worth-model.nnt | value rmse) < 0.3"
}

@test "what nn-info shows can be typed, and gives the same weights; flags overrule it" {
    nn-info first.nnt >facts
    # shellcheck disable=SC2046 # a list of options
    nn-init --data train.nnt "$(value layers <facts)" |
        nn-train-cpu $(value training <facts) --epochs 2 - train.nnt >typed.nnt
    nn-train-cpu --epochs 2 --log log first.nnt train.nnt >preset.nnt
    same_weights typed.nnt preset.nnt
    [ "$(column epoch log | xargs)" = '1 2' ]
    nn-train-cpu --epochs 2 --holdout 0 --log log first.nnt train.nnt >all.nnt
    [ "$(column valid_loss log | xargs)" = 'NA NA' ]
    nn-train-cpu --epochs 2 --valid test.nnt --log log first.nnt train.nnt >valid.nnt
    same_weights all.nnt valid.nnt
}

@test "a model cannot preset an option that names a file" {
    numpy <<'EOF'
from networks import text
from samples import records, save, stream
begin, *rest, _ = records("first.nnt")
words = begin[64:].rstrip(b"\0").decode().replace("--epochs", "--log stolen --epochs")
save("forged.nnt", stream(text("begin", words), *rest, ""))
EOF
    refuses 'forged.nnt: its training options' nn-train-cpu forged.nnt train.nnt
    [ ! -e stolen ]
}

@test "every row is scored, whatever is new or missing in it, and an open pipe answers at once" {
    printf '%s\n' key,shop,size,day,grade a,s1,3,2024-06-01, b,new,,,low c,,1e300,9999-01-01,odd >new.csv
    nn-prep table --like model.nnt new.csv 2>errors | nn-predict --probabilities model.nnt >whole
    [ "$(cut -f 1 whole | xargs)" = 'item a b c' ]
    holds "$(value a <whole) > 0.9 && $(wc -l <errors) == 1"
    coproc { nn-prep table --like model.nnt --line-buffered | nn-predict --probabilities model.nnt; } 2>/dev/null 3>&-
    head -n 1 new.csv >&"${COPROC[1]}"
    for row in 2 3 4; do
        sed -n ${row}p new.csv >&"${COPROC[1]}"
        [ $row != 2 ] || read -r -t 60 _ <&"${COPROC[0]}"
        read -r -t 60 key high _ <&"${COPROC[0]}"
        holds "($high - $(value "$key" <whole)) ^ 2 < 1e-10"
    done
    eval "exec ${COPROC[1]}>&-"
    wait
}

@test "an ensemble predicts the mean of its members, who all differ" {
    nn-prep table --label grade --columns worth train.csv >plain.nnt
    nn-init --data plain.nnt members:3 norm dense:4 tanh dense softmax |
        nn-train-cpu --epochs 2 - plain.nnt >three.nnt
    numpy <<'EOF'
from networks import forward, predicted
[(meta, tensors)], [(_, data)] = nnt.read("three.nnt"), nnt.read("plain.nnt")
def member(suffix):
    own = {key: tensors.get(key + suffix, value) for key, value in tensors.items()}
    return forward({"layers": meta["layers"].replace("members", "dropout")}, own, data["rows"])
each = [member(suffix) for suffix in ("", ".2", ".3")]
assert abs(each[0] - each[1]).max() > 1e-3 < abs(each[1] - each[2]).max()
assert abs(np.mean(each, 0) - predicted("nn-predict three.nnt plain.nnt")).max() < 1e-5
EOF
}

@test "rows that are held out are not learnt, in memory or in blocks" {
    seq 400 | awk 'BEGIN { srand(1); print "name,y" } { print "n" $1 "," int(rand() * 2) }' |
        nn-prep table --label y >noise.nnt
    for memory in 1G 200K; do
        nn-init --data noise.nnt members:2 dense softmax | nn-train-cpu --holdout 0.25 --epochs 30 \
            --batch 8 --rate 0.05 --memory $memory --log log -o /dev/null - noise.nnt
        holds "$(column accuracy log | tail -n 1) > 0.99 && $(column valid_accuracy log | tail -n 1) < 0.65"
    done
    fails 2 'cannot both be used' nn-train-cpu --holdout 0.1 --valid test.nnt first.nnt train.nnt
}

@test "--average steadies a rate that is too high" {
    nn-init --data train.nnt norm dense softmax >line.nnt
    [[ $(nn-info line.nnt | value layers) == embed:8\ dense:2* ]]
    for average in 0 0.3; do
        nn-train-cpu --schedule constant --rate 0.05 --batch 4 --average $average -o $average.nnt line.nnt train.nnt
    done
    holds "$(score loss 0.3.nnt train.nnt) < 0.9 * $(score loss 0.nnt train.nnt)"
}

@test "kills and the number of threads leave an ensemble's bytes as they are" {
    train=(nn-train-cpu --epochs 30 --patience 30 --memory 40K first.nnt train.nnt)
    "${train[@]}" --threads 1 -o whole.nnt
    for _ in 1 2 3; do
        outlive "${train[@]}" --threads 3 --checkpoint saved --checkpoint-every 0 -o broken.nnt
        stop KILL
    done
    "${train[@]}" --threads 2 --checkpoint saved -o broken.nnt
    cmp whole.nnt broken.nnt
}

@test "shards train an ensemble, and stop early as it would" {
    run -0 --separate-stderr nn-train-dist --shards 2 --log log -o shared.nnt first.nnt train.nnt
    [ -z "$stderr" ]
    holds "$(score accuracy shared.nnt) > 0.9"
    holds "$(tail -n 1 log | cut -f 1) < $(nn-info first.nnt | value training | cut -d ' ' -f 2)"
}

@test "a category of ten rows among thousands is learnt, where it tells the answer" {
    awk 'BEGIN { print "user,y"; for (i = 0; i < 30000; i++) print "u" i % 3000 "," (i % 3000 * 7919 % 13 < 6) }' |
        nn-prep table --typed --label y >users.nnt
    nn-init --data users.nnt auto | nn-train-cpu --epochs 2 - users.nnt | nn-eval --min accuracy=0.99 - users.nnt
}

@test "what embed and members cannot do is refused" {
    numpy <<<'np.save("x.npy", np.ones((4, 3, 3, 1))), np.save("y.npy", np.arange(4) % 2)'
    nn-prep npy x.npy y.npy >images.nnt
    refuses 'layer 1, embed: needs the rows of a table' nn-init --data images.nnt embed dense
    refuses 'layer 2, embed: must be the first' nn-init --data train.nnt dense:3 embed dense
    refuses 'layer 3, members:2: ' nn-init --data train.nnt dense members:2
    fails 2 'multiple of 8' nn-init --data train.nnt embed:12 dense
    printf 'x,y\n1,a\n1,b\n' | nn-prep table --typed --label y >flat.nnt
    refuses 'no column varies' nn-init --data flat.nnt auto
}
