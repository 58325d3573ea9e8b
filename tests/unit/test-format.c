/* Properties of the stream format, on data sets drawn from fixed seeds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "tensor/dataset.h"
#include "tensor/writer.h"

enum { SEEDS = 300, SMALL_SEEDS = 8, TEXT_SIZE = 12, CLASS_COUNT = 9 };

struct dice {
    uint64_t seed, count;
};

static size_t below(struct dice *dice, size_t limit)
{
    return random_bits(dice->seed, dice->count++) % limit;
}

/* Of the characters that a format is likeliest to trip on. */
static void draw_text(struct dice *dice, char *text)
{
    static const char alphabet[] = "an=\\\n\t \"\xc3\xa9";
    size_t length = below(dice, TEXT_SIZE);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[below(dice, sizeof alphabet - 1)];
    text[length] = '\0';
}

/* What is known of a row beside its values and targets. */
struct fact {
    bool ends;
    int32_t label;
    char name[TEXT_SIZE]; /* where it begins an item */
};

struct sample {
    struct dice dice;
    struct schema schema;
    struct names classes;
    size_t rows, row_bytes;
    char *values;
    double *targets;
    struct fact *facts;
};

static void draw_schema(struct sample *sample)
{
    struct dice *dice = &sample->dice;
    struct schema *schema = &sample->schema;
    schema->type = below(dice, DTYPE_COUNT);
    schema->shape.rank = 1 + below(dice, MOST_AXES - 1);
    schema->sequences = below(dice, 2);
    schema->answers = below(dice, ANSWERS_TARGETS + 1);
    schema->target_count = schema->answers == ANSWERS_TARGETS ? 1 + below(dice, 3) : 0;

    char text[TEXT_SIZE];
    draw_text(dice, text);
    meta_set(&schema->settings, "feature.text", "%s", text);
    while (sample->classes.count < CLASS_COUNT) {
        draw_text(dice, text);
        if (schema->answers == ANSWERS_NUMBERS)
            snprintf(text, sizeof text, "%d", (int)sample->classes.count);
        assert_true(names_add(&sample->classes, text) >= 0);
    }
}

/* Values are random bits, so that NaNs, subnormals and negative zeros must survive too. */
static void *draw_bytes(struct dice *dice, size_t size)
{
    uint64_t *words = allocate(divide_up(size, sizeof *words), sizeof *words);
    for (size_t i = 0; i * sizeof *words < size; i++)
        words[i] = random_bits(dice->seed, dice->count++);
    return words;
}

static struct sample draw_sample(uint64_t seed, size_t most_axis, size_t most_rows)
{
    struct sample sample = {.dice.seed = seed};
    struct dice *dice = &sample.dice;
    struct schema *schema = &sample.schema;
    draw_schema(&sample);
    for (size_t i = 0; i < schema->shape.rank; i++)
        schema->shape.axis[i] = 1 + below(dice, most_axis);
    sample.rows = below(dice, most_rows + 1);
    sample.row_bytes = shape_size(&schema->shape) * dtype_size(schema->type);
    sample.values = draw_bytes(dice, sample.rows * sample.row_bytes);
    sample.targets = draw_bytes(dice, sample.rows * schema->target_count * sizeof(double));
    sample.facts = allocate(sample.rows, sizeof *sample.facts);

    size_t item_rows = schema->sequences ? 1 + below(dice, most_rows) : 1, naming = below(dice, 3);
    for (size_t row = 0; row < sample.rows; row++) {
        struct fact *fact = &sample.facts[row];
        fact->ends = below(dice, item_rows) == 0 || row + 1 == sample.rows;
        fact->label = (int32_t)below(dice, CLASS_COUNT);
        if ((row == 0 || fact[-1].ends) && below(dice, 2) < naming)
            draw_text(dice, fact->name);
    }
    return sample;
}

static void sample_free(struct sample *sample)
{
    schema_free(&sample->schema);
    names_free(&sample->classes);
    free(sample->values);
    free(sample->targets);
    free(sample->facts);
}

/* A run of any length that the writer's contract allows. */
static struct row_range draw_range(struct sample *sample, size_t first, int32_t *labels)
{
    const struct fact *facts = sample->facts + first;
    size_t most = 1 + below(&sample->dice, sample->rows - first), count = 1;
    while (count < most && (sample->schema.sequences ? !facts[count - 1].ends
                                                     : !*facts[0].name && !*facts[count].name))
        count++;
    for (size_t i = 0; i < count; i++)
        labels[i] = facts[i].label;
    return (struct row_range){count,
                              sample->schema.type,
                              sample->values + first * sample->row_bytes,
                              labels,
                              sample->targets + first * sample->schema.target_count,
                              facts->name,
                              .ends = facts[count - 1].ends};
}

