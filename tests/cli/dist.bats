#!/usr/bin/env bats
# nn-train-dist on this machine: rounds, figures, faults, and resuming.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; trainers get their scripts unexpanded

load common
load dist
load mounts

RUN=(--shards 2 --rounds 3 --epochs 3 --batch 8 --rate 0.05 --threads 1)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    task 300
    nn-train-dist "${RUN[@]}" --valid data.nnt --log unbroken.tsv first.nnt data.nnt >unbroken.nnt
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/*.{nnt,tsv} . && mkdir tmp
    export TMPDIR=$PWD/tmp
}

teardown() {
    [ ! -e hung ] || is_gone "$(cat hung)" || kill "$(cat hung)"
}

dist() {
    nn-train-dist "${RUN[@]}" --trainer "$PWD/trainer" "$@" first.nnt data.nnt
}

# Leaves a run in the background, as $driver, with a worker stuck in its third round.
start_stuck_run() {
    trainer <<'END'
[ -z "$round" ] || echo "$round" >>rounds
[ "$round/$shard" = 3/1 ] && once && hang
END
    nn-train-dist "${RUN[@]}" --trainer "$PWD/trainer" "$@" first.nnt data.nnt 3>&- &
    driver=$!
    eventually test -e hung
}

@test "it learns, and logs a row an epoch as a trainer does" {
    nn-eval unbroken.nnt data.nnt >scores
    holds "$(value accuracy <scores) > 0.95"
    nn-train-cpu --log plain.tsv first.nnt data.nnt >plain.nnt
    [ "$(head -n 1 unbroken.tsv)" = "$(head -n 1 plain.tsv)" ]
    [ "$(cut -f 1 unbroken.tsv | xargs)" = 'epoch 1 2 3' ]
    read -r _ _ loss _ valid_loss _ seconds speed < <(tail -n 1 unbroken.tsv)
    [ "$valid_loss" = "$(value loss <scores)" ]
    holds "$loss < $(sed -n 2p unbroken.tsv | cut -f 3) && ($seconds * $speed - 300) ^ 2 < 100"
}

@test "the loop in the manual gives the same bytes" {
    cp data.nnt train.nnt
    cp first.nnt m.nnt
    sed -n '/^nn-split --shards/,/^done/p' "$ROOT/man/nn-train-dist.1" >loop
    [ "$(wc -l <loop)" = 5 ]
    HOME=$PWD bash -e loop
    nn-train-dist --shards 4 --rounds 8 --outer-momentum 0.5 --rate 0.001 --momentum 0.9 \
        --warmup 0 --threads 1 first.nnt train.nnt | cmp - m.nnt
}

@test "default rounds go by shards and epochs, and empty shards are no trouble" {
    nn-train-dist --shards 2 --epochs 1 --batch 2 first.nnt data.nnt >long.nnt
    [ "$(fact long.nnt round)" = 3/3 ]
    printf 'x,y\n1,300000\n2,400000\n' | nn-prep table --target y -o two.nnt
    nn-init --data two.nnt dense | nn-train-dist --shards 3 --epochs 2 --log log - two.nnt >short.nnt
    [ "$(fact short.nnt round) $(fact short.nnt rows)" = '2/2 2' ]
    [ "$(tail -n 1 log | cut -f 1,4-6 | xargs)" = '2 NA NA NA' ]
}

@test "cron: no environment, another folder and locale, pipes, and names that look like code" {
    # shellcheck disable=SC2016
    odd=$PWD/'it'\''s "$(touch ran)" `touch ran`; {} {=1=} % * a\tb\c'
    mkdir "$odd" "$odd/bin"
    for tool in "$(dirname "$(command -v nn-merge)")"/nn-{eval,info,merge,split,train-cpu}; do
        ln -s "$tool" "$odd/bin"
    done
    cp "$ROOT"/bin/nn-{run-shards,train-dist} "$odd/bin"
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

@test "a worker that is killed, or writes rubbish, is tried again to the same bytes" {
    trainer <<'END'
[ "$round/$shard" = 1/0 ] && once && kill -KILL $$
[ "$round/$shard" = 2/1 ] && mkdir twice 2>/dev/null && exec head -c 500 first.nnt
END
    run --separate-stderr -0 dist -o model.nnt
    [[ $stderr == *'shard 1/2, round 1/3'*'shard 2/2, round 2/3: '*'not a model'* ]]
    cmp model.nnt unbroken.nnt
    is_empty tmp
}

@test "a hung worker is killed and tried again" {
    trainer <<<'[ "$round/$shard" = 1/1 ] && once && hang'
    run --separate-stderr -0 dist --timeout 4 -o model.nnt
    [[ $stderr == *'no result after 4 seconds; trying again'* ]]
    cmp model.nnt unbroken.nnt
    eventually is_gone "$(cat hung)"
}

@test "so are workers that all hang in the first round, with no --timeout" {
    trainer <<<'[ "$round" = 1 ] && mkdir "once$shard" 2>/dev/null && exec sleep 300'
    printf '#!/bin/sh\ncp "${1#*=}/timeout" guess; echo 3 >"${1#*=}/timeout"; exec nn-run-shards "$@"' >runner
    chmod +x runner
    run --separate-stderr -0 dist --sshlogin 2/: --runner ./runner -o model.nnt
    [[ $stderr == *'warning: this machine: shard '?'/2, round 1/3: no result after 3 seconds'* ]]
    cmp model.nnt unbroken.nnt
    [ "$(cat guess)" = 30 ]
}

@test "every slot has a worker at once, however few files may be open" {
    trainer <<'END'
[ -z "$round" ] || { : >"began.$shard"; until [ "$(echo began.* | wc -w)" = 12 ]; do sleep 0.1; done; }
END
    (ulimit -n 48 && dist --shards 12 --sshlogin 12/: --rounds 1 --timeout 20 -o model.nnt 2>errors)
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
    for size in 4 56 80 200 300 600; do
        refuses 'small*: No space left on device' on_small_disk small "${size}k" \
            nn-train-dist "${RUN[@]}" --work small -o out wide.nnt data.nnt
    done
    TMPDIR=small refuses 'small (TMPDIR): No space left on device' on_small_disk small 16k \
        nn-train-dist "${RUN[@]}" -o out wide.nnt data.nnt
    [ ! -e out ]
}

@test "what kill -9 leaves in TMPDIR goes with the next run, and a live run's folder stays" {
    start_stuck_run -o model.nnt
    dist -o other.nnt
    [ -e "$(echo tmp/*/shard0.nnt)" ]
    kill -KILL "$driver"
    wait "$driver" || true
    eventually is_gone "$(cat hung)"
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

