#!/usr/bin/env bats
# The manual and the completion, against the tools' own option tables.

load common

tools() {
    find "$(dirname "$(command -v nn-eval)")" -name 'nn-*' -perm -u+x -printf '%f\n' | sort
}

load_completion() {
    # shellcheck source=share/completion.bash
    . "$ROOT/share/completion.bash"
}

# offers WORD...: what the tab key would offer for the last word.
offers() {
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _nnpipe "$1" "${*: -1}" "${*: -2:1}"
    echo "${COMPREPLY[*]}"
}

# options TOOL: its long options, and those of its kinds.
options() {
    local kind
    for kind in '' $(offers "$1" ''); do
        _nnpipe_options "$1" ${kind:+"$kind"}
    done | sed -n 's/^--\([^ ]*\).*/\1/p' | sort -u
}

@test "every tool has a page, which has every option" {
    load_completion
    for tool in $(tools); do
        # Of the tools that share a table of options, one page describes it.
        case $tool in
        nn-train-gpu) pages=("$ROOT/man/nn-train-cpu.1") ;;
        nn-train-dist) pages=("$ROOT"/man/nn-train-{cpu,dist}.1) ;;
        *) pages=("$ROOT/man/${tool%-gpu}.1") ;;
        esac
        [ -e "$ROOT/man/$tool.1" ] || echo "$tool has no page"
        options "$tool" | grep -qx version || echo "$tool lists no options"
        for option in $(options "$tool" | grep -vxE 'help|version'); do
            grep -qE -- "^\.(It|Op|Fl) .*-$option( |\$)" "${pages[@]}" || echo "$tool: --$option"
        done
    done >missing
    diff /dev/null missing
}

@test "every page that the manual refers to is there" {
    grep -ohE 'Xr nn[-a-z]* [157]' "$ROOT"/man/* | sort -u >references
    [ -s references ]
    while read -r _ name section; do
        [ -e "$ROOT/man/$name.$section" ] || echo "$name($section)"
    done <references >missing
    diff /dev/null missing
}

@test "completion offers kinds, options and choices, and leaves files to bash" {
    load_completion
    [ "$(offers nn-prep '')" = 'audio image table idx npy kaldi norm' ]
    [ "$(offers nn-prep audio --fr)" = '--frame-length --frame-shift' ]
    [ "$(offers nn-prep image --s)" = '--size --skip-bad' ]
    [ "$(offers nn-eval model.nnt --per)" = '--per-class --per-target --per-item' ]
    [ "$(offers nn-train-dist --sha)" = --shards ]
    [ "$(offers nn-export --format '')" = 'onnx safetensors' ]
    [ "$(offers nn-train-cpu --schedule = co)" = 'cosine constant' ]
    [ "$(offers nn-prep audio --channel '')" = mix ]
    [ -z "$(offers nn-eval -o '')$(offers nn-eval --json '')$(offers nn-prep audio --labels '')" ]
}
