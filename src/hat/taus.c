#include "hat/taus.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "hat/backend.h"

#define MOST_STRIDE 1e15

/* In its place, and only once. */
static int add_stride(struct taus *taus, size_t stride)
{
    size_t place = 0;
    while (place < taus->listed_count && taus->listed[place] < stride)
        place++;
    if (place < taus->listed_count && taus->listed[place] == stride)
        return 0;
    if (taus->listed_count == MOST_STRIDES_AT_ONCE)
        return failure_as(STATUS_USAGE, "--taus: a list may have %d", MOST_STRIDES_AT_ONCE);
    if (RESERVE(taus->listed, taus->capacity, taus->listed_count + 1) < 0)
        return -1;
    memmove(taus->listed + place + 1, taus->listed + place,
            (taus->listed_count++ - place) * sizeof *taus->listed);
    taus->listed[place] = stride;
    return 0;
}

static int add_tau(struct taus *taus, const char *word)
{
    double tau;
    if (!parse_real(word, &tau))
        return failure_as(STATUS_USAGE, "--taus: '%s' is not octave, all or a number of seconds",
                          word);
    double stride = round(tau / taus->tau0);
    if (stride < 1 || stride > MOST_STRIDE || fabs(tau / taus->tau0 - stride) > 1e-9 * stride)
        return failure_as(STATUS_USAGE, "--taus: %s is not a multiple of --tau0, which is %s", word,
                          double_text(taus->tau0).text);
    return add_stride(taus, (size_t)stride);
}

int taus_parse(struct taus *taus, const char *text)
{
    taus->spacing = strcmp(text, "octave") == 0 ? SPACING_OCTAVE
                    : strcmp(text, "all") == 0  ? SPACING_ALL
                                                : SPACING_LISTED;
    if (taus->spacing != SPACING_LISTED)
        return 0;
    char *copy = duplicate(text), *rest = copy;
    int result = copy ? 0 : -1;
    while (result == 0 && rest)
        result = add_tau(taus, strsep(&rest, ","));
    free(copy);
    return result;
}

void taus_free(struct taus *taus)
{
    free(taus->listed);
    *taus = (struct taus){0};
}

size_t taus_stride(const struct taus *taus, size_t place)
{
    if (taus->spacing == SPACING_ALL)
        return place + 1;
    if (taus->spacing == SPACING_OCTAVE)
        return place < 8 * sizeof(size_t) ? (size_t)1 << place : SIZE_MAX;
    return place < taus->listed_count ? taus->listed[place] : SIZE_MAX;
}
