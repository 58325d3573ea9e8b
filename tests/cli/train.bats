#!/usr/bin/env bats
# The training loop, through nn-train-cpu: its arithmetic, its schedules, and what it refuses.

load training

@test "the whole pipeline learns rows that are sorted by class" {
    nn-init --data train.nnt norm dense:16 relu dense softmax |
        nn-train-cpu --batch 16 - train.nnt | tee model.nnt | nn-eval - test.nnt >scores
    [ "$(value rows <scores)" = 300 ]
    holds "$(value accuracy <scores) > 0.65 && $(score accuracy first.nnt) < 0.5"
    [ "$(nn-info model.nnt | value rows)" = 6000 ]
}

@test "each optimiser, with every option that shapes a step, agrees with numpy" {
    nn-init --data train.nnt norm dense softmax >linear.nnt
    for optimizer in sgd adamw; do
        nn-train-cpu --optimizer $optimizer --batch 1000 --epochs 9 --rate 0.1 --momentum 0.8 \
            --decay 0.2 --warmup 3 --clip 0.5 --label-smoothing 0.1 --class-weights 0=2,2=0.5 \
            --precision fp32 --log log -o model.nnt linear.nnt train.nnt
        numpy $optimizer <<'EOF'
((_, first),), ((_, model),) = nnt.read("linear.nnt"), nnt.read("model.nnt")
x, y = np.load("train-x.npy"), np.load("train-y.npy")
x = np.c_[(x - x.mean(0)) / x.std(0), np.ones(len(x))]
w, decay = np.c_[first["2.weight"], first["2.bias"]].astype(float), np.r_[[0.2] * 6, 0]
wanted, weight = 0.9 * np.eye(3)[y] + 0.1 / 3, np.array([2, 1, 0.5])[y, None]
m, v, log = 0, 0, np.genfromtxt("log", names=True)
for t in range(9):
    p = np.exp(x @ w.T)
    p /= p.sum(1, keepdims=True)
    g = (weight * (p - wanted)).T @ x / len(x)
    g *= min(1, 0.5 / np.linalg.norm(g))
    rate = 0.1 * min(1, (t + 1) / 3) * (1 + np.cos(np.pi * t / 9)) / 2
    expected = rate, -(weight * wanted * np.log(p)).sum(1).mean(), (p.argmax(1) == y).mean()
    np.testing.assert_allclose([log[t][k] for k in ("rate", "loss", "accuracy")], expected, 1e-4)
    if sys.argv[1] == "sgd":
        m = 0.8 * m + g + decay * w
        w -= rate * m
    else:
        m, v = 0.8 * m + 0.2 * g, 0.999 * v + 0.001 * g * g
        step = m / (1 - 0.8 ** (t + 1)) / (np.sqrt(v / (1 - 0.999 ** (t + 1))) + 1e-8)
        w -= rate * (step + decay * w)
np.testing.assert_allclose(np.c_[model["2.weight"], model["2.bias"]], w, atol=1e-5)
EOF
    done
}

@test "the same seed gives the same bytes, from a file or a pipe, and another seed does not" {
    nn-init --data train.nnt norm dense:40 batchnorm gelu dropout:0.2 dense softmax >noisy.nnt
    for precision in auto fp32 bf16; do
        train=(nn-train-cpu --precision "$precision" --threads 3 --batch 50 --epochs 2 noisy.nnt)
        "${train[@]}" train.nnt >a.nnt
        "${train[@]}" <(cat train.nnt) | cmp - a.nnt
        "${train[@]}" --seed 2 <train.nnt >b.nnt
        run ! same_weights a.nnt b.nnt
    done
}

@test "in bf16, a dense network's bytes do not depend on the threads" {
    nn-init --data train.nnt norm dense:100 relu dense:70 tanh dense softmax >wide.nnt
    for threads in 1 2 7; do
        nn-train-cpu --precision bf16 --threads $threads --epochs 2 -o $threads.nnt wide.nnt train.nnt
    done
    cmp 1.nnt 2.nnt && cmp 1.nnt 7.nnt
}

