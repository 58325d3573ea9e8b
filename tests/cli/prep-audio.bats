#!/usr/bin/env bats
# nn-prep audio: features, encodings, labels, and what is refused.
# shellcheck disable=SC2154 # bats sets stderr and stderr_lines

load common

# clips PATH:SAMPLES[:RATE]...: recordings of noise, each its own.
clips() {
    numpy "$@" <<'EOF'
from samples import noise, wav
for seed, word in enumerate(sys.argv[1:]):
    path, count, rate = (word + ":16000").split(":")[:3]
    wav(path, noise(int(count), seed), int(rate))
EOF
}

rows() {
    nn-prep audio "$@" | nn-dump
}

# The frames' labels, as "COUNT NAME" for each stretch.
stretches() {
    nn-prep audio "$@" | nn-dump --labels | cut -f 1 | uniq -c | xargs
}

@test "filter banks, cepstra and deltas are within 0.005 of Kaldi's" {
    need "$SHARED/files/kaldi/speech.wav"
    cp "$SHARED"/files/kaldi/{speech.wav,*.tsv} .
    numpy <<'EOF'
from samples import array
for name, options in [("fbank40", "--bins 40"), ("mfcc13", "--feature mfcc"),
                      ("mfcc13-deltas", "--feature mfcc --deltas")]:
    ours = array(f"nn-prep audio {options} speech.wav")
    np.testing.assert_allclose(ours, np.loadtxt(name + ".tsv"), rtol=0, atol=0.005)
EOF
}

@test "frame length, shift and frequency range follow the definition" {
    numpy <<'EOF'
from samples import array, fbank, noise, wav
sound = noise(30000) + 500
wav("a.wav", sound)
wav("b.wav", sound, 22050)
for options, settings in [
    ("a.wav", {}),
    ("a.wav --bins 80 --frame-length 32 --frame-shift 32", dict(bins=80, length=512, shift=512)),
    ("a.wav --low-frequency 300 --high-frequency 3400", dict(low=300, high=3400)),
    ("a.wav --high-frequency -400", dict(high=7600)),
    ("b.wav", dict(rate=22050, length=551, shift=220)),
]:
    ours = array("nn-prep audio " + options)
    np.testing.assert_allclose(ours, fbank(sound, **settings), rtol=0, atol=0.001)
EOF
}

@test "deltas repeat the edge frames, even of a clip of one frame" {
    numpy <<'EOF'
from samples import array, noise, wav
slope = np.array([-2, -1, 0, 1, 2]) / 10
for count in 400, 800, 20000:
    wav("a.wav", noise(count))
    plain = array("nn-prep audio a.wav")
    around = np.lib.stride_tricks.sliding_window_view(np.pad(plain, ((4, 4), (0, 0)), "edge"), 9, 0)
    expected = np.hstack([plain, around @ np.pad(slope, 2), around @ np.convolve(slope, slope)])
    np.testing.assert_allclose(array("nn-prep audio --deltas a.wav"), expected, atol=1e-4)
EOF
}

@test "one sound in any encoding gives the same features" {
    clips a.wav:8000
    sox a.wav -b 24 24.wav
    sox a.wav -e floating-point -b 32 float.wav
    sox a.wav -B big.wav
    sox a.wav a.flac
    sox a.wav a.sph
    numpy <<<'import samples; samples.rf64("rf64.wav", "a.wav")'
    rows a.wav >expected
    for file in 24.wav float.wav big.wav rf64.wav a.flac a.sph; do
        rows $file | cmp - expected
    done
}

@test "WAV of a made-up length, and FLAC, are read from a pipe" {
    clips a.wav:8000
    rows a.wav >expected
    for type in wav flac; do
        tail -c +45 a.wav | sox -V1 -t s16 -r 16000 -c 1 - -t $type - | tee saved | rows | cmp - expected
        rows saved | cmp - expected
    done
    rows <(cat a.wav) | cmp - expected
    { printf 'RIFF\377\377\377\377' && head -c 40 a.wav | tail -c 32 && printf '\377\377\377\377' &&
        tail -c +45 a.wav; } | rows | cmp - expected
}

