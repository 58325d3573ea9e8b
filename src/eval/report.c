#include "eval/report.h"

#include <inttypes.h>
#include <math.h>

#include "base/json.h"

void report_figures(FILE *stream, const struct figures *figures)
{
    for (size_t i = 0; i < figures->keys.count; i++) {
        double value = figures->figure[i].value;
        if (!figures->figure[i].shown)
            continue;
        put_field(stream, figures->keys.name[i]);
        fprintf(stream, "\t%s\n", isnan(value) ? "NA" : double_text(value).text);
    }
}

static void put_counts(FILE *stream, const struct tally *tally, size_t class, const char *between)
{
    size_t width = tally->model->classes.count;
    for (size_t i = 0; i < width; i++)
        fprintf(stream, "%s%" PRIu64, i ? between : "", tally->confusion[class * width + i]);
}

void report_confusion(FILE *stream, const struct tally *tally)
{
    fputs("class", stream);
    for (size_t i = 0; i < tally->model->classes.count; i++) {
        putc('\t', stream);
        put_field(stream, tally->classes.name[i]);
    }
    putc('\n', stream);
    for (size_t i = 0; i < tally->classes.count; i++) {
        put_field(stream, tally->classes.name[i]);
        putc('\t', stream);
        put_counts(stream, tally, i, "\t");
        putc('\n', stream);
    }
}

static int put_json_confusion(FILE *stream, const struct tally *tally)
{
    fputs(",\n  \"classes\": ", stream);
    if (json_put_strings(stream, tally->classes.name, tally->classes.count) < 0)
        return -1;
    fputs(",\n  \"confusion\": [", stream);
    for (size_t i = 0; i < tally->classes.count; i++) {
        fputs(i ? ",\n    [" : "\n    [", stream);
        put_counts(stream, tally, i, ", ");
        putc(']', stream);
    }
    fputs("\n  ]", stream);
    return 0;
}

int report_json(FILE *stream, const struct figures *figures, const struct tally *tally)
{
    for (size_t i = 0; i < figures->keys.count; i++) {
        double value = figures->figure[i].value;
        if (!figures->figure[i].shown)
            continue;
        fputs(i ? ",\n  " : "{\n  ", stream);
        if (json_put_string(stream, figures->keys.name[i]) < 0)
            return -1;
        fprintf(stream, ": %s", isfinite(value) ? double_text(value).text : "null");
    }
    if (tally && put_json_confusion(stream, tally) < 0)
        return -1;
    fputs("\n}\n", stream);
    return 0;
}
