#!/usr/bin/env bats
# nn-hat --allan: clocks, from phase or frequency.
# shellcheck disable=SC2154 # bats sets stderr

load common

@test "three atomic time scales give the expected variances, signs and all" {
    need "$SHARED/hat/clocks_tai_nist_ptb.tsv"
    nn-prep table --dtype f64 --id mjd -o clocks.nnt "$SHARED/hat/clocks_tai_nist_ptb.tsv"
    numpy "$SHARED/hat/clocks_expected.tsv" <<'EOF'
from hat import *
wanted = np.loadtxt(sys.argv[1], skiprows=1)
command = "nn-hat --allan --tau0 432000 --reference tai clocks.nnt"
found = table(command)
assert found["source"][:3] == ["tai", "tai_minus_ta_nist_s", "tai_minus_ta_ptb_s"]
close(found["tau"][:24:3], wanted[:, 1])
close(found["variance"][:24], wanted[:, 5:].ravel())
assert found["flag"][:24:3] == 4 * ["ok"] + 4 * ["negative"]
close(table(f"{command} --pairs")["variance"][:24], wanted[:, 2:5].ravel())
EOF
}

@test "the frequency series of NIST SP 1065 gives the published deviations" {
    numpy <<'EOF'
from hat import *
prime = 2**31 - 1
save("nist", [1234567890 * pow(16807, i, prime) % prime / prime for i in range(1000)])
found = table("nn-hat --allan --tau0 1 --frequency --pairs --reference 0 --taus 100,1,10 nist.nnt")
close(found["deviation"], [2.922319e-01, 9.159953e-02, 3.241343e-02], 1e-6)
EOF
}

@test "all taus agree with the formula, with and without gaps, on any number of threads" {
    numpy <<'EOF'
from hat import *
rng = np.random.default_rng(1)
phases = rng.normal(size=(4, 4500)).cumsum(1)
phases[0, 10 + rng.choice(2000, 40)] = phases[2, 1000:1300] = np.nan
save("x", phases.T)
found, strides = table("nn-hat --allan --tau0 0.1 --taus all x.nnt"), range(1, 2250)
close(found["tau"][::4], 0.1 * np.array(strides))
def at(m):
    return solve(phases, lambda x: np.nanmean(phase_terms(x, m) ** 2) / 2 / (m / 10) ** 2)
close(found["variance"], np.ravel([at(m) for m in strides]), 1e-7)
lost = [np.isnan(phase_terms(phases[0] - phases[2], m)).sum() for m in strides]
assert list(found["missing"][::4]) == lost
close(found["samples"] + found["missing"], 4500 - 20 * found["tau"])
EOF
    for threads in 1 3; do
        nn-hat --allan --tau0 1 --taus all --bootstrap 100 --threads $threads -o $threads x.nnt
    done
    cmp 1 3
}

@test "frequencies give what their phases do, whatever their offset, and no term spans a gap" {
    numpy <<'EOF'
from hat import *
steps, command = np.random.default_rng(2).normal(size=(3, 3000)), "nn-hat --allan --tau0 30"
save("phase", 30 * np.vstack([np.zeros(3), steps.T.cumsum(0)]))
save("frequency", steps.T + [1e9, 0, 0])
found, wanted = table(f"{command} --frequency frequency.nnt"), table(f"{command} phase.nnt")
close(found["variance"], wanted["variance"], 1e-5)
close(found["samples"], wanted["samples"])

steps[1, [0, 700, 701, 1500, 2400]] = np.nan
save("gaps", steps.T)
found = table(f"{command} --frequency gaps.nnt 2>warnings")
def at(m):
    return solve(steps, lambda y: np.nanmean(frequency_terms(y, m) ** 2) / 2 / m**2)
close(found["variance"], np.ravel([at(2**i) for i in range(9)]))
EOF
    grep -q 'left out 2 of 11 taus' warnings
    refuses 'fewer than 2 terms at the tau 512' \
        nn-hat --allan --tau0 1 --frequency --taus 1,512 gaps.nnt
    [ -z "$output" ]
}

@test "white frequency noise falls as 1 / tau, within intervals that end with the blocks" {
    numpy <<'EOF'
from hat import *
known = np.array([1, 2, 3])
for seed, name in enumerate("abc"):
    save(name, np.random.default_rng(seed).normal(size=20000) * known[seed] ** 0.5)
found = table("nn-hat --allan --tau0 1 --frequency --bootstrap 500 --confidence 0.999 [abc].nnt")
truth, short = np.tile(known, 14) / found["tau"], found["tau"] <= 512
close(found["variance"][:3], known, 0.06)
assert ((found["low"] < truth) & (truth < found["high"]))[short].all()
assert (found["high"] - found["low"])[:3].max() < 0.5 and np.isnan(found["low"][~short]).all()
EOF
}

@test "uneven epochs, and taus that cannot be had, are refused" {
    printf 'mjd,a,b,c\n10,1,2,3\n15,2,2,1\n20,,1,1\n25,4,0,1\n30,1,1,2\n35,0,5,2\n40,1,1,7\n' >x.csv
    nn-prep table --dtype f64 --missing keep --id mjd -o x.nnt x.csv
    grep -v ^20 x.csv | nn-prep table --dtype f64 --id mjd -o absent.nnt
    nn-prep table --dtype f64 --missing drop --ignore mjd -o dropped.nnt x.csv
    head -n 4 x.csv | nn-prep table --dtype f64 --missing keep --id mjd -o short.nnt
    head -n 6 x.csv | nn-prep table --dtype f64 --missing keep --id mjd -o holed.nnt
    allan() { nn-hat --allan --tau0 5 "$@"; }
    [ "$(allan x.nnt | cut -f 1,2,5,6 | sed -n 2p | xargs)" = 'a 5 2 3' ]
    refuses "absent.nnt: the row '25' is 10 after the last, but those before are 5" allan absent.nnt
    refuses "dropped.nnt: the row '4' is 2 after the last" allan dropped.nnt
    refuses 'short.nnt: too few rows: it has 3, and needs 4' allan short.nnt
    refuses 'too few rows without gaps' allan holed.nnt
    refuses 'too few rows for the tau 15: they reach to 10' allan --taus 5,15 x.nnt
    refuses 'has 3 values in a row' allan x.nnt short.nnt holed.nnt
    fails 2 '7 is not a multiple of --tau0' allan --taus 7 x.nnt
    fails 2 "'decade' is not octave, all" allan --taus decade x.nnt
    fails 2 '--allan needs --tau0' nn-hat --allan x.nnt
    fails 2 'need --allan' nn-hat --frequency x.nnt
}
