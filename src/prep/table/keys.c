#include "prep/table/keys.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

/* With fewer cells than these, any column may have no two alike: without, and with, a key's name.
 */
enum { LEAST_CELLS = 20, LEAST_NAMED_CELLS = 5 };
enum { MOST_COMPARED = 1 << 16, MOST_IDLE_REPEATS = 1000 };

#define LEAST_DISTINCT_SHARE 0.95
/*
 * Measurements that are whole may all differ too, but not while they fill half of their range, as
 * a counter does, even after some of its rows have been taken out.
 */
#define LEAST_COUNTER_DISTINCT_SHARE 0.99
#define MOST_COUNTER_STRIDE 2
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

int wholes_add(struct wholes *wholes, const char *cell, double value)
{
    wholes->fractions |= value != floor(value);
    wholes->least = wholes->count ? fmin(wholes->least, value) : value;
    wholes->most = wholes->count ? fmax(wholes->most, value) : value;
    wholes->count++;
    if (wholes->fractions || wholes->compared == MOST_COMPARED ||
        wholes->compared > 2 * wholes->seen.count + MOST_IDLE_REPEATS)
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
    return !times && !ends_in(name, measure_words) && wholes->least >= 0 &&
           range <= MOST_COUNTER_STRIDE * count &&
           (double)wholes->seen.count >= LEAST_COUNTER_DISTINCT_SHARE * (double)wholes->compared;
}

bool texts_are_keys(uint64_t count, uint64_t distinct, const char *name)
{
    return count >= (is_named_as_key(name) ? LEAST_NAMED_CELLS : LEAST_CELLS) &&
           (double)distinct >= LEAST_DISTINCT_SHARE * (double)count;
}
