#include "train/items.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NAMED = 10, MOST_LATTICE = 1 << 26 };

static const char CUT_IT[] = "cut it up, as nn-prep audio --segments does";

/* An item's name, or else its number. Only a message needs one, so it is searched for. */
static struct short_text name_of(const struct dataset *data, size_t item)
{
    uint64_t row = item_start(data, item);
    size_t place = place_of_row(data->chunk_ends, data->chunk_count, row);
    const struct chunk *chunk = &data->chunks[place].chunk;
    const char *name = chunk->names;
    uint64_t chunk_start = data->chunk_ends[place] - chunk->count;
    for (size_t before = item; name && before > 0 && item_start(data, before - 1) >= chunk_start;
         before--)
        name += strlen(name) + 1;
    struct short_text text;
    if (name && *name)
        snprintf(text.text, sizeof text.text, "'%.60s'", name);
    else
        snprintf(text.text, sizeof text.text, "item %zu", item + 1);
    return text;
}

/* CTC needs a row for each unit, and one more for the blank that parts two alike. */
static struct item transcript_item(const struct feed *feed, uint64_t first, uint32_t length)
{
    int32_t blank = names_find(&feed->model->classes, BLANK_CLASS), last = blank;
    uint32_t units = 0, rows = 0;
    for (int32_t unit; units < length && (unit = feed_answer(feed, first + units).label) != blank;
         last = unit) {
        if (unit < 0)
            return (struct item){.length = length};
        units++;
        rows += 1 + (unit == last);
    }
    size_t stride = model_output(feed->model)->frames_a_row;
    return (struct item){0, length, larger(units, 1), (larger(rows, 1) - 1) * stride + 1};
}

static bool has_one_answer(const struct feed *feed, uint64_t first, uint32_t length)
{
    struct answer answer = feed_answer(feed, first);
    size_t size = feed->model->targets.count * sizeof(double);
    for (uint64_t row = first + 1; row < first + length; row++) {
        struct answer other = feed_answer(feed, row);
        if (other.label != answer.label ||
            (size && memcmp(other.targets, answer.targets, size) != 0))
            return false;
    }
    return true;
}

static int describe(struct feed *feed, size_t number)
{
    uint64_t first = item_start(&feed->data, number), length = feed->data.item_ends[number] - first;
    struct item *item = &feed->items[number];
    if (length > MOST_ITEM_ROWS)
        return failure("has %" PRIu64
                       " rows, past the limit of %d for an item that is trained on; %s",
                       length, MOST_ITEM_ROWS, CUT_IT);
    *item = (struct item){0, length, length, 1};
    if (schema_has_transcripts(&feed->model->schema)) {
        *item = transcript_item(feed, first, length);
    } else if (model_output(feed->model)->frames_a_row == WHOLE_ITEM) {
        if (!has_one_answer(feed, first, length))
            return failure("has rows with different answers, but timepool leaves one an item");
        int32_t label = feed_answer(feed, first).label;
        item->answers = label >= 0 || feed->model->targets.count;
        if (label >= 0)
            feed->class_rows[label] -=
                (double)length - 1; /* so that classes weigh by their items */
    }
    return 0;
}

int items_list(struct feed *feed)
{
    const struct dataset *data = &feed->data;
    size_t too_short = 0, usable = 0;
    if (data->item_count > UINT32_MAX / 2)
        return failure("%s: is past the limit of %u items", data->reader.name, UINT32_MAX / 2);
    if (!(feed->items = allocate(data->item_count, sizeof *feed->items)))
        return -1;
    for (size_t number = 0; number < data->item_count; number++) {
        struct item *item = &feed->items[number];
        if (describe(feed, number) < 0)
            return failure_in("%s: %s", data->reader.name, name_of(data, number).text);
        feed->unknown_class_items += item->answers == 0;
        if (item->length < item->shortest) {
            item->answers = 0;
            if (++too_short <= MOST_NAMED)
                warning("%s: %s is left out: it has %" PRIu32
                        " frames, but its transcript needs %" PRIu32,
                        data->reader.name, name_of(data, number).text, item->length,
                        item->shortest);
        }
        usable += item->answers > 0;
    }
    if (too_short && !usable)
        return failure("%s: every item is too short for its transcript; use smaller strides",
                       data->reader.name);
    if (too_short)
        warning("%s: left out %zu of %zu items as too short for their transcripts; smaller strides "
                "would keep more",
                data->reader.name, too_short, data->item_count);
    return 0;
}

/*
 * A block may be one item over its share of the rows, and a step one over its share of the block.
 */
int items_make_room(const struct feed *feed, size_t batch, struct backend_setup *setup)
{
    bool transcripts = schema_has_transcripts(&setup->model->schema);
    for (size_t number = 0; feed->items && number < feed->data.item_count; number++) {
        struct item item = feed->items[number];
        if (item.answers == 0)
            continue;
        size_t rows = longest_length(setup->augmentation, batch + 2 * (size_t)item.length);
        setup->overrun = larger(setup->overrun, rows - batch);
        if (!setup->shortest_item || item.length < setup->shortest_item)
            setup->shortest_item = item.length;
        if (!transcripts)
            continue;
        setup->most_units = larger(setup->most_units, item.answers);
        rows = divide_up(longest_length(setup->augmentation, item.length),
                         model_output(setup->model)->frames_a_row);
        setup->largest_lattice = larger(setup->largest_lattice, ctc_lattice(rows, item.answers));
        if (setup->largest_lattice > MOST_LATTICE)
            return failure("%s: %s: %zu rows by %" PRIu32 " units are too many for ctc; %s",
                           feed->data.reader.name, name_of(&feed->data, number).text, rows,
                           item.answers, CUT_IT);
    }
    return 0;
}
