#include "decode/writing.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/*
 * Frames are a whole number of samples apart, so at 22,050 Hz "10 ms" would drift by 8 s an hour.
 */
static int find_frame_seconds(const struct decoding *settings, const struct meta *features,
                              double *seconds)
{
    double shift = settings->frame_shift, rate;
    if (shift > 0)
        *seconds = shift / 1000;
    else if (meta_get_real(features, "feature.frame-shift", &shift) == 0 &&
             meta_get_real(features, "feature.sample-rate", &rate) == 0)
        *seconds = floor(rate * 0.001 * shift) / rate;
    else
        return failure_as(STATUS_USAGE, "--times needs --frame-shift, which the model lacks");
    return 0;
}

int writing_start(struct writing *writing, const struct decoding *settings,
                  const struct model *model)
{
    writing->settings = settings;
    writing->tier = schema_has_transcripts(&model->schema) ? "words" : "phones";
    if ((settings->times || settings->align || settings->textgrid) &&
        find_frame_seconds(settings, &model->schema.settings, &writing->row_seconds) < 0)
        return -1;
    writing->row_seconds *= (double)model_output(model)->frames_a_row;
    if (settings->textgrid && mkdir(settings->textgrid, 0777) < 0 && errno != EEXIST)
        return failure_errno("%s", settings->textgrid);
    return 0;
}

/* Counts it, and writes it too unless `stream` is NULL. */
static void put_interval(FILE *stream, size_t *count, double start, double end, const char *text)
{
    ++*count;
    if (!stream)
        return;
    fprintf(stream,
            "        intervals [%zu]:\n            xmin = %.10g\n            xmax = %.10g\n"
            "            text = \"",
            *count, start, end);
    for (; *text; text++)
        fputs(*text == '"' ? "\"\"" : (char[]){*text, '\0'}, stream);
    fputs("\"\n", stream);
}

/* A tier has no gaps, so the time between words is intervals without text. */
static size_t put_intervals(FILE *stream, double seconds, const struct symbols *heard,
                            const struct names *names, uint64_t rows)
{
    size_t count = 0;
    for (uint64_t i = 0, reached = 0; i <= heard->count; i++) {
        struct symbol next = i < heard->count ? heard->at[i] : (struct symbol){-1, rows, rows};
        if (next.start > reached)
            put_interval(stream, &count, (double)reached * seconds, (double)next.start * seconds,
                         "");
        if (next.id >= 0)
            put_interval(stream, &count, (double)next.start * seconds, (double)next.end * seconds,
                         names->name[next.id]);
        reached = next.end;
    }
    return count;
}

/* An item's name comes from the data, and must not lead out of the folder. The caller frees it. */
static char *path_for(const char *folder, const struct prediction *row)
{
    char *path;
    int length = row->name ? asprintf(&path, "%s/%s.TextGrid", folder, row->name)
                           : asprintf(&path, "%s/%" PRIu64 ".TextGrid", folder, row->item);
    if (length < 0) {
        failure("out of memory");
        return NULL;
    }
    for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/'));)
        *slash = '_';
    return path;
}

static int write_textgrid(struct writing *writing, const char *path, const struct symbols *heard,
                          const struct names *names, uint64_t rows)
{
    struct output output;
    double seconds = writing->row_seconds, end = (double)rows * seconds;
    if (names_find(&writing->files, path) >= 0)
        return failure("%s: two items would be written there; give them names of their own", path);
    if (names_add(&writing->files, path) < 0 || output_open(&output, path, OUTPUT_TEXT) < 0)
        return -1;
    fprintf(output.stream,
            "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n"
            "xmin = 0\nxmax = %.10g\ntiers? <exists>\nsize = 1\nitem []:\n    item [1]:\n"
            "        class = \"IntervalTier\"\n        name = \"%s\"\n"
            "        xmin = 0\n        xmax = %.10g\n        intervals: size = %zu\n",
            end, writing->tier, end, put_intervals(NULL, seconds, heard, names, rows));
    put_intervals(output.stream, seconds, heard, names, rows);
    return output_finish(&output, 0);
}

static void print_times(FILE *stream, double seconds, const struct prediction *row,
                        const struct symbols *heard, const struct names *names)
{
    for (size_t i = 0; i < heard->count; i++) {
        put_item(stream, row);
        fprintf(stream, "\t%.3f\t%.3f\t", (double)heard->at[i].start * seconds,
                (double)heard->at[i].end * seconds);
        put_field(stream, names->name[heard->at[i].id]);
        putc('\n', stream);
    }
}

static void print_line(FILE *stream, const struct prediction *row, const struct symbols *heard,
                       const struct names *names)
{
    put_item(stream, row);
    putc('\t', stream);
    for (size_t i = 0; i < heard->count; i++) {
        fputs(i ? " " : "", stream);
        put_field(stream, names->name[heard->at[i].id]);
    }
    putc('\n', stream);
}

int writing_add(struct writing *writing, struct output *output, const struct prediction *last,
                const struct symbols *heard, const struct names *names, uint64_t rows)
{
    const struct decoding *settings = writing->settings;
    if (settings->textgrid) {
        char *path = path_for(settings->textgrid, last);
        int result = path ? write_textgrid(writing, path, heard, names, rows) : -1;
        free(path);
        if (result < 0)
            return -1;
    }
    if (settings->times || settings->align)
        print_times(output->stream, writing->row_seconds, last, heard, names);
    else if (!settings->score)
        print_line(output->stream, last, heard, names);
    fflush(output->stream);
    return output_check(output);
}

void writing_free(struct writing *writing)
{
    names_free(&writing->files);
}
