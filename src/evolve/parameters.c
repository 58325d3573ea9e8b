#include "evolve/parameters.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

/* Whole numbers below the first print in full, and no mutant overflows from below the second. */
static const double WHOLE_LIMIT = 1e15, REAL_LIMIT = 1e300;

static int check_name(const struct parameters *parameters, const char *name)
{
    bool plain = isalpha((unsigned char)*name) || *name == '_';
    for (const char *at = name; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("_-.", *at));
    if (!plain)
        return failure("a name starts with a letter, and has letters, digits, '_', '-' and '.'");
    if (strcmp(name, "run") == 0 || strcmp(name, "best") == 0 || strcmp(name, "evaluations") == 0)
        return failure("the result has a column of that name already");
    if (names_find(&parameters->names, name) >= 0)
        return failure("that name is given twice");
    return 0;
}

static int parse_range(struct parameter_range *range, char *text)
{
    const char *least = strsep(&text, ":"), *most = strsep(&text, ":");
    if (!most || !parse_real(least, &range->least) || !parse_real(most, &range->most))
        return failure("expected NAME=LO:HI, where LO and HI are numbers");
    for (const char *word; (word = strsep(&text, ":"));) {
        if (strcmp(word, "log") == 0)
            range->logarithmic = true;
        else if (strcmp(word, "int") == 0)
            range->whole = true;
        else
            return failure("'%s' is not log or int", word);
    }
    double limit = range->whole ? WHOLE_LIMIT : REAL_LIMIT;
    if (range->least > range->most)
        return failure("LO is above HI");
    if (range->logarithmic && range->least <= 0)
        return failure("log needs LO above 0");
    if (range->whole && (range->least != floor(range->least) || range->most != floor(range->most)))
        return failure("int needs whole numbers for LO and HI");
    if (range->least <= -limit || range->most >= limit)
        return failure("LO and HI must be less than %g in size", limit);
    return 0;
}

static int add(struct parameters *parameters, char *text)
{
    size_t i = parameters->names.count;
    struct parameter_range range = {0};
    const char *name = strsep(&text, "=");
    if (i == MOST_PARAMETERS)
        return failure("there may be %d parameters", MOST_PARAMETERS);
    if (!text)
        return failure("expected NAME=LO:HI");
    if (check_name(parameters, name) < 0 || parse_range(&range, text) < 0)
        return -1;
    /* The two ends of a range of whole numbers get as much of the box as those between. */
    double margin = range.whole ? 0.5 : 0, lower = range.least - margin,
           upper = range.most + margin;
    parameters->ranges[i] = range;
    parameters->lower[i] = range.logarithmic ? log(lower) : lower;
    parameters->upper[i] = range.logarithmic ? log(upper) : upper;
    return names_add(&parameters->names, name) < 0 ? -1 : 0;
}

int parameters_add(struct parameters *parameters, const char *text)
{
    char *copy = duplicate(text);
    if (!copy)
        return -1;
    int result = add(parameters, copy);
    free(copy);
    return result < 0 ? failure_as(STATUS_USAGE, "--param %s: %s", text, error_message()) : 0;
}

struct short_text parameters_text(const struct parameters *parameters, const double *point,
                                  size_t i)
{
    return double_text(parameter_value(parameters->ranges[i], point[i]));
}

void parameters_free(struct parameters *parameters)
{
    names_free(&parameters->names);
}
