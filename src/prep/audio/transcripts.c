#include "prep/audio/transcripts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/input.h"
#include "tensor/schema.h"

enum { MOST_NAMED = 10 };
enum form { FORM_KALDI, FORM_SPHINX, FORMS };

/* Several files have this name. */
#define AMBIGUOUS SIZE_MAX

struct line {
    char *text;
    uint64_t number;
};

struct reading {
    struct line *lines;
    size_t line_count, line_capacity;
    struct names names; /* all by which a file may go */
    size_t *files, file_capacity;
    struct arena arena;
};

static bool is_space(utf8proc_int32_t code)
{
    return code == '\t' || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

/* Composes accents, so that a letter is one unit however it was typed, and evens out the spaces. */
static char *tidy(struct arena *arena, const char *text)
{
    utf8proc_uint8_t *composed = utf8proc_NFC((const utf8proc_uint8_t *)text), *to = composed;
    if (!composed) {
        failure("cannot be read");
        advise_encoding(text);
        return NULL;
    }
    utf8proc_int32_t code;
    for (const utf8proc_uint8_t *from = composed; *from;) {
        from += utf8proc_iterate(from, -1, &code);
        if (!is_space(code))
            to += utf8proc_encode_char(code, to);
        else if (to > composed && to[-1] != ' ')
            *to++ = ' ';
    }
    to -= to > composed && to[-1] == ' ';
    *to++ = '\0';
    char *copy = arena_copy(arena, composed, (size_t)(to - composed));
    free(composed);
    return copy;
}

static int read_lines(struct reading *reading, const char *path)
{
    struct input input;
    char *line;
    int result = input_open(&input, path, INPUT_ONCE);
    while (result >= 0 && (result = input_line(&input, &line)) > 0) {
        char *text = tidy(&reading->arena, line);
        if (!text || RESERVE(reading->lines, reading->line_capacity, reading->line_count + 1) < 0)
            result = failure_in("line %" PRIu64, input.line);
        else if (*text)
            reading->lines[reading->line_count++] = (struct line){text, input.line};
    }
    input_close(&input);
    return result;
}

static int add_name(struct reading *reading, const char *text, size_t length, size_t file)
{
    char *plain = strndup(text, length);
    char *composed = plain ? (char *)utf8proc_NFC((const utf8proc_uint8_t *)plain) : NULL;
    size_t known = reading->names.count;
    int32_t place =
        plain ? names_add(&reading->names, composed ? composed : plain) : failure("out of memory");
    free(plain);
    free(composed);
    if (place < 0 || RESERVE(reading->files, reading->file_capacity, known + 1) < 0)
        return -1;
    reading->files[place] =
        (size_t)place == known || reading->files[place] == file ? file : AMBIGUOUS;
    return 0;
}

/*
 * A file goes by any tail of its path, with or without the extension, unless a list has named it.
 */
static int add_names(struct reading *reading, const struct corpus *corpus, size_t place)
{
    const struct corpus_file *file = &corpus->files[place];
    if (corpus->named)
        return add_name(reading, file->name, strlen(file->name), place);
    for (const char *tail = file->path; tail; tail = (tail = strchr(tail, '/')) ? tail + 1 : NULL)
        if (add_name(reading, tail, strlen(tail), place) < 0 ||
            add_name(reading, tail, stem_length(tail), place) < 0)
            return -1;
    return 0;
}

/* Cuts a copy of a line in two. `*name` is NULL where the line is not in this form. */
static void split(char *line, enum form form, char **name, char **text)
{
    if (form == FORM_KALDI) {
        *name = strsep(&line, " ");
        *text = line ? line : *name + strlen(*name);
        return;
    }
    char *open = strrchr(line, '('), *last = line + strlen(line) - 1;
    *name = open && *last == ')' ? open + 1 : NULL;
    *text = line;
    if (*name)
        *open = *last = '\0';
}

/* Sphinx marks a sentence's ends and its silences, and numbers a word's pronunciations: "A(2)". */
static void drop_marks(char *text)
{
    char *to = text;
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        char *open = strrchr(word, '(');
        size_t digits = open ? strspn(open + 1, "0123456789") : 0;
        size_t length = digits && open > word && strcmp(open + 1 + digits, ")") == 0
                            ? (size_t)(open - word)
                            : strlen(word);
        if (!length || strcmp(word, "<s>") == 0 || strcmp(word, "</s>") == 0 ||
            strcmp(word, "<sil>") == 0)
            continue;
        if (to > text)
            *to++ = ' ';
        to = (char *)memmove(to, word, length) + length;
    }
    *to = '\0';
}

