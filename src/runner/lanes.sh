# What runs under GNU parallel: each lane sends its shards, and starts their workers.

# Until a worker has finished, there is only the driver's guess to go by.
read_limit() {
    read -r limit <"$state/limit" || read -r limit <"$folder/timeout"
} 2>/dev/null

# Kills process $1 once it is overdue. The limit may change while it runs.
watch() {
    waited=0
    while sleep 1 && kill -0 "$1"; do
        waited=$((waited + 1))
        if read_limit && [ "$waited" -ge "$limit" ]; then
            echo "no result after $limit seconds" >>"$log"
            kill -KILL "$1"
            return
        fi
    done
}

# watched INPUT PROGRAM [ARGUMENT]...: runs it on the lane's host.
watched() {
    input=$1
    shift
    become "$host" "$link" no "$@" <"$input" 2>>"$log" &
    worker=$!
    watch "$worker" >/dev/null 2>&1 &
    wait "$worker" 2>/dev/null
    status=$?
    kill "$!" 2>/dev/null
    return "$status"
}

# send FILE COPY: which is whole or absent, since an earlier lane may still be sending it too.
send() {
    # shellcheck disable=SC2016
    if [ "$(cat "$state/$host/login")" = : ]; then
        ln -sf "$1" "$2" 2>>"$log"
    else
        watched "$1" 'tee "$1.$$" >/dev/null && [ $(wc -c <"$1.$$") = "$2" ] && mv "$1.$$" "$1"' \
            "$2" "$(wc -c <"$1")" >/dev/null
    fi
}

send_shard() {
    [ -e "$state/$host/has-$shard" ] ||
        { send "$folder/shard$shard.nnt" "$lease/shard$shard.nnt" && : >"$state/$host/has-$shard"; }
}

# Shards are of a size, so the slowest so far shows what to expect. An empty one shows nothing.
raise_limit() {
    [ -z "$timeout" ] && grep -q "^[0-9].*$tab" "$log" || return 0
    wanted=$((GRACE_SECONDS + SLOWEST_FACTOR * ($(date +%s) - began)))
    read -r limit <"$state/limit" && [ "$limit" -ge "$wanted" ] || echo "$wanted" >"$state/limit"
}

train_shard() {
    log=$folder/round/$shard.log result=$folder/round/$shard.nnt began=$(date +%s)
    rm -f "$log" "$result" # an earlier try may still have them open
    send_shard || return 1
    IFS=$newline
    # shellcheck disable=SC2086 # a word a line
    watched "$folder/round/base.nnt" "$WORKER" "$here" "$lease/round.$shard" "$gpu" '' \
        $command --round "$round" --log /dev/stderr - "$lease/shard$shard.nnt" >"$result" || return
    if ! nn-info "$result" 2>/dev/null | grep -Fx "round$tab$round" >/dev/null; then
        echo "the trainer's output is not a model from round $round" >>"$log"
        return 1
    fi
    raise_limit
}

# lane ROUND HOST LINK GPU SHARD...: writes a line for each shard that it gets to.
lane() {
    round=$1 host=$2 link=$3 gpu=$4
    shift 4
    lease=$(fact "$host" folder)
    for shard; do
        train_shard
        status=$?
        case $status in
        0) echo "trained $host $shard" && continue ;;
        3) echo "diverged $host $shard" ;;
        *) echo "failed $host $shard $status" ;;
        esac
        break
    done
}

# lasting_lane START HOST LINK GPU SHARD: the driver sees its pipe close only once all is noted.
lasting_lane() {
    start=$folder/$1 host=$2 link=$3 gpu=$4 shard=$5
    lease=$(fact "$host" folder) log=$start/$shard.log saved=$start/$shard.state
    name=$lease/$1.$shard IFS=$newline
    exec 3<>"$start/$shard.up" # so that the next does not wait, if the driver has gone
    exec >"$start/$shard.up" 3<&-
    [ -e "$saved" ] || saved=''
    # shellcheck disable=SC2046,SC2086 # a word a line
    send_shard && { [ -z "$saved" ] || send "$saved" "$name.state"; } &&
        (become "$host" "$link" no "$WORKER" "$here" "$name" "$gpu" named $command \
            $(cat "$start/options") ${saved:+"--checkpoint=$name.state"} \
            - "$lease/shard$shard.nnt") </dev/null 2>>"$log"
    echo "$?" >"$start/$shard.status"
}
