/*
 * A tensor in a stranger's file. It points into that file, where its bytes may lie unaligned.
 */
#ifndef IMPORT_FOREIGN_H
#define IMPORT_FOREIGN_H

#include "base/protobuf.h"
#include "base/text.h"

enum foreign_type {
    FOREIGN_OTHER,
    FOREIGN_F16,
    FOREIGN_BF16,
    FOREIGN_F32,
    FOREIGN_F64,
    FOREIGN_I64
};
enum { MOST_FOREIGN_AXES = 6 };

struct foreign {
    const char *name; /* NULL where there is no tensor */
    enum foreign_type type;
    size_t rank, axis[MOST_FOREIGN_AXES];
    struct slice bytes;
};

int foreign_add_axis(struct foreign *tensor, int64_t length);
/* SIZE_MAX where that overflows. */
size_t foreign_count(const struct foreign *tensor);
/* Fails unless its type is one of ours, and its bytes are just those that its shape needs. */
int foreign_check(const struct foreign *tensor);
/* Once it has been checked. */
double foreign_at(const struct foreign *tensor, size_t place);
struct short_text foreign_shape_text(const struct foreign *tensor);

#endif
