#include "cmd/prep.h"

#include <string.h>

static const char *find_setting(const struct meta *meta, const char *name)
{
    static const char *const groups[] = {"feature", "answer", "prep"};
    const char *value = NULL;
    for (size_t i = 0; !value && i < COUNT_OF(groups); i++) {
        char key[64];
        snprintf(key, sizeof key, "%s.%s", groups[i], name);
        value = meta_get(meta, key);
    }
    return value;
}

/* Sets an option as if `value` had been typed, so that it meets the same checks. */
static int repeat(struct prep *prep, const struct option_entry *entry, const char *value)
{
    if (entry->flag) {
        *entry->flag = strcmp(value, "yes") == 0;
        return 0;
    }
    size_t size = strlen(entry->name) + strlen(value) + sizeof "--=";
    char *word = arena_allocate(&prep->arena, size, 1);
    if (!word)
        return -1;
    snprintf(word, size, "--%s=%s", entry->name, value);
    struct option_entry alone[] = {*entry, {0}};
    alone[0].given = NULL;
    struct operands none;
    return options_parse(&(struct command){.options = alone}, 2, (char *[]){"", word, NULL}, &none);
}

static int read_like(struct prep *prep, const struct option_entry *settings)
{
    if (schema_read(&prep->like, &prep->like_categories, prep->job.like_name) < 0)
        return -1;
    prep->job.like = &prep->like;
    prep->job.like_categories = &prep->like_categories;
    for (; settings && settings->name; settings++) {
        const char *value = find_setting(&prep->like.settings, settings->name);
        if (value && repeat(prep, settings, value) < 0)
            return failure("%s: %s", prep->job.like_name, error_message());
    }
    return 0;
}

int prep_start(struct prep *prep, const struct command *command,
               const struct option_entry *settings, int argc, char **argv)
{
    static const struct option_entry no_settings[] = {{0}};
    struct job *job = &prep->job;
    int type = 0;
    const struct option_entry options[] = {
        {.table = settings ? settings : no_settings},
        {.table = command->options},
        {"like", "FILE", "repeat the settings of this data set or model", .text = &job->like_name},
        {"dtype", DTYPE_CHOICES, "the type to store", .choice = &type, .given = &job->type_given},
        OUTPUT_OPTION(&prep->path),
        {0},
    };
    struct command whole = *command;
    whole.options = options;

    /* Parsing reorders the words, and --like has them parsed again, so that what is typed wins. */
    char **again = arena_allocate(&prep->arena, (size_t)argc + 1, sizeof *again);
    if (again)
        memcpy(again, argv, (size_t)argc * sizeof *again);
    prep->operands = tool_start(&whole, argc, argv);
    if (!again || (job->like_name && (read_like(prep, settings) < 0 ||
                                      options_parse(&whole, argc, again, &prep->operands) < 0)))
        return -1;
    job->type = (enum dtype)type;
    job->output = &prep->output;
    return output_open(&prep->output, prep->path, OUTPUT_BINARY);
}

int prep_finish(struct prep *prep, int result)
{
    result = output_finish(&prep->output, job_finish(&prep->job, result));
    schema_free(&prep->like);
    names_free(&prep->like_categories);
    arena_free(&prep->arena);
    return tool_finish(result);
}
