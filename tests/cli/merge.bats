#!/usr/bin/env bats
# nn-merge: the arithmetic against numpy, and what it refuses.

load common
load dist

# round K/N MODEL PREFIX: trains MODEL on each of s0.nnt to s2.nnt, into PREFIX0.nnt and so on.
round() {
    for i in 0 1 2; do
        nn-train-cpu --batch 16 --rate 0.01 --round "$1" -o "$3$i.nnt" "$2" s$i.nnt
    done
}

first_round() {
    task 200
    nn-split --shards 3 --prefix s data.nnt
    round 1/3 first.nnt a
}

# Runs the Python on standard input, where load(NAME) gives the tensors of NAME.nnt.
check() {
    {
        echo 'load = lambda name: next(nnt.read(name + ".nnt"))[1]'
        echo 'close = lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6)'
        cat
    } | numpy
}

@test "shards of 1000, 10 and 0 rows weigh as the rows trained in this round, optimiser too" {
    task 3
    nn-split --shards 4 --prefix four data.nnt
    nn-split --shards 5 --prefix five data.nnt
    # Empty shards of different splits, joined, are no rows that belong to no split.
    for part in four?.nnt five?.nnt; do
        [ "$(fact "$part" rows)" != 0 ] || cat "$part" >>s2.nnt
    done
    task 10
    mv data.nnt s1.nnt
    task 1000
    mv data.nnt s0.nnt
    round 1/5 first.nnt a
    nn-merge a2.nnt a1.nnt a0.nnt >second.nnt
    round 2/5 second.nnt b
    nn-merge b?.nnt >third.nnt
    [ "$(fact third.nnt rows) $(fact third.nnt round)" = '2020 2/5' ]
    check <<'END'
for parts, merged in ("a", "second"), ("b", "third"):
    for name in "2.weight", "4.bias", "optimizer":
        large, small = (load(parts + i)[name].astype(float) for i in "01")
        close(load(merged)[name], (1000 * large + 10 * small) / 1010)
END
}

@test "batch normalisation: equal shards with means 0 and 10 and variance 1 give 5 and 26" {
    for mean in 0 10; do
        awk -v mean=$mean 'BEGIN { print "x,y"; for (i = 0; i < 1000; i++) print mean + (-1) ^ i "," i }' |
            nn-prep table --target y -o data$mean.nnt
    done
    nn-init --data data0.nnt -o first.nnt batchnorm dense
    for mean in 0 10; do
        nn-train-cpu --precision fp32 --batch 1000 -o part$mean.nnt first.nnt data$mean.nnt
    done
    nn-merge --base first.nnt --outer-momentum 0.9 -o merged.nnt part0.nnt part10.nnt
    check <<'END'
merged = load("merged")
assert abs(merged["1.mean"][0] - 5) < 1e-4 and abs(merged["1.variance"][0] - 26) < 2e-3, merged
END
}

@test "outer momentum is Nesterov's, is carried in the model, and rests in the last round" {
    first_round
    merge() { nn-merge --base "$1.nnt" --outer-momentum 0.7 -o "$3.nnt" "$2"?.nnt; }
    merge first a second
    round 2/3 second.nnt b
    merge second b third
    round 3/3 third.nnt c
    merge third c last
    check <<'END'
def mean(parts, name):
    rows = [int(next(nnt.read(f"{parts}{i}.nnt"))[0]["rows"]) for i in range(3)]
    return np.average([load(f"{parts}{i}")[name] for i in range(3)], 0, rows)
for name in "2.weight", "4.bias":
    velocity = 0
    for base, parts, merged in ("first", "a", "second"), ("second", "b", "third"):
        update = mean(parts, name) - load(base)[name]
        velocity = 0.7 * velocity + update
        close(load(merged)[name], load(base)[name] + update + 0.7 * velocity)
    close(load("last")[name], mean("c", name))
assert not {"optimizer", "outer_momentum"} & set(load("last"))
END
}

