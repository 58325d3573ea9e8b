/*
 * Writes made-up data of any shape: noise around a pattern for each class, so that it can be
 * learnt. It serves where nn-prep's libraries and the real data sets are not to be had.
 */
#include <stdlib.h>

#include "base/random.h"
#include "cmd/tool.h"
#include "tensor/writer.h"

struct request {
    size_t rows, classes, item_rows, units, seed;
    double contrast;
    bool sorted;
};

/* Roughly normal, and far quicker than the real thing. */
static double lumpy(uint64_t key, uint64_t counter)
{
    uint64_t bits = random_bits(key, counter);
    return ((double)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff)) - 98302.5) /
           32768;
}

static int write_rows(struct writer *writer, const struct request *request, double *values)
{
    size_t width = shape_size(&writer->schema.shape), item_rows = larger(request->item_rows, 1);
    for (size_t row = 0; row < request->rows; row++) {
        size_t item = row / item_rows;
        int32_t label =
            (int32_t)(request->sorted ? item * item_rows * request->classes / request->rows
                                      : random_bits(request->seed, item) % request->classes);
        for (size_t i = 0; i < width; i++) {
            values[i] = lumpy(~request->seed, row * width + i) +
                        request->contrast * lumpy(0, label * width + i);
            if (writer->schema.type == DTYPE_U8)
                values[i] = (int)(128 + 40 * values[i] / (1 + request->contrast));
        }
        if (request->units) /* class 0 is the blank */
            label = row % item_rows < request->units
                        ? 1 + (int32_t)(random_bits(request->seed, row) % (request->classes - 1))
                        : 0;
        bool ends = (row + 1) % item_rows == 0 || row + 1 == request->rows;
        if (writer_add(writer, &(struct row_range){1, DTYPE_F64, values, &label, .ends = ends}) < 0)
            return -1;
    }
    return 0;
}

static int name_units(struct schema *schema, struct names *classes, size_t count)
{
    schema->answers = ANSWERS_CLASSES;
    for (size_t i = 0; i < count; i++)
        if (names_add(classes, i ? double_text((double)i).text : BLANK_CLASS) < 0)
            return -1;
    return count < 2 ? failure("--units needs two --classes")
                     : meta_set(&schema->settings, UNITS_KEY, "words");
}

int main(int argc, char **argv)
{
    struct request request = {.rows = 1000, .classes = 10, .seed = 1, .contrast = 0.1};
    int type = DTYPE_F32;
    const char *path = NULL;
    const struct option_entry options[] = {
        {"rows", "N", "(1000)", .whole = &request.rows, .most = 1e12},
        {"classes", "N", "(10)", .whole = &request.classes, .least = 1, .most = MOST_CLASSES},
        {"item-rows", "N", "make sequences of N rows", .whole = &request.item_rows, .most = 1e12},
        {"units", "N", "give each a transcript of N units, which is only noise",
         .whole = &request.units, .most = 1e12},
        {"contrast", "X", "the patterns' size over the noise's (0.1)", .real = &request.contrast,
         .most = 1e3},
        {"sorted", NULL, "put the rows in order of class", .flag = &request.sorted},
        {"dtype", DTYPE_CHOICES, "(f32)", .choice = &type},
        {"seed", "N", "of the noise (1)", .whole = &request.seed, .least = 1, .most = MOST_SEED},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        "sample", "SHAPE", "Write made-up data.", "sample --dtype u8 28x28x1 > images.nnt", options,
        1,        1};
    struct operands operands = tool_start(&command, argc, argv);
    struct schema schema = {type, .sequences = request.item_rows > 0, .answers = ANSWERS_NUMBERS};
    if (!shape_parse(operands.word[0], &schema.shape))
        return tool_finish(failure_as(STATUS_USAGE, "'%s' is not a shape", operands.word[0]));

    struct output output;
    struct writer writer = {0};
    struct names classes = {0};
    double *values = allocate(shape_size(&schema.shape), sizeof *values);
    int result = output_open(&output, path, OUTPUT_BINARY);
    if (result == 0 && request.units)
        result = name_units(&schema, &classes, request.classes);
    if (result == 0)
        result = values
                     ? writer_open(&writer, &output, &schema, request.units ? &classes : NULL, NULL)
                     : -1;
    if (result == 0)
        result = write_rows(&writer, &request, values);
    free(values);
    result = writer_finish(&writer, result);
    names_free(&classes);
    schema_free(&schema);
    return tool_finish(output_finish(&output, result));
}
