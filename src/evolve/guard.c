#include "evolve/guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

enum { LOOKS_A_SECOND = 50 };

void group_ask_to_end(pid_t group)
{
    kill(-group, SIGTERM);
    kill(-group, SIGCONT);
}

/* Forgets the groups that have gone, since their numbers may be used again. */
static bool signal_those_left(const struct guard *guard, int signal_number)
{
    bool any = false;
    for (size_t i = 0; i < guard->count; i++) {
        if (guard->groups[i] && kill(-guard->groups[i], signal_number) < 0)
            guard->groups[i] = 0;
        any = any || guard->groups[i];
    }
    return any;
}

static _Noreturn void keep_watch(const struct guard *guard, int lifeline)
{
    /* What ends the search, by its name or its group, must not end this too. */
    prctl(PR_SET_NAME, "evolve-guard");
    setpgid(0, 0);
    /* Nor may this keep a pipe open, or a journal locked. */
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char nothing;
    (void)!read(STDIN_FILENO, &nothing, 1);

    for (size_t i = 0; i < guard->count; i++)
        if (guard->groups[i])
            group_ask_to_end(guard->groups[i]);
    for (int look = 0; look < GRACE_SECONDS * LOOKS_A_SECOND && signal_those_left(guard, 0); look++)
        usleep(1000000 / LOOKS_A_SECOND);
    signal_those_left(guard, SIGKILL);
    _exit(0);
}

int guard_start(struct guard *guard, size_t count)
{
    void *shared = mmap(NULL, count * sizeof(pid_t), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return failure_errno("cannot start jobs");
    *guard = (struct guard){.groups = shared, .count = count, .lifeline = -1};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot start jobs");
    guard->lifeline = ends[1];

    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    guard->process = fork();
    if (guard->process == 0)
        keep_watch(guard, ends[0]);
    int result = guard->process < 0 ? failure_errno("cannot start jobs") : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    return result;
}

void guard_dismiss(struct guard *guard)
{
    if (!guard->groups)
        return;
    close(guard->lifeline);
    if (guard->process > 0)
        waitpid(guard->process, NULL, 0);
    munmap((void *)guard->groups, guard->count * sizeof(pid_t));
}
