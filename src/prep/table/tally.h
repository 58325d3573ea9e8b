/*
 * What has been seen in one column of a table.
 *
 * A tally starts as all zeros, and owns what it holds. Errors do not name the file.
 */
#ifndef PREP_TABLE_TALLY_H
#define PREP_TABLE_TALLY_H

#include "prep/table/keys.h"
#include "prep/table/rounding.h"
#include "prep/table/rows.h"

struct tally {
    struct sighting numbers, texts;
    bool any_word; /* some text is no mere numeral */
    double mean;
    struct rounding rounding;
    struct short_text currency; /* the first that it met */
    struct names categories;    /* in order of meeting */
    uint64_t *category_rows;
    size_t capacity;

    /* Only for typed data. */
    struct sighting times, forms[TIME_FORM_COUNT];
    uint64_t quantities; /* texts such as "5 kg" */
    uint64_t measures;   /* texts such as "1.5 kg", and numbers with a doubtful mark */
    bool given_up;       /* it has too many texts, and too few alike, to go on listing them */
    struct wholes wholes;
};

/* Takes in the column's cell of the current row. */
int tally_add(struct tally *tally, const struct table *table, const struct column *column);
void tally_free(struct tally *tally);

/* Each records why, and is -1. */
int not_a_number(const char *cell, bool may_be_text);
int not_a_category(const char *cell);

#endif
