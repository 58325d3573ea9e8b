#!/usr/bin/env bats
# make install, uninstall and dist: from a clone, and from the tarball, with the source then gone.

load common

# By way of a repository of its own, so that what is tested is this tree, committed or not.
clone_source() {
    [ -z "${NNPIPE_SANITIZE:-}" ] || skip 'it builds tools of its own'
    git init -q --bare origin.git
    local git=(git -C "$ROOT" --git-dir="$PWD/origin.git" --work-tree=.)
    "${git[@]}" add .gitignore src kernels man share tests Makefile configure.ac COPYING
    "${git[@]}" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
        commit -q --no-verify -m 'The tree under test'
    git clone -q "file://$PWD/origin.git" source
}

# The make that runs the tests must not pass its own variables on.
build() {
    env -i PATH="$PATH" make -s -j 2 NVCC= CFLAGS=-O0 "$@"
}

main_job() (
    # shellcheck disable=SC2030 # only the installed tools may be found
    PATH=$1:/usr/bin:/bin
    seq 400 | awk 'BEGIN { print "x,side" } { print $1 "," ($1 > 200 ? "high" : "low") }' |
        nn-prep table --label side >data.nnt
    nn-init --data data.nnt norm dense:8 relu dense softmax >first.nnt
    for trainer in nn-train-cpu 'nn-train-dist --shards 2 --rounds 2'; do
        [ "$(command -v "${trainer%% *}")" = "$1/${trainer%% *}" ]
        $trainer --epochs 4 --batch 8 --rate 0.01 - data.nnt <first.nnt |
            nn-eval --min accuracy=0.9 - data.nnt
    done
)

@test "from a clone, to a prefix with a space, a quote and a percent sign in it" {
    clone_source
    prefix="$PWD/user's 100% tools"
    build -C source install PREFIX="$prefix"
    build -C source install prefix="$prefix/other"
    [ -x "$prefix/other/bin/nn-eval" ]
    [ -z "$(git -C source status --porcelain)" ]
    rm -rf source
    main_job "$prefix/bin"

    [ -f "$prefix/share/man/man1/nn-eval.1" ]
    [ -f "$prefix/share/man/man5/nnt.5" ]
    [ -f "$prefix/share/man/man7/nnpipe.7" ]
    [ -x "$prefix/share/nnpipe/recipes/retrain/retrain" ]
    diff -r -x work -x crontab "$ROOT/share/recipes" "$prefix/share/nnpipe/recipes"
    # As cron reads it: the command ends at a bare %.
    line=$(sed -n 's/\([^\\]\)%.*/\1/; s/\\%/%/g; s/^17 3 \* \* \* //p' \
        "$prefix/share/nnpipe/recipes/retrain/crontab")
    HOME=$PWD run -1 sh -c "$line"
    [ "$output" = "retrain: $PWD/pictures/model.nnt: is missing" ]
    bash -c '. "$1/nn-eval" && complete -p nn-eval nn-train-dist' - \
        "$prefix/share/bash-completion/completions"
}

@test "from the tarball, by configure and DESTDIR, and out again" {
    clone_source
    build -C source dist
    tar -xzf source/build/nnpipe-*.tar.gz
    rm -rf source
    version=$(echo nnpipe-*)
    mv "$version" release
    [[ $(release/configure --version) == "nnpipe configure ${version#nnpipe-}"$'\n'* ]]
    (cd release && env -i PATH=/usr/bin:/bin ./configure -q --prefix=/opt/nn --mandir=/opt/man)
    mkdir -p staged/opt/nn/bin
    touch staged/opt/nn/bin/another-tool
    build -C release install DESTDIR="$PWD/staged"
    [ -f staged/opt/man/man1/nn-prep.1 ]
    cp -R staged/opt/nn moved

    build -C release uninstall DESTDIR="$PWD/staged"
    [ "$(find staged ! -type d -o -name nnpipe)" = staged/opt/nn/bin/another-tool ]
    rm -rf release
    main_job "$PWD/moved/bin"
}
