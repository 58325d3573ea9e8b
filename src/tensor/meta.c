#include "tensor/meta.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int meta_set(struct meta *meta, const char *key, const char *format, ...)
{
    char *value;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (length < 0) {
        meta->failed = true;
        return failure("out of memory");
    }

    size_t count = meta->keys.count;
    int32_t place = -1;
    if (RESERVE(meta->values, meta->capacity, count + 1) == 0)
        place = names_add(&meta->keys, key);
    if (place < 0) {
        free(value);
        meta->failed = true;
        return -1;
    }
    if ((size_t)place < count)
        free(meta->values[place]);
    meta->values[place] = value;
    return 0;
}

const char *meta_get(const struct meta *meta, const char *key)
{
    int32_t place = names_find(&meta->keys, key);
    return place < 0 ? NULL : meta->values[place];
}

int meta_get_whole(const struct meta *meta, const char *key, uint64_t *value)
{
    const char *text = meta_get(meta, key);
    if (!text || !parse_whole(text, value))
        return failure("the key '%s' is missing, or is not a whole number", key);
    return 0;
}

int meta_get_real(const struct meta *meta, const char *key, double *value)
{
    const char *text = meta_get(meta, key);
    if (!text || !parse_real(text, value))
        return failure("the key '%s' is missing, or is not a number", key);
    return 0;
}

void meta_set_fields(struct meta *meta, const struct meta_field *fields, const void *from)
{
    for (const struct meta_field *field = fields; field->key; field++)
        meta_set(meta, field->key, "%s",
                 double_text(*(const double *)((const char *)from + field->offset)).text);
}

int meta_get_fields(const struct meta *meta, const struct meta_field *fields, void *to)
{
    for (const struct meta_field *field = fields; field->key; field++)
        if (meta_get_real(meta, field->key, (double *)((char *)to + field->offset)) < 0)
            return -1;
    return 0;
}

int meta_copy(struct meta *to, const struct meta *from, const char *prefix)
{
    for (size_t i = 0; i < from->keys.count; i++)
        if (starts_with(from->keys.name[i], prefix))
            meta_set(to, from->keys.name[i], "%s", from->values[i]);
    to->failed |= from->failed;
    return to->failed ? failure("out of memory") : 0;
}

/* The first key of `a` under `prefix` for which `b` has another value, or none. */
static const char *first_difference(const struct meta *a, const struct meta *b, const char *prefix)
{
    for (size_t i = 0; i < a->keys.count; i++) {
        const char *key = a->keys.name[i], *value = meta_get(b, key);
        if (starts_with(key, prefix) && (!value || strcmp(value, a->values[i]) != 0))
            return key;
    }
    return NULL;
}

int meta_compare(const struct meta *here, const struct meta *other, const char *other_name,
                 const char *prefix)
{
    const char *key = first_difference(here, other, prefix);
    if (!key)
        key = first_difference(other, here, prefix);
    if (!key)
        return 0;
    const char *mine = meta_get(here, key), *theirs = meta_get(other, key);
    return failure("the setting '%s' is %s here, but %s in %s", key + strlen(prefix),
                   mine ? mine : "absent", theirs ? theirs : "absent", other_name);
}

int meta_format(const struct meta *meta, struct buffer *text)
{
    if (meta->failed)
        return failure("out of memory");
    for (size_t i = 0; i < meta->keys.count; i++) {
        const char *key = meta->keys.name[i], *value = meta->values[i];
        char *at = buffer_extend(text, strlen(key) + 2 * strlen(value) + 2);
        if (!at)
            return -1;
        at = stpcpy(at, key);
        *at++ = '=';
        for (; *value; value++) {
            if (*value == '\\' || *value == '\n')
                *at++ = '\\';
            *at++ = *value == '\n' ? 'n' : *value;
        }
        *at++ = '\n';
        text->size = (size_t)(at - text->bytes);
    }
    return 0;
}

static void unescape(char *text)
{
    char *to = text;
    for (; *text; text++) {
        bool escaped = *text == '\\' && text[1];
        text += escaped;
        *to++ = escaped && *text == 'n' ? '\n' : *text;
    }
    *to = '\0';
}

int meta_parse(struct meta *meta, const char *text, size_t size)
{
    if (size && (text[size - 1] != '\n' || memchr(text, '\0', size)))
        return failure("the metadata is not lines of text");
    char *copy = allocate(size + 1, 1);
    if (!copy)
        return -1;
    memcpy(copy, text, size);

    int result = 0;
    for (char *rest = copy; result == 0 && *rest;) {
        char *value = strsep(&rest, "\n"), *key = strsep(&value, "=");
        if (value) {
            unescape(value);
            result = meta_set(meta, key, "%s", value);
        } else {
            result = failure("a line of the metadata has no '='");
        }
    }
    free(copy);
    return result;
}

void meta_free(struct meta *meta)
{
    for (size_t i = 0; i < meta->keys.count; i++)
        free(meta->values[i]);
    free(meta->values);
    names_free(&meta->keys);
    *meta = (struct meta){0};
}
