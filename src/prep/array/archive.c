/*
 * An entry is a key and a space; then "\0B" and a binary object, or else text. A binary integer is
 * its size in one byte, then its value. Kaldi writes in the host's order, which is little-endian.
 */
#include "prep/array/archive.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "tensor/schema.h"

enum { INTEGER_BYTES = 1 + sizeof(int32_t), QUARTILE_POINTS = 4 };

/* What precedes the data of every compressed matrix. */
struct compression {
    float least, range;
    int32_t rows, columns;
};

int archive_open(struct archive *archive, const char *path)
{
    *archive = (struct archive){0};
    return input_open(&archive->input, path, INPUT_ONCE);
}

void archive_close(struct archive *archive)
{
    input_close(&archive->input);
    buffer_free(&archive->raw);
    free(archive->values);
}

/* Up to a blank, which is left unread. */
static int read_word(struct input *input, char *word, size_t size)
{
    size_t length = 0;
    for (int byte; (byte = input_peek(input)) != EOF && !isspace(byte); input_byte(input)) {
        if (length + 1 == size || iscntrl(byte))
            return failure("is not a Kaldi archive, or is damaged");
        word[length++] = (char)byte;
    }
    word[length] = '\0';
    return input->failed ? -1 : 0;
}

/* 1, or 0 at the end. */
static int read_key(struct archive *archive, bool *binary)
{
    struct input *input = &archive->input;
    while (isspace(input_peek(input)))
        input_byte(input);
    if (input_peek(input) == EOF)
        return input->failed ? -1 : 0;
    if (read_word(input, archive->key, sizeof archive->key) < 0)
        return -1;
    if (input_peek(input) == ' ')
        input_byte(input);
    archive->rows = archive->columns = 0;
    *binary = input_peek(input) == '\0';
    if (*binary && (input_byte(input), input_byte(input)) != 'B')
        return failure("is not a Kaldi archive, or is damaged");
    return 1;
}

static int parse_integer(const char *bytes, int32_t *value)
{
    memcpy(value, bytes + 1, sizeof *value);
    return bytes[0] == sizeof *value ? 0 : failure("damaged, or not what was expected here");
}

static int read_integer(struct input *input, int32_t *value)
{
    char bytes[INTEGER_BYTES];
    return input_read(input, bytes, sizeof bytes) < 0 ? -1 : parse_integer(bytes, value);
}

/* Reads the data first, so that a false size runs out of file and not out of memory. */
static int read_data(struct archive *archive, int32_t rows, int32_t columns, size_t value_bytes,
                     size_t column_bytes)
{
    if (rows < 0 || columns < 0 || columns > MOST_ROW_VALUES)
        return failure("claims %d rows of %d values", rows, columns);
    archive->rows = columns ? (size_t)rows : 0;
    archive->columns = (size_t)columns;
    size_t count = archive->rows * archive->columns;
    if (input_fill(&archive->input, &archive->raw,
                   count * value_bytes + archive->columns * column_bytes) < 0)
        return -1;
    return RESERVE(archive->values, archive->capacity, count);
}

static int read_plain(struct archive *archive, enum dtype type, bool is_vector)
{
    int32_t rows = 1, columns;
    if ((!is_vector && read_integer(&archive->input, &rows) < 0) ||
        read_integer(&archive->input, &columns) < 0 ||
        read_data(archive, rows, columns, dtype_size(type), 0) < 0)
        return -1;
    values_to_doubles(archive->values, archive->raw.bytes, type, archive->rows * archive->columns);
    return 0;
}

/* Each value is a step of one or two bytes, evenly through the matrix's range. */
static int read_steps(struct archive *archive, size_t bytes)
{
    struct compression header;
    if (input_read(&archive->input, &header, sizeof header) < 0 ||
        read_data(archive, header.rows, header.columns, bytes, 0) < 0)
        return -1;
    const void *steps = archive->raw.bytes;
    double step = header.range / (bytes == 1 ? 255.0 : 65535.0);
    for (size_t i = 0; i < archive->rows * archive->columns; i++)
        archive->values[i] = header.least + step * (bytes == 1 ? ((const uint8_t *)steps)[i]
                                                               : ((const uint16_t *)steps)[i]);
    return 0;
}

