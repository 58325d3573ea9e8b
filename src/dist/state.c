#include "dist/state.h"

#include "tensor/sink.h"
#include "tensor/source.h"

static const struct meta_field fields[] = {
    META_FIELD(struct standing, round),
    META_FIELD(struct standing, momentum),
    META_FIELD(struct standing, exchange),
    META_FIELD(struct standing, precision),
    META_FIELD(struct standing, recent_loss),
    META_FIELD(struct standing, best_loss),
    META_FIELD(struct standing, rate),
    META_FIELD(struct standing, training_seconds),
    META_FIELD(struct standing, waiting_seconds),
    META_FIELD(struct standing, sending_seconds),
    {0},
};

int state_save(const struct driver *driver, const char *folder)
{
    struct path path = path_of("%s/standing.nnt", folder);
    struct output output;
    if (checkpoint_save(&driver->run.state, path_of("%s/checkpoint.nnt", folder).text) < 0 ||
        output_open(&output, path.text, OUTPUT_BINARY) < 0)
        return -1;
    struct sink sink;
    struct meta meta = {0};
    meta_set(&meta, "kind", "standing");
    meta_set_fields(&meta, fields, &driver->standing);
    int result = sink_begin(&sink, &output, &meta) < 0 ? -1 : sink_end(&sink, NULL);
    meta_free(&meta);
    return output_finish(&output, result);
}

static int read_standing(struct standing *standing, const char *folder)
{
    struct path path = path_of("%s/standing.nnt", folder);
    struct source source;
    bool sound = source_open(&source, path.text, SOURCE_ONCE) == 0 &&
                 source_begin(&source, "standing") > 0 &&
                 meta_get_fields(&source.begin, fields, standing) == 0;
    source_close(&source);
    return sound ? 0 : -1;
}

int state_read_standing(struct driver *driver)
{
    const struct store *store = &driver->store;
    const struct standing *standing = &driver->standing;
    if (store->saved_by_version1)
        return version1_read_standing(driver);
    if (read_standing(&driver->standing, store->saved.text) < 0)
        return -1;
    bool known =
        (standing->exchange == EXCHANGE_UPDATES || standing->exchange == EXCHANGE_MODELS) &&
        (standing->precision == PRECISION_FP32 || standing->precision == PRECISION_BF16);
    return known && standing->round == (double)store->saved_round
               ? 0
               : failure("%s: its saved state makes no sense", store->name.text);
}

int state_restore(struct driver *driver, const char *first)
{
    const struct store *store = &driver->store;
    struct training *run = &driver->run;
    driver->from = store->saved_round ? store->saved : path_of("%s", first);
    run->state.log.count = 0;
    if (store->saved_by_version1)
        return version1_restore(driver);
    int found = checkpoint_load(&run->state, path_of("%s/checkpoint.nnt", driver->from.text).text);
    if (found == 0)
        return failure("%s: its saved state lacks a file", store->name.text);
    return found < 0 ? -1 : read_standing(&driver->standing, driver->from.text);
}
