/*
 * What the subcommands of nn-prep share: the options that all take, --like, and the output.
 */
#ifndef CMD_PREP_H
#define CMD_PREP_H

#include "base/input.h"
#include "cmd/tool.h"
#include "prep/job.h"

/* Starts as all zeros. It owns what it holds, until prep_finish(). */
struct prep {
    struct job job;
    struct operands operands;

    const char *path; /* of the output */
    struct output output;
    struct schema like;
    struct names like_categories;
    struct arena arena;
};

#define ENCODING_OPTION                                                                 \
    {                                                                                   \
        "encoding", "NAME", "of the text that is read, such as UTF-16 or WINDOWS-1252", \
            .text = &input_encoding                                                     \
    }

/* The entries of a subcommand that reads a corpus of files. */
#define CORPUS_OPTIONS(corpus)                                                                   \
    {"list", "FILE", "read lines of PATH or PATH<tab>LABEL from FILE", .text = &(corpus)->list}, \
        {"skip-bad", NULL, "name each file that cannot be used, and go on",                      \
         .flag = &(corpus)->skip_bad},                                                           \
        ENCODING_OPTION, THREADS_OPTION(&(corpus)->threads)

/*
 * Parses the command line, and opens the output. `settings`, which may be NULL, is more options:
 * those that --like repeats, each from the setting whose key ends in its name.
 */
int prep_start(struct prep *prep, const struct command *command,
               const struct option_entry *settings, int argc, char **argv);
/* Gives the exit status. */
int prep_finish(struct prep *prep, int result);

int audio_main(int argc, char **argv);
int idx_main(int argc, char **argv);
int image_main(int argc, char **argv);
int kaldi_main(int argc, char **argv);
int norm_main(int argc, char **argv);
int npy_main(int argc, char **argv);
int table_main(int argc, char **argv);

#endif
