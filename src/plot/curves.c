#include "plot/curves.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum { PANEL_WIDTH = 840, PANEL_HEIGHT = 360, KEY_LINE = 24, TEXT_WIDTH = 79, TEXT_HEIGHT = 20 };
enum { MOST_MARKED_ROWS = 40, MOST_WHOLE_TICS = 12 };

/* A panel draws two lines for each log, where it has them: training, and then validation. */
struct line {
    const struct series *log;
    size_t log_place;
    bool valid;
    int32_t column; /* or -1 */
};

static struct line line_at(const struct curves *curves, const char *figure, size_t place)
{
    struct line line = {&curves->logs[place / 2], place / 2, .valid = place % 2};
    struct short_text name;
    snprintf(name.text, sizeof name.text, "valid_%s", figure);
    line.column = series_find(line.log, line.valid ? name.text : figure);
    return line;
}

static bool has_lines(const struct curves *curves, const char *figure)
{
    for (size_t i = 0; i < 2 * curves->log_count; i++)
        if (line_at(curves, figure, i).column >= 0)
            return true;
    return false;
}

static void put_log(FILE *script, const struct series *log, size_t place)
{
    fprintf(script, "$log%zu << END\n", place);
    for (size_t row = 0; row < log->rows; row++) {
        for (size_t i = 0; i < log->columns.count; i++) {
            double value = series_value(log, row, i);
            fprintf(script, "%s%c", isnan(value) ? "NaN" : double_text(value).text,
                    i + 1 < log->columns.count ? ' ' : '\n');
        }
    }
    fputs("END\n", script);
}

/* Every panel has the same range, with tics on whole epochs. */
static void put_across(FILE *script, const struct curves *curves)
{
    double first = INFINITY, last = -INFINITY;
    for (const struct series *log = curves->logs; log < curves->logs + curves->log_count; log++) {
        int32_t column = series_find(log, LOG_ACROSS);
        for (size_t row = 0; row < log->rows; row++) {
            first = fmin(first, series_value(log, row, column));
            last = fmax(last, series_value(log, row, column));
        }
    }
    double margin = last > first ? (last - first) / 50 : 1;
    fprintf(script, "set xlabel '%s'\nset xrange [%.17g:%.17g]\n", LOG_ACROSS, first - margin,
            last + margin);
    if (last - first <= MOST_WHOLE_TICS)
        fputs("set xtics 1\n", script);
}

static void put_line(struct plot *plot, const struct curves *curves, struct line line)
{
    FILE *script = plot->script;
    fprintf(script, "$log%zu using %d:%d title ", line.log_place,
            series_find(line.log, LOG_ACROSS) + 1, line.column + 1);
    if (curves->log_count > 1) {
        plot_text(plot, line.log->name, false);
        fputs(line.valid ? ".' (validation)'" : "", script);
    } else {
        fputs(line.valid ? "'validation'" : "'training'", script);
    }
    fputs(line.log->rows <= MOST_MARKED_ROWS ? " with linespoints" : " with lines", script);
    if (plot->format == PLOT_TEXT)
        return;
    fprintf(script, " linewidth 2 dashtype %d linecolor '%s'", line.valid ? 2 : 1,
            plot_colour(line.log_place));
    if (line.log->rows <= MOST_MARKED_ROWS)
        fprintf(script, " pointtype %d pointsize 0.7", line.valid ? 6 : 7);
}

static void put_panel(struct plot *plot, const struct curves *curves, const char *figure)
{
    fputs(plot->format == PLOT_TEXT ? "set title " : "set ylabel ", plot->script);
    plot_text(plot, figure, false);
    const char *before = "\nplot ";
    for (size_t i = 0; i < 2 * curves->log_count; i++) {
        struct line line = line_at(curves, figure, i);
        if (line.column < 0)
            continue;
        fputs(before, plot->script);
        put_line(plot, curves, line);
        before = ", \\\n     ";
    }
    putc('\n', plot->script);
}

static void put_panels(struct plot *plot, const struct curves *curves,
                       const struct option_list *figures)
{
    FILE *script = plot->script;
    for (size_t i = 0; i < curves->log_count; i++)
        put_log(script, &curves->logs[i], i);
    plot_frame(plot);
    fputs(curves->log_scale ? "set logscale y\n" : "", script);
    put_across(script, curves);
    fprintf(script, "set multiplot layout %zu,1", figures->count);
    if (curves->title) {
        fputs(" title ", script);
        plot_text(plot, curves->title, false);
    }
    putc('\n', script);
    for (size_t i = 0; i < figures->count; i++)
        put_panel(plot, curves, figures->text[i]);
    fputs("unset multiplot\n", script);
}

int curves_draw(const struct curves *curves, const char *path, enum plot_format format)
{
    struct option_list figures = curves->columns;
    if (figures.count == 0)
        figures = (struct option_list){{"loss", "accuracy"}, 1 + has_lines(curves, "accuracy")};
    for (size_t i = 0; i < figures.count; i++)
        if (!has_lines(curves, figures.text[i]))
            return failure("%s: has no figures in a column '%s'", curves->logs[0].name,
                           figures.text[i]);

    bool text = format == PLOT_TEXT;
    size_t longest = 0, key_lines = 2 * curves->log_count;
    for (size_t i = 0; curves->log_count > 1 && i < curves->log_count; i++)
        longest = larger(longest, strlen(curves->logs[i].name));
    size_t width = text ? TEXT_WIDTH : PANEL_WIDTH + longest * PLOT_LETTER_WIDTH;
    size_t height = figures.count *
                    (text ? TEXT_HEIGHT + key_lines : larger(PANEL_HEIGHT, key_lines * KEY_LINE));
    struct plot plot;
    int result = plot_begin(&plot, path, format, curves->width ? curves->width : width,
                            curves->height ? curves->height : height);
    if (result == 0)
        put_panels(&plot, curves, &figures);
    return plot_finish(&plot, result);
}
