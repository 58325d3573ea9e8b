/* The encoder in ONNX, step for step as encoder.c has it. Each array is rows by something. */
#include <stdlib.h>

#include "model/onnx.h"
#include "tensor/categories.h"

static wire with(struct onnx *onnx, const char *operation, wire values, double operand)
{
    return onnx_combine(
        onnx, operation, values,
        onnx_add_constant(&onnx->file, ELEMENT_DOUBLE, (struct shape){0}, &operand));
}

static wire with_each(struct onnx *onnx, const char *operation, wire values, struct shape shape,
                      const double *operands)
{
    return onnx_combine(onnx, operation, values,
                        onnx_add_constant(&onnx->file, ELEMENT_DOUBLE, shape, operands));
}

static wire cast(struct onnx *onnx, wire values, enum element element)
{
    return onnx_add_node(
        &onnx->file,
        &(struct onnx_node){"Cast", {values}, .attributes = {onnx_integer("to", element)}});
}

static wire clamp(struct onnx *onnx, wire values, double least, double most)
{
    return with(onnx, "Min", with(onnx, "Max", values, least), most);
}

static wire choose(struct onnx *onnx, wire condition, double if_so, wire if_not)
{
    wire constant = onnx_add_constant(&onnx->file, ELEMENT_DOUBLE, (struct shape){0}, &if_so);
    return onnx_add_node(&onnx->file,
                         &(struct onnx_node){"Where", .inputs = {condition, constant, if_not}});
}

static wire whole_parts(struct onnx *onnx, wire values, double part)
{
    return onnx_combine(onnx, "Floor", with(onnx, "Div", values, part), 0);
}

static wire modulo(struct onnx *onnx, wire values, double period)
{
    return onnx_combine(onnx, "Sub", values,
                        with(onnx, "Mul", whole_parts(onnx, values, period), period));
}

static wire year_day(struct onnx *onnx, wire days)
{
    wire of_era = modulo(onnx, with(onnx, "Add", days, 719468), 146097);
    wire plain = onnx_combine(onnx, "Sub", of_era, whole_parts(onnx, of_era, 1460));
    plain = onnx_combine(onnx, "Add", plain, whole_parts(onnx, of_era, 36524));
    plain = onnx_combine(onnx, "Sub", plain, whole_parts(onnx, of_era, 146096));
    wire years = whole_parts(onnx, plain, 365),
         day = onnx_combine(onnx, "Sub", of_era, with(onnx, "Mul", years, 365));
    day = onnx_combine(onnx, "Sub", day, whole_parts(onnx, years, 4));
    return onnx_combine(onnx, "Add", day, whole_parts(onnx, years, 100));
}

static wire part_of_time(struct onnx *onnx, enum field_kind kind, wire seconds)
{
    if (kind == FIELD_HOUR)
        return with(onnx, "Div", modulo(onnx, seconds, SECONDS_A_DAY), 3600);
    wire days = whole_parts(onnx, seconds, SECONDS_A_DAY);
    if (kind == FIELD_WEEKDAY)
        return modulo(onnx, with(onnx, "Add", days, 3), 7);
    wire day = year_day(onnx, days);
    if (kind == FIELD_YEAR_DAY)
        return day;
    wire month = whole_parts(onnx, with(onnx, "Add", with(onnx, "Mul", day, 5), 2), 153);
    return onnx_combine(onnx, "Sub", day,
                        whole_parts(onnx, with(onnx, "Add", with(onnx, "Mul", month, 153), 2), 5));
}

/* A field's part of the encoder's arrays. */
struct field_view {
    struct field field;
    struct field_rows rows;
    const double *knots, *values;
};

/* What the slope and each bin are multiplied by. */
static wire shares_of(struct onnx *onnx, const struct field_view *view, wire values)
{
    size_t bins = view->rows.bins;
    double *widths = arena_allocate(&onnx->arena, 2 * bins, sizeof *widths), *below = widths + bins;
    if (!widths)
        return 0;
    for (size_t bin = 0; bin < bins; bin++) {
        widths[bin] = view->knots[bin + 1] - view->knots[bin];
        below[bin] = bin < view->rows.median;
    }
    wire scaled =
        with(onnx, "Div", with(onnx, "Sub", values, view->field.median), view->field.scale);
    scaled = clamp(onnx, scaled, -FARTHEST_SCALED, FARTHEST_SCALED);
    wire square =
        with(onnx, "Div", onnx_combine(onnx, "Mul", scaled, scaled), SCALED_LIMIT * SCALED_LIMIT);
    scaled = onnx_combine(onnx, "Div", scaled,
                          onnx_combine(onnx, "Sqrt", with(onnx, "Add", square, 1), 0));

    wire covered = with_each(onnx, "Sub", values, vector_of(bins), view->knots);
    covered = clamp(onnx, with_each(onnx, "Div", covered, vector_of(bins), widths), 0, 1);
    wire shares = with(onnx, "Mul", with_each(onnx, "Sub", covered, vector_of(bins), below),
                       view->rows.bin_gain);
    return onnx_add_node(
        &onnx->file,
        &(struct onnx_node){"Concat", {scaled, shares}, .attributes = {onnx_integer("axis", 1)}});
}