@test "a recording that was cut short, or runs past its header, is refused" {
    clips a.wav:40000
    sox a.wav a.flac
    head -c -2 a.wav >cut.wav
    head -c 30000 a.flac >cut.flac
    refuses 'cut.wav: cut short' nn-prep audio cut.wav
    refuses 'cut.flac: ' nn-prep audio cut.flac
    refuses 'header says 80036: it is unfinished' nn-prep audio <(cat a.wav && tail -c 9000 a.wav)
}

@test "other containers that were cut short are refused, from a pipe too" {
    clips a.wav:9000
    rows a.wav >expected
    numpy <<<'import samples; samples.rf64("a.rf64", "a.wav")'
    for type in rf64 sph w64 aiff aifc au caf ogg; do
        [ $type = rf64 ] || sox a.wav a.$type
        [ $type = ogg ] || rows a.$type | cmp - expected
        head -c $(($(wc -c <a.$type) * 2 / 3)) a.$type >part
        refuses 'part: cut short' nn-prep audio part
        refuses 'cut short' nn-prep audio <(head -c -2 a.$type)
    done
    refuses 'it is unfinished' nn-prep audio <(cat a.aiff && tail -c 9000 a.aiff)
    for type in sph aiff au; do
        tail -c +45 a.wav | sox -V1 -t s16 -r 16000 -c 1 - -t $type - | rows | cmp - expected
    done
}

@test "a length of 0, and tags before or after the sound, change nothing" {
    numpy <<'EOF'
import os
from samples import array, id3, noise, rf64, save, wav
wav("a.wav", np.r_[np.zeros(500), noise(8000)])
plain, old_tag = open("a.wav", "rb").read(), b"TAG" + bytes(125)
unstated = b"RIFF\0\0\0\0" + plain[8:40] + bytes(4) + plain[44:]
files = [unstated, unstated[:4] + b"\x24" + unstated[5:], id3(900) + unstated + old_tag,
         id3(901) + plain, plain + id3(900), plain + b"id3 \x8e\3\0\0" + id3(900) + old_tag]
for kind in "flac", "sph", "w64", "aiff":
    os.system(f"sox a.wav a.{kind}")
    files.append(id3(900) + open(f"a.{kind}", "rb").read() + (old_tag if kind == "flac" else id3(900)))
rf64("a.rf64", "a.wav", stated=False)
expected = array("nn-prep audio a.wav")
for data in *files, open("a.rf64", "rb").read():
    save("b", data)
    assert np.array_equal(array("nn-prep audio b"), expected), data[:50]
    assert np.array_equal(array("cat b | nn-prep audio"), expected), data[:50]
save("empty.wav", b"RIFF\x14\4\0\0" + unstated[8:44] + b"JUNK\xe8\3\0\0" + bytes(1000))
EOF
    run -1 nn-prep audio -o out empty.wav
    [[ $output == *'its 0 samples'* ]]
}

