#include "model/symmetry.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/common/shared.h"
#include "kernels/common/simd.h"
#include "tensor/schema.h"

/* Left less right, in some bands of lines; and three figures of the edges, wherever they lie. */
enum { BANDS = 4, SLANT = BANDS, RAMP, CORNER, FIGURES };
enum { MOST_IMAGES_A_CLASS = 300 };
/* A mean counts if it is this share of the figure's spread, and this many standard errors. */
static const double LEAST_EFFECT = 0.35, LEAST_ERRORS = 4.5;

struct class_figures {
    double count, sums[FIGURES], squares[FIGURES];
};

int symmetry_start(struct symmetry_test *test, const struct shape *shape)
{
    struct extent image = extent_of(shape);
    size_t line = image.width * image.channels;
    *test = (struct symmetry_test){image, .values = allocate(shape_size(shape), sizeof(double)),
                                   .levers = allocate(line, sizeof(double)),
                                   .classes = allocate(MOST_CLASSES, sizeof *test->classes)};
    if (!test->values || !test->levers || !test->classes)
        return -1;
    for (size_t i = 0; i < line; i++) {
        size_t before = i / image.channels + 1;
        test->levers[i] = (double)(before * (image.width - before));
    }
    return 0;
}

/* Of the first `count` corners between two lines, from the four pixels that meet at each. */
SHARED void add_corners(double (*restrict lanes)[LANES], const double *upper, const double *lower,
                        const double *levers, size_t pixel, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double across = upper[i + pixel] + lower[i + pixel] - upper[i] - lower[i];
        double down = lower[i] + lower[i + pixel] - upper[i] - upper[i + pixel];
        double twist = upper[i] + lower[i + pixel] - upper[i + pixel] - lower[i];
        lanes[0][i] += across * levers[i];
        lanes[1][i] += across * down;
        lanes[2][i] += across * across * across;
        lanes[3][i] += across * twist * twist;
    }
}

VECTORISED static void measure(const struct symmetry_test *test, double *figures)
{
    struct extent image = test->image;
    size_t pixel = image.channels, line = image.width * pixel, corners = line - pixel;
    for (size_t y = 0; y + 1 < image.height; y++) {
        const double *upper = test->values + y * line, *lower = upper + line;
        size_t of[] = {y * BANDS / image.height, SLANT, RAMP, CORNER}, i = 0;
        double lanes[COUNT_OF(of)][LANES] = {0};
        for (; i + LANES <= corners; i += LANES)
            add_corners(lanes, upper + i, lower + i, test->levers + i, pixel, LANES);
        add_corners(lanes, upper + i, lower + i, test->levers + i, pixel, corners - i);
        for (size_t figure = 0; figure < COUNT_OF(of); figure++)
            for (size_t lane = 0; lane < LANES; lane++)
                figures[of[figure]] += lanes[figure][lane];
    }
}

void symmetry_add(struct symmetry_test *test, const void *image, enum dtype type, size_t class)
{
    if (!test->classes || test->classes[class].count == MOST_IMAGES_A_CLASS)
        return;
    struct class_figures *own = &test->classes[class];
    double figures[FIGURES] = {0};
    values_to_doubles(test->values, image, type, extent_size(test->image));
    measure(test, figures);
    test->class_count = larger(test->class_count, class + 1);
    own->count++;
    for (size_t i = 0; i < FIGURES; i++) {
        own->sums[i] += figures[i];
        own->squares[i] += figures[i] * figures[i];
    }
}

bool symmetry_holds(const struct symmetry_test *test)
{
    for (size_t class = 0; class < test->class_count; class ++) {
        const struct class_figures *own = &test->classes[class];
        for (size_t i = 0; own->count > 0 && i < FIGURES; i++) {
            double effect = fabs(own->sums[i]) / sqrt(own->count * own->squares[i]);
            if (effect > LEAST_EFFECT && effect * sqrt(own->count) > LEAST_ERRORS)
                return false;
        }
    }
    return test->class_count > 0;
}

void symmetry_free(struct symmetry_test *test)
{
    free(test->values);
    free(test->levers);
    free(test->classes);
    *test = (struct symmetry_test){0};
}
