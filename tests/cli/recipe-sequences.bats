#!/usr/bin/env bats
# share/recipes/an4, phones-ctc and watch, on made-up data in their layouts.

load common

LAYERS='norm repeat:2 tdnn:32:5:stride=2 batchnorm relu end dense ctc'
TRAINING='--epochs 20 --batch 400 --rate 0.01'

recipe() {
    MAKEFLAGS='' make -s -f "$ROOT/share/recipes/$1/Makefile" "${@:2}"
}

@test "an4: the language model's weight is chosen on held-out items" {
    mkdir -p 'my an4/etc'
    numpy <<'END'
from sequences import make_corpus
for part, count, seed in ("train", 60, 1), ("test", 10, 2):
    texts = make_corpus(f"my an4/wav/{part}", count, seed).items()
    with open(f"my an4/etc/an4_{part}.transcription", "w") as file:
        file.writelines(f"<s> {text} </s> ({name})\n" for name, text in texts)
END
    recipe an4 DATA='my an4' LAYERS="$LAYERS" TRAINING="$TRAINING" EVALUATIONS=20 >out
    holds "$(value word_error_rate <out) < 0.2"
    [ "$(head -n 1 work/best.tsv | cut -f 4,5 | xargs)" = 'weight penalty' ]
    [ "$(nn-info work/most.nnt | value items) $(nn-info work/valid.nnt | value items)" = '54 6' ]
}

@test "phones-ctc: label files become transcripts, and their times are not read" {
    mkdir -p corpus/lab
    numpy <<'END'
from sequences import make_corpus
for name, text in make_corpus("corpus/wav", 60, 1).items():
    lines = [f"0.0 125 {letter}\n" for letter in text.replace(" ", "_")]
    open(f"corpus/lab/{name}.lab", "w").writelines(["#\n", *lines])
END
    recipe phones-ctc CORPUS=corpus LAYERS="$LAYERS" TRAINING="$TRAINING" >out
    holds "$(value word_error_rate <out) < 0.2"
    [ "$(nn-info work/test.nnt | value items)" = 6 ]
}

@test "watch: a series counts once" {
    series() {
        awk -v first="$1" -v last="$2" 'BEGIN {
            print "series,x,label"
            for (s = first; s <= last; s++)
                for (t = 0; t < 50; t++) print s "," sin(s + t * (s % 2 ? 1 : 0.3)) ",c" s % 2
        }'
    }
    series 1 30 >train.csv
    series 31 40 >'my test.csv'
    recipe watch TRAIN=train.csv TEST='my test.csv' TRAINING='--epochs 20' >out
    [ "$(value rows <out) $(value accuracy <out)" = '10 1' ]
}
