#include "lm/arpa.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"

enum { NUMBER_BYTES = 16, LINE_BYTES = MOST_ORDER * (MOST_WORD_BYTES + 1) + 2 * NUMBER_BYTES };
enum { DECIMALS = 7, BUFFER_BYTES = 1 << 17 };

/* By custom, the probability that is listed for <s>, which is never predicted. */
static const double never = 1e-99;

struct writer {
    gzFile file;
    const struct names *vocabulary;
    const struct counts *counts;
    struct rule rules[MOST_ORDER];
};

/* As "%.7f" would, which is several times slower than all the rest. Returns the end. */
static char *put_logarithm(char *at, double probability)
{
    char digits[NUMBER_BYTES];
    size_t count = 0;
    long units = lrint(fmax(-log10(probability), 0) * 1e7);
    if (units)
        *at++ = '-';
    for (; units || count <= DECIMALS; units /= 10)
        digits[count++] = (char)('0' + units % 10);
    while (count--) {
        *at++ = digits[count];
        if (count == DECIMALS)
            *at++ = '.';
    }
    return at;
}

static char *put_words(char *at, const struct writer *writer, size_t length, size_t place)
{
    uint32_t words[MOST_ORDER];
    for (size_t i = length; i >= 1; i--) {
        const struct gram *gram = &writer->counts->level[i].grams[place];
        words[i - 1] = gram->word;
        place = gram->context;
    }
    for (size_t i = 0; i < length; i++) {
        *at++ = i ? ' ' : '\t';
        at = stpcpy(at, writer->vocabulary->name[words[i]]);
    }
    return at;
}

static int put_gram(const struct writer *writer, size_t length, size_t place, double probability)
{
    char line[LINE_BYTES];
    char *at = put_logarithm(line, length == 1 && place == WORD_BEGIN ? never : probability);
    at = put_words(at, writer, length, place);
    const struct followers *followers = writer->counts->level[length].followers;
    if (followers && followers[place].total) {
        *at++ = '\t';
        at = put_logarithm(at, rule_spare(&writer->rules[length], &followers[place]) /
                                   followers[place].total);
    }
    *at++ = '\n';
    return gzwrite(writer->file, line, (unsigned)(at - line)) ? 0 : -1;
}

/* `below` holds the probabilities of the level below, and `probabilities` receives this one's. */
static int put_level(const struct writer *writer, size_t length, const double *below,
                     double *probabilities)
{
    const struct level *level = &writer->counts->level[length];
    /* Apart from the writing, so that these scattered reads overlap. */
    for (size_t i = 0; i < level->size; i++) {
        const struct gram *gram = &level->grams[i];
        struct evidence evidence = {gram->count, level[-1].followers[gram->context]};
        probabilities[i] = rule_apply(&writer->rules[length - 1], &evidence, below[gram->suffix]);
    }
    gzprintf(writer->file, "\n\\%zu-grams:\n", length);
    for (size_t i = 0; i < level->size; i++)
        if (put_gram(writer, length, i, probabilities[i]) < 0)
            return -1;
    return 0;
}

/* `room` is for two levels' probabilities, `stride` apart. zlib remembers a write that failed. */
static int put_model(const struct writer *writer, double *room, size_t stride)
{
    const struct counts *counts = writer->counts;
    gzbuffer(writer->file, BUFFER_BYTES);
    gzputs(writer->file, "\\data\\\n");
    for (size_t length = 1; length <= counts->order; length++)
        gzprintf(writer->file, "ngram %zu=%zu\n", length, counts->level[length].size);
    room[0] = 1.0 / (double)counts_outcomes(counts);
    for (size_t length = 1; length <= counts->order; length++)
        if (put_level(writer, length, room + (length - 1) % 2 * stride,
                      room + length % 2 * stride) < 0)
            return -1;
    return gzputs(writer->file, "\n\\end\\\n") < 0 ? -1 : 0;
}

int arpa_write(struct output *output, const struct names *vocabulary, const struct counts *counts,
               const struct smoothing *smoothing)
{
    size_t largest = 0;
    for (size_t length = 1; length <= counts->order; length++)
        largest = larger(largest, counts->level[length].size);
    double *room = allocate(2 * largest, sizeof *room);
    if (!room)
        return -1;

    struct writer writer = {.vocabulary = vocabulary, .counts = counts};
    smoothing_rules(smoothing, writer.rules);
    const char *extension = strrchr(output->name, '.');
    bool packed = extension && strcmp(extension, ".gz") == 0;
    writer.file = gzdopen(dup(fileno(output->stream)), packed ? "w" : "wT");
    int result = writer.file ? put_model(&writer, room, largest) : -1;
    if (gzclose(writer.file) != Z_OK || result < 0)
        result = failure_errno("%s", output->name);
    free(room);
    return result;
}
