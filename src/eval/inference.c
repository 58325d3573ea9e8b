#include "eval/inference.h"

#include <inttypes.h>
#include <string.h>

#include "base/pool.h"
#include "model/store.h"

/* In frames. A recurrence has no end to its reach, but it is given no more than this. */
enum { WINDOW = 8192, RECURRENT_REACH = 1024 };

struct held_row {
    int32_t label;
    size_t name; /* its item's place in the names */
    uint64_t item;
    bool begins, ends;
};

struct loading {
    struct model *model;
    const char *path;
    const struct backend_table *table;
};

static int load_model(void *context)
{
    const struct loading *loading = context;
    return model_load(loading->model, loading->path);
}

static int init_device(void *context)
{
    const struct loading *loading = context;
    return loading->table->init_device();
}

int inference_load_model(struct model *model, const char *path, const struct backend_table *table)
{
    struct pool *pair = pool_create(2);
    if (!pair)
        return -1;
    int result =
        pool_run_pair(pair, load_model, init_device, &(struct loading){model, path, table});
    pool_destroy(pair);
    return result;
}

static size_t reach_of(const struct model *model)
{
    size_t reach = model_context(model);
    for (const struct layer *layer = model->layers; layer < model->layers + model->layer_count;
         layer++)
        if (layer->type == &tdnn_layer)
            reach +=
                divide_up((size_t)(layer->time_window.taps - 1) * layer->time_window.dilation, 2) *
                layer->input->frames_a_row;
    bool recurs = model_find(model, &gru_layer) || model_find(model, &lstm_layer);
    return smaller(reach + (recurs ? RECURRENT_REACH : 0), MOST_ITEM_ROWS);
}

/* Windows begin at multiples of the stride, as the rows of the whole item would. */
static void size_up(struct inference *inference, const struct backend_table *table)
{
    const struct model *model = inference->model;
    size_t stride = model_output(model)->frames_a_row;
    inference->takes_items = model_takes_items(model);
    if (!inference->takes_items) {
        inference->context = model_context(model);
        inference->batch = inference_batch(table, model);
        inference->capacity = inference->batch + 2 * inference->context;
    } else if (stride == WHOLE_ITEM) {
        inference->batch = inference->capacity = MOST_ITEM_ROWS;
    } else {
        inference->context = round_up(reach_of(model), stride);
        inference->batch = inference->capacity = round_up(WINDOW, stride) + 2 * inference->context;
    }
}

int inference_open(struct inference *inference, const struct backend_table *table,
                   struct model *model, struct reader *reader, struct inference_settings settings)
{
    *inference = (struct inference){.model = model, .reader = reader};
    size_up(inference, table);
    if (model_accepts(model, &reader->schema, false) < 0)
        return failure_in("%s", reader->name);
    if (settings.views > 1 && !model_takes_images(model))
        return failure("--views needs a model of images");
    if (settings.views > 1 && model->training && !strstr(model->training, "--mirror"))
        warning("auto chose not to mirror this model's images, so --views may well do harm");
    reader->finite_only = true;

    struct arena *arena = &inference->arena;
    size_t capacity = inference->capacity;
    inference->rows = arena_allocate(arena, capacity, sizeof *inference->rows);
    inference->targets =
        arena_allocate(arena, capacity * reader->schema.target_count, sizeof(double));
    inference->examples = arena_allocate(arena, inference->batch, sizeof *inference->examples);
    inference->cells =
        arena_allocate(arena, capacity * model->encoder.field_count, sizeof *inference->cells);
    inference->outputs =
        arena_allocate(arena, inference->batch * model_output_count(model), sizeof(float));
    if (arena->failed)
        return -1;
    model->moments = NULL;
    struct backend_setup setup = {model, inference->batch, settings.threads,
                                  .precision = settings.precision, .views = settings.views};
    inference->ensemble = ensemble_create(table, &setup, 0);
    return inference->ensemble ? 0 : -1;
}

void inference_close(struct inference *inference)
{
    ensemble_destroy(inference->ensemble);
    buffer_free(&inference->values);
    buffer_free(&inference->names);
    arena_free(&inference->arena);
}

