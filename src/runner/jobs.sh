# Which shard trains where, as jobs for GNU parallel.

# Writes "HOST LINK GPU" for each lane, and settles the threads and precision of all workers.
# A host's share counts the hosts that were listed, so that one being down changes no byte.
plan_lanes() {
    for host in $hosts; do
        echo "$host $(cat "$state/$host/slots") $(fact "$host" cores) $(fact "$host" gpus)" \
            "$(fact "$host" precision)"
    done | agreed=$state/agreed awk -v shards="$shards" -v threads="${threads:-0}" \
        -v share=$(((shards + listed - 1) / listed)) -v precision="$precision" \
        -v crowd="$LANES_A_LINK" -v exchange="$exchange" '
        function smaller(a, b) { return a < b ? a : b }
        function whole(x) { return x < 1 ? 1 : int(x) }
        {
            host[NR] = $1; gpus[NR] = $4
            room = $4 ? $4 : whole($3 / whole(threads))
            slots[NR] = $2 ? smaller($2, shards) : smaller(room, share)
            busy = exchange == "updates" && slots[NR] < share ? share : slots[NR]
            least = NR == 1 ? $3 / busy : smaller(least, $3 / busy)
            if (precision == "auto" && $5 == "fp32") precision = $5
        }
        END {
            for (slot = 0; slot < shards; slot++)
                for (i = 1; i <= NR; i++)
                    if (slot < slots[i])
                        print host[i], int(slot / crowd), (gpus[i] > 1 ? slot % gpus[i] : "-")
            print (threads ? threads : whole(least)),
                (precision == "auto" ? "bf16" : precision) >ENVIRON["agreed"]
        }' >"$state/lanes" && read -r threads precision <"$state/agreed" || exit
}

# Writes "HOST LINK GPU SHARD SLOT" for each shard. It keeps its slot while that host lasts, and so
# is sent once. Workers that last all run at once, so each takes a session of a link.
place_shards() {
    awk -v shards="$shards" -v hosts="$hosts " -v crowd="$LANES_A_LINK" -v exchange="$exchange" '
        { host[NR] = $1; link[NR] = $2; gpu[NR] = $3 }
        index(hosts, " " $1 " ") { live[lives++] = NR; is_live[NR] }
        END {
            for (shard = 0; shard < shards; shard++) {
                at = shard % NR + 1
                if (!(at in is_live)) at = live[lives - 1 - moved++ % lives]
                if (exchange == "updates") link[at] = int((placed[host[at]]++) / crowd)
                print host[at], link[at], gpu[at], shard, (exchange == "updates" ? shard : at)
            }
        }' <"$state/lanes" >"$state/places" || die "cannot place the shards"
}

# list_jobs FUNCTION ARGUMENT: a line a job, for the shards that are not trained yet. Each word is a
# lane: the function that runs it and its arguments, joined by commas.
list_jobs() {
    awk -v call="$1,$2" -v jobs="$jobs" '
        FILENAME != "-" { if ($1 == "trained") trained[$3]; next }
        !($4 in trained) {
            if (!($5 in lane)) lane[$5] = call "," $1 "," $2 "," $3
            lane[$5] = lane[$5] "," $4
        }
        END {
            for (slot in lane) line[slot % jobs] = line[slot % jobs] " " lane[slot]
            for (job in line) print substr(line[job], 2)
        }' "$outcomes" - <"$state/places"
}

# Parallel wants four open files a job, and a few more. Where they are short, lanes share a job.
count_jobs() {
    # shellcheck disable=SC3045 # every sh in use has it
    jobs=$shards most=$((($(ulimit -n) - 32) / 4))
    [ "$exchange" = updates ] || jobs=$(wc -l <"$state/lanes")
    [ "$jobs" -le "$most" ] || jobs=$((most > 1 ? most : 1))
}

# open_pipe FIFO: as 5 to write and 6 to read, without a wait that a signal could break.
open_pipe() {
    exec 5<>"$1"
    exec 6<"$1"
}

# Parallel is slow to start. It does that while the hosts are reached or the driver merges, and then
# waits for its jobs. When stopped, it waits until their process groups are empty; but in a container
# nothing may reap them, so its patience is cut short.
start_parallel() {
    open_pipe "$state/jobs"
    # shellcheck disable=SC2016 # names reach the jobs in variables, never as code
    state=$state sockets=$sockets folder=$folder timeout=$timeout script=$here/${self##*/} \
        command=$command PARALLEL_SHELL=/bin/sh parallel --plain --ungroup --jobs "$jobs" \
        --colsep ' ' --tmpdir /tmp --termseq TERM,10,KILL,0 'exec "$script" --lane' \
        <&6 >>"$outcomes" 4<&- 5>&- 6<&- &
    parallel=$!
    exec 6<&-
}
