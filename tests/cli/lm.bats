#!/usr/bin/env bats
# nn-lm: its models against a second implementation, tuning, ARPA files, and text as people save it.
# shellcheck disable=SC2154 # bats sets stderr

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$PYTHON" -c 'import ngrams; ngrams.write_texts(train=3000, valid=800, test=800, short=60)'
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{train,valid,test,short} .
}

# python ARGUMENT...: runs the Python on standard input, with all of ngrams.py.
python() {
    { echo 'import sys; from ngrams import *'; cat; } | "$PYTHON" - "$@"
}

@test "a bigram model worked by hand" {
    printf 'a b\na a b\n' >train
    echo 'b a z a' >./test
    nn-lm --order 2 --smoothing absolute --discounts 0.5,0.25 train test >figures
    # Unigrams: a 3, b 2, </s> 2, and each of them and <unk> gets 1.5 / 4 back.
    a='(2.875 / 7)' other='(1.875 / 7)'
    product="($other / 8) * ($a / 8) * $a * ($other / 6)"
    holds "($(value perplexity <figures) - ($product) ^ (-1 / 4)) ^ 2 < 1e-24"
    printf '%s\t%s\n' sentences 1 words 4 unknown_words 1 vocabulary 2 discounts 0.5,0.25 |
        diff - <(tail -n +2 figures)
}

@test "each smoothing and order agrees with a second implementation, and so does its ARPA file" {
    echo 'novel w0 w1 novel w0 w1 w0 novel' >>short
    for smoothing in linear absolute kneser-ney; do
        for order in 1 2 3 4; do
            nn-lm --order $order --smoothing $smoothing --arpa $smoothing$order.arpa train short \
                >$smoothing$order 2>>warnings
        done
    done
    diff /dev/null warnings
    python <<'EOF'
for smoothing in "linear", "absolute", "kneser-ney":
    for order in 1, 2, 3, 4:
        ours = float(Path(f"{smoothing}{order}").read_text().split()[1])
        assert math.isclose(ours, perplexity(Model("train", order, smoothing), "short"))
        arpa = Arpa(f"{smoothing}{order}.arpa")
        assert math.isclose(ours, perplexity(arpa, "short"), rel_tol=1e-6)
        assert arpa.largest_error_of_a_sum() < 1e-6
EOF
    [ "$(value unknown_words <linear1)" = 3 ]
}

@test "tuning helps on other text, and its result can be given back" {
    for smoothing in linear absolute kneser-ney; do
        key=discounts
        [ $smoothing != linear ] || key=weights
        nn-lm --smoothing $smoothing --tune valid --arpa tuned.arpa train test >tuned
        plain=$(nn-lm --smoothing $smoothing train test | value perplexity)
        holds "$(value perplexity <tuned) < $plain"

        given=(--smoothing "$smoothing" "--$key" "$(value $key <tuned)")
        nn-lm "${given[@]}" --arpa given.arpa train test | diff - <(grep -v ^valid_ tuned)
        cmp tuned.arpa given.arpa
        [ "$(nn-lm "${given[@]}" train valid | value perplexity)" = \
            "$(value valid_perplexity <tuned)" ]
    done
}

@test "tuning finds the minimum that a grid finds" {
    best=$(nn-lm --order 2 --smoothing linear --tune valid train test | value valid_perplexity)
    for weights in 0.{7,8,9,99},0.{1,2,3,4,5}; do
        nn-lm --order 2 --smoothing linear --weights "$weights" train valid | value perplexity
    done | sort -g >grid
    holds "$best <= $(head -n 1 grid) && $best > 0.99 * $(head -n 1 grid)"
}

@test "tuning depends on the seed and not on threads, and starts from the values in hand" {
    nn-lm --tune short --threads 1 train test >one
    nn-lm --tune short --threads 3 train test | cmp - one
    [ "$(nn-lm --tune short --seed 2 train test)" != "$(cat one)" ]
    start=0.5:1:2,0.6:1:2,0.7:1:2
    nn-lm --tune short --evaluations 1 --discounts $start train test >first
    [ "$(value discounts <first)" = $start ]

    # Nothing here has two known words before it, so trigrams have no bearing.
    echo 'new w1 new w2 new' >sparse
    [[ $(nn-lm --smoothing linear --tune sparse train test 2>/dev/null | value weights) == *,0.5 ]]
}

