#include "tensor/split.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/claims.h"
#include "base/progress.h"
#include "base/random.h"
#include "tensor/reader.h"
#include "tensor/writer.h"

enum { TRAIN, TEST };

struct part {
    char *path;
    struct output output;
    struct writer writer;
    uint64_t rows, items;
};

struct dealer {
    const struct split *split;
    struct reader *reader;
    struct part *parts;
    size_t part_count;
    uint64_t rows, items;     /* dealt so far */
    size_t hand[MOST_SHARDS]; /* the shards that are still to get an item in this turn */
    size_t hand_size;
};

/* A turn passes over the shards that are a typical item ahead, so that the others catch up. */
static void begin_turn(struct dealer *dealer)
{
    uint64_t least = UINT64_MAX, typical = larger(dealer->rows / larger(dealer->items, 1), 1);
    for (size_t i = 0; i < dealer->part_count; i++)
        least = smaller(least, dealer->parts[i].rows);
    for (size_t i = 0; i < dealer->part_count; i++)
        if (dealer->parts[i].rows < least + typical)
            dealer->hand[dealer->hand_size++] = i;
}

/* In a fixed order, data whose classes come round in a cycle would give a shard one class. */
static size_t choose_shard(struct dealer *dealer)
{
    if (dealer->hand_size == 0)
        begin_turn(dealer);
    double draw = random_uniform(dealer->split->seed, dealer->items);
    size_t *drawn = &dealer->hand[(size_t)(draw * (double)dealer->hand_size)], shard = *drawn;
    *drawn = dealer->hand[--dealer->hand_size];
    return shard;
}

/*
 * Chromy's sequential sampling. Every item has the same chance, yet the number held out is always
 * the number due, rounded up or down; so data that is sorted by class is sampled class by class.
 */
static size_t choose_side(const struct dealer *dealer)
{
    double fraction = dealer->split->holdout, held = (double)dealer->parts[TEST].items;
    double due, due_next;
    double rest = modf(fraction * (double)dealer->items, &due);
    double rest_next = modf(fraction * (double)(dealer->items + 1), &due_next);
    double chance;
    if (due_next > due)
        chance = held > due ? rest_next / rest : 1;
    else
        chance = held > due ? 0 : (rest_next - rest) / (1 - rest);
    return random_uniform(dealer->split->seed, dealer->items) < chance ? TEST : TRAIN;
}

static int begin_stream(struct dealer *dealer, size_t place)
{
    const struct schema *schema = &dealer->reader->schema;
    const struct names *classes = &dealer->reader->classes;
    struct part *part = &dealer->parts[place];
    struct meta notes = {0};
    int result = dealer->split->shards
                     ? meta_set(&notes, "shard", "%zu/%zu", place + 1, dealer->part_count)
                     : 0;
    if (result == 0)
        result = writer_open(&part->writer, &part->output, schema,
                             schema->answers == ANSWERS_CLASSES ? classes : NULL, &notes);
    meta_free(&notes);
    return result;
}

static int open_part(struct dealer *dealer, size_t place)
{
    const char *prefix = dealer->split->prefix;
    struct part *part = &dealer->parts[place];
    char *path;
    if ((dealer->split->shards
             ? asprintf(&path, "%s%zu.nnt", prefix, place)
             : asprintf(&path, "%s%s.nnt", prefix, place == TEST ? "test" : "train")) < 0)
        return failure_errno("%s", prefix);
    part->path = path;
    return claim_output(path, "prefix") < 0 ? -1 : output_open(&part->output, path, OUTPUT_BINARY);
}

/* Later data may be of a wider type, or have named classes. A new stream holds it unrounded. */
static int follow_schema(struct dealer *dealer, size_t place)
{
    const struct schema *schema = &dealer->reader->schema;
    struct writer *writer = &dealer->parts[place].writer;
    if (writer->schema.type == schema->type && writer->schema.answers == schema->answers)
        return 0;
    return writer_finish(writer, 0) < 0 ? -1 : begin_stream(dealer, place);
}

/* Where each row is an item, one range holds many. `place` is that of the item being dealt. */
static int deal_range(struct dealer *dealer, struct row_range range, size_t *place)
{
    const struct schema *schema = &dealer->reader->schema;
    size_t pieces = schema->sequences ? 1 : range.count;
    size_t row_bytes = shape_size(&schema->shape) * dtype_size(range.type);
    range.count /= pieces;
    for (size_t i = 0; i < pieces; i++) {
        if (range.begins) {
            *place = dealer->split->shards ? choose_shard(dealer) : choose_side(dealer);
            dealer->parts[*place].items++;
            dealer->items++;
        }
        struct part *part = &dealer->parts[*place];
        if (follow_schema(dealer, *place) < 0 || writer_add(&part->writer, &range) < 0)
            return -1;
        part->rows += range.count;
        dealer->rows += range.count;
        range.values = (const char *)range.values + row_bytes;
        range.labels = range.labels ? range.labels + 1 : NULL;
        range.targets = range.targets ? range.targets + schema->target_count : NULL;
    }
    return 0;
}

static int deal(struct dealer *dealer)
{
    const char *name = dealer->reader->path_count > 1 ? "the data" : dealer->reader->name;
    struct progress progress;
    struct row_range range;
    size_t place = 0;
    int found;
    progress_start(&progress, "rows", 0, 0);
    dealer->reader->finite_only = true; /* only here can the user's own row be named */
    while ((found = reader_next(dealer->reader, &range)) > 0) {
        if (deal_range(dealer, range, &place) < 0)
            return -1;
        progress_update(&progress, dealer->rows, "splitting");
    }
    if (found < 0)
        return -1;
    if (dealer->rows == 0)
        return failure("%s: has no rows", name);
    if (!dealer->split->shards && !(dealer->parts[TRAIN].items && dealer->parts[TEST].items))
        return failure("%s: too few items (%" PRIu64 ") to hold out %g of them", name,
                       dealer->items, dealer->split->holdout);
    return 0;
}

int split_data(const struct split *split, char *const *paths, size_t count)
{
    struct reader reader = {0};
    struct dealer dealer = {split, &reader, .part_count = split->shards ? split->shards : 2};
    dealer.parts = allocate(dealer.part_count, sizeof *dealer.parts);
    if (!dealer.parts)
        return -1;
    int result = 0;
    for (size_t i = 0; result == 0 && i < dealer.part_count; i++)
        result = open_part(&dealer, i);
    if (result == 0)
        result = reader_open(&reader, paths, count, SOURCE_ONCE);
    for (size_t i = 0; result == 0 && i < dealer.part_count; i++)
        result = begin_stream(&dealer, i);
    if (result == 0)
        result = deal(&dealer);

    /* A full disk must show before the first rename, or old parts would be left among new. */
    struct part *end = dealer.parts + dealer.part_count;
    for (struct part *part = dealer.parts; part < end; part++) {
        result = writer_finish(&part->writer, result);
        if (result == 0 && fflush(part->output.stream) != 0)
            result = failure_errno("%s", part->path);
    }
    for (struct part *part = dealer.parts; part < end; part++) {
        result = output_finish(&part->output, result);
        free(part->path);
    }
    free(dealer.parts);
    reader_close(&reader);
    return result;
}
