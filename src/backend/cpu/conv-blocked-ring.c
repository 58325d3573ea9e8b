/* Which pixels a blocked convolution reads, and the rings that they are packed into. */
#include "backend/cpu/conv-blocked.h"

static void find_sources(struct reach *reach, const struct stage *stage, bool backward)
{
    struct window window = stage->layer->window;
    size_t taps = reach->taps, width = stage->output.width;
    for (size_t i = 0; i < pixels_in(reach->to) * taps; i++)
        reach->sources[i] = IN_PADDING;
    for (size_t output = 0; output < pixels_in(stage->output); output++) {
        for (size_t tap = 0; tap < taps; tap++) {
            /* Above or to the left of the image, these wrap round to beyond it. */
            size_t y = output / width * window.stride + tap / window.width - window.pad;
            size_t x = output % width * window.stride + tap % window.width - window.pad;
            size_t input = y * stage->input.width + x;
            if (y < stage->input.height && x < stage->input.width)
                reach->sources[(backward ? input : output) * taps + tap] =
                    (uint32_t)(backward ? output : input);
        }
    }
}

void reach_create(struct reach *reach, struct arena *arena, const struct stage *stage,
                  bool backward)
{
    reach->from = backward ? stage->output : stage->input;
    reach->to = backward ? stage->input : stage->output;
    reach->taps = window_taps(stage->layer->window);
    size_t pixels = pixels_in(reach->to), taps = reach->taps;
    reach->sources = arena_allocate(arena, pixels * taps, sizeof *reach->sources);
    reach->first = arena_allocate(arena, pixels, sizeof *reach->first);
    reach->end = arena_allocate(arena, pixels, sizeof *reach->end);
    if (arena->failed)
        return;
    find_sources(reach, stage, backward);
    size_t first = pixels_in(reach->from), end = 0;
    for (size_t up = 0, down = pixels - 1; up < pixels; up++, down--) {
        for (size_t tap = 0; tap < taps; tap++) {
            uint32_t source = reach->sources[up * taps + tap];
            end = source == IN_PADDING ? end : larger(end, source + 1);
            first = smaller(first, reach->sources[down * taps + tap]);
        }
        reach->end[up] = (uint32_t)end;
        reach->first[down] = (uint32_t)first;
    }
}

struct range reach_of(const struct reach *reach, struct range run)
{
    size_t to = pixels_in(reach->to), from = pixels_in(reach->from);
    size_t last = run.first + run.count - 1;
    size_t first = run.first / to * from + reach->first[run.first % to];
    size_t end = last / to * from + reach->end[last % to];
    return (struct range){first, larger(first, end) - first};
}

size_t widest_reach(const struct reach *reach, size_t length)
{
    size_t widest = 1;
    for (size_t first = 0; first < pixels_in(reach->to); first++)
        widest = larger(widest, reach_of(reach, (struct range){first, length}).count);
    return widest;
}

void ring_fill(struct ring *ring, const struct block_unit *unit, struct range positions,
               size_t images)
{
    struct packing packing = {.stride = extent_size(ring->image),
                              .plain_on_left = ring->on_left,
                              .transposed_on_left = ring->on_left};
    struct block_of_pairs **copy = ring->transposed ? &packing.transposed : &packing.plain;
    for (size_t position = larger(ring->end, positions.first);
         position < positions.first + positions.count; position++) {
        struct pixel_place pixel = place_of(ring->image, position, images);
        packing.rows = pixel.images;
        *copy = ring->blocks + slot_of(ring, position);
        for (size_t done = 0; done < ring->channels.count; done += PACKED_BLOCK, ++*copy) {
            packing.values = ring->values + pixel.place + ring->channels.first + done;
            packing.columns = smaller(ring->channels.count - done, PACKED_BLOCK);
            unit->pack(&packing);
        }
        ring->end = position + 1;
    }
}
