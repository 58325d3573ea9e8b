#!/usr/bin/env bats
# nn-train-dist on this machine: workers that last, figures, faults, and resuming.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; trainers get their scripts unexpanded

load common
load dist
load dist-local
load mounts

RUN=(--shards 2 --rounds 3 --epochs 3 --batch 8 --rate 0.05 --threads 1)

# link <SCRIPT: writes ./link, which stands in for ssh. SCRIPT has the host's name as $1.
link() {
    { echo '#!/bin/bash' && cat && echo 'exec sh -c "$2"'; } >./link
    chmod +x link
}

# Leaves a run in the background, as $driver, with a worker stuck in its third round.
start_stuck_run() {
    trainer <<'END'
[ -z "$shard" ] || grep -c -e --checkpoint <<<"$*" >>resumed
[ "$shard" = 1 ] && once && fault 3 stop
END
    start_until_hung "$@"
}

@test "it learns, and logs a row an epoch as a trainer does" {
    nn-eval unbroken.nnt data.nnt >scores
    holds "$(value accuracy <scores) > 0.95"
    nn-train-cpu --log plain.tsv first.nnt data.nnt >plain.nnt
    [ "$(head -n 1 unbroken.tsv | cut -f 1-8)" = "$(head -n 1 plain.tsv)" ]
    [ "$(head -n 1 unbroken.tsv | cut -f 9- | xargs)" = "$(echo {training,waiting,sending}_seconds)" ]
    [ "$(cut -f 1 unbroken.tsv | xargs)" = 'epoch 1 2 3' ]
    read -r _ _ loss _ valid_loss _ seconds speed training waiting sending < <(tail -n 1 unbroken.tsv)
    holds "($valid_loss - $(value loss <scores)) ^ 2 < 1e-7" # validation may be in bf16
    holds "$loss < $(sed -n 2p unbroken.tsv | cut -f 3) && ($seconds * $speed - 300) ^ 2 < 1e-6"
    holds "$training > 0 && $waiting > 0 && $sending > 0"
}

@test "in fp32 the logged validation loss is nn-eval's" {
    nn-train-dist "${RUN[@]}" --precision fp32 --valid data.nnt --log log first.nnt data.nnt |
        nn-eval - data.nnt >scores
    holds "($(tail -n 1 log | cut -f 5) - $(value loss <scores)) ^ 2 < 1e-12"
}

@test "one shard, which has nothing to merge with, ends very near a trainer alone" {
    nn-train-dist --shards 1 --rounds 12 --epochs 4 --batch 300 --precision fp32 --rate 0.02 \
        first.nnt data.nnt >one.nnt
    nn-train-cpu --epochs 4 --batch 300 --precision fp32 --rate 0.02 first.nnt data.nnt >alone.nnt
    numpy <<'END'
one, alone, first = (next(nnt.read(f"{name}.nnt"))[1] for name in ("one", "alone", "first"))
for name in (name for name in first if name.endswith(("weight", "bias"))):
    assert abs(one[name] - alone[name]).max() < 1e-5 < 0.01 < abs(first[name] - alone[name]).max(), name
END
}

@test "a worker is started once, and is sent and sends four bits a weight a round" {
    nn-init --data data.nnt -o wide.nnt norm dense:400 tanh dense:400 tanh dense softmax
    trainer <<'END'
[ -z "$shard" ] || { echo "$shard" >>started; exec < <(tee "down$shard") > >(tee "up$shard"); }
END
    nn-train-dist "${RUN[@]}" --rounds 21 --rate 0.001 --trainer "$PWD/trainer" -o model.nnt \
        wide.nnt data.nnt
    [ "$(sort started | xargs)" = '0 1' ]
    cmp down0 down1
    weights=$(fact wide.nnt weights)
    holds "$(wc -c <down0) < (4 + 20 * 0.53) * $weights && $(wc -c <up0) < (4 + 21 * 0.53) * $weights"
    numpy <<'END'
assert [meta["kind"] for meta, _ in nnt.read("down0")] == ["model"] + 20 * ["merge"]
END
}

