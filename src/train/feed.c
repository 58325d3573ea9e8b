#include "train/feed.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "tensor/moments.h"

/*
 * More stripes make a fairer block, but shorter runs, and each run costs a seek and the context
 * at both its ends. Blocks come in whole lots of batches, which a GPU takes in fewer graphs.
 */
enum { FAIR_STRIPES = 256, MOST_STRIPES = 2048, RUN_BYTES = 64 << 10, RUN_CONTEXTS = 16, LOT = 16 };
#define MOST_BLOCK_ROWS ((size_t)1 << 30)

static int match_classes(struct feed *feed)
{
    const struct names *classes = &feed->data.reader.classes;
    feed->columns = allocate(classes->count, sizeof *feed->columns);
    feed->class_rows = allocate(feed->model->classes.count, sizeof *feed->class_rows);
    if (!feed->columns || !feed->class_rows)
        return -1;
    for (size_t i = 0; i < classes->count; i++) {
        double rows = feed->data.class_rows[i];
        feed->columns[i] = names_find(&feed->model->classes, classes->name[i]);
        if (feed->columns[i] >= 0) {
            feed->class_rows[feed->columns[i]] = rows;
        } else if (rows > 0) {
            feed->unknown_class_rows += (uint64_t)rows;
            feed->unknown_class = feed->unknown_class ? feed->unknown_class : classes->name[i];
        }
    }
    return 0;
}

int feed_open(struct feed *feed, const struct model *model, char *const *paths, size_t count)
{
    *feed = (struct feed){.model = model};
    const struct reader *reader = &feed->data.reader;
    if (dataset_open(&feed->data, paths, count) < 0)
        return -1;
    if (model_accepts(model, &reader->schema, true) < 0)
        return failure_in("%s", reader->name);
    if (dataset_index(&feed->data) < 0)
        return -1;
    feed->rows = reader->rows;
    return match_classes(feed);
}

void feed_close(struct feed *feed)
{
    dataset_close(&feed->data);
    free(feed->columns);
    free(feed->class_rows);
    free(feed->items);
    if (feed->features)
        munmap((void *)feed->features, feed_feature_bytes(feed));
    *feed = (struct feed){0};
}

int feed_find_lost_in_bf16(const struct feed *feed, size_t *place)
{
    enum { SAMPLED_CHUNKS = 8, MOST_MEAN_IN_DEVIATIONS = 32 };
    const struct dataset *data = &feed->data;
    const struct schema *schema = &data->reader.schema;
    struct moments moments;
    if (schema->type == DTYPE_U8 || feed->rows == 0) /* bf16 holds every byte */
        return 0;
    if (moments_create(&moments, moments_features_of(&schema->shape)) < 0)
        return -1;
    for (size_t i = 0; i < data->chunk_count; i += divide_up(data->chunk_count, SAMPLED_CHUNKS)) {
        const struct chunk *chunk = &data->chunks[i].chunk;
        moments_add(&moments, chunk->values, chunk->type,
                    chunk->count * shape_size(&schema->shape) / moments.features);
    }
    for (*place = 0; *place < moments.features; ++*place)
        if (moments.least[*place] < moments.most[*place] &&
            fabs(moments.mean[*place]) > MOST_MEAN_IN_DEVIATIONS * moments_scale(&moments, *place))
            break;
    bool found = *place < moments.features;
    moments_free(&moments);
    return found;
}

void feed_plan(struct feed *feed, size_t batch, size_t memory, bool shuffled)
{
    const struct schema *schema = &feed->data.reader.schema;
    size_t row_bytes = (feed->features ? feed->feature_count * sizeof(float)
                                       : shape_size(&schema->shape) * dtype_size(schema->type)) +
                       sizeof(struct example) + schema->target_count * sizeof(float) +
                       feed->model->encoder.field_count * sizeof(struct cell);
    size_t room = smaller(memory / row_bytes, MOST_BLOCK_ROWS);
    size_t batches = larger(room / 2 / batch, 1);
    batches -= batches > LOT ? batches % LOT : 0;
    feed->block_rows =
        feed->rows <= room ? round_up(larger(feed->rows, 1), batch) : batches * batch;
    feed->block_count = divide_up(feed->rows, feed->block_rows);

    size_t wanted =
        smaller(larger(feed->block_rows * row_bytes / RUN_BYTES, FAIR_STRIPES), MOST_STRIPES);
    size_t possible = feed->block_rows / larger(RUN_CONTEXTS * model_context(feed->model), 1);
    feed->shuffled = shuffled && feed->block_count > 1;
    feed->stripes = feed->shuffled ? smaller(wanted, larger(possible, 2)) : 1;
}

