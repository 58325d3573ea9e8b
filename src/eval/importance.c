#include "eval/importance.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/progress.h"
#include "base/random.h"
#include "eval/tally.h"
#include "tensor/writer.h"

enum { NO_COLUMN = -1 };

/* One run of the model over the sample. */
struct pass {
    const struct importance *importance;
    const struct backend_table *table;
    struct model *model;
    size_t threads;
    int32_t column; /* the one that is shuffled */
    size_t *donors; /* for each row, the row whose cell it gets */
    double *row;
};

int importance_create(struct importance *importance, const struct model *model)
{
    const struct shape *shape = &model->schema.shape;
    if (shape->rank > 1)
        return failure_as(STATUS_USAGE,
                          "takes rows of the shape %s, but --importance needs a table or vectors",
                          shape_text(shape).text);
    size_t width = shape_size(shape);
    importance->column_of = allocate(width, sizeof *importance->column_of);
    importance->ranked = allocate(width, sizeof *importance->ranked);
    if (!importance->column_of || !importance->ranked)
        return -1;
    for (size_t i = 0; i < width; i++) {
        const char *name = schema_column_name(&model->schema, i);
        struct short_text number = double_text(i + 1.0);
        int32_t column = names_add(&importance->columns, name ? name : number.text);
        if (column < 0)
            return -1;
        importance->column_of[i] = column;
        importance->ranked[column] =
            (struct column_importance){importance->columns.name[column], column, NAN, NAN, NAN};
    }
    return 0;
}

int importance_expect(struct importance *importance, const struct reader *reader)
{
    const struct schema *schema = &reader->schema;
    if (schema->sequences)
        return failure_as(STATUS_USAGE,
                          "%s: holds sequences, but --importance needs rows that stand alone",
                          reader->name);
    size_t fit = USUAL_SAMPLE_VALUES / (shape_size(&schema->shape) + schema->target_count);
    size_t usual = larger(smaller(fit, USUAL_SAMPLE_ROWS), 2);
    return reservoir_create(&importance->sample, schema,
                            importance->sample_rows ? importance->sample_rows : usual,
                            random_bits(importance->seed, 0));
}

/* Every column meets the same shuffles, so that luck has less part in their order. */
static void choose_donors(struct pass *pass, size_t repeat)
{
    uint64_t key = random_bits(pass->importance->seed, 1 + repeat);
    for (size_t i = 0; i < pass->importance->sample.count; i++) {
        size_t other = random_bits(key, i) % (i + 1);
        pass->donors[i] = pass->donors[other];
        pass->donors[other] = i;
    }
}

static int write_rows(const struct pass *pass, struct output *output)
{
    const struct reservoir *sample = &pass->importance->sample;
    const int32_t *column_of = pass->importance->column_of;
    struct schema schema = sample->schema;
    schema.answers = ANSWERS_NONE;
    schema.target_count = 0;
    struct writer writer;
    int result = writer_open(&writer, output, &schema, NULL, NULL);
    for (size_t i = 0; result == 0 && i < sample->count; i++) {
        const double *own = sample->values + i * sample->width;
        const double *donated = sample->values + pass->donors[i] * sample->width;
        for (size_t j = 0; j < sample->width; j++)
            pass->row[j] = column_of[j] == pass->column ? donated[j] : own[j];
        result = writer_add(&writer, &(struct row_range){1, DTYPE_F64, pass->row, .ends = true});
    }
    if (writer_finish(&writer, result) < 0)
        return -1;
    fflush(output->stream);
    return output_check(output);
}

static int score_rows(const struct pass *pass, const struct output *output, double *loss)
{
    const struct reservoir *sample = &pass->importance->sample;
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fileno(output->stream));
    char *paths[] = {path.text};
    struct reader reader;
    struct inference inference = {0};
    int result = reader_open(&reader, paths, 1, SOURCE_ONCE);
    reader.name = output->name;
    if (result == 0)
        result = inference_open(&inference, pass->table, pass->model, &reader,
                                (struct inference_settings){pass->threads, 1, PRECISION_FP32});
    struct prediction row;
    *loss = 0;
    for (size_t i = 0; result >= 0 && (result = inference_next(&inference, &row)) > 0; i++) {
        row.column = sample->columns[i];
        row.targets = sample->targets ? sample->targets + i * sample->schema.target_count : NULL;
        *loss += prediction_loss(pass->model, &row) / (double)sample->count;
    }
    inference_close(&inference);
    reader_close(&reader);
    return result;
}

/* The rows go by way of a file in memory, so that they are run just as any other data is. */
static int run_pass(const struct pass *pass, double *loss)
{
    struct output output = {.name = "the rows that --importance shuffles"};
    int descriptor = memfd_create("rows", MFD_CLOEXEC);
    if (descriptor < 0 || !(output.stream = fdopen(descriptor, "w")))
        return failure_errno("%s", output.name);
    int result = write_rows(pass, &output) < 0 ? -1 : score_rows(pass, &output, loss);
    fclose(output.stream);
    return result;
}

static int measure_columns(struct importance *importance, struct pass *pass)
{
    size_t columns = importance->columns.count, repeats = importance->repeats;
    double baseline, loss;
    if (run_pass(pass, &baseline) < 0)
        return -1;
    struct progress progress;
    progress_start(&progress, "shuffles", 0, repeats * columns);
    for (size_t repeat = 0; repeat < repeats; repeat++) {
        choose_donors(pass, repeat);
        for (size_t i = 0; i < columns; i++) {
            struct column_importance *rise = &importance->ranked[i];
            pass->column = rise->column;
            if (run_pass(pass, &loss) < 0)
                return -1;
            rise->mean = (repeat ? rise->mean : 0) + (loss - baseline) / (double)repeats;
            rise->least = fmin(rise->least, loss - baseline);
            rise->most = fmax(rise->most, loss - baseline);
            progress_update(&progress, repeat * columns + i + 1, "importance");
        }
    }
    progress_clear();
    return 0;
}

static int greatest_first(const void *one, const void *other)
{
    const struct column_importance *a = one, *b = other;
    if (a->mean == b->mean)
        return a->column - b->column;
    return a->mean < b->mean ? 1 : -1;
}

int importance_measure(struct importance *importance, const struct backend_table *table,
                       struct model *model, size_t threads)
{
    if (importance->sample.count < 2)
        return 0;
    struct pass pass = {importance, table, model, threads, .column = NO_COLUMN};
    pass.donors = allocate(importance->sample.count, sizeof *pass.donors);
    pass.row = allocate(importance->sample.width, sizeof *pass.row);
    int result = pass.donors && pass.row ? measure_columns(importance, &pass) : -1;
    if (result == 0)
        qsort(importance->ranked, importance->columns.count, sizeof *importance->ranked,
              greatest_first);
    free(pass.donors);
    free(pass.row);
    return result;
}

void importance_free(struct importance *importance)
{
    names_free(&importance->columns);
    free(importance->column_of);
    free(importance->ranked);
    reservoir_free(&importance->sample);
}
