#!/usr/bin/env bats
# nn-train-dist over ssh, against two real servers on loopback: "ash" and "elm".
# shellcheck disable=SC2154,SC2016 # bats sets stderr; trainers get their scripts unexpanded

load common
load dist

SSHD=/usr/sbin/sshd
RUN=(--shards 4 --rounds 3 --epochs 3 --batch 8 --threads 1)

setup_file() {
    [ -x $SSHD ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    for key in user host other; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    task 300
    nn-train-dist "${RUN[@]}" first.nnt data.nnt >local.nnt
}

# Fails where the port is taken.
try_port() {
    $SSHD -D -f "$PWD/$1.conf" -p "$2" -E "$PWD/$1.log" 3>&- &
    until grep -qs 'Server listening' "$1.log"; do
        ! is_gone $! || return 1
        sleep 0.05
    done
    echo $! >"$1.pid"
    disown
}

# Each server has a TMPDIR of its own, and tells its workers its name.
start_server() {
    mkdir "$1"
    cat >"$1.conf" <<END
ListenAddress 127.0.0.1
HostKey "$BATS_FILE_TMPDIR/host"
AuthorizedKeysFile "$BATS_FILE_TMPDIR/user.pub"
AuthenticationMethods publickey
StrictModes no
UsePAM no
PidFile none
SetEnv "TMPDIR=$PWD/$1" SERVER=$1
END
    for _ in 1 2 3 4 5; do
        port=$((20000 + RANDOM % 10000))
        ! try_port "$1" $port || break
    done
    printf 'Host %s\nPort %s\n' "$1" "$port" >>config
}

setup() {
    [ -x $SSHD ] || skip "needs $SSHD"
    [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/*.nnt .
    echo "server $(cat "$BATS_FILE_TMPDIR/host.pub")" >known_hosts
    cat >config <<END
HostName 127.0.0.1
HostKeyAlias server
IdentityFile "$BATS_FILE_TMPDIR/user"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "$PWD/known_hosts"
GlobalKnownHostsFile none
StrictHostKeyChecking yes
BatchMode yes
END
    start_server ash
    start_server elm
}

teardown() {
    for server in *.pid; do
        [ ! -e "$server" ] || kill_tree "$(cat "$server")"
    done
}

kill_tree() {
    local child children
    children=$(pgrep -P "$1" sshd) || true
    kill -KILL "$1" 2>/dev/null || true
    for child in $children; do kill_tree "$child"; done
}

dist() {
    nn-train-dist "${RUN[@]}" --sshlogin 'ssh -F config ash, 2/ssh -F config elm' -o model.nnt \
        "$@" first.nnt data.nnt
}

each_host_had_one_connection_and_is_clean() {
    for server in ash elm; do
        [ "$(grep -c 'Accepted publickey' $server.log)" = 1 ]
        is_empty $server
    done
}

@test "two hosts give the local bytes, over one connection each" {
    trainer <<<'[ -z "$shard" ] || echo "$SERVER" >>seen'
    run --separate-stderr -0 dist --trainer "$PWD/trainer"
    [ -z "$stderr" ]
    cmp model.nnt local.nnt
    [ "$(sort seen | xargs)" = 'ash ash elm elm' ]
    each_host_had_one_connection_and_is_clean
}

@test "so do rounds by models, with each shard sent once" {
    trainer <<'END'
[ -z "$shard" ] || echo "$SERVER $shard $(stat -c '%i %y' "${!#}")" >>seen
END
    run --separate-stderr -0 dist --trainer "$PWD/trainer" --exchange models
    [ -z "$stderr" ]
    nn-train-dist "${RUN[@]}" --exchange models first.nnt data.nnt | cmp - model.nnt
    [ "$(wc -l <seen) $(sort -u seen | wc -l) $(cut -d ' ' -f 1 seen | sort -u | xargs)" = '12 4 ash elm' ]
    each_host_had_one_connection_and_is_clean
}

@test "a host with more slots than one connection has sessions still reuses its connections" {
    trainer <<'END'
[ -z "$shard" ] || { touch "at.$shard"; until [ "$(ls at.* | wc -l)" = 12 ]; do sleep 0.1; done; }
END
    nn-train-dist --shards 12 --rounds 2 --sshlogin '12/ssh -F config ash' --timeout 60 \
        --trainer "$PWD/trainer" -o model.nnt first.nnt data.nnt
    [ "$(grep -c 'Accepted publickey' ash.log)" = 2 ]
}

@test "a login may name a port" {
    nn-train-dist --shards 1 --rounds 1 --sshlogin "ssh -F config ash:$port" -o model.nnt \
        first.nnt data.nnt
    [ "$(grep -l 'Accepted publickey' ash.log elm.log)" = elm.log ]
}

@test "a server that is killed in mid-round costs no byte, and its files go too" {
    trainer <<<'[ "$SERVER/$shard" = elm/1 ] && fault 2 stop'
    dist --trainer "$PWD/trainer" 2>errors 3>&- &
    driver=$!
    eventually test -L hung
    kill_tree "$(cat elm.pid)"
    rm elm.pid
    wait "$driver"
    grep 'warning: elm: shard ./4, round 2/3: .*trying again' errors
    cmp model.nnt local.nnt
    eventually hung_is_gone
    eventually is_empty elm
}

@test "a worker that hangs is killed, and its shards go to the other host" {
    trainer <<<'[ "$SERVER/$shard" = elm/1 ] && hang'
    run --separate-stderr -0 dist --trainer "$PWD/trainer" --timeout 5
    [[ $stderr == *'elm: shard 2/4, round 1/3: no result after 5 seconds'* ]]
    cmp model.nnt local.nnt
    eventually hung_is_gone
}

@test "killing the driver clears the hosts; it resumes with one of them down" {
    trainer <<<'[ "$SERVER/$shard" = ash/2 ] && once && fault 2 stop'
    PARALLEL_SSH='ssh -F config' nn-train-dist "${RUN[@]}" --sshlogin ash,: --trainer "$PWD/trainer" \
        --work work --checkpoint-every 0 -o model.nnt first.nnt data.nnt 3>&- &
    eventually test -L hung
    eventually test -d work/rounds.nn-train-dist/saved.1
    kill -KILL $!
    eventually hung_is_gone
    eventually is_empty ash

    kill_tree "$(cat ash.pid)"
    rm ash.pid
    run --separate-stderr -0 dist --work work
    [[ $stderr == 'nn-train-dist: warning: ash: '*'refused; going on without it' ]]
    cmp model.nnt local.nnt
}

@test "a missing or mismatched trainer is reported before training" {
    refuses 'ash: cannot find nn-train-tpu' dist --trainer nn-train-tpu
    trainer <<'END'
[ -z "$shard" ] || touch trained
[ "$SERVER" = elm ] && { nn-train-cpu "$@" | sed 's/^version.*/version\t0.0.1/'; exit; }
END
    refuses 'elm: *is from nnpipe 0.0.1, but this is' dist --trainer "$PWD/trainer"
    [ ! -e trained ]
    is_empty ash
}

@test "where one host lacks bf16, all work in fp32" {
    trainer <<'END'
best=bf16
[ "$SERVER" = ash ] || best=fp32
[ "$1" = --probe ] && { nn-train-cpu "$@" | sed "s/^precision.*/precision\t$best/"; exit; }
grep -o -e '--precision=[a-z0-9]*' <<<"$*" >>precisions
END
    dist --trainer "$PWD/trainer" --rounds 1
    [ "$(uniq -c precisions | xargs)" = '4 --precision=fp32' ]
}

@test "a host whose key is not the known one is not used" {
    echo "server $(cat "$BATS_FILE_TMPDIR/other.pub")" >known_hosts
    run --separate-stderr -1 dist
    [[ ${stderr##*$'\n'} == 'nn-train-dist: elm: Host key verification failed.' ]]
    [ ! -e model.nnt ]
}