/* Asks for a span's pages now, so that the disk works while an earlier block is trained on. */
static void read_ahead(const char *bytes, size_t size)
{
    size_t lead = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    if (size >= RUN_BYTES / 2)
        madvise((char *)bytes - lead, size + lead, MADV_WILLNEED);
}

static size_t buffered_rows(const struct block_buffer *buffer)
{
    size_t count = buffer->block.span_count;
    return count ? buffer->spans[count - 1].first + buffer->spans[count - 1].count : 0;
}

static int add_span(struct block_buffer *buffer, const void *values, enum dtype type, size_t count)
{
    struct span span = {values, type, buffered_rows(buffer), count};
    if (RESERVE(buffer->spans, buffer->span_capacity, buffer->block.span_count + 1) < 0)
        return -1;
    buffer->spans[buffer->block.span_count++] = span;
    return 0;
}

static int add_spans(const struct feed *feed, struct block_buffer *buffer, uint64_t row,
                     uint64_t end)
{
    const struct dataset *data = &feed->data;
    if (feed->features)
        return add_span(buffer, feed->features + row * feed->feature_count, DTYPE_F32, end - row);
    for (size_t place = place_of_row(data->chunk_ends, data->chunk_count, row); row < end;
         place++) {
        const struct chunk *chunk = &data->chunks[place].chunk;
        size_t row_bytes = shape_size(&data->reader.schema.shape) * dtype_size(chunk->type);
        size_t skipped = chunk->count - (data->chunk_ends[place] - row);
        size_t count = smaller(data->chunk_ends[place], end) - row;
        const char *values = (const char *)chunk->values + skipped * row_bytes;
        if (add_span(buffer, values, chunk->type, count) < 0)
            return -1;
        if (feed->block_count > 1)
            read_ahead(values, count * row_bytes);
        row += count;
    }
    return 0;
}

/*
 * By the golden ratio, so that any run of rows, such as one class's, is dealt evenly. Each shard
 * counts from its own first, as it does for the worker that has it.
 */
static uint16_t lot_of(const struct feed *feed, uint64_t row)
{
    size_t shard = feed->shard_count ? place_of_row(feed->shard_ends, feed->shard_count, row) : 0;
    row -= shard ? feed->shard_ends[shard - 1] : 0;
    return (uint16_t)((row + 1) * 0x9e3779b97f4a7c15 >> 48);
}

static struct answer answer_in(const struct feed *feed, size_t place, uint64_t row)
{
    const struct dataset *data = &feed->data;
    const struct placed_chunk *at = &data->chunks[place];
    size_t within = at->chunk.count - (data->chunk_ends[place] - row);
    struct answer answer = {-1, NULL};
    if (at->chunk.labels)
        answer.label =
            feed->columns[data->reader.class_map[at->class_base + at->chunk.labels[within]]];
    if (at->chunk.targets)
        answer.targets = at->chunk.targets + within * feed->model->targets.count;
    return answer;
}

struct answer feed_answer(const struct feed *feed, uint64_t row)
{
    return answer_in(feed, place_of_row(feed->data.chunk_ends, feed->data.chunk_count, row), row);
}

/* Describes the rows from `row` to `end`, all but their places in the block. */
static void add_examples(const struct feed *feed, struct block_buffer *buffer, uint64_t row,
                         uint64_t end)
{
    const struct dataset *data = &feed->data;
    const struct scaling *scaling = &feed->model->targets;
    size_t context = feed->features ? 0 : model_context(feed->model);
    size_t place = place_of_row(data->chunk_ends, data->chunk_count, row);
    size_t item = place_of_row(data->item_ends, data->item_count, row);
    for (; row < end; row++) {
        place += row == data->chunk_ends[place];
        struct answer answer = answer_in(feed, place, row);
        struct example example = {.label = answer.label};
        if (context) {
            item += row == data->item_ends[item];
            example.before = smaller(context, row - item_start(data, item));
            example.after = smaller(context, data->item_ends[item] - 1 - row);
        }
        if (answer.targets)
            scaling_apply(scaling, buffer->targets + buffer->block.count * scaling->count,
                          answer.targets);
        buffer->lots[buffer->block.count] = lot_of(feed, row);
        buffer->examples[buffer->block.count++] = example;
    }
}

