#include "dist/links.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/progress.h"
#include "dist/store.h"

enum { GLANCE_MILLISECONDS = 100 };
/* Past 64 MiB of them, Linux gives a user only tiny pipes. */
enum { MOST_WIDE_PIPES = 16, WIDE_PIPE_BYTES = 1 << 20 };

static int events_of(const struct link *link)
{
    struct pollfd pipe = {link->descriptor, .events = POLLIN};
    return poll(&pipe, 1, 0) > 0 ? pipe.revents : 0;
}

/* The first shard whose link has one of `events`, or NO_SHARD. */
static size_t find_shard(const struct links *links, int events)
{
    for (size_t shard = 0; shard < links->count; shard++)
        if (events_of(&links->up[shard]) & events)
            return shard;
    return NO_SHARD;
}

static int give_up(struct links *links, enum trouble trouble, size_t culprit)
{
    if (atomic_compare_exchange_strong(&links->trouble, &(enum trouble){TROUBLE_NONE}, trouble))
        links->culprit = culprit;
    errno = trouble == TROUBLE_SILENCE ? ETIMEDOUT : EPIPE;
    return -1;
}

/* A worker that does not read holds up what goes to all, so if all are silent it may be any. */
static size_t blame_for_silence(const struct link *link)
{
    const struct links *links = link->links;
    if (links->count == 1)
        return 0;
    if (link == &links->down || (!links->heard && find_shard(links, POLLIN) == NO_SHARD))
        return NO_SHARD;
    return (size_t)(link - links->up);
}

/* A named pipe shows a hangup only once a writer has come and gone. */
static int await(const struct link *link, short event)
{
    struct links *links = link->links;
    for (double deadline = seconds_now() + links->patience; seconds_now() < deadline;) {
        struct pollfd pipes[] = {{link->descriptor, .events = event},
                                 {links->runner, .events = POLLIN}};
        poll(pipes, COUNT_OF(pipes), GLANCE_MILLISECONDS);
        if (pipes[0].revents & event)
            return 0;
        size_t gone = find_shard(links, POLLHUP);
        if (gone != NO_SHARD || pipes[1].revents || links->trouble)
            return give_up(links, TROUBLE_HANGUP, gone);
    }
    return give_up(links, TROUBLE_SILENCE, blame_for_silence(link));
}

static ssize_t read_link(void *cookie, char *bytes, size_t size)
{
    const struct link *link = cookie;
    ssize_t count;
    while ((count = read(link->descriptor, bytes, size)) <= 0)
        if (await(link, POLLIN) < 0)
            return -1;
    link->links->heard = true;
    return count;
}

static ssize_t write_link(void *cookie, const char *bytes, size_t size)
{
    const struct link *link = cookie;
    size_t done = 0;
    while (done < size && link->links->trouble == TROUBLE_NONE) {
        ssize_t count = write(link->descriptor, bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else
            await(link, POLLOUT);
    }
    return (ssize_t)done;
}

/* On Linux a named pipe opened both ways waits for no reader, and raises no SIGPIPE. */
static int open_link(struct links *links, struct link *link, const char *path)
{
    bool down = link == &links->down;
    link->links = links;
    if (mkfifo(path, 0600) < 0 ||
        (link->descriptor = open(path, (down ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC)) < 0)
        return failure_errno("%s", path);
    if (links->count <= MOST_WIDE_PIPES) /* so that workers can write while others are read */
        fcntl(link->descriptor, F_SETPIPE_SZ, WIDE_PIPE_BYTES);
    link->stream = fopencookie(link, down ? "w" : "r",
                               (cookie_io_functions_t){.read = read_link, .write = write_link});
    return link->stream ? 0 : failure_errno("%s", path);
}

int links_open(struct links *links, const char *folder, size_t count, int runner)
{
    *links = (struct links){.up = allocate(count, sizeof *links->up), .runner = runner};
    if (!links->up || open_link(links, &links->down, path_of("%s/down", folder).text) < 0)
        return -1;
    while (links->count < count) {
        size_t shard = links->count++;
        if (open_link(links, &links->up[shard], path_of("%s/%zu.up", folder, shard).text) < 0)
            return -1;
    }
    return 0;
}

static void close_link(const struct link *link)
{
    if (link->stream)
        fclose(link->stream);
    if (link->descriptor > 0)
        close(link->descriptor);
}

void links_close(struct links *links)
{
    links->trouble = TROUBLE_HANGUP; /* so that what is still to be written is not waited for */
    close_link(&links->down);
    for (size_t shard = 0; shard < links->count; shard++)
        close_link(&links->up[shard]);
    free(links->up);
    *links = (struct links){0};
}
