#include "dist/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum { MOST_WORDS = 128 };

/* The tools beside this one come first, since under cron they may be on no PATH at all. */
static int extend_path(void)
{
    char self[PATH_MAX] = "", *path;
    const char *usual = getenv("PATH");
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return 0;
    if (asprintf(&path, "%s:%s", dirname(self), usual ? usual : "/usr/bin:/bin") < 0)
        return -1;
    int result = setenv("PATH", path, true);
    free(path);
    return result;
}

/* Through sh, as a runner need not begin with #!, and gives status 127 if it is not there. */
static int spawn(pid_t *process, char **arguments, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    errno = posix_spawn(process, "/bin/sh", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return errno ? -1 : 0;
}

int runner_start(struct runner *runner, char *words)
{
    char *arguments[MOST_WORDS] = {"sh", "-c",
                                   "command -v \"$0\" >/dev/null || exit 127; exec \"$0\" \"$@\""};
    size_t count = 3 + split_lines(words, arguments + 3, MOST_WORDS - 4);
    arguments[count] = NULL;
    runner->name = arguments[3];
    int requests[2], answers[2];
    if (extend_path() < 0 || pipe2(requests, O_CLOEXEC) < 0 || pipe2(answers, O_CLOEXEC) < 0 ||
        spawn(&runner->process, arguments, requests[0], answers[1]) < 0)
        return failure_errno("%s", runner->name);
    close(requests[0]);
    close(answers[1]);
    runner->requests = requests[1];
    runner->answers = fdopen(answers[0], "r");
    return runner->answers ? 0 : failure_errno("%s", runner->name);
}

void runner_tell(struct runner *runner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    void (*handler)(int) = signal(SIGPIPE, SIG_IGN);
    vdprintf(runner->requests, format, arguments);
    signal(SIGPIPE, handler);
    va_end(arguments);
}

int runner_hear(struct runner *runner)
{
    char *line = NULL;
    size_t capacity = 0;
    bool heard = getline(&line, &capacity, runner->answers) > 0;
    if (heard)
        snprintf(runner->word, sizeof runner->word, "%.*s", (int)strcspn(line, "\n"), line);
    free(line);
    if (heard) {
        char *rest = runner->word;
        strsep(&rest, " ");
        runner->detail = rest ? rest : "";
        return 0;
    }
    int ending = runner_end(runner);
    int status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
    if (status == STATUS_FAILURE || status == STATUS_USAGE)
        return failure_as((enum status)status, "%s", "");
    return status == 127 ? failure("%s: not found (--runner)", runner->name)
                         : failure("%s: ended early, with status %d", runner->name, status);
}

int runner_end(struct runner *runner)
{
    int status = 0;
    if (runner->process <= 0)
        return 0;
    close(runner->requests);
    runner->requests = -1;
    while (waitpid(runner->process, &status, 0) < 0 && errno == EINTR)
        continue;
    runner->process = 0;
    return status;
}