static int add_run(const struct feed *feed, struct block_buffer *buffer, uint64_t first,
                   uint64_t count)
{
    if (count == 0)
        return 0;
    struct example *examples = buffer->examples + buffer->block.count;
    add_examples(feed, buffer, first, first + count);
    size_t row = buffered_rows(buffer) + examples[0].before;
    for (size_t i = 0; i < count; i++)
        examples[i].row = (uint32_t)(row + i);
    return add_spans(feed, buffer, first - examples[0].before,
                     first + count + examples[count - 1].after);
}

/* An epoch deals its rows from the stripes in turn: how many of the first `dealt` a stripe gave. */
static uint64_t dealt_from(const struct feed *feed, size_t stripe, uint64_t dealt)
{
    return (dealt + feed->stripes - 1 - stripe) / feed->stripes;
}

/* Puts one span of cells in the place of the block's own. */
static int encode(const struct feed *feed, struct block_buffer *buffer)
{
    const struct encoder *encoder = &feed->model->encoder;
    size_t rows = buffered_rows(buffer), width = shape_size(&feed->model->schema.shape);
    if (RESERVE(buffer->cells, buffer->cell_capacity, rows * encoder->field_count) < 0)
        return -1;
    for (const struct span *span = buffer->spans; span < buffer->spans + buffer->block.span_count;
         span++)
        encoder_run(encoder, buffer->cells + span->first * encoder->field_count, span->values,
                    span->type, width, span->count);
    buffer->spans[0] = (struct span){buffer->cells, DTYPE_F32, 0, rows};
    buffer->block.span_count = 1;
    return 0;
}

static int deal_rows(const struct feed *feed, struct block_buffer *buffer, uint64_t begin,
                     uint64_t end, uint64_t key)
{
    for (uint64_t stripe = 0, top = 0; stripe < feed->stripes && top < feed->rows; stripe++) {
        uint64_t length = dealt_from(feed, stripe, feed->rows);
        uint64_t turn = feed->stripes > 1 ? random_bits(key, stripe) % length : 0;
        uint64_t first = (turn + dealt_from(feed, stripe, begin)) % length;
        uint64_t count = dealt_from(feed, stripe, end) - dealt_from(feed, stripe, begin);
        uint64_t before_wrap = smaller(count, length - first);
        if (add_run(feed, buffer, top + first, before_wrap) < 0 ||
            add_run(feed, buffer, top, count - before_wrap) < 0)
            return -1;
        top += length;
    }
    return 0;
}

/* Takes the items that begin between the two, once all lie end to end in the epoch's order. */
static int deal_items(const struct feed *feed, struct block_buffer *buffer, uint64_t begin,
                      uint64_t end, uint64_t key)
{
    struct block *block = &buffer->block;
    for (uint64_t place = 0, row = 0; row < end; place++) {
        size_t number = feed->shuffled ? shuffled(key, place, feed->data.item_count) : place;
        struct item item = feed->items[number];
        item.first = block->count;
        if (row >= begin && item.answers) {
            if (RESERVE(buffer->items, buffer->item_capacity, block->item_count + 1) < 0 ||
                add_run(feed, buffer, item_start(&feed->data, number), item.length) < 0)
                return -1;
            buffer->items[block->item_count++] = item;
            buffer->lots[item.first] = lot_of(feed, number);
        }
        row += item.length;
    }
    block->items = buffer->items;
    return 0;
}

int feed_pack(const struct feed *feed, struct block_buffer *buffer, size_t block, uint64_t key)
{
    uint64_t begin = block * feed->block_rows, end = smaller(begin + feed->block_rows, feed->rows);
    size_t target_count = feed->model->targets.count;
    size_t room = end - begin + (feed->items ? MOST_ITEM_ROWS : 0);
    buffer->block = (struct block){.planned_rows = end - begin};
    if (RESERVE(buffer->examples, buffer->example_capacity, room) < 0 ||
        RESERVE(buffer->lots, buffer->lot_capacity, room) < 0 ||
        RESERVE(buffer->targets, buffer->target_capacity, room * target_count) < 0 ||
        (feed->items ? deal_items : deal_rows)(feed, buffer, begin, end, key) < 0)
        return -1;
    buffer->block.spans = buffer->spans;
    buffer->block.examples = buffer->examples;
    buffer->block.targets = target_count ? buffer->targets : NULL;
    buffer->block.lots = buffer->lots;
    return feed->model->encoder.field_count ? encode(feed, buffer) : 0;
}

void block_buffer_free(struct block_buffer *buffer)
{
    free(buffer->spans);
    free(buffer->examples);
    free(buffer->targets);
    free(buffer->lots);
    free(buffer->cells);
    free(buffer->items);
    *buffer = (struct block_buffer){0};
}
