#include "trial.h"

#include <stdlib.h>

#include "base/random.h"
#include "model/columns.h"
#include "model/cuts.h"
#include "model/graph.h"

enum { BATCHES = 3, ITEM_ROWS = 7, FITTED_ROWS = 300, LONGEST_ITEM = 23 };

static void must(bool done)
{
    if (!done) {
        printf("Bail out! %s\n", error_message());
        exit(1);
    }
}

static void *array(struct trial *trial, size_t count, size_t size)
{
    void *memory = arena_allocate(&trial->model.arena, count, size);
    must(memory);
    return memory;
}

/* About two ones and minus ones for each output. The last are smaller, for a softmax's sake. */
static void draw_whole_weights(struct model *model)
{
    for (size_t place = 0; place < model->parameter_count; place++) {
        const struct parameter *parameter = &model->parameters[place];
        size_t terms = parameter->count / parameter->shape.axis[0];
        float size = place + 2 < model->parameter_count ? 1 : 0.125f;
        for (size_t i = parameter->offset; i < parameter->offset + parameter->count; i++)
            model->weights[i] = random_bits(3, i) % larger(terms, 3) >= 2 ? 0
                                : random_bits(10, i) % 2                  ? size
                                                                          : -size;
    }
}

/* A third of the columns have few values, and some cells are gaps. */
static double cell_at(size_t place, size_t width)
{
    double value = random_normal(4, place);
    return random_bits(11, place) % 9 == 0 ? NAN : place % width % 3 ? value : round(2 * value);
}

/* The first column is of categories. */
static void make_encoder(struct model *model)
{
    struct column_stats stats;
    size_t width = shape_size(&model->schema.shape);
    meta_set(&model->schema.settings, "feature.type.1", "category");
    must(column_stats_start(&stats, &model->schema) == 0);
    double *rows = arena_allocate(&model->arena, FITTED_ROWS * width, sizeof *rows);
    for (size_t i = 0; rows && i < FITTED_ROWS * width; i++)
        rows[i] = cell_at(i, width);
    must(rows &&
         column_stats_add(&stats, rows, DTYPE_F64, (double[FITTED_ROWS]){0}, FITTED_ROWS) == 0 &&
         encoder_fit(&model->encoder, &stats, &model->arena) == 0);
    column_stats_free(&stats);
}

static void make_model(struct model *model, const struct trial_case *the_case)
{
    model->schema =
        (struct schema){.sequences = the_case->sequences,
                        .answers = the_case->regression ? ANSWERS_TARGETS : ANSWERS_NUMBERS,
                        .target_count = the_case->regression ? the_case->outputs : 0};
    must(shape_parse(the_case->shape, &model->schema.shape));
    must(graph_parse(model, &the_case->layers, 1) == 0);
    bool ctc = model_find(model, &ctc_layer);
    if (ctc)
        meta_set(&model->schema.settings, UNITS_KEY, "words");
    for (size_t i = 0; !the_case->regression && i < the_case->outputs; i++)
        must(names_add(&model->classes,
                       ctc && i == 0 ? BLANK_CLASS : double_text((double)i).text) >= 0);
    if (model_find(model, &embed_layer))
        make_encoder(model);
    must(model_lay_out(model) == 0);
    struct layer_range range;
    must(!the_case->frozen || (layer_range_parse(model, the_case->frozen, &range) == 0 &&
                               model_freeze(model, range) == 0));

    if (the_case->whole) {
        draw_whole_weights(model);
        return;
    }
    bool bytes = the_case->type <= DTYPE_I32;
    for (size_t i = 0; i < model->inputs.count; i++) {
        model->inputs.mean[i] = (bytes ? 128 : 0) + random_normal(1, i);
        model->inputs.scale[i] = (bytes ? 50 : 1) * (0.5 + random_uniform(2, i));
    }
    for (size_t i = 0; i < model->weight_count; i++)
        model->weights[i] = (float)(0.2 * random_normal(3, i));
    for (size_t place = 0; place < model->parameter_count; place++) {
        const struct parameter *parameter = &model->parameters[place];
        float *weights = model->weights + parameter->offset;
        for (size_t i = 0; i < parameter->count; i++) {
            if (parameter->role == PARAMETER_MATRIX)
                weights[i] *= 5 * sqrtf((float)parameter->shape.axis[0] / (float)parameter->count);
            else if (parameter->role == PARAMETER_SCALE || parameter->role == PARAMETER_VARIANCE)
                weights[i] += parameter->role == PARAMETER_SCALE ? 1 : 1.5f;
        }
    }
}

static size_t rows_of_item(const struct trial *trial, size_t length)
{
    size_t stride = model_output(&trial->model)->frames_a_row;
    return stride == WHOLE_ITEM ? 1 : divide_up(length, stride);
}

