#include "cmd/tool.h"
#include "dump/dump.h"

enum format { TSV, NPY, PNG, KALDI };

static int check(enum format format, bool labels, const char *item, bool count_given)
{
    if (format != PNG && (item || count_given))
        return failure_as(STATUS_USAGE, "--%s needs --format png", item ? "item" : "count");
    if (format == PNG && labels)
        return failure_as(STATUS_USAGE, "--format png cannot show --labels");
    return 0;
}

static int dump(struct reader *reader, struct output *output, enum format format, bool labels)
{
    if (labels && reader->schema.answers == ANSWERS_NONE)
        return failure("%s: has no labels or targets for --labels", reader->name);
    if (format == TSV)
        return dump_tsv(reader, output, labels);
    return format == NPY ? dump_npy(reader, output, labels) : dump_kaldi(reader, output, labels);
}

int main(int argc, char **argv)
{
    const char *path = NULL, *item = NULL;
    int format = TSV;
    size_t count = 100;
    bool labels = false, count_given = false;
    const struct option_entry options[] = {
        {"format", "tsv|npy|png|kaldi", "what to write (tsv)", .choice = &format},
        {"labels", NULL, "tsv: the class or targets first; npy, kaldi: those alone",
         .flag = &labels},
        {"item", "NAME", "png: draw the item of this name or number", .text = &item},
        {"count", "N", "png: draw the first N images (100)", .whole = &count, .least = 1,
         .most = 1e6, .given = &count_given},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-dump",
        .operands = "[DATA]...",
        .summary = "Write the rows of a data set in a form that other programs read.",
        .example = "nn-dump --labels train.nnt | head",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    struct output output = {0};
    struct reader reader = {0};
    bool text = format == TSV || (format == KALDI && labels);
    int result = check(format, labels, item, count_given);
    if (result == 0)
        result = output_open(&output, path, text ? OUTPUT_TEXT : OUTPUT_BINARY);
    if (result == 0)
        result = reader_open(&reader, files.word, files.count,
                             format == NPY ? SOURCE_WHOLE : SOURCE_ONCE);
    if (result == 0)
        result = format == PNG ? dump_png(&reader, &output, item, count)
                               : dump(&reader, &output, format, labels);
    reader_close(&reader);
    return tool_finish(output_finish(&output, result));
}
