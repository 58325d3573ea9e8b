#include "prep/table/keys.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

/*
 * With fewer cells than these, any column may have no two alike: without, and with, a key's name.
 */
enum { LEAST_CELLS = 20, LEAST_NAMED_CELLS = 5 };
enum { MOST_COMPARED = 1 << 16, MOST_COMPARED_IN_ALL = 1 << 21, MOST_IDLE_REPEATS = 100 };

#define LEAST_DISTINCT_SHARE 0.95
/*
 * A counter fills half of its range, even after some of its rows have been taken out. Measurements
 * that did so would repeat by chance; a counter may do so only this share as often.
 */
#define MOST_COUNTER_STRIDE 2
#define MOST_SHARE_OF_CHANCE 0.1
#define LEAST_CHANCE_REPEATS 4
/* Unix times of a row a second, from 2001 to 2039, look just like a counter. */
#define EARLIEST_TIME 1e9
#define LATEST_TIME 2.2e9

static const char key_words[] =
    " id key uid uuid guid no nr number serial code index idx row rownames account phone ";
static const char measure_words[] = " year yr month week day date hour minute second seconds time "
                                    "timestamp epoch age price cost amount ";

/* Whether the last word of a name such as "order_id" or "PassengerId" is in the list. */
static bool ends_in(const char *name, const char *words)
{
    const char *end = name + strlen(name), *start = end;
    while (start > name && isalpha((unsigned char)start[-1]) &&
           !(isupper((unsigned char)*start) && islower((unsigned char)start[-1])))
        start--;
    size_t length = (size_t)(end - start);
    for (const char *at = words; length && (at = strcasestr(at, start)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_named_as_key(const char *name)
{
    return ends_in(name, key_words) || strncasecmp(name, "id_", 3) == 0;
}

int wholes_add(struct wholes *wholes, const char *cell, double value, size_t columns)
{
    wholes->fractions |= value != floor(value);
    wholes->least = wholes->count ? fmin(wholes->least, value) : value;
    wholes->most = wholes->count ? fmax(wholes->most, value) : value;
    wholes->count++;
    uint64_t repeats = wholes->compared - wholes->seen.count;
    if (wholes->fractions || repeats > wholes->seen.count / 10 + MOST_IDLE_REPEATS ||
        wholes->compared >= MOST_COMPARED || wholes->compared * columns >= MOST_COMPARED_IN_ALL)
        return 0;
    wholes->compared++;
    return names_add(&wholes->seen, cell) < 0 ? -1 : 0;
}

bool wholes_are_keys(const struct wholes *wholes, const char *name)
{
    double count = (double)wholes->count, range = wholes->most - wholes->least + 1;
    if (wholes->fractions || range < LEAST_DISTINCT_SHARE * count ||
        !texts_are_keys(wholes->compared, wholes->seen.count, name))
        return false;
    if (is_named_as_key(name))
        return true;
    bool times = wholes->least >= EARLIEST_TIME && wholes->most <= LATEST_TIME;
    if (times || ends_in(name, measure_words) || wholes->least < 0 ||
        range > MOST_COUNTER_STRIDE * count)
        return false;
    double compared = (double)wholes->compared, by_chance = compared * compared / (2 * range);
    return by_chance >= LEAST_CHANCE_REPEATS &&
           compared - (double)wholes->seen.count <= MOST_SHARE_OF_CHANCE * by_chance;
}

bool texts_are_keys(uint64_t count, uint64_t distinct, const char *name)
{
    return count >= (is_named_as_key(name) ? LEAST_NAMED_CELLS : LEAST_CELLS) &&
           (double)distinct >= LEAST_DISTINCT_SHARE * (double)count;
}
