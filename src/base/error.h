/*
 * Errors, as library code reports them.
 *
 * A function that fails records one line of text and returns -1 or NULL. Its callers may put
 * context in front of that line on the way up, and cmd/ prints it. Each thread has its own line;
 * the module owns it, and the next failure on that thread replaces it.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

enum { ERROR_SIZE = 2048 };

/* The exit status that a failure asks for. */
enum status { STATUS_OK, STATUS_FAILURE, STATUS_USAGE, STATUS_DIVERGED, STATUS_THRESHOLD };

void error_record(enum status status, const char *format, ...) PRINTF_LIKE(2);
void error_record_errno(const char *format, ...) PRINTF_LIKE(1);
void error_add_context(const char *format, ...) PRINTF_LIKE(1);

static inline int error_result(void)
{
    return -1;
}

/* Each of these is -1, in a way that the compiler can see: `return failure("...")`. */
#define failure(...) (error_record(STATUS_FAILURE, __VA_ARGS__), error_result())
#define failure_as(status, ...) (error_record(status, __VA_ARGS__), error_result())
/* The text, then ": " and what errno says. */
#define failure_errno(...) (error_record_errno(__VA_ARGS__), error_result())
/* The text, then ": " and the failure that a callee has just recorded. */
#define failure_in(...) (error_add_context(__VA_ARGS__), error_result())

const char *error_message(void);
enum status error_status(void);

/* Something that the user should know, and that does not stop the work. */
void warning(const char *format, ...) PRINTF_LIKE(1);
/* Warnings are dropped until someone asks for them. `show` may be called on any thread. */
void warning_set_handler(void (*show)(const char *message));

#endif
