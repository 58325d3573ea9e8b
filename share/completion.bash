# Completion for nnpipe's tools. It reads their --help, which their option tables generate, so it
# is never out of step with them.
# shellcheck shell=bash

# _nnpipe_options COMMAND...: a line for each spelling of each option, with its argument if any.
_nnpipe_options() {
    "$@" --help 2>/dev/null </dev/null | sed -En '
        s/^  (-[a-z]), (--[-a-z0-9]+)( [^ ]+)?.*/\1\3\n\2\3/p
        s/^ {2,6}(--[-a-z0-9]+)( [^ ]+)?.*/\1\2/p'
}

_nnpipe_offer() {
    local word
    for word in "${@:2}"; do
        # A word in capitals stands for a value of the user's own.
        if [[ $word == "$1"* && $word != [[:upper:]]* ]]; then COMPREPLY+=("$word"); fi
    done
}

# Where it offers nothing, bash offers the names of files.
_nnpipe() {
    local command=("${1/#\~\//$HOME/}") current=$2 previous=$3 option argument words=()
    COMPREPLY=()
    # Bash cuts --option=value into three words.
    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
    if [[ ${1##*/} == nn-prep ]] && ((COMP_CWORD > 1)); then command+=("${COMP_WORDS[1]}"); fi

    while read -r option argument; do
        if [[ $option == "$previous" && $argument ]]; then
            IFS='|' read -ra words <<<"$argument"
            if ((${#words[@]} > 1)); then _nnpipe_offer "$current" "${words[@]}"; fi
            return
        fi
        words+=("$option")
    done < <(_nnpipe_options "${command[@]}")

    if [[ $current != -* ]]; then
        words=()
        if [[ ${1##*/} == nn-prep ]] && ((COMP_CWORD == 1)); then
            mapfile -t words < <("${command[@]}" --help | sed -En 's/^  ([a-z]+)  .*/\1/p')
        fi
    fi
    _nnpipe_offer "$current" "${words[@]}"
}

complete -o default -F _nnpipe @TOOLS@
