#include "model/init.h"

#include <math.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/random.h"
#include "kernels/network/input-transform.h"
#include "model/auto.h"
#include "model/columns.h"
#include "model/graph.h"
#include "model/symmetry.h"
#include "model/whitening.h"
#include "tensor/outliers.h"

/* The trainers' own batch would be less than one item. */
static const char USUAL_FOR_ITEMS[] = "--batch 4096";

/* What one pass over the data learns. */
struct data_stats {
    struct moments inputs, targets;
    struct row_sample sample;
    struct row_sample images;        /* for a whiten layer */
    struct symmetry_test symmetry;   /* for auto */
    struct sequence_stats sequences; /* likewise */
    struct column_stats columns;     /* for an embed layer */
    double *class_rows;              /* by the reader's numbers */
    double *gray;                    /* one image, where colour is made gray before norm sees it */
};

static int stats_start(struct data_stats *stats, const struct model *model,
                       const struct schema *schema, bool tunes)
{
    struct extent image = extent_of(&schema->shape);
    bool gray = model_find(model, &gray_layer) && schema->shape.rank > 1;
    if (gray && image.channels == 3 &&
        !(stats->gray = allocate(image.height * image.width, sizeof *stats->gray)))
        return -1;
    size_t features = gray ? 1 : moments_features_of(&schema->shape);
    bool auto_images = !model->layers && schema->shape.rank > 1 && !schema->sequences;
    if (((auto_images || model_find(model, &whiten_layer)) &&
         whitening_start(&stats->images, schema) < 0) ||
        ((auto_images || (tunes && schema->shape.rank > 1)) &&
         symmetry_start(&stats->symmetry, &schema->shape) < 0))
        return -1;
    bool auto_sequences = !model->layers && schema->sequences;
    if ((auto_images || auto_sequences || model_find(model, &norm_layer)) &&
        (moments_create(&stats->inputs, features) < 0 ||
         sample_for_outliers(&stats->sample, schema) < 0))
        return -1;
    if (schema->target_count && moments_create(&stats->targets, schema->target_count) < 0)
        return -1;
    bool embeds = !model->layers || model_find(model, &embed_layer);
    if (embeds && schema->shape.rank == 1 && !schema->sequences &&
        column_stats_start(&stats->columns, schema) < 0)
        return -1;
    stats->class_rows = allocate(MOST_CLASSES, sizeof *stats->class_rows);
    return stats->class_rows ? 0 : -1;
}

static void add_inputs(struct data_stats *stats, const struct chunk *chunk, size_t width)
{
    row_sample_add(&stats->sample, chunk->values, chunk->type, chunk->count);
    if (!stats->gray) {
        moments_add(&stats->inputs, chunk->values, chunk->type,
                    chunk->count * width / stats->inputs.features);
        return;
    }
    size_t pixels = width / 3;
    for (size_t row = 0; row < chunk->count; row++) {
        for (size_t i = 0; i < pixels; i++)
            stats->gray[i] = gray_value(chunk->values, (enum stored)chunk->type, row * pixels + i);
        moments_add(&stats->inputs, stats->gray, DTYPE_F64, pixels);
    }
}

/* A class stands as a random number, which keeps classes apart however many there are. */
static int add_columns(struct data_stats *stats, const struct reader *reader,
                       const struct chunk *chunk)
{
    double *answers = allocate(chunk->count, sizeof *answers);
    if (!answers)
        return -1;
    for (size_t i = 0; chunk->labels && i < chunk->count; i++)
        answers[i] = random_normal(0, reader->class_map[reader->class_base + chunk->labels[i]]);
    for (size_t i = 0; chunk->targets && i < chunk->count; i++)
        answers[i] = chunk->targets[i * reader->schema.target_count];
    int result =
        column_stats_add(&stats->columns, chunk->values, chunk->type, answers, chunk->count);
    free(answers);
    return result;
}

static void add_labels(struct data_stats *stats, const struct reader *reader,
                       const struct chunk *chunk)
{
    size_t size = shape_size(&reader->schema.shape) * dtype_size(chunk->type);
    for (size_t i = 0; i < chunk->count; i++) {
        size_t class = reader->class_map[reader->class_base + chunk->labels[i]];
        stats->class_rows[class]++;
        symmetry_add(&stats->symmetry, (const char *)chunk->values + i * size, chunk->type, class);
    }
}

static int add_data(struct data_stats *stats, struct reader *reader)
{
    struct progress progress;
    struct chunk chunk;
    int found;
    progress_start(&progress, "rows", 0, 0);
    reader->finite_only = true;
    while ((found = reader_next_chunk(reader, &chunk)) > 0) {
        if (reader_check_answers(reader, &chunk) < 0 ||
            (stats->columns.schema && add_columns(stats, reader, &chunk) < 0))
            return -1;
        if (stats->inputs.features)
            add_inputs(stats, &chunk, shape_size(&reader->schema.shape));
        if (chunk.targets)
            moments_add(&stats->targets, chunk.targets, DTYPE_F64, chunk.count);
        row_sample_add(&stats->images, chunk.values, chunk.type, chunk.count);
        if (reader->schema.sequences)
            sequence_stats_add(&stats->sequences, reader, &chunk);
        if (chunk.labels)
            add_labels(stats, reader, &chunk);
        progress_update(&progress, reader->rows, "");
    }
    return found == 0 && reader->rows == 0 ? failure("%s: has no rows", reader->name) : found;
}

