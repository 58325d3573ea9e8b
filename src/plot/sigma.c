#include "plot/sigma.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum { WIDTH = 760, HEIGHT = 520, KEY_LINE = 24, TEXT_WIDTH = 79, TEXT_HEIGHT = 26 };
enum { MOST_LINES = 100, MOST_MARKED_TAUS = 40 };
#define NEGATIVE_KEY "negative estimate"
/* In text, gnuplot's own letters would run into the one for negatives. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUWXYZ";

/* One source of one table. */
struct line {
    const struct series *table;
    size_t source;
    size_t taus, negatives, intervals;
};

struct extent {
    double least, most;
};

struct sigma {
    struct line lines[MOST_LINES];
    size_t count, longest_name;
    struct extent taus, deviations;
    bool several_tables, any_negative;
};

struct point {
    double tau, variance, low, high;
};

static double figure(const struct series *table, size_t row, const char *column)
{
    int32_t place = names_find(&table->columns, column);
    return place < 0 ? NAN : series_value(table, row, place);
}

/* Gives the line's next point from `*row` on, and steps past it. */
static bool next_point(const struct line *line, size_t *row, struct point *point)
{
    const struct series *table = line->table;
    size_t sources = (size_t)names_find(&table->columns, "source");
    while (*row < table->rows && series_value(table, *row, sources) != (double)line->source)
        ++*row;
    if (*row == table->rows)
        return false;
    *point = (struct point){figure(table, *row, ALLAN_ACROSS), figure(table, *row, "variance"),
                            figure(table, *row, "low"), figure(table, *row, "high")};
    ++*row;
    return true;
}

static bool has_interval(struct point point)
{
    return point.high > 0 && !isnan(point.low);
}

static void extend(struct extent *extent, double value)
{
    if (value > 0)
        *extent = (struct extent){fmin(extent->least, value), fmax(extent->most, value)};
}

static int add_line(struct sigma *sigma, const struct series *table, size_t source)
{
    if (sigma->count == MOST_LINES)
        return failure("%s: a plot may have %d sources", table->name, MOST_LINES);
    struct line *line = &sigma->lines[sigma->count++];
    *line = (struct line){.table = table, .source = source};
    struct point point;
    for (size_t row = 0; next_point(line, &row, &point); line->taus++) {
        if (!(point.tau > 0))
            return failure("%s: '%s' has a tau that is not above 0", table->name,
                           table->sources.name[source]);
        extend(&sigma->taus, point.tau);
        extend(&sigma->deviations, sqrt(fabs(point.variance)));
        extend(&sigma->deviations, sqrt(point.high));
        line->negatives += point.variance < 0;
        line->intervals += has_interval(point);
    }
    sigma->any_negative |= line->negatives > 0;
    size_t name = strlen(table->sources.name[source]);
    sigma->longest_name =
        larger(sigma->longest_name, name + (sigma->several_tables ? strlen(table->name) : 0));
    return 0;
}

/* Out to whole decades, with room for a mark at either end. */
static struct extent in_decades(struct extent extent)
{
    return (struct extent){pow(10, floor(log10(extent.least) - 0.02)),
                           pow(10, ceil(log10(extent.most) + 0.02))};
}

static void put_figure(FILE *script, double value)
{
    fprintf(script, " %s", isnan(value) ? "NaN" : double_text(value).text);
}

/* Its columns: tau; the deviation; the same for a negative estimate; and the interval's ends. */
static void put_points(FILE *script, const struct line *line, size_t place, double foot)
{
    fprintf(script, "$line%zu << END\n", place);
    struct point point;
    for (size_t row = 0; next_point(line, &row, &point);) {
        fputs(double_text(point.tau).text, script);
        put_figure(script, point.variance > 0 ? sqrt(point.variance) : NAN);
        put_figure(script, point.variance < 0 ? sqrt(-point.variance) : NAN);
        put_figure(script, has_interval(point) ? fmax(sqrt(point.low), foot) : NAN);
        put_figure(script, has_interval(point) ? sqrt(point.high) : NAN);
        putc('\n', script);
    }
    fputs("END\n", script);
}

static void put_name(struct plot *plot, const struct sigma *sigma, const struct line *line)
{
    if (sigma->several_tables) {
        plot_text(plot, line->table->name, false);
        fputs(".': '.", plot->script);
    }
    plot_text(plot, line->table->sources.name[line->source], false);
}