@test "text as people save it gives the clean text's figures and model" {
    sed 's/w1 /voilà /g; s/w2$/語/' short >clean
    nn-lm --smoothing linear --arpa clean.arpa clean clean >expected
    sed 's/$/\r/' clean >form.crlf
    tr '\n' '\r' <clean >form.cr
    sed '1s/^/\xef\xbb\xbf/; 9s/^/\xef\xbb\xbf/' clean >form.marks
    sed 's/^/\n \t\n/' clean >form.blank-lines
    sed 's/ /\t  /g; s/.*/ & /' clean >form.blanks
    sed 's/ /\xc2\xa0/; s/ /\xe3\x80\x80/; s/ /\xe2\x80\x89/' clean >form.wide-blanks
    head -c -1 clean >form.unended
    sed 's,.*,<s> & </s>,' clean >form.markers
    sed 's,.*,<S> & </S>,' clean | tr '\n' ' ' >form.one-line
    sed 's,$, </s>\n<s> </s>,' clean >form.ends
    { head -n 7 clean | gzip && tail -n +8 clean | gzip; } >form.gzip
    for form in form.*; do
        nn-lm --smoothing linear --arpa other.arpa "$form" clean 2>&1 | diff expected -
        cmp clean.arpa other.arpa
        nn-lm --smoothing linear clean - < <(cat "$form") 2>&1 | diff expected -
    done
}

@test "a line may be of any length, and a word may not" {
    seq 300000 | tr '\n' ' ' >long
    nn-lm --smoothing linear long long >figures
    [ "$(value sentences <figures) $(value words <figures)" = '1 300000' ]
    [ "$(value vocabulary <figures) $(value unknown_words <figures)" = '300000 0' ]

    word=$(printf %4096s '' | tr ' ' x)
    for _ in {1..10}; do printf '%s ' "$word"; done >widest
    nn-lm --order 10 --smoothing linear --arpa widest.arpa widest
    holds "$(wc -L <widest.arpa) > 40960"
    printf 'a\r\n\r\nb\rx%s\n' "$word" >wider
    refuses 'wider: line 4 has a word past the limit of 4096 bytes' nn-lm wider test
}

@test "<unk> is a word where the training text has it, and unknown where it has not" {
    echo 'w0 <unk> w1 novel w0 w1' >mixed
    [ "$(nn-lm train mixed | value unknown_words)" = 2 ]
    sed -i 's/w5 /<unk> /g' train
    nn-lm train mixed >figures
    [ "$(value unknown_words <figures)" = 1 ]
    sed 's/<unk>/<UNK>/g' train | nn-lm - mixed | diff figures -
    python "$(value perplexity <figures)" <<'EOF'
assert math.isclose(float(sys.argv[1]), perplexity(Model("train", 3, "kneser-ney"), "mixed"))
EOF
}