static struct buffer write_sample(struct sample *sample, bool flushing)
{
    struct buffer bytes = {0};
    struct output output = {open_memstream(&bytes.bytes, &bytes.size), .name = "memory"};
    struct writer writer;
    int32_t *labels = allocate(sample->rows, sizeof *labels);
    assert_int_equal(writer_open(&writer, &output, &sample->schema, &sample->classes, NULL), 0);
    for (struct row_range range; writer.rows < sample->rows;) {
        range = draw_range(sample, writer.rows, labels);
        assert_int_equal(writer_add(&writer, &range), 0);
        if (flushing && below(&sample->dice, 4) == 0)
            assert_int_equal(writer_flush(&writer), 0);
    }
    assert_int_equal(output_finish(&output, writer_finish(&writer, 0)), 0);
    free(labels);
    return bytes;
}

struct file {
    int descriptor;
    char path[32];
};

/* A pipe that holds all of the bytes at once, where one can; otherwise a file that is mapped. */
static struct file file_of(struct buffer bytes, bool piped)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    piped = piped && fcntl(ends[1], F_SETPIPE_SZ, (int)bytes.size + 1) > 0;
    struct file file = {.descriptor = piped ? dup(ends[0]) : memfd_create("stream", 0)};
    assert_int_equal(write(piped ? ends[1] : file.descriptor, bytes.bytes, bytes.size), bytes.size);
    close(ends[0]);
    close(ends[1]);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

static void expect_run(const struct sample *sample, const struct reader *reader,
                       const struct row_range *range, size_t first)
{
    size_t targets = sample->schema.target_count;
    assert_true(range->count > 0 && first + range->count <= sample->rows);
    assert_int_equal(range->type, sample->schema.type);
    assert_memory_equal(range->values, sample->values + first * sample->row_bytes,
                        range->count * sample->row_bytes);
    if (targets)
        assert_memory_equal(range->targets, sample->targets + first * targets,
                            range->count * targets * sizeof(double));
    assert_int_equal(range->begins, first == 0 || sample->facts[first - 1].ends);
    for (size_t i = 0; i < range->count; i++) {
        const struct fact *fact = &sample->facts[first + i];
        assert_int_equal(fact->ends,
                         !sample->schema.sequences || (range->ends && i + 1 == range->count));
        assert_string_equal(fact->name, i == 0 && range->name ? range->name : "");
        if (schema_has_labels(&sample->schema))
            assert_string_equal(reader->classes.name[range->labels[i]],
                                sample->classes.name[fact->label]);
    }
}

static void expect_copies(const struct sample *sample, struct buffer bytes, size_t copies,
                          bool piped, enum source_mode mode)
{
    struct file file = file_of(bytes, piped);
    struct reader reader;
    char *path = file.path;
    assert_int_equal(reader_open(&reader, &path, 1, mode), 0);
    assert_int_equal(schema_match_rows(&reader.schema, &sample->schema, "the sample"), 0);
    assert_int_equal(schema_match_answers(&reader.schema, &sample->schema, "the sample"), 0);
    struct row_range range;
    for (size_t copy = 0; copy < copies; copy++) {
        for (size_t row = 0; row < sample->rows; row += range.count) {
            assert_int_equal(reader_next(&reader, &range), 1);
            expect_run(sample, &reader, &range, row);
        }
    }
    assert_int_equal(reader_next(&reader, &range), 0);
    assert_int_equal(reader.streams, copies);
    reader_close(&reader);
    close(file.descriptor);
}

static struct sample draw_any_size(uint64_t seed)
{
    return seed % 10 ? draw_sample(seed, 6, 200) : draw_sample(seed, 30, 1500);
}

static void what_is_written_is_read_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample sample = draw_any_size(seed);
        struct buffer bytes = write_sample(&sample, seed % 3 == 0);
        expect_copies(&sample, bytes, 1, false, SOURCE_ONCE);
        expect_copies(&sample, bytes, 1, true, seed % 2 ? SOURCE_ONCE : SOURCE_WHOLE);
        buffer_free(&bytes);
        sample_free(&sample);
    }
}

static void bytes_do_not_depend_on_how_rows_were_handed_over(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample sample = draw_any_size(seed);
        struct buffer first = write_sample(&sample, false), second = write_sample(&sample, false);
        assert_int_equal(first.size, second.size);
        assert_memory_equal(first.bytes, second.bytes, first.size);
        buffer_free(&first);
        buffer_free(&second);
        sample_free(&sample);
    }
}

