/*
 * Turns a table's rows into the cells that the embed layer takes: see kernels/network/embedding.h.
 * A column is one field, or a time several. The model's arena owns every array.
 */
#ifndef MODEL_ENCODER_H
#define MODEL_ENCODER_H

#include "kernels/network/embedding.h"
#include "tensor/schema.h"

/* A float must hold a row's number exactly. */
enum { MOST_EMBEDDING_ROWS = 1 << 24 };

#define SECONDS_A_DAY 86400.0
/* A scaled number nears this limit smoothly, so that no outlier does harm. */
#define SCALED_LIMIT 3.0
#define FARTHEST_SCALED 1e9

/* What a field takes from its column. nnt(5) has these numbers. */
enum field_kind {
    FIELD_NUMBER,
    FIELD_CATEGORY,
    FIELD_YEAR_DAY, /* from the first of March */
    FIELD_MONTH_DAY,
    FIELD_WEEKDAY,
    FIELD_HOUR,
    FIELD_KINDS
};

/* In doubles, as a model stores it. */
struct field {
    double column, kind;
    double median, scale;
    double knot_count, value_count;
    double bin_gain, value_gain;
};

enum { FIELD_FIGURES = sizeof(struct field) / sizeof(double) };

/* Each array has every field's part in turn, and each part rises. */
struct encoder {
    struct field *fields;
    double *knots;  /* the ends of the bins */
    double *values; /* that have a row of their own */
    size_t field_count, knot_count, value_count;

    /* encoder_lay_out() works out the rest. */
    struct field_rows *rows;
    size_t row_count;
};

/*
 * Gives an encoder its fields, knots and values, and frees the buffers. A failure is the arena's.
 */
enum { ENCODER_FIELDS, ENCODER_KNOTS, ENCODER_VALUES, ENCODER_ARRAYS };
void encoder_adopt(struct encoder *encoder, struct buffer arrays[ENCODER_ARRAYS],
                   struct arena *arena);
/* Checks the three arrays, which may come from a file, and lays out the embedding's rows. */
int encoder_lay_out(struct encoder *encoder, const struct schema *schema, struct arena *arena);
/* NaN stays NaN. */
double field_value(enum field_kind kind, double cell);
/* `width` is that of a stored row. */
void encoder_run(const struct encoder *encoder, struct cell *cells, const void *rows,
                 enum dtype type, size_t width, size_t count);

#endif
