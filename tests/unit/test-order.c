/* The order of the rows: shuffles, blocks under a memory budget, and what validation decides. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/random.h"
#include "kernels/network/input-transform.h"
#include "model/graph.h"
#include "tensor/writer.h"
#include "train/feed.h"
#include "train/schedule.h"

static void a_shuffle_is_a_permutation(void **state)
{
    (void)state;
    for (uint32_t count = 1; count < 5000; count += 1 + count / 7) {
        bool *seen = test_calloc(count, sizeof *seen);
        for (uint32_t place = 0; place < count; place++) {
            uint32_t to = shuffled(count, place, count);
            assert_true(to < count && !seen[to]);
            seen[to] = true;
        }
        test_free(seen);
    }
}

/* Chi-squared, of which tenth the first two rows of a batch come from. Its mean is about 99. */
static void neighbours_in_a_shuffle_are_independent(void **state)
{
    (void)state;
    enum { KEYS = 20000 };
    for (uint32_t count = 1000; count <= 1000000; count *= 10) {
        double cells[100] = {0}, squares = 0;
        for (uint32_t i = 0; i < KEYS; i++) {
            uint32_t key = (uint32_t)random_bits(1, i);
            cells[shuffled(key, 0, count) / (count / 10) * 10 +
                  shuffled(key, 1, count) / (count / 10)]++;
        }
        for (size_t i = 0; i < 100; i++)
            squares += pow(cells[i] - KEYS / 100.0, 2) / (KEYS / 100.0);
        assert_true(squares < 160);
    }
}

enum { ROWS = 300007, ITEM_ROWS = 37, CONTEXT = 2, CLASSES = 5, BATCH = 100 };

/* Each row holds its own number. The classes are sorted, and the file has several chunks. */
static void write_numbered_rows(const char *path, struct schema *schema)
{
    struct output output;
    struct writer writer;
    assert_int_equal(output_open(&output, path, OUTPUT_BINARY), 0);
    assert_int_equal(writer_open(&writer, &output, schema, NULL, NULL), 0);
    for (int32_t row = 0; row < ROWS; row++) {
        int32_t label = row * CLASSES / ROWS;
        bool ends = (row + 1) % ITEM_ROWS == 0 || row + 1 == ROWS;
        assert_int_equal(
            writer_add(&writer, &(struct row_range){1, DTYPE_I32, &row, &label, .ends = ends}), 0);
    }
    assert_int_equal(output_finish(&output, writer_finish(&writer, 0)), 0);
}

static void check_block(const struct block *block, uint8_t *visits)
{
    int32_t *numbers = test_malloc(2 * ROWS * sizeof *numbers);
    size_t of_class[CLASSES] = {0};
    for (const struct span *span = block->spans; span < block->spans + block->span_count; span++)
        memcpy(numbers + span->first, span->values, span->count * sizeof *numbers);
    for (const struct example *example = block->examples; example < block->examples + block->count;
         example++) {
        int32_t row = numbers[example->row], first = row - row % ITEM_ROWS;
        for (int32_t offset = -CONTEXT; offset <= CONTEXT; offset++)
            if (numbers[neighbour(*example, offset)] !=
                clamped(row + offset, first, (int32_t)smaller(first + ITEM_ROWS, ROWS) - 1))
                fail_msg("row %d has the wrong neighbour at %d", row, offset);
        assert_int_equal(example->label, row * CLASSES / ROWS);
        visits[row]++;
        of_class[example->label]++;
    }
    for (size_t i = 0; block->count > 1000 && i < CLASSES; i++)
        assert_true(fabs((double)of_class[i] / (double)block->count - 1.0 / CLASSES) < 0.03);
    test_free(numbers);
}

static void blocks_hold_every_row_once_with_its_context(void **state)
{
    (void)state;
    char path[] = "/tmp/nnpipe-test.XXXXXX", *paths[] = {path};
    struct model model = {.schema = {DTYPE_I32, {1, {1}}, true, .answers = ANSWERS_NUMBERS}};
    for (size_t i = 0; i < CLASSES; i++)
        names_add(&model.classes, double_text((double)i).text);
    assert_int_equal(graph_parse(&model, (const char *[]){"splice:2 dense softmax"}, 1), 0);
    assert_int_equal(model_lay_out(&model), 0);
    close(mkstemp(path));
    write_numbered_rows(path, &model.schema);
    struct feed feed;
    assert_int_equal(feed_open(&feed, &model, paths, 1), 0);
    unlink(path);

    for (size_t memory = 100000; memory < 20000000; memory *= 7) {
        uint8_t *visits = test_calloc(ROWS, sizeof *visits);
        struct block_buffer buffer = {0};
        feed_plan(&feed, BATCH, memory, true);
        assert_int_equal(feed.block_rows % BATCH, 0);
        assert_true(feed.block_count == 1 || 2 * feed.block_rows * 16 <= memory);
        for (size_t block = 0; block < feed.block_count; block++) {
            assert_int_equal(feed_pack(&feed, &buffer, block, memory), 0);
            check_block(&buffer.block, visits);
        }
        for (size_t row = 0; row < ROWS; row++)
            assert_int_equal(visits[row], 1);
        block_buffer_free(&buffer);
        test_free(visits);
    }
    feed_close(&feed);
    model_free(&model);
}

static void newbob_halves_and_then_stops(void **state)
{
    (void)state;
    const struct {
        double loss, next_rate;
        bool kept, stopped;
    } epochs[] = {
        {0.9, 1, true, false},    {0.885, 1, true, false},     {0.95, 0.5, false, false},
        {0.8, 0.25, true, false}, {0.798, 0.125, true, false}, {0.7979, 0.0625, true, true},
    };
    struct settings settings = {.schedule = SCHEDULE_NEWBOB, .rate = 1};
    struct early_stopping early_stopping = {.best_loss = 1};
    for (size_t i = 0; i < COUNT_OF(epochs); i++) {
        assert_int_equal(schedule_note_loss(&settings, &early_stopping, epochs[i].loss),
                         epochs[i].kept);
        assert_true(schedule_rate(&settings, &early_stopping, i, 100) == epochs[i].next_rate);
        assert_int_equal(early_stopping.stopped, epochs[i].stopped);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shuffle_is_a_permutation),
        cmocka_unit_test(neighbours_in_a_shuffle_are_independent),
        cmocka_unit_test(blocks_hold_every_row_once_with_its_context),
        cmocka_unit_test(newbob_halves_and_then_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