@test "after kill -9 the same command resumes, redoing one round; no other run may use the folder" {
    mkdir work
    echo mine >work/notes
    start_stuck_run --work work --valid data.nnt --log log -o model.nnt
    refuses 'work: another run is using it' dist --work work -o other.nnt
    kill -KILL "$driver"
    wait "$driver" || true
    eventually is_gone "$(cat hung)"

    refuses 'work: holds a run with another' dist --work work --valid data.nnt --seed 2 -o model.nnt
    refuses 'work: holds a run with another' nn-train-dist "${RUN[@]}" --work work \
        --valid data.nnt -o model.nnt first.nnt data.nnt data.nnt
    : >rounds
    dist --work work --valid data.nnt --log log -o model.nnt
    [ "$(xargs <rounds)" = '3 3' ]
    cmp model.nnt unbroken.nnt
    diff <(cut -f 1-6 log) <(cut -f 1-6 unbroken.tsv)
    [ "$(ls -A work)" = notes ]
}

@test "SIGTERM stops the workers and leaves nothing behind" {
    start_stuck_run -o model.nnt
    kill "$driver"
    wait "$driver" || status=$?
    [ "$status" = 143 ]
    eventually is_gone "$(cat hung)"
    is_empty tmp
    [ ! -e model.nnt ]
}

@test "a round that diverges is redone from a merge with less momentum" {
    trainer <<<'[ "$round" = 2 ] && once && set -- "$@" --rate 1e30'
    run --separate-stderr -0 dist --outer-momentum 0.8 -o model.nnt
    [ "$stderr" = 'nn-train-dist: warning: round 2/3 diverged; redoing it with --outer-momentum 0.4' ]
    cmp model.nnt unbroken.nnt
}

@test "so is a round whose loss runs away but stays finite" {
    trainer <<<'[ "$round" = 2 ] && once && set -- "$@" --class-weights c0=50,c1=50,c2=50'
    run --separate-stderr -0 dist --outer-momentum 0.8 -o model.nnt
    [[ $stderr == *'round 2/3 diverged; redoing it'* ]]
    cmp model.nnt unbroken.nnt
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
    refuses 'nowhere/log: cannot be written' try --log nowhere/log first.nnt data.nnt
    refuses 'cannot find nn-train-tpu' try --trainer nn-train-tpu first.nnt data.nnt
    [ ! -e out ]
    is_empty work
}

@test "mistakes in the command line" {
    fails 2 '--shards is needed' nn-train-dist a b
    fails 2 "--shards: '0' is not" nn-train-dist --shards 0 a b
    fails 2 'too few operands' nn-train-dist --shards 2
    fails 2 '--epoch: unknown option' nn-train-dist --shards 2 --epoch 3 a b
    fails 2 "--epochs: 'many' is not" nn-train-dist --shards 2 --epochs many a b
    fails 2 '--rate needs a value' nn-train-dist --shards 2 a b --rate
    fails 2 'below 1' nn-train-dist --shards 2 --outer-momentum 1 a b
    fails 2 'newbob cannot be used' nn-train-dist --shards 2 --schedule newbob a b
    fails 2 'only once' nn-train-dist --shards 2 -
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
