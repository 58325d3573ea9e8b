#include "base/options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/claims.h"
#include "base/error.h"
#include "base/text.h"

enum { MOST_OPTIONS = 64, FIRST_CODE = 256, HELP_COLUMN = 28 };

/* A command's tables laid end to end. */
struct flat_table {
    const struct option_entry *entry[MOST_OPTIONS];
    size_t count;
};

/* NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as the source writes them */
static void flatten(struct flat_table *flat, const struct option_entry *entry)
{
    for (; entry && (entry->name || entry->table); entry++) {
        if (entry->table)
            flatten(flat, entry->table);
        else if (flat->count < MOST_OPTIONS)
            flat->entry[flat->count++] = entry;
    }
}

static void print_help(const struct command *command, const struct flat_table *flat)
{
    printf("Usage: %s [OPTION]... %s\n%s\n\n", command->name, command->operands, command->summary);
    for (size_t i = 0; i < flat->count; i++) {
        const struct option_entry *entry = flat->entry[i];
        int column = entry->letter ? printf("  -%c, ", entry->letter) : printf("      ");
        column += printf("--%s", entry->name);
        if (entry->argument)
            column += printf(" %s", entry->argument);
        if (column + 2 > HELP_COLUMN) {
            putchar('\n');
            column = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - column, "", entry->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static bool parse_bytes(const char *text, double *value)
{
    static const char units[] = "KMGT";
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end == '\0')
        return end != text;
    const char *unit = strchr(units, toupper((unsigned char)*end));
    if (!unit || end[1] != '\0')
        return false;
    *value = ldexp(*value, 10 * (int)(unit - units + 1));
    return true;
}

static int take_number(const struct option_entry *entry, const char *text)
{
    uint64_t whole = 0;
    double value = 0;
    bool parsed;
    if (entry->whole) {
        parsed = parse_whole(text, &whole);
        value = (double)whole;
    } else {
        parsed = entry->real ? parse_real(text, &value) : parse_bytes(text, &value);
    }
    if (!parsed || !(value >= entry->least && value <= entry->most)) {
        const char *kind = entry->whole ? "whole number" : entry->real ? "number" : "size in bytes";
        return failure_as(STATUS_USAGE, "--%s: '%s' is not a %s from %s to %s", entry->name, text,
                          kind, double_text(entry->least).text, double_text(entry->most).text);
    }
    if (entry->whole)
        *entry->whole = whole;
    else if (entry->real)
        *entry->real = value;
    else
        *entry->bytes = (size_t)value;
    return 0;
}

/* -1 where `text` is not one of the words. */
static int place_among(const char *words, const char *separator, const char *text)
{
    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, separator);
        if (length == strlen(text) && memcmp(words, text, length) == 0)
            return place;
        words += length + (words[length] != '\0');
    }
    return -1;
}

struct short_text choice_text(const char *choices, int choice)
{
    struct short_text word;
    while (choice-- > 0)
        choices = strchr(choices, '|') + 1;
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(choices, "|"), choices);
    return word;
}

int choice_of(const char *choices, const char *word)
{
    return word ? place_among(choices, "|", word) : -1;
}

static int take_choice(const struct option_entry *entry, const char *text)
{
    int choice = choice_of(entry->argument, text);
    if (choice < 0)
        return failure_as(STATUS_USAGE, "--%s: '%s' is not one of %s", entry->name, text,
                          entry->argument);
    *entry->choice = choice;
    return 0;
}

static int take(const struct option_entry *entry, const char *text)
{
    if (entry->given)
        *entry->given = true;
    if (entry->flag) {
        *entry->flag = true;
    } else if (entry->text) {
        *entry->text = text;
    } else if (entry->list) {
        if (entry->list->count == OPTION_REPEATS)
            return failure_as(STATUS_USAGE, "--%s: given more than %d times", entry->name,
                              OPTION_REPEATS);
        entry->list->text[entry->list->count++] = text;
    } else {
        return entry->choice ? take_choice(entry, text) : take_number(entry, text);
    }
    return 0;
}

static const struct option_entry *entry_of(const struct flat_table *flat, int code)
{
    for (size_t i = 0; i < flat->count; i++)
        if (code == FIRST_CODE + (int)i || code == flat->entry[i]->letter)
            return flat->entry[i];
    return NULL;
}

static int read_arguments(const struct flat_table *flat, int argc, char **argv,
                          struct operands *operands)
{
    struct option longs[MOST_OPTIONS + 1] = {0};
    /* "-" hands operands back in place, whatever POSIXLY_CORRECT says; ":" keeps getopt quiet. */
    char shorts[2 * MOST_OPTIONS + 3] = "-:", *next_short = shorts + 2;
    for (size_t i = 0; i < flat->count; i++) {
        const struct option_entry *entry = flat->entry[i];
        longs[i] = (struct option){entry->name, !entry->flag, NULL, FIRST_CODE + (int)i};
        if (entry->letter)
            *next_short++ = entry->letter;
        if (entry->letter && !entry->flag)
            *next_short++ = ':';
    }

