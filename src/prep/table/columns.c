#include "prep/table/columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FOLDED_SIZE = 1024 };

static const char *const role_words[] = {
    [ROLE_FEATURE] = "a feature", [ROLE_LABEL] = "the label", [ROLE_TARGET] = "a target",
    [ROLE_ID] = "the --id",       [ROLE_IGNORED] = "ignored",
};

static const char *fold(char *folded, const char *name)
{
    size_t length = 0;
    for (name = without_remark_sign(name); name[length] && length + 1 < FOLDED_SIZE; length++)
        folded[length] = (char)tolower((unsigned char)name[length]);
    folded[length] = '\0';
    return folded;
}

int layout_add(struct layout *layout, const char *name)
{
    size_t i = layout->count, known = layout->names.count;
    if (RESERVE(layout->columns, layout->capacity, i + 1) < 0 ||
        RESERVE(layout->places, layout->place_capacity, i + 1) < 0)
        return -1;
    char *copy = duplicate(*name ? name : double_text((double)i + 1).text), folded[FOLDED_SIZE];
    layout->columns[layout->count++] = (struct column){copy, i, .unnamed = !*name};
    int32_t place = copy ? names_add(&layout->names, fold(folded, copy)) : -1;
    if (place < 0)
        return -1;
    layout->places[place] = (size_t)place == known ? i : SIZE_MAX;
    return 0;
}

int layout_create(struct layout *layout, char *const *header, size_t count)
{
    layout->headed = header;
    for (size_t i = 0; i < count; i++)
        if (layout_add(layout, header ? header[i] : "") < 0)
            return -1;
    return 0;
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        free(layout->columns[i].name);
        names_free(&layout->columns[i].categories);
    }
    free(layout->columns);
    free(layout->places);
    free(layout->features.column);
    free(layout->answers.column);
    free(layout->means);
    names_free(&layout->names);
    *layout = (struct layout){0};
}

struct column *layout_find(const struct layout *layout, const char *name)
{
    char folded[FOLDED_SIZE];
    int32_t place = names_find(&layout->names, fold(folded, name));
    if (place < 0)
        return NULL;
    if (layout->places[place] != SIZE_MAX)
        return &layout->columns[layout->places[place]];
    struct column *found = NULL;
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->columns[i].unnamed || strcmp(layout->columns[i].name, name) != 0)
            continue;
        if (found)
            return NULL;
        found = &layout->columns[i];
    }
    return found;
}

struct column *layout_find_aside(const struct layout *layout, const char *name)
{
    bool corner = layout->headed && layout->columns[0].unnamed && strcmp(name, "1") == 0;
    return corner ? layout->columns : layout_find(layout, name);
}

static int select_column(struct selection *selection, struct column *column)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
    if (RESERVE(selection->column, selection->capacity, selection->count + 1) < 0)
        return -1;
    selection->column[selection->count++] = column;
    return 0;
}

int layout_assign(struct layout *layout, struct column *column, enum role role)
{
    if (column->role != ROLE_NONE)
        return failure("the column '%s' is %s already", column->name, role_words[column->role]);
    column->role = role;
    if (role == ROLE_ID)
        layout->id = column;
    if (role == ROLE_ID || role == ROLE_IGNORED)
        return 0;
    /* --like will have to find it again, by name. */
    if (layout_find(layout, column->name) != column)
        return failure(
            "several columns are named '%s'; rename them, or leave them out with --ignore",
            column->name);
    layout->labelled |= role == ROLE_LABEL;
    return select_column(role == ROLE_FEATURE ? &layout->features : &layout->answers, column);
}

static int no_such_column(const struct layout *layout, const char *word)
{
    if (!layout->headed)
        return failure("there is no column '%s': they are numbered 1 to %zu, and have no names "
                       "(unless --header yes)",
                       word, layout->count);
    char known[ERROR_SIZE / 4] = "";
    for (size_t i = 0, length = 0; i < layout->count && length < sizeof known; i++)
        length += (size_t)snprintf(known + length, sizeof known - length, i ? ", %s" : "%s",
                                   layout->columns[i].name);
    return failure("no single column is named '%s'; they are: %s", word, known);
}

