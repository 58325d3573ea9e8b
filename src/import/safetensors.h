/*
 * A safetensors file: the length of a header, the header in JSON, and the tensors' bytes.
 *
 * It borrows the file, and owns the header. Close it even on failure.
 */
#ifndef IMPORT_SAFETENSORS_H
#define IMPORT_SAFETENSORS_H

#include <jansson.h>

#include "import/foreign.h"

struct safetensors {
    json_t *header, *taken;
    struct slice data;
};

int safetensors_open(struct safetensors *file, struct slice bytes);
/* The tensor lasts until the file is closed. */
int safetensors_take(struct safetensors *file, const char *name, struct foreign *tensor);
/* The name of a tensor of floats that has not been taken, or NULL. */
const char *safetensors_left_over(const struct safetensors *file);
void safetensors_close(struct safetensors *file);

#endif