@test "at two bits half as much is sent, it adds up to the change, and frozen weights stay" {
    nn-init --data data.nnt -o first.nnt norm dense:100 tanh dense:400 tanh dense softmax
    trainer <<<'[ -z "$shard" ] || exec < <(tee down) > >(tee up)'
    dist --shards 1 --bits 2 --rounds 21 --rate 0.01 --freeze 2 -o model.nnt
    nn-eval --min accuracy=0.95 model.nnt data.nnt
    holds "$(wc -c <down) < (4 + 20 * 0.29) * $(fact first.nnt weights)"
    numpy <<'END'
(_, first), *merges = nnt.read("down")
*_, (_, last_update), (_, model) = nnt.read("up")
assert {meta["bits"] for meta, _ in merges} == {"2"}
names = [f"{layer}.{kind}" for kind in ("weight", "bias") for layer in (2, 4, 6)]
changes = [(model[name] - first[name]).ravel() for name in names]
assert [change.any() for change in changes] == 2 * [False, True, True]
change = np.concatenate(changes)
sent = (sum(nnt.change(records, 2) for _, records in merges) + nnt.change(last_update, 2))[: len(change)]
assert np.linalg.norm(sent - change) < 0.05 * np.linalg.norm(change)
END
}

@test "two bits give the same bytes through a fault, and only by updates" {
    trainer <<<'[ "$shard" = 1 ] && once && fault 3 kill'
    dist --bits 2 --rounds 9 --checkpoint-every 0 -o broken.nnt
    dist --bits 2 --rounds 9 | cmp - broken.nnt
    fails 2 '--bits cannot be used' dist --bits 2 --exchange models -o out
    fails 2 '--worker-bits needs --worker' nn-train-cpu --worker-bits 2 -o out first.nnt data.nnt
}

@test "a host is sent each merge once, however many workers it has" {
    nn-init --data data.nnt -o wide.nnt norm dense:400 tanh dense:400 tanh dense softmax
    link <<<'exec < <(tee -a "sent.$1")'
    nn-train-dist --shards 6 --rounds 21 --sshlogin './link ash,./link elm' -o model.nnt wide.nnt data.nnt
    weights=$(fact wide.nnt weights)
    for host in ash elm; do
        holds "$(wc -c <sent.$host) > 10 * $weights && $(wc -c <sent.$host) < 15 * $weights"
    done
}

@test "it warns where the link is the limit" {
    nn-init --data data.nnt -o wide.nnt norm dense:400 tanh dense:400 tanh dense softmax
    link <<<'[[ $2 != *--worker* ]] || exec > >(while [ "$(dd bs=8k count=1 status=none | tee /dev/fd/3 | wc -c)" != 0 ]; do sleep 0.1; done 3>&1)'
    run --separate-stderr -0 nn-train-dist --shards 1 --epochs 1 --rounds 4 --sshlogin './link ash' \
        --log log -o model.nnt wide.nnt data.nnt
    [[ $stderr == 'nn-train-dist: warning: the link is the limit: '*'--bits 2'*--rounds* ]]
    holds "$(tail -n 1 log | cut -f 11) > 2"
}

@test "a host that has no room for its shard is dropped" {
    trainer </dev/null
    link <<<'[ "$1" = ash ] || { trap "" XFSZ; exec 2> >(cat >&2); ulimit -f 1; }'
    run --separate-stderr -0 dist --sshlogin './link ash,./link elm' -o model.nnt
    [[ $stderr == *'elm: shard 2/2, round 1/3: '*'File too large; trying again' ]]
    cmp model.nnt unbroken.nnt
    is_empty tmp
}

@test "default rounds go by shards and epochs, and empty shards are no trouble" {
    nn-train-dist --shards 2 --epochs 1 --batch 2 first.nnt data.nnt >long.nnt
    [ "$(fact long.nnt round)" = 12/12 ]
    set -- nn-train-dist --shards 6 --epochs 1 --batch 2 --threads 1 first.nnt data.nnt
    "$@" >many.nnt
    [ "$(fact many.nnt round)" = 10/10 ]
    "$@" --rounds 10 --momentum 0 --outer-momentum 0.85 --schedule linear | cmp - many.nnt
    printf 'x,y\n1,300000\n2,400000\n' | nn-prep table --target y -o two.nnt
    nn-init --data two.nnt dense | nn-train-dist --shards 3 --epochs 2 --log log - two.nnt >short.nnt
    [ "$(fact short.nnt round) $(fact short.nnt rows)" = '2/2 4' ]
    [ "$(tail -n 1 log | cut -f 1,4-6 | xargs)" = '2 NA NA NA' ]
}

