#!/usr/bin/env bats
# Rows of typed data that have no answer: left out by nn-eval, but predicted and dealt.
# shellcheck disable=SC2154 # bats sets stderr

load common

# prepare --label|--target: a model, and the same rows with and without two that lack an answer.
prepare() {
    printf 'id,x,y\na,1,0\nb,2,\nc,3,1\nd,4,0\ne,5,\nf,6,1\n' >some.csv
    grep -v ',$' some.csv | nn-prep table --typed --id id "$1" y >all.nnt
    nn-init --data all.nnt auto >model.nnt
    nn-prep table --like model.nnt some.csv >some.nnt
}

@test "nn-eval leaves them out, and counts them" {
    for answer in --label --target; do
        prepare $answer
        run -0 --separate-stderr nn-eval --importance model.nnt some.nnt
        [[ $stderr == 'nn-eval: warning: 2 of 6 rows are left out'* ]]
        [ "$(value unanswered_rows <<<"$output") $(value rows <<<"$output")" = '2 4' ]
        nn-eval --importance model.nnt all.nnt >out
        for key in loss importance.x; do
            holds "($(value $key <<<"$output") - $(value $key <out)) ^ 2 < 1e-10"
        done
    done
}

@test "nn-predict predicts them, and nn-split deals them" {
    for answer in --label --target; do
        prepare $answer
        [ "$(nn-predict --probabilities model.nnt some.nnt | cut -f 1 | xargs)" = 'item a b c d e f' ]
        [ "$(nn-predict model.nnt some.nnt | nn-info | value rows)" = 6 ]
        nn-split --folds 2 --prefix f some.nnt
        [ "$(nn-predict --labels model.nnt f?.nnt | cut -f 1 | sort | xargs)" = 'a b c d e f' ]
    done
}

@test "a fold keeps the names of its categories" {
    printf 'colour,y\nred,0\nblue,1\nred,1\nblue,0\n' | nn-prep table --typed --label y >data.nnt
    nn-split --folds 2 --prefix f data.nnt
    [ "$(cat f?.nnt | grep -aoE '1:(red|blue)' | sort -u | xargs)" = '1:blue 1:red' ]
}
