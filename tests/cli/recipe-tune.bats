#!/usr/bin/env bats
# share/recipes/tune: a search over real trainings.

load common

recipe() {
    MAKEFLAGS='' make -s -f "$ROOT/share/recipes/tune/Makefile" "$@"
}

@test "the search finds settings that learn a ring, and resumes from its journal" {
    awk 'BEGIN {
        print "x,y,place"
        for (i = 0; i < 1500; i++) {
            x = sin(i * 1.7); y = sin(i * 2.9 + 1)
            print x "," y "," (x * x + y * y < 0.9 ? "inside" : "outside")
        }
    }' | nn-prep table --label place | nn-split --holdout 0.2 --prefix ring-
    set -- TRAIN=ring-train.nnt TEST=ring-test.nnt EVALUATIONS=16 RATE=1e-5:1e-1 WIDTH=4:64 \
        TRAINING='--batch 32 --epochs 4'
    recipe "$@" >first
    holds "$(value accuracy <first) > 0.9 && $(value rate <first) > 1e-3"
    losses=$(awk -F '\t' '$5 == "ok" { print $4 }' work/journal.tsv | sort -g)
    [ "$(head -n 1 <<<"$losses")" = "$(tail -n 1 work/best.tsv | cut -f 2)" ]
    holds "$(tail -n 1 <<<"$losses") > 2 * $(head -n 1 <<<"$losses")"

    cp work/journal.tsv journal
    rm work/best.tsv
    recipe "$@" | cmp - first
    cmp journal work/journal.tsv
}

@test "it tunes a regression, on a typed table too" {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 600; i++) print sin(i) "," 100 * sin(i) ^ 2 }' |
        nn-prep table --typed --target y | nn-split --holdout 0.2 --prefix curve-
    recipe TRAIN=curve-train.nnt TEST=curve-test.nnt EVALUATIONS=8 WIDTH=8:32 TRAINING='--batch 16' >out
    holds "$(value r2 <out) > 0.9"
}
