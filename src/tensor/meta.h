/*
 * Metadata: ordered `key=value` pairs, and their form as text.
 *
 * It starts as all zeros, and owns its strings. A failure to set a pair sticks, and is returned
 * when the text is made, so a run of meta_set() calls needs no checks.
 */
#ifndef TENSOR_META_H
#define TENSOR_META_H

#include "base/error.h"
#include "base/memory.h"
#include "base/names.h"

struct meta {
    struct names keys;
    char **values;
    size_t capacity;
    bool failed;
};

/* A key holds neither "=" nor a newline; a value may hold anything. */
int meta_set(struct meta *meta, const char *key, const char *format, ...) PRINTF_LIKE(3);
/* NULL where the key is absent. */
const char *meta_get(const struct meta *meta, const char *key);
/* These fail, naming the key, where it is absent or no such number. */
int meta_get_whole(const struct meta *meta, const char *key, uint64_t *value);
int meta_get_real(const struct meta *meta, const char *key, double *value);

/* A double within a struct, and its key. A table of them ends with a zeroed entry. */
struct meta_field {
    const char *key;
    size_t offset;
};
#define META_FIELD(type, name)      \
    {                               \
#name, offsetof(type, name) \
    }

void meta_set_fields(struct meta *meta, const struct meta_field *fields, const void *from);
int meta_get_fields(const struct meta *meta, const struct meta_field *fields, void *to);

/* Copies the pairs whose keys begin with `prefix`. */
int meta_copy(struct meta *to, const struct meta *from, const char *prefix);
/*
 * Fails, naming the first difference, unless the two have the same pairs under `prefix`:
 * "rate is 8000 here, but 16000 in OTHER_NAME".
 */
int meta_compare(const struct meta *here, const struct meta *other, const char *other_name,
                 const char *prefix);

/* Appends to `text`, with no closing NUL. */
int meta_format(const struct meta *meta, struct buffer *text);
int meta_parse(struct meta *meta, const char *text, size_t size);
void meta_free(struct meta *meta);

#endif
