# For the tests of training in shards: a small task, and a trainer that misbehaves when told to.
# shellcheck shell=bash

# task ROWS: writes data.nnt, three classes that take turns and are easily told apart, and first.nnt.
task() {
    awk -v rows="$1" 'BEGIN {
        print "x,y,class"
        for (i = 0; i < rows; i++) print i % 3 + sin(i) / 4 "," cos(7 * i) ",c" i % 3
    }' | nn-prep table --label class -o data.nnt
    nn-init --data data.nnt -o first.nnt norm dense:8 relu dense softmax
}

# fact FILE KEY
fact() {
    nn-info "$1" | value "$2"
}

# trainer <SCRIPT: writes ./trainer, which runs SCRIPT with $round and $shard set, and then trains.
# There `once` succeeds only the first time, and `hang` notes its process in ./hung and sleeps.
trainer() {
    {
        printf '#!/bin/bash\ncd %q || exit\n' "$PWD"
        cat <<'END'
once() { mkdir once 2>/dev/null; }
hang() { echo $$ >hanging && mv hanging hung && exec sleep 300; }
[[ $* =~ --round\ ([0-9]+)/.*shard([0-9]*) ]] && round=${BASH_REMATCH[1]} shard=${BASH_REMATCH[2]}
END
        cat
        printf 'exec %q "$@"\n' "$(command -v nn-train-cpu)"
    } >trainer
    chmod +x trainer
}

# eventually COMMAND...: waits for it to succeed, however loaded the machine is.
eventually() {
    for _ in $(seq 1200); do
        "$@" && return
        sleep 0.05
    done
    echo "never came true: $*"
    return 1
}

# is_gone PID: a container may have nobody to reap an orphan.
is_gone() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

is_empty() {
    [ -z "$(ls -A "$1")" ]
}
