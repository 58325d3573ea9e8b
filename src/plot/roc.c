#include "plot/roc.h"

#include "base/error.h"
#include "plot/gnuplot.h"

enum { WIDTH = 960, HEIGHT = 500 };

/* A point is drawn once either rate has moved by this much, which is less than a pixel. */
static const double LEAST_MOVE = 1e-3;

struct point {
    double false_rate, recall, precision;
};

static struct point point_at(const struct ranking *ranking, struct cutoff cutoff)
{
    return (struct point){(double)cutoff.false_positives / (double)ranking->negatives.count,
                          (double)cutoff.true_positives / (double)ranking->positives.count,
                          cutoff_precision(cutoff)};
}

static void put_point(FILE *script, struct point point)
{
    fprintf(script, "%.6f %.6f %.6f\n", point.false_rate, point.recall, point.precision);
}

/* Thinned, but never across a jump, whose both ends are kept. */
static void put_points(FILE *script, const struct ranking *ranking)
{
    struct point drawn = {0, 0, 1}, last = drawn;
    fputs("$points << END\n", script);
    put_point(script, drawn);
    for (struct cutoff cutoff = {0}; ranking_next(ranking, &cutoff);) {
        struct point point = point_at(ranking, cutoff);
        if (point.false_rate - drawn.false_rate >= LEAST_MOVE ||
            point.recall - drawn.recall >= LEAST_MOVE) {
            put_point(script, last);
            put_point(script, drawn = point);
        }
        last = point;
    }
    put_point(script, last);
    fputs("END\n", script);
}

/* `columns` are those of a point that go across and up, and `chance` is a function of x. */
static void put_panel(FILE *script, const char *columns, const char *style, const char *chance)
{
    fprintf(script,
            "plot %s title 'chance' dashtype 2 linecolor '#808080', "
            "$points using %s notitle with %s linewidth 2 linecolor '%s', "
            "$best using %s title best with points pointtype 7 linecolor '%s'\n",
            chance, columns, style, plot_colour(0), columns, plot_colour(1));
}

static void put_curves(struct plot *plot, const struct ranking *ranking, const char *positive)
{
    FILE *script = plot->script;
    struct ranking_figures figures = ranking_figures(ranking);
    put_points(script, ranking);
    fputs("$best << END\n", script);
    put_point(script, point_at(ranking, figures.best));
    fprintf(script, "END\nbest = 'best F1, %.3f, at %.3g'\nshare = %zu.0 / %zu\n", figures.best_f1,
            figures.best.threshold, ranking->positives.count,
            ranking->positives.count + ranking->negatives.count);

    plot_frame(plot);
    fputs("set key inside right bottom\nset xrange [-0.01:1.01]\nset yrange [-0.01:1.01]\n"
          "set multiplot layout 1,2 title 'positive class: '.",
          script);
    plot_text(plot, positive, false);
    fprintf(script,
            "\nset title 'ROC: area %.4f'\n"
            "set xlabel 'false positive rate'\nset ylabel 'true positive rate'\n",
            figures.auc);
    put_panel(script, "1:2", "lines", "x");
    fprintf(script,
            "unset key\n"
            "set title 'average precision %.4f'\nset xlabel 'recall'\nset ylabel 'precision'\n",
            figures.average_precision);
    /* In steps, the area under the line is the average precision. */
    put_panel(script, "2:3", "fsteps", "share");
    fputs("unset multiplot\n", script);
}

int roc_draw(const char *path, const struct ranking *ranking, const char *positive)
{
    if (ranking->overflowed)
        return failure("%s: --curves takes at most %d rows", path, MOST_RANKED);
    if (!ranking->positives.count || !ranking->negatives.count)
        return failure("%s: --curves needs data with both of the model's classes", path);
    struct plot plot;
    int result = plot_begin(&plot, path, plot_format_of(path), WIDTH, HEIGHT);
    if (result == 0)
        put_curves(&plot, ranking, positive);
    return plot_finish(&plot, result);
}
