# For tests that stand in for another machine, in a mount namespace of their own.
# shellcheck shell=bash disable=SC2016 # the inner shell expands them

need_mounts() {
    unshare --map-root-user --mount mount -t tmpfs none . 2>/dev/null ||
        skip 'needs user namespaces'
}

# on_small_disk FOLDER SIZE COMMAND...: for that command, FOLDER is a disk of SIZE.
on_small_disk() {
    unshare --map-root-user --mount \
        sh -c 'mount -t tmpfs -o "size=$2" none "$1" && shift 2 && exec "$@"' sh "$@"
}
