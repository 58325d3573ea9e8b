#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cmd/tool.h"
#include "plot/curves.h"
#include "plot/sigma.h"
#include "tensor/values.h"

enum { LEAST_SIDE = 20, MOST_SIDE = 10000 };

static int parse_size(struct curves *curves, const char *text)
{
    struct shape size;
    if (!shape_parse(text, &size) || size.rank != 2 ||
        smaller(size.axis[0], size.axis[1]) < LEAST_SIDE ||
        larger(size.axis[0], size.axis[1]) > MOST_SIDE)
        return failure_as(STATUS_USAGE, "--size: '%s' is not WxH, each from %d to %d", text,
                          LEAST_SIDE, MOST_SIDE);
    curves->width = size.axis[0];
    curves->height = size.axis[1];
    return 0;
}

/* Text in a file named curves.jpg would be of use to nobody. */
static int infer_format(int *format, const char *path)
{
    const char *extension = path ? strrchr(basename(path), '.') : NULL;
    *format = plot_format_of(path);
    if (*format == PLOT_TEXT && extension && strcasecmp(extension, ".txt") != 0)
        return failure_as(STATUS_USAGE, "%s: end it in .png, .svg or .txt, or give --format", path);
    return 0;
}

static int draw(struct curves curves, struct operands files, const char *path,
                enum plot_format format)
{
    size_t count = larger(files.count, 1);
    struct series *logs = allocate(count, sizeof *logs);
    int result = logs ? 0 : -1;
    for (size_t i = 0; result == 0 && i < count; i++) {
        result = series_read(&logs[i], files.count ? files.word[i] : "-");
        if (result == 0 && logs[i].kind != logs[0].kind)
            result = failure("%s and %s: a log and a table of Allan variances cannot share a plot",
                             logs[0].name, logs[i].name);
    }
    curves.logs = logs;
    curves.log_count = count;
    if (result == 0)
        result = (logs[0].kind == SERIES_ALLAN ? sigma_draw : curves_draw)(&curves, path, format);
    for (size_t i = 0; logs && i < count; i++)
        series_free(&logs[i]);
    free(logs);
    return result;
}

int main(int argc, char **argv)
{
    const char *path = NULL, *size = NULL;
    int format = PLOT_TEXT;
    bool format_given = false;
    struct curves curves = {0};
    const struct option_entry options[] = {
        {"format", PLOT_FORMAT_CHOICES, "what to write (as -o FILE ends, or else text)",
         .choice = &format, .given = &format_given},
        {"column", "NAME", "a panel; may be repeated (loss, accuracy)", .list = &curves.columns},
        {"log-scale", NULL, "make the upright axes logarithmic", .flag = &curves.log_scale},
        {"title", "TEXT", "to stand above the panels", .text = &curves.title},
        {"size", "WxH", "in pixels, or for text in characters", .text = &size},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-plot",
        .operands = "[LOG]...",
        .summary = "Draw learning curves from the trainers' logs, or the sigma-tau plot of\n"
                   "nn-hat --allan, through gnuplot.",
        .example = "nn-plot -o curves.png adamw.log sgd.log",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    if (size && parse_size(&curves, size) < 0)
        return tool_finish(-1);
    if (!format_given && infer_format(&format, path) < 0)
        return tool_finish(-1);
    if (output_probe(path, OUTPUT_TEXT) < 0)
        return tool_finish(-1);
    return tool_finish(draw(curves, files, path, format));
}
