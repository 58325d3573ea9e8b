# Rounds by models: every round runs each shard anew, until all of them are trained.

run_jobs() {
    place_shards
    list_jobs lane "$round" >&5
    exec 5>&-
    wait "$parallel" || die "GNU parallel failed, with status $?"
    parallel=''
}

# A limit that was only a guess must not be the end of every try.
double_limit() {
    [ -z "$timeout" ] && grep -qrs --include='*.log' '^no result after' "$folder/round" &&
        read_limit && echo $((2 * limit)) >"$state/limit"
}

drop_failed_hosts() {
    while read -r outcome host shard status; do
        case "$outcome$hosts " in failed*" $host "*) ;; *) continue ;; esac
        cause=$(last_words "$folder/round/$shard.log")
        drop_host "$host" \
            "shard $((shard + 1))/$shards, round $round: ${cause:-ended with status $status}"
    done <"$outcomes"
    sed -i '/^failed/d' "$outcomes"
}

run_round() {
    try=1
    while run_jobs; do
        shard=$(awk '$1 == "diverged" { print $3; exit }' <"$outcomes")
        if [ -n "$shard" ]; then
            printf 'diverged %s\n' "$(last_words "$folder/round/$shard.log")"
            return
        elif [ "$(grep -c ^trained "$outcomes")" = "$shards" ]; then
            echo trained
            return
        fi
        grep -q ^failed "$outcomes" || die "round $round: a lane ended without a result"
        check_room
        double_limit
        drop_failed_hosts
        [ -n "$hosts" ] || connect
        try=$((try + 1))
        start_parallel
    done
}

serve_models() {
    connect
    echo "ready $precision"
    while : >"$outcomes" && start_parallel && read -r round <&4; do
        run_round
    done
}