    *operands = (struct operands){.word = argv + 1};
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1;
         at = optind) {
        const struct option_entry *entry = entry_of(flat, code);
        if (code == 1)
            operands->word[operands->count++] = optarg;
        else if (code == ':')
            return failure_as(STATUS_USAGE, "%s needs a value", argv[at]);
        else if (!entry)
            return failure_as(STATUS_USAGE, "%s: unknown option; try --help", argv[at]);
        else if (take(entry, optarg) < 0)
            return -1;
        for (size_t i = 0; i < flat->count; i++)
            operands->given |= (option_set)(flat->entry[i] == entry) << i;
    }
    while (optind < argc)
        operands->word[operands->count++] = argv[optind++];
    return 0;
}

int options_parse(const struct command *command, int argc, char **argv, struct operands *operands)
{
    static const struct option_entry none[] = {{0}};
    bool help = false, version = false;
    const struct option_entry all[] = {
        {.table = command->options ? command->options : none},
        {"help", NULL, "show this help", .flag = &help, .letter = 'h'},
        {"version", NULL, "show the version", .flag = &version},
        {0},
    };
    struct flat_table flat = {0};
    flatten(&flat, all);
    if (read_arguments(&flat, argc, argv, operands) < 0)
        return -1;

    if (help)
        print_help(command, &flat);
    else if (version)
        printf("%.*s (nnpipe) %s\n", (int)strcspn(command->name, " "), command->name,
               NNPIPE_VERSION);
    if (help || version)
        return 0;
    if (operands->count < command->least_operands || operands->count > command->most_operands)
        return failure_as(STATUS_USAGE, "too %s operands: expected %s; try --help",
                          operands->count < command->least_operands ? "few" : "many",
                          command->operands);
    return 1;
}

int options_preset(const struct command *command, option_set given, const char *words,
                   option_set *named)
{
    struct flat_table flat = {0};
    flatten(&flat, command->options);
    struct short_text name, value;
    for (int length = 0; *words; words += length) {
        if (sscanf(words, "--%63s %63s %n", name.text, value.text, &length) != 2)
            return failure("'%s' is not an option and its value", words);
        size_t i = 0;
        while (i < flat.count &&
               !(flat.entry[i]->presettable && strcmp(flat.entry[i]->name, name.text) == 0))
            i++;
        if (i == flat.count)
            return failure("--%s cannot be preset", name.text);
        if (!(given >> i & 1) && take(flat.entry[i], value.text) < 0)
            return -1;
        *named |= (option_set)1 << i;
    }
    return 0;
}

option_set options_named(const struct command *command, const char *names)
{
    struct flat_table flat = {0};
    flatten(&flat, command->options);
    option_set set = 0;
    for (size_t i = 0; i < flat.count; i++)
        set |= (option_set)(place_among(names, " ", flat.entry[i]->name) >= 0) << i;
    return set;
}

option_set options_in(const struct command *command, const struct option_entry *table)
{
    option_set set = 0;
    for (; table->name; table++)
        set |= options_named(command, table->name);
    return set;
}

static int format(const struct option_entry *entry, FILE *stream)
{
    if (entry->text && strchr(*entry->text, '\n'))
        return failure_as(STATUS_USAGE, "--%s: its value holds a newline", entry->name);
    fprintf(stream, "--%s", entry->name);
    if (entry->whole || entry->bytes)
        fprintf(stream, "=%zu", entry->whole ? *entry->whole : *entry->bytes);
    else if (entry->real)
        fprintf(stream, "=%s", double_text(*entry->real).text);
    else if (entry->choice)
        fprintf(stream, "=%s", choice_text(entry->argument, *entry->choice).text);
    else if (entry->text)
        fprintf(stream, "=%s", *entry->text);
    fputc('\n', stream);
    return 0;
}

int options_format(const struct command *command, option_set set, FILE *stream)
{
    struct flat_table flat = {0};
    flatten(&flat, command->options);
    for (size_t i = 0; i < flat.count; i++)
        if (set >> i & 1 && format(flat.entry[i], stream) < 0)
            return -1;
    return 0;
}

int options_claim_outputs(const struct command *command)
{
    struct flat_table flat = {0};
    flatten(&flat, command->options);
    for (size_t i = 0; i < flat.count; i++) {
        const struct option_entry *entry = flat.entry[i];
        if (entry->writes == WRITES_NOTHING || !*entry->text)
            continue;
        if ((entry->writes == WRITES_RESULT ? claim_result(*entry->text)
                                            : claim_output(*entry->text, entry->name)) < 0)
            return -1;
    }
    return 0;
}
