#!/bin/sh
# The workers of nn-train-dist: runs one for every shard, on this machine or over ssh, and moves
# shards away from a host that fails. nn-run-shards(1) has the protocol.
#
# GNU parallel runs the lanes. A lane is one worker that lasts; or in rounds by models, one slot of
# one host, with the shards that it trains in turn. Parallel's own --sshlogin is not used, because it
# gives a job to whichever host is free, so that in time every host would be sent every shard.
set -fu
export LC_ALL=C

self=$0
here=$(CDPATH='' cd -- "$(dirname -- "$self")" && pwd) || exit
PATH=$here:$PATH
newline='
'
tab='	'
TRIES=4 CONNECT_SECONDS=60 GRACE_SECONDS=30 SLOWEST_FACTOR=10
LANES_A_LINK=8 # sshd allows a connection ten sessions, unless it is told otherwise

. src/runner/remote.sh
. src/runner/lanes.sh
. src/runner/hosts.sh
. src/runner/jobs.sh
. src/runner/updates.sh
. src/runner/models.sh

usage() {
    cat <<'END'
Usage: nn-run-shards [OPTION]... -- TRAINER [TRAINER OPTION]...
Run the workers of nn-train-dist, one for each shard, as the lines of its input ask.

      --folder=DIR          holds shard0.nnt, shard1.nnt, ...
      --shards=N            how many there are
      --sshlogin=HOSTS      where to train (this machine)
      --threads=N           for each worker (the cores, shared out)
      --precision=WORD      for each worker (auto: the best that all hosts have)
      --timeout=SECONDS     for one shard's round (by its size, or others' times)
  -h, --help                show this help
      --version             show the version

Example:
  nn-train-dist --runner nn-run-shards --shards 4 first.nnt train.nnt > model.nnt
END
}

# Users meet these as messages of the tool that they ran.
say() {
    [ ! -t 2 ] || printf '\r\033[K' >&2
    printf 'nn-train-dist: %s\n' "$1" >&2
}

# A full disk shows in many ways, and leaves no room to write down what happened.
check_room() {
    room=$(head -c 65536 /dev/zero 2>&1 >"$folder/room") && rm "$folder/room" && return
    say "${folder%/*}: ${room##*: }"
    exit 1
}

die() {
    check_room
    say "$1"
    exit "${2:-1}"
}

# last_words FILE: the last line that is not a row of a log, without a tool's name before it.
last_words() {
    tr -d '\r' <"$1" | sed -e "/$tab/d" -e '/^$/d' -e 's/^nn-[a-z-]*: //' | tail -n 1
}

# Ending the lifeline ends every lease. A host that has hung is not waited for long.
finish() {
    trap '' HUP INT PIPE TERM
    kill "$relay" ${parallel:+"$parallel"} 2>/dev/null
    exec 5>&-
    patience=250
    for host in $(seq "$listed"); do
        while is_leased "$host" && [ $((patience -= 1)) -gt 0 ]; do sleep 0.02; done
        end_lease "$host"
    done
    [ -z "$parallel" ] || wait "$parallel" 2>/dev/null
    [ "$sockets" = "$state" ] || rm -rf "$sockets"
}

# The relay alone holds the lifeline open, and it lives only as long as the driver does.
start_relay() {
    mkfifo "$state/lifeline" "$state/requests" "$state/jobs" || exit
    open_pipe "$state/requests"
    exec 3<&0 </dev/null
    {
        while read -r line; do echo "$line"; done
        kill "$$"
    } <&3 >&5 6<>"$state/lifeline" &
    relay=$!
    exec 3<&- 4<&6 5>&- 6<&-
}

serve() {
    state=$folder/hosts outcomes=$folder/hosts/outcomes parallel=''
    command -v parallel >/dev/null || die "GNU parallel is not installed"
    check_room
    mkdir "$state" && printf '%s' "${timeout:+$timeout$newline}" >"$state/limit" || exit
    [ -w "${HOME-}" ] || export HOME="$state" # parallel keeps notes there
    list_hosts
    # A socket's path must be short, and ssh expands any % in it, so TMPDIR will not do.
    sockets=$state
    [ "$logins" = : ] || sockets=$(mktemp -d /tmp/nn-sockets.XXXXXX) || exit
    relay=''
    trap finish EXIT
    trap exit HUP INT PIPE TERM
    start_relay
    if [ "$exchange" = updates ]; then serve_updates; else serve_models; fi
}

if [ "${1-}" = --lane ]; then
    shift
    read -r threads precision <"$state/agreed" || exit
    command=$command$newline--threads=$threads$newline--precision=$precision
    for words; do
        # shellcheck disable=SC2086
        (IFS=, && set -- $words && unset IFS && "$@") 2>/dev/null &
    done
    wait
    exit 0
fi

version=$(nn-merge --version) || exit
version=${version##* } folder='' shards='' logins=: threads='' precision=auto timeout=''
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    case $1 in
    --folder=*) folder=${1#*=} ;;
    --shards=*) shards=${1#*=} ;;
    --sshlogin=*) logins=${1#*=} ;;
    --threads=*) threads=${1#*=} ;;
    --precision=*) precision=${1#*=} ;;
    --timeout=*) timeout=${1#*=} ;;
    -h | --help) usage; exit ;;
    --version) echo "nn-run-shards (nnpipe) $version"; exit ;;
    *) echo "nn-run-shards: $1: unknown option; try --help" >&2; exit 2 ;;
    esac
    shift
done
if [ $# -lt 2 ] || [ -z "$folder" ] || [ -z "$shards" ]; then
    echo "nn-run-shards: needs --folder, --shards and a trainer; try --help" >&2
    exit 2
fi
shift
trainer=$1 command=$(printf '%s\n' "$@") exchange=models
[ ! -e "$folder/updates" ] || exchange=updates command=$trainer
serve
