# The hosts. Each has a folder in $state, by its number; $hosts lists those that are in use.

# fact HOST KEY: from what the host's lease said.
fact() {
    sed -n "s/^$2$tab//p" "$state/$1/facts"
}

name_of() {
    sed -e 's/.* //' -e 's/^:$/this machine/' "$state/$1/login"
}

# Logins are written as for GNU parallel: [SLOTS/][SSH COMMAND ]HOST, or ":" for this machine.
list_hosts() {
    listed=0 IFS=,$newline
    for login in $logins; do
        IFS=' ' read -r login <<END
$login
END
        slots=${login%%/*}
        case $slots in "$login" | '' | *[!0-9]*) slots=0 ;; *) login=${login#*/} ;; esac
        case ${login##* } in '' | -*) die "--sshlogin: '$login' names no host" 2 ;; esac
        listed=$((listed + 1))
        mkdir "$state/$listed" && printf '%s\n' "$login" >"$state/$listed/login" &&
            echo "$slots" >"$state/$listed/slots" || exit
    done
    unset IFS
    [ "$listed" -gt 0 ] || die "--sshlogin names no host" 2
}

is_leased() {
    read -r pid <"$state/$1/pid" && kill -0 "$pid"
} 2>/dev/null

end_lease() {
    ! is_leased "$1" || kill "$pid" 2>/dev/null
    rm -f "$state/$1/pid"
}

# A host that cannot be reached is left out. One that is set up wrongly stops the run.
admit() {
    name=$(name_of "$1")
    until grep -q "^folder$tab" "$state/$1/facts"; do
        if ! is_leased "$1"; then
            wait "$pid"
            status=$? cause="$name: $(last_words "$state/$1/errors")"
            rm -f "$state/$1/pid"
            [ "$status" = 255 ] || die "$cause"
            return 1
        elif [ "$(date +%s)" -gt "$deadline" ]; then
            end_lease "$1"
            cause="$name: no answer in $CONNECT_SECONDS seconds"
            return 1
        fi
        sleep 0.02
    done
    head -n 1 "$state/$1/facts" | grep -q "^version$tab" ||
        die "$name: the login shell or the trainer writes stray text to standard output"
    [ "$(fact "$1" version)" = "$version" ] ||
        die "$name: $trainer is from nnpipe $(fact "$1" version), but this is $version"
}

connect() {
    deadline=$(($(date +%s) + CONNECT_SECONDS)) hosts=''
    for host in $(seq "$listed"); do
        find "$state/$host" -type f ! -name login ! -name slots -exec rm {} +
        rm -f "$sockets/$host.0" && : >"$state/$host/facts" || exit
        become "$host" 0 yes "$LEASE" "$here" "$trainer" <"$state/lifeline" \
            >"$state/$host/facts" 2>"$state/$host/errors" 4<&- 5>&- &
        echo "$!" >"$state/$host/pid"
    done
    for host in $(seq "$listed"); do
        if admit "$host"; then
            hosts="$hosts $host"
        elif [ -z "$hosts" ] && [ "$host" = "$listed" ]; then
            die "$cause"
        else
            say "warning: $cause; going on without it"
        fi
    done
    plan_lanes
    count_jobs
    [ "$exchange" = updates ] || open_further_links <"$state/lanes"
}

# Those that lines of "HOST LINK" name. One at a time, since sshd turns away a crowd. A lane whose
# link is down connects by itself.
open_further_links() {
    awk '$2 && !seen[$1, $2]++ { print $1, $2 }' | while read -r host link; do
        [ ! -e "$state/$host/link$link" ] || continue
        rm -f "$sockets/$host.$link"
        become "$host" "$link" yes 'echo && read -r _' <"$state/lifeline" \
            >"$state/$host/link$link" 2>&1 4<&- 5>&- &
        until [ -s "$state/$host/link$link" ] || ! kill -0 "$!" 2>/dev/null; do sleep 0.02; done
    done
}

# drop_host HOST CAUSE: or ends the run, if this was its last try.
drop_host() {
    [ "$try" -lt "$TRIES" ] || die "$(name_of "$1"): $2"
    say "warning: $(name_of "$1"): $2; trying again"
    end_lease "$1"
    hosts=$(echo "$hosts " | sed -e "s/ $1 / /" -e 's/ $//')
}
