#include "hat/sources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "hat/estimator.h"

/* A block has several rows even where they are wide, since each block sweeps all the sums. */
enum { BLOCK_VALUES = 1 << 16, LEAST_BLOCK_ROWS = 4 };

/* No sum of squares overflows below this. */
#define MOST_MAGNITUDE 1e100
/* Epochs may be rounded, and months differ; a row that is absent doubles the step. */
#define STEP_TOLERANCE 0.25

const char *column_setting(const struct reader *reader, const char *prefix, size_t place)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%s.%zu", prefix, place + 1);
    return meta_get(&reader->schema.settings, key.text);
}

static int add_name(struct sources *sources, const char *name)
{
    if (names_find(&sources->names, name) >= 0)
        return failure("two sources are named '%s'; give each its own, with --names", name);
    return names_add(&sources->names, name) < 0 ? -1 : 0;
}

static int take_given_names(struct sources *sources, size_t count)
{
    char *copy = duplicate(sources->options->names), *rest = copy;
    int result = copy ? 0 : -1;
    while (result == 0 && rest) {
        const char *name = strsep(&rest, ",");
        result =
            *name ? add_name(sources, name) : failure_as(STATUS_USAGE, "--names: one is empty");
    }
    free(copy);
    size_t given = sources->names.count - sources->first_read;
    if (result == 0 && given != count)
        return failure_as(STATUS_USAGE, "--names gives %zu, but there are %zu %s", given, count,
                          sources->in_columns ? "columns" : "data sets");
    return result;
}

static int name_sources(struct sources *sources, size_t count)
{
    const struct source_options *options = sources->options;
    if (options->reference && add_name(sources, options->reference) < 0)
        return -1;
    if (options->names)
        return take_given_names(sources, count);
    for (size_t i = 0; i < count; i++) {
        struct short_text number = double_text((double)i + 1);
        const char *name = sources->in_columns
                               ? column_setting(&sources->streams->reader, "feature.column", i)
                               : options->paths[i];
        if (add_name(sources, name ? name : number.text) < 0)
            return -1;
    }
    return 0;
}

static int check_columns(const struct reader *reader)
{
    const struct shape *shape = &reader->schema.shape;
    if (shape->rank > 1)
        return failure("%s: rows of the shape %s are not a column for each source; name three or "
                       "more data sets",
                       reader->name, shape_text(shape).text);
    for (size_t i = 0; i < shape->axis[0]; i++)
        if (column_setting(reader, "feature.category", i))
            return failure("%s: the column '%s' holds text; leave it out with nn-prep's --ignore",
                           reader->name, column_setting(reader, "feature.column", i));
    return 0;
}

/* Sources may well call their columns by other names, but not by each other's. */
static int check_order(const struct reader *reader, const struct reader *first)
{
    struct names known = {0};
    const char *name;
    int result = 0;
    for (size_t i = 0; result >= 0 && (name = column_setting(first, "feature.column", i)); i++)
        result = names_add(&known, name);
    for (size_t i = 0; result >= 0 && (name = column_setting(reader, "feature.column", i)); i++) {
        const char *other = column_setting(first, "feature.column", i);
        if (other && strcmp(name, other) != 0 && names_find(&known, name) >= 0)
            result = failure("%s: column %zu is '%s' here, but '%s' in %s", reader->name, i + 1,
                             name, other, first->name);
    }
    names_free(&known);
    return result < 0 ? -1 : 0;
}

static int check_alike(const struct reader *reader, const struct reader *first)
{
    if (!shape_equal(&reader->schema.shape, &first->schema.shape))
        return failure("%s: rows have the shape %s here, but %s in %s", reader->name,
                       shape_text(&reader->schema.shape).text,
                       shape_text(&first->schema.shape).text, first->name);
    return check_order(reader, first);
}

