#include "model/encoder.h"

#include "base/error.h"
#include "kernels/network/input-transform.h"

static const double FARTHEST_TIME = 1e15;
/* Enough to train the shared row where no category is rare. More would blur exact targets. */
static const double FORGETTING = 0.002;

/* The place of the first that is above `value`. */
static size_t rank_of(const double *rising, size_t count, double value)
{
    size_t first = 0;
    while (count > 0) {
        size_t half = count / 2;
        bool above = rising[first + half] > value;
        first += above ? 0 : half + 1;
        count = above ? half : count - half - 1;
    }
    return first;
}

static bool rises(const double *values, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (!(values[i] > values[i - 1]))
            return false;
    return true;
}

static bool is_below(double figure, size_t end)
{
    return figure >= 0 && figure < (double)end && figure == floor(figure);
}

void encoder_adopt(struct encoder *encoder, struct buffer arrays[ENCODER_ARRAYS],
                   struct arena *arena)
{
    const struct buffer *fields = &arrays[ENCODER_FIELDS], *knots = &arrays[ENCODER_KNOTS],
                        *values = &arrays[ENCODER_VALUES];
    *encoder = (struct encoder){
        .fields = arena_copy(arena, fields->bytes, fields->size),
        .knots = arena_copy(arena, knots->bytes, knots->size),
        .values = arena_copy(arena, values->bytes, values->size),
        .field_count = fields->size / sizeof *encoder->fields,
        .knot_count = knots->size / sizeof *encoder->knots,
        .value_count = values->size / sizeof *encoder->values,
    };
    for (size_t i = 0; i < ENCODER_ARRAYS; i++)
        buffer_free(&arrays[i]);
}

int encoder_lay_out(struct encoder *encoder, const struct schema *schema, struct arena *arena)
{
    encoder->rows = arena_allocate(arena, encoder->field_count, sizeof *encoder->rows);
    if (!encoder->rows)
        return -1;
    size_t knot = 0, value = 0, row = 0;
    for (size_t i = 0; i < encoder->field_count; i++) {
        struct field field = encoder->fields[i];
        if (!is_below(field.column, shape_size(&schema->shape)) ||
            !is_below(field.kind, FIELD_KINDS) || !(field.scale > 0) ||
            !is_below(field.knot_count, encoder->knot_count - knot + 1) ||
            !is_below(field.value_count, encoder->value_count - value + 1) ||
            !rises(encoder->knots + knot, field.knot_count) ||
            !rises(encoder->values + value, field.value_count))
            return failure("field %zu of the model's encoder is unsound", i + 1);
        size_t bins = larger(field.knot_count, 1) - 1;
        bool category = field.kind == FIELD_CATEGORY;
        encoder->rows[i] = (struct field_rows){
            .slope = row,
            .bins = bins,
            .median = rank_of(encoder->knots + knot + 1, bins, field.median),
            .bin_gain = (float)field.bin_gain,
            .value_gain = (float)field.value_gain,
            .forget_below = category ? (uint32_t)(FORGETTING * 0x1p32) : 0,
        };
        knot += field.knot_count;
        value += field.value_count;
        row += 1 + bins + ROW_FIRST_OWN + field.value_count;
    }
    encoder->row_count = row;
    return row <= MOST_EMBEDDING_ROWS
               ? 0
               : failure("the columns have more than %d frequent values in all",
                         MOST_EMBEDDING_ROWS);
}

static double modulo(double value, double period)
{
    return value - period * floor(value / period);
}

/* Years that begin in March end with their leap day, so 400 of them divide evenly. */
static double year_day(double days)
{
    double of_era = modulo(days + 719468, 146097);
    double years = floor(
        (of_era - floor(of_era / 1460) + floor(of_era / 36524) - floor(of_era / 146096)) / 365);
    return of_era - (365 * years + floor(years / 4) - floor(years / 100));
}

double field_value(enum field_kind kind, double cell)
{
    if (kind <= FIELD_CATEGORY || isnan(cell))
        return cell;
    cell = fmin(fmax(cell, -FARTHEST_TIME), FARTHEST_TIME);
    if (kind == FIELD_HOUR)
        return modulo(cell, SECONDS_A_DAY) / 3600;
    if (kind == FIELD_WEEKDAY)
        return modulo(floor(cell / SECONDS_A_DAY) + 3, 7);
    double day = year_day(floor(cell / SECONDS_A_DAY));
    return kind == FIELD_YEAR_DAY ? day : day - floor((153 * floor((5 * day + 2) / 153) + 2) / 5);
}

static struct cell encode(const struct field *field, const struct field_rows *rows,
                          const double *knots, const double *values, double value)
{
    struct cell cell = {0, (float)rows->median, ROW_GAP};
    if (isnan(value))
        return cell;
    size_t own = rank_of(values, field->value_count, value);
    cell.row = own && values[own - 1] == value ? (float)(ROW_FIRST_OWN + own - 1) : ROW_SHARED;
    if (rows->bins == 0)
        return cell;
    double scaled =
        fmin(fmax((value - field->median) / field->scale, -FARTHEST_SCALED), FARTHEST_SCALED);
    cell.scaled = (float)(scaled / sqrt(1 + scaled * scaled / (SCALED_LIMIT * SCALED_LIMIT)));
    size_t bin = rank_of(knots + 1, rows->bins - 1, value);
    double share = (value - knots[bin]) / (knots[bin + 1] - knots[bin]);
    cell.position = (float)((double)bin + fmin(fmax(share, 0), 1));
    return cell;
}

void encoder_run(const struct encoder *encoder, struct cell *cells, const void *rows,
                 enum dtype type, size_t width, size_t count)
{
    for (size_t row = 0; row < count; row++) {
        const double *knots = encoder->knots, *values = encoder->values;
        for (size_t i = 0; i < encoder->field_count; i++) {
            const struct field *field = &encoder->fields[i];
            double cell =
                stored_value(rows, (enum stored)type, row * width + (size_t)field->column);
            *cells++ =
                encode(field, &encoder->rows[i], knots, values, field_value(field->kind, cell));
            knots += (size_t)field->knot_count;
            values += (size_t)field->value_count;
        }
    }
}