@test "texts too small or too even for the estimates get stock discounts, and a warning" {
    echo a >word
    for _ in 1 2 3 4 5 6; do echo 'a b c'; done >even
    # Many words of count 3 and one of count 2 make the second discount negative.
    echo a b b {c,d,e,f,g,h}{,,} i i i i >negative
    stock=0.5:1:1.5
    for text in word even; do
        run -0 --separate-stderr nn-lm --order 5 --arpa $text.arpa $text negative
        [[ $stderr == *'stock values'* ]]
        [ "$(value discounts <<<"$output")" = $stock,$stock,$stock,$stock,$stock ]
    done
    run -0 --separate-stderr nn-lm --order 1 --arpa negative.arpa negative
    [[ $stderr == *'discounts of 1-grams'* && $(value discounts <<<"$output") == "$stock" ]]
    nn-lm --order 10 --tune even --arpa tuned.arpa word
    python ./*.arpa <<'EOF'
assert max(Arpa(path).largest_error_of_a_sum() for path in sys.argv[1:]) < 1e-6
EOF
}

@test "what would mislead draws a warning" {
    tr w W <./test >upper
    printf 'w0 w1\nw0 caf\xe9 th\xe9 w1\n' >latin
    [[ $(nn-lm train upper 2>&1) == *'upper: '*' words are unknown'* ]]
    [ "$(nn-lm train latin 2>&1 | grep 'is not UTF-8' | cut -d ' ' -f 3-5)" = 'latin: line 2' ]
    [[ $(nn-lm --tune short train ./short 2>&1) == *'tuning on the test text'* ]]
    [[ $(nn-lm --tune short short test 2>&1) == *'tuning on the training text'* ]]
}

@test "an ARPA file may be gzipped, or go down a pipe" {
    nn-lm --arpa model.arpa train >figures
    [ "$(cut -f 1 figures | xargs)" = 'vocabulary discounts' ]
    nn-lm --arpa model.arpa.gz train
    gzip -dc model.arpa.gz | cmp - model.arpa
    nn-lm --arpa - -o again train | cmp - model.arpa
    cmp figures again
    refuses '/dev/full: No space left' nn-lm --arpa /dev/full train test
    refuses '/dev/full: No space left' nn-lm --smoothing linear --arpa /dev/full - <<<'a b'
    refuses 'model.arpa: is an ARPA model' nn-lm model.arpa test
}

@test "bad texts are refused by name, and earlier results stay" {
    : >empty
    printf '\n <s> </s>\r\n' >blank
    iconv -t UTF-16 short >wide
    gzip -c train >cut.gz
    truncate -s 3000 cut.gz
    mkdir folder
    echo old | tee model.arpa >figures
    while read -r text cause; do
        refuses "$text: $cause" nn-lm --arpa model.arpa -o figures "$text" test
        refuses "$text: $cause" nn-lm --arpa model.arpa -o figures train "$text"
        refuses "$text: $cause" nn-lm --arpa model.arpa -o figures --tune "$text" train test
    done <<'EOF'
empty holds no words
blank holds no words
wide line 1 holds a zero byte
cut.gz the gzip data is cut short
folder cannot read
absent cannot open
EOF
    [ "$(cat model.arpa figures | xargs)" = 'old old' ]
    [ -z "$(find . -name '.?*')" ]
    refuses 'zero byte' nn-lm "$(command -v nn-lm)" test
    printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR' >image.png
    refuses 'zero byte' nn-lm train image.png
}

@test "mistakes in the command line" {
    fails 2 'give a TEST' nn-lm train
    fails 2 '--order' nn-lm --order 11 train test
    fails 2 'cannot hold two texts' nn-lm --tune - train -
    fails 2 'train: is an input' nn-lm --arpa train train test
    fails 2 'test: is an input' nn-lm -o ./test train test
    fails 2 'cannot both be written' nn-lm --arpa - train test
    fails 2 'needs --tune' nn-lm --evaluations 5 train test
    fails 2 'needs --smoothing linear' nn-lm --weights 0.5,0.5,0.5 train test
    fails 2 'takes --weights' nn-lm --smoothing linear --discounts 0.5,0.5,0.5 train test
    fails 2 'needs D1:D2:D3' nn-lm --order 1 --discounts 0.5,0.5,0.5 train test
    for list in 0.5,0.5 0.5,0.5,0.5,0.5 0.5,,0.5 0.5,0.5,0.5x ''; do
        fails 2 'needs a number for each' nn-lm --smoothing absolute --discounts "$list" train test
    done
    fails 2 "'2.5' is not from 1e-06 to 2" nn-lm --order 1 --discounts 1:2.5:3 train test
    fails 2 "'nan' is not from" nn-lm --order 1 --discounts nan:1:1 train test
    fails 2 "'1' is not from 0 to 0.999999" nn-lm --smoothing linear --weights 1,0,0 train test
}
