#!/usr/bin/env bats
# share/recipes/retrain, night after night, as cron runs it.
# shellcheck disable=SC2154 # bats sets stderr

load common

# shellcheck disable=SC2016 # nothing in it is meant to expand
FOLDER='my "$(touch ran)" photo'\''s'

# pictures FOLDER SEED SHADE: ten pictures that are dark, light, or halved into both.
pictures() {
    numpy "$@" <<'EOF'
from samples import png
shades = {"dark": 0, "light": 100, "halved": np.array([0, 0, 100, 100])}
folder, seed, shade = sys.argv[1], int(sys.argv[2]), shades[sys.argv[3]]
for i, pixels in enumerate(np.random.default_rng(seed).integers(0, 150, (10, 4, 4))):
    png(f"{folder}/{seed} it's *{i}.PNG", pixels + shade)
EOF
}

# The recipe stands where `make install` puts it, so it must find the tools by itself.
install_recipe() {
    mkdir -p prefix/share/nnpipe/recipes
    cp -R "$ROOT/share/recipes/retrain" prefix/share/nnpipe/recipes
    ln -s "$(dirname "$(command -v nn-eval)")" prefix/bin
}

start_pictures() {
    install_recipe
    pictures test/dark 1 dark
    pictures test/light 2 light
    pictures "$FOLDER/incoming/dark" 3 dark
    pictures "$FOLDER/incoming/light" 4 light
    nn-prep image -o "$FOLDER/test.nnt" test
    nn-prep image "$FOLDER/incoming" | nn-init -o "$FOLDER/model.nnt" norm dense softmax
    cat >"$FOLDER/settings" <<'EOF'
KIND=image KEY=loss KEEP=2
prepare() { echo >>prepare-calls; nn-prep image "$@"; }
train() { nn-train-cpu --epochs 3 --batch 8 --rate 0.01 "$@"; }
EOF
}

as_cron() {
    (cd / && exec env -i PATH=/usr/bin:/bin LANG=de_DE.UTF-8 \
        "$BATS_TEST_TMPDIR/prefix/share/nnpipe/recipes/retrain/retrain" \
        "$BATS_TEST_TMPDIR/$FOLDER" </dev/null)
}

# night VERDICT: a run that succeeds in silence.
night() {
    run -0 as_cron
    [ -z "$output" ]
    [[ $(grep -vE 'warning|set aside' "$FOLDER/log" | tail -n 1 | cut -f 2) == "$1: "* ]]
}

@test "several nights: better models go in, worse ones do not, and the last few are kept" {
    start_pictures
    chmod 640 "$FOLDER/model.nnt"
    cp "$FOLDER/model.nnt" first.nnt
    touch "$FOLDER/incoming/"{Thumbs.db,dark/.arriving.png}
    night replaced
    cmp first.nnt "$FOLDER/history/1.nnt"
    night idle
    [ "$(wc -l <"$FOLDER/prepare-calls")" = 20 ]

    pictures "$FOLDER/incoming/dark" 5 dark
    night replaced
    [ "$(wc -l <"$FOLDER/prepare-calls")" = 30 ]
    [ "$(nn-info "$FOLDER/model.nnt" | value steps)" = $((3 * 3 + 3 * 4)) ]

    cp "$FOLDER/model.nnt" good.nnt
    for seed in 6 7 8; do pictures "$FOLDER/incoming/dark/mistaken" $seed light; done
    night kept
    cmp good.nnt "$FOLDER/model.nnt"

    mv "$FOLDER/incoming/dark/mistaken" "$FOLDER/incoming/light"
    night replaced
    [ "$(nn-info "$FOLDER/model.nnt" | value rows)" = $((3 * 60)) ]
    [ "$(cd "$FOLDER/history" && echo *)" = '2.nnt 3.nnt' ]
    cmp good.nnt "$FOLDER/history/3.nnt"
    nn-eval --min accuracy=1 "$FOLDER/model.nnt" "$FOLDER/test.nnt"
    [ "$(stat -c %a "$FOLDER/model.nnt")" = 640 ]
    [ -z "$(find . -name ran)" ]
}

@test "a second run gives way, and a killed one is resumed by the next" {
    start_pictures
    # The trainer's log is a small pipe that nobody drains, which holds it still in mid-run.
    cat >>"$FOLDER/settings" <<'EOF'
train() {
    echo $$ >script-id
    sh -c 'echo $$ >trainer-id && exec "$@"' - nn-train-cpu --epochs 120 --batch 8 "$@" --log pipe
}
EOF
    cp -R "$FOLDER" unbroken
    cp "$FOLDER/model.nnt" first.nnt
    mkfifo "$FOLDER/pipe"
    exec 8<>"$FOLDER/pipe"
    numpy <<<'import fcntl; fcntl.fcntl(8, fcntl.F_SETPIPE_SZ, 4096)'
    as_cron 3>&- 8>&- &
    for _ in header first second; do read -r -t 120 -u 8; done
    night busy
    kill -9 "$(cat "$FOLDER/script-id")" "$(cat "$FOLDER/trainer-id")"
    flock "$FOLDER/work/lock" true
    cmp first.nnt "$FOLDER/model.nnt"
    [ "$(nn-info "$FOLDER"/work/checkpoint-* | value step)" -gt 0 ]

    rm "$FOLDER/pipe"
    night replaced
    FOLDER=unbroken night replaced
    cmp unbroken/model.nnt "$FOLDER/model.nnt"
    [ "$(wc -l <"$FOLDER/prepare-calls")" = 20 ]
}

