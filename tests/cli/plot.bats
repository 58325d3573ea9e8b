#!/usr/bin/env bats
# nn-plot: what it reads, and what it has gnuplot draw.

load common

make_log() {
    printf 'epoch\trate\tloss\taccuracy\tvalid_loss\tvalid_accuracy\n'
    printf '%s\t0.1\t%s\t%s\t%s\tNA\n' 1 2.5 0.25 2.75 2 1.5 0.5 2 3 0.5 0.75 1.75
}

# words SVG: each piece of text in a picture, on a line.
words() {
    numpy "$1" <<'EOF'
import xml.etree.ElementTree as tree
for text in tree.parse(sys.argv[1]).findall(".//{*}text"):
    print("".join(text.itertext()).strip())
EOF
}

@test "a trainer's log is drawn, with an accuracy only where there is one" {
    for targets in 0 1; do
        numpy <<<"import networks; networks.make_case((3,), 'f32', False, $targets, 'dense')"
        nn-train-cpu --epochs 3 --log $targets.log model.nnt data.nnt >/dev/null
        nn-plot -o $targets.svg $targets.log
    done
    [ "$(words 0.svg | grep '^[a-z]' | sort -u | xargs)" = 'accuracy epoch loss training' ]
    [ "$(words 1.svg | grep '^[a-z]' | sort -u | xargs)" = 'epoch loss training' ]
    nn-plot --format svg --column rate --column seconds --log-scale 0.log 1.log >both.svg
    [ "$(words both.svg | grep -cxE 'rate|seconds|[01].log')" = 6 ]
}

@test "the points stand where the figures say" {
    make_log | nn-plot --column loss >out
    # From the top down: validation at 1, training at 1, validation at 2 and 3, and the rest.
    [ "$(sed '/epoch/,$d' out | tr -cd AB)" = BABBAA ]
    [ "$(tail -c 1 out | wc -l)" = 1 ]

    make_log | nn-plot --column accuracy --size 400x300 -o out.png
    numpy <<'EOF'
from samples import array
[picture] = array("nn-prep image out.png")
assert picture.shape == (300, 400, 3)
y, x = np.nonzero((picture[:, :250] == [0x00, 0x72, 0xB2]).all(2))
assert len(x) > 100 and np.corrcoef(x, y)[0, 1] < -0.99
EOF
}

@test "a log that went through a spreadsheet gives the same plot" {
    make_log >clean
    nn-plot --format gnuplot clean >wanted
    { printf '\xef\xbb\xbfMy run, by epoch and loss\n\n' && tr '\ta-z' ',A-Z' <clean; } |
        sed 's/$/\r\n,,,,,\r/' >commas
    tr '\t.' ';,' <clean | sed 's/NA//; s/epoch/"Epoch"/' >semicolons
    for log in commas semicolons; do
        nn-plot --format gnuplot $log | cmp - wanted
    done
}

@test "names and titles stay text" {
    # shellcheck disable=SC2016 # nothing here is meant to expand
    names=('`touch ran`' '"; system "touch ran' "it's a_b^{c} @d \$e 5% é" '< touch ran' "x\\n&\\")
    for name in "${names[@]}"; do make_log >"$name"; done
    nn-plot --title "${names[*]}"$'\nsystem "touch ran"' -o out.svg "${names[@]}"
    [ ! -e ran ]
    words out.svg >shown
    for name in "${names[@]}" "${names[*]}"'?system "touch ran"'; do
        grep -qxF "$name" shown
    done
}

@test "what is not a log is refused, and an earlier picture stays" {
    echo earlier >out.png
    make_log >good
    printf 'a,b\n1,2\n' >table
    head -n 1 good >new
    sed s/1.5/1.5x/ good >slip
    head -c -6 good >short
    refuses 'table: not a log' nn-plot -o out.png good table
    refuses 'new: has no epoch yet' nn-plot -o out.png new
    refuses "slip: line 3: the loss '1.5x' is not a number" nn-plot -o out.png slip
    refuses 'short: line 4: has 5 cells' nn-plot -o out.png short
    refuses "no figures in a column 'los'" nn-plot -o out.png --column los good
    refuses 'cannot run gnuplot' env PATH=/nowhere "$(command -v nn-plot)" -o out.png good
    sed 's/0\.1/-1/' good >negative
    refuses 'gnuplot: ' nn-plot -o out.png --column rate --log-scale negative
    [ "$(cat out.png)" = earlier ]
    refuses 'No space left' nn-plot --format png -o /dev/full good
    fails 2 'or give --format' nn-plot -o out.jpg good
    fails 2 'is not WxH' nn-plot --size 800 good
}

make_allan() {
    printf 'source\ttau\tvariance\tdeviation\tlow\thigh\tsamples\tmissing\tflag\n'
    printf '%s\t%s\t%s\tNA\t%s\t%s\t9\t0\t%s\n' \
        maser 1 2.5e-23 1.6e-23 3.6e-23 ok 2 1 4e-24 NA NA ok \
        maser 10 1e-24 -1e-24 4e-24 ok 2 10 -2.5e-25 NA NA negative
}

@test "an Allan table gives deviations against tau, with negative estimates and intervals" {
    make_allan >table
    nn-plot table >out
    # From the top down: the maser at 1, the other at 1, the maser at 10, and the negative one.
    [ "$(sed '1,/Allan/d; /tau/,$d' out | tr -cd ABv)" = ABAv ]
    nn-plot --format gnuplot table >script
    numpy <<'EOF'
points = np.loadtxt([line for line in open("script") if line[0].isdigit()])
nan, foot = np.nan, 1e-13
wanted = [[1, 5e-12, nan, 4e-12, 6e-12], [10, 1e-12, nan, foot, 2e-12],
          [1, 2e-12, nan, nan, nan], [10, nan, 5e-13, nan, nan]]
np.testing.assert_allclose(points, wanted)
EOF
    [ "$(grep -c yerrorbars script)" = 1 ]
    { printf '\xef\xbb\xbfClocks\n\n' && tr '\t.' ';,' <table | sed '1s/.*/\U&/; s/$/\r/'; } |
        nn-plot --format gnuplot | cmp - script

    # shellcheck disable=SC2016 # nothing here is meant to expand
    name='`touch ran` a_b'
    sed "s/^maser/$name/" table >other
    nn-plot --title Clocks -o out.svg table other
    [ ! -e ran ]
    [ "$(words out.svg | grep -cxE "Clocks|table: 2|other: $name|negative estimate")" = 4 ]
}

@test "what nn-hat writes is drawn, and a table that cannot be is refused" {
    numpy <<<'import hat; hat.save("x", np.random.default_rng(1).normal(size=(400, 3)))'
    nn-hat --allan --tau0 1 --taus all --bootstrap 100 --names p,q,r -o table x.nnt
    nn-plot -o out.svg table
    [ "$(words out.svg | grep -cxE '[pqr]|tau \(s\)|Allan deviation')" = 5 ]
    grep -q 'polygon.*fill-opacity' out.svg

    nn-hat --allan --tau0 1 --names '"p,5" q,r\t' x.nnt | nn-plot -o out.svg
    [ "$(words out.svg | grep -cxF -e '"p' -e '5" q' -e 'r\t')" = 3 ]

    make_log >log
    nn-hat -o pooled x.nnt
    printf 'source,tau,variance\na,1,0\n' >zero
    refuses 'cannot share a plot' nn-plot table log
    refuses 'pooled: not a log, nor a table from nn-hat --allan' nn-plot pooled
    refuses 'zero: has no variance but 0' nn-plot zero
    fails 2 '--column is for logs' nn-plot --column loss table
}