@test "cron's bare environment, another locale and odd paths give the same bytes" {
    nn-train-cpu --threads 2 first.nnt train.nnt >plain.nnt
    folder="a 'b' \$(c)"
    mkdir "$folder" && cp first.nnt train.nnt "$folder"
    bare=(env -i PATH=/usr/bin:/bin LC_ALL=de_DE.UTF-8 ${OPENBLAS_CORETYPE:+"OPENBLAS_CORETYPE=$OPENBLAS_CORETYPE"}
        ${OPENBLAS_L2_SIZE:+"OPENBLAS_L2_SIZE=$OPENBLAS_L2_SIZE"} "$(command -v nn-train-cpu)")
    "${bare[@]}" --threads 2 --rate 0.001 --log "$folder/log" --checkpoint "$folder/saved" \
        -o "$folder/model.nnt" "$folder/first.nnt" "$folder/train.nnt" <&- >&- 2>errors
    cmp plain.nnt "$folder/model.nnt"
    [ ! -s errors ]
    run ! grep , "$folder/log"
}

@test "the log has a row an epoch, and validation agrees with nn-eval" {
    nn-init --data train.nnt norm dense:16 batchnorm relu dropout:0.3 dense softmax >noisy.nnt
    nn-train-cpu --epochs 3 --batch 32 --precision fp32 --schedule constant --label-smoothing 0.2 \
        --valid test.nnt --memory 4K --log log -o model.nnt noisy.nnt train.nnt
    [ "$(head -n 1 log | xargs)" = 'epoch rate loss accuracy valid_loss valid_accuracy seconds rows_per_second' ]
    [ "$(column epoch log | xargs) $(column rate log | xargs)" = '1 2 3 0.001 0.001 0.001' ]
    holds "($(column valid_loss log | tail -n 1) - $(score loss model.nnt)) ^ 2 < 1e-10"
    [ "$(column valid_accuracy log | tail -n 1)" = "$(score accuracy model.nnt)" ]
    fails 2 '--log and the result cannot both' nn-train-cpu --log - first.nnt train.nnt
    fails 2 'would overwrite' nn-train-cpu --log ./train.nnt -o model.nnt first.nnt train.nnt
}

@test "progress shows on a terminal" {
    script -qec 'nn-train-cpu --epochs 3000 -o model.nnt first.nnt train.nnt' /dev/null >screen
    grep -q 'epoch .*/3000, loss .*rows' screen
}

@test "fewer rows than a batch are all trained on" {
    printf 'x,y\n-1,a\n0,b\n1,c\n' | nn-prep table --label y >three.nnt
    nn-init --data three.nnt dense:32 tanh dense softmax | nn-train-cpu --epochs 300 --rate 0.03 - three.nnt >model.nnt
    [ "$(score accuracy model.nnt three.nnt) $(nn-info model.nnt | value rows)" = '1 900' ]
}

@test "a budget of a tenth of sorted data learns as well" {
    nn-train-cpu --batch 8 --optimizer sgd --schedule constant --rate 0.003 -o whole.nnt first.nnt train.nnt
    nn-train-cpu --batch 8 --optimizer sgd --schedule constant --rate 0.003 --memory 2160 -o tenth.nnt first.nnt train.nnt
    run ! same_weights whole.nnt tenth.nnt
    holds "($(score loss whole.nnt) - $(score loss tenth.nnt)) ^ 2 < 0.02 ^ 2"
}

@test "a pipe is spooled to TMPDIR, and leaves nothing there" {
    mkdir spool
    TMPDIR=spool nn-train-cpu -o model.nnt first.nnt <(cat train.nnt)
    [ -z "$(ls -A spool)" ]
    TMPDIR=absent refuses 'absent (TMPDIR)' nn-train-cpu -o model.nnt first.nnt <(cat train.nnt)
}

