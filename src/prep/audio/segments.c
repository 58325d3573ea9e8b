#include "prep/audio/segments.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/input.h"
#include "base/text.h"
#include "prep/corpus.h"

static const double most_seconds = 1e8;

/* A master label file's segments for one key. */
struct entry {
    size_t first, count;
    bool exact;     /* the key is the whole of its pattern */
    bool ambiguous; /* several patterns end in the key */
};

static char *next_word(char **line)
{
    return strtok_r(NULL, " \t", line);
}

/* `first` is where this recording's segments begin. */
static int add_segment(struct segments *segments, size_t first, int64_t start, int64_t end,
                       const char *label)
{
    if (end < start ||
        (segments->count > first && start < segments->segment[segments->count - 1].end))
        return failure("the times run backwards, or overlap");
    if (end == start)
        return 0; /* HTK writes a skipped short pause so */
    int32_t place = names_add(&segments->labels, label);
    if (place < 0 || RESERVE(segments->segment, segments->capacity, segments->count + 1) < 0)
        return -1;
    segments->segment[segments->count++] = (struct segment){start, end, place};
    return 0;
}

static bool to_ticks(double seconds, int64_t *ticks)
{
    if (seconds < 0 || seconds > most_seconds)
        return false;
    *ticks = llround(seconds * TICKS_PER_SECOND);
    return true;
}

static bool parse_time(const char *word, size_t per_second, int64_t *ticks)
{
    uint64_t units;
    return word && parse_whole(word, &units) && to_ticks((double)units / (double)per_second, ticks);
}

/* START END LABEL, after which HTK may have a score and the labels of higher levels. */
static int add_timed_line(struct segments *segments, size_t first, char *line, size_t per_second)
{
    int64_t start, end;
    const char *label;
    if (!parse_time(next_word(&line), per_second, &start) ||
        !parse_time(next_word(&line), per_second, &end) || !(label = next_word(&line)))
        return failure("is not START END LABEL, with times in whole %s",
                       per_second == TICKS_PER_SECOND ? "units of 100 ns" : "samples");
    return add_segment(segments, first, start, end, label);
}

/* END COLOUR LABEL, after which Festival may have ";" and features. */
static int add_esps_line(struct segments *segments, char *line)
{
    const char *time = next_word(&line), *colour = next_word(&line), *label = next_word(&line);
    double seconds;
    int64_t end, start = segments->count ? segments->segment[segments->count - 1].end : 0;
    uint64_t number;
    if (!label || !parse_real(time, &seconds) || !to_ticks(seconds, &end) ||
        !parse_whole(colour + (*colour == '-'), &number))
        return failure("is not END COLOUR LABEL, with the time in seconds");
    return add_segment(segments, 0, start, end, label);
}

/* 1 with the next line that is not blank. */
static int next_line(struct input *input, char **line)
{
    int found;
    while ((found = input_line(input, line)) > 0 && !*(*line = trim(*line)))
        continue;
    return found;
}

/* 1 once past an ESPS header, which ends in "#"; 0, back at the start, where there is none. */
static int pass_esps_header(struct input *input)
{
    char *line;
    int found;
    while ((found = next_line(input, &line)) > 0)
        if (strcmp(line, "#") == 0)
            return 1;
    return found < 0 ? -1 : input_rewind(input);
}

static int read_lines(struct input *input, size_t per_second, struct segments *segments)
{
    int esps = pass_esps_header(input), found = esps;
    char *line;
    while (found >= 0 && (found = next_line(input, &line)) > 0)
        if ((esps ? add_esps_line(segments, line) : add_timed_line(segments, 0, line, per_second)) <
            0)
            return failure_in("line %" PRIu64, input->line);
    return found;
}

int segments_read(struct segments *segments, const char *path, size_t per_second)
{
    struct input input;
    int result = input_open(&input, path, INPUT_AGAIN);
    if (result == 0)
        result = read_lines(&input, per_second, segments);
    if (result == 0 && segments->count == 0)
        result = failure("holds no labels");
    input_close(&input);
    return result < 0 ? failure_in("%s", path) : 0;
}

static int add_key(struct label_store *store, const char *key, struct entry entry)
{
    size_t count = store->keys.count;
    int32_t place = names_add(&store->keys, key);
    if (place < 0 || RESERVE(store->entries, store->capacity, count + 1) < 0)
        return -1;
    struct entry *known = &store->entries[place];
    if ((size_t)place == count || (entry.exact && !known->exact))
        *known = entry;
    else if (entry.exact == known->exact)
        known->ambiguous = true;
    return 0;
}