/* A name, a number from 1, or FIRST-LAST. */
static int find_range(const struct layout *layout, const char *word, enum role role, size_t *first,
                      size_t *last)
{
    bool aside = role == ROLE_ID || role == ROLE_IGNORED;
    const struct column *column =
        aside ? layout_find_aside(layout, word) : layout_find(layout, word);
    if (column) {
        *first = *last = column->place;
        return 0;
    }
    char *end;
    size_t from = strtoull(word, &end, 10);
    size_t to = *end == '-' ? strtoull(end + 1, &end, 10) : from;
    if (*end || from < 1 || from > to || to > layout->count)
        return no_such_column(layout, word);
    *first = from - 1;
    *last = to - 1;
    return 0;
}

/* ROLE_NONE stands for --text, which marks columns and gives them no role. */
static int assign_word(struct layout *layout, const char *word, enum role role)
{
    size_t first = 0, last = 0;
    if (find_range(layout, word, role, &first, &last) < 0)
        return -1;
    if (first < last && (role == ROLE_LABEL || role == ROLE_ID))
        return failure("'%s' is more than one column", word);
    for (struct column *column = layout->columns + first; column <= layout->columns + last;
         column++) {
        column->wanted = true;
        if (role == ROLE_NONE)
            column->literal = column->role != ROLE_TARGET;
        else if (layout_assign(layout, column, role) < 0)
            return -1;
    }
    return 0;
}

static int assign_list(struct layout *layout, const char *text, enum role role)
{
    char *copy = duplicate(text), *rest = copy;
    bool single = role == ROLE_LABEL || role == ROLE_ID || layout_find(layout, text);
    int result = copy ? 0 : -1;
    while (result == 0 && rest)
        result = assign_word(layout, trim(strsep(&rest, single ? "" : ",")), role);
    free(copy);
    return result;
}

int layout_choose_roles(struct layout *layout, const struct table_options *options)
{
    const struct {
        const char *option, *text;
        enum role role;
    } choices[] = {
        {"label", options->label, ROLE_LABEL},
        {"target", options->targets, ROLE_TARGET},
        {"id", options->id, ROLE_ID},
        {"item", options->item, ROLE_ID},
        {"ignore", options->ignored, ROLE_IGNORED},
        {"columns", options->columns, ROLE_FEATURE},
        {"text", options->text, ROLE_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i].text && assign_list(layout, choices[i].text, choices[i].role) < 0)
            return failure_in("--%s", choices[i].option);
    return 0;
}

int layout_take_the_rest(struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        struct column *column = &layout->columns[i];
        if (column->role == ROLE_NONE && layout_assign(layout, column, ROLE_FEATURE) < 0)
            return -1;
    }
    return 0;
}

int layout_place(struct layout *layout)
{
    layout->width = 0;
    for (size_t i = 0; i < layout->features.count; i++) {
        layout->features.column[i]->first = layout->width;
        layout->width += column_width(layout->features.column[i]);
    }
    if (layout->width == 0)
        return failure("no column is left to be a feature");
    if (layout->width > MOST_COLUMNS)
        return failure("its columns and categories make %zu values a row, past the limit of %d",
                       layout->width, MOST_COLUMNS);
    layout->means = allocate(layout->width, sizeof *layout->means);
    return layout->means ? 0 : -1;
}

int expect_option_names(struct names *names, const struct table_options *options)
{
    const char *lists[] = {options->label,   options->id,   options->targets, options->columns,
                           options->ignored, options->text, options->item};
    int32_t place = 0;
    for (size_t i = 0; place >= 0 && i < COUNT_OF(lists); i++) {
        char *copy = duplicate(lists[i] ? lists[i] : ""), *rest = copy;
        place = copy ? names_add(names, copy) : -1;
        while (place >= 0 && rest)
            place = names_add(names, trim(strsep(&rest, ",")));
        free(copy);
    }
    return place < 0 ? -1 : 0;
}

bool column_misses(const struct column *column, const char *cell)
{
    if (column->literal)
        return *cell == '\0';
    return cell_is_missing(cell) && names_find(&column->categories, cell) < 0;
}
