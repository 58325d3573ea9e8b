#include "tensor/outliers.h"

#include <math.h>

enum { SAMPLE_ROWS = 512, WIDEST = 4096 };
/* Most values lie near the mean, and differ, but by less than this share of a deviation. */
static const double MOST = 0.8, NEAR = 0.5, FLAT = 0.02;

int sample_for_outliers(struct row_sample *sample, const struct schema *schema)
{
    size_t width = shape_size(&schema->shape);
    bool possible = schema->shape.rank == 1 && schema->type != DTYPE_U8 && width <= WIDEST;
    return possible ? row_sample_start(sample, width, SAMPLE_ROWS) : 0;
}

static bool is_flattened(const struct row_sample *sample, const struct moments *moments,
                         size_t column)
{
    double scale = moments_scale(moments, column), least = INFINITY, most = -INFINITY, near = 0;
    for (size_t row = 0; row < sample->count; row++) {
        double value = sample->values[row * sample->width + column];
        if (fabs(value - moments->mean[column]) < NEAR * scale) {
            least = fmin(least, value);
            most = fmax(most, value);
            near++;
        }
    }
    return near >= MOST * (double)sample->count && most > least && most - least < FLAT * scale;
}

void warn_of_outliers(const struct row_sample *sample, const struct moments *moments,
                      const struct schema *schema, const char *file)
{
    size_t first = 0, count = 0;
    for (size_t column = sample->width; column-- > 0;) {
        if (is_flattened(sample, moments, column)) {
            first = column;
            count++;
        }
    }
    if (count == 0)
        return;
    const char *name = schema_column_name(schema, first);
    double mean = moments->mean[first], least = moments->least[first], most = moments->most[first];
    struct short_text others = {""};
    if (count > 1)
        snprintf(others.text, sizeof others.text, ", and %zu more likewise", count - 1);
    warning("%s: outliers such as %g leave the other values of column %zu%s%s%s all but equal once "
            "normalised%s; mend them, or use nn-prep table --typed",
            file, most - mean > mean - least ? most : least, first + 1, name ? " (" : "",
            name ? name : "", name ? ")" : "", others.text);
}
