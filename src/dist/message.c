#include "dist/message.h"

#include <inttypes.h>

#include "base/options.h"

struct form {
    const char *kind;
    const struct meta_field *fields;
};

static const struct form update = {
    "update",
    (const struct meta_field[]){
        META_FIELD(struct report, rows),
        META_FIELD(struct report, loss),
        META_FIELD(struct report, correct),
        META_FIELD(struct report, rate),
        META_FIELD(struct report, steps),
        META_FIELD(struct report, training_seconds),
        META_FIELD(struct report, waiting_seconds),
        {0},
    },
};

static const struct form merge = {
    "merge",
    (const struct meta_field[]){
        META_FIELD(struct orders, halvings),
        META_FIELD(struct orders, save),
        {0},
    },
};

static int write_message(const struct form *form, struct output *output, uint64_t round,
                         const void *figures, const struct delta *delta)
{
    struct sink sink;
    struct meta meta = {0};
    meta_set(&meta, "kind", "%s", form->kind);
    meta_set(&meta, "round", "%" PRIu64, round);
    meta_set(&meta, "bits", "%s", choice_text(CODE_WIDTH_CHOICES, delta->width).text);
    meta_set_fields(&meta, form->fields, figures);
    int result = sink_begin(&sink, output, &meta);
    meta_free(&meta);
    return result < 0 || delta_write(delta, &sink) < 0 ? -1 : output_flush(output);
}

static int read_message(const struct form *form, struct source *source, uint64_t round,
                        void *figures, struct delta *delta)
{
    uint64_t found_round;
    int found = source_begin(source, form->kind);
    if (found <= 0)
        return found < 0 ? -1 : failure("%s: ends before round %" PRIu64, source->name, round);
    if (meta_get_whole(&source->begin, "round", &found_round) < 0 ||
        meta_get_fields(&source->begin, form->fields, figures) < 0)
        return failure_in("%s", source->name);
    if (found_round != round)
        return failure("%s: has round %" PRIu64 " in the place of %" PRIu64, source->name,
                       found_round, round);
    return delta_read(delta, source);
}

int update_write(struct output *output, uint64_t round, const struct report *report,
                 const struct delta *delta)
{
    return write_message(&update, output, round, report, delta);
}

int update_read(struct source *source, uint64_t round, struct report *report, struct delta *delta)
{
    return read_message(&update, source, round, report, delta);
}

int merge_write(struct output *output, uint64_t round, const struct orders *orders,
                const struct delta *delta)
{
    return write_message(&merge, output, round, orders, delta);
}

int merge_read(struct source *source, uint64_t round, struct orders *orders, struct delta *delta)
{
    return read_message(&merge, source, round, orders, delta);
}