static int check_size(size_t sources, size_t elements)
{
    if (sources > MOST_SOURCES)
        return failure("%zu sources are past the limit of %d", sources, MOST_SOURCES);
    if (sources * (sources - 1) / 2 * elements > MOST_HELD)
        return failure("%zu sources of %zu elements are past the limit of %d for pairs times "
                       "elements",
                       sources, elements, MOST_HELD);
    return 0;
}

static int open_streams(struct sources *sources)
{
    const struct source_options *options = sources->options;
    size_t count = larger(options->path_count, 1);
    if (check_size(count, 1) < 0 || !(sources->streams = allocate(count, sizeof(struct stream))))
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct stream *stream = &sources->streams[sources->stream_count++];
        stream->epoch = stream->step = NAN;
        if (reader_open(&stream->reader, options->path_count ? options->paths + i : NULL,
                        options->path_count > 0, SOURCE_ONCE) < 0)
            return -1;
        if (stream->reader.schema.typed)
            return failure("%s: is typed data, which is only for networks; prepare it without "
                           "--typed, and with --missing keep for gaps",
                           stream->reader.name);
        if (i > 0 && check_alike(&stream->reader, &sources->streams->reader) < 0)
            return -1;
    }
    return count == 1 ? check_columns(&sources->streams->reader) : 0;
}

int sources_open(struct sources *sources, const struct source_options *options, struct pool *pool)
{
    *sources = (struct sources){.options = options,
                                .pool = pool,
                                .in_columns = options->path_count <= 1,
                                .first_read = options->reference != NULL};
    if (open_streams(sources) < 0)
        return -1;
    const struct shape *stored = &sources->streams->reader.schema.shape;
    size_t count = sources->in_columns ? stored->axis[0] : sources->stream_count;
    sources->shape = sources->in_columns ? (struct shape){1, {1}} : *stored;
    sources->elements = shape_size(&sources->shape);
    if (check_size(sources->first_read + count, sources->elements) < 0 ||
        name_sources(sources, count) < 0)
        return -1;
    sources->most_block_rows = larger(BLOCK_VALUES / sources->elements, LEAST_BLOCK_ROWS);
    sources->stride = round_up(sources->most_block_rows * sources->elements, BLOCK_GRAIN);
    sources->values = allocate(sources->names.count * sources->stride, sizeof *sources->values);
    return sources->values ? 0 : -1;
}

void sources_close(struct sources *sources)
{
    for (size_t i = 0; i < sources->stream_count; i++)
        reader_close(&sources->streams[i].reader);
    free(sources->streams);
    free(sources->values);
    names_free(&sources->names);
    *sources = (struct sources){0};
}

static int check_epoch(struct stream *stream, const char *name)
{
    double epoch;
    if (!parse_real(name, &epoch))
        epoch = NAN;
    double step = epoch - stream->epoch;
    if (fabs(step - stream->step) > STEP_TOLERANCE * fabs(stream->step))
        return failure("%s: the row '%s' is %g after the last, but those before are %g apart; keep "
                       "a row for every epoch, with nn-prep's --missing keep",
                       stream->reader.name, name, step, stream->step);
    stream->epoch = epoch;
    if (isnan(stream->step))
        stream->step = step;
    return 0;
}

static int next_run(const struct sources *sources, struct stream *stream)
{
    int found = reader_next(&stream->reader, &stream->range);
    const char *name = found > 0 ? stream->range.name : NULL;
    if (!name)
        return found;
    stream->names_hash = hash_bytes(stream->names_hash, name, strlen(name));
    bool is_epoch = sources->options->evenly_spaced && !stream->reader.schema.sequences;
    return is_epoch && check_epoch(stream, name) < 0 ? -1 : 1;
}

/* The place of the first value that is infinite or nearly so, or `count`. */
static size_t first_too_large(const double *values, size_t count)
{
    size_t place = 0;
    while (place < count && !(fabs(values[place]) > MOST_MAGNITUDE))
        place++;
    return place;
}

