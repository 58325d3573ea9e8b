#include "dist/intake.h"

#include "base/progress.h"

int intake_create(struct intake *intake, struct model *model, size_t shards, enum code_width width)
{
    intake->pool = pool_create(smaller(smaller(shards, MOST_AT_ONCE), usable_cores()));
    if (!intake->pool)
        return -1;
    pool_let_sleep(intake->pool);
    intake->sum = arena_allocate(&model->arena, model->weight_count, sizeof *intake->sum);
    for (size_t i = 0; i < pool_size(intake->pool); i++)
        if (delta_create(&intake->arrivals[i].delta, model, width) < 0)
            return -1;
    return 0;
}

void intake_destroy(struct intake *intake)
{
    pool_destroy(intake->pool);
}

struct reading {
    struct intake *intake;
    const struct link *links;
    uint64_t round;
};

static void read_one(void *context, size_t member)
{
    const struct reading *reading = context;
    struct arrival *arrival = &reading->intake->arrivals[member];
    struct source source;
    if (member >= reading->intake->count)
        return;
    source_borrow(&source, reading->links[member].stream, UP_LINK_NAME);
    bool begun = source_peek(&source);
    double began = seconds_now();
    bool sound =
        begun && update_read(&source, reading->round, &arrival->report, &arrival->delta) == 0;
    arrival->seconds = seconds_now() - began;
    snprintf(arrival->fault, sizeof arrival->fault, "%s", sound ? "" : error_message());
    source_close(&source);
}

void intake_read(struct intake *intake, const struct links *links, size_t first, uint64_t round)
{
    intake->count = smaller(links->count - first, pool_size(intake->pool));
    pool_run(intake->pool, read_one, &(struct reading){intake, links->up + first, round});
}

static void add_part(void *context, size_t member)
{
    const struct intake *intake = context;
    for (const struct arrival *at = intake->arrivals; at < intake->arrivals + intake->count; at++)
        delta_add(&at->delta, intake->sum, (float)at->report.rows, member, pool_size(intake->pool));
}

void intake_add(struct intake *intake)
{
    pool_run(intake->pool, add_part, intake);
}
