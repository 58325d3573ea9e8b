#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[ERROR_SIZE];
static _Thread_local enum status last_status;
static void (*show_warning)(const char *message);

/* Names come from users, and must neither break the line nor steer the terminal. */
static void format_line(char *line, const char *format, va_list arguments, const char *cause)
{
    vsnprintf(line, ERROR_SIZE, format, arguments);
    size_t length = strlen(line);
    if (cause)
        snprintf(line + length, ERROR_SIZE - length, ": %s", cause);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
}

static void record(enum status status, const char *format, va_list arguments, const char *cause)
{
    char line[ERROR_SIZE]; /* the arguments may point into the last message */
    format_line(line, format, arguments, cause);
    memcpy(last_message, line, strlen(line) + 1);
    last_status = status;
}

void error_record(enum status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(status, format, arguments, NULL);
    va_end(arguments);
}

void error_record_errno(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(STATUS_FAILURE, format, arguments, strerror(errno));
    va_end(arguments);
}

void error_add_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(last_status, format, arguments, last_message);
    va_end(arguments);
}

const char *error_message(void)
{
    return last_message;
}

enum status error_status(void)
{
    return last_status;
}

void warning(const char *format, ...)
{
    char line[ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, format, arguments, NULL);
    va_end(arguments);
    if (show_warning)
        show_warning(line);
}

void warning_set_handler(void (*show)(const char *message))
{
    show_warning = show;
}
