#include "tensor/deal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"

int dealer_create(struct dealer *dealer, const struct split *split)
{
    *dealer = (struct dealer){.split = split};
    int fault = split->group ? regcomp(&dealer->pattern, split->group, REG_EXTENDED) : 0;
    if (fault) {
        char cause[128];
        regerror(fault, &dealer->pattern, cause, sizeof cause);
        return failure_as(STATUS_USAGE, "--group '%s': %s", split->group, cause);
    }
    dealer->grouped = split->group != NULL;
    return 0;
}

/* A turn passes over the shards that are a typical lot ahead, so that the others catch up. */
static void begin_turn(struct dealer *dealer)
{
    uint64_t least = UINT64_MAX,
             typical = larger(dealer->all.rows / larger(dealer->all.lots, 1), 1);
    for (size_t i = 0; i < dealer->split->parts; i++)
        least = smaller(least, dealer->parts[i].rows);
    for (size_t i = 0; i < dealer->split->parts; i++)
        if (dealer->parts[i].rows < least + typical)
            dealer->hand[dealer->hand_size++] = i;
}

static size_t draw_from_hand(struct dealer *dealer)
{
    double draw = random_uniform(dealer->split->seed, dealer->all.lots);
    size_t *drawn = &dealer->hand[(size_t)(draw * (double)dealer->hand_size)], part = *drawn;
    *drawn = dealer->hand[--dealer->hand_size];
    return part;
}

/* In a fixed order, data whose classes come round in a cycle would give a shard one class. */
static size_t choose_shard(struct dealer *dealer)
{
    if (dealer->hand_size == 0)
        begin_turn(dealer);
    return draw_from_hand(dealer);
}

/*
 * Chromy's sequential sampling. Every lot has the same chance, yet the number held out is always
 * the number due, rounded up or down; so data that is sorted by class is sampled class by class.
 */
static size_t choose_side(const struct dealer *dealer)
{
    double fraction = dealer->split->holdout, held = (double)dealer->parts[PART_TEST].lots;
    double due, due_next;
    double rest = modf(fraction * (double)dealer->all.lots, &due);
    double rest_next = modf(fraction * (double)(dealer->all.lots + 1), &due_next);
    double chance;
    if (due_next > due)
        chance = held > due ? rest_next / rest : 1;
    else
        chance = held > due ? 0 : (rest_next - rest) / (1 - rest);
    return random_uniform(dealer->split->seed, dealer->all.lots) < chance ? PART_TEST : PART_TRAIN;
}

/* Each fold's count of the items of one class. */
static uint64_t *class_items_of(struct dealer *dealer, int32_t label)
{
    size_t first = (size_t)(label + 1) * dealer->split->parts, end = first + dealer->split->parts;
    if (RESERVE(dealer->class_items, dealer->class_items_capacity, end) < 0)
        return NULL;
    while (dealer->class_items_size < end)
        dealer->class_items[dealer->class_items_size++] = 0;
    return dealer->class_items + first;
}

/*
 * Of the folds with the fewest items of the class, one of those with the fewest in all. Groups
 * differ in size, so they need a typical lot's slack, or the seed would have no ties to break.
 */
static size_t choose_fold(struct dealer *dealer, const uint64_t *class_items)
{
    size_t folds = dealer->split->parts;
    uint64_t slack = dealer->all.lots < folds ? 1 : dealer->all.items / dealer->all.lots;
    uint64_t fewest_of_class = UINT64_MAX, fewest = UINT64_MAX;
    for (size_t i = 0; i < folds; i++)
        fewest_of_class = smaller(fewest_of_class, class_items[i]);
    for (size_t i = 0; i < folds; i++)
        if (class_items[i] < fewest_of_class + slack)
            fewest = smaller(fewest, dealer->parts[i].items);
    dealer->hand_size = 0;
    for (size_t i = 0; i < folds; i++)
        if (class_items[i] < fewest_of_class + slack && dealer->parts[i].items < fewest + slack)
            dealer->hand[dealer->hand_size++] = i;
    return draw_from_hand(dealer);
}

static int32_t deal_lot(struct dealer *dealer, const uint64_t *class_items)
{
    enum split_kind kind = dealer->split->kind;
    size_t part = kind == SPLIT_FOLDS    ? choose_fold(dealer, class_items)
                  : kind == SPLIT_SHARDS ? choose_shard(dealer)
                                         : choose_side(dealer);
    dealer->parts[part].lots++;
    dealer->all.lots++;
    return (int32_t)part;
}

/* The group's place, which is a new one if no name has given this match before. */
static int32_t place_group(struct dealer *dealer, const char *name)
{
    if (!name)
        return failure("item %" PRIu64 " has no name for --group to match; "
                       "give nn-prep table --id",
                       dealer->all.items + 1);
    regmatch_t matches[2], *match = &matches[dealer->pattern.re_nsub > 0];
    if (regexec(&dealer->pattern, name, COUNT_OF(matches), matches, 0) != 0 ||
        match->rm_so == match->rm_eo)
        return failure("item %" PRIu64 ": --group '%s', an extended regular expression, matches "
                       "nothing in the name '%s'",
                       dealer->all.items + 1, dealer->split->group, name);
    char *text = strndup(name + match->rm_so, (size_t)(match->rm_eo - match->rm_so));
    int32_t group = text ? names_add(&dealer->groups, text) : failure("out of memory");
    free(text);
    return group;
}

static int32_t deal_group(struct dealer *dealer, const char *name, const uint64_t *class_items)
{
    int32_t group = place_group(dealer, name);
    if (group < 0 || RESERVE(dealer->group_parts, dealer->group_capacity, (size_t)group + 1) < 0)
        return -1;
    if ((uint64_t)group == dealer->all.lots)
        dealer->group_parts[group] = deal_lot(dealer, class_items);
    return dealer->group_parts[group];
}

int32_t dealer_choose(struct dealer *dealer, const char *name, int32_t label)
{
    uint64_t *class_items = class_items_of(dealer, dealer->split->kind == SPLIT_FOLDS ? label : -1);
    if (!class_items)
        return -1;
    int32_t part =
        dealer->grouped ? deal_group(dealer, name, class_items) : deal_lot(dealer, class_items);
    if (part < 0)
        return -1;
    class_items[part]++;
    dealer->parts[part].items++;
    dealer->all.items++;
    return part;
}

void dealer_count_rows(struct dealer *dealer, size_t part, size_t rows)
{
    dealer->parts[part].rows += rows;
    dealer->all.rows += rows;
}

int dealer_check(const struct dealer *dealer)
{
    const struct split *split = dealer->split;
    const char *lots = dealer->grouped ? "groups" : "items";
    if (dealer->all.rows == 0)
        return failure("has no rows");
    if (split->kind == SPLIT_FOLDS && dealer->all.lots < split->parts)
        return failure("too few %s (%" PRIu64 ") for --folds %zu", lots, dealer->all.lots,
                       split->parts);
    if (split->kind == SPLIT_HOLDOUT &&
        !(dealer->parts[PART_TRAIN].lots && dealer->parts[PART_TEST].lots))
        return failure("too few %s (%" PRIu64 ") to hold out %g of them", lots, dealer->all.lots,
                       split->holdout);
    return 0;
}

void dealer_free(struct dealer *dealer)
{
    if (dealer->grouped)
        regfree(&dealer->pattern);
    names_free(&dealer->groups);
    free(dealer->group_parts);
    free(dealer->class_items);
}
