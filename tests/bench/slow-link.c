/*
 * Stands in for ssh, over a link of a given rate: runs the command here, and paces its input and
 * output. All that name one FILE share the link, which carries that rate each way. FILE counts the
 * bytes too: it has, for the way out and then the way back, a word of nanoseconds and one of bytes.
 *
 * Usage: slow-link MEGABITS FILE HOST COMMAND
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const int64_t BILLION = 1000000000;

struct direction {
    _Atomic int64_t free_at, bytes;
};

struct relay {
    int from, to;
    double megabits;
    struct direction *direction;
};

/* Queues so many bytes behind all the others, and sleeps until they would have arrived. */
static void cross(const struct relay *relay, ssize_t bytes)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = time.tv_sec * BILLION + time.tv_nsec, free_at = relay->direction->free_at,
            arrival;
    do
        arrival =
            (free_at > now ? free_at : now) + (int64_t)(8e3 * (double)bytes / relay->megabits);
    while (!atomic_compare_exchange_weak(&relay->direction->free_at, &free_at, arrival));
    relay->direction->bytes += bytes;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){arrival / BILLION, arrival % BILLION}, NULL);
}

static void *carry(void *context)
{
    const struct relay *relay = context;
    char bytes[1 << 16];
    for (ssize_t count; (count = read(relay->from, bytes, sizeof bytes)) > 0;) {
        cross(relay, count);
        if (write(relay->to, bytes, (size_t)count) != count)
            break;
    }
    close(relay->to);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: slow-link MEGABITS FILE HOST COMMAND");
    int file = open(argv[2], O_RDWR | O_CREAT | O_CLOEXEC, 0600), out[2], back[2], status;
    struct direction *both = mmap(NULL, 2 * sizeof *both, PROT_WRITE, MAP_SHARED, file, 0);
    if (both == MAP_FAILED || ftruncate(file, 2 * sizeof *both) < 0 || pipe2(out, O_CLOEXEC) < 0 ||
        pipe2(back, O_CLOEXEC) < 0)
        err(1, "%s", argv[2]);
    if (fork() == 0) {
        dup2(out[0], STDIN_FILENO);
        dup2(back[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", argv[4], NULL);
        err(1, "sh");
    }
    close(out[0]);
    close(back[1]);
    double megabits = strtod(argv[1], NULL);
    pthread_t thread;
    struct relay outward = {STDIN_FILENO, out[1], megabits, both};
    pthread_create(&thread, NULL, carry, &outward);
    carry(&(struct relay){back[0], STDOUT_FILENO, megabits, both + 1});
    _exit(wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 255);
}
