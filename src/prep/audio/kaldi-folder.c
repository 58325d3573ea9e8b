#include "prep/audio/kaldi-folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/input.h"
#include "base/text.h"

/* In seconds: a year. */
static const double LATEST = 3e7;

struct listing {
    struct corpus *corpus;
    struct names names; /* of the items so far */
    const struct corpus *recordings;
    struct names recording_names;
};

static char *next_word(char **rest)
{
    *rest += strspn(*rest, " \t");
    char *word = *rest;
    *rest += strcspn(word, " \t");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static int add_item(struct listing *listing, const char *name, struct corpus_file file)
{
    struct corpus *corpus = listing->corpus;
    if (names_find(&listing->names, name) >= 0)
        return failure("'%s' is listed twice", name);
    if (names_add(&listing->names, name) < 0 ||
        RESERVE(corpus->files, corpus->capacity, corpus->count + 1) < 0)
        return -1;
    file.path = duplicate(file.path);
    file.name = duplicate(name);
    corpus->files[corpus->count++] = file;
    return file.path && file.name ? 0 : -1;
}

static int add_recording(struct listing *listing, char *line)
{
    char *name = next_word(&line), *path = trim(line);
    if (!*path)
        return failure("is not NAME PATH");
    if (path[strlen(path) - 1] == '|')
        return failure("is a command, and those are never run; list the sound file itself");
    return add_item(listing, name, (struct corpus_file){.path = path});
}

static int add_segment(struct listing *listing, char *line)
{
    char *name = next_word(&line), *recording = next_word(&line);
    double start, end;
    if (!parse_real(next_word(&line), &start) || !parse_real(next_word(&line), &end))
        return failure("is not NAME RECORDING START END, with times in seconds");
    if (*trim(line))
        return failure("has more than NAME RECORDING START END; choose a channel with --channel");
    if (start < 0 || (end <= start && end != -1) || start > LATEST || end > LATEST)
        return failure("runs from %g to %g s, which is no stretch of a recording", start, end);
    int32_t place = names_find(&listing->recording_names, recording);
    if (place < 0)
        return failure("no recording is named '%s'; the first is '%s'", recording,
                       listing->recordings->files[0].name);
    struct corpus_file file = listing->recordings->files[place];
    file.start = start;
    file.end = end < 0 ? 0 : end;
    return add_item(listing, name, file);
}

static int read_listing(struct listing *listing, const char *path,
                        int (*add)(struct listing *, char *))
{
    struct input input;
    char *line;
    int result = input_open(&input, path, INPUT_ONCE);
    while (result == 0 && (result = input_line(&input, &line)) > 0)
        result =
            *trim(line) && add(listing, line) < 0 ? failure_in("line %" PRIu64, input.line) : 0;
    if (result == 0 && listing->corpus->count == 0)
        result = failure("lists nothing");
    listing->corpus->named = true;
    input_close(&input);
    names_free(&listing->names);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}

int corpus_read_scp(struct corpus *corpus, const char *path)
{
    return read_listing(&(struct listing){.corpus = corpus}, path, add_recording);
}

int corpus_cut_segments(struct corpus *corpus, const char *path)
{
    struct corpus recordings = *corpus;
    struct listing listing = {corpus, .recordings = &recordings};
    *corpus = (struct corpus){.labels = recordings.labels};
    recordings.labels = (struct names){0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < recordings.count; i++) {
        int32_t place = names_add(&listing.recording_names, recordings.files[i].name);
        result = place < 0 ? -1
                 : (size_t)place == i
                     ? 0
                     : failure("several recordings are named '%s'", recordings.files[i].name);
    }
    if (result == 0)
        result = read_listing(&listing, path, add_segment);
    names_free(&listing.recording_names);
    corpus_free(&recordings);
    return result;
}
