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