static size_t row_bytes(const struct inference *inference)
{
    return shape_size(&inference->reader->schema.shape) * dtype_size(inference->type);
}

/* Lets go of the rows that have been given, but for those that a later one may splice. */
static void let_go(struct inference *inference)
{
    struct held_row *rows = inference->rows;
    size_t gone = inference->next, targets = inference->reader->schema.target_count;
    while (gone > 0 && inference->next - gone < inference->context && !rows[gone - 1].ends)
        gone--;
    if (gone == 0)
        return;
    size_t kept = inference->count - gone;
    memmove(rows, rows + gone, kept * sizeof *rows);
    memmove(inference->targets, inference->targets + gone * targets,
            kept * targets * sizeof(double));
    inference->values.size = kept * row_bytes(inference);
    memmove(inference->values.bytes, inference->values.bytes + gone * row_bytes(inference),
            inference->values.size);
    inference->count = kept;
    inference->ready = inference->next -= gone;

    /* The last name stays in any case: its item may have more rows to come. */
    struct buffer *names = &inference->names;
    size_t dropped = kept ? rows[0].name : inference->name;
    memmove(names->bytes, names->bytes + dropped, names->size -= dropped);
    for (size_t i = 0; i < kept; i++)
        rows[i].name -= dropped;
    inference->name -= dropped;
}

/* Takes as much of the present range as there is room for. */
static int take_rows(struct inference *inference)
{
    struct row_range *range = &inference->rest;
    const struct schema *schema = &inference->reader->schema;
    size_t count = smaller(range->count, inference->capacity - inference->count);
    inference->type = range->type;
    const char *name = range->name ? range->name : "";
    if (range->begins)
        inference->name = inference->names.size;
    if ((range->begins && buffer_append(&inference->names, name, strlen(name) + 1) < 0) ||
        buffer_append(&inference->values, range->values, count * row_bytes(inference)) < 0)
        return -1;
    if (range->targets)
        memcpy(inference->targets + inference->count * schema->target_count, range->targets,
               count * schema->target_count * sizeof *range->targets);
    for (size_t i = 0; i < count; i++) {
        bool begins = !schema->sequences || (i == 0 && range->begins);
        bool ends = !schema->sequences || (i + 1 == range->count && range->ends);
        inference->rows[inference->count++] =
            (struct held_row){range->labels ? range->labels[i] : -1, inference->name,
                              inference->items += begins, begins, ends};
    }
    *range = (struct row_range){
        .count = range->count - count,
        .type = range->type,
        .values = (const char *)range->values + count * row_bytes(inference),
        .labels = range->labels ? range->labels + count : NULL,
        .targets = range->targets ? range->targets + count * schema->target_count : NULL,
        .ends = range->ends,
    };
    return 0;
}

/* One past the last row that has all the context that it will ever get. */
static size_t answerable(const struct inference *inference)
{
    size_t end = inference->count;
    while (end > inference->next && inference->count - end < inference->context &&
           !inference->rows[end - 1].ends)
        end--;
    return end;
}

static bool would_wait(const struct inference *inference)
{
    return inference->rest.count == 0 &&
           inference->reader->next_row == inference->reader->chunk.count;
}

static bool has_enough(const struct inference *inference)
{
    if (inference->takes_items)
        return inference->count && inference->rows[inference->count - 1].ends;
    return would_wait(inference) && answerable(inference) > inference->next;
}

/*
 * Stops at the end of a chunk if it can. So when it does read on, it holds only part of one item,
 * and rows of two streams, whose types may differ, are never in hand together.
 */
static int fill(struct inference *inference)
{
    while (inference->count < inference->capacity && !has_enough(inference)) {
        int found = inference->rest.count ? 1 : reader_next(inference->reader, &inference->rest);
        if (found <= 0)
            return found;
        if (take_rows(inference) < 0)
            return -1;
    }
    return 1;
}

static struct example example_at(const struct inference *inference, size_t row)
{
    size_t context = model_context(inference->model);
    struct example example = {.row = row, .label = -1};
    while (example.before < smaller(context, row) && !inference->rows[row - example.before].begins)
        example.before++;
    while (example.after < smaller(context, inference->count - 1 - row) &&
           !inference->rows[row + example.after].ends)
        example.after++;
    return example;
}