/* Returns their rows. */
static size_t make_items(struct trial *trial)
{
    struct item *items = array(trial, trial->places, sizeof *items);
    uint32_t rows = 0;
    trial->output_rows = 0;
    for (size_t i = 0; i < trial->places; i++) {
        uint32_t length = i % 3 == 1 ? 1 : 1 + random_bits(12, i) % LONGEST_ITEM;
        items[i] = (struct item){rows, length, rows_of_item(trial, length), 1};
        trial->output_rows += items[i].answers;
        rows += length;
    }
    trial->block.items = items;
    trial->block.item_count = trial->places;
    return rows;
}

/* Of up to half the item's rows, so that even one unit over and over would fit. */
static void make_transcript(const struct trial *trial, struct item *item, struct example *examples)
{
    uint32_t units = random_bits(13, item->first) % ((item->answers + 1) / 2 + 1);
    for (uint32_t i = 0; i < item->length; i++)
        examples[i].label =
            i < units
                ? 1 + (int32_t)(random_bits(5, item->first + i) % (trial->the_case->outputs - 1))
                : 0;
    item->answers = larger(units, 1);
    item->shortest = (2 * item->answers - 2) * model_output(&trial->model)->frames_a_row + 1;
}

static void fit_examples_to_items(struct trial *trial, struct example *examples)
{
    size_t context = model_context(&trial->model);
    for (size_t i = 0; i < trial->block.item_count; i++) {
        struct item *item = (struct item *)&trial->block.items[i];
        for (size_t frame = 0; frame < item->length; frame++) {
            examples[item->first + frame].before = smaller(context, frame);
            examples[item->first + frame].after = smaller(context, item->length - 1 - frame);
        }
        if (schema_has_transcripts(&trial->model.schema))
            make_transcript(trial, item, examples + item->first);
    }
}

static void make_block(struct trial *trial)
{
    const struct trial_case *the_case = trial->the_case;
    trial->places = trial->output_rows = BATCHES * the_case->batch - the_case->batch / 3;
    size_t rows = model_takes_items(&trial->model) ? make_items(trial) : trial->places;
    size_t context = model_context(&trial->model);
    size_t width = shape_size(&trial->model.schema.shape), size = dtype_size(the_case->type);
    const struct encoder *encoder = &trial->model.encoder;
    char *values = array(trial, rows * width, size);
    for (size_t i = 0; i < rows * width; i++) {
        double value =
            the_case->type <= DTYPE_I32 ? (double)(random_bits(4, i) % 256) : random_normal(4, i);
        if (the_case->whole)
            value = (double)(random_bits(4, i) % 3) - 1;
        if (encoder->field_count)
            value = cell_at(i, width);
        values_convert(values + i * size, the_case->type, &value, DTYPE_F64, 1);
    }
    struct example *examples = array(trial, rows, sizeof *examples);
    for (size_t row = 0; row < rows; row++)
        examples[row] = (struct example){
            row, the_case->regression ? -1 : (int32_t)(random_bits(5, row) % the_case->outputs),
            smaller(context, row % ITEM_ROWS),
            smaller(context, smaller(ITEM_ROWS - 1 - row % ITEM_ROWS, rows - 1 - row))};
    fit_examples_to_items(trial, examples);
    float *targets =
        the_case->regression ? array(trial, rows * the_case->outputs, sizeof *targets) : NULL;
    for (size_t i = 0; targets && i < rows * the_case->outputs; i++)
        targets[i] = (float)random_normal(6, i);

    enum dtype type = the_case->type;
    if (encoder->field_count) {
        struct cell *cells = array(trial, rows * encoder->field_count, sizeof *cells);
        encoder_run(encoder, cells, values, type, width, rows);
        values = (char *)cells;
        type = DTYPE_F32;
    }
    size_t half = rows / 2,
           row_bytes = shape_size(&trial->model.values[0].shape) * dtype_size(type);
    trial->spans[0] = (struct span){values, type, 0, half};
    trial->spans[1] = (struct span){values + half * row_bytes, type, half, rows - half};
    trial->block = (struct block){trial->spans,
                                  2,
                                  examples,
                                  targets,
                                  rows,
                                  .items = trial->block.items,
                                  .item_count = trial->block.item_count};
}

static void create_backend(struct trial *trial)
{
    trial->backend = trial->table->create(&trial->setup);
    must(trial->backend && trial->table->load(trial->backend, 1, &trial->block) == 0);
}

