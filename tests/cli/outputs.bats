#!/usr/bin/env bats
# What holds for every tool's outputs: they spare its inputs and each other, and leave no litter.
# shellcheck disable=SC2016 # inner shells expand them

load training
load mounts

no_hidden_files() {
    [ -z "$(find . -name '.?*')" ]
}

@test "no output but -o may be an input, by any name" {
    ln train.nnt hard.svg
    ln -s train.nnt soft.svg
    ln -s train.nnt part1.nnt
    for name in hard.svg soft.svg "$PWD/../${PWD##*/}/hard.svg"; do
        for option in --log --checkpoint; do
            fails 2 "train.nnt: is an input, which $option would" \
                nn-train-cpu $option "$name" -o out first.nnt test.nnt train.nnt
        done
        fails 2 'which --picture would' nn-eval --picture "$name" first.nnt train.nnt
        fails 2 'which --counts would' nn-hat --map --counts "$name" -o out train.nnt test.nnt test.nnt
        fails 2 'which --arpa would' nn-lm --arpa "$name" train.nnt
    done
    fails 2 'which --log would' nn-train-cpu --log test.nnt --valid test.nnt -o out first.nnt train.nnt
    fails 2 'which --prefix would' nn-split --shards 2 --prefix part test.nnt train.nnt
    fails 2 'which --prefix would' nn-split --holdout 0.5 --prefix '' train.nnt
    fails 2 'standard input: is an input' sh -c 'nn-split --shards 2 --prefix part <train.nnt'
    fails 2 'standard input: is an input' sh -c 'nn-lm --arpa hard.svg - <train.nnt'
    fails 2 'which the result would' sh -c 'nn-dump train.nnt >>hard.svg'
    fails 2 'which the result would' sh -c 'nn-dump -o /dev/fd/5 train.nnt 5>>hard.svg'
    cmp train.nnt "$DATA/train.nnt"
    cmp test.nnt "$DATA/test.nnt"
    no_hidden_files
}

@test "-o may replace an input, and a data set may grow by what is prepared like it" {
    nn-train-cpu --epochs 1 first.nnt train.nnt >trained.nnt
    nn-train-cpu --epochs 1 -o first.nnt first.nnt train.nnt
    cmp first.nnt trained.nnt
    # shellcheck disable=SC2094
    nn-prep npy --like train.nnt test-x.npy test-y.npy >>train.nnt
    [ "$(nn-info train.nnt | value rows)" = 900 ]
}

@test "no two outputs may be one file, whether or not it exists" {
    mkdir folder
    ln -s ../new.svg folder/link
    echo old >old.svg
    fails 2 'cannot both' nn-train-cpu --log folder/link -o new.svg first.nnt train.nnt
    fails 2 'cannot both' nn-train-cpu --log folder/link --checkpoint new.svg -o out first.nnt train.nnt
    fails 2 'cannot both' nn-eval --picture new.svg -o folder/../new.svg first.nnt train.nnt
    fails 2 'cannot both' sh -c 'nn-eval --picture old.svg first.nnt train.nnt >>old.svg'
    fails 2 'cannot both' sh -c 'nn-train-cpu --checkpoint old.svg first.nnt train.nnt >>old.svg'
    fails 2 'cannot both' nn-train-cpu --log /proc/self/fd/1 first.nnt train.nnt
    ln -s old.svg part0.nnt
    ln -s old.svg part1.nnt
    fails 2 'cannot both' nn-split --shards 2 --prefix part train.nnt
    [ "$(cat old.svg)" = old ]
    [ ! -e new.svg ]
    nn-train-cpu --epochs 1 --log /dev/null -o /dev/null first.nnt train.nnt
}

@test "no file takes the place of a closed standard stream" {
    echo old >log
    refuses 'standard output: Bad file' sh -c 'nn-train-cpu --log log first.nnt train.nnt >&-'
    [ "$(cat log)" = old ]
    refuses 'Bad file' sh -c 'nn-train-cpu --log - -o out first.nnt train.nnt >&-'
    refuses 'standard input: *Bad file' sh -c 'nn-dump -o out <&-'
    # This run has a warning to give.
    nn-train-cpu --rate 0 --batch 32 --log log -o out first.nnt train.nnt 2>&-
    [ "$(wc -l <log)" = 11 ]
}

@test "kill -9 during -o leaves nothing, at the latest after the next run" {
    mkfifo held
    echo old >out
    nn-dump -o out held 3>&- &
    exec 5>held
    cat train.nnt >&5
    kill -KILL $!
    wait $! || true
    [ "$(cat out)" = old ]
    nn-dump -o out test.nnt
    no_hidden_files
}

@test "where drafts must have names, an abandoned one is removed and a live one is not" {
    echo abandoned >.out.nnpipe-1
    flock .out.nnpipe-0 nn-dump -o out test.nnt
    [ "$(find . -name '.?*')" = ./.out.nnpipe-0 ]
    nn-dump -o out test.nnt
    no_hidden_files
}

@test "two runs with named drafts may write one file" {
    need_mounts
    [ -z "${NNPIPE_SANITIZE:-}" ] || skip 'sanitizers need /proc'
    mkfifo held
    unshare --map-root-user --mount sh -c 'mount -t tmpfs none /proc && exec nn-dump -o out held' 3>&- &
    exec 5>held
    nn-dump -o out test.nnt
    [ -e .out.nnpipe-0 ]
    cat train.nnt >&5
    exec 5>&-
    wait $!
    [ "$(wc -l <out)" = 600 ]
    no_hidden_files
}

@test "a full TMPDIR is named, and no cut picture replaces the old one" {
    need_mounts
    nn-train-cpu --log log -o model.nnt first.nnt train.nnt
    mkdir small
    echo old >p.png
    set -- 'in small (TMPDIR): No space left' on_small_disk small 12k env TMPDIR=small
    refuses "$@" nn-plot -o p.png log
    refuses "$@" nn-eval --picture p.png model.nnt test.nnt
    refuses "$@" nn-train-cpu -o out first.nnt <(cat train.nnt)
    [ "$(cat p.png)" = old ]
}