static int adopt_classes(struct model *model, const struct reader *reader)
{
    for (size_t i = 0; i < reader->classes.count; i++)
        if (names_add(&model->classes, reader->classes.name[i]) < 0)
            return -1;
    if (reader->schema.answers == ANSWERS_CLASSES)
        names_sort(&model->classes);
    return schema_copy(&model->schema, &reader->schema);
}

static int standardise(struct scaling *scaling, const struct moments *moments, const char *what)
{
    for (size_t i = 0; i < moments->features; i++) {
        scaling->mean[i] = moments->mean[i];
        scaling->scale[i] = moments_scale(moments, i);
        if (!isfinite(moments->mean[i]) || !isfinite(moments->squares[i]))
            return failure("%s %zu is too large to normalise", what, i + 1);
    }
    return 0;
}

/* A last activation bounds the outputs, so standardised targets would be out of its reach. */
static int fit_targets(struct model *model, const struct moments *moments)
{
    if (standardise(&model->targets, moments, "target") < 0)
        return -1;
    struct bounds bounds = model_output(model)->bounds;
    if (isinf(bounds.least))
        return 0;
    const struct layer *last = model_output(model)->producer;
    while (last->type == &dropout_layer || window_taps(last->window))
        last = last->input->producer;
    for (size_t i = 0; i < moments->features; i++) {
        if (moments->least[i] < bounds.least || moments->most[i] > bounds.most)
            return failure("target %zu runs from %g to %g, which a last layer of %s cannot reach; "
                           "end with dense",
                           i + 1, moments->least[i], moments->most[i], layer_text(last).text);
        double size = hypot(model->targets.mean[i], model->targets.scale[i]);
        model->targets.mean[i] = 0;
        model->targets.scale[i] = isinf(bounds.most) ? size : 1;
    }
    return 0;
}

static int fit_encoder(struct model *model, const struct data_stats *stats, struct reader *reader)
{
    model->categories = reader->categories;
    reader->categories = (struct names){0};
    return stats->columns.schema ? encoder_fit(&model->encoder, &stats->columns, &model->arena) : 0;
}

static int choose(struct model *model, const struct data_stats *stats, uint64_t rows)
{
    if (model->schema.sequences)
        return auto_for_sequences(model, &stats->sequences);
    return model->schema.shape.rank == 1
               ? auto_for_table(model, rows)
               : auto_for_images(model, rows, symmetry_holds(&stats->symmetry));
}

static int fit(struct model *model, struct data_stats *stats, struct reader *reader,
               const struct heir *heir)
{
    bool automatic = !model->layers;
    reader->keeps_categories = true;
    if (!automatic && !heir && reader->schema.typed && graph_add_embed(model) < 0)
        return failure_in("%s", reader->name);
    if (stats_start(stats, model, &reader->schema, heir) < 0 || add_data(stats, reader) < 0)
        return -1;
    if (adopt_classes(model, reader) < 0 || fit_encoder(model, stats, reader) < 0 ||
        (heir && inherit_names(heir, model) < 0) ||
        (automatic && choose(model, stats, reader->rows) < 0) || model_lay_out(model) < 0 ||
        standardise(&model->inputs, &stats->inputs, "value") < 0 ||
        fit_targets(model, &stats->targets) < 0 ||
        (heir && auto_for_tuning(model, heir, reader->rows, symmetry_holds(&stats->symmetry)) < 0))
        return failure_in("%s", reader->name);
    if (!model->training && model_takes_items(model))
        model->training = USUAL_FOR_ITEMS;
    warn_of_outliers(&stats->sample, &stats->inputs, &model->schema, reader->name);
    for (size_t i = 0; i < reader->classes.count; i++)
        model->class_rows[names_find(&model->classes, reader->classes.name[i])] =
            stats->class_rows[i];
    return 0;
}

int model_init(struct model *model, struct reader *reader, uint64_t seed, const struct heir *heir)
{
    struct data_stats stats = {0};
    int result = fit(model, &stats, reader, heir);
    if (result == 0) {
        model_draw_weights(model, seed, heir ? heir->kept : 0);
        result = whitening_fit(model, &stats.images);
        if (heir)
            inherit_weights(heir, model);
        model->lineage.origin = model_hash(model);
    }
    row_sample_free(&stats.images);
    symmetry_free(&stats.symmetry);
    moments_free(&stats.inputs);
    moments_free(&stats.targets);
    free(stats.class_rows);
    free(stats.gray);
    row_sample_free(&stats.sample);
    column_stats_free(&stats.columns);
    return result;
}
