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

# trainer <SCRIPT: writes ./trainer, which runs SCRIPT and then trains. A worker has $shard set, and
# in rounds by models $round. `once` succeeds only the first time, and `hang` links ./hung to its
# process and sleeps. `fault ROUND ACTION` has a worker that lasts come to grief: see fault.py.
trainer() {
    {
        printf '#!/bin/bash\ncd %q || exit\nfaults=%q\n' "$PWD" "$ROOT/tests/cli/fault.py"
        cat <<'END'
once() { mkdir once 2>/dev/null; }
hang() { ln -s $$ hung && exec sleep 300; }
fault() { exec > >(exec /usr/bin/python3 "$faults" "$@"); }
[[ ${!#} =~ shard([0-9]+).nnt$ ]] && shard=${BASH_REMATCH[1]}
[[ $* =~ --round\ ([0-9]+)/ ]] && round=${BASH_REMATCH[1]}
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

# hung_is_gone: the process that `hang`, or a fault, left.
hung_is_gone() {
    [ ! -L hung ] || is_gone "$(readlink hung)"
}

is_empty() {
    [ -z "$(ls -A "$1")" ]
}
