#!/usr/bin/env bats
# nn-prep for sequences: transcripts, wav.scp and segments, and a table's --item.
# shellcheck disable=SC2154 # bats sets stderr

load common

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    numpy <<'END'
from samples import wav
random = np.random.default_rng(1)
for name in "one", "two", "x/three":
    wav(f"sound/{name}.wav", random.normal(0, 999, 16000))
END
    printf 'one né 你好\ntwo a (laughs)\nthree\n' >text
}

# units: each item's transcript on standard input, with a bar between units.
units() {
    cat >units.nnt
    numpy <<'END'
[(_, tensors)] = nnt.read("units.nnt")
classes = nnt.names(tensors["classes"])
for name, item in zip(nnt.names(tensors["names"]), np.split(tensors["labels"], tensors["ends"])):
    print(f"{name}=" + "|".join(classes[k] for k in item if classes[k] != "<blank>"), end=" ")
END
}

@test "a transcript is characters or words, in any script, and takes format version 2" {
    [ "$(nn-prep audio --transcripts text sound | units)" = \
        'one=n|é|<space>|你|好 two=a|<space>|(|l|a|u|g|h|s|) x/three= ' ]
    nn-prep audio --transcripts text --units words sound >words.nnt
    [ "$(units <words.nnt)" = 'one=né|你好 two=a|(laughs) x/three= ' ]
    [ "$(od -An -j 4 -N 2 -t u2 words.nnt | xargs)" = 2 ]
    nn-prep audio --like words.nnt --transcripts text sound | cmp - words.nnt
    [ "$(nn-prep audio --like words.nnt sound/one.wav | nn-info | value answers)" = none ]
}

@test "transcripts as people save them give the same bytes" {
    nn-prep audio --transcripts text sound >clean.nnt
    printf '\xef\xbb\xbfx/three \r\n\r\ntwo.wav\ta  (laughs) \r\n sound/one ne\xcc\x81\xe3\x80\x80你好' >untidy
    printf '<s> né(2) <sil> 你好 </s> (one)\na (laughs) (two)\n<s> </s> (three)\n' >sphinx
    gzip <text >text.gz
    for file in untidy sphinx text.gz; do
        nn-prep audio --transcripts $file sound | cmp - clean.nnt
    done
    iconv -f UTF-8 -t UTF-16 text >wide
    nn-prep audio --encoding UTF-16 --transcripts wide sound | cmp - clean.nnt
    printf 'one n\xe9\n' >latin
    refuses 'latin: line 1: *--encoding' nn-prep audio --transcripts latin sound
}

@test "a recording without a transcript, or too short for it, is named and counted" {
    printf 'one a\ntwo %099d\nfour b\n' 0 >text
    run -0 --separate-stderr nn-prep audio --transcripts text -o data.nnt sound
    [[ $stderr == *'1 of 3 lines name none of these recordings, such as line 3'* ]]
    [[ $stderr == *'x/three.wav: left out: it has no transcript'*'left out 1 of 3 recordings'* ]]
    [[ $stderr == *'two.wav: left out: its 98 frames are fewer than the 99 units'*'1 of 2'* ]]
    [ "$(units <data.nnt)" = 'one=a ' ]
}

@test "transcripts that could be read in two ways, or in none, are refused" {
    refuses "line 2: 'one.wav' has a transcript already" \
        nn-prep audio --transcripts - sound <<<$'one a\none.wav b'
    refuses "no line for any recording, such as 'one'; a line is NAME TEXT" \
        nn-prep audio --transcripts - sound <<<'one,a'
    refuses 'the word <blank>' nn-prep audio --units words --transcripts - sound/one.wav <<<'one <blank>'
    cp sound/one.wav sound/x
    refuses "line 1: several recordings go by 'one'" nn-prep audio --transcripts text sound
    fails 2 '--units needs --transcripts' nn-prep audio --units words sound
    fails 2 '--labels cannot go with --transcripts' nn-prep audio --labels . --transcripts text sound
}

@test "segments give what the same cuts would, from WAV, FLAC and Ogg" {
    sox sound/one.wav 'one copy.flac'
    sox sound/one.wav one.ogg
    printf 'a rec 0.25 0.75\nb rec 0 0.5\n\nc\trec\t0.5\t-1\nd rec 0.5 1.2\n' >segments
    printf '%s x\n' a b c d >text
    for file in sound/one.wav 'one copy.flac' one.ogg; do
        echo "rec $file" >wav.scp
        nn-prep audio --scp wav.scp --segments segments --transcripts text >cut.nnt
        nn-prep audio "$file" >whole.nnt
        numpy <<'END'
cut, whole = (next(nnt.read(f"{name}.nnt"))[1] for name in ("cut", "whole"))
assert nnt.names(cut["names"]) == list("abcd")
assert (cut["rows"] == np.concatenate([whole["rows"][at : at + 48] for at in (25, 0, 50, 50)])).all()
END
    done
    [ "$(nn-prep audio --segments - sound <<<'u x/three 0 0.5' | nn-info | value rows)" = 48 ]
}

@test "a command in wav.scp is refused and never run, and so are segments that do not fit" {
    refuses 'line 2: is a command' nn-prep audio --scp - <<<$'a sound/one.wav\nb touch ran | '
    [ ! -e ran ]
    refuses "line 2: 'a' is listed twice" nn-prep audio --scp - <<<$'a sound/one.wav\na sound/two.wav'
    refuses "no recording is named 'six'" nn-prep audio --segments - sound <<<'u six 0 1'
    refuses 'runs from 2 to 1 s' nn-prep audio --segments - sound <<<'u one 2 1'
    refuses 'is not NAME RECORDING START END' nn-prep audio --segments - sound <<<'u one 0,5 1'
    refuses 'one.wav: ends before 2 s' nn-prep audio --segments - sound/*.wav <<<'u one 2 3'
    refuses "ends 2.00 s before its segment 'u'" nn-prep audio --segments - sound/*.wav <<<'u one 0 3'
}

@test "--item makes a sequence of each run of rows" {
    printf 'Run,x,kind\na,1,p\na,2,p\nb,3,q\n' >first.csv
    printf 'x;kind;run\n4;q;b\n5;p;c\n6;p;c\n' >second.csv
    nn-prep table --item run --label kind first.csv second.csv >data.nnt
    [ "$(units <data.nnt)" = 'a=p|p b=q b=q c=p|p ' ]
    [ "$(nn-prep table --like data.nnt second.csv | units)" = 'b=q c=p|p ' ]
    echo a,7,p >>first.csv
    run -0 --separate-stderr nn-prep table --like data.nnt -o out.nnt first.csv
    [[ $stderr == *"line 5: 'a' comes again after other rows"* ]]
    refuses 'line 2, column 1 (run): is empty' nn-prep table --like data.nnt <<<$'run,x,kind\n,1,p'
    refuses "--item: no single column is named 'Run'" nn-prep table --like data.nnt <<<$'x,kind\n1,p'
    fails 2 'cannot go with --typed' nn-prep table --typed --item run first.csv
}
