#include "plot/matrix.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "plot/gnuplot.h"

/* In pixels, but for the first, which is the most classes whose cells have room for a count. */
enum { MOST_NUMBERED = 30, WIDE_CELL = 46, NARROW_CELL = 14, LEAST_SIDE = 280 };
enum { TITLE_MARGIN = 50, SCALE_MARGIN = 90, TOP_MARGIN = 20, MOST_LABEL_MARGIN = 400 };

static int check_size(const char *path, size_t classes)
{
    if (classes > MOST_DRAWN_CLASSES)
        return failure("%s: a picture may have %d classes, but there are %zu", path,
                       MOST_DRAWN_CLASSES, classes);
    return 0;
}

int matrix_probe(const char *path, size_t classes)
{
    return plot_probe(path) < 0 ? -1 : check_size(path, classes);
}

static void put_axis(struct plot *plot, char axis, const struct names *classes, size_t count)
{
    fprintf(plot->script, "set %ctics (", axis);
    for (size_t i = 0; i < count; i++) {
        plot_text(plot, classes->name[i], true);
        fprintf(plot->script, " %zu%s", i, i + 1 < count ? ", " : ")\n");
    }
}

/* Shaded by its share of the row, or else the commonest class would be all that shows. */
static void put_cells(FILE *script, size_t rows, size_t columns, const uint64_t *counts)
{
    fputs("$cells << END\n", script);
    for (size_t y = 0; y < rows; y++, counts += columns) {
        uint64_t total = 0;
        for (size_t x = 0; x < columns; x++)
            total += counts[x];
        for (size_t x = 0; x < columns; x++)
            if (counts[x])
                fprintf(script, "%zu %zu %.4f %" PRIu64 "\n", x, y, (double)counts[x] / total,
                        counts[x]);
    }
    fputs("END\n", script);
}

static void put_plot(FILE *script, size_t rows, size_t columns, bool upright)
{
    fprintf(script, "set xrange [-0.5:%zu-0.5]\nset yrange [%zu-0.5:-0.5]\n", columns, rows);
    fprintf(script, "set tics scale 0 nomirror\nset xtics %s\n",
            upright ? "" : "rotate by 90 right");
    fputs("set xlabel 'predicted class'\nset ylabel 'true class'\nunset key\n"
          "set cbrange [0:1]\nset cblabel 'share of the true class'\n"
          "set palette defined (0 '#f4f8fc', 0.1 '#c4dcf0', 0.5 '#5a9fd0', 1 '#0b3470')\n"
          "plot $cells using 1:2:(0.5):(0.5):3 with boxxyerror fill solid noborder lc palette",
          script);
    if (rows <= MOST_NUMBERED)
        fputs(", $cells using 1:2:(strcol(4)):($3 > 0.5 ? 0xffffff : 0) with labels"
              " textcolor rgb variable",
              script);
    putc('\n', script);
}

int matrix_draw(const char *path, const struct names *classes, size_t columns,
                const uint64_t *counts)
{
    size_t rows = classes->count, longest = 0;
    if (check_size(path, rows) < 0)
        return -1;
    for (size_t i = 0; i < rows; i++)
        longest = larger(longest, strlen(classes->name[i]));
    size_t cell =
        rows <= MOST_NUMBERED ? larger(WIDE_CELL, LEAST_SIDE / larger(rows, 1)) : NARROW_CELL;
    size_t label = smaller(longest * PLOT_LETTER_WIDTH, MOST_LABEL_MARGIN);
    bool upright = label < cell;
    size_t left = TITLE_MARGIN + label,
           bottom = TITLE_MARGIN + (upright ? PLOT_LETTER_WIDTH : label);
    size_t scale = SCALE_MARGIN + columns * cell / 16; /* gnuplot widens it with the plot */
    size_t width = left + columns * cell + scale, height = bottom + rows * cell + TOP_MARGIN;

    struct plot plot;
    int result = plot_begin(&plot, path, plot_format_of(path), width, height);
    if (result == 0) {
        put_axis(&plot, 'x', classes, columns);
        put_axis(&plot, 'y', classes, rows);
        put_cells(plot.script, rows, columns, counts);
        put_plot(plot.script, rows, columns, upright);
    }
    return plot_finish(&plot, result);
}
