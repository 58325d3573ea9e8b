#include "cmd/tool.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/progress.h"

static char tool_name[32] = "nnpipe";

static void show(const char *message)
{
    progress_clear();
    fprintf(stderr, "%s: %s\n", tool_name, message);
}

static void show_warning(const char *message)
{
    progress_clear();
    fprintf(stderr, "%s: warning: %s\n", tool_name, message);
}

void tool_end_by_signal(int signal_number)
{
    hidden_remove_all();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Touching a mapped page that is no longer there raises SIGBUS. */
static void end_by_lost_page(int signal_number)
{
    static const char cause[] = ": an input file shrank or became unreadable while in use\n";
    (void)signal_number;
    hidden_remove_all(); /* NOLINT(bugprone-signal-handler): it only calls unlink */
    if (write(STDERR_FILENO, tool_name, strlen(tool_name)) > 0)
        (void)!write(STDERR_FILENO, cause, sizeof cause - 1);
    _exit(STATUS_FAILURE);
}

void tool_catch_signals(void (*handler)(int))
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], handler) == SIG_IGN)
            signal(fatal[i], SIG_IGN); /* as nohup asked */
}

/*
 * The next file to be opened would take the place of a closed stream, and be sent its bytes. What
 * stands in is open the wrong way round, so that using the stream still fails.
 */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)!open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

struct operands tool_start(const struct command *command, int argc, char **argv)
{
    snprintf(tool_name, sizeof tool_name, "%.*s", (int)strcspn(command->name, " "), command->name);
    warning_set_handler(show_warning);
    tool_catch_signals(tool_end_by_signal);
    signal(SIGBUS, end_by_lost_page);
    signal(SIGXFSZ, SIG_IGN); /* a write past the limit then fails, and is reported */
    occupy_closed_streams();
    struct operands operands;
    int result = options_parse(command, argc, argv, &operands);
    if (result > 0 && options_claim_outputs(command) < 0)
        result = -1;
    if (result <= 0)
        exit(tool_finish(result));
    return operands;
}

int tool_finish(int result)
{
    progress_clear();
    if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout) || close(STDOUT_FILENO) < 0))
        result = failure_errno("standard output");
    if (result >= 0)
        return STATUS_OK;
    if (*error_message()) /* or else another process has said why */
        show(error_message());
    return (int)error_status();
}
