#include "tensor/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/progress.h"

int dataset_open(struct dataset *dataset, char *const *paths, size_t count)
{
    *dataset = (struct dataset){0};
    return reader_open(&dataset->reader, paths, count, SOURCE_WHOLE);
}

static int add_chunk(struct dataset *dataset, const struct chunk *chunk)
{
    const struct reader *reader = &dataset->reader;
    size_t place = dataset->chunk_count;
    if (RESERVE(dataset->chunks, dataset->chunk_capacity, place + 1) < 0 ||
        RESERVE(dataset->chunk_ends, dataset->chunk_end_capacity, place + 1) < 0 ||
        RESERVE(dataset->item_ends, dataset->item_capacity,
                dataset->item_count + chunk->end_count) < 0)
        return -1;
    dataset->chunks[place] = (struct placed_chunk){*chunk, reader->class_base};
    dataset->chunk_ends[dataset->chunk_count++] = reader->rows;
    for (size_t i = 0; i < chunk->end_count; i++)
        dataset->item_ends[dataset->item_count++] = reader->rows - chunk->count + chunk->ends[i];
    for (size_t i = 0; chunk->labels && i < chunk->count; i++)
        dataset->class_rows[reader->class_map[reader->class_base + chunk->labels[i]]]++;
    return 0;
}

int dataset_index(struct dataset *dataset)
{
    dataset->class_rows = allocate(MOST_CLASSES, sizeof *dataset->class_rows);
    if (!dataset->class_rows)
        return -1;
    struct progress progress;
    struct chunk chunk;
    int found;
    progress_start(&progress, "rows", 0, 0);
    dataset->reader.finite_only = true;
    while ((found = reader_next_chunk(&dataset->reader, &chunk)) > 0) {
        if (reader_check_answers(&dataset->reader, &chunk) < 0 || add_chunk(dataset, &chunk) < 0)
            return -1;
        progress_update(&progress, dataset->reader.rows, "checking");
    }
    return found;
}

int dataset_check_unchanged(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->reader.opened; i++)
        if (source_check_unchanged(&dataset->reader.sources[i]) < 0)
            return -1;
    return 0;
}

void dataset_close(struct dataset *dataset)
{
    reader_close(&dataset->reader);
    free(dataset->class_rows);
    free(dataset->chunks);
    free(dataset->chunk_ends);
    free(dataset->item_ends);
    *dataset = (struct dataset){0};
}

size_t place_of_row(const uint64_t *ends, size_t count, uint64_t row)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (ends[middle] <= row)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