@test "adamw, which is deflated, has half the rounds where they would cost much of the time" {
    set -- nn-train-dist --shards 2 --epochs 16 --batch 1 --threads 1 first.nnt data.nnt
    "$@" >adamw.nnt
    "$@" --optimizer sgd --momentum 0 --rate 0.05 >sgd.nnt
    [ "$(fact adamw.nnt round) $(fact sgd.nnt round)" = '64/64 128/128' ]
}

@test "after many rounds the last is a plain mean of the updates, with no momentum" {
    nn-init --data data.nnt -o first.nnt norm dense:100 tanh dense:40 tanh dense softmax
    trainer <<<'[ -z "$shard" ] || exec < <(tee "down$shard") > >(tee "up$shard")'
    dist --rounds 32 --rate 0.01 --schedule constant -o model.nnt
    nn-eval --min accuracy=0.95 model.nnt data.nnt
    numpy <<'END'
from itertools import islice

first, model = (next(nnt.read(f"{name}.nnt"))[1] for name in ("first", "model"))
moved = (model["2.weight"] - first["2.weight"]).ravel()
merges = sum(nnt.change(records, 4) for _, records in islice(nnt.read("down0"), 1, 32))
last = sum(nnt.change(next(islice(nnt.read(up), 31, None))[1], 4) for up in ("up0", "up1")) / 2
merges, last = merges[: len(moved)], last[: len(moved)]
assert abs((moved - merges) @ last / (last @ last) - 1) < 0.1  # the rest is the last merge's rounding
END
}

@test "cron: no environment, another folder and locale, pipes, and names that look like code" {
    # shellcheck disable=SC2016
    odd=$PWD/'it'\''s "$(touch ran)" `touch ran`; {} {=1=} % * a\tb\c'
    mkdir "$odd" "$odd/bin"
    cp "$(dirname "$(command -v nn-merge)")"/nn-{merge,run-shards,train-cpu,train-dist} "$odd/bin"
    cp data.nnt "$odd/-a b=c"
    (cd "$odd" && env -i PATH=/usr/bin:/bin LC_ALL=de_DE.UTF-8 TMPDIR="$odd" bin/nn-train-dist \
        --work "$odd/work" --valid <(cat ../data.nnt) --log "$odd/log" -o "$odd/model" - "${RUN[@]}" \
        -- '-a b=c' <../first.nnt 2>errors)
    cmp "$odd/model" unbroken.nnt
    diff <(cut -f 1-6 "$odd/log") <(cut -f 1-6 unbroken.tsv)
    [ ! -s "$odd/errors" ]
    is_empty "$odd/work"
    [ -z "$(find . -name ran)" ]
}

@test "a worker that is killed, or whose update is damaged, costs no byte and no row of the log" {
    trainer <<'END'
[ "$shard" = 0 ] && once && fault 2 kill
[ "$shard" = 1 ] && [ -d twice ] && mkdir thrice 2>/dev/null && fault 3 damage
[ "$shard" != 1 ] || mkdir -p twice
END
    run --separate-stderr -0 dist --valid data.nnt --log - -o model.nnt
    [[ $stderr == *'shard 1/2, round 2/3: '*'shard 2/2, round 3/3: '*'damaged'* ]]
    cmp model.nnt unbroken.nnt
    diff <(cut -f 1-6 <<<"$output") <(cut -f 1-6 unbroken.tsv)
    is_empty tmp
}

@test "a stopped worker is killed, and the run goes back" {
    trainer <<<'[ "$shard" = 1 ] && once && fault 2 stop'
    run --separate-stderr -0 dist --timeout 5 -o model.nnt
    [[ $stderr == *'shard 2/2, round 2/3: no result after 5 seconds; trying again'* ]]
    cmp model.nnt unbroken.nnt
    eventually hung_is_gone
}