@test "copies of one model give that model, and threads and pipes change no byte" {
    first_round
    nn-train-cpu -o whole.nnt first.nnt data.nnt
    for model in first.nnt whole.nnt; do
        nn-merge $model $model $model | cmp - $model
    done
    nn-merge --threads 1 a?.nnt >one.nnt
    nn-merge --threads 2 - <(cat a1.nnt) a2.nnt <a0.nnt | cmp - one.nnt
}

@test "a stranger, and a doubled, missing or stale shard, are refused" {
    first_round
    nn-merge a?.nnt >second.nnt
    round 2/3 second.nnt b
    nn-init --data data.nnt --seed 2 -o other.nnt norm dense:8 relu dense softmax
    round 1/3 other.nnt stranger
    nn-merge --base first.nnt --outer-momentum 0.5 a?.nnt >sibling.nnt
    round 2/3 sibling.nnt cousin
    echo old >out
    refuses 'stranger1.nnt: *other initial weights' nn-merge -o out a0.nnt stranger1.nnt a2.nnt
    refuses 'a1.nnt: is doubled' nn-merge -o out a0.nnt a1.nnt a1.nnt a2.nnt
    refuses 'a0.nnt: is doubled' nn-merge -o out a0.nnt a0.nnt a0.nnt
    refuses 'shard 2/3 is missing' nn-merge -o out a0.nnt a2.nnt
    refuses 'a1.nnt: is from round 1/3, but b0.nnt is from round 2/3' nn-merge -o out b0.nnt a1.nnt b2.nnt
    refuses 'cousin1.nnt: was trained from another model' nn-merge -o out b0.nnt cousin1.nnt b2.nnt
    refuses 'first.nnt: is not the model that' nn-merge -o out --base first.nnt b?.nnt
    refuses 'other.nnt: *other initial weights' nn-merge -o out --base other.nnt a?.nnt
    refuses 'cut short' nn-merge -o out a0.nnt a1.nnt <(head -c -64 a2.nnt)
    refuses 'data.nnt: *data' nn-merge -o out a0.nnt data.nnt
    nn-train-cpu --round 1/3 --optimizer sgd -o sgd.nnt first.nnt s1.nnt
    refuses 'sgd.nnt: *another --optimizer' nn-merge -o out a0.nnt sgd.nnt a2.nnt
    nn-split --shards 4 --prefix t data.nnt
    nn-train-cpu --round 1/3 -o quarter.nnt first.nnt t1.nnt
    refuses 'quarter.nnt: is from another split' nn-merge -o out a0.nnt quarter.nnt a2.nnt
    [ "$(cat out)" = old ]
}

@test "a doubled model is refused where the data was split by hand too" {
    task 60
    nn-split --holdout 0.5 --prefix s data.nnt
    for side in train test; do nn-train-cpu -o $side.nnt first.nnt s$side.nnt; done
    refuses 'test.nnt: is doubled' nn-merge -o out train.nnt test.nnt test.nnt
}

@test "memory does not grow with the number of shards" {
    [ -z "${NNPIPE_SANITIZE-}" ] || skip "the sanitizer holds on to freed memory"
    task 24
    nn-init --data data.nnt -o first.nnt dense:500 dense:500 dense softmax
    for shards in 8 24; do
        nn-split --shards $shards --prefix s data.nnt
        for ((i = 0; i < shards; i++)); do
            nn-train-cpu --threads 1 --epochs 2 --round 1/2 first.nnt s$i.nnt >part$i.nnt
        done
        numpy nn-merge --threads 2 -o merged.nnt part*.nnt >>peaks <<'END'
import resource, subprocess
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
END
    done
    # Sixteen more models would be 48 MB.
    holds "$(tail -n 1 peaks) - $(head -n 1 peaks) < 8000"
}

@test "mistakes in the command line" {
    fails 2 'needs --base' nn-merge --outer-momentum 0.5 a b
    fails 2 'below 1' nn-merge --base a --outer-momentum 1 b
}
