/*
 * The files of a corpus of recordings or images, and their conversion on threads.
 *
 * A corpus starts as all zeros, and owns its strings.
 */
#ifndef PREP_CORPUS_H
#define PREP_CORPUS_H

#include "base/memory.h"
#include "base/names.h"

/* What the user said of the files. Borrowed. */
struct corpus_options {
    char *const *paths; /* files and folders; with none, and no list, standard input */
    size_t path_count;
    const char *list; /* a file of lines PATH or PATH<tab>LABEL, or NULL */
    size_t threads;   /* 0 for all usable cores */
    bool skip_bad;
};

struct corpus_file {
    char *path;
    char *name;        /* the path, less its extension and the folders that all paths share */
    const char *label; /* or NULL */
    double start, end; /* of a segment of a recording, in seconds; an end of 0 is the recording's */
};

struct corpus {
    struct corpus_file *files;
    size_t count, capacity;
    struct names labels;
    bool named; /* by a list, and not after the paths */
};

/* In a folder, only files whose extension is among `extensions` ("png jpg") are taken. */
int corpus_gather(struct corpus *corpus, const struct corpus_options *options,
                  const char *extensions);
/* Fails where some files have a label and some have none. */
int corpus_check_labels(const struct corpus *corpus);
void corpus_free(struct corpus *corpus);

/* The length of `path` without its extension. */
size_t stem_length(const char *path);

/*
 * How to convert one file. A workspace starts as zeros, and is used for file after file. Errors
 * need not name the file.
 */
struct converter {
    void *context;
    size_t workspace_size;
    /* On any thread, beside others. A failure is the file's own, and --skip-bad goes on. */
    int (*prepare)(const void *context, const struct corpus_file *file, void *workspace);
    /* One at a time, in the corpus's order. A failure ends the run. */
    int (*deliver)(void *context, const struct corpus_file *file, void *workspace);
    void (*release)(void *workspace);
};

int corpus_convert(const struct corpus *corpus, const struct corpus_options *options,
                   const struct converter *converter);

#endif
