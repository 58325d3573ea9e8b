#!/usr/bin/env bats
# nn-split: shards, folds, holdouts and groups.

load common
load dist

# Forty recordings of 1 to 60 frames, each frame holding its recording's number and its own.
write_sequences() {
    awk 'BEGIN {
        for (item = 1; item <= 40; item++) {
            print "item" item " ["
            for (row = 0; row <= item * 37 % 60; row++) print item, row
            print "]"
        }
    }' | nn-prep kaldi -o speech.nnt -
}

@test "shards: every row goes to one shard, and their sizes differ by one at most" {
    task 1003
    nn-split --shards 4 --prefix s data.nnt
    [ "$(for i in 0 1 2 3; do fact s$i.nnt rows; done | sort | xargs)" = '250 251 251 251' ]
    [ "$(fact s2.nnt shard)" = 3/4 ]
    diff <(nn-dump --labels s?.nnt | sort) <(nn-dump --labels data.nnt | sort)
}

@test "shards: classes that come round in a cycle reach every shard" {
    task 900
    nn-split --shards 3 --prefix s data.nnt
    for i in 0 1 2; do
        [ "$(nn-info --classes s$i.nnt | awk '$1 == "class" && $3 > 70' | wc -l)" = 3 ]
    done
}

@test "shards: recordings stay whole and keep their names, and rows are balanced" {
    write_sequences
    nn-split --shards 3 --prefix s speech.nnt
    by_item() { nn-dump --format kaldi "$@" | nn-prep kaldi - | nn-dump | sort -s -n -k 1,1; }
    diff <(by_item s?.nnt) <(nn-dump speech.nnt)
    [ "$(for i in 0 1 2; do nn-dump s$i.nnt | cut -f 1 | uniq; done | wc -l)" = 40 ]
    [ "$(cat s?.nnt | grep -ao 'item[0-9]\+' | sort -u | wc -l)" = 40 ]
    read -r least _ most < <(for i in 0 1 2; do fact s$i.nnt rows; done | sort -n | xargs)
    holds "$most - $least <= 60"
}

@test "shards: a pipe gives the same bytes, and another seed another split" {
    write_sequences
    nn-split --shards 2 --prefix a speech.nnt
    nn-split --shards 2 --prefix b < <(cat speech.nnt)
    nn-split --shards 2 --prefix c --seed 2 speech.nnt
    cmp a0.nnt b0.nnt
    cmp a1.nnt b1.nnt
    [ "$(nn-dump a0.nnt)" != "$(nn-dump c0.nnt)" ]
    [ "$(nn-dump a0.nnt)" != "$(nn-dump c1.nnt)" ]
}

@test "shards: more shards than items leaves some empty, and sound" {
    task 3
    nn-split --shards 5 --prefix s data.nnt
    [ "$(for i in 0 1 2 3 4; do fact s$i.nnt rows; done | sort | xargs)" = '0 0 1 1 1' ]
}

@test "shards: data of two types is not rounded to the first, and still trains as a shard" {
    printf 'x,y\n1,5\n2,6\n' | nn-prep table --target y --dtype f16 -o coarse.nnt
    printf 'x,y\n1.0001,7\n2.0001,8\n' | nn-prep table --target y -o fine.nnt
    nn-split --shards 2 --prefix s coarse.nnt fine.nnt
    diff <(nn-dump --labels s?.nnt | sort) <(nn-dump --labels coarse.nnt fine.nnt | sort)
    nn-init --data fine.nnt dense | nn-train-cpu -o part.nnt - s1.nnt
    [ "$(fact part.nnt shard)" = 2/2 ]
}

@test "holdout: the fraction is exact, even for each class of sorted data" {
    { echo x,class && seq 1000 | awk '{ print $1 ",c" int(($1 - 1) / 100) }'; } |
        nn-prep table --label class -o data.nnt
    for percent in 10 37 80; do
        nn-split --holdout 0.$percent --prefix h data.nnt
        [ "$(nn-info --classes htest.nnt | grep -c -E "^class\s+c[0-9]\s+$percent$")" = 10 ]
        diff <(nn-dump htrain.nnt htest.nnt | sort -n) <(nn-dump data.nnt)
    done
}

@test "holdout: no recording is on both sides" {
    write_sequences
    nn-split --holdout 0.25 --prefix h speech.nnt
    [ "$(fact htrain.nnt items) $(fact htest.nnt items)" = '30 10' ]
    [ "$(for side in train test; do nn-dump h$side.nnt | cut -f 1 | uniq; done | wc -l)" = 40 ]
}

