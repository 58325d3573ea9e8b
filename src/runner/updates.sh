# Rounds by updates: the driver talks to the workers, and says when to start and stop them.

start_workers() {
    start=$folder/$1 downs=''
    place_shards
    open_further_links <"$state/places"
    [ -n "$parallel" ] || start_parallel
    list_jobs lasting_lane "$1" >&5
    exec 5>&-
    for host in $hosts; do
        inputs=$(awk -v host="$host" -v start="$1" '$1 == host { print start "." $4 }' <"$state/places")
        [ -n "$inputs" ] || continue
        mkfifo "$start/down.$host" || die "cannot make a pipe"
        downs="$downs down.$host"
        # shellcheck disable=SC2086 # a list of words
        become "$host" 0 no "$BROADCAST" "$(fact "$host" folder)" "$1" $inputs \
            <"$start/down.$host" >/dev/null 2>&1 4<&- &
    done
    # shellcheck disable=SC2086
    (cd "$start" && trap '' PIPE && exec tee $downs <down) >/dev/null 2>&1 4<&- &
}

stop_workers() {
    kill "$parallel" 2>/dev/null
    wait "$parallel" 2>/dev/null
    parallel=''
}

# lose_worker ROUND SHARD CAUSE: the cause is the driver's, and the worker's own is better.
lose_worker() {
    status=$(cat "$start/$2.status" 2>/dev/null) cause=$3
    [ "${status:-0}" = 0 ] || cause=$(last_words "$start/$2.log")
    if [ "$status" = 3 ]; then
        stop_workers
        printf 'diverged %s\n' "$cause"
        return
    fi
    check_room
    [ "${1%/*}" -le "$furthest" ] || furthest=${1%/*} try=0
    try=$((try + 1))
    if [ "$2" != - ]; then
        drop_host "$(awk -v shard="$2" '$4 == shard { print $1 }' <"$state/places")" \
            "shard $(($2 + 1))/$shards, round $1: ${cause:-ended with status $status}"
    else
        [ "$try" -lt "$TRIES" ] || die "round $1: $cause"
        say "warning: round $1: $cause; trying again"
        for host in $hosts; do end_lease "$host"; done
        hosts=''
    fi
    stop_workers
    [ -n "$hosts" ] || connect
    echo stopped
}

serve_updates() {
    furthest=0
    : >"$outcomes"
    count_jobs
    start_parallel
    connect
    echo "updates $precision"
    while read -r request argument shard cause <&4; do
        case $request in
        start) start_workers "$argument" ;;
        stop) stop_workers ;;
        lost) lose_worker "$argument" "$shard" "$cause" ;;
        esac
    done
}