@test "prices are learnt as well as targets near 1" {
    for scale in 1 300000; do
        numpy $scale <<<'np.save("y.npy", float(sys.argv[1]) * (1 + 0.1 * np.load("train-x.npy")[:, :2].sum(1)))'
        nn-prep npy train-x.npy y.npy >data.nnt
        nn-init --data data.nnt norm dense:16 relu dense | nn-train-cpu --batch 8 --log log - data.nnt >model.nnt
        errors+=("$(score rmse model.nnt data.nnt) / $scale")
    done
    holds "${errors[1]} < 0.05 && (${errors[0]} - ${errors[1]}) ^ 2 < 1e-6"
    [ "$(column accuracy log | sort -u)" = NA ]
}

@test "shifts and flips teach what the data does not show" {
    numpy <<'EOF'
for name, at in ("left", 1), ("right", 6):
    x = np.zeros((2, 8, 8), "f4")
    x[0, 2:5, at], x[1, 3, at - 1 : at + 2] = 1, 1
    np.save(f"{name}.npy", np.tile(x, (50, 1, 1)))
    np.save(f"{name}-lower.npy", np.roll(np.tile(x, (50, 1, 1)), 2, 1))
np.save("y.npy", np.arange(100) % 2)
EOF
    for name in left right left-lower; do nn-prep npy $name.npy y.npy >$name.nnt; done
    nn-init --data left.nnt dense:64 relu dense softmax >images.nnt
    train=(nn-train-cpu --batch 10 --rate 0.01 --epochs 30 images.nnt left.nnt)
    "${train[@]}" >still.nnt && "${train[@]}" --flip >flipped.nnt && "${train[@]}" --shift 2 >shifted.nnt
    holds "$(score loss still.nnt right.nnt) > 0.2 && $(score loss flipped.nnt right.nnt) < 0.02"
    holds "$(score loss still.nnt left-lower.nnt) > 0.2 && $(score loss shifted.nnt left-lower.nnt) < 0.1"
    refuses '--flip need a model of images' nn-train-cpu --flip first.nnt train.nnt
    refuses '--shift 8 would move*out of sight' "${train[@]}" --shift 8
}

@test "balanced class weights even out rare classes, and names may hold commas" {
    { echo x,y && printf '0,"a,b=c"\n%.0s' {1..90} && printf '0,d\n%.0s' {1..10}; } | nn-prep table --label y >rare.nnt
    nn-init --data rare.nnt dense softmax >blind.nnt
    for weights in balanced 'a,b=c=1,d=9'; do
        nn-train-cpu --epochs 300 --rate 0.05 --class-weights $weights -o model.nnt blind.nnt rare.nnt 2>/dev/null
        holds "($(score loss model.nnt rare.nnt) - log(2)) ^ 2 < 1e-4"
    done
    refuses "no class 'e'" nn-train-cpu --class-weights e=2 blind.nnt rare.nnt
    fails 2 "'d' is neither" nn-train-cpu --class-weights d blind.nnt rare.nnt
}

@test "training goes on from a trained model, on data with only some of its classes" {
    printf 'x,y\n0,a\n1,b\n2,c\n' | nn-prep table --label y >all.nnt
    printf 'x,y\n2,c\n1,b\n' | nn-prep table --label y >some.nnt
    nn-init --data all.nnt norm dense softmax | nn-train-cpu --epochs 50 --rate 0.02 - all.nnt >old.nnt
    nn-train-cpu --epochs 50 --rate 0.02 old.nnt some.nnt >new.nnt
    holds "$(score loss new.nnt some.nnt) < $(score loss old.nnt some.nnt)"
    [ "$(nn-info new.nnt | value parent)" = "$(nn-info old.nnt | value hash)" ]
    [ "$(nn-info new.nnt | value origin)" = "$(nn-info old.nnt | value origin)" ]
}

