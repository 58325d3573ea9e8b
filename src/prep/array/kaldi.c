#include "prep/array/kaldi.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/progress.h"
#include "prep/array/archive.h"

/* Held whole, because the two archives need not be in one order. */
struct alignments {
    const char *name; /* NULL where there are none */
    struct names keys;
    struct range *ranges; /* one a key, in `labels` */
    int32_t *labels;
    size_t count, range_capacity, label_capacity;
};

static int add_alignment(struct alignments *all, const struct archive *archive)
{
    if (names_find(&all->keys, archive->key) >= 0)
        return failure("appears twice");
    int32_t place = names_add(&all->keys, archive->key);
    if (place < 0 || RESERVE(all->ranges, all->range_capacity, all->keys.count) < 0 ||
        RESERVE(all->labels, all->label_capacity, all->count + archive->rows) < 0)
        return -1;
    all->ranges[place] = (struct range){all->count, archive->rows};
    for (size_t i = 0; i < archive->rows; i++) {
        double label = archive->values[i];
        if (label < 0 || label >= MOST_CLASSES || label != floor(label))
            return failure("the label %s is not a whole number from 0 to %d",
                           double_text(label).text, MOST_CLASSES - 1);
        all->labels[all->count++] = (int32_t)label;
    }
    return 0;
}

static int read_alignments(struct alignments *all, const char *path)
{
    struct archive archive;
    all->name = input_name(path);
    int found = archive_open(&archive, path);
    while (found >= 0 && (found = archive_next_labels(&archive)) > 0)
        if (add_alignment(all, &archive) < 0)
            found = failure_in("%s", archive.key);
    archive_close(&archive);
    return found < 0 ? failure_in("%s", all->name) : 0;
}

/* Fails for what is wrong with this utterance alone, which --skip-bad may pass over. */
static int make_range(struct row_range *range, const struct archive *archive,
                      const struct alignments *all)
{
    *range = (struct row_range){archive->rows, DTYPE_F64, archive->values, .name = archive->key,
                                .ends = true};
    size_t count = archive->rows * archive->columns;
    size_t bad = values_first_nonfinite(archive->values, DTYPE_F64, count);
    if (bad < count)
        return failure("row %zu has a value that is NaN or infinite", bad / archive->columns + 1);
    if (!all->name)
        return 0;
    int32_t place = names_find(&all->keys, archive->key);
    if (place < 0 || !all->ranges)
        return failure("has no alignment in %s", all->name);
    if (all->ranges[place].count != archive->rows)
        return failure("has %zu frames, but %zu labels in %s", archive->rows,
                       all->ranges[place].count, all->name);
    range->labels = all->labels + all->ranges[place].first;
    return 0;
}

static int write_range(struct job *job, const struct row_range *range, size_t columns)
{
    if (!job->begun) {
        job->schema = (struct schema){DTYPE_F32,
                                      {1, {columns}},
                                      .sequences = true,
                                      .answers = range->labels ? ANSWERS_NUMBERS : ANSWERS_NONE};
        if (job_adopt_settings(job) < 0 || job_begin(job) < 0)
            return -1;
    }
    if (columns != job->schema.shape.axis[0])
        return failure("has %zu values a frame, but the utterances before it have %zu", columns,
                       job->schema.shape.axis[0]);
    return writer_add(&job->writer, range);
}

static bool is_regular_file(const char *path)
{
    struct stat status;
    int result = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    return result == 0 && S_ISREG(status.st_mode);
}

static int copy_utterances(struct job *job, struct archive *archive, const struct alignments *all,
                           const struct kaldi_options *options)
{
    /* A pipe's writer may be waiting for each result. Timing must not decide the bytes. */
    bool at_once = !is_regular_file(options->features);
    struct progress progress;
    progress_start(&progress, "utterances", 0, 0);
    size_t seen = 0, skipped = 0;
    int found;
    while ((found = archive_next_matrix(archive)) > 0) {
        progress_update(&progress, ++seen, "");
        struct row_range range;
        if (archive->rows == 0) {
            warning("%s: %s: left out: it has no frames", archive->input.name, archive->key);
        } else if (make_range(&range, archive, all) == 0) {
            if (write_range(job, &range, archive->columns) < 0 ||
                (at_once && writer_flush(&job->writer) < 0))
                return failure_in("%s", archive->key);
        } else if (options->skip_bad) {
            warning("%s: %s: skipped: %s", archive->input.name, archive->key, error_message());
            skipped++;
        } else {
            return failure("%s: %s; --skip-bad goes on without it", archive->key, error_message());
        }
    }
    if (found == 0 && !job->begun)
        return failure(seen ? "holds no utterance that can be used" : "is empty");
    if (found == 0 && skipped)
        warning("skipped %zu of %zu utterances", skipped, seen);
    return found;
}

int prep_kaldi(struct job *job, const struct kaldi_options *options)
{
    struct alignments all = {0};
    struct archive archive = {0};
    int result = options->alignments ? read_alignments(&all, options->alignments) : 0;
    if (result == 0 && (archive_open(&archive, options->features) < 0 ||
                        copy_utterances(job, &archive, &all, options) < 0))
        result = failure_in("%s", input_name(options->features));
    archive_close(&archive);
    names_free(&all.keys);
    free(all.ranges);
    free(all.labels);
    return result;
}
