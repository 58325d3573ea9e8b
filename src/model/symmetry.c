#include "model/symmetry.h"

#include <stdlib.h>

#include "base/memory.h"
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
    *test = (struct symmetry_test){extent_of(shape), allocate(shape_size(shape), sizeof(double)),
                                   .classes = allocate(MOST_CLASSES, sizeof *test->classes)};
    return test->values && test->classes ? 0 : -1;
}

/* From the four pixels that meet at each corner. */
static void measure(const struct symmetry_test *test, double *figures)
{
    struct extent image = test->image;
    size_t pixel = image.channels, line = image.width * pixel;
    for (size_t y = 0; y + 1 < image.height; y++) {
        for (size_t i = 0; i + pixel < line; i++) {
            const double *upper = test->values + y * line + i, *lower = upper + line;
            double across = upper[pixel] + lower[pixel] - upper[0] - lower[0];
            double down = lower[0] + lower[pixel] - upper[0] - upper[pixel];
            double twist = upper[0] + lower[pixel] - upper[pixel] - lower[0];
            /* Summed by parts, this is the line's centre of brightness. */
            size_t before = i / pixel + 1;
            figures[y * BANDS / image.height] += across * (double)(before * (image.width - before));
            figures[SLANT] += across * down;
            figures[RAMP] += across * across * across;
            figures[CORNER] += across * twist * twist;
        }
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
    free(test->classes);
    *test = (struct symmetry_test){0};
}