@test "so is one that never reads, and holds up what goes to all" {
    nn-init --data data.nnt -o first.nnt norm dense:400 tanh dense:400 tanh dense softmax
    trainer <<<'[ "$shard" = 1 ] && once && hang'
    run --separate-stderr -0 dist --timeout 5 -o model.nnt
    [[ $stderr == *'warning: round 1/3: no result after 5 seconds; trying again'* ]]
    dist | cmp - model.nnt
    eventually hung_is_gone
}

@test "every shard has a worker at once, however few files may be open" {
    trainer <<'END'
[ -z "$shard" ] || { : >"began.$shard"; until [ "$(echo began.* | wc -w)" = 12 ]; do sleep 0.1; done; }
END
    (ulimit -n 48 && dist --shards 12 --rounds 1 --timeout 20 -o model.nnt 2>errors)
    diff /dev/null errors
}

@test "the log may be neither an input nor the result, by any name" {
    echo old >model.nnt
    ln data.nnt hard
    ln -s new.nnt dangling
    for log in data.nnt ./first.nnt hard; do
        fails 2 'is an input, which --log would overwrite' dist --log $log -o model.nnt
    done
    fails 2 'is an input' dist --valid unbroken.nnt --log unbroken.nnt -o model.nnt
    fails 2 'is an input' sh -c 'nn-train-dist --shards 2 --log hard -o model.nnt first.nnt <data.nnt'
    fails 2 'is an input' sh -c 'nn-train-dist --shards 2 first.nnt data.nnt >>hard'
    fails 2 'cannot both' dist --log ./model.nnt -o model.nnt
    fails 2 'cannot both' dist --log dangling -o new.nnt
    fails 2 'cannot both' sh -c 'nn-train-dist --shards 2 --log model.nnt first.nnt data.nnt >>model.nnt'
    [ "$(cat model.nnt)" = old ]
    cmp data.nnt "$BATS_FILE_TMPDIR/data.nnt"
    nn-train-dist "${RUN[@]}" -o first.nnt first.nnt data.nnt
    cmp first.nnt unbroken.nnt
}

@test "closed standard streams matter only where they are needed" {
    nn-train-dist "${RUN[@]}" -o model.nnt first.nnt data.nnt <&- >&- 2>&-
    cmp model.nnt unbroken.nnt
    refuses 'standard output: Bad file' sh -c 'nn-train-dist --shards 2 --log log first.nnt data.nnt >&-'
    refuses 'standard input: *Bad file' sh -c 'nn-train-dist --shards 2 -o out first.nnt <&-'
    [ ! -e log ]
}

@test "a full --work or TMPDIR is named with the cause, wherever the room runs out" {
    need_mounts
    mkdir small
    nn-init --data data.nnt -o wide.nnt dense:2000 relu dense softmax
    for size in 4 56 80 200 300; do
        refuses 'small*: No space left on device' on_small_disk small "${size}k" \
            nn-train-dist "${RUN[@]}" --work small --checkpoint-every 0 -o out wide.nnt data.nnt
    done
    TMPDIR=small refuses 'small (TMPDIR): No space left on device' on_small_disk small 4k \
        nn-train-dist "${RUN[@]}" -o out wide.nnt data.nnt
    [ ! -e out ]
}

@test "what kill -9 leaves in TMPDIR goes with the next run, and a live run's folder stays" {
    start_stuck_run -o model.nnt
    dist -o other.nnt
    [ -e "$(echo tmp/*/shard0.nnt)" ]
    kill -KILL "$driver"
    wait "$driver" || true
    eventually hung_is_gone
    dist -o other.nnt
    is_empty tmp
}

@test "a worker that always fails ends the run, with its own words, and the output is untouched" {
    trainer <<<'[ "$shard" = 1 ] && echo "nn-train-cpu: out of memory" >&2 && exit 1'
    echo old >model.nnt
    run --separate-stderr -1 dist -o model.nnt
    [ "${stderr##*$'\n'}" = 'nn-train-dist: this machine: shard 2/2, round 1/3: out of memory' ]
    [ "$(cat model.nnt)" = old ]
    is_empty tmp
}

