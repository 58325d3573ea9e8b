/*
 * Praat's long and short text formats hold the same series of numbers, "strings" and <flags>. All
 * other words are there for people, as is the rest of a line after "!".
 */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "prep/audio/labels.h"

struct scanner {
    struct input *input;
    char *rest;         /* of the line */
    struct buffer text; /* the last string */
    double number;      /* the last number */
};

static int next_line(struct scanner *scanner)
{
    int found = input_line(scanner->input, &scanner->rest);
    return found ? found : failure("cut short");
}

/* A quote within it is doubled. Where it runs over several lines, they are joined by spaces. */
static int take_string(struct scanner *scanner)
{
    struct buffer *text = &scanner->text;
    text->size = 0;
    for (scanner->rest++;;) {
        size_t length = strcspn(scanner->rest, "\"");
        char *stop = scanner->rest + length;
        bool closed = stop[0] && stop[1] != '"';
        if (buffer_append(text, scanner->rest, length) < 0 || buffer_append(text,
                                                                            closed  ? ""
                                                                            : *stop ? "\""
                                                                                    : " ",
                                                                            1) < 0)
            return -1;
        if (*stop)
            scanner->rest = stop + (closed ? 1 : 2);
        else if (next_line(scanner) < 0)
            return -1;
        if (closed)
            return 0;
    }
}

enum token { NUMBER, STRING };

static int next_token(struct scanner *scanner)
{
    for (;;) {
        char *word = scanner->rest += strspn(scanner->rest, " \t=");
        if (*word == '"')
            return take_string(scanner) < 0 ? -1 : STRING;
        if (!*word || *word == '!') {
            if (next_line(scanner) < 0)
                return -1;
            continue;
        }
        scanner->rest += strcspn(word, " \t=");
        if (*scanner->rest)
            *scanner->rest++ = '\0';
        if (strchr("+-.0123456789", *word))
            return parse_real(word, &scanner->number) ? NUMBER
                                                      : failure("'%.40s' is not a number", word);
    }
}

static int expect(struct scanner *scanner, enum token wanted)
{
    int token = next_token(scanner);
    if (token >= 0 && token != (int)wanted)
        return failure("a %s is missing", wanted == NUMBER ? "number" : "text in quotes");
    return token < 0 ? -1 : 0;
}

/* A grid and each of its tiers begin with their two times, and the count of their parts. */
static int read_count(struct scanner *scanner, size_t *count)
{
    for (size_t i = 0; i < 3; i++)
        if (expect(scanner, NUMBER) < 0)
            return -1;
    if (scanner->number < 0 || scanner->number > INT32_MAX)
        return failure("%s is not a count", double_text(scanner->number).text);
    *count = (size_t)scanner->number;
    return 0;
}

static int read_time(struct scanner *scanner, int64_t *ticks)
{
    if (expect(scanner, NUMBER) < 0)
        return -1;
    if (!to_ticks(scanner->number, ticks))
        return failure("the time %s is outside any recording", double_text(scanner->number).text);
    return 0;
}

static int read_interval(struct scanner *scanner, struct segments *segments)
{
    int64_t start, end;
    if (read_time(scanner, &start) < 0 || read_time(scanner, &end) < 0 ||
        expect(scanner, STRING) < 0)
        return -1;
    return segments_add(segments, 0, start, end, trim(scanner->text.bytes));
}

static int pass_entry(struct scanner *scanner, bool is_interval)
{
    if (is_interval && expect(scanner, NUMBER) < 0)
        return -1;
    return expect(scanner, NUMBER) < 0 ? -1 : expect(scanner, STRING);
}

/* The choosing of one interval tier. */
struct choice {
    const char *wanted;
    size_t matches;
    char names[256]; /* of all of them, for a message */
};

static int read_tier(struct scanner *scanner, struct choice *choice, struct segments *segments)
{
    if (expect(scanner, STRING) < 0)
        return -1;
    bool intervals = strcmp(scanner->text.bytes, "IntervalTier") == 0;
    if (!intervals && strcmp(scanner->text.bytes, "TextTier") != 0)
        return failure("'%.40s' is not a kind of tier", scanner->text.bytes);
    if (expect(scanner, STRING) < 0)
        return -1;
    const char *name = scanner->text.bytes;
    size_t used = strlen(choice->names), count;
    if (intervals)
        snprintf(choice->names + used, sizeof choice->names - used, "%s'%s'", used ? ", " : "",
                 name);
    bool matches = intervals && (!choice->wanted || strcmp(name, choice->wanted) == 0);
    bool taken = matches && choice->matches++ == 0;

    int result = read_count(scanner, &count);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = taken ? read_interval(scanner, segments) : pass_entry(scanner, intervals);
    return result;
}

static bool next_string_begins(struct scanner *scanner, const char *text)
{
    return expect(scanner, STRING) == 0 && starts_with(scanner->text.bytes, text);
}

static int read_grid(struct scanner *scanner, struct choice *choice, struct segments *segments)
{
    if (next_line(scanner) < 0)
        return -1;
    if (!next_string_begins(scanner, "ooTextFile") || !next_string_begins(scanner, "TextGrid"))
        return failure("is not a TextGrid that Praat saved as a text file, or a short text file");
    size_t tiers;
    int result = read_count(scanner, &tiers);
    for (size_t i = 0; result == 0 && i < tiers; i++)
        result = read_tier(scanner, choice, segments);
    return result < 0 ? failure_in("line %" PRIu64, scanner->input->line) : 0;
}

int read_textgrid(struct input *input, const char *tier, struct segments *segments)
{
    struct scanner scanner = {.input = input};
    struct choice choice = {.wanted = tier};
    int result = read_grid(&scanner, &choice, segments);
    buffer_free(&scanner.text);
    if (result < 0 || choice.matches == 1)
        return result;
    if (!*choice.names)
        return failure("has no tier of intervals");
    if (!tier)
        return failure("has the tiers %s; choose one with --tier NAME", choice.names);
    return failure("has %s --tier '%s' among %s", choice.matches ? "more than one" : "no", tier,
                   choice.names);
}