void trial_start(struct trial *trial, const struct trial_case *the_case,
                 const struct backend_table *table, enum precision precision,
                 enum optimizer optimizer, size_t threads)
{
    *trial = (struct trial){.the_case = the_case, .table = table};
    make_model(&trial->model, the_case);
    make_block(trial);
    must(model_start_optimizer(&trial->model, optimizer) == 0);
    float *weights = the_case->weighted ? array(trial, the_case->outputs, sizeof *weights) : NULL;
    for (size_t i = 0; weights && i < the_case->outputs; i++)
        weights[i] = (float)(2 * random_uniform(7, i));
    trial->setup = (struct backend_setup){
        &trial->model,
        the_case->batch * (trial->block.items ? 2 * LONGEST_ITEM : 1),
        threads,
        precision,
        weights,
        the_case->smoothing,
        the_case->clip,
        the_case->augmentation,
        .term_by_term = the_case->whole || the_case->term_by_term,
        .largest_lattice = ctc_lattice(2 * (size_t)LONGEST_ITEM, LONGEST_ITEM),
        .most_units = LONGEST_ITEM};
    create_backend(trial);
}

void trial_stop_training(struct trial *trial)
{
    trial->table->destroy(trial->backend);
    trial->model.moments = NULL;
    create_backend(trial);
}

struct step trial_step(const struct trial *trial, size_t number, float rate)
{
    size_t batch = trial->the_case->batch, first = number % BATCHES * batch;
    double steps = (double)number + 1;
    return (struct step){
        .slot = 1,
        .first = first,
        .count = smaller(batch, trial->places - first),
        .training = true,
        .order_key = random_bits(8, number / BATCHES),
        .noise_key = random_bits(9, number),
        .epoch = number / BATCHES,
        .statistics_rate = 0.3f,
        .update = {rate, 0.9f, rate > 0 ? 0.01f : 0, (float)(1 / (1 - pow(0.9, steps))),
                   (float)(1 / sqrt(1 - pow(ADAM_SQUARE_MOMENTUM, steps))), ADAM_EPSILON},
    };
}

size_t trial_answers(const struct trial *trial, const struct step *step)
{
    size_t answers = 0;
    for (uint32_t i = 0; trial->block.items && i < step->count; i++) {
        struct item item = trial->block.items[step_example(step, i, trial->places)];
        size_t length = item_length(trial->setup.augmentation, step, item_key(step, i), item);
        answers += schema_has_transcripts(&trial->model.schema) ? item.answers
                                                                : rows_of_item(trial, length);
    }
    return trial->block.items ? answers : step->count;
}

struct score trial_train(struct trial *trial, size_t count, float rate)
{
    struct step *steps = array(trial, count, sizeof *steps);
    struct score *scores = array(trial, count, sizeof *scores), mean = {0};
    for (size_t i = 0; i < count; i++)
        steps[i] = trial_step(trial, i, rate);
    must(trial->table->train(trial->backend, steps, count, scores) == 0 &&
         trial->table->get_state(trial->backend) == 0);
    for (size_t i = 0; i < count; i++) {
        mean.loss += scores[i].loss / (float)(steps[i].count * count);
        mean.correct += scores[i].correct / (float)(steps[i].count * count);
    }
    return mean;
}

const float *trial_outputs(struct trial *trial)
{
    struct step steps[BATCHES];
    struct score scores[BATCHES];
    float *outputs = array(trial, trial->output_rows * trial->the_case->outputs, sizeof *outputs);
    for (size_t i = 0; i < BATCHES; i++) {
        steps[i] = trial_step(trial, i, 0);
        steps[i].training = false;
        steps[i].view = trial->the_case->augmentation.mirror ? 3 * i : 0;
    }
    must(trial->table->forward(trial->backend, steps, BATCHES, scores, outputs) == 0);
    return outputs;
}

void trial_end(struct trial *trial)
{
    trial->table->destroy(trial->backend);
    model_free(&trial->model);
}

double relative_distance(const float *a, const float *b, size_t count)
{
    double apart = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        apart += ((double)a[i] - b[i]) * ((double)a[i] - b[i]);
        size += (double)b[i] * b[i];
    }
    return apart == 0 ? 0 : isfinite(apart) ? sqrt(apart / size) : INFINITY;
}

static double mean_square(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum / (double)count;
}

double worst_moment_distance(const struct trial *a, const struct trial *b)
{
    const struct model *model = &b->model;
    double worst = 0, typical = mean_square(model->moments, model->trained_count);
    for (size_t i = 0; i < model->parameter_count; i++) {
        const struct parameter *parameter = &model->parameters[i];
        size_t offset = parameter->offset, count = parameter->count;
        /* Batch normalisation further on cancels a bias, whose gradient is then only rounding. */
        if (is_trained(parameter) && (section_of(parameter) == SECTION_MATRICES ||
                                      mean_square(model->moments + offset, count) > 1e-4 * typical))
            worst = fmax(worst, relative_distance(a->model.moments + offset,
                                                  model->moments + offset, count));
    }
    return worst;
}
