#include "prep/audio/store.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "prep/audio/labels.h"
#include "prep/corpus.h"

/* A file of a later rank is looked for only where there is none of an earlier one, at any depth. */
enum { RANKS = 3 };

static const struct {
    const char *text;
    enum label_format format;
    int rank;
} extensions[] = {
    {"lab", LABELS_HTK, 0},           {"phn", LABELS_TIMIT, 0},
    {"LAB", LABELS_HTK, 0},           {"PHN", LABELS_TIMIT, 0},
    {"TextGrid", LABELS_TEXTGRID, 1}, {"textgrid", LABELS_TEXTGRID, 1},
    {"Textgrid", LABELS_TEXTGRID, 1}, {"TEXTGRID", LABELS_TEXTGRID, 1},
    {"txt", LABELS_AUDACITY, 2},      {"TXT", LABELS_AUDACITY, 2},
};

/* A master label file's segments for one key. */
struct entry {
    size_t first, count;
    bool exact;     /* the key is the whole of its pattern */
    bool ambiguous; /* several patterns end in the key */
};

int labels_read(struct segments *segments, const char *path, enum label_format format, size_t rate,
                const struct label_options *options)
{
    struct input input;
    int result = input_open(&input, path, INPUT_AGAIN);
    if (result == 0)
        result = format == LABELS_HTK        ? read_htk(&input, segments)
                 : format == LABELS_TIMIT    ? read_timit(&input, rate, segments)
                 : format == LABELS_TEXTGRID ? read_textgrid(&input, options->tier, segments)
                                             : read_audacity(&input, segments);
    if (result == 0 && segments->count == 0 && !options->unlabelled)
        result = failure("holds no labels; --unlabelled NAME gives one to all its time");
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
    while ((found = next_label_line(input, &line)) > 0 && strcmp(line, ".") != 0)
        if (add_htk_line(&store->all, entry.first, line) < 0)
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
    int found = next_label_line(input, &line);
    if (found == 0 || (found > 0 && strcasecmp(line, "#!MLF!#") != 0))
        return failure("is neither a folder nor a master label file, which begins with #!MLF!#");
    while (found > 0 && (found = next_label_line(input, &line)) > 0) {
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

int label_store_open(struct label_store *store, const struct label_options *options)
{
    struct stat status;
    const char *path = options->path;
    *store = (struct label_store){.options = options};
    store->is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (store->is_folder)
        return 0;
    struct input input;
    int result = input_open(&input, path, INPUT_ONCE) < 0 ? -1 : read_master_file(store, &input);
    input_close(&input);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}

/* This and the next give 1, or 0 where the store has nothing under `key`. */
static int find_file(const struct label_store *store, const char *key, int rank, size_t rate,
                     struct segments *segments)
{
    const struct label_options *options = store->options;
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s.%s", options->path, key, extensions[i].text);
        if (extensions[i].rank == rank && access(path, F_OK) == 0)
            return labels_read(segments, path, extensions[i].format, rate, options) < 0 ? -1 : 1;
    }
    return 0;
}

static int find_entry(const struct label_store *store, const char *key, struct segments *segments)
{
    int32_t place = names_find(&store->keys, key);
    if (place < 0)
        return 0;
    const struct entry *entry = &store->entries[place];
    if (entry->ambiguous || (entry->count == 0 && !store->options->unlabelled))
        return failure("%s: has %s labels for '%s'", store->options->path,
                       entry->ambiguous ? "several sets of" : "no", key);
    for (size_t i = 0; i < entry->count; i++) {
        const struct segment *segment = &store->all.segment[entry->first + i];
        if (segments_add(segments, 0, segment->start, segment->end,
                         store->all.labels.name[segment->label]) < 0)
            return -1;
    }
    return 1;
}

/* Longest tail first, because corpora such as TIMIT use one name in many folders. */
static int find_by_tails(const struct label_store *store, const char *stem, int rank, size_t rate,
                         struct segments *segments)
{
    int found = 0;
    for (const char *key = stem; key && !found; key = strchr(key, '/')) {
        key += strspn(key, "/");
        if (starts_with(key, "../") || strstr(key, "/../"))
            continue; /* it would lead out of the store */
        found = store->is_folder ? find_file(store, key, rank, rate, segments)
                                 : find_entry(store, key, segments);
    }
    return found;
}

int label_store_find(const struct label_store *store, const char *recording, size_t rate,
                     struct segments *segments)
{
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)stem_length(recording), recording);
    segments_free(segments);
    for (int rank = 0; rank < (store->is_folder ? RANKS : 1); rank++) {
        int found = find_by_tails(store, stem, rank, rate, segments);
        if (found)
            return found < 0 ? -1 : 0;
    }
    const char *path = store->options->path;
    if (store->is_folder)
        return failure("%s has no label file %s.lab, .phn, .TextGrid or .txt", path,
                       basename(stem));
    return failure("%s has no labels for '%s'", path, basename(stem));
}

void label_store_free(struct label_store *store)
{
    segments_free(&store->all);
    names_free(&store->keys);
    free(store->entries);
    *store = (struct label_store){0};
}