@test "three nights: a bad file is set aside, and a new class grows the model" {
    start_pictures
    echo 'KEY=accuracy; train() { nn-train-cpu --epochs 30 --batch 8 --rate 0.02 "$@"; }' \
        >>"$FOLDER/settings"
    night replaced

    echo damaged >"$FOLDER/incoming/dark/bad.png"
    cp test/dark/*0.PNG "$FOLDER/incoming/unlabelled.png"
    pictures "$FOLDER/incoming/dark" 5 dark
    night replaced
    grep -q 'set aside incoming/dark/bad.png: .*bad.png: ' "$FOLDER/log"
    grep -q 'set aside incoming/unlabelled.png: .*label' "$FOLDER/log"
    [ "$(nn-info "$FOLDER/model.nnt" | value rows)" = $((30 * 30)) ]
    [ "$(cat "$FOLDER/incoming/dark/bad.png")" = damaged ]

    cp test/dark/*1.PNG "$FOLDER/incoming/dark/bad.png"
    pictures "$FOLDER/incoming/halved" 6 halved
    night replaced
    [ "$(grep -c growing "$FOLDER/log")" = 1 ]
    [ "$(nn-info "$FOLDER/model.nnt" | value rows)" = $((30 * 41)) ]
    nn-eval --min accuracy=1 "$FOLDER/model.nnt" "$FOLDER/test.nnt"
    pictures test/halved 7 halved
    nn-prep image test | nn-eval --min accuracy=0.9 "$FOLDER/model.nnt"
    night idle
}

@test "typed tables: a new category is learnt, and a file of other columns is set aside" {
    install_recipe
    mkdir -p "$FOLDER/incoming"
    table() { echo shop,sold && for _ in $(seq 100); do printf '%s\n' "$@"; done; }
    table a,yes b,no | nn-prep table --typed --label sold >"$FOLDER/base.nnt"
    cp "$FOLDER/base.nnt" "$FOLDER/test.nnt"
    nn-init --data "$FOLDER/base.nnt" -o "$FOLDER/model.nnt" dense softmax
    echo 'KIND=table; train() { nn-train-cpu --epochs 20 --batch 16 --rate 0.01 "$@"; }' \
        >"$FOLDER/settings"
    night replaced

    table c,yes d,no >"$FOLDER/incoming/new.csv"
    printf 'town,sold\nx,yes\n' >"$FOLDER/incoming/other.csv"
    table a,yes a, >"$FOLDER/incoming/unanswered.csv"
    night replaced
    grep -q "set aside incoming/other.csv: .*other.csv: " "$FOLDER/log"
    grep -q 'set aside incoming/unanswered.csv' "$FOLDER/log"
    table a,yes b,no c,yes d,no | nn-prep table --like "$FOLDER/model.nnt" |
        nn-eval --min accuracy=1 "$FOLDER/model.nnt"
}

@test "a failure is told, and leaves the model alone" {
    start_pictures
    cp "$FOLDER/model.nnt" first.nnt
    mv "$FOLDER/incoming" good
    mkdir "$FOLDER/incoming"
    echo damaged >"$FOLDER/incoming/bad.png"
    run -1 as_cron
    [[ $output == *'set aside incoming/bad.png'*'no file can be used' ]]
    mv good/* "$FOLDER/incoming"
    echo 'prepare() { nn-prep image --sise 4x4 "$@"; }' >>"$FOLDER/settings"
    run -1 as_cron
    [[ $output == *--sise* && $output != *'set aside'* ]]
    rm "$FOLDER/incoming/bad.png"
    sed -i '$d' "$FOLDER/settings"
    echo 'KEY=acuracy' >>"$FOLDER/settings"
    fails 2 "'acuracy' is not a figure" as_cron
    [ "$(cut -f 2 "$FOLDER/log" | xargs)" = 'failed failed failed' ]
    cmp first.nnt "$FOLDER/model.nnt"
}

@test "recordings: a warning goes to the log, and a model for other features is followed" {
    install_recipe
    numpy <<'EOF'
from samples import noise, wav
for name, gain in ("loud", 1), ("soft", 0.01), ("odd", 0.1):
    wav(f"sounds/{name}/a.wav", gain * noise(8000))
EOF
    mkdir -p "$FOLDER/incoming"
    cp -R sounds/{loud,soft} "$FOLDER/incoming"
    echo KIND=audio KEY=item_accuracy >"$FOLDER/settings"
    for bins in 10 12; do
        nn-prep audio --bins $bins -o "$FOLDER/test.nnt" sounds
        nn-prep audio --bins $bins "$FOLDER/incoming" |
            nn-init -o "$FOLDER/model.nnt" norm dense softmax
        night replaced
    done
    grep -q "warning: .*'odd'" "$FOLDER/log"
}

@test "a regression from tables is judged by its error, and a changed file is read again" {
    install_recipe
    mkdir -p "$FOLDER/incoming"
    table() { echo x,y && seq 200 | awk -v slope="$1" '{ print $1 "," slope * $1 }'; }
    table 3 | nn-prep table --target y | tee "$FOLDER/base.nnt" >"$FOLDER/test.nnt"
    nn-init --data "$FOLDER/base.nnt" -o "$FOLDER/model.nnt" norm dense
    echo KIND=table >"$FOLDER/settings"
    night replaced
    grep -q 'rmse was' "$FOLDER/log"
    table -300 >"$FOLDER/incoming/sales.csv"
    night kept
    table 3 >"$FOLDER/incoming/sales.csv"
    touch -d 2001-01-01 "$FOLDER/incoming/sales.csv"
    night replaced
}