static size_t frames_a_row(const struct inference *inference)
{
    size_t stride = model_output(inference->model)->frames_a_row;
    return stride == WHOLE_ITEM ? larger(inference->count, 1) : stride;
}

/* A window of an item is run with its context, whose own outputs are of no use. */
static int answer(struct inference *inference)
{
    const struct reader *reader = inference->reader;
    size_t first = inference->first_output = inference->takes_items ? 0 : inference->next;
    size_t ready = smaller(answerable(inference), first + inference->batch);
    size_t count = inference->takes_items ? inference->count : ready - first;
    size_t stride = frames_a_row(inference), rows = divide_up(count, stride);
    if (model_output(inference->model)->frames_a_row == WHOLE_ITEM &&
        !inference->rows[count - 1].ends)
        return failure("%s: item %" PRIu64 " is past the limit of %d rows for timepool; cut it up, "
                       "as nn-prep audio --segments does",
                       reader->name, inference->items, MOST_ITEM_ROWS);
    inference->item = (struct item){.length = count};
    for (size_t i = 0; i < count; i++)
        inference->examples[i] = example_at(inference, first + i);
    struct span span = {inference->values.bytes, inference->type, 0, inference->count};
    const struct encoder *encoder = &inference->model->encoder;
    if (encoder->field_count) {
        encoder_run(encoder, inference->cells, span.values, span.type,
                    shape_size(&reader->schema.shape), span.count);
        span = (struct span){inference->cells, DTYPE_F32, 0, span.count};
    }
    struct block block = {&span,
                          1,
                          inference->examples,
                          .count = count,
                          .items = &inference->item,
                          .item_count = inference->takes_items};
    if (ensemble_load(inference->ensemble, 0, &block, ROWS_ALL) < 0 ||
        ensemble_predict(inference->ensemble, 0, rows, inference->outputs) < 0)
        return -1;

    size_t width = model_output_count(inference->model);
    size_t finite = values_first_nonfinite(inference->outputs, DTYPE_F32, rows * width) / width;
    if (finite < rows)
        return failure("%s: row %" PRIu64 " is so large that the model overflows", reader->name,
                       inference->rows_given - reader->rows_before_file +
                           larger(first + finite * stride, inference->next) - inference->next + 1);
    inference->ready = ready;
    return 1;
}

int inference_next(struct inference *inference, struct prediction *prediction)
{
    if (inference->next == inference->ready) {
        let_go(inference);
        int found = fill(inference);
        if (found <= 0 || answer(inference) < 0)
            return found == 0 ? 0 : -1;
    }
    const struct reader *reader = inference->reader;
    size_t place = inference->next, width = model_output_count(inference->model);
    size_t stride = frames_a_row(inference), frames = smaller(stride, inference->ready - place);
    const struct held_row *row = &inference->rows[place];
    const char *class = row->label < 0 ? NULL : reader->classes.name[row->label];
    inference->next += frames;
    inference->rows_given += frames;
    *prediction = (struct prediction){
        .outputs = inference->outputs + (place - inference->first_output) / stride * width,
        .label = row->label,
        .column = class ? names_find(&inference->model->classes, class) : -1,
        .targets = reader->schema.target_count
                       ? inference->targets + place * reader->schema.target_count
                       : NULL,
        .name = inference->names.bytes[row->name] ? inference->names.bytes + row->name : NULL,
        .item = row->item,
        .frames = frames,
        .begins = row->begins,
        .ends = row[frames - 1].ends,
        .last_for_now = inference->next == inference->ready,
    };
    return 1;
}

int32_t inference_label(const struct inference *inference, const struct prediction *prediction,
                        size_t frame)
{
    return inference->rows[inference->next - prediction->frames + frame].label;
}

void put_item(FILE *stream, const struct prediction *row)
{
    if (row->name)
        put_field(stream, row->name);
    else
        fprintf(stream, "%" PRIu64, row->item);
}

size_t best_column(const double *scores, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}