@test "the rounds of a run, one after another, make the run" {
    train=(nn-train-cpu --epochs 2 --batch 64 --memory 9K --warmup 5)
    "${train[@]}" first.nnt train.nnt >whole.nnt
    cp first.nnt 0.nnt
    for round in 1 2 3; do "${train[@]}" --round $round/3 $((round - 1)).nnt train.nnt >$round.nnt; done
    same_weights whole.nnt 3.nnt
    refuses 'round 3/3 needs the model from the round before*round 1/3' "${train[@]}" --round 3/3 1.nnt train.nnt
    refuses 'needs the --optimizer' "${train[@]}" --optimizer sgd --round 2/3 1.nnt train.nnt
}

@test "newbob rolls a bad epoch back, halves the rate, and stops" {
    nn-train-cpu --schedule newbob --epochs 50 --rate 0.3 --batch 16 --precision fp32 --valid test.nnt \
        --log log -o model.nnt first.nnt train.nnt
    numpy "$(score loss first.nnt)" "$(score loss model.nnt)" <<'EOF'
best, rate, halving, rolled_back = float(sys.argv[1]), 0.3, False, False
log = np.genfromtxt("log", names=True)
for epoch in log:
    assert epoch["rate"] == rate
    gain = max(0, 1 - epoch["valid_loss"] / best)
    best, rolled_back = min(best, epoch["valid_loss"]), rolled_back or gain == 0
    assert (halving and gain < 0.001) == (epoch["epoch"] == len(log))
    halving = halving or gain < 0.01
    rate /= 1 + halving
assert rolled_back and abs(best - float(sys.argv[2])) < 1e-5
EOF
    fails 2 'newbob needs --valid' nn-train-cpu --schedule newbob first.nnt train.nnt
}

@test "patience stops early, and writes the best model" {
    nn-init --data train.nnt norm dense:300 relu dense:300 relu dense softmax >large.nnt
    nn-train-cpu --patience 3 --epochs 100 --batch 32 --precision fp32 --valid test.nnt --log log -o model.nnt large.nnt train.nnt
    best=$(column valid_loss log | sort -g | head -n 1)
    [ "$(column valid_loss log | tail -n 4 | head -n 1)" = "$best" ]
    holds "($best - $(score loss model.nnt)) ^ 2 < 1e-10"

    nn-train-cpu --patience 1 --rate 0.05 --valid test.nnt -o again.nnt model.nnt train.nnt 2>errors
    grep -q 'warning: no epoch lowered' errors
    same_weights model.nnt again.nnt
}

@test "a run that diverges exits 3, names the step, and leaves the earlier model" {
    echo earlier >kept
    fails 3 'diverged at step [0-9]*' nn-train-cpu --optimizer sgd --rate 1e4 -o kept first.nnt train.nnt
    fails 3 'diverged at step [0-9]*' nn-train-cpu --rate 1e30 -o kept first.nnt train.nnt
    fails 3 'diverged at step 1 ' nn-train-cpu --rate 1e6 --epochs 1 --batch 600 -o kept first.nnt train.nnt
    [ "$(cat kept)" = earlier ]
    [ -z "$(find . -name '.kept*')" ]
}

@test "divergence is noticed when it is spread over many rounds, or comes with the last step" {
    numpy <<<'np.save("y.npy", np.load("train-x.npy").sum(1))'
    for _ in 1 2 3 4; do nn-prep npy train-x.npy y.npy; done >sums.nnt
    nn-init --data sums.nnt norm dense >linear.nnt
    train=(nn-train-cpu --optimizer sgd --momentum 0 --schedule constant)
    cp linear.nnt model.nnt
    for round in {1..20}; do
        run "${train[@]}" --rate 0.8 --epochs 4 --round "$round/20" -o model.nnt model.nnt sums.nnt
        [ "$status" = 0 ] || break
    done
    holds "$status == 3 && $round > 1"
    fails 3 'diverged at step 2 ' "${train[@]}" --rate 2 --epochs 1 --batch 2399 linear.nnt sums.nnt
}

