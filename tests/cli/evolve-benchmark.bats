#!/usr/bin/env bats
# nn-evolve on the CEC 2013 functions, on CPU threads.
# shellcheck disable=SC2154 # bats sets stderr

load common

CEC=$SHARED/cec2013

# median_error FUNCTION OPTION...
median_error() {
    nn-evolve --cec2013 "$@" --dim 10 --cec-data "$CEC" --runs 5 | sed 1d | cut -f 2 | sort -g |
        awk -v f="$1" 'NR == 3 { print $1 - 100 * (f - 14 - (f < 15)) }'
}

# pygmo FUNCTION COLUMN: of its errors, where 2 is the median and 4 the greatest.
pygmo() {
    awk -v f="$1" -v column="$2" '$1 == f { print $column }' "$CEC/jde_D10.tsv"
}

@test "all 28 functions have the organisers' values" {
    need "$CEC"
    numpy "$CEC" <<'EOF'
import io, subprocess
folder = sys.argv[1]
rows = [line.split() for name in ("official", "components") for line in open(f"{folder}/values_{name}.tsv")]
shifts = np.loadtxt(f"{folder}/shift_data.txt").ravel()
for dim in 10, 30, 50:
    points = np.vstack([np.loadtxt(f"{folder}/points_D{dim}.txt"), shifts[: 5 * dim].reshape(5, dim) + 1])
    for function in range(1, 29):
        wanted = [float(row[-1]) for row in rows if row[:2] == [str(function), str(dim)]]
        np.savetxt("points", points[: len(wanted)])
        found = subprocess.check_output(
            ["nn-evolve", f"--cec2013={function}", f"--dim={dim}", f"--cec-data={folder}", "--at=points"])
        assert len(wanted) >= 4
        np.testing.assert_allclose(np.loadtxt(io.BytesIO(found)), wanted, 1e-9, err_msg=f"F{function} D{dim}")
EOF
}

@test "jDE does as well as pygmo's, and L-SHADE better" {
    need "$CEC"
    for function in 11 12 19; do
        holds "$(median_error $function --algorithm jde) <= $(pygmo $function 4) + 1e-8"
    done
    for function in 12 18; do
        holds "$(median_error $function --algorithm lshade) < 0.6 * $(pygmo $function 2)"
    done
}

@test "without the data it says so, and the seed decides the function" {
    run -0 --separate-stderr nn-evolve --cec2013 2 --dim 3 --algorithm de
    [[ $stderr == *'warning: without --cec-data'* ]]
    [ "${lines[0]}" = $'run\tbest\tevaluations\tx1\tx2\tx3' ]
    [ "$(cut -f 1-3 <<<"${lines[1]}")" = $'1\t-1300\t30000' ]
    cut -f 4- <<<"${lines[1]}" >optimum
    [ "$(nn-evolve --cec2013 2 --dim 3 --at optimum)" = -1300 ]
    holds "$(nn-evolve --cec2013 2 --dim 3 --at optimum --seed 2) > -1299"
}

@test "a run does not depend on the threads, or on the runs beside it" {
    for algorithm in de jde lshade; do
        set -- nn-evolve --cec2013 28 --dim 7 --evaluations 1003 --algorithm $algorithm
        "$@" --runs 3 --threads 1 >wanted
        "$@" --runs 3 --threads 2 | cmp - wanted
        "$@" --runs 2 --threads 4 | cmp - <(head -n 3 wanted)
    done
}

@test "points are read as people save them, or refused by line" {
    set -- nn-evolve --cec2013 12 --dim 2 --at
    printf '1.5 -2\n3 4e1\n' | "$@" - >wanted
    for text in '\xef\xbb\xbf1.5,-2\r\n\r\n3, 40' '# title\n1,5;-2\n3;40\n' '1.5\t-2\n"3"\t"40"\n'; do
        printf '%b' "$text" | "$@" - | cmp - wanted
    done
    printf '1 2\n1 2 3\n' >points
    refuses 'points: line 2: has 3 numbers, not 2' "$@" points
    printf '1 nan\n' >points
    refuses "points: line 1: 'nan' is not a number" "$@" points
    printf '1 1e300\n' >points
    refuses 'point 1: *overflows' "$@" points
    refuses 'has no numbers' "$@" /dev/null
}

@test "data that is missing, short or of another dimension is refused" {
    set -- nn-evolve --cec2013 2 --dim 2 --cec-data .
    refuses 'shift_data.txt: No such file' "$@"
    seq 9 >shift_data.txt
    refuses 'has 9 numbers, and 10 are needed' "$@"
    seq 10 >shift_data.txt
    refuses 'M_D2.txt: No such file' "$@"
    seq 40 >M_D2.txt
    refuses 'does not hold rotations of dimension 2' "$@"
}

@test "options that do not go together are usage errors" {
    fails 2 'give one of' nn-evolve
    fails 2 'needs --dim' nn-evolve --cec2013 1
    fails 2 'from 1 to 28' nn-evolve --cec2013 29 --dim 2
    fails 2 'are for a command' nn-evolve --cec2013 1 --dim 2 --journal journal
    fails 2 'are for --kernel or a command' nn-evolve --cec2013 1 --dim 2 --param x=0:1
    fails 2 'may be at most' nn-evolve --cec2013 1 --dim 100 --runs 1000 --population 1000
}
