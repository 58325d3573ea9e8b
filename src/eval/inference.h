/*
 * Runs a model over a stream of rows, in constant memory, and gives its outputs a row at a time.
 * It never waits for more input while it could answer for what it has.
 *
 * A model that takes items is given one at a time, so that its neighbours have no say in its
 * result. A long one goes in windows that overlap. After strides, a row stands for several frames.
 *
 * It borrows the model and the reader, and owns the rest. A prediction lasts until the next.
 */
#ifndef EVAL_INFERENCE_H
#define EVAL_INFERENCE_H

#include "backend/ensemble.h"
#include "tensor/reader.h"

struct prediction {
    /* Log posteriors after a softmax. Targets are as the model sees them: see model->targets. */
    const float *outputs;
    int32_t label;         /* in the reader's classes, or -1 where the data has none */
    int32_t column;        /* the same in the model's, or -1 where it lacks that class */
    const double *targets; /* or NULL */
    const char *name;      /* of the item; NULL where it is known by its number */
    uint64_t item;         /* from 1 */
    size_t frames;         /* the data's rows that it stands for; the answer is the first's */
    bool begins, ends;     /* the item */
    bool last_for_now;     /* the next call may wait for input: time to flush any output */
};

struct inference {
    struct model *model;
    struct reader *reader;
    struct ensemble *ensemble;
    size_t batch, capacity; /* in rows */
    size_t context;         /* the rows on each side that have a say in one's outputs */
    bool takes_items;
    struct item item;

    /* The rows in hand. Those before `next` have been given, and stay only as context. */
    size_t next, ready, count;
    struct buffer values, names;
    enum dtype type;
    struct held_row *rows;
    double *targets;
    struct example *examples;
    struct cell *cells; /* where the model has an encoder */
    float *outputs;
    size_t first_output;
    struct row_range rest; /* of a range that did not fit */
    size_t name;           /* of the last item to begin, in `names` */
    uint64_t items, rows_given;
    struct arena arena;
};

struct inference_settings {
    size_t threads, views;
    int precision;
};

#define USUAL_INFERENCE ((struct inference_settings){.views = 1, .precision = PRECISION_FP32})

/* clang-format off */
#define INFERENCE_OPTIONS(settings)                                                       \
    {"views", "N", "average over N mirrored and shifted views of an image (1)",           \
     .whole = &(settings)->views, .least = 1, .most = MOST_VIEWS},                        \
    {"precision", PRECISION_CHOICES, "of the products (fp32)", .choice = &(settings)->precision}
/* clang-format on */

/* The device starts meanwhile, so that after a trainer in a pipeline it is ready in time. */
int inference_load_model(struct model *model, const char *path, const struct backend_table *table);

/* Refuses data that does not suit the model, leaving answers aside. Close it even on failure. */
int inference_open(struct inference *inference, const struct backend_table *table,
                   struct model *model, struct reader *reader, struct inference_settings settings);
/* 1, or 0 once the data has ended properly. */
int inference_next(struct inference *inference, struct prediction *prediction);
/* In the reader's classes: that of one of the frames of the last prediction. */
int32_t inference_label(const struct inference *inference, const struct prediction *prediction,
                        size_t frame);
void inference_close(struct inference *inference);

/* The place of the highest score: the first, where several are equal. */
size_t best_column(const double *scores, size_t count);
/* Writes the name of a row's item, or else its number, as one field. */
void put_item(FILE *stream, const struct prediction *row);

#endif
