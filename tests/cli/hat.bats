#!/usr/bin/env bats
# nn-hat: pooled variances, collocation, maps and intervals, and what is refused.
# shellcheck disable=SC2154 # bats sets stderr

load common

# rows TEXT [OPTION]...: a table as a data set.
rows() {
    printf '%b' "$1" | nn-prep table --dtype f64 --missing keep "${@:2}"
}

@test "the winds give the expected hat and collocation" {
    need "$SHARED/hat/knmi_wind_u.txt"
    nn-prep table --dtype f64 -o winds.nnt "$SHARED/hat/knmi_wind_u.txt"
    numpy "$SHARED/hat/knmi_expected.tsv" <<'EOF'
from hat import *
wanted = np.loadtxt(sys.argv[1], skiprows=1, usecols=(1, 2))
close(table("nn-hat <winds.nnt")["variance"], wanted[:, 0], 1e-10)
close(table("nn-hat --collocation <winds.nnt")["variance"], wanted[:, 1], 1e-10)
EOF
}

@test "a table keeps its names, and a negative estimate its sign" {
    # The variances of a-b, a-c and b-c are 1, 1 and 4.
    rows 'day,a,b b,c\n1,0,1,-1\n2,5,5,5\n3,0,-1,1\n4,,,7\n' --id day >small.nnt
    run -0 --separate-stderr nn-hat small.nnt
    [ "${lines[0]}" = $'source\tvariance\tdeviation\tsamples\tmissing\tflag' ]
    [ "${lines[1]}" = $'a\t-1\tNA\t3\t1\tnegative' ]
    [ "${lines[2]}" = $'b b\t2\t1.4142135623730951\t3\t1\tok' ]
    [[ ${#lines[@]} = 4 && $stderr = *'1 of 3 estimates is negative'* ]]
    [ "$(nn-hat --pairs --names x,y,z small.nnt | cut -f 1,2 | tail -n 3 | tr '\t\n' :,)" = \
        'x - y:1,x - z:1,y - z:4,' ]
}

@test "known variances come back, for any number of sources, offset or reference" {
    numpy <<'EOF'
from hat import *
rng, known = np.random.default_rng(1), np.array([1, 2, 0.5, 3, 1.5])
noise = rng.normal(size=(150001, 5)) * known**0.5
values = noise + 10 * rng.normal(size=(len(noise), 1))
def run(values, options=""):
    np.save("x.npy", values)
    return table(f"nn-prep npy --dtype f64 x.npy | nn-hat {options}")["variance"]
for count in 3, 4, 5:
    found = run(values[:, :count])
    close(found, solve(values.T[:count], variance))
    close(found, known[:count], 0.03)
close(run(values + 1e9), found, 1e-7)
close(run(values + [1e9, 0, -1e9, 3, 1e6]), found, 1e-7)
for sign in 1, -1:
    close(run(sign * (values[:, 1:] - values[:, :1]), "--reference first"), found)
EOF
}

@test "gaps are left out pair by pair, and counted" {
    numpy <<'EOF'
from hat import *
rng = np.random.default_rng(2)
values = rng.normal(size=(3000, 4)) + [1e9, 0, 5, 0]
values[rng.random(values.shape) < [0.1, 0.3, 0, 0.05]] = np.nan
values[:700, 0] = np.nan
save("x", values)
found, there = table("nn-hat x.nnt"), 1 - np.isnan(values)
close(found["variance"], solve(values.T, variance), 1e-6)
assert (found["samples"] == (there.T @ there).min(1)).all()
assert (found["samples"] + found["missing"] == 3000).all()
EOF
}

@test "collocation finds each source's gain and error, from whole rows" {
    numpy <<'EOF'
from hat import *
rng, gains = np.random.default_rng(3), np.array([1, 100, -0.5])
values = (3 * rng.normal(size=(20000, 1)) + rng.normal(size=(20000, 3))) * gains + [1e9, 0, 7]
values[rng.random(values.shape) < 0.1] = np.nan
save("x", values)
found, whole = table("nn-hat --collocation x.nnt"), values[~np.isnan(values).any(1)]
close(found["variance"], collocate(*whole.T), 1e-6)
close(found["variance"], gains**2, 0.06)
close(found["gain"], gains, 0.02)
assert (found["samples"] == len(whole)).all()
EOF
}

@test "data sets of any type give a map, or are pooled, alike on any number of threads" {
    numpy <<'EOF'
from hat import *
from samples import array
rng, shape = np.random.default_rng(4), (700, 9, 31, 2)
known = rng.uniform(20, 60, (3, 1, *shape[1:]))
grids = 128 + 5 * rng.normal(size=shape) + rng.normal(size=(3, *shape)) * known**0.5
grids = [grids[0].astype("u1"), grids[1].astype("f4"), grids[2] + 1e9]
for name, grid, kind in zip("abc", grids, ["u8", "f32", "f64"]):
    np.save("x.npy", grid)
    shell(f"nn-prep npy --dtype {kind} -o {name} x.npy")
flat = [grid.reshape(700, -1).astype(float) for grid in grids]
found = array("cat b | nn-hat --map a - c")
close(found, solve(flat, lambda values: variance(values, 0)).reshape(3, *shape[1:]), 1e-6)
assert np.corrcoef(found.ravel(), known.ravel())[0, 1] > 0.9
pooled = table("nn-hat a b c")
close(pooled["variance"], solve(flat, variance), 1e-6)
assert pooled["source"] == list("abc") and (pooled["samples"] == flat[0].size).all()
found = array("nn-hat --map --collocation a b c")
close(found[:, 0, 0, 1], collocate(*[each[:, 1] for each in flat]), 1e-6)
EOF
    for options in --map '' '--bootstrap 200'; do
        for threads in 1 5; do
            # shellcheck disable=SC2086 # the options are words
            nn-hat $options --threads $threads -o $threads a b c
        done
        cmp 1 5
    done
    nn-hat --map -o map.nnt a b c
    numpy <<<'[(_, map)] = nnt.read("map.nnt"); assert map["names"].tobytes() == b"a\0b\0c\0"'
}

@test "a map counts its gaps, and is NaN where they leave too little" {
    numpy <<'EOF'
from hat import *
from samples import array
rng = np.random.default_rng(5)
grids = rng.normal(size=(3, 50, 6))
grids[:, 3:][rng.random((3, 47, 6)) < 0.2] = np.nan
grids[1, 2:, 5] = np.nan
for name, grid in zip("abc", grids):
    save(name, grid)
found = array("nn-hat --map --counts counts.nnt a.nnt b.nnt c.nnt")
close(found[:, :5], solve(grids[:, :, :5], lambda values: variance(values, 0)))
assert np.isnan(found[:, 5]).all()
there = 1 - np.isnan(grids)
assert (array("cat counts.nnt") == np.einsum("ire,jre->ije", there, there).min(1)).all()
EOF
    run -0 nn-hat --map -o map.nnt a.nnt b.nnt c.nnt
    [[ $output = *'left out '*' of 900 differences'*'3 of 18 estimates cannot be made'* ]]
}

@test "a map's memory does not grow with its rows" {
    [ -z "${NNPIPE_SANITIZE:-}" ] || skip "the sanitizers need more memory than this allows"
    numpy <<<'np.save("x.npy", np.random.default_rng(6).integers(0, 255, (500, 2000), "u1"))'
    nn-prep npy -o x.nnt x.npy
    long() { for _ in $(seq 50); do cat x.nnt; done; }
    # 150 MB pass through, which as doubles would be 1.2 GB.
    (ulimit -v 60000 && nn-hat --threads 1 --map -o map.nnt --counts n.nnt <(long) <(long) <(long))
    [ "$(nn-dump n.nnt | cut -f 1 | xargs)" = '25000 25000 25000' ]
}

@test "intervals follow the seed, the confidence and the correlation of the rows" {
    numpy <<'EOF'
from hat import *
values = np.random.default_rng(7).normal(size=(4000, 3))
save("white", values + [1e9, 0, 0])
save("slow", values[:400].repeat(10, 0))
def width(options):
    found = table(f"nn-hat --bootstrap 2000 {options}")
    assert (found["low"] < found["variance"]).all() and (found["variance"] < found["high"]).all()
    return found["high"] - found["low"]
def expected(rows, reach):
    """Among three equal sources, an estimate from n normal rows has a variance of 5 / n."""
    return np.full(3, 2 * reach * (5 / rows) ** 0.5)
close(width("white.nnt --block 1"), expected(4000, 1.960), 0.1)
close(width("white.nnt --block 1 --confidence 0.5"), expected(4000, 0.674), 0.1)
close(width("slow.nnt"), expected(400, 1.960), 0.25)
assert (width("white.nnt") == width("white.nnt --seed 1")).all()
assert (width("white.nnt") != width("white.nnt --seed 2")).all()
EOF
}

@test "likely slips draw a warning, and sound data none" {
    awk 'BEGIN { print "t,a,b,c"; for (i = 0; i < 50; i++)
        printf "%d,%.3f,%.3f,%.3f\n", 5 * i, 1e7 + sin(i * i), 1e7 + sin(i * 7), cos(2 * i)
    }' >x.csv
    said() {
        nn-prep table x.csv "$@" | nn-hat -o out 2>&1
    }
    [[ $(said --dtype f64) = *"'t' looks like epochs"* ]]
    [[ $(said --id t) = *"'a' was rounded to f32"* ]]
    [[ $(said --dtype f64 --id t --missing mean) = *'filled in counts as an error'* ]]
    [ -z "$(said --dtype f64 --id t)" ]

    rows 'id,v\np,1\nq,2\nr,4\n' --id id >a
    rows 'id,v\np,1\nr,4\nq,2\n' --id id >b
    run -0 --separate-stderr nn-hat --pairs a b
    [[ $stderr = *'b: its items are not named as those of a'* ]]
}

@test "what cannot be estimated is refused, and an earlier result stays" {
    echo earlier >out
    rows 'x,y\n1,2\n4,3\n5,7\n' >a
    rows 'x,y\n1,2\n4,3\n5,7\n0,0\n' >long
    rows 'y,x\n1,2\n4,3\n5,7\n' >swapped
    rows 'x\n1\n4\n5\n' >narrow
    rows 'x,y,z\n1,2,3\n4,3,1\n' >short
    rows 'x,y,z\n1,2,3\n4,,1\n,1,1\n3,0,1\n' >gaps
    rows 'x,y,z\n1,2,3\n4,3,3\n5,7,3\n' >flat
    rows 'x,y,z\n1,2,3\n4,3,1e200\n5,7,3\n' >huge
    rows 'x,y,z\n1,2,p\n4,3,q\n5,7,p\n' >words
    rows "$(seq -s , 101)\n" --header no >many
    cp a b
    head -c -10 a >part
    refuses 'a: needs at least three sources, but has 2' nn-hat -o out a
    refuses 'needs at least three sources, but has 2' nn-hat -o out a b
    refuses 'a: ends after 3 rows, but long has more' nn-hat -o out a long b
    refuses 'narrow: rows have the shape 1 here, but 2 in a' nn-hat -o out a b narrow
    refuses "swapped: column 1 is 'y' here, but 'x' in a" nn-hat -o out a b swapped
    refuses 'part: cut short' nn-hat --map -o out a part b
    refuses "two sources are named 'a'" nn-hat -o out a b a
    refuses 'short: too few rows: it has 2, and needs 3' nn-hat -o out short
    refuses "'x' and 'y' have 2 samples in common" nn-hat -o out gaps
    refuses 'the three sources have 2 samples in common' nn-hat -o out --collocation gaps
    refuses 'too few rows for a bootstrap' nn-hat -o out --bootstrap 100 flat
    refuses "collocation has no answer for 'x'" nn-hat -o out --collocation flat
    refuses 'exactly three sources, not 2' nn-hat -o out --collocation a
    refuses 'huge: row 2: value 3 is 1e+200' nn-hat -o out huge
    refuses "words: the column 'z' holds text" nn-hat -o out words
    refuses '101 sources are past the limit' nn-hat -o out many
    CUDA_VISIBLE_DEVICES='' refuses 'no usable GPU' nn-hat -o out --device cuda flat
    fails 2 '--names gives 2, but there are 3 columns' nn-hat -o out --names p,q flat
    fails 2 '--map needs a data set for each' nn-hat -o out --map flat
    fails 2 'need --bootstrap' nn-hat -o out --seed 2 flat
    fails 2 '--collocation does not go with' nn-hat -o out --collocation --reference r a
    fails 2 'cannot both be written' nn-hat -o out --counts out --map a b long
    [ "$(cat out)" = earlier ]
    refuses 'No space left' nn-hat --pairs -o /dev/full flat
}
