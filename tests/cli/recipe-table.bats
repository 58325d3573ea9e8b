#!/usr/bin/env bats
# share/recipes/table: a classifier, and a regression that scores new rows.

load common

recipe() {
    MAKEFLAGS='' make -s -f "$ROOT/share/recipes/table/Makefile" "$@"
}

@test "penguins' body mass is predicted about as well as by least squares" {
    need "$SHARED/files/csv/penguins.csv"
    rmse=$(recipe CSV="$SHARED/files/csv/penguins.csv" TARGET=body_mass_g | value rmse)
    nn-prep table --target body_mass_g --missing mean work/train.csv >train.nnt
    nn-prep table --like train.nnt work/test.csv >test.nnt
    numpy "$rmse" <<'EOF'
[(_, train)], [(_, test)] = nnt.read("train.nnt"), nnt.read("test.nnt")
def design(part):
    return np.column_stack([part["rows"].astype(float), np.ones(len(part["rows"]))])
weights = np.linalg.lstsq(design(train), train["targets"], rcond=1e-10)[0]
linear = np.sqrt(np.mean((design(test) @ weights - test["targets"]) ** 2))
print("network", sys.argv[1], "least squares", linear)
assert float(sys.argv[1]) < 1.1 * linear
EOF
}

@test "penguins' species are told apart" {
    need "$SHARED/files/csv/penguins.csv"
    accuracy=$(recipe CSV="$SHARED/files/csv/penguins.csv" LABEL=species | value accuracy)
    holds "$accuracy > 0.95"
}

@test "new rows are scored, names stay text, and only a change trains again" {
    # shellcheck disable=SC2016 # these must reach nn-prep unexpanded
    csv='it'\''s $(touch ran) `touch ran`.csv' target='price "$(shell touch ran)"'
    awk 'BEGIN {
        print "lot;area;\"price \"\"$(shell touch ran)\"\"\""
        for (i = 0; i < 500; i++) print "lot" i ";" i % 97 ";" 100000 + 3000 * (i % 97)
    }' >"$csv"
    printf 'area,lot\n20,small\n80,large\n' >new.csv
    recipe CSV="$csv" TARGET="$target" ID=lot NEW=new.csv scores >out
    holds "($(value small <out) - 160000) ^ 2 < 5000 ^ 2 && ($(value large <out) - 340000) ^ 2 < 5000 ^ 2"
    [ ! -e ran ]

    made=$(stat -c %y work/model.nnt)
    recipe CSV="$csv" TARGET="$target" ID=lot
    [ "$(stat -c %y work/model.nnt)" = "$made" ]
    recipe CSV="$csv" TARGET="$target" ID=lot EPOCHS=1
    [ "$(stat -c %y work/model.nnt)" != "$made" ]
}

@test "the test rows have no part in the model" {
    for test in 1 2; do
        seq 100 | awk -v test=$test 'BEGIN { print "x,kind,y" }
            { print $1 % 7 * ($1 % 5 ? 1 : test) ",k" ($1 % 5 ? $1 % 3 : 10 * test) "," $1 % 7 }' >table.csv
        recipe CSV=table.csv TARGET=y EPOCHS=2 WORK=work$test >figures$test
    done
    cmp work1/model.nnt work2/model.nnt
    run ! cmp figures1 figures2
}
