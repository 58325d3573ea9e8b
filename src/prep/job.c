#include "prep/job.h"

#include <string.h>

#include "prep/lookalike.h"

const char *job_like_setting(const struct job *job, const char *key)
{
    return job->like ? meta_get(&job->like->settings, key) : NULL;
}

/* The --like file's rows as they were before nn-prep norm, which is a later stage of the pipe. */
static int copy_raw_features(struct meta *to, const struct schema *like)
{
    const struct meta *from = &like->settings;
    for (size_t i = 0; i < from->keys.count; i++) {
        const char *key = from->keys.name[i];
        if (starts_with(key, "feature.") && strcmp(key, NORM_KEY) != 0 &&
            meta_set(to, key, "%s", from->values[i]) < 0)
            return -1;
    }
    return 0;
}

int job_adopt_settings(struct job *job)
{
    if (!job->like)
        return 0;
    if (copy_raw_features(&job->schema.settings, job->like) < 0)
        return -1;
    return job->schema.answers == ANSWERS_NONE
               ? 0
               : meta_copy(&job->schema.settings, &job->like->settings, "answer.");
}

enum dtype job_type(const struct job *job, enum dtype usual)
{
    if (job->type_given)
        return job->type;
    return job->like && !job_like_setting(job, NORM_KEY) ? job->like->type : usual;
}

static int check_like(const struct job *job)
{
    struct schema raw = {.shape = job->like->shape, .typed = job->like->typed};
    const char *norm = meta_get(&job->schema.settings, NORM_KEY);
    int result = copy_raw_features(&raw.settings, job->like);
    if (result == 0 && norm)
        result = meta_set(&raw.settings, NORM_KEY, "%s", norm);
    if (result == 0)
        result = schema_match_rows(&job->schema, &raw, job->like_name);
    schema_free(&raw);
    return result;
}

int job_begin_with(struct job *job, const struct names *classes)
{
    if (job->like && check_like(job) < 0)
        return -1;
    job->schema.type = job_type(job, job->schema.type);
    job->begun = true;
    int result = writer_open(&job->writer, job->output, &job->schema, classes, NULL);
    job->writer.categories = &job->categories;
    return result;
}

int job_begin(struct job *job)
{
    return job_begin_with(job, job->schema.answers == ANSWERS_CLASSES ? &job->classes : NULL);
}

int job_finish(struct job *job, int result)
{
    if (job->begun && result >= 0 && !schema_has_transcripts(&job->schema))
        result = warn_of_lookalikes(&job->classes, meta_get(&job->schema.settings, "answer.label"));
    if (job->begun && (result = writer_finish(&job->writer, result)) == 0) {
        fflush(job->output->stream);
        result = output_check(job->output);
    }
    job->begun = false;
    schema_free(&job->schema);
    names_free(&job->classes);
    names_free(&job->categories);
    return result;
}
