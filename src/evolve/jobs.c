#include "evolve/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "evolve/guard.h"
#include "evolve/numbers.h"

/* A job's number is looked for in this much of the end of its output. */
enum { TAIL_SIZE = 1 << 20, READ_SIZE = 1 << 16 };

struct job {
    pid_t process; /* which leads the group; 0 where there is no job */
    size_t tag;
    int output; /* -1 once every writer has closed it */
    struct buffer tail;
    double deadline;
    bool exited, timed_out;
};

struct jobs {
    size_t size, running;
    double timeout;
    struct guard guard;
    int child_signals;
    sigset_t first_mask;
    struct job job[];
};

struct jobs *jobs_create(size_t size, double timeout)
{
    struct jobs *jobs = allocate(1, sizeof *jobs + size * sizeof *jobs->job);
    if (!jobs)
        return NULL;
    jobs->size = size;
    jobs->timeout = timeout;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, there would be no statuses */
    sigprocmask(SIG_BLOCK, &child, &jobs->first_mask);
    jobs->child_signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (jobs->child_signals < 0)
        failure_errno("cannot start jobs");
    else if (guard_start(&jobs->guard, size) == 0)
        return jobs;
    jobs_destroy(jobs);
    return NULL;
}

size_t jobs_running(const struct jobs *jobs)
{
    return jobs->running;
}

bool jobs_have_room(const struct jobs *jobs)
{
    return jobs->running < jobs->size;
}

/* Returns 0, or an errno. */
static int spawn(pid_t *process, char *const *arguments, int output, const sigset_t *mask)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGXFSZ); /* which every tool ignores for itself */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);

    int cause = posix_spawnp(process, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

int jobs_start(struct jobs *jobs, char *const *arguments, size_t tag)
{
    size_t slot = 0;
    while (jobs->job[slot].process)
        slot++;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot run %s", arguments[0]);

    /* A signal must not end us between the job's start and the guard's knowing of it. */
    sigset_t all, before;
    pid_t process;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int cause = spawn(&process, arguments, ends[1], &jobs->first_mask);
    if (cause == 0)
        jobs->guard.groups[slot] = process;
    sigprocmask(SIG_SETMASK, &before, NULL);

    close(ends[1]);
    if (cause) {
        close(ends[0]);
        errno = cause;
        return cause == ENOEXEC ? failure("cannot run %s: a script needs a #! line", arguments[0])
                                : failure_errno("cannot run %s", arguments[0]);
    }
    double deadline = jobs->timeout > 0 ? seconds_now() + jobs->timeout : INFINITY;
    jobs->job[slot] = (struct job){process, tag, ends[0], .deadline = deadline};
    jobs->running++;
    return 0;
}

/* Kills whatever is left of the job's group, and returns the status of its leader. */
static int reap(struct jobs *jobs, struct job *job)
{
    int status = 0;
    kill(-job->process, SIGKILL);
    kill(job->process, SIGKILL); /* it may have joined another group */
    jobs->guard.groups[job - jobs->job] = 0;
    waitpid(job->process, &status, 0);
    if (job->output >= 0)
        close(job->output);
    job->process = 0;
    jobs->running--;
    return status;
}

static int read_value(struct buffer *tail, double *value)
{
    size_t size = tail->size, start = 0;
    if (buffer_append(tail, "", 1) < 0)
        return -1;
    if (size > TAIL_SIZE) {
        start = size - TAIL_SIZE;
        start += strcspn(tail->bytes + start, " \t\r\n"); /* half a number is another number */
    }
    if (numbers_find_last(tail->bytes + start, size - start, value) < 0)
        return -1;
    return isfinite(*value) ? 0 : failure("printed %s", isnan(*value) ? "NaN" : "an infinity");
}

static void conclude(struct jobs *jobs, struct job *job, struct outcome *outcome)
{
    *outcome = (struct outcome){.tag = job->tag};
    int status = reap(jobs, job), result;
    if (job->timed_out)
        result = failure("timed out after %s s", double_text(jobs->timeout).text);
    else if (WIFSIGNALED(status))
        result = failure("ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        result = failure("exited with status %d", WEXITSTATUS(status));
    else
        result = read_value(&job->tail, &outcome->value);
    if (result < 0) {
        outcome->value = NAN;
        snprintf(outcome->cause, sizeof outcome->cause, "%s", error_message());
    }
    buffer_free(&job->tail);
}

/* The leader is left unreaped meanwhile, so that the group's number stays ours to signal. */
static bool has_ended(struct job *job, double now)
{
    siginfo_t info = {0};
    if (!job->exited && waitid(P_PID, job->process, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        info.si_pid) {
        job->exited = true;
        if (!job->timed_out)
            job->deadline = now + GRACE_SECONDS; /* for a child, such as tee, to finish writing */
    }
    if (now >= job->deadline && !job->exited && !job->timed_out) {
        job->timed_out = true;
        job->deadline = now + GRACE_SECONDS;
        group_ask_to_end(job->process);
    }
    return (job->exited && job->output < 0) || now >= job->deadline;
}

static int drain(struct job *job)
{
    struct buffer *tail = &job->tail;
    if (tail->size > 2 * (size_t)TAIL_SIZE) {
        memmove(tail->bytes, tail->bytes + tail->size - TAIL_SIZE - 1, TAIL_SIZE + 1);
        tail->size = TAIL_SIZE + 1;
    }
    char block[READ_SIZE];
    ssize_t size = read(job->output, block, sizeof block);
    if (size > 0)
        return buffer_append(tail, block, size);
    close(job->output);
    job->output = -1;
    return size < 0 ? failure_errno("a job's output") : 0;
}

/* Sleeps until a job writes or exits, or until `deadline`. */
static int listen_until(struct jobs *jobs, double deadline)
{
    struct pollfd watched[MOST_JOBS + 1];
    for (size_t i = 0; i < jobs->size; i++)
        watched[i] = (struct pollfd){jobs->job[i].process ? jobs->job[i].output : -1, POLLIN, 0};
    watched[jobs->size] = (struct pollfd){jobs->child_signals, POLLIN, 0};
    double seconds = fmin(fmax(deadline - seconds_now(), 0), 3600);
    if (poll(watched, jobs->size + 1, (int)ceil(1000 * seconds)) < 0)
        return errno == EINTR ? 0 : failure_errno("cannot wait for jobs");
    struct signalfd_siginfo ignored;
    (void)!read(jobs->child_signals, &ignored, sizeof ignored);
    for (size_t i = 0; i < jobs->size; i++)
        if (watched[i].revents && drain(&jobs->job[i]) < 0)
            return -1;
    return 0;
}

int jobs_wait(struct jobs *jobs, struct outcome *outcome)
{
    for (double deadline = 0; listen_until(jobs, deadline) == 0;) {
        double now = seconds_now();
        deadline = INFINITY;
        for (struct job *job = jobs->job; job < jobs->job + jobs->size; job++) {
            if (!job->process)
                continue;
            if (has_ended(job, now)) {
                conclude(jobs, job, outcome);
                return 0;
            }
            deadline = fmin(deadline, job->deadline);
        }
    }
    return -1;
}

void jobs_destroy(struct jobs *jobs)
{
    if (!jobs)
        return;
    for (struct job *job = jobs->job; job < jobs->job + jobs->size; job++) {
        if (job->process)
            reap(jobs, job);
        buffer_free(&job->tail);
    }
    guard_dismiss(&jobs->guard);
    if (jobs->child_signals >= 0)
        close(jobs->child_signals);
    sigprocmask(SIG_SETMASK, &jobs->first_mask, NULL);
    free(jobs);
}