@test "a value that bf16 would flatten is trained on in fp32, or refused" {
    numpy <<<'np.save("x.npy", np.load("train-x.npy") + [0, 0, 2000, 0, 0, 0])'
    nn-prep npy x.npy train-y.npy >years.nnt
    nn-init --data years.nnt batchnorm dense softmax >raw.nnt
    nn-train-cpu raw.nnt years.nnt | cmp - <(nn-train-cpu --precision fp32 raw.nnt years.nnt)
    refuses 'years.nnt: value 3 varies too little' nn-train-cpu --precision bf16 raw.nnt years.nnt
    nn-init --data years.nnt norm dense softmax | nn-train-cpu --precision bf16 -o model.nnt - years.nnt
}

@test "data that is written over during a run is refused, but may be touched or added to" {
    numpy <<<'np.save("y.npy", np.load("train-y.npy")[::-1])'
    nn-prep npy train-x.npy y.npy >other.nnt
    # The log fills a pipe, which holds the run still until the change has been made.
    during() {
        nn-train-cpu --epochs 2000 --log - -o model.nnt first.nnt train.nnt |
            { read -r _ && "$@" && cat >/dev/null; }
    }
    during sh -c 'cat test.nnt >>train.nnt'
    refuses 'train.nnt: was written over' during dd if=other.nnt of=train.nnt conv=notrunc status=none
}

@test "no output may take the place of another, or the log that of an input" {
    fails 2 'cannot both' nn-train-cpu -o new.nnt --checkpoint ./new.nnt first.nnt train.nnt
    # shellcheck disable=SC2094 # that is the mistake
    fails 2 'would overwrite' nn-train-cpu -o new.nnt --log train.nnt first.nnt <train.nnt
    cmp train.nnt "$DATA/train.nnt"
}

@test "batchnorm is refused where it would see one value at a time" {
    nn-init --data train.nnt dense:4 batchnorm dense softmax >model.nnt
    refuses 'layer 2, batchnorm, learns nothing' nn-train-cpu --batch 1 model.nnt train.nnt
}

@test "a run that learns nothing says so" {
    nn-train-cpu --rate 0 --batch 32 -o model.nnt first.nnt train.nnt 2>errors
    grep -q 'warning: the loss did not fall' errors
}

@test "noisy targets draw no such warning, though the first batch is easy" {
    numpy <<'EOF'
random = np.random.default_rng(1)
x = random.normal(size=(2000, 4)).astype("f4")
np.save("x.npy", x)
np.save("y.npy", 0.3 * x[:, 0] + random.normal(size=2000))
EOF
    nn-prep npy x.npy y.npy >noisy.nnt
    nn-init --data noisy.nnt dense:8 tanh dense >model.nnt
    for seed in {1..12}; do
        for epochs in 1 3; do
            nn-train-cpu --seed "$seed" --epochs $epochs --batch 8 -o out.nnt model.nnt noisy.nnt 2>>errors
        done
    done
    diff /dev/null errors
}

@test "--probe needs no operand, and training does" {
    [ "$(nn-train-cpu --probe | cut -f 1 | xargs)" = 'version precision cores gpus' ]
    fails 2 'too few operands' nn-train-cpu
}

@test "a NaN is refused by its row" {
    numpy <<'EOF'
import struct, zlib
data, at, chain = bytearray(open("train.nnt", "rb").read()), 0, 0
while at < len(data):
    kind, rank, name, *axes = struct.unpack_from("<BB32s4I", data, at + 6)
    end = at + 64 + (int(np.prod(axes[:rank])) * np.dtype(nnt.TYPES[kind]).itemsize + 63) // 64 * 64
    if name.startswith(b"rows"):
        struct.pack_into("<f", data, at + 64 + 4 * (6 * 41 + 2), np.nan)
        struct.pack_into("<I", data, at + 60, zlib.crc32(data[at : at + 60] + data[at + 64 : end]))
    at = end
open("nan.nnt", "wb").write(data)
EOF
    refuses 'nan.nnt: row 42: value 3 is NaN' nn-train-cpu first.nnt nan.nnt
    refuses 'nan.nnt: row 42: value 3 is NaN' nn-init --data nan.nnt norm dense softmax
}