static struct onnx_field encode_number(struct onnx *onnx, const struct field_view *view,
                                       wire column)
{
    size_t count = (size_t)view->field.value_count;
    double *numbers = arena_allocate(&onnx->arena, count, sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = (double)(ROW_FIRST_OWN + i);
    wire gaps = onnx_combine(onnx, "IsNaN", column, 0), values = choose(onnx, gaps, 0, column);
    if (view->field.kind != FIELD_NUMBER)
        values = part_of_time(onnx, (enum field_kind)view->field.kind, values);

    struct onnx_field result = {0};
    if (view->rows.bins)
        result.shares =
            cast(onnx, choose(onnx, gaps, 0, shares_of(onnx, view, values)), ELEMENT_FLOAT);
    wire row = with(onnx, "Mul", cast(onnx, gaps, ELEMENT_DOUBLE), ROW_SHARED);
    if (numbers && count) {
        wire equal = cast(onnx, with_each(onnx, "Equal", values, vector_of(count), view->values),
                          ELEMENT_DOUBLE);
        row = with_each(onnx, "MatMul", equal, (struct shape){2, {count, 1}}, numbers);
    }
    result.row = cast(onnx, choose(onnx, gaps, ROW_GAP, row), ELEMENT_INT64);
    return result;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The empty string is a gap. */
static struct onnx_field encode_category(struct onnx *onnx, const struct field_view *view,
                                         wire column)
{
    const struct names *all = &onnx->model->categories;
    size_t most = (size_t)view->field.value_count, count = 1;
    const char **names = arena_allocate(&onnx->arena, all->count + 1, sizeof *names);
    int64_t *rows = arena_allocate(&onnx->arena, all->count + 1, sizeof *rows);
    if (onnx->arena.failed)
        return (struct onnx_field){0};
    names[0] = "";
    rows[0] = ROW_GAP;
    for (size_t i = 0, place; i < all->count; i++) {
        const char *name = category_parse(all->name[i], &place);
        double code =
            name && *name && (double)place == view->field.column ? category_code(name) : -1;
        const double *own = bsearch(&code, view->values, most, sizeof code, compare_doubles);
        if (own) {
            names[count] = name;
            rows[count++] = ROW_FIRST_OWN + (own - view->values);
        }
    }
    return (struct onnx_field){
        .row = onnx_add_lookup(&onnx->file, column, names, rows, count, ROW_SHARED)};
}

/* A column as rows by one. Untyped rows come as one input, and in floats if they fit. */
static wire column_of(struct onnx *onnx, size_t column)
{
    if (onnx->model->schema.typed)
        return onnx_combine(onnx, "Unsqueeze", onnx->columns[column],
                            onnx_wholes(onnx, &(int64_t){1}, 1));
    wire place = onnx_wholes(onnx, &(int64_t){(int64_t)column}, 1);
    struct onnx_node gather = {
        "Gather", {onnx->rows.wire, place}, .attributes = {onnx_integer("axis", 1)}};
    return cast(onnx, onnx_add_node(&onnx->file, &gather), ELEMENT_DOUBLE);
}

void onnx_encode(struct onnx *onnx)
{
    const struct encoder *encoder = &onnx->model->encoder;
    struct field_view view = {.knots = encoder->knots, .values = encoder->values};
    onnx->fields = arena_allocate(&onnx->arena, encoder->field_count, sizeof *onnx->fields);
    for (size_t i = 0; onnx->fields && i < encoder->field_count; i++) {
        view.field = encoder->fields[i];
        view.rows = encoder->rows[i];
        wire column = column_of(onnx, (size_t)view.field.column);
        onnx->fields[i] = (view.field.kind == FIELD_CATEGORY ? encode_category
                                                             : encode_number)(onnx, &view, column);
        view.knots += (size_t)view.field.knot_count;
        view.values += (size_t)view.field.value_count;
    }
    onnx->element = ELEMENT_FLOAT;
}
