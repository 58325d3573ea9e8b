# The programs that run on the hosts, and how one is started there.

# A lease lasts for the whole run, and its connection carries all the others. It tidies up when its
# input ends, which happens however this side dies.
# shellcheck disable=SC2016
LEASE='
    PATH=$PATH:$1
    command -v "$2" >/dev/null || { echo "cannot find $2 on PATH" >&2; exit 1; }
    folder=$(mktemp -d "${TMPDIR:-/tmp}/nn-shards.XXXXXX") || exit
    tidy() {
        kill -KILL $(cat "$folder"/*.pid)
        rm -rf "$folder"
    } 2>/dev/null
    trap tidy EXIT
    trap exit HUP INT PIPE TERM
    "$2" --probe - </dev/null && printf "folder\t%s\n" "$folder" && read -r _'
# shellcheck disable=SC2016
WORKER='
    PATH=$PATH:$1 name=$2 gpu=$3 input=$4
    shift 4
    export OPENBLAS_NUM_THREADS=1 # or it starts an idle thread for every core, in every worker
    if [ "$gpu" != - ]; then
        gpu=$(echo "${CUDA_VISIBLE_DEVICES:-$gpu}" | cut -d , -f $((gpu + 1)))
        export CUDA_VISIBLE_DEVICES="$gpu"
    fi
    [ -z "$input" ] || mkfifo "$name" 2>/dev/null
    sh -c "echo \$\$ >\"\$0.pid\" && exec \"\$@\" ${input:+<\"\$0\"}" "$name" "$@"
    status=$?
    rm -f "$name.pid" "$name.state"
    exit $((status == 255 ? 1 : status))'
# Gives the one copy that a host is sent to each of its workers, which need not outlive it. A tee
# writes little at a time, and to one after another, so many workers have a pipeline of them.
# shellcheck disable=SC2016
BROADCAST='
    cd "$1" && start=$2 && shift 2 || exit
    mkfifo "$@" 2>/dev/null
    trap "" PIPE
    copy_to() {
        sh -c "echo \$\$ >$1.tee.pid && exec tee \"\$@\"" sh "$@"
        rm -f "$1.tee.pid"
    }
    fan_out() {
        [ $# -gt 4 ] || { copy_to "$@"; return; }
        copy_to "$1" "$2" "$3" "$4" | { shift 4 && fan_out "$@"; }
    }
    fan_out "$@" >/dev/null
    kill -KILL $(cat "$start".*.pid)'

# Writes its arguments so that a shell reads back just those words.
quote() {
    awk -v q="'" 'BEGIN {
        for (i = 1; i < ARGC; i++) {
            gsub(q, q "\"" q "\"" q, ARGV[i])
            printf " %s", q ARGV[i] q
        }
    }' "$@"
}

# become HOST LINK MASTER PROGRAM [ARGUMENT]...: replaces this process by a shell program on the
# host. LINK numbers the host's connections; MASTER says whether to open that one, or to share it.
become() {
    read -r login <"$state/$1/login"
    socket=$sockets/$1.$2 master=$3 program=$4
    shift 4
    [ "$login" != : ] || TMPDIR=$state exec sh -c "$program" sh "$@"

    remote="exec sh -c$(quote "$program" sh "$@")"
    case $login in *' '*) ;; *) login="${PARALLEL_SSH:-ssh} $login" ;; esac
    target=${login##* }
    IFS=' '
    # shellcheck disable=SC2086 # a command, and its options
    set -- ${login% *}
    if [ "${1##*/}" = ssh ]; then
        case $target in
        *:*:*) ;;
        *:*) set -- "$@" -p "${target#*:}" && target=${target%:*} ;;
        esac
        set -- "$@" -T -S "$socket" -o ControlMaster="$master" -o ControlPersist=no \
            -o ConnectTimeout=20 -o ServerAliveInterval=15 -o ServerAliveCountMax=4
    fi
    exec "$@" "$target" "$remote"
}
