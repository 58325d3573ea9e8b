/* The two ends of a step on whole items: laying them out in time, and their loss. */
#include "backend/cpu/step.h"
#include "kernels/network/cpu/ctc.h"
#include "kernels/network/cpu/loss.h"

void create_item_arrays(struct backend *backend)
{
    struct arena *arena = &backend->arena;
    backend->items = arena_allocate(arena, backend->setup.batch, sizeof *backend->items);
    backend->timelines =
        arena_allocate(arena, backend->plan.stage_count, sizeof *backend->timelines);
    backend->lattices =
        arena_allocate(arena, backend->threads * backend->setup.largest_lattice, sizeof(double));
}

const struct timeline *timeline_for(struct backend *backend, size_t frames_a_row)
{
    if (!backend->timelines)
        return NULL;
    for (size_t i = 0; i < backend->timeline_count; i++)
        if (backend->timelines[i].frames_a_row == frames_a_row)
            return &backend->timelines[i];
    struct timeline *line = &backend->timelines[backend->timeline_count++];
    line->frames_a_row = frames_a_row;
    line->starts = arena_allocate(&backend->arena, backend->setup.batch + 1, sizeof *line->starts);
    return line;
}

/* One thread settles every timeline, while the others wait. */
static void lay_out(const struct worker *worker)
{
    struct backend *backend = worker->backend;
    const struct step *step = worker->step;
    const struct block *block = &backend->blocks[step->slot];
    backend->item_count = step->count;
    backend->answer_count = 0;
    for (size_t i = 0; i < step->count; i++) {
        struct item item = backend->items[i] =
            block->items[step_example(step, i, block->item_count)];
        size_t length = item_length(backend->setup.augmentation, step, item_key(step, i), item);
        backend->answer_count += item.answers;
        for (struct timeline *line = backend->timelines;
             line < backend->timelines + backend->timeline_count; line++) {
            size_t rows =
                line->frames_a_row == WHOLE_ITEM ? 1 : divide_up(length, line->frames_a_row);
            line->step = *step;
            line->step.count = line->starts[i + 1] = line->starts[i] + (uint32_t)rows;
        }
    }
}

static void colour_row(float *row, const struct input_transform *transform, uint32_t key)
{
    struct colouring colouring = draw_colouring(transform->augmentation.gain, key);
    for (size_t frame = 0; frame <= 2 * transform->context; frame++, row += transform->frame)
        for (uint32_t i = 0; i < transform->frame; i++)
            row[i] += colouring_at(colouring, transform->frame, i);
}

static void mask_row(float *row, const struct input_transform *transform, uint32_t key,
                     uint32_t frame)
{
    struct augmentation of = transform->augmentation;
    size_t frames = 2 * transform->context + 1;
    if (of.time_mask && is_masked_in_time(of, key, frame))
        memset(row, 0, frames * transform->frame * sizeof *row);
    for (uint32_t number = 0; of.frequency_mask && number < FREQUENCY_MASKS; number++) {
        struct mask mask = draw_mask(key, number, of.frequency_mask, transform->frame);
        for (size_t i = 0; i < frames; i++)
            memset(row + i * transform->frame + mask.first, 0, mask.count * sizeof *row);
    }
}

void gather_items(const struct worker *worker)
{
    const struct backend *backend = worker->backend;
    const struct step *step = worker->step;
    const struct block *block = &backend->blocks[step->slot];
    if (worker->member == 0)
        lay_out(worker);
    barrier(worker);
    const uint32_t *starts = backend->timelines->starts;
    size_t width = extent_size(backend->plan.stages[0].output), item = 0;
    struct range mine = my_share(worker, starts[step->count], 1);
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        uint32_t frame = (uint32_t)place_in_item(starts, &item, row);
        float *to = backend->nodes[0].outputs + row * width;
        backend->examples[row] =
            example_at_frame(backend->items[item], starts[item + 1] - starts[item], frame);
        gather_row(&backend->plan.transform, block, block->examples[backend->examples[row]], to);
        if (step->training && backend->plan.transform.augmentation.gain > 0)
            colour_row(to, &backend->plan.transform, item_key(step, item));
        if (step->training)
            mask_row(to, &backend->plan.transform, item_key(step, item), frame);
    }
}

/* Leaves log probabilities in the place of the rows' outputs. */
static float transcript_loss(const struct worker *worker, struct node *last, size_t number)
{
    const struct backend *backend = worker->backend;
    const struct block *block = &backend->blocks[worker->step->slot];
    const uint32_t *starts = last->timeline->starts + number;
    struct item item = backend->items[number];
    size_t width = backend->plan.objective.outputs, first = starts[0] * width,
           end = starts[1] * width;
    float factor = 1 / (float)larger(backend->answer_count, 1), log_sum;
    float *gradient = values_of(backend, last->stage->gradient);
    for (size_t place = first; place < end; place += width) {
        row_loss(&backend->plan.objective, (struct target){.label = -1, .weight = 1},
                 last->outputs + place, gradient + place, factor, &log_sum);
        for (size_t i = place; i < place + width; i++)
            last->outputs[i] -= log_sum;
    }
    if (item.answers == 0)
        return 0;
    struct ctc_item ctc = {
        last->outputs + first,        starts[1] - starts[0], width,
        block->examples + item.first, item.answers,          backend->plan.blank};
    ctc.unit_count -= ctc.units->label == ctc.blank; /* an empty transcript counts as one answer */
    return (float)ctc_loss(&ctc,
                           backend->lattices + worker->member * backend->setup.largest_lattice,
                           worker->step->training ? gradient + first : NULL, factor);
}

void compute_transcript_loss(const struct worker *worker, struct node *last, float *outputs)
{
    const struct backend *backend = worker->backend;
    const uint32_t *starts = last->timeline->starts;
    struct range mine = my_share(worker, backend->item_count, 1);
    size_t width = backend->plan.objective.outputs;
    for (size_t item = mine.first; item < mine.first + mine.count; item++) {
        size_t first = starts[item] * width, count = starts[item + 1] * width - first;
        backend->row_scores[item] = (struct score){transcript_loss(worker, last, item), 0};
        if (outputs)
            memcpy(outputs + first, last->outputs + first, count * sizeof *outputs);
        if (worker->step->training)
            finish_gradient(worker, &backend->plan.tasks[0].route, first, count);
    }
}
