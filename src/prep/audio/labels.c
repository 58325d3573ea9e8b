#include "prep/audio/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const char blanks[] = " \t";

int next_label_line(struct input *input, char **line)
{
    int found;
    while ((found = input_line(input, line)) > 0 && !*(*line = trim(*line)))
        continue;
    return found;
}

static char *next_word(char **line)
{
    return strtok_r(NULL, blanks, line);
}

/* Trims it, and makes each run of blanks one space, in place. */
static char *squeeze(char *text)
{
    char *to = text = trim(text);
    for (const char *from = text; *from;) {
        size_t run = strspn(from, blanks);
        *to++ = run ? ' ' : *from;
        from += run ? run : 1;
    }
    *to = '\0';
    return text;
}

/* A spreadsheet or Audacity may have written it with a decimal comma. */
static bool parse_seconds(char *word, int64_t *ticks)
{
    char *comma = word ? strchr(word, ',') : NULL;
    if (comma)
        *comma = '.';
    double seconds;
    return word && parse_real(word, &seconds) && to_ticks(seconds, ticks);
}

static bool parse_time(const char *word, size_t per_second, int64_t *ticks)
{
    uint64_t units;
    return word && parse_whole(word, &units) && to_ticks((double)units / (double)per_second, ticks);
}

/* A word; or several, in double quotes. A quote that never closes is SAMPA's mark of stress. */
static char *next_name(char **line)
{
    char *name = *line + strspn(*line, blanks);
    char *close = *name == '"' ? strchr(name + 1, '"') : NULL;
    if (!close || close == name + 1 || strcspn(close + 1, blanks) || strspn(close - 1, blanks))
        return next_word(line);
    *close = '\0';
    return squeeze(name + 1);
}

/* START END LABEL, after which there may be a score and the labels of higher levels. */
int add_htk_line(struct segments *segments, size_t first, char *line)
{
    int64_t start, end;
    const char *label;
    if (!parse_time(next_word(&line), TICKS_PER_SECOND, &start) ||
        !parse_time(next_word(&line), TICKS_PER_SECOND, &end) || !(label = next_name(&line)))
        return failure("is not START END LABEL, with times in whole units of 100 ns; "
                       "a file with seconds must end in .txt");
    return segments_add(segments, first, start, end, label);
}

/* START END LABEL. It has no higher levels, so a label runs on as far as any score. */
static int add_timit_line(struct segments *segments, char *line, size_t rate)
{
    int64_t start, end;
    if (!parse_time(next_word(&line), rate, &start) || !parse_time(next_word(&line), rate, &end) ||
        !*(line = squeeze(line)))
        return failure("is not START END LABEL, with times in whole samples");
    char *last = strrchr(line, ' ');
    double score;
    if (last && parse_real(last, &score))
        *last = '\0';
    return segments_add(segments, 0, start, end, line);
}

/* END COLOUR LABEL; then perhaps the separator, beside a blank, and further fields. */
static int add_esps_line(struct segments *segments, char *line, char separator)
{
    char *time = next_word(&line), *colour = next_word(&line), *label = squeeze(line);
    int64_t end, start = segments->count ? segments->segment[segments->count - 1].end : 0;
    uint64_t number;
    if (!*label || !parse_seconds(time, &end) || !parse_whole(colour + (*colour == '-'), &number))
        return failure("is not END COLOUR LABEL, with the time in seconds");
    char *at = label + 1;
    while (*at && !(*at == separator && (at[-1] == ' ' || at[1] == ' ')))
        at++;
    *at = '\0';
    return segments_add(segments, 0, start, end, trim(label));
}

/* 1 once past an ESPS header, which ends in "#"; 0, back at the start, where there is none. */
static int pass_esps_header(struct input *input, char *separator)
{
    char *line;
    int found;
    while ((found = next_label_line(input, &line)) > 0) {
        if (strcmp(line, "#") == 0)
            return 1;
        if (strcmp(next_word(&line), "separator") == 0)
            *separator = *trim(line);
    }
    return found < 0 ? -1 : input_rewind(input);
}

/* A rate of 0 is for HTK. */
static int read_lines(struct input *input, size_t rate, struct segments *segments)
{
    char *line, separator = ';';
    int esps = pass_esps_header(input, &separator), found = esps;
    while (found >= 0 && (found = next_label_line(input, &line)) > 0) {
        int result = esps   ? add_esps_line(segments, line, separator)
                     : rate ? add_timit_line(segments, line, rate)
                            : add_htk_line(segments, 0, line);
        if (result < 0)
            return failure_in("line %" PRIu64, input->line);
    }
    return found;
}

int read_htk(struct input *input, struct segments *segments)
{
    return read_lines(input, 0, segments);
}

int read_timit(struct input *input, size_t rate, struct segments *segments)
{
    return read_lines(input, rate, segments);
}

/* For a line that a spreadsheet has saved with each cell in quotes, and those within doubled. */
static void drop_quotes(char *line)
{
    bool inside = false;
    char *to = line;
    for (const char *from = line; *from; from++) {
        if (*from != '"')
            *to++ = *from;
        else if (inside && from[1] == '"')
            *to++ = *from++;
        else
            inside = !inside;
    }
    *to = '\0';
}

/* START END LABEL. Tracks are exported one after another, so the lines may be in any order. */
static int add_audacity_line(struct segments *segments, char *line)
{
    int64_t start, end;
    if (*line == '"')
        drop_quotes(line);
    if (*line == '\\')
        return 0; /* the band of frequencies of the label above */
    if (!parse_seconds(next_word(&line), &start) || !parse_seconds(next_word(&line), &end))
        return failure("is not START END LABEL, with times in seconds, as Audacity exports");
    return segments_add(segments, segments->count, start, end, squeeze(line));
}

int read_audacity(struct input *input, struct segments *segments)
{
    char *line;
    int found;
    while ((found = next_label_line(input, &line)) > 0)
        if (add_audacity_line(segments, line) < 0)
            return failure_in("line %" PRIu64, input->line);
    return found < 0 ? -1 : segments_sort(segments);
}
