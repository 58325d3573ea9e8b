#include "prep/array/arrays.h"

#include <math.h>

#include "base/progress.h"

enum { RUN_VALUES = 1 << 16, RUN_ROWS = 1 << 10 };

/* Models work in single precision, so f64 is kept only on request. */
static enum dtype type_for(const struct array *array)
{
    size_t size = array->element_size;
    if (array->element == ELEMENT_REAL)
        return size == 2 ? DTYPE_F16 : DTYPE_F32;
    return size == 1 && array->element != ELEMENT_SIGNED ? DTYPE_U8 : DTYPE_F32;
}

static struct shape row_shape(const struct shape *whole)
{
    const size_t *axis = whole->axis;
    if (whole->rank <= 2)
        return (struct shape){1, {whole->rank == 2 ? axis[1] : 1}};
    return (struct shape){3, {axis[1], axis[2], whole->rank == 4 ? axis[3] : 1}};
}

static int describe_answers(struct job *job, const struct array *answers, const struct array *rows,
                            enum array_answers kind)
{
    if (answers->shape.axis[0] != rows->shape.axis[0])
        return failure("has %zu rows, but %s has %zu", answers->shape.axis[0], rows->input.name,
                       rows->shape.axis[0]);
    if (kind == ARRAY_BY_TYPE && job->like && job->like->answers != ANSWERS_NONE)
        kind = schema_has_labels(job->like) ? ARRAY_LABELS : ARRAY_TARGETS;
    if (kind == ARRAY_BY_TYPE)
        kind = answers->element == ELEMENT_REAL ? ARRAY_TARGETS : ARRAY_LABELS;

    if (kind == ARRAY_LABELS && answers->width != 1)
        return failure("has %zu values a row, but a label is one; for numeric targets give "
                       "--answers targets",
                       answers->width);
    if (kind == ARRAY_TARGETS && array_holds_text(answers))
        return failure("holds text, which cannot be targets");
    job->schema.target_count = kind == ARRAY_TARGETS ? answers->width : 0;
    job->schema.answers = kind == ARRAY_TARGETS       ? ANSWERS_TARGETS
                          : array_holds_text(answers) ? ANSWERS_CLASSES
                                                      : ANSWERS_NUMBERS;
    return 0;
}

static const double *read_finite(struct array *array, size_t rows, bool or_nan)
{
    size_t first = array->next_row, width = array->width;
    const double *numbers = array_read_numbers(array, rows);
    size_t place = numbers ? values_first_nonfinite(numbers, DTYPE_F64, rows * width) : 0;
    while (numbers && or_nan && place < rows * width && !isinf(numbers[place]))
        place++;
    if (!numbers || place == rows * width)
        return numbers;
    failure("row %zu: value %zu is NaN or infinite", first + place / width + 1, place % width + 1);
    return NULL;
}

static int read_classes(struct array *array, struct names *classes, int32_t *labels, size_t rows)
{
    for (size_t i = 0; i < rows; i++) {
        const char *name = array_read_text(array);
        if (name && !*name)
            return failure("row %zu: the label is empty", array->next_row);
        if (!name || (labels[i] = names_add(classes, name)) < 0)
            return -1;
    }
    return 0;
}

static int read_answers(struct job *job, struct array *array, struct row_range *range,
                        int32_t *labels)
{
    if (job->schema.answers == ANSWERS_CLASSES)
        return read_classes(array, &job->classes, labels, range->count);
    size_t first = array->next_row;
    const double *numbers = range->targets = read_finite(array, range->count, false);
    if (!numbers)
        return -1;
    for (size_t i = 0; job->schema.answers == ANSWERS_NUMBERS && i < range->count; i++) {
        if (numbers[i] < 0 || numbers[i] >= MOST_CLASSES || numbers[i] != floor(numbers[i]))
            return failure("row %zu: the label %s is not a whole number from 0 to %d; for numeric "
                           "targets give --answers targets",
                           first + i + 1, double_text(numbers[i]).text, MOST_CLASSES - 1);
        labels[i] = (int32_t)numbers[i];
    }
    return 0;
}

/* `answers` may be NULL. */
static int copy_rows(struct job *job, struct array *rows, struct array *answers, bool keeps_missing)
{
    size_t total = rows->shape.axis[0], width = rows->width + (answers ? answers->width : 0);
    size_t stride = smaller(divide_up(RUN_VALUES, width), RUN_ROWS);
    struct progress progress;
    progress_start(&progress, "rows", 0, total);
    while (rows->next_row < total) {
        int32_t labels[RUN_ROWS];
        struct row_range range = {smaller(stride, total - rows->next_row), DTYPE_F64,
                                  .labels = labels};
        if (answers && read_answers(job, answers, &range, labels) < 0)
            return failure_in("%s", answers->input.name);
        range.values = read_finite(rows, range.count, keeps_missing);
        if (!range.values || writer_add(&job->writer, &range) < 0)
            return failure_in("%s", rows->input.name);
        progress_update(&progress, rows->next_row, "");
    }
    if (answers && input_expect_end(&answers->input) < 0)
        return failure_in("%s", answers->input.name);
    return input_expect_end(&rows->input) < 0 ? failure_in("%s", rows->input.name) : 0;
}

static int convert(struct job *job, const struct array_options *options, struct array *rows,
                   struct array *answers)
{
    if (array_open(rows, options->rows, options->format) < 0)
        return failure_in("%s", rows->input.name);
    if (array_holds_text(rows))
        return failure("%s: holds text, not numbers", rows->input.name);
    job->schema = (struct schema){.type = type_for(rows), .shape = row_shape(&rows->shape)};
    if (answers && (array_open(answers, options->answers, options->format) < 0 ||
                    describe_answers(job, answers, rows, options->answer_kind) < 0))
        return failure_in("%s", answers->input.name);
    if (job_adopt_settings(job) < 0 || job_begin(job) < 0)
        return failure_in("%s", rows->input.name);
    return copy_rows(job, rows, answers, options->keeps_missing);
}

int prep_arrays(struct job *job, const struct array_options *options)
{
    struct array rows = {0}, answers = {0};
    int result = convert(job, options, &rows, options->answers ? &answers : NULL);
    array_close(&rows);
    array_close(&answers);
    return result;
}