static int check_magnitudes(const struct sources *sources, const struct stream *stream,
                            size_t source)
{
    const double *values = source_values(sources, source);
    size_t count = stream->filled * sources->elements, place = first_too_large(values, count);
    if (place == count)
        return 0;
    return failure(
        "%s: row %" PRIu64 ": value %zu is %g, past the limit of %g; a gap is NaN",
        stream->reader.name, sources->rows + place / sources->elements + 1,
        (sources->in_columns ? source - sources->first_read : place % sources->elements) + 1,
        values[place], MOST_MAGNITUDE);
}

/* Moves rows from the stream's run to the block, for its `count` sources from `first` on. */
static void take_rows(const struct sources *sources, struct stream *stream, size_t first,
                      size_t count)
{
    struct row_range *range = &stream->range;
    size_t rows = smaller(range->count, sources->most_block_rows - stream->filled);
    size_t row_bytes = count * sources->elements * dtype_size(range->type);
    double *to = source_values(sources, first) + stream->filled * sources->elements;
    if (count == 1)
        values_to_doubles(to, range->values, range->type, rows * sources->elements);
    for (size_t row = 0; count > 1 && row < rows; row++) {
        double cells[MOST_SOURCES];
        values_to_doubles(cells, (const char *)range->values + row * row_bytes, range->type, count);
        for (size_t i = 0; i < count; i++)
            to[i * sources->stride + row] = cells[i];
    }
    range->values = (const char *)range->values + rows * row_bytes;
    range->count -= rows;
    stream->filled += rows;
}

static int fill(const struct sources *sources, size_t place)
{
    struct stream *stream = &sources->streams[place];
    size_t first = sources->first_read + place;
    size_t count = sources->in_columns ? sources->names.count - first : 1;
    int found = 1;
    for (stream->filled = 0; stream->filled < sources->most_block_rows;) {
        if (stream->range.count == 0 && (found = next_run(sources, stream)) <= 0)
            break;
        take_rows(sources, stream, first, count);
    }
    for (size_t i = 0; found >= 0 && i < count; i++)
        found = check_magnitudes(sources, stream, first + i);
    return found;
}

/*
 * Checking a stream's bytes costs more than summing them, so each has a thread where there is one.
 */
static void fill_streams(void *context, size_t member)
{
    const struct sources *sources = context;
    for (size_t i = member; i < sources->stream_count; i += pool_size(sources->pool)) {
        struct stream *stream = &sources->streams[i];
        if ((stream->failed = fill(sources, i) < 0))
            snprintf(stream->failure, sizeof stream->failure, "%s", error_message());
    }
}

static void share_gaps(const struct sources *sources)
{
    for (size_t at = 0; at < sources->block_rows * sources->elements; at++) {
        bool gap = false;
        for (size_t i = sources->first_read; i < sources->names.count; i++)
            gap |= isnan(source_values(sources, i)[at]);
        for (size_t i = sources->first_read; gap && i < sources->names.count; i++)
            source_values(sources, i)[at] = NAN;
    }
}

int sources_next(struct sources *sources)
{
    pool_run(sources->pool, fill_streams, sources);
    const struct stream *shortest = sources->streams, *longest = shortest;
    for (size_t i = 0; i < sources->stream_count; i++) {
        const struct stream *stream = &sources->streams[i];
        if (stream->failed)
            return failure("%s", stream->failure);
        shortest = stream->filled < shortest->filled ? stream : shortest;
        longest = stream->filled > longest->filled ? stream : longest;
    }
    sources->block_rows = shortest->filled;
    sources->rows += sources->block_rows;
    if (shortest != longest)
        return failure("%s: ends after %" PRIu64 " rows, but %s has more; sources must be of one "
                       "length",
                       shortest->reader.name, sources->rows, longest->reader.name);
    if (sources->options->whole_samples)
        share_gaps(sources);
    return sources->block_rows > 0;
}
