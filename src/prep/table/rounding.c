#include "prep/table/rounding.h"

#include <float.h>
#include <math.h>

/* What may be lost in silence: of a column's range, and of the steps from one row to the next. */
#define MOST_ERROR_SHARE 1e-3
#define MOST_MERGED_SHARE 1e-2
/* A range this small, for the size of its values, is only the noise of someone's arithmetic. */
#define NOISE (4 * DBL_EPSILON)

void rounding_add(struct rounding *rounding, double value)
{
    if (fabs(value) > FLT_MAX)
        return; /* the writer refuses it */
    bool first = rounding->count++ == 0;
    double error = fabs((float)value - value);
    if (first || value < rounding->least)
        rounding->least = value;
    if (first || value > rounding->most)
        rounding->most = value;
    if (error > rounding->worst_error)
        rounding->worst_error = error;
    if (fabs(value) >= 1 << FLT_MANT_DIG) {
        double last = rounding->last_large;
        rounding->merged += value != last && (float)value == (float)last;
        rounding->last_large = value;
    }
}

bool rounding_blurs(const struct rounding *rounding)
{
    double range = rounding->most - rounding->least;
    if ((double)rounding->merged > MOST_MERGED_SHARE * (double)rounding->count)
        return true;
    return range > NOISE * fabs(rounding->most) && rounding->worst_error > MOST_ERROR_SHARE * range;
}