@test "a class that the model lacks is refused by name, but only counts as wrong in validation" {
    printf 'x,y\n0,cat\n1,dog\n' | nn-prep table --label y >pets.nnt
    printf 'x,y\n0,cat\n1,wolf\n' | nn-prep table --label y >wild.nnt
    nn-init --data pets.nnt dense softmax >model.nnt
    refuses "wild.nnt: has the class 'wolf'" nn-train-cpu model.nnt wild.nnt
    nn-train-cpu --rate 0.5 --valid wild.nnt --log log -o model.nnt model.nnt pets.nnt 2>errors
    grep -q "warning: wild.nnt: 1 rows count as wrong.*'wolf'" errors
    [ "$(column valid_accuracy log | tail -n 1)" = 0.5 ]
}

@test "data of other settings is refused, naming the setting" {
    for rate in 16000 8000; do
        mkdir -p $rate/{a,b}
        for class in a b; do sox -R -n -r $rate -b 16 $rate/$class/1.wav synth 0.2 noise; done
        nn-prep audio $rate >$rate.nnt
    done
    nn-init --data 16000.nnt norm splice:2 dense softmax >model.nnt
    refuses '8000.nnt: *sample-rate? is 8000 here, but 16000 in the model' nn-train-cpu model.nnt 8000.nnt
    refuses '8000.nnt: *sample-rate' nn-train-cpu --valid 8000.nnt model.nnt 16000.nnt
}

@test "a model or data that is cut, empty, damaged or the other one is refused" {
    echo earlier >kept
    head -c -64 train.nnt >cut.nnt
    head -c 700 first.nnt >cut-model.nnt
    numpy <<<'b = bytearray(open("first.nnt", "rb").read()); b[-300] ^= 1; open("bad.nnt", "wb").write(b)'
    train=(nn-train-cpu -o kept --log log)
    refuses 'cut.nnt: cut short' "${train[@]}" first.nnt cut.nnt
    refuses 'cut-model.nnt: cut short' "${train[@]}" cut-model.nnt train.nnt
    refuses 'bad.nnt: damaged' "${train[@]}" bad.nnt train.nnt
    refuses 'standard input: empty' "${train[@]}" - train.nnt </dev/null
    refuses 'first.nnt: holds a model, not data' "${train[@]}" first.nnt first.nnt
    refuses 'train.nnt: holds data, not a model' "${train[@]}" train.nnt train.nnt
    refuses 'more than one model' "${train[@]}" <(cat first.nnt first.nnt) train.nnt
    [ "$(cat kept)" = earlier ]
    [ ! -e log ]
}

@test "an output that cannot be written is reported, before training where that can be known" {
    refuses 'absent/model.nnt: No such file' nn-train-cpu --epochs 9999999 -o absent/model.nnt first.nnt train.nnt
    refuses 'absent/saved: No such file' nn-train-cpu --epochs 9999999 --checkpoint absent/saved first.nnt train.nnt
    refuses '/dev/full: No space left' nn-train-cpu -o /dev/full first.nnt train.nnt
    refuses '/dev/full: No space left' nn-train-cpu --log /dev/full first.nnt train.nnt
}

@test "the GPU tools say in one line that they have no GPU" {
    command -v nn-train-gpu >/dev/null || skip 'built without CUDA'
    for tool in nn-train-gpu nn-eval-gpu nn-predict-gpu; do
        CUDA_VISIBLE_DEVICES='' refuses 'no usable GPU' $tool first.nnt train.nnt
    done
}
