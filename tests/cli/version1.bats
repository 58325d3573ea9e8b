#!/usr/bin/env bats
# Files in version 1 of the format must go on working. tests/data/README says how they were made.

load common

KEPT=$ROOT/tests/data/version1

# predicts MODEL TABLE TOLERANCE: processors round differently, so the bytes may not be the same.
predicts() {
    nn-predict "$1" "$KEPT/data.nnt" | nn-dump --labels | paste - "$KEPT/$2" |
        awk -v tolerance="$3" '
            NF != 6 || $1 != $4 || ($2 - $5) ^ 2 + ($3 - $6) ^ 2 > tolerance ^ 2 { print; bad = 1 }
            END { exit bad || NR != 168 }'
}

@test "the data set opens, with its items and classes" {
    nn-info --classes "$KEPT/data.nnt" >out
    [ "$(value rows <out) $(value items <out) $(value shape <out)" = '168 6 8' ]
    [ "$(grep -w ^class out | xargs)" = 'class falling 84 class rising 84' ]
    nn-dump --format kaldi --labels "$KEPT/data.nnt" | cut -d ' ' -f 1 >names
    [ "$(xargs <names)" = "$(echo {falling,rising}/{1,2,3})" ]
}

@test "the model gives the same predictions" {
    predicts "$KEPT/model.nnt" model.tsv 1e-5
}

@test "the model still takes newly prepared audio" {
    numpy <<<'import samples; samples.wav("new.wav", samples.noise(4800))'
    [ "$(nn-prep audio --bins 8 new.wav | nn-predict --labels "$KEPT/model.nnt" | wc -l)" = 28 ]
}

@test "the checkpoint resumes, and ends as the unbroken run did" {
    install -m 644 "$KEPT/checkpoint.nnt" .
    nn-train-cpu --epochs 60 --batch 16 --rate 0.0001 --precision fp32 --valid "$KEPT/data.nnt" \
        --patience 60 --checkpoint checkpoint.nnt --log log -o resumed.nnt \
        "$KEPT/model.nnt" "$KEPT/data.nnt"
    predicts resumed.nnt resumed.tsv 2e-3
    run -1 predicts "$KEPT/model.nnt" resumed.tsv 2e-3
    # Only a run that went on from the checkpoint could know how long its first epochs took.
    numpy "$KEPT/checkpoint.nnt" <<'EOF'
saved = next(nnt.read(sys.argv[1]))[1]["log"]
log = np.loadtxt("log", skiprows=1)
assert 0 < len(saved) < len(log) == 60 and (log[: len(saved)] == saved).all()
EOF
}

@test "a --work folder resumes, and ends as the unbroken run did" {
    cp -R "$KEPT/work" . && chmod -R u+w work
    resume() {
        nn-train-dist --shards 2 --epochs 3 --batch 4 --decay 1e-2 --precision fp32 --threads 1 \
            --valid "$KEPT/data.nnt" --work work --log log -o resumed.nnt "$@" "$KEPT/model.nnt" "$KEPT/data.nnt"
    }
    for other in --seed=2 --decay=0.1 --clip=1 --rounds=7; do
        refuses 'work: holds a run with another' resume $other
    done
    resume --threads=1
    predicts resumed.nnt rounds.tsv 2e-3
    run -1 predicts "$KEPT/model.nnt" rounds.tsv 2e-3
    [ "$(sed -n 2p log | cut -f 1,7)" = "$(awk '{ print $1 "\t" $7 + 0 }' CONVFMT=%.9g "$KEPT"/work/*/3/log)" ]
    awk 'NR > 1 && ($7 * $8 - 168) ^ 2 > 1 { exit 1 } END { exit NR != 4 }' log
    [ -z "$(ls -A work)" ]
}
