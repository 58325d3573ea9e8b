/* How a Winograd convolution's tiles and points are dealt out to crews and their threads. */
#include "backend/cpu/winograd.h"

static void next_tile(struct extent image, struct position *corner)
{
    corner->x += TILE_SIDE;
    if ((size_t)corner->x < image.width)
        return;
    *corner = (struct position){corner->image, corner->y + TILE_SIDE, 0};
    if ((size_t)corner->y >= image.height)
        *corner = (struct position){corner->image + 1, 0, 0};
}

struct crew crew_of(const struct worker *worker, const struct node *node)
{
    const struct winograd *winograd = node->own;
    bool together = winograd->together;
    float *own = shared_after(worker, winograd, together ? 0 : worker->member);
    size_t chunk_size = winograd->chunk * winograd->tile_stride, images = worker->step->count;
    return (struct crew){
        worker,
        node,
        winograd,
        .member = together ? worker->member : 0,
        .size = together ? worker->backend->threads : 1,
        .images = together ? (struct range){0, images} : my_share(worker, images, 1),
        .filters = worker->backend->shared,
        .from = own,
        .to = own + chunk_size,
        .sums = own + 2 * chunk_size,
    };
}

static enum overhang overhang_of(struct extent image, struct position corner)
{
    bool right = (size_t)corner.x + TILE_SIDE > image.width;
    if ((size_t)corner.y + TILE_SIDE > image.height)
        return right ? OVER_BOTH : OVER_BOTTOM;
    return right ? OVER_RIGHT : OVER_NEITHER;
}

static void sort_tiles(struct chunk *chunk, struct extent image, struct position *corners)
{
    struct position first = corner_of(image, chunk->first);
    size_t sorted = 0;
    for (enum overhang overhang = 0; overhang < OVERHANGS; overhang++) {
        struct position corner = first;
        for (size_t i = 0; i < chunk->count; i++, next_tile(image, &corner))
            if (overhang_of(image, corner) == overhang)
                corners[sorted++] = corner;
        chunk->starts[overhang + 1] = sorted;
    }
    chunk->corners = corners;
}

bool next_chunk(const struct crew *crew, struct extent image, struct chunk *chunk)
{
    size_t first = crew->images.first * tiles_in(image), most = crew->winograd->chunk;
    chunk->first = chunk->count ? chunk->first + chunk->count : first;
    size_t left = first + crew->images.count * tiles_in(image) - chunk->first;
    size_t even = left ? divide_up(left, divide_up(left, most)) : 0;
    chunk->count = smaller(round_up(even, ROWS_IN_REGISTERS), left);
    sort_tiles(chunk, image, crew->winograd->corners + crew->worker->member * most);
    return left > 0;
}

bool next_columns(const struct crew *crew, size_t width, size_t *point, struct range *columns)
{
    size_t padded = round_up(width, PANEL);
    struct range mine = share_of(POINTS * padded, PANEL, crew->member, crew->size);
    size_t first = columns->count ? (*point + 1) * padded : mine.first;
    size_t end = mine.first + mine.count;
    *point = first / padded;
    *columns = (struct range){first % padded, smaller(padded - first % padded, end - first)};
    return first < end;
}

struct lookahead values_near(const struct crew *crew, const float *batch, struct extent image,
                             struct extent tiled, size_t tile, size_t tiles)
{
    double size = (double)extent_size(image) / (double)tiles_in(tiled);
    if (!batch || crew->size > 1)
        return (struct lookahead){crew->from, 0};
    size_t middle = tile + divide_up(tiled.width, TILE_SIDE) / 2;
    return (struct lookahead){batch + (size_t)(size * (double)middle),
                              (size_t)(size * (double)tiles)};
}