@test "folds: each gets its share of every class, even of a rare one that is scattered" {
    { echo x,class && seq 1003 | awk '{ print $1 "," ($1 * $1 % 101 == 1 ? "rare" : "usual") }'; } |
        nn-prep table --label class -o data.nnt
    nn-split --folds 5 --prefix f data.nnt
    [ "$(for i in {0..4}; do fact "f$i.nnt" rows; done | sort | xargs)" = '200 200 201 201 201' ]
    [ "$(for i in {0..4}; do nn-dump --labels "f$i.nnt" | grep -c rare; done | sort | xargs)" = \
        '3 4 4 4 4' ]
    diff <(nn-dump f?.nnt | sort -n) <(nn-dump data.nnt)
    [ -z "$(fact f0.nnt shard)" ]
    nn-split --folds 5 --prefix again <data.nnt
    nn-split --folds 5 --prefix other --seed 2 data.nnt
    cmp f0.nnt again0.nnt
    [ "$(nn-dump f0.nnt)" != "$(nn-dump other0.nnt)" ]
}

@test "folds: recordings without labels stay whole" {
    write_sequences
    nn-split --folds 4 --prefix f speech.nnt
    [ "$(for i in {0..3}; do nn-dump "f$i.nnt" | cut -f 1 | uniq | wc -l; done | xargs)" = \
        '10 10 10 10' ]
    refuses 'too few items (40) for --folds 41' nn-split --folds 41 --prefix f speech.nnt
}

@test "groups: no patient is in two files, whether their rows are together or apart" {
    for together in 0 1; do
        seq 0 399 | awk -v together=$together 'BEGIN { print "id,x" }
            { p = together ? int(sqrt($1)) : $1 % 20; print "p" p "-" $1 "," p }' |
            nn-prep table --id id -o data.nnt
        for how in 'folds=20 ^p[0-9]+' 'folds=4 (.*)-.*' 'shards=4 ^[^-]*' 'holdout=.25 p.*-'; do
            rm -rf out && mkdir out
            nn-split "--${how% *}" --group "${how#* }" --prefix out/ data.nnt
            for part in out/*; do nn-dump "$part" | sort -u | wc -l; done >patients
            holds "$(paste -s -d + patients) == 20 && $(sort -n patients | head -n 1) > 0"
            diff <(nn-dump out/* | sort -n) <(nn-dump data.nnt | sort -n)
        done
        [ "$(xargs <patients)" = '5 15' ]
    done
}

@test "groups: a name that gives no match is refused, and so are too few groups" {
    write_sequences
    refuses "item 2: *matches nothing in the name 'item2'" \
        nn-split --folds 2 --group 1 --prefix f speech.nnt
    refuses 'matches nothing' nn-split --folds 2 --group '[0-9]*' --prefix f speech.nnt
    refuses 'too few groups (1)' nn-split --holdout 0.5 --group item --prefix f speech.nnt
    fails 2 "--group '(': Unmatched" nn-split --folds 2 --group '(' --prefix f speech.nnt
    task 30
    refuses 'data.nnt: item 1 has no name*--id' nn-split --folds 2 --group . --prefix f data.nnt
    [ ! -e f0.nnt ]
}

@test "bad input is refused, and earlier shards are untouched" {
    task 30
    mkdir out
    nn-split --shards 2 --prefix out/s data.nnt
    cp -r out before
    refuses 'cut short' nn-split --shards 3 --prefix out/s <(head -c -64 data.nnt)
    refuses 'first.nnt: *model' nn-split --shards 3 --prefix out/s first.nnt
    refuses 'too few items (30)' nn-split --holdout 0.000001 --prefix out/s data.nnt
    refuses 'nowhere/s0.nnt: No such' nn-split --shards 2 --prefix nowhere/s data.nnt
    ln -s /dev/full out/s2.nnt
    refuses 'out/s2.nnt: No space' nn-split --shards 3 --prefix out/s data.nnt
    rm out/s2.nnt
    diff -r out before
}

@test "mistakes in the command line" {
    fails 2 'one of --shards and --holdout' nn-split --prefix s
    fails 2 'one of --shards and --holdout' nn-split --prefix s --shards 2 --holdout 0.5
    fails 2 'or --folds' nn-split --prefix s --shards 2 --folds 2
    fails 2 'from 2 to 1000' nn-split --prefix s --folds 1
    fails 2 '--prefix is needed' nn-split --shards 2
    fails 2 'above 0 and below 1' nn-split --prefix s --holdout 1
    fails 2 'from 1 to 1000' nn-split --prefix s --shards 1001
}
