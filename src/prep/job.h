/*
 * One run of nn-prep: what the user asked of every converter, and the stream that it writes.
 *
 * The caller fills in the first group of fields, which the job borrows, and zeroes the rest. The
 * job owns the rest, until job_finish().
 */
#ifndef PREP_JOB_H
#define PREP_JOB_H

#include "tensor/writer.h"

/* The setting under which nn-prep norm lists what it has done to the rows. */
#define NORM_KEY "feature.norm"

struct job {
    struct output *output;
    const struct schema *like;           /* NULL without --like */
    const struct names *like_categories; /* its entries, where it is typed; or NULL */
    const char *like_name;
    enum dtype type;
    bool type_given;

    struct schema schema; /* the converter fills it in, with its own choice of type */
    struct names classes, categories;
    struct writer writer;
    bool begun;
};

/* A setting of the --like file; NULL where there is no such file or setting. */
const char *job_like_setting(const struct job *job, const char *key);
/* For formats that do not say how their rows were made: takes the --like file's word for it. */
int job_adopt_settings(struct job *job);
/* The type that rows will be stored in, where the converter would choose `usual`. */
enum dtype job_type(const struct job *job, enum dtype usual);
/* Begins the stream, unless the schema is at odds with the --like file's. */
int job_begin(struct job *job);
/* The same, where labels are places in a list that is not the job's own. It borrows the list. */
int job_begin_with(struct job *job, const struct names *classes);
/*
 * Unless `result` is negative: warns of classes that look alike, and ends and flushes the stream.
 * A second call does nothing.
 */
int job_finish(struct job *job, int result);

#endif
