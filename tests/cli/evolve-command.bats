#!/usr/bin/env bats
# nn-evolve with a command as its objective: values, failures, signals and the journal.
# shellcheck disable=SC2016,SC2154 # scripts are in single quotes; bats sets stderr

load common

# script NAME BODY
script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# The least is 0, at a rate of 0.01 and a width of 300. Each call is a line in the file "calls".
bowl() {
    script bowl 'echo "$1 $2" >>calls
        '"${1:-}"'
        awk -v r="$1" -v w="$2" "BEGIN { print \"epoch 3 loss\", (log(r / 0.01)) ^ 2 + (w / 300 - 1) ^ 2 }"'
    BOWL=(--param rate=1e-4:1e-1:log --param width=64:1024:int -- ./bowl '{rate}' '{width}')
}

# column NAME: of the first run on standard input.
column() {
    awk -F '\t' -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i }
        NR == 2 && at { print $at }'
}

# eventually COMMAND...
eventually() {
    for _ in $(seq 1000); do
        "$@" && return
        sleep 0.01
    done
    return 1
}

has_lines() {
    [ -e "$2" ] && [ "$(wc -l <"$2")" -ge "$1" ]
}

# A zombie has ended, though a container's first process may never reap it.
none_alive() {
    ! ps -o stat= -p "$(paste -s -d , "$1")" | grep -qv Z
}

@test "a rate and a width are tuned in sixty runs, whatever the number of jobs" {
    bowl
    nn-evolve --jobs 1 "${BOWL[@]}" >one
    [ "$(head -n 1 one)" = $'run\tbest\tevaluations\trate\twidth' ]
    [ "$(column evaluations <one)" = 60 ]
    holds "$(column best <one) < 0.1 && $(wc -l <calls) <= 60"
    awk '$1 < 1e-4 || $1 > 0.1 || $2 !~ /^[0-9]+$/ || $2 < 64 || $2 > 1024 { exit 1 }' calls
    [ "$(./bowl "$(column rate <one)" "$(column width <one)")" = "epoch 3 loss $(column best <one)" ]
    nn-evolve --jobs 7 --runs 2 "${BOWL[@]}" >many
    head -n 2 many | cmp - one
    [ "$(tail -n 1 many | cut -f 2-)" != "$(tail -n 1 one | cut -f 2-)" ]
}

@test "jobs run side by side" {
    script meet 'echo >>here; until [ "$(wc -l <here)" -ge 4 ]; do sleep 0.01; done; echo "$1"'
    run -0 --separate-stderr nn-evolve --jobs 4 --timeout 20 --evaluations 4 --param x=0:1 -- ./meet '{x}'
    [ -z "$stderr" ]
}

@test "words reach the command as they are, and no values run twice" {
    script show 'printf "%s|" "$@" >>calls; echo >>calls; echo "$1"'
    nn-evolve -j 1 --maximize --param n=-1:1:int -- ./show '{n}' '$(touch ran); *' '{m}{{n}}{' '' --seed >found
    [ "$(column best <found) $(column n <found)" = '1 1' ]
    for n in -1 0 1; do echo "$n|\$(touch ran); *|{m}{$n}{||--seed|"; done | diff - <(LC_ALL=C sort calls)
}

@test "the value is the last number, after however much output" {
    best() {
        nn-evolve --evaluations 1 --param x=0:1 -- sh -c "$1" '{x}' | column best
    }
    [ "$(best 'seq 700000; printf "loss=-2.5e-1 (top-5)\r\n"')" = -0.25 ]
    [ "$(best 'echo 1; (sleep 0.1; echo 2) &')" = 2 ]
    [ "$(echo 7 | best 'echo 1; cat')" = 1 ]
}

@test "a word for no value is a failure, whatever number came before it" {
    script vague 'if [ "$1" = 1 ]; then echo "$2"; else echo "None failed: 1$1"; fi'
    for said in '[1] NA' 'epoch 3 loss None' '{"epoch": 3, "loss": null}' '3 loss: n/a' '[1] "oops"'; do
        nn-evolve --population 4 --evaluations 4 --param n=1:4:int -- ./vague '{n}' "$said" >found 2>warned
        [ "$(column best <found)" = 12 ]
        grep -q 'n=1: printed' warned
    done
}

@test "a journal of version 0.1.0 goes on, though its command has a backslash" {
    set -- nn-evolve --evaluations 4 --journal journal --param x=0:1 -- printf '%s\n' '{x}'
    "$@" >first
    sed -i 's/\\\\/\\/' journal
    cp journal before
    "$@" | cmp - first
    cmp journal before
}

@test "a value that never changes gets a warning" {
    fails 0 'was always 0' nn-evolve --evaluations 8 --param x=1:2 -- echo 'tensor({x}, cuda:0)'
}

@test "each kind of failure is reported, and counts as the worst" {
    script moody 'case $1 in
        1) echo 0; exit 3 ;; 2) echo epoch 0 loss nan ;; 3) echo 0; kill -9 $$ ;; 4) echo done ;;
        5) echo 0; sleep 60 & echo $! >pids; wait ;; 6) echo -inf ;; 7) echo 0,5 ;; *) echo "$1" ;;
        esac'
    nn-evolve --timeout 1 --population 9 --evaluations 9 --param n=1:9:int -- ./moody '{n}' >found 2>said
    [ "$(column best <found)" = 8 ]
    sed 's/^nn-evolve: warning: //' said | LC_ALL=C sort | diff - <(
        printf '%s\n' '7 of 9 evaluations failed' 'n=1: exited with status 3' 'n=2: printed NaN' \
            'n=3: ended by signal 9' 'n=4: printed no number' 'n=5: timed out after 1 s' \
            'n=6: printed an infinity' 'n=7: printed 0,5, in which the comma may be part of a number'
    )
    eventually none_alive pids
}