/* Reads as far as the "." that ends the entry whose pattern is `key`. */
static int read_entry(struct label_store *store, struct input *input, const char *key)
{
    struct entry entry = {.first = store->all.count, .exact = true};
    char *line;
    int found;
    while ((found = next_line(input, &line)) > 0 && strcmp(line, ".") != 0)
        if (add_timed_line(&store->all, entry.first, line, TICKS_PER_SECOND) < 0)
            return failure_in("line %" PRIu64, input->line);
    if (found <= 0)
        return found < 0 ? -1 : failure("cut short: the labels of '%s' have no closing '.'", key);
    entry.count = store->all.count - entry.first;
    if (add_key(store, key, entry) < 0)
        return -1;
    entry.exact = false;
    return add_key(store, basename(key), entry);
}

static int read_master_file(struct label_store *store, struct input *input)
{
    char *line;
    int found = next_line(input, &line);
    if (found == 0 || (found > 0 && strcasecmp(line, "#!MLF!#") != 0))
        return failure("is neither a folder nor a master label file, which begins with #!MLF!#");
    while (found > 0 && (found = next_line(input, &line)) > 0) {
        char *close = *line == '"' ? strchr(line + 1, '"') : NULL;
        if (!close || close[1])
            return failure("line %" PRIu64 ": is not a file's name in double quotes", input->line);
        *close = '\0';
        char *key = duplicate(line + 1 + strspn(line + 1, "*/"));
        if (!key)
            return -1;
        key[stem_length(key)] = '\0';
        found = read_entry(store, input, key) < 0 ? -1 : 1;
        free(key);
    }
    return found;
}

int label_store_open(struct label_store *store, const char *path)
{
    struct stat status;
    store->path = path;
    store->is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (store->is_folder)
        return 0;
    struct input input;
    int result = input_open(&input, path, INPUT_ONCE) < 0 ? -1 : read_master_file(store, &input);
    input_close(&input);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}

/* This and the next give 1, or 0 where the store has nothing under `key`. */
static int find_file(const struct label_store *store, const char *key, size_t rate,
                     struct segments *segments)
{
    static const char *const extensions[] = {"lab", "phn", "LAB", "PHN"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s.%s", store->path, key, extensions[i]);
        bool in_samples = strcasecmp(extensions[i], "phn") == 0;
        if (access(path, F_OK) == 0)
            return segments_read(segments, path, in_samples ? rate : TICKS_PER_SECOND) < 0 ? -1 : 1;
    }
    return 0;
}

static int find_entry(const struct label_store *store, const char *key, struct segments *segments)
{
    int32_t place = names_find(&store->keys, key);
    if (place < 0)
        return 0;
    const struct entry *entry = &store->entries[place];
    if (entry->ambiguous || entry->count == 0)
        return failure("%s: has %s labels for '%s'", store->path,
                       entry->ambiguous ? "several sets of" : "no", key);
    for (size_t i = 0; i < entry->count; i++) {
        const struct segment *segment = &store->all.segment[entry->first + i];
        if (add_segment(segments, 0, segment->start, segment->end,
                        store->all.labels.name[segment->label]) < 0)
            return -1;
    }
    return 1;
}

int label_store_find(const struct label_store *store, const char *recording, size_t rate,
                     struct segments *segments)
{
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)stem_length(recording), recording);
    segments_free(segments);
    /* Longest tail first, because corpora such as TIMIT use one name in many folders. */
    for (const char *key = stem; key; key = strchr(key, '/')) {
        key += strspn(key, "/");
        if (starts_with(key, "../") || strstr(key, "/../"))
            continue; /* it would lead out of the store */
        int found = store->is_folder ? find_file(store, key, rate, segments)
                                     : find_entry(store, key, segments);
        if (found)
            return found < 0 ? -1 : 0;
    }
    if (store->is_folder)
        return failure("%s has no label file %s.lab or .phn", store->path, basename(stem));
    return failure("%s has no labels for '%s'", store->path, basename(stem));
}

void label_store_free(struct label_store *store)
{
    segments_free(&store->all);
    names_free(&store->keys);
    free(store->entries);
    *store = (struct label_store){0};
}

void segments_free(struct segments *segments)
{
    free(segments->segment);
    names_free(&segments->labels);
    *segments = (struct segments){0};
}
