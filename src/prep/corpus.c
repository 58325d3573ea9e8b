/* Finding a corpus's files and their labels. */
#include "prep/corpus.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cell.h"
#include "base/error.h"
#include "base/input.h"

size_t stem_length(const char *path)
{
    const char *base = basename(path), *dot = strrchr(base, '.');
    return dot && dot > base ? (size_t)(dot - path) : strlen(path);
}

static int add_file(struct corpus *corpus, const char *path, const char *label)
{
    int32_t place = label ? names_add(&corpus->labels, label) : 0;
    if (place < 0 || RESERVE(corpus->files, corpus->capacity, corpus->count + 1) < 0)
        return -1;
    struct corpus_file *file = &corpus->files[corpus->count++];
    *file =
        (struct corpus_file){duplicate(path), .label = label ? corpus->labels.name[place] : NULL};
    return file->path ? 0 : -1;
}

static bool has_extension(const char *name, const char *extensions)
{
    const char *own = name + stem_length(name);
    for (size_t length; *own && (length = strcspn(extensions, " "));) {
        if (strlen(own + 1) == length && strncasecmp(own + 1, extensions, length) == 0)
            return true;
        extensions += length + (extensions[length] == ' ');
    }
    return false;
}

static int in_byte_order(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* The name of the topmost subfolder that holds `entry`, if one does. */
static const char *label_of(const FTSENT *entry)
{
    if (entry->fts_level < 2)
        return NULL;
    while (entry->fts_level > 1)
        entry = entry->fts_parent;
    return entry->fts_name;
}

static int visit(struct corpus *corpus, FTS *walk, FTSENT *entry, const char *extensions)
{
    if (entry->fts_level > 0 && entry->fts_name[0] == '.')
        return fts_set(walk, entry, FTS_SKIP);
    switch (entry->fts_info) {
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        errno = entry->fts_errno;
        return failure_errno("%s", entry->fts_path);
    case FTS_F:
    case FTS_SLNONE: /* a broken link is a file that cannot be read, not one to pass over */
        return has_extension(entry->fts_name, extensions)
                   ? add_file(corpus, entry->fts_path, label_of(entry))
                   : 0;
    default:
        return 0;
    }
}

static int add_folder(struct corpus *corpus, char *path, const char *extensions)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, in_byte_order);
    if (!walk)
        return failure_errno("%s", path);
    size_t before = corpus->count;
    int result = 0;
    for (FTSENT *entry; result == 0 && (entry = fts_read(walk));)
        result = visit(corpus, walk, entry, extensions);
    if (result == 0 && errno)
        result = failure_errno("%s", path);
    fts_close(walk);
    if (result == 0 && corpus->count == before)
        return failure("%s: holds no file that ends in one of: %s", path, extensions);
    return result;
}

/* Spreadsheets put quotes around a cell, and double those inside it. */
static char *unquote(char *cell)
{
    size_t length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return cell;
    char *to = cell;
    for (size_t i = 1; i + 1 < length; i += cell[i] == '"' ? 2 : 1)
        *to++ = cell[i];
    *to = '\0';
    return cell;
}

static int add_line(struct corpus *corpus, char *line, bool skip_bad)
{
    char *path = unquote(trim(strsep(&line, "\t"))), *label = line ? trim(line) : "";
    struct stat status;
    if ((!*path && !*label) || (starts_with(path, "# ") && stat(path, &status) < 0))
        return 0;
    if (!*path || strchr(label, '\t'))
        return failure("is neither PATH nor PATH<tab>LABEL");
    if (!skip_bad && stat(path, &status) < 0) {
        failure("%s: %s (a line is PATH or PATH<tab>LABEL, from the current folder; "
                "--skip-bad goes on)",
                path, strerror(errno));
        advise_encoding(path);
        return -1;
    }
    label = unquote(label);
    return add_file(corpus, path, *label && strcmp(label, DATABASE_NULL) != 0 ? label : NULL);
}

static int add_list(struct corpus *corpus, const char *path, bool skip_bad)
{
    struct input input;
    char *line;
    int result = input_open(&input, path, INPUT_ONCE);
    while (result == 0 && (result = input_line(&input, &line)) > 0)
        result = add_line(corpus, line, skip_bad) < 0 ? failure_in("line %" PRIu64, input.line) : 0;
    if (result == 0 && corpus->count == 0)
        result = failure("lists no files");
    input_close(&input);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}

static int name_files(struct corpus *corpus)
{
    const char *first = corpus->files[0].path;
    size_t shared = (size_t)(basename(first) - first);
    for (size_t i = 1; i < corpus->count; i++)
        while (shared &&
               (first[shared - 1] != '/' || strncmp(corpus->files[i].path, first, shared) != 0))
            shared--;
    for (size_t i = 0; i < corpus->count; i++) {
        struct corpus_file *file = &corpus->files[i];
        file->name = duplicate(strcmp(file->path, "-") == 0 ? "" : file->path + shared);
        if (!file->name)
            return -1;
        file->name[stem_length(file->name)] = '\0';
    }
    return 0;
}

int corpus_gather(struct corpus *corpus, const struct corpus_options *options,
                  const char *extensions)
{
    if (options->list && add_list(corpus, options->list, options->skip_bad) < 0)
        return -1;
    for (size_t i = 0; i < options->path_count; i++) {
        char *path = options->paths[i];
        struct stat status;
        bool folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        if ((folder ? add_folder(corpus, path, extensions) : add_file(corpus, path, NULL)) < 0)
            return -1;
    }
    if (corpus->count == 0 && add_file(corpus, "-", NULL) < 0)
        return -1;
    return name_files(corpus);
}

int corpus_check_labels(const struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count && corpus->labels.count; i++)
        if (!corpus->files[i].label)
            return failure("%s: has no label, but other files have one, such as '%s'",
                           corpus->files[i].path, corpus->labels.name[0]);
    return 0;
}

void corpus_free(struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        free(corpus->files[i].path);
        free(corpus->files[i].name);
    }
    free(corpus->files);
    names_free(&corpus->labels);
    *corpus = (struct corpus){0};
}
