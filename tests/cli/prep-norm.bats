#!/usr/bin/env bats
# nn-prep norm: each method, saved statistics, single items, and mixing up what was scaled how.

load common

norm() {
    nn-prep norm "$@" | nn-dump | xargs
}

@test "each method agrees with numpy, over more rows than stay in memory" {
    numpy <<'EOF'
from samples import array
x = np.random.default_rng(1).normal([5, -300, 0], [1, 20, 1e-3], (70000, 3))
y = np.random.default_rng(2).normal(size=(70000, 2))
np.save("x.npy", x), np.save("y.npy", y)
for method, expected in [("standard", (x - x.mean(0)) / x.std(0)), ("center", x - x.mean(0)),
                         ("minmax", (x - x.min(0)) / np.ptp(x, 0))]:
    command = f"nn-prep npy --dtype f64 x.npy y.npy | nn-prep norm --method {method}"
    np.testing.assert_allclose(array(command), expected, atol=1e-9)
assert (array(command, "--labels") == y).all()
EOF
}

@test "a constant column, or a single row, gets scale 1" {
    printf '0.1,1\n0.1,3\n0.1,2\n' | nn-prep table --columns 1 >constant.nnt
    printf '7,-2\n' | nn-prep table >single.nnt
    for method in standard minmax; do
        [ "$(norm --method $method --save a constant.nnt)" = '0 0 0' ]
        [ "$(norm --method $method --save b single.nnt)" = '0 0' ]
        numpy <<'EOF'
for path in "a", "b":
    [(meta, parts)] = nnt.read(path)
    assert meta["kind"] == "statistics" and (parts["scale"] == 1).all()
assert parts["offset"].tolist() == [7, -2]
EOF
    done
}

@test "a small spread about a huge mean is not lost" {
    printf '1000000000001\n1000000000003\n%.0s' {1..5000} | nn-prep table --dtype f64 >data.nnt
    [ "$(nn-prep norm data.nnt | nn-dump | sort -u | xargs)" = '-1 1' ]
}

@test "an image is scaled by channel, over all images or over itself" {
    numpy <<'EOF'
from samples import array
x = np.random.default_rng(3).integers(0, 256, (6, 4, 5, 3), "u1")
np.save("x.npy", x), np.save("y.npy", np.arange(6))
for option, axes in ("", (0, 1, 2)), ("--per-item", (1, 2)):
    command = "nn-prep npy x.npy y.npy | nn-prep norm " + option
    expected = (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)
    np.testing.assert_allclose(array(command), expected, atol=1e-6)
    assert array(command, "--labels").tolist() == list(range(6))
EOF
}

@test "--per-item scales each utterance by itself, and keeps names and labels" {
    printf 'u [\n1 5\n3 5 ]\nlong-name [\n10 0\n30 8 ]\n' >feats
    printf 'u 0 1\nlong-name 2 2\n' >labels
    nn-prep kaldi feats labels >data.nnt
    [ "$(norm --per-item data.nnt)" = '-1 0 1 0 -1 -1 1 1' ]
    nn-prep norm --per-item data.nnt | nn-dump --format kaldi --labels | cmp - labels
    nn-prep norm data.nnt | nn-dump --format kaldi --labels | cmp - labels
    refuses 'would make these rows all 0' nn-prep norm --per-item <(echo 1,2 | nn-prep table)
}

@test "saved statistics apply to other data, and data scaled otherwise is kept apart" {
    printf 'a\n1\n3\n' | nn-prep table >train.nnt
    printf 'a\n2\n6\n' | nn-prep table >test.nnt
    nn-prep norm --save stats -o scaled.nnt train.nnt
    nn-prep norm --load stats train.nnt | cmp - scaled.nnt
    [ "$(nn-dump scaled.nnt <(nn-prep norm --load stats test.nnt) | xargs)" = '-1 1 0 4' ]
    refuses "'norm' is absent here" nn-dump -o out scaled.nnt test.nnt
    refuses "'norm' is standard * here, but standard" nn-dump -o out scaled.nnt <(nn-prep norm test.nnt)
    refuses "stats: the setting 'norm'" nn-prep norm --load stats scaled.nnt
    refuses "stats: the setting 'column.1'" nn-prep norm --load stats <(printf 'b\n1\n' | nn-prep table)
    refuses 'holds data, not statistics' nn-prep norm --load train.nnt test.nnt
    fails 2 'cannot both be written' nn-prep norm --save - train.nnt
    fails 2 'train.nnt: is an input, which --save' nn-prep norm --save ./train.nnt train.nnt
}

@test "--like repeats a chain of steps, one at a time" {
    printf 'u [\n1\n3 ]\nv [\n0\n8 ]\n' >feats
    nn-prep kaldi feats | nn-prep norm --per-item --method center |
        nn-prep norm --method minmax --save stats >train.nnt
    nn-prep kaldi --like train.nnt feats | nn-prep norm --like train.nnt >centred.nnt
    nn-prep norm --like train.nnt --load stats centred.nnt | cmp - train.nnt
    refuses 'train.nnt: *--load' nn-prep norm --like train.nnt centred.nnt
    refuses "'norm' is standard per-item here" \
        nn-prep norm --like train.nnt --method standard <(nn-prep kaldi feats)
}

@test "a failed run leaves earlier statistics alone" {
    echo earlier >stats
    refuses 'cut short' nn-prep norm --save stats <(echo 1,2 | nn-prep table | head -c -64)
    [ "$(cat stats)" = earlier ]
    echo 1,2 | nn-prep table >data.nnt
    refuses 'No space left' nn-prep norm --save stats -o /dev/full data.nnt
    [ "$(cat stats)" = earlier ]
}
