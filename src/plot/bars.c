#include "plot/bars.h"

#include <math.h>
#include <string.h>

#include "plot/gnuplot.h"

/* In pixels, but for the last, which is in bytes. */
enum { PANEL_WIDTH = 640, BAR_HEIGHT = 22, MARGINS_HEIGHT = 130, MOST_LABEL = 100 };

static void put_bars(struct plot *plot, const struct importance *importance, size_t count)
{
    FILE *script = plot->script;
    const struct column_importance *bars = importance->ranked;
    double least = 0, most = 0;
    fputs("$bars << END\n", script);
    for (size_t i = 0; i < count; i++) {
        fprintf(script, "%zu %g %g %g\n", i, bars[i].mean, bars[i].least, bars[i].most);
        least = fmin(least, bars[i].least);
        most = fmax(most, bars[i].most);
    }
    fputs("END\nset ytics scale 0 nomirror (", script);
    for (size_t i = 0; i < count; i++) {
        plot_text(plot, bars[i].name, true);
        fprintf(script, " %zu%s", i, i + 1 < count ? ", " : ")\n");
    }
    if (count < importance->columns.count)
        fprintf(script, "set title 'the first %zu of %zu columns'\n", count,
                importance->columns.count);
    fprintf(script, "set xrange [%g:%g]\nset yrange [%zu-0.4:-0.6]\n", 1.05 * least,
            most > least ? 1.05 * most : 1, count);
    fprintf(script,
            "set border 1 back\nset xtics out nomirror\nunset key\n"
            "set grid xtics linetype 1 linecolor '#e4e4e4'\n"
            "set xlabel 'rise in loss when the column is shuffled'\n"
            "plot $bars using ($2/2):1:(abs($2)/2):(0.35) with boxxyerror fill solid noborder "
            "linecolor '%s', $bars using 3:1:($4-$3):(0) with vectors nohead linecolor 'black'\n",
            plot_colour(5));
}

int bars_draw(const char *path, const struct importance *importance)
{
    size_t count = smaller(importance->columns.count, MOST_BARS), longest = 0;
    if (isnan(importance->ranked[0].mean))
        return failure("%s: --importance needs two rows or more to shuffle", path);
    for (size_t i = 0; i < count; i++)
        longest = larger(longest, strlen(importance->ranked[i].name));
    struct plot plot;
    int result = plot_begin(&plot, path, plot_format_of(path),
                            PANEL_WIDTH + smaller(longest, MOST_LABEL) * PLOT_LETTER_WIDTH,
                            MARGINS_HEIGHT + count * BAR_HEIGHT);
    if (result == 0)
        put_bars(&plot, importance, count);
    return plot_finish(&plot, result);
}
