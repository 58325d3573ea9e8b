/*
 * One table of options drives both parsing and --help.
 *
 * A table ends with a zeroed entry. Each entry points to the caller's variable, which holds the
 * default until the option is given. Text values and operands point into argv.
 */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

enum { OPTION_REPEATS = 64 };

/* The values of an option that may be given many times. */
struct option_list {
    const char *text[OPTION_REPEATS];
    size_t count;
};

/* What becomes of the file that a text option names: see base/claims.h. */
enum option_writes { WRITES_NOTHING, WRITES_OUTPUT, WRITES_RESULT };

struct option_entry {
    const char *name;     /* without dashes */
    const char *argument; /* as help shows it; for a choice, the words joined by "|" */
    const char *help;

    /* Exactly one of these is set, and gives the option its kind. */
    bool *flag;
    size_t *whole;
    size_t *bytes; /* a whole number with an optional K, M, G or T */
    double *real;
    int *choice; /* the word's place in `argument` */
    const char **text;
    struct option_list *list;
    const struct option_entry *table; /* entries that several tools share */

    double least, most; /* for numbers, inclusive */
    enum option_writes writes;
    bool presettable; /* see options_preset() */
    char letter;      /* the short form, if there is one */
    bool *given;      /* if set, receives whether the option was given */
};

struct command {
    const char *name;     /* "nn-prep audio" */
    const char *operands; /* "MODEL [DATA]..." */
    const char *summary;
    const char *example;
    const struct option_entry *options;
    size_t least_operands, most_operands;
};

#define ANY_NUMBER ((size_t)-1)

/* A bit for each of a command's options. */
typedef uint64_t option_set;

struct operands {
    char **word;
    size_t count;
    option_set given;
};

/*
 * Returns 1 when the tool should go on, 0 when --help or --version has been answered on standard
 * output, and -1 on a usage error. It moves the operands to the front of argv.
 */
int options_parse(const struct command *command, int argc, char **argv, struct operands *operands);

/*
 * Takes `words`, such as "--epochs 4 --batch 8", for those options that were not given. They may
 * come from a stranger's file, so only options that are presettable may be among them. It adds
 * all that they name to `*named`.
 */
int options_preset(const struct command *command, option_set given, const char *words,
                   option_set *named);

/* `names` are without dashes, and a space apart. */
option_set options_named(const struct command *command, const char *names);
/* Those that come from a shared table, which holds no other. */
option_set options_in(const struct command *command, const struct option_entry *table);
/* Writes --NAME=VALUE, a line each, as the variables now stand. It is not for lists. */
int options_format(const struct command *command, option_set set, FILE *stream);

/* Between a choice and its word among those joined by "|". Any other word, or NULL, gives -1. */
struct short_text choice_text(const char *choices, int choice);
int choice_of(const char *choices, const char *word);

/* Claims the outputs that were given. Call it once, after options_parse(). */
int options_claim_outputs(const struct command *command);

#endif
