#include "train/features.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "backend/ensemble.h"
#include "base/output.h"
#include "base/progress.h"
#include "model/cuts.h"

/* A batch at a time, in the order in which the rows are stored. */
static int write_features(struct feed *feed, struct ensemble *ensemble, size_t batch,
                          float *outputs, FILE *file)
{
    struct feed batches = *feed;
    struct block_buffer buffer = {0};
    struct progress progress;
    int result = 0;
    batches.block_rows = batch;
    batches.stripes = 1;
    progress_start(&progress, "rows", 0, feed->rows);
    for (size_t number = 0; result == 0 && number * batch < feed->rows; number++) {
        size_t rows = smaller(batch, feed->rows - number * batch);
        result = feed_pack(&batches, &buffer, number, 0);
        buffer.block.targets = NULL;
        for (size_t i = 0; result == 0 && i < rows; i++)
            buffer.examples[i].label = -1;
        if (result < 0 || ensemble_load(ensemble, 0, &buffer.block, ROWS_ALL) < 0 ||
            ensemble_predict(ensemble, 0, rows, outputs) < 0)
            result = -1;
        else if (fwrite(outputs, feed->feature_count * sizeof *outputs, rows, file) != rows)
            result = scratch_failure();
        progress_update(&progress, number * batch + rows, "frozen layers");
    }
    progress_clear();
    block_buffer_free(&buffer);
    return result < 0 ? -1 : scratch_rewind(file);
}

int features_compute(struct feed *feed, const struct backend_table *table,
                     const struct backend_setup *setup)
{
    struct model body;
    if (feed->rows == 0 || model_up_to(setup->model, setup->first_layer, &body) < 0)
        return feed->rows ? -1 : 0;
    struct backend_setup own = {&body, inference_batch(table, &body), setup->threads,
                                .precision = setup->precision};
    feed->feature_count = model_output_count(&body);
    struct ensemble *ensemble = ensemble_create(table, &own, 0);
    float *outputs = ensemble ? allocate(own.batch * feed->feature_count, sizeof *outputs) : NULL;
    FILE *file = outputs ? scratch_open() : NULL;
    int result = file ? write_features(feed, ensemble, own.batch, outputs, file) : -1;
    if (result == 0) {
        void *map = mmap(NULL, feed_feature_bytes(feed), PROT_READ, MAP_PRIVATE, fileno(file), 0);
        feed->features = map == MAP_FAILED ? NULL : map;
        result = feed->features ? 0 : scratch_failure();
    }
    if (file)
        fclose(file);
    free(outputs);
    ensemble_destroy(ensemble);
    return result;
}