/* A Kaldi line may well end in "(laughs)", so the form is that in which more lines name a file. */
static int find_form(struct reading *reading, const struct corpus *corpus, enum form *form)
{
    size_t hits[FORMS] = {0};
    for (size_t i = 0; i < reading->line_count * FORMS; i++) {
        char *copy = duplicate(reading->lines[i / FORMS].text), *name, *text;
        if (!copy)
            return -1;
        split(copy, i % FORMS, &name, &text);
        hits[i % FORMS] += name && names_find(&reading->names, name) >= 0;
        free(copy);
    }
    *form = hits[FORM_SPHINX] > hits[FORM_KALDI] ? FORM_SPHINX : FORM_KALDI;
    if (hits[*form])
        return 0;
    return failure(
        "has no line for any recording, such as '%s'; a line is NAME TEXT, or TEXT (NAME)",
        corpus->files[0].name);
}

/* 0 where the line is for no file of this corpus. */
static int take_line(struct transcripts *transcripts, const struct reading *reading, char *line,
                     enum form form)
{
    char *name, *text;
    split(line, form, &name, &text);
    int32_t place = name ? names_find(&reading->names, name) : -1;
    if (place < 0)
        return 0;
    size_t file = reading->files[place];
    if (file == AMBIGUOUS)
        return failure("several recordings go by '%s'; put its folder before the name", name);
    if (transcripts->texts[file])
        return failure("'%s' has a transcript already", name);
    if (form == FORM_SPHINX)
        drop_marks(text);
    return (transcripts->texts[file] = duplicate(text)) ? 1 : -1;
}

static int take_lines(struct transcripts *transcripts, struct reading *reading, const char *path,
                      const struct corpus *corpus)
{
    enum form form;
    for (size_t i = 0; i < corpus->count; i++)
        if (add_names(reading, corpus, i) < 0)
            return -1;
    if (read_lines(reading, path) < 0 || find_form(reading, corpus, &form) < 0)
        return -1;
    size_t unused = 0;
    uint64_t first_unused = 0;
    for (const struct line *line = reading->lines; line < reading->lines + reading->line_count;
         line++) {
        int taken = take_line(transcripts, reading, line->text, form);
        if (taken < 0)
            return failure_in("line %" PRIu64, line->number);
        if (taken == 0 && unused++ == 0)
            first_unused = line->number;
    }
    if (unused)
        warning("%s: %zu of %zu lines name none of these recordings, such as line %" PRIu64,
                input_name(path), unused, reading->line_count, first_unused);
    return 0;
}

static void drop_untranscribed(struct transcripts *transcripts, struct corpus *corpus)
{
    size_t kept = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        struct corpus_file file = corpus->files[i];
        if (transcripts->texts[i]) {
            transcripts->texts[kept] = transcripts->texts[i];
            corpus->files[kept++] = file;
            continue;
        }
        if (i - kept < MOST_NAMED)
            warning("%s: left out: it has no transcript", corpus->named ? file.name : file.path);
        free(file.path);
        free(file.name);
    }
    if (kept < corpus->count)
        warning("left out %zu of %zu recordings for want of a transcript", corpus->count - kept,
                corpus->count);
    transcripts->count = corpus->count = kept;
}

int transcripts_read(struct transcripts *transcripts, const char *path, struct corpus *corpus)
{
    struct reading reading = {0};
    if (!(transcripts->texts = allocate(corpus->count, sizeof *transcripts->texts)))
        return -1;
    transcripts->count = corpus->count;
    int result = take_lines(transcripts, &reading, path, corpus);
    free(reading.lines);
    free(reading.files);
    names_free(&reading.names);
    arena_free(&reading.arena);
    if (result < 0)
        return failure_in("%s", input_name(path));
    drop_untranscribed(transcripts, corpus);
    return 0;
}

void transcripts_free(struct transcripts *transcripts)
{
    for (size_t i = 0; i < transcripts->count; i++)
        free(transcripts->texts[i]);
    free(transcripts->texts);
}

static int add_unit(const char *text, size_t length, struct names *classes, struct buffer *labels)
{
    char *unit = strndup(text, length);
    int32_t label =
        !unit ? failure("out of memory")
        : strcmp(unit, BLANK_CLASS) == 0
            ? failure("its transcript has the word " BLANK_CLASS ", which ctc needs for itself")
            : names_add(classes, *unit == ' ' ? SPACE_CLASS : unit);
    free(unit);
    return label < 0 ? -1 : buffer_append(labels, &label, sizeof label);
}

int transcript_spell(const char *text, enum units units, struct names *classes,
                     struct buffer *labels)
{
    labels->size = 0;
    while (*text) {
        size_t length =
            units == UNITS_WORDS ? strcspn(text, " ") : (size_t)utf8proc_utf8class[(uint8_t)*text];
        if (add_unit(text, length, classes, labels) < 0)
            return -1;
        text += length + (units == UNITS_WORDS && text[length] == ' ');
    }
    return 0;
}