@test "a job that ignores SIGTERM is killed, and if all fail the earlier result is kept" {
    echo earlier >kept
    run -1 --separate-stderr nn-evolve --timeout 0.3 --evaluations 1 -o kept --param x=0:1 -- \
        sh -c 'trap "" TERM; sleep 600 & echo $! >pids; wait' '{x}'
    [ "${stderr_lines[-1]}" = 'nn-evolve: sh: all 1 evaluations failed' ]
    [ "$(cat kept)" = earlier ]
    eventually none_alive pids
}

@test "no job outlives the search, however that ends" {
    for signal in TERM HUP KILL; do
        env --default-signal nn-evolve -j 2 --journal journal --param x=0:1 -- \
            sh -c 'sleep 600 & printf "%s\n" $$ $! >>pids; wait' '{x}' 3>&- &
        eventually has_lines 4 pids
        kill -s $signal $!
        wait $! || [ $? = $((128 + $(kill -l $signal))) ]
        eventually none_alive pids
        rm pids
    done
    [ "$(wc -l <journal)" = 3 ]
}

@test "a search that is killed again and again repeats no finished job" {
    bowl '[ ! -e deadly ] || [ $(($(wc -l <calls) % 11)) != 0 ] || { sed -i "\$s/.*/cut/" calls; kill -9 $PPID; }'
    nn-evolve -j 1 "${BOWL[@]}" >whole
    mv calls needed
    touch deadly
    for _ in $(seq 10); do
        nn-evolve -j 1 --journal journal -o resumed "${BOWL[@]}" && break
    done
    cmp whole resumed
    holds "$(grep -c cut calls) >= 5"
    grep -v cut calls | diff - needed
}

@test "a journal that is cut in any line resumes" {
    set -- nn-evolve -j 1 --evaluations 2 --param x=10:99:int
    "$@" --journal whole -- echo '{x}' >wanted
    for size in $(seq "$(wc -c <whole)" -1 0 | awk 'NR < 12 || $1 % 5 == 0'); do
        head -c "$size" whole >journal
        "$@" --journal journal -- echo '{x}' | cmp - wanted
        cmp journal whole
    done
}

@test "a journal serves a longer search, and one saved with CR LF" {
    bowl
    set -- nn-evolve --algorithm jde --population 5
    "$@" --evaluations 12 --journal journal "${BOWL[@]}"
    sed -i 's/$/\r/' journal
    "$@" --evaluations 20 --journal journal "${BOWL[@]}" >longer
    [ -z "$(sort calls | uniq -d)" ]
    "$@" --evaluations 20 "${BOWL[@]}" | cmp - longer
}

@test "a journal that is another's, damaged or in use is refused, and left as it is" {
    set -- nn-evolve --evaluations 4 --journal journal --param x=0:1
    refuses 'cannot run' "$@" -- ./mistyped '{x}'
    "$@" -- echo '{x}' '{y}'
    cp journal before
    refuses 'journal: is the journal of another command' "$@" -- echo '{x} {y}'
    refuses 'journal: is the journal of other parameters' "$@" --param y=0:1 -- echo '{x}' '{y}'
    refuses 'journal: another search is using it' flock journal "$@" -- echo '{x}' '{y}'
    fails 2 'cannot both be written' "$@" -o journal -- echo '{x}' '{y}'
    cmp journal before
    sed -i '5s/\t/\t?/' journal
    refuses 'journal: line 5: is damaged' "$@" -- echo '{x}' '{y}'
    printf 'my notes' >journal
    refuses 'journal: is not a journal' "$@" -- echo '{x}' '{y}'
    [ "$(cat journal)" = 'my notes' ]
}

@test "failures in a journal are not run again, and the message says how to" {
    set -- nn-evolve --evaluations 4 --journal journal --param x=0:1 -- false '{x}'
    "$@" <&- 2>&- || [ $? = 1 ]
    [ "$(sed 1,3d journal | cut -f 2- | uniq -c | xargs)" = '4 nan exited with status 1' ]
    refuses 'all 4 evaluations failed; remove journal' "$@"
}

@test "mistakes are named before anything runs" {
    for mistake in 'x|expected NAME' 'x=1|expected NAME' 'x=0,1:2|are numbers' 'x=2:1|above HI' \
        'x=0:1:log|above 0' 'x=0.5:3:int|whole numbers' 'x=0:1:lin|not log or int' \
        'x=0:1e15:int|less than' 'best=0:1|column' '=0:1|starts with a letter'; do
        fails 2 "${mistake#*|}" nn-evolve --param "${mistake%|*}" -- touch ran '{x}'
    done
    set -- nn-evolve --param x=0:1
    fails 2 'given twice' "$@" --param x=1:2 -- touch ran '{x}'
    fails 2 'has no {x}' "$@" -- touch ran '{X}'
    fails 2 'must come after --' "$@" touch ran '{x}' --seed 2
    fails 2 'cannot run on OpenCL' "$@" --device opencl -- touch ran '{x}'
    fails 2 'no --param' nn-evolve -- touch ran
    refuses 'absent/best: No such file' "$@" -o absent/best -- touch ran '{x}'
    refuses 'cannot run ./absent: No such file' "$@" -- ./absent '{x}'
    [ ! -e ran ]
}
