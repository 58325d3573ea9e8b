#include "decode/symbols.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

int symbols_add(struct symbols *string, struct symbol symbol)
{
    if (RESERVE(string->at, string->capacity, string->count + 1) < 0)
        return -1;
    string->at[string->count++] = symbol;
    return 0;
}

void symbols_reverse(struct symbols *string)
{
    for (size_t i = 0; i < string->count / 2; i++) {
        struct symbol *other = &string->at[string->count - 1 - i], earlier = *other;
        *other = string->at[i];
        string->at[i] = earlier;
    }
}

void symbols_ignore(struct symbols *string, const struct names *names,
                    const struct option_list *ignored)
{
    for (size_t k = 0; k < ignored->count; k++) {
        int32_t id = names_find(names, ignored->text[k]);
        size_t kept = 0;
        for (size_t i = 0; i < string->count; i++)
            if (string->at[i].id != id)
                string->at[kept++] = string->at[i];
        string->count = kept;
    }
}

/* The deletions and insertions follow from these, and from the lengths of the two strings. */
struct cost {
    uint32_t edits, substitutions;
};

static struct cost cheaper(struct cost one, struct cost other)
{
    return other.edits < one.edits ? other : one;
}

/* Levenshtein's table, a row at a time. A cell carries its own counts, so none is traced back. */
int symbols_compare(const struct symbols *reference, const struct symbols *guess,
                    struct edits *total)
{
    struct cost *row = allocate(guess->count + 1, sizeof *row);
    if (!row)
        return -1;
    for (size_t j = 0; j <= guess->count; j++)
        row[j].edits = (uint32_t)j;
    for (size_t i = 0; i < reference->count; i++) {
        struct cost diagonal = row[0];
        row[0].edits++;
        for (size_t j = 0; j < guess->count; j++) {
            bool differ = reference->at[i].id != guess->at[j].id;
            struct cost matched = {diagonal.edits + differ, diagonal.substitutions + differ};
            struct cost gap = cheaper(row[j + 1], row[j]);
            gap.edits++;
            diagonal = row[j + 1];
            row[j + 1] = cheaper(matched, gap);
        }
    }
    struct cost cost = row[guess->count];
    uint64_t gaps = cost.edits - cost.substitutions,
             insertions = (gaps + guess->count - reference->count) / 2;
    total->substitutions += cost.substitutions;
    total->deletions += gaps - insertions;
    total->insertions += insertions;
    total->length += reference->count;
    free(row);
    return 0;
}

void symbols_free(struct symbols *string)
{
    free(string->at);
}

void edits_print(FILE *stream, const char *unit, struct edits edits, bool in_detail)
{
    uint64_t count = edits.substitutions + edits.deletions + edits.insertions;
    fprintf(stream, "%s_error_rate\t%s\n%ss\t%" PRIu64 "\n", unit,
            double_text((double)count / (double)edits.length).text, unit, edits.length);
    if (in_detail)
        fprintf(stream,
                "substitutions\t%" PRIu64 "\ndeletions\t%" PRIu64 "\ninsertions\t%" PRIu64 "\n",
                edits.substitutions, edits.deletions, edits.insertions);
}
