#include "hat/warnings.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { LEAST_ROWS_TO_JUDGE = 8, MOST_ROWS_TO_JUDGE = 1000 };
/* Where noise spans this many of a type's steps, rounding adds about 1e-4 of its variance. */
enum { LEAST_STEPS_OF_NOISE = 64 };

static bool is_epoch_name(const char *name)
{
    static const char *const words[] = {"date", "epoch", "jd", "mjd", "time", "timestamp"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(name, words[i]) == 0)
            return true;
    return false;
}

/* More evenly than anything that was measured. */
static bool rises_evenly(const double *values, size_t count)
{
    double step = values[1] - values[0];
    for (size_t i = 1; i < count; i++)
        if (!(fabs(values[i] - values[i - 1] - step) < 1e-12 * step))
            return false;
    return true;
}

static bool is_rounded_table(const struct sources *sources, size_t source)
{
    size_t place = sources->in_columns ? 0 : source - sources->first_read;
    const struct reader *reader = &sources->streams[place].reader;
    return reader->schema.type == DTYPE_F32 && column_setting(reader, "prep.mean", 0);
}

/* Second differences see past an offset and a drift, to the noise. */
static bool drowns_in_rounding(const double *own, const double *other, size_t count, size_t stride)
{
    double noise = 0, size = 0;
    for (size_t i = 0; i + 2 < count; i++, own += stride, other += stride) {
        double term = (own[0] - other[0]) - 2 * (own[stride] - other[stride]) +
                      (own[2 * stride] - other[2 * stride]);
        noise += isnan(term) ? 0 : fabs(term);
        size += isnan(term) ? 0 : fabs(*own);
    }
    return noise < LEAST_STEPS_OF_NOISE * FLT_EPSILON * size;
}

static void warn_of_rounding(const struct sources *sources, size_t rows)
{
    for (size_t i = sources->first_read; i < sources->names.count; i++) {
        for (size_t j = 0; is_rounded_table(sources, i) && j < sources->names.count; j++) {
            if (j == i || !drowns_in_rounding(source_values(sources, i), source_values(sources, j),
                                              rows, sources->elements))
                continue;
            warning("'%s' was rounded to f32, which is too coarse for its noise; give nn-prep "
                    "--dtype f64",
                    sources->names.name[i]);
            return;
        }
    }
}

void warn_of_values(const struct sources *sources)
{
    size_t rows = smaller(sources->block_rows, MOST_ROWS_TO_JUDGE);
    if (rows < LEAST_ROWS_TO_JUDGE)
        return;
    for (size_t i = sources->first_read; sources->in_columns && i < sources->names.count; i++) {
        const char *name = sources->names.name[i];
        if (is_epoch_name(name) || rises_evenly(source_values(sources, i), rows))
            warning("the column '%s' looks like epochs, but is taken as a source; give it to "
                    "nn-prep's --id",
                    name);
    }
    warn_of_rounding(sources, rows);
}

static void warn_of_filling(const struct reader *reader, bool evenly_spaced)
{
    const char *missing = meta_get(&reader->schema.settings, "prep.missing");
    if (missing && strcmp(missing, "mean") == 0)
        warning("%s: any mean that was filled in counts as an error; give nn-prep --missing keep",
                reader->name);
    if (missing && strcmp(missing, "drop") == 0 && evenly_spaced)
        warning("%s: any row that was dropped shifts those after it; give nn-prep --missing keep",
                reader->name);
}

void warn_of_streams(const struct sources *sources)
{
    const struct stream *named = NULL;
    for (size_t i = 0; i < sources->stream_count; i++) {
        const struct stream *stream = &sources->streams[i];
        warn_of_filling(&stream->reader, sources->options->evenly_spaced);
        if (named && stream->names_hash && stream->names_hash != named->names_hash)
            warning("%s: its items are not named as those of %s; rows are matched by place alone",
                    stream->reader.name, named->reader.name);
        if (!named && stream->names_hash)
            named = stream;
    }
}
