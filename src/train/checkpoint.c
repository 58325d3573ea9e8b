#include "train/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/store.h"
#include "tensor/sink.h"

static const struct meta_field figures[] = {
    {"first_loss", offsetof(struct run_state, first_loss)},
    {"epoch_rows", offsetof(struct run_state, rows)},
    {"epoch_loss", offsetof(struct run_state, loss)},
    {"epoch_correct", offsetof(struct run_state, correct)},
    {"epoch_seconds", offsetof(struct run_state, seconds)},
    {"best_loss", offsetof(struct run_state, early_stopping.best_loss)},
    {"gains", offsetof(struct run_state, early_stopping.gains)},
    {"stale", offsetof(struct run_state, early_stopping.stale)},
    {"halvings", offsetof(struct run_state, early_stopping.halvings)},
    {"stopped", offsetof(struct run_state, early_stopping.stopped)},
    {0},
};

/* The file itself cannot bear the lock, since each save replaces it. */
int checkpoint_lock(struct hidden *lock, const char *path)
{
    char *target = realpath(path, NULL);
    int result = hidden_lock(lock, target ? target : path);
    if (result < 0 && errno == EEXIST)
        failure("%s: another run is using it; wait, or name another --checkpoint", path);
    else if (result < 0)
        failure_errno("%s", path);
    free(target);
    return result;
}

void checkpoint_unlock(struct hidden *lock)
{
    if (!lock->path)
        return;
    hidden_release(lock);
    close(lock->descriptor);
}

static int write_position(const struct run_state *state, struct output *output)
{
    struct meta meta = {0};
    meta_set(&meta, "kind", "checkpoint");
    meta_set(&meta, "step", "%" PRIu64, state->step);
    meta_set_fields(&meta, figures, state);
    meta_copy(&meta, &state->identity, "");

    struct sink sink;
    struct shape log_shape = {2, {state->log.count, log_columns(&state->log)}};
    int result = sink_begin(&sink, output, &meta);
    meta_free(&meta);
    if (result < 0 || sink_tensor(&sink, "log", DTYPE_F64, &log_shape, state->log.figures) < 0)
        return -1;
    return sink_end(&sink, NULL);
}

int checkpoint_write(const struct run_state *state, struct output *output)
{
    if (write_position(state, output) < 0 || model_write(state->model, output) < 0 ||
        (state->best.weights && model_write(&state->best, output) < 0))
        return -1;
    return state->average.weights ? model_write(&state->average, output) : 0;
}

int checkpoint_save(const struct run_state *state, const char *path)
{
    struct output output;
    if (output_open(&output, path, OUTPUT_BINARY) < 0)
        return -1;
    return output_finish(&output, checkpoint_write(state, &output));
}

/* The options come first, since some of them change how data is split. */
static int check_identity(const struct meta *here, const struct meta *saved)
{
    if (meta_compare(here, saved, "the checkpoint", "option.") < 0)
        return -1;
    for (size_t i = 0; i < here->keys.count; i++) {
        const char *key = here->keys.name[i], *value = meta_get(saved, key);
        if (starts_with(key, "input.") && (!value || strcmp(value, here->values[i]) != 0))
            return failure("the %s differs", key + strlen("input."));
    }
    return 0;
}

static int parse_position(struct run_state *state, const struct meta *meta)
{
    if (check_identity(&state->identity, meta) < 0)
        return failure_in("is from another run, so remove it to start afresh");
    if (meta_get_fields(meta, figures, state) < 0)
        return -1;
    return meta_get_whole(meta, "step", &state->step);
}

static int read_position(struct run_state *state, struct source *source)
{
    if (source_begin(source, "checkpoint") < 0)
        return -1;
    if (parse_position(state, &source->begin) < 0)
        return failure_in("%s", source->name);
    struct record record;
    int found;
    while ((found = source_next(source, &record)) > 0) {
        size_t row_bytes = log_columns(&state->log) * sizeof(double);
        size_t count = strcmp(record.name, "log") == 0 ? record.size / row_bytes : 0;
        for (size_t i = 0; i < count; i++) {
            struct log_row row;
            memcpy(&row, (const char *)record.payload + i * row_bytes, row_bytes);
            if (log_add(&state->log, &row) < 0)
                return -1;
        }
    }
    return found;
}

static int read_state_of(struct model *model, struct source *source)
{
    struct model saved;
    int result = model_read(&saved, source);
    bool has_moments = saved.moments && model_moment_count(&saved) == model_moment_count(model);
    if (result == 0 &&
        (saved.weight_count != model->weight_count || (model->moments && !has_moments)))
        result = failure("%s: its model does not fit the run", source->name);
    if (result == 0)
        model_copy_state(model, &saved);
    model_free(&saved);
    return result;
}

int checkpoint_load(struct run_state *state, const char *path)
{
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return 0;
    struct source source;
    bool whole = source_open(&source, path, SOURCE_ONCE) == 0 &&
                 read_position(state, &source) == 0 && read_state_of(state->model, &source) == 0 &&
                 (!state->best.weights || read_state_of(&state->best, &source) == 0) &&
                 (!state->average.weights || read_state_of(&state->average, &source) == 0);
    source_close(&source);
    return whole ? 1 : -1;
}
