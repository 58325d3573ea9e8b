/*
 * A table's columns: which of them are features, answers and names, and how each feature becomes
 * values. They are chosen by the options, or by the settings of a --like file.
 *
 * A layout starts as all zeros, and owns what it holds. Errors do not name the table's file.
 */
#ifndef PREP_TABLE_COLUMNS_H
#define PREP_TABLE_COLUMNS_H

#include "prep/table/table.h"

enum { MOST_CATEGORIES = 10000, MOST_TYPED_CATEGORIES = 1 << 21 };

enum role { ROLE_NONE, ROLE_FEATURE, ROLE_LABEL, ROLE_TARGET, ROLE_ID, ROLE_IGNORED };
enum kind { KIND_UNKNOWN, KIND_NUMBER, KIND_ONE_HOT, KIND_CATEGORY, KIND_TIME };

struct column {
    char *name; /* from the header, or else its number from 1 */
    size_t place;
    enum role role;
    bool unnamed;

    /* For features. */
    enum kind kind;
    bool literal;            /* --text: "NA" and "7" are categories like any other */
    bool wanted;             /* --columns or --text names it, so it stays whatever it looks like */
    struct names categories; /* where they are one-hot */
    enum time_form time_form;
    struct notation notation; /* of the first table that had these columns */
    size_t first;             /* the place of its first value in a row */
};

/* Some of a layout's columns, in order. */
struct selection {
    struct column **column;
    size_t count, capacity;
};

struct layout {
    struct column *columns;
    size_t count, capacity;
    bool headed, typed;
    char separator;     /* of the first table that had these columns */
    struct names names; /* in lower case */
    size_t *places;     /* for each of those: its column, or SIZE_MAX where several have it */
    size_t place_capacity;

    struct selection features, answers;
    struct column *id;
    bool labelled;  /* the one answer is a class */
    bool inherited; /* the features are a --like file's, and no row can change them */
    size_t width;   /* of a row of values */
    double *means;  /* one a value: what --missing mean fills in */
};

/* `header` may be NULL. */
int layout_create(struct layout *layout, char *const *header, size_t count);
/* A column after the others, before any has a role. */
int layout_add(struct layout *layout, const char *name);
void layout_free(struct layout *layout);

/* By name; then by name in any letter case. NULL, with no error, where not just one has it. */
struct column *layout_find(const struct layout *layout, const char *name);
/* The same, for a column to set aside: in pandas' header ",0,1,2", "1" is then the first. */
struct column *layout_find_aside(const struct layout *layout, const char *name);
/* Gives a column its role, and its place among the features or answers. */
int layout_assign(struct layout *layout, struct column *column, enum role role);
/* Gives the roles that the options ask for. */
int layout_choose_roles(struct layout *layout, const struct table_options *options);
/* Makes a feature of each column that has no role yet. */
int layout_take_the_rest(struct layout *layout);
/* Once the kinds and categories are known: sets each feature's `first`, and the width. */
int layout_place(struct layout *layout);

/* Adds to `names` each name that the options give. */
int expect_option_names(struct names *names, const struct table_options *options);
bool column_misses(const struct column *column, const char *cell);

static inline size_t column_width(const struct column *column)
{
    return column->kind == KIND_ONE_HOT ? column->categories.count : 1;
}

#endif
