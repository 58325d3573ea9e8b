/*
 * What every main() does: start up, parse its options, and turn a result into an exit status.
 * This is the only code that prints errors or ends the process.
 */
#ifndef CMD_TOOL_H
#define CMD_TOOL_H

#include "base/error.h"
#include "base/options.h"
#include "base/output.h"
#include "base/pool.h"

#define MOST_SEED 4294967295.0

/* Entries that most option tables have. */
#define OUTPUT_OPTION(path)                                              \
    {                                                                    \
        "output", "FILE", "write to FILE, replacing it only on success", \
            .text = (path), .letter = 'o', .writes = WRITES_RESULT       \
    }
#define THREADS_OPTION(count)                                                             \
    {                                                                                     \
        "threads", "N", "use N threads (all usable cores)", .whole = (count), .least = 1, \
                                                            .most = MOST_THREADS          \
    }

/* Claims the outputs, and returns the operands. Exits after --help, --version or a usage error. */
struct operands tool_start(const struct command *command, int argc, char **argv);
/* Reports the failure if `result` is negative, closes standard output, and gives the status. */
int tool_finish(int result);
/* For a tool with more to tidy than the next function does, in which `handler` should end. */
void tool_catch_signals(void (*handler)(int));
/* Removes temporary files, and ends the process as `signal_number` would have. */
void tool_end_by_signal(int signal_number);

#endif
