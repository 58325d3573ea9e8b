#include "prep/spill.h"

#include <errno.h>

#include "base/error.h"
#include "base/output.h"

enum { MOST_IN_MEMORY = 1 << 20 };

static void move_to_file(struct spill *spill)
{
    if (!spill->file)
        spill->file = scratch_open();
    if (!spill->file ||
        fwrite(spill->memory.bytes, 1, spill->memory.size, spill->file) != spill->memory.size)
        spill->cause = errno;
    spill->memory.size = 0;
}

void spill_write(struct spill *spill, const void *bytes, size_t size)
{
    if (spill->cause)
        return;
    if (buffer_append(&spill->memory, bytes, size) < 0)
        spill->cause = ENOMEM;
    else if (spill->memory.size > MOST_IN_MEMORY)
        move_to_file(spill);
}

int spill_rewind(struct spill *spill)
{
    if (spill->file && !spill->cause) {
        move_to_file(spill);
        if (fseek(spill->file, 0, SEEK_SET) < 0)
            spill->cause = errno;
    }
    spill->next = 0;
    errno = spill->cause;
    return errno ? scratch_failure() : 0;
}

const void *spill_read(struct spill *spill, size_t size)
{
    if (!spill->file) {
        spill->next += size;
        return spill->memory.bytes + spill->next - size;
    }
    if (RESERVE(spill->memory.bytes, spill->memory.capacity, size) < 0)
        return NULL;
    if (fread(spill->memory.bytes, 1, size, spill->file) == size)
        return spill->memory.bytes;
    scratch_failure();
    return NULL;
}

void spill_clear(struct spill *spill)
{
    if (spill->file)
        fclose(spill->file);
    *spill = (struct spill){.memory = {spill->memory.bytes, 0, spill->memory.capacity}};
}

void spill_free(struct spill *spill)
{
    spill_clear(spill);
    buffer_free(&spill->memory);
}
