/*
 * What a read through zlib came to, as one of our errors. The caller owns the file.
 */
#ifndef BASE_GZIP_H
#define BASE_GZIP_H

#include <zlib.h>

#include "base/error.h"

/* For when gzread() gives nothing more: 0 at the true end. */
static inline int gzip_check_end(gzFile file)
{
    int cause;
    gzerror(file, &cause);
    if (cause == Z_ERRNO)
        return failure_errno("cannot read");
    if (cause != Z_OK)
        return failure("the gzip data is %s", cause == Z_BUF_ERROR ? "cut short" : "damaged");
    return 0;
}

#endif