@test "all of an MP3 is read, whatever its header says or lacks" {
    clips a.wav:32000
    lame --quiet -t -b 128 a.wav fast.mp3
    lame --quiet -t -b 8 --resample 16 a.wav slow.mp3
    lame --quiet -V 4 a.wav stated.mp3
    numpy <<'EOF'
from samples import array, id3, noise, save
fast, slow, stated = (open(name + ".mp3", "rb").read() for name in ("fast", "slow", "stated"))
def count(data):
    save("b", data)
    return len(array("nn-prep audio b 2>>errors"))
def rows(frames):  # of 576 samples; one takes 576 bytes at 128 kbit/s, and 36 at 8
    return (frames * 576 - 240) // 160
assert count(fast[:5760] + slow) == rows(10 + len(slow) // 36)
assert count(id3(99) + bytes(50) + fast + id3(5000) + slow) == rows(2 * len(slow) // 36)
assert count(fast[100:]) == rows(len(fast) // 576 - 1)
assert count(stated) == count(stated + noise(9000).astype("u1").tobytes()) == 198
assert count(stated + stated) >= 2 * 198
at = stated.index(b"Xing") + 8
assert count(stated[:at] + (10).to_bytes(4, "big") + stated[at + 4 :]) >= 198
save("cut.mp3", stated[:-2000]), save("holed.mp3", fast[:5760] + bytes(5760) + fast[11520:])
assert len(array("nn-prep audio holed.mp3")) == rows(len(fast) // 576 - 10)
EOF
    [ ! -s errors ]
    for file in cut.mp3 holed.mp3; do
        run -0 nn-prep audio -o out $file
        [[ ${#lines[@]} == 1 && $output == *"warning: $file: is damaged or cut short"* ]]
    done
    lame --quiet --resample 32 a.wav other.mp3
    refuses 'its rate or its channels change' nn-prep audio <(cat fast.mp3 other.mp3)
}

@test "Ogg files that were joined are one recording, and one without its last page is refused" {
    clips a.wav:48000
    sox a.wav a.ogg
    [ "$(cat a.ogg a.ogg | rows | wc -l)" = 598 ]
    last=$(grep -abo OggS a.ogg | tail -n 1)
    refuses 'cut short' nn-prep audio <(head -c "${last%:*}" a.ogg)
}

@test "stereo is refused, and --channel takes one or the mean" {
    numpy <<'EOF'
from samples import noise, wav
left, right = 2 * noise(4000, 1), 2 * noise(4000, 2)
wav("stereo.wav", np.stack([left, right], 1))
wav("1.wav", left), wav("2.wav", right), wav("mix.wav", (left + right) // 2)
EOF
    refuses 'stereo.wav: has 2 channels*--channel' nn-prep audio stereo.wav
    refuses 'has no --channel 3' nn-prep audio --channel 3 stereo.wav
    for channel in 1 2 mix; do
        rows --channel $channel stereo.wav | cmp - <(rows $channel.wav)
    done
}

@test "two rates in one run are refused, and --rate resamples" {
    numpy <<'EOF'
from samples import wav
for rate in 8000, 16000, 44100:
    time = np.arange(rate) / rate
    wav(f"{rate}.wav", sum(900 * np.sin(2 * np.pi * f * time + f) for f in range(110, 3400, 130)), rate)
EOF
    refuses '8000.wav: *8000 Hz*16000 Hz in 16000.wav*--rate' nn-prep audio -o out 16000.wav 8000.wav
    refuses '--rate' nn-prep audio --skip-bad -o out 16000.wav 8000.wav
    numpy <<'EOF'
from samples import array
rows = array("nn-prep audio --rate 16000 --high-frequency 3300 16000.wav 8000.wav 44100.wav")
native, up, down = rows.reshape(3, 98, 23)[:, 2:-2]
assert abs(up - native).max() < 0.02 and abs(down - native).max() < 0.02
EOF
}

@test "399, 400, 559 and 560 samples make 0, 1, 1 and 2 frames" {
    clips set/w/399.wav:399 set/x/400.wav:400 set/y/559.wav:559 set/z/560.wav:560
    run -0 --separate-stderr stretches set
    [ "$output" = '1 x 1 y 2 z' ]
    [[ $stderr == *'warning: set/w/399.wav: left out'* ]]
    [ "$(nn-prep audio set 2>/dev/null | nn-info | value classes)" = 3 ]
    run -1 nn-prep audio -o out set/w/399.wav
    [ ! -e out ]
}

@test "digital silence gives finite values, and a NaN sample is refused" {
    numpy <<'EOF'
from samples import array, wav
wav("silence.wav", np.zeros(2000))
np.testing.assert_allclose(array("nn-prep audio silence.wav"), np.log(2.0**-23), rtol=1e-6)
assert np.isfinite(array("nn-prep audio --feature mfcc --deltas silence.wav")).all()
EOF
    sox silence.wav -e floating-point -b 32 float.wav
    { head -c -4000 float.wav && printf '\0\0\300\177' && tail -c 3996 float.wav; } >nan.wav
    refuses 'nan.wav: near 0.04 s: a sample is NaN' nn-prep audio nan.wav
}

@test "settings that cannot be met are refused" {
    clips a.wav:1000
    refuses '--bins 200 is more than an FFT of 512 points can fill' nn-prep audio --bins 200 a.wav
    refuses 'no range within the 8000 Hz' nn-prep audio --high-frequency 9000 a.wav
    fails 2 '--coefficients 13 is more than --bins 8' nn-prep audio --feature mfcc --bins 8 a.wav
    fails 2 '--states needs --labels' nn-prep audio --states 3 a.wav
    refuses 'cannot be stored as u8' nn-prep audio --dtype u8 -o out a.wav
}

@test "ESPS, HTK, TIMIT and MLF labels give the same frames, with CR LF too" {
    clips wav/a.wav:16000
    mkdir esps htk timit
    printf 'signal a\nnfields 1\n#\n 0.3125 125 sil\n 0.6125 125 aa ; x 1\n 1.0 125 sil\n' >esps/a.lab
    printf '0 3125000 sil -41.5\n3125000 6125000 aa\n6125000 6125000 sp\n6125000 10000000 sil\n' >htk/a.lab
    printf '0 5000 sil\n5000 9800 aa\n9800 16000 sil\n' >timit/a.PHN
    { printf '#!MLF!#\n"*/b.lab"\n0 9 x\n.\n"/other/a.rec"\n' && cat htk/a.lab && echo .; } >all.mlf
    for _ in LF 'CR LF'; do
        for labels in esps htk timit all.mlf; do
            [ "$(stretches --labels $labels wav)" = '30 sil 30 aa 38 sil' ]
            [ "$(stretches --labels $labels --states 3 wav)" = \
                '10 sil_1 10 sil_2 10 sil_3 10 aa_1 10 aa_2 10 aa_3 13 sil_1 13 sil_2 12 sil_3' ]
        done
        sed -i 's/$/\r/' esps/* htk/* timit/* all.mlf
    done
}

@test "labels of several words stay apart, in every format" {
    clips a.wav:16000
    mkdir esps htk timit audacity long short
    printf 'separator |\n#\n0.3125 121 dog bark | x\n1 121 dog  growl\n' >esps/a.lab
    printf '0 3125000 "dog bark" -4\n3125000 10000000 "dog growl"\n' >htk/a.lab
    printf '0 5000 dog bark\n5000 16000 dog growl -4.5\n' >timit/a.phn
    printf '0,312500\t1,000000\tdog growl\n\\\t80.0\t900.0\n0.5\t0.5\tpoint\n0.0\t0.3125\tdog bark\n' \
        >audacity/a.txt
    numpy <<'EOF'
from samples import textgrid
for form in "long", "short":
    tiers = {"bell": [(0.5, "ding")], "dogs": [(0, 0.3125, "dog bark"), (0.3125, 1, "dog growl")]}
    textgrid(form + "/a.TextGrid", tiers, short=form == "short")
EOF
    for _ in LF 'CR LF'; do
        for labels in esps htk timit audacity long short; do
            [ "$(stretches --labels $labels a.wav)" = '30 dog bark 68 dog growl' ]
        done
        sed -i 's/$/\r/' ./*/a.*
    done
}

@test "--tier chooses among a TextGrid's tiers, and --unlabelled fills gaps" {
    clips a.wav:16000
    numpy <<'EOF'
from samples import textgrid
phones = [(0, 0.3125, ""), (0.3125, 0.6125, '"a: ! 1'), (0.6125, 1, " ")]
textgrid("lab/a.TextGrid", {"words": [(0, 1, "two\nlines")], "phones": phones})
EOF
    echo 'a transcript' >lab/a.txt
    refuses "a.TextGrid: has the tiers 'words', 'phones'*--tier" nn-prep audio --labels lab a.wav
    refuses "has no --tier 'x' among" nn-prep audio --labels lab --tier x a.wav
    [ "$(stretches --labels lab --tier words a.wav)" = '98 two lines' ]
    refuses 'from 0.000 s to 0.312 s; --unlabelled' nn-prep audio --labels lab --tier phones a.wav
    nn-prep audio --labels lab --tier phones --unlabelled sil a.wav >train.nnt
    nn-dump --labels train.nnt | cut -f 1 | uniq -c | tr -s ' \n' ' ' >runs
    [[ $(cat runs) == ' 30 sil 30 '*'"a: ! 1 38 sil ' ]]
    nn-prep audio --like train.nnt --labels lab a.wav | cmp - train.nnt
    nn-prep audio --like train.nnt -o out a.wav
    fails 2 '--tier needs --labels' nn-prep audio --tier words a.wav

    sed -i '$d' lab/a.TextGrid
    refuses 'a.TextGrid: line *: cut short' nn-prep audio --labels lab --tier words a.wav
    rm lab/a.TextGrid
    refuses 'a.txt: line 1: *seconds' nn-prep audio --labels lab a.wav
    printf '0.5\t1\tb\n0\t0.6\ta\n' >lab/a.txt
    refuses "'a' and 'b' overlap at 0.500000 s" nn-prep audio --labels lab a.wav
    printf '"0"\t"1"\t"a ""b"" c"\n' >lab/a.txt
    [ "$(nn-prep audio --labels lab a.wav | nn-dump --labels | cut -f 1 | uniq)" = 'a "b" c' ]
    : >lab/a.txt
    [ "$(stretches --labels lab --unlabelled quiet a.wav)" = '98 quiet' ]
}

@test "TIMIT labels are found in folders like the audio's, and count its own samples" {
    clips timit/one/SA1.WAV:16000 timit/two/SA1.WAV:16000
    echo '0 16000 x' >timit/one/SA1.PHN
    printf '0 8000 y\n8000 16000 z\n' >timit/two/SA1.PHN
    [ "$(stretches --labels timit --rate 8000 timit)" = '98 x 49 y 49 z' ]
    printf '#!MLF!#\n"p/SA1.lab"\n0 10000000 x\n.\n"q/SA1.lab"\n0 10000000 y\n.\n' >all.mlf
    refuses "several sets of labels for 'SA1'" nn-prep audio --labels all.mlf timit
}

@test "labels that do not cover the audio are refused, but two frames of slack are fine" {
    clips a.wav:16000
    mkdir lab
    refuses 'a.wav: lab has no label file a.lab' nn-prep audio --labels lab a.wav
    for end in 0.960 1.020; do
        printf '#\n%s 1 x\n' $end >lab/a.lab
        [ "$(stretches --labels lab a.wav)" = '98 x' ]
    done
    for end in 0.950 1.030; do
        printf '#\n%s 1 x\n' $end >lab/a.lab
        refuses "a.wav: the labels end at $end s, but the audio at 1.000 s" \
            nn-prep audio --labels lab a.wav
    done
    printf '0 4000000 x\n5000000 10000000 y\n' >lab/a.lab
    refuses 'nothing is labelled from 0.400 s to 0.500 s' nn-prep audio --labels lab a.wav
    printf '0 6000000 x\n5000000 10000000 y\n' >lab/a.lab
    refuses 'lab/a.lab: line 2: *overlap' nn-prep audio --labels lab a.wav
    printf '0.0 0.5 x\n0.5 1.0 y\n' >lab/a.lab
    refuses 'lab/a.lab: line 1: *100 ns' nn-prep audio --labels lab a.wav
    printf '#!MLF!#\n"*/a.lab"\n0 10000000 x\n' >cut.mlf
    refuses 'cut.mlf: cut short' nn-prep audio --labels cut.mlf a.wav
}

@test "one unreadable file among thousands is refused, or named and counted" {
    clips a.wav:400
    echo 'not audio' >bad.wav
    awk 'BEGIN { for (i = 0; i < 2000; i++) print i == 1234 ? "bad.wav" : "a.wav" }' >list
    echo earlier >out
    refuses 'bad.wav: cannot be read as audio' nn-prep audio --list list -o out
    [ "$(cat out)" = earlier ]
    run -0 --separate-stderr nn-prep audio --list list --skip-bad -o out
    [[ ${stderr_lines[0]} == *'bad.wav: skipped: '* && ${stderr_lines[1]} == *'skipped 1 of 2000'* ]]
    [ "$(nn-info out | value items)" = 1999 ]
    run -1 nn-prep audio --skip-bad -o out bad.wav
}

@test "a list and subfolders give a clip its label" {
    clips 'set/no/b c.wav:560' set/yes/a.WAV:400 set/yes/deep/é.wav:720
    touch set/README.txt set/yes/._a.wav
    printf '\xef\xbb\xbfset/no/b c.wav\tno\r\n\r\n"set/yes/a.WAV"\t yes\t\r\nset/yes/deep/é.wav\tyes' >list
    nn-prep audio set >folders.nnt
    nn-prep audio --list list | cmp - folders.nnt
    nn-dump --format kaldi --labels folders.nnt 2>/dev/null |
        cmp - <(printf 'no/b_c no no\nyes/a yes\nyes/deep/é yes yes yes\n')
    printf 'set/yes/a.WAV\tyes\nset/no/b c.wav\n' >list
    refuses 'b c.wav: has no label' nn-prep audio --list list
    echo 'set/yes/a.WAV,yes' >list
    refuses 'list: line 1: *PATH<tab>LABEL' nn-prep audio --list list
    refuses '/dev/null: lists no files' nn-prep audio --list /dev/null
}

@test "the bytes do not depend on the number of threads" {
    clips set/a.wav:300000 set/{b..z}.wav:900
    nn-prep audio --rate 11025 --threads 1 set >one.nnt
    for threads in 2 7; do
        nn-prep audio --rate 11025 --threads $threads set | cmp - one.nnt
    done
    [ "$(nn-info one.nnt | value items)" = 26 ]
}

@test "--like repeats every setting, and takes a rate down but not up" {
    clips lab/a.wav:16000 high.wav:44100:44100 low.wav:8000:8000
    printf '#\n1 1 x\n' >lab/a.lab
    nn-prep audio --feature mfcc --bins 30 --coefficients 20 --deltas --frame-length 20.5 \
        --frame-shift 8 --low-frequency 60 --high-frequency -200 --channel mix --dtype f16 \
        --states 2 --labels lab lab/a.wav >train.nnt
    nn-prep audio --like train.nnt --labels lab lab/a.wav | cmp - train.nnt
    nn-prep audio --like train.nnt high.wav | nn-info >facts
    [ "$(value feature.sample-rate <facts) $(value answers <facts)" = '16000 none' ]
    refuses 'low.wav: the rate is 8000 Hz here, but 16000 Hz in train.nnt; --rate' \
        nn-prep audio --like train.nnt low.wav
    nn-prep audio --like train.nnt --rate 16000 -o out low.wav
    refuses "'bins' is 31 here, but 30 in train.nnt" nn-prep audio --bins 31 --like train.nnt lab/a.wav
    nn-prep audio -o low.nnt low.wav
    nn-prep audio -o high.nnt high.wav
    refuses "'sample-rate' is 8000 here, but 44100" nn-dump -o out high.nnt low.nnt
}

@test "a long recording is one item, and passes through TMPDIR" {
    numpy <<'EOF'
from samples import array, noise, wav
wav("long.wav", np.tile(noise(16000), 200))
rows = array("nn-prep audio long.wav | tee long.nnt")
assert len(rows) == 19998 and (rows[100:] == rows[:-100]).all()
EOF
    [ "$(nn-info long.nnt | value items)" = 1 ]
    TMPDIR=/nowhere refuses 'TMPDIR' nn-prep audio --skip-bad -o out long.wav
}

@test "memory does not grow with the corpus, or with a recording" {
    [ -z "$NNPIPE_SANITIZE" ] || skip "the sanitizers hold on to freed memory"
    clips a.wav:160000
    awk 'BEGIN { for (i = 0; i < 300; i++) print "a.wav" }' >list
    xargs <list sh -c 'sox "$@" long.wav' -
    for input in --list=list long.wav; do
        command time -f %M -o peak nn-prep audio --bins 80 --threads 2 $input | wc -c >size
        holds "$(cat size) > 90e6 && $(cat peak) < 30000"
    done
}

@test "festvox-ru's test files make 60,248 frames of 153 states" {
    voice=/usr/share/festival/voices/russian/msu_ru_nsh_clunits
    need $voice/wav
    nn-prep audio --bins 40 --labels $voice/lab --states 3 $voice/wav/*0.wav | nn-info >facts
    [ "$(value rows <facts) $(value items <facts) $(value classes <facts)" = '60248 63 153' ]
}

@test "other programs' WAV and SPHERE files are read, or clearly refused" {
    need "$SHARED/files/wav"
    for file in "$SHARED"/files/wav/*; do
        run nn-prep audio --channel mix --bins 3 -o out "$file"
        case $file in
        *-36bit* | *-45bit* | *-53bit* | *5S-64bit*) [[ $output == *'cannot be read as audio'* ]] ;;
        *) [[ $status == 0 || $output == *'no recording is as long as one frame' ]] ;;
        esac
    done
}