static void streams_end_to_end_are_one_data_set(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample sample = draw_sample(seed, 4, 50);
        struct buffer all = {0};
        size_t copies = 2 + seed % 3;
        for (size_t i = 0; i < copies; i++) {
            struct buffer one = write_sample(&sample, true);
            assert_int_equal(buffer_append(&all, one.bytes, one.size), 0);
            buffer_free(&one);
        }
        expect_copies(&sample, all, copies, seed % 2, SOURCE_ONCE);
        buffer_free(&all);
        sample_free(&sample);
    }
}

static void expect_refusal(struct buffer bytes, bool piped, const char *cause)
{
    struct file file = file_of(bytes, piped);
    struct reader reader;
    struct row_range range;
    char *path = file.path;
    int found = reader_open(&reader, &path, 1, SOURCE_ONCE);
    while (found >= 0 && (found = reader_next(&reader, &range)) > 0)
        continue;
    assert_int_equal(found, -1);
    if (!strstr(error_message(), cause))
        fail_msg("\"%s\" does not say \"%s\"", error_message(), cause);
    reader_close(&reader);
    close(file.descriptor);
}

static void a_cut_at_any_byte_is_refused_even_with_a_whole_stream_after_it(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SMALL_SEEDS; seed++) {
        struct sample sample = draw_sample(seed, 2, 6);
        struct buffer whole = write_sample(&sample, true), cut = {0};
        expect_refusal((struct buffer){.bytes = whole.bytes}, seed % 2, "empty");
        for (size_t size = 1; size < whole.size; size++) {
            cut.size = 0;
            assert_int_equal(buffer_append(&cut, whole.bytes, size), 0);
            expect_refusal(cut, seed % 2, "cut short");
            assert_int_equal(buffer_append(&cut, whole.bytes, whole.size), 0);
            expect_refusal(cut, seed % 2, size < 4 ? "not an nnpipe" : "cut short");
        }
        buffer_free(&whole);
        buffer_free(&cut);
        sample_free(&sample);
    }
}

static void any_flipped_bit_is_refused(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SMALL_SEEDS; seed++) {
        struct sample sample = draw_sample(seed, 2, 6);
        struct buffer bytes = write_sample(&sample, true);
        unsigned char *raw = (unsigned char *)bytes.bytes;
        for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
            raw[bit / 8] ^= 1u << bit % 8;
            expect_refusal(bytes, seed % 2, "damaged");
            raw[bit / 8] ^= 1u << bit % 8;
        }
        buffer_free(&bytes);
        sample_free(&sample);
    }
}

/* Indexes one typed row, as a trainer does. `cause` is NULL where that must succeed. */
static void index_typed_row(double value, int32_t label, double target, enum answers answers,
                            const char *cause)
{
    struct schema schema = {DTYPE_F64, vector_of(1), .typed = true, .answers = answers,
                            .target_count = answers == ANSWERS_TARGETS};
    struct buffer bytes = {0};
    struct output output = {open_memstream(&bytes.bytes, &bytes.size), .name = "memory"};
    struct writer writer;
    struct row_range range = {1, DTYPE_F64, &value, &label, .targets = &target};
    assert_int_equal(writer_open(&writer, &output, &schema, NULL, NULL), 0);
    assert_int_equal(output_finish(&output, writer_finish(&writer, writer_add(&writer, &range))),
                     0);

    struct file file = file_of(bytes, false);
    struct dataset dataset;
    char *path = file.path;
    assert_int_equal(dataset_open(&dataset, &path, 1), 0);
    assert_int_equal(dataset_index(&dataset), cause ? -1 : 0);
    assert_true(!cause || strstr(error_message(), cause));
    dataset_close(&dataset);
    close(file.descriptor);
    buffer_free(&bytes);
}

static void typed_rows_to_train_on_may_have_gaps_but_need_their_answers(void **state)
{
    (void)state;
    index_typed_row(NAN, 0, 0, ANSWERS_NUMBERS, NULL);
    index_typed_row(INFINITY, 0, 0, ANSWERS_NUMBERS, "row 1: value 1 is infinite");
    index_typed_row(1, NO_LABEL, 0, ANSWERS_NUMBERS, "row 1 has no label");
    index_typed_row(1, 0, NAN, ANSWERS_TARGETS, "row 1 has no target");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read_back),
        cmocka_unit_test(bytes_do_not_depend_on_how_rows_were_handed_over),
        cmocka_unit_test(streams_end_to_end_are_one_data_set),
        cmocka_unit_test(a_cut_at_any_byte_is_refused_even_with_a_whole_stream_after_it),
        cmocka_unit_test(any_flipped_bit_is_refused),
        cmocka_unit_test(typed_rows_to_train_on_may_have_gaps_but_need_their_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
