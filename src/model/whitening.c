#include "model/whitening.h"

#include "base/random.h"
#include "kernels/network/input-transform.h"

enum { SAMPLE_VALUES = 1 << 21, LEAST_IMAGES = 16, MOST_IMAGES = 1024 };
enum { PATCHES = 30000, MOST_SWEEPS = 30 };
/* A share of the mean variance that is added to each, so that mere noise is not blown up. */
static const double REGULARISATION = 5e-4;

/* Of patches of `size` values. */
struct components {
    size_t size;
    double *patch, *mean;
    double *covariance; /* which ends with the components' variances on its diagonal */
    double *directions; /* a row for each component */
};

int whitening_start(struct row_sample *images, const struct schema *schema)
{
    size_t width = shape_size(&schema->shape);
    return row_sample_start(images, width,
                            smaller(larger(SAMPLE_VALUES / width, LEAST_IMAGES), MOST_IMAGES));
}

/* One at random, as the layer will see it. */
static void draw_patch(double *patch, const struct model *model, const struct layer *layer,
                       const struct row_sample *images, uint64_t number)
{
    struct extent image = extent_of(&layer->input->shape);
    const struct scaling *norm = &model->inputs;
    const double *values = images->values + random_bits(0, number) % images->count * images->width;
    size_t side = layer->window.width, run = side * image.channels;
    size_t top = random_bits(1, number) % (image.height - side + 1);
    size_t left = random_bits(2, number) % (image.width - side + 1);
    for (size_t i = 0; i < side * run; i++) {
        size_t place = ((top + i / run) * image.width + left) * image.channels + i % run;
        double value = images->width > extent_size(image) ? gray_value(values, STORED_F64, place)
                                                          : values[place];
        size_t feature = norm->count ? place % norm->count : 0;
        patch[i] = norm->count ? (value - norm->mean[feature]) / norm->scale[feature] : value;
    }
}

static void measure(struct components *of, const struct model *model, const struct layer *layer,
                    const struct row_sample *images)
{
    size_t size = of->size;
    for (size_t number = 0; number < PATCHES; number++) {
        draw_patch(of->patch, model, layer, images, number);
        for (size_t i = 0; i < size; i++)
            of->mean[i] += of->patch[i] / PATCHES;
    }
    for (size_t number = 0; number < PATCHES; number++) {
        draw_patch(of->patch, model, layer, images, number);
        for (size_t i = 0; i < size; i++)
            of->patch[i] -= of->mean[i];
        for (size_t i = 0; i < size; i++)
            for (size_t j = 0; j < size; j++)
                of->covariance[i * size + j] += of->patch[i] * of->patch[j] * (1.0 / PATCHES);
    }
}

static void rotate(double *first, double *second, size_t count, size_t stride, double angle)
{
    double cosine = cos(angle), sine = sin(angle);
    for (size_t i = 0; i < count * stride; i += stride) {
        double a = first[i], b = second[i];
        first[i] = cosine * a - sine * b;
        second[i] = sine * a + cosine * b;
    }
}

/* Jacobi's method: each rotation clears one entry, until none is above `negligible`. */
static void diagonalise(struct components *of, double negligible)
{
    size_t size = of->size, rotations = 1;
    double *matrix = of->covariance;
    for (size_t i = 0; i < size; i++)
        of->directions[i * size + i] = 1;
    for (size_t sweep = 0; rotations && sweep < MOST_SWEEPS; sweep++) {
        rotations = 0;
        for (size_t p = 0; p < size; p++) {
            for (size_t q = p + 1; q < size; q++) {
                double entry = matrix[p * size + q];
                if (fabs(entry) <= negligible)
                    continue;
                double angle = atan(2 * entry / (matrix[q * size + q] - matrix[p * size + p])) / 2;
                rotate(matrix + p * size, matrix + q * size, size, 1, angle);
                rotate(matrix + p, matrix + q, size, size, angle);
                rotate(of->directions + p * size, of->directions + q * size, size, 1, angle);
                rotations++;
            }
        }
    }
}

static void set_weights(float *weights, const struct layer *layer, const struct components *of,
                        double least_variance)
{
    size_t size = of->size;
    float *filters = weights + layer->parameters[WEIGHT].offset;
    float *biases = weights + layer->parameters[BIAS].offset;
    for (size_t filter = 0; filter < 2 * size; filter++) {
        size_t component = filter < size ? filter : filter - size;
        double variance = of->covariance[component * (size + 1)] + least_variance, bias = 0;
        double gain = (filter < size ? 1 : -1) / sqrt(variance);
        for (size_t i = 0; i < size; i++) {
            double weight = gain * of->directions[component * size + i];
            filters[filter * size + i] = (float)weight;
            bias -= weight * of->mean[i];
        }
        biases[filter] = (float)bias;
    }
}

int whitening_fit(struct model *model, const struct row_sample *images)
{
    const struct layer *layer = model_find(model, &whiten_layer);
    if (!layer)
        return 0;
    size_t size = layer->parameters[BIAS].count / 2;
    struct arena arena = {0};
    struct components components = {size, arena_allocate(&arena, size, sizeof(double)),
                                    arena_allocate(&arena, size, sizeof(double)),
                                    arena_allocate(&arena, size * size, sizeof(double)),
                                    arena_allocate(&arena, size * size, sizeof(double))};
    int result = arena.failed ? -1 : 0;
    if (result == 0) {
        measure(&components, model, layer, images);
        double typical = 0;
        for (size_t i = 0; i < size; i++)
            typical += components.covariance[i * (size + 1)] / (double)size;
        diagonalise(&components, 1e-9 * typical);
        for (size_t number = 0; number < model->members; number++)
            set_weights(model_member(model, number).weights, layer, &components,
                        typical > 1e-20 ? REGULARISATION * typical : 1);
    }
    arena_free(&arena);
    return result;
}
