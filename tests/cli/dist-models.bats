#!/usr/bin/env bats
# nn-train-dist in rounds by whole models, as a runner of version 1 has them.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; trainers get their scripts unexpanded

load common
load dist
load dist-local

RUN=(--exchange models --shards 2 --rounds 3 --epochs 3 --batch 8 --rate 0.05 --threads 1)

# Leaves a run in the background, as $driver, with a worker stuck in its third round.
start_stuck_run() {
    trainer <<'END'
[ -z "$round" ] || echo "$round" >>rounds
[ "$round/$shard" = 3/1 ] && once && hang
END
    start_until_hung "$@"
}

@test "the loop in the manual gives the same bytes" {
    cp data.nnt train.nnt
    cp first.nnt m.nnt
    sed -n '/^nn-split --shards/,/^done/p' "$ROOT/man/nn-train-dist.1" >loop
    [ "$(wc -l <loop)" = 5 ]
    HOME=$PWD bash -e loop
    nn-train-dist --exchange models --shards 4 --rounds 8 --outer-momentum 0.5 --rate 0.001 \
        --momentum 0.9 --warmup 0 --threads 1 first.nnt train.nnt | cmp - m.nnt
}

@test "a runner that knows no updates gets models, and the options that it always did" {
    cat >runner <<'END'
#!/bin/bash
folder=${1#*=} && while [ "$1" != -- ]; do shift; done
echo "$*" >command && shift && echo ready fp32
while read -r round; do
    for shard in 0 1; do
        "$@" --precision=fp32 --threads=1 --round "$round" --log /dev/stderr - "$folder/shard$shard.nnt" \
            <"$folder/round/base.nnt" >"$folder/round/$shard.nnt" 2>"$folder/round/$shard.log"
    done
    echo trained
done
END
    chmod +x runner
    nn-train-dist "${RUN[@]:2}" --runner ./runner --valid data.nnt --log log first.nnt data.nnt >own.nnt
    [ "$(cat command)" = '-- nn-train-cpu --epochs=3 --batch=8 --rate=0.05 --momentum=0.6 --warmup=14' ]
    nn-train-dist "${RUN[@]}" --precision fp32 first.nnt data.nnt | cmp - own.nnt
    [ "$(cut -f 1,11 log | xargs)" = 'epoch sending_seconds 1 NA 2 NA 3 NA' ]
    fails 2 'newbob cannot be used' nn-train-dist "${RUN[@]:2}" --runner ./runner --schedule newbob \
        --valid data.nnt -o out first.nnt data.nnt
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
    eventually hung_is_gone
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

@test "after kill -9 the same command resumes, redoing one round; no other run may use the folder" {
    mkdir work
    echo mine >work/notes
    start_stuck_run --work work --valid data.nnt --log log -o model.nnt
    refuses 'work: another run is using it' dist --work work -o other.nnt
    kill -KILL "$driver"
    wait "$driver" || true
    eventually hung_is_gone

    refuses 'work: is from another run' dist --work work --valid data.nnt --decay 0.1 -o model.nnt
    refuses 'work: is from another run' nn-train-dist "${RUN[@]}" --work work \
        --valid data.nnt -o model.nnt first.nnt data.nnt data.nnt
    : >rounds
    dist --work work --valid data.nnt --log log -o model.nnt
    [ "$(xargs <rounds)" = '3 3' ]
    cmp model.nnt unbroken.nnt
    diff <(cut -f 1-6 log) <(cut -f 1-6 unbroken.tsv)
    [ "$(ls -A work)" = notes ]
}

@test "a round that diverges starts the run again with less momentum" {
    trainer <<<'[ "$round" = 2 ] && once && set -- "$@" --rate 1e30'
    run --separate-stderr -0 dist --outer-momentum 0.8 -o model.nnt
    [ "$stderr" = 'nn-train-dist: warning: round 2/3 diverged; starting again with --outer-momentum 0.4' ]
    cmp model.nnt unbroken.nnt
}

@test "so does a round whose loss runs away but stays finite" {
    trainer <<<'[ "$round" = 2 ] && once && set -- "$@" --class-weights c0=50,c1=50,c2=50'
    run --separate-stderr -0 dist --outer-momentum 0.8 -o model.nnt
    [[ $stderr == *'round 2/3 diverged; starting again'* ]]
    cmp model.nnt unbroken.nnt
}

@test "it stops early too" {
    nn-train-dist "${RUN[@]}" --epochs 50 --rounds 50 --rate 1e-30 --valid data.nnt --patience 2 --log log \
        -o model.nnt first.nnt data.nnt 2>errors
    [ "$(tail -n 1 log | cut -f 1)" = 2 ]
    grep 'no epoch lowered' errors
}
