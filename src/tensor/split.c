#include "tensor/split.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/claims.h"
#include "base/progress.h"
#include "tensor/deal.h"
#include "tensor/reader.h"
#include "tensor/writer.h"

struct part {
    char *path;
    struct output output;
    struct writer writer;
};

struct splitter {
    const struct split *split;
    struct reader *reader;
    struct part *parts;
    struct dealer *dealer;
};

static int begin_stream(struct splitter *splitter, size_t place)
{
    const struct schema *schema = &splitter->reader->schema;
    const struct names *classes = &splitter->reader->classes;
    struct part *part = &splitter->parts[place];
    struct meta notes = {0};
    int result = splitter->split->kind == SPLIT_SHARDS
                     ? meta_set(&notes, "shard", "%zu/%zu", place + 1, splitter->split->parts)
                     : 0;
    if (result == 0)
        result = writer_open(&part->writer, &part->output, schema,
                             schema->answers == ANSWERS_CLASSES ? classes : NULL, &notes);
    part->writer.categories = schema->typed ? &splitter->reader->categories : NULL;
    meta_free(&notes);
    return result;
}

static int open_part(struct splitter *splitter, size_t place)
{
    const char *prefix = splitter->split->prefix;
    struct part *part = &splitter->parts[place];
    char *path;
    if ((splitter->split->kind != SPLIT_HOLDOUT
             ? asprintf(&path, "%s%zu.nnt", prefix, place)
             : asprintf(&path, "%s%s.nnt", prefix, place == PART_TEST ? "test" : "train")) < 0)
        return failure_errno("%s", prefix);
    part->path = path;
    return claim_output(path, "prefix") < 0 ? -1 : output_open(&part->output, path, OUTPUT_BINARY);
}

/* Later data may be of a wider type, or have named classes. A new stream holds it unrounded. */
static int follow_schema(struct splitter *splitter, size_t place)
{
    const struct schema *schema = &splitter->reader->schema;
    struct writer *writer = &splitter->parts[place].writer;
    if (writer->schema.type == schema->type && writer->schema.answers == schema->answers)
        return 0;
    return writer_finish(writer, 0) < 0 ? -1 : begin_stream(splitter, place);
}

/* Where each row is an item, one range holds many. `place` is that of the item being dealt. */
static int deal_range(struct splitter *splitter, struct row_range range, int32_t *place)
{
    const struct schema *schema = &splitter->reader->schema;
    size_t pieces = schema->sequences ? 1 : range.count;
    size_t row_bytes = shape_size(&schema->shape) * dtype_size(range.type);
    range.count /= pieces;
    for (size_t i = 0; i < pieces; i++) {
        if (range.begins && (*place = dealer_choose(splitter->dealer, range.name,
                                                    range.labels ? *range.labels : -1)) < 0)
            return failure_in("%s", splitter->reader->name);
        struct part *part = &splitter->parts[*place];
        if (follow_schema(splitter, *place) < 0 || writer_add(&part->writer, &range) < 0)
            return -1;
        dealer_count_rows(splitter->dealer, *place, range.count);
        range.values = (const char *)range.values + row_bytes;
        range.labels = range.labels ? range.labels + 1 : NULL;
        range.targets = range.targets ? range.targets + schema->target_count : NULL;
    }
    return 0;
}

static int deal(struct splitter *splitter)
{
    const char *name = splitter->reader->path_count > 1 ? "the data" : splitter->reader->name;
    struct progress progress;
    struct row_range range;
    int32_t place = 0;
    int found;
    progress_start(&progress, "rows", 0, 0);
    splitter->reader->finite_only = true; /* only here can the user's own row be named */
    splitter->reader->keeps_categories = true;
    while ((found = reader_next(splitter->reader, &range)) > 0) {
        if (deal_range(splitter, range, &place) < 0)
            return -1;
        progress_update(&progress, splitter->dealer->all.rows, "splitting");
    }
    if (found < 0)
        return -1;
    return dealer_check(splitter->dealer) < 0 ? failure_in("%s", name) : 0;
}

/* Every part is open at once. */
static void allow_most_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int split_data(const struct split *split, char *const *paths, size_t count)
{
    struct reader reader = {0};
    struct dealer dealer;
    struct splitter splitter = {split, &reader, allocate(split->parts, sizeof(struct part)),
                                &dealer};
    if (!splitter.parts)
        return -1;
    allow_most_open_files();
    int result = dealer_create(&dealer, split);
    for (size_t i = 0; result == 0 && i < split->parts; i++)
        result = open_part(&splitter, i);
    if (result == 0)
        result = reader_open(&reader, paths, count, SOURCE_ONCE);
    for (size_t i = 0; result == 0 && i < split->parts; i++)
        result = begin_stream(&splitter, i);
    if (result == 0)
        result = deal(&splitter);
    if (result == 0 && split->dealt)
        memcpy(split->dealt, dealer.parts, split->parts * sizeof *split->dealt);

    /* A full disk must show before the first rename, or old parts would be left among new. */
    struct part *end = splitter.parts + split->parts;
    for (struct part *part = splitter.parts; part < end; part++) {
        result = writer_finish(&part->writer, result);
        if (result == 0 && fflush(part->output.stream) != 0)
            result = failure_errno("%s", part->path);
    }
    for (struct part *part = splitter.parts; part < end; part++) {
        result = output_finish(&part->output, result);
        free(part->path);
    }
    free(splitter.parts);
    dealer_free(&dealer);
    reader_close(&reader);
    return result;
}