@test "after kill -9 the same command resumes from the last state; no other run may use the folder" {
    mkdir work
    echo mine >work/notes
    start_stuck_run --work work --checkpoint-every 0 --valid data.nnt --log log -o model.nnt
    eventually test -d work/rounds.nn-train-dist/saved.2
    refuses 'work: another run is using it' dist --work work -o other.nnt
    kill -KILL "$driver"
    wait "$driver" || true
    eventually hung_is_gone

    refuses 'work: is from another run*--decay*is 0.1' dist --work work --valid data.nnt --decay 0.1 -o model.nnt
    refuses 'work: is from another run*--shards*is 3' dist --work work --valid data.nnt --shards 3 \
        -o model.nnt
    refuses 'work: is from another run*--bits*is 2' dist --work work --valid data.nnt --bits 2 -o model.nnt
    mkdir other && (cd other && task 299)
    refuses 'work: is from another run*validation data differs' dist --work work --valid other/data.nnt \
        -o model.nnt
    [ "$(cd work/rounds.* && echo saved*)" = saved.2 ]
    : >resumed
    dist --work work --valid data.nnt --log log -o model.nnt
    [ "$(xargs <resumed)" = '1 1' ]
    cmp model.nnt unbroken.nnt
    diff <(cut -f 1-6 log) <(cut -f 1-6 unbroken.tsv)
    [ "$(ls -A work)" = notes ]
}

@test "an ensemble with batchnorm and Muon stops early on rows that its workers hold out, through a fault" {
    nn-init --data data.nnt -o first.nnt members:2 norm dense:16 batchnorm relu dense:16 relu dense softmax
    options=(--optimizer muon --epochs 40 --rounds 80 --holdout 0.2 --patience 2 --average 0.2
        --schedule constant --label-smoothing 0.1)
    trainer <<<'[ "$shard" = 1 ] && once && fault 5 kill'
    dist "${options[@]}" --checkpoint-every 0 -o broken.nnt
    dist "${options[@]}" --log log | cmp - broken.nnt
    holds "$(tail -n 1 log | cut -f 1) < 40"
    nn-eval --min accuracy=0.95 broken.nnt data.nnt
}

@test "the rows that the driver scores are those that no worker has learnt" {
    awk 'BEGIN { print "id,class"; srand(1); for (i = 0; i < 601; i++) print "r" i ",c" (rand() < 0.5) }' |
        nn-prep table --label class -o noise.nnt 2>/dev/null
    nn-init --data noise.nnt dense softmax | nn-train-dist --shards 3 --epochs 30 --batch 16 --rate 0.05 \
        --holdout 0.4 --log log -o model.nnt - noise.nnt
    holds "$(tail -n 1 log | cut -f 4) > 0.99 && $(tail -n 1 log | cut -f 6) < 0.6"
}

@test "newbob halves the workers' rate, and stops" {
    trainer </dev/null
    dist --schedule newbob --warmup 0 --label-smoothing 0.3 --epochs 60 --rounds 60 --valid data.nnt \
        --log log -o model.nnt
    holds "$(tail -n 1 log | cut -f 1) < 60 && $(tail -n 1 log | cut -f 2) <= 0.025"
    nn-eval --min accuracy=0.95 model.nnt data.nnt
}

@test "SIGTERM stops the workers and leaves nothing behind" {
    start_stuck_run -o model.nnt
    kill "$driver"
    wait "$driver" || status=$?
    [ "$status" = 143 ]
    eventually hung_is_gone
    is_empty tmp
    [ ! -e model.nnt ]
}