/* Column by column: a byte is a place on three lines that join the ends and the outer quartiles. */
static int read_quartiles(struct archive *archive)
{
    static const double codes[QUARTILE_POINTS] = {0, 64, 192, 255};
    struct compression header;
    if (input_read(&archive->input, &header, sizeof header) < 0 ||
        read_data(archive, header.rows, header.columns, 1, QUARTILE_POINTS * sizeof(uint16_t)) < 0)
        return -1;
    const uint16_t *points = (const void *)archive->raw.bytes;
    const uint8_t *code = (const void *)(points + QUARTILE_POINTS * archive->columns);
    for (size_t column = 0; column < archive->columns; column++, points += QUARTILE_POINTS) {
        for (size_t row = 0; row < archive->rows; row++, code++) {
            size_t line = (*code > codes[1]) + (*code > codes[2]);
            double share = (*code - codes[line]) / (codes[line + 1] - codes[line]);
            double steps = points[line] + share * (points[line + 1] - points[line]);
            archive->values[row * archive->columns + column] =
                header.least + header.range / 65535.0 * steps;
        }
    }
    return 0;
}

static int read_binary_matrix(struct archive *archive)
{
    char token[8];
    if (input_peek(&archive->input) == sizeof(int32_t))
        return failure("holds labels, not features");
    if (read_word(&archive->input, token, sizeof token) < 0)
        return -1;
    if (input_byte(&archive->input) == EOF)
        return failure("cut short");
    if (strcmp(token, "CM") == 0)
        return read_quartiles(archive);
    if (strcmp(token, "CM2") == 0 || strcmp(token, "CM3") == 0)
        return read_steps(archive, token[2] == '2' ? 2 : 1);
    if (strlen(token) == 2 && strchr("FD", token[0]) && strchr("MV", token[1]))
        return read_plain(archive, token[0] == 'F' ? DTYPE_F32 : DTYPE_F64, token[1] == 'V');
    return failure("holds '%s', not a matrix", token);
}

/* Adds a line's numbers after the `*count` that are there. */
static int parse_numbers(struct archive *archive, char *line, size_t *count)
{
    for (const char *word; (word = strtok_r(NULL, " \t", &line)); ++*count) {
        if (RESERVE(archive->values, archive->capacity, *count + 1) < 0)
            return -1;
        if (!parse_real(word, &archive->values[*count]))
            return failure("'%.40s' is not a finite number", word);
    }
    return 0;
}

static int read_text_matrix(struct archive *archive)
{
    char *line;
    int found = input_line(&archive->input, &line);
    if (found > 0 && *(line = trim(line)) != '[')
        return failure("has no matrix; if this is a .scp file, use: copy-feats scp:FILE ark:-");
    for (size_t count = 0, skip = 1; found > 0;
         found = input_line(&archive->input, &line), skip = 0) {
        char *close = strchr(line, ']');
        if (close && *trim(close + 1))
            return failure("has more on the line after its ']'");
        if (close)
            *close = '\0';
        size_t before = count;
        if (parse_numbers(archive, line + skip, &count) < 0)
            return -1;
        if (count > before && archive->rows++ == 0)
            archive->columns = count;
        if (count != archive->rows * archive->columns)
            return failure("row %zu has %zu values, but the first has %zu", archive->rows,
                           count - before, archive->columns);
        if (close)
            return 0;
    }
    return found < 0 ? -1 : failure("cut short");
}

int archive_next_matrix(struct archive *archive)
{
    bool binary;
    int found = read_key(archive, &binary);
    if (found > 0 && (binary ? read_binary_matrix(archive) : read_text_matrix(archive)) < 0)
        return failure_in("%s", archive->key);
    return found;
}

static int read_binary_labels(struct archive *archive)
{
    int32_t count, label;
    if (isalpha(input_peek(&archive->input)))
        return failure("holds a matrix, not labels");
    if (read_integer(&archive->input, &count) < 0 ||
        read_data(archive, count, 1, INTEGER_BYTES, 0) < 0)
        return -1;
    for (size_t i = 0; i < archive->rows; i++) {
        if (parse_integer(archive->raw.bytes + i * INTEGER_BYTES, &label) < 0)
            return -1;
        archive->values[i] = label;
    }
    return 0;
}

static int read_text_labels(struct archive *archive)
{
    char *line;
    int found = input_line(&archive->input, &line);
    archive->columns = 1;
    return found <= 0 ? found : parse_numbers(archive, line, &archive->rows);
}

int archive_next_labels(struct archive *archive)
{
    bool binary;
    int found = read_key(archive, &binary);
    if (found > 0 && (binary ? read_binary_labels(archive) : read_text_labels(archive)) < 0)
        return failure_in("%s", archive->key);
    return found;
}