static void put_text_line(FILE *script, const struct line *line, size_t place)
{
    fprintf(script, " with points pointtype '%c'", letters[place % strlen(letters)]);
    if (line->negatives)
        fprintf(script, ", $line%zu using 1:3 notitle with points pointtype 'v'", place);
}

static void put_drawn_line(FILE *script, const struct line *line, size_t place)
{
    const char *colour = plot_colour(place);
    bool marked = line->taus <= MOST_MARKED_TAUS;
    fprintf(script, " with %s linewidth 2 linecolor '%s'",
            marked ? "linespoints pointtype 7 pointsize 0.7" : "lines", colour);
    if (line->negatives)
        fprintf(script,
                ", $line%zu using 1:3 notitle with points pointtype 10 pointsize %s linecolor '%s'",
                place, marked ? "1.5" : "0.6", colour);
    if (line->intervals)
        fprintf(script, ", $line%zu using %s linecolor '%s'", place,
                marked ? "1:5:4:5 notitle with yerrorbars pointtype -1"
                       : "1:4:5 notitle with filledcurves fill transparent solid 0.2 noborder",
                colour);
}

static void put_plot(struct plot *plot, const struct sigma *sigma, const char *title)
{
    FILE *script = plot->script;
    bool text = plot->format == PLOT_TEXT;
    struct extent taus = in_decades(sigma->taus), deviations = in_decades(sigma->deviations);
    for (size_t i = 0; i < sigma->count; i++)
        put_points(script, &sigma->lines[i], i, deviations.least);
    plot_frame(plot);
    fputs("unset pointintervalbox\n", script); /* which would blank the top of each bar */
    fprintf(script, "set logscale xy\nset xrange [%g:%g]\nset yrange [%g:%g]\n", taus.least,
            taus.most, deviations.least, deviations.most);
    fputs("set format xy '%.4g'\nset xlabel 'tau (s)'\n", script);
    fputs(text ? "set title 'Allan deviation'\n" : "set ylabel 'Allan deviation'\n", script);
    if (title) {
        fputs("set title ", script);
        plot_text(plot, title, false);
        putc('\n', script);
    }
    for (size_t i = 0; i < sigma->count; i++) {
        fprintf(script, "%s$line%zu using 1:2 title ", i ? ", \\\n     " : "plot ", i);
        put_name(plot, sigma, &sigma->lines[i]);
        (text ? put_text_line : put_drawn_line)(script, &sigma->lines[i], i);
    }
    if (sigma->any_negative)
        fprintf(script, ", \\\n     NaN title '" NEGATIVE_KEY "' with points pointtype %s",
                text ? "'v'" : "10 pointsize 1.5 linecolor 'black'");
    putc('\n', script);
}

int sigma_draw(const struct curves *curves, const char *path, enum plot_format format)
{
    if (curves->columns.count)
        return failure_as(STATUS_USAGE, "--column is for logs, and %s holds Allan variances",
                          curves->logs[0].name);
    struct sigma sigma = {.longest_name = strlen(NEGATIVE_KEY),
                          .taus = {INFINITY, 0},
                          .deviations = {INFINITY, 0},
                          .several_tables = curves->log_count > 1};
    for (size_t i = 0; i < curves->log_count; i++)
        for (size_t source = 0; source < curves->logs[i].sources.count; source++)
            if (add_line(&sigma, &curves->logs[i], source) < 0)
                return -1;
    if (sigma.deviations.most == 0)
        return failure("%s: has no variance but 0, which a logarithmic axis cannot show",
                       curves->logs[0].name);

    bool text = format == PLOT_TEXT;
    size_t key_lines = sigma.count + sigma.any_negative;
    size_t width = text ? TEXT_WIDTH : WIDTH + sigma.longest_name * PLOT_LETTER_WIDTH;
    size_t height = text ? TEXT_HEIGHT + key_lines : larger(HEIGHT, key_lines * KEY_LINE);
    struct plot plot;
    int result = plot_begin(&plot, path, format, curves->width ? curves->width : width,
                            curves->height ? curves->height : height);
    if (result == 0)
        put_plot(&plot, &sigma, curves->title);
    return plot_finish(&plot, result);
}