@test "a merge that diverges starts the run again with less momentum" {
    options=(--optimizer sgd --rate 0.5 --momentum 0 --warmup 0 --schedule constant --rounds 150 --epochs 8)
    awk 'BEGIN { print "x,y"; for (i = 0; i < 300; i++) print sin(i) "," 2 * sin(i) + cos(9 * i) / 9 }' |
        nn-prep table --target y -o data.nnt
    nn-init --data data.nnt -o first.nnt norm dense
    trainer </dev/null
    run --separate-stderr -0 dist "${options[@]}" --rate 0.75 --outer-momentum 0.9 --log log -o model.nnt
    [[ $stderr == *'warning: round '*'/150 diverged; starting again with --outer-momentum 0.45'* ]]
    dist "${options[@]}" --rate 0.75 --outer-momentum "${stderr##* }" | cmp - model.nnt
    [ "$(wc -l <log)" = 9 ]
}

@test "divergence that momentum did not cause is status 3" {
    fails 3 'round 1/3: training diverged' nn-train-dist "${RUN[@]}" --rate 1e30 -o out first.nnt data.nnt
    [ ! -e out ]
}

@test "with several GPUs, each slot has its own" {
    trainer <<'END'
[ "$1" = --probe ] && { nn-train-cpu "$@" | sed 's/^gpus.*/gpus\t2/'; exit; }
echo "$shard:$CUDA_VISIBLE_DEVICES" >>devices
END
    CUDA_VISIBLE_DEVICES=5,7 dist --shards 4 --rounds 1 -o model.nnt
    [ "$(sort devices | xargs)" = '0:5 1:7 2:5 3:7' ]
}

@test "bad input is refused in one line, under the user's own names" {
    trainer </dev/null
    head -c -64 data.nnt >cut.nnt
    printf 'x,y,class\n1,2,new\n' | nn-prep table --label class -o new.nnt
    printf 'x,class\n1,c0\n' | nn-prep table --label class -o narrow.nnt
    try() { nn-train-dist --shards 2 --work work -o out "$@"; }
    refuses 'cut.nnt: *cut short' try first.nnt cut.nnt
    refuses 'absent: No such file' try absent data.nnt
    refuses 'data.nnt: *model' try data.nnt data.nnt
    refuses 'narrow.nnt: ' try first.nnt narrow.nnt
    refuses "has the class 'new'" try first.nnt new.nnt
    refuses 'cut.nnt: *cut short' try --valid cut.nnt first.nnt data.nnt
    refuses 'nowhere/out: No such' try -o nowhere/out first.nnt data.nnt
    refuses 'nowhere/log: No such' try --log nowhere/log first.nnt data.nnt
    refuses 'cannot find nn-train-tpu' try --trainer nn-train-tpu first.nnt data.nnt
    [ ! -e out ]
    is_empty work
}

@test "mistakes in the command line" {
    fails 2 '--shards is needed' nn-train-dist a b
    fails 2 "--shards: '0' is not" nn-train-dist --shards 0 a b
    fails 2 'too few operands' nn-train-dist --shards 2
    fails 2 '--probe: unknown option' nn-train-dist --shards 2 --probe a b
    fails 2 "--epochs: 'many' is not" nn-train-dist --shards 2 --epochs many a b
    fails 2 '--rate needs a value' nn-train-dist --shards 2 a b --rate
    fails 2 'below 1' nn-train-dist --shards 2 --outer-momentum 1 a b
    fails 2 'newbob needs --valid' nn-train-dist --shards 2 --schedule newbob -o out first.nnt data.nnt
    fails 2 'cannot hold two inputs' nn-train-dist --shards 2 -o out - <first.nnt
    fails 2 'names no host' nn-train-dist --shards 2 --sshlogin '' -o out first.nnt data.nnt
    [ "$(nn-train-dist --version)" = "$(nn-merge --version | sed s/merge/train-dist/)" ]
}

@test "the compare recipe prints a row for each way to train" {
    make -s -f "$ROOT/share/recipes/compare/Makefile" TRAINER=nn-train-cpu TRAIN=data.nnt TEST=data.nnt \
        SHARDS=2 LAYERS='norm dense:8 relu dense softmax' TRAINING='--epochs 1 --batch 4 --rate 0.05' >table
    [ "$(cut -f 1 table | xargs)" = 'run one-thread all-threads 2-shards' ]
    [ "$(sed -n 2p table | cut -f 3)" = 1.00 ]
    holds "$(tail -n 1 table | cut -f 4) > 0.9"
}
