#include "prep/audio/container.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/input.h"
#include "prep/audio/tags.h"

enum {
    ID_BYTES = 4,
    STRAY_BYTES = 512, /* what may trail the sound, without being known for something else */
    WAVE_FORMAT_MPEG = 0x50,
    WAVE_FORMAT_MPEG_LAYER_3 = 0x55,
};

/* A format made of chunks, each with a name and a length. */
struct layout {
    const char *magic, *samples; /* how the file begins, and the name of the samples' chunk */
    off_t first;                 /* the place of the first chunk */
    size_t name_bytes, length_bytes, alignment;
    bool big_endian;
    bool inclusive; /* a length counts the chunk's header too */
};

static const struct layout layouts[] = {
    {"RIFF", "data", 12, 4, 4, 2, .big_endian = false},
    {"RF64", "data", 12, 4, 4, 2, .big_endian = false},
    {"RIFX", "data", 12, 4, 4, 2, .big_endian = true},
    {"FORM", "SSND", 12, 4, 4, 2, .big_endian = true}, /* AIFF */
    {"caff", "data", 8, 4, 8, 1, .big_endian = true},
    {"riff", "data", 40, 16, 8, 8, .inclusive = true}, /* W64 */
};

static int cut_short(const struct window *window, uint64_t stated)
{
    return failure("cut short: it has %jd bytes, but its header says %" PRIu64,
                   (intmax_t)window->end, (uint64_t)window->start + stated);
}

static struct field chunk_length(const struct layout *layout, off_t at)
{
    return (struct field){at + (off_t)layout->name_bytes, layout->length_bytes, layout->big_endian};
}

/* The place after the chunk at `at`; or `at`, where no whole one is there. */
static off_t pass_chunk(struct window *window, const struct layout *layout, off_t at)
{
    unsigned char name[ID_BYTES];
    window_peek(window, at, name, sizeof name);
    for (size_t i = 0; i < sizeof name; i++)
        if (!isprint(name[i]))
            return at;
    struct field field = chunk_length(layout, at);
    off_t from = layout->inclusive ? at : field.at + (off_t)field.size;
    uint64_t length = window_number(window, field);
    if (length > window_left(window, from) || window_holds(window, at, layout->magic))
        return at;
    return from + (off_t)round_up(length, layout->alignment);
}

/* Writers to a pipe cannot know a length. They claim about half or all that its field can hold. */
static bool is_made_up(uint64_t length, struct field field)
{
    return length >> (8 * field.size - 16) >= 0x7eff;
}

/* In SPHERE and W64, libsndfile takes all that follows the samples for more of them. */
static void drop_extras(struct window *window, const struct layout *layout, off_t end)
{
    if (pass_tag(window, end) > end || (layout && pass_chunk(window, layout, end) > end))
        window->end = window->start + end;
    else
        drop_id3v1(window);
}

/* For samples that begin at `start`, and end where the file does. */
static void state_true_length(struct window *window, struct field field, off_t start)
{
    drop_id3v1(window);
    uint64_t most = UINT64_MAX >> (64 - 8 * field.size), length = window_left(window, start);
    window_patch(window, field, length < most ? length : most);
}

/* Whether all from `at` on is chunks, tags and padding, give or take `slack` bytes. */
static bool only_extras(struct window *window, const struct layout *layout, off_t at, size_t slack)
{
    for (off_t before = -1; at > before;) {
        before = at;
        at = pass_tags(window, at);
        if (at == before && layout)
            at = pass_chunk(window, layout, at);
        if (at == before)
            at = pass_zeros(window, at);
    }
    return window_left(window, at) <= slack;
}

/* What a header says of its samples. */
struct claim {
    const struct layout *layout; /* NULL for AU */
    off_t start;                 /* where the count of `length` begins */
    struct field length;
    uint64_t whole; /* the length of the file after its first 8 bytes, or 0 if it is not stated */
};

static int settle_length(struct container *container, const struct claim *claim)
{
    struct window *window = &container->window;
    off_t start = claim->start;
    uint64_t length = window_number(window, claim->length), present = window_left(window, start);
    if (length > present) {
        /* Some writers count part of their header as samples, in a file that is all there. */
        bool miscounted =
            claim->whole == window_left(window, 8) && length - present < (uint64_t)start;
        bool piped_wav = container->piped && window_holds(window, 0, "RIF");
        if (!is_made_up(length, claim->length) && !miscounted && !piped_wav)
            return cut_short(window, (uint64_t)start + length);
    }
    /* Zeros after a length of 0 are silence, and not padding. */
    bool unstated = length == 0 && (pass_zeros(window, start) > start ||
                                    !only_extras(window, claim->layout, start, 0));
    if (length > present || unstated)
        state_true_length(window, claim->length, start);
    return 0;
}

/* A recorder that was stopped leaves samples after those that its header counts. */
static int check_finished(struct window *window, const struct claim *claim, off_t end)
{
    if (claim->whole + STRAY_BYTES >= (uint64_t)window_size(window) ||
        only_extras(window, claim->layout, end, STRAY_BYTES) ||
        only_extras(window, claim->layout, (off_t)claim->whole + 8, STRAY_BYTES))
        return 0;
    return failure("has %jd bytes, but its header says %" PRIu64
                   ": it is unfinished, or too long for its format",
                   (intmax_t)window_size(window), claim->whole ? claim->whole : (uint64_t)end);
}

static int check_claim(struct container *container, const struct claim *claim)
{
    struct window *window = &container->window;
    if (settle_length(container, claim) < 0)
        return -1;
    off_t end = claim->start + (off_t)window_number(window, claim->length);
    if (!claim->layout || !claim->layout->inclusive)
        return check_finished(window, claim, end);
    drop_extras(window, claim->layout, (off_t)round_up((size_t)end, claim->layout->alignment));
    return 0;
}

/* What it cannot follow is left for libsndfile to judge. */
static int check_chunks(struct container *container, const struct layout *layout)
{
    struct window *window = &container->window;
    struct field sizes = {0};
    uint64_t coding = 0;
    off_t at = layout->first;
    for (off_t next; !window_holds(window, at, layout->samples); at = next) {
        if ((next = pass_chunk(window, layout, at)) <= at)
            return 0;
        if (window_holds(window, at, "ds64"))
            sizes = (struct field){at + 16, 8, false};
        if (window_holds(window, at, "fmt ") && !layout->inclusive)
            coding = window_number(window, (struct field){at + 8, 2, layout->big_endian});
    }
    struct field length = chunk_length(layout, at);
    struct claim claim = {layout, layout->inclusive ? at : length.at + (off_t)length.size, length,
                          0};
    if (length.size == 4)
        claim.whole = window_number(window, chunk_length(layout, 0));
    if (sizes.size && window_holds(window, 0, "RF64"))
        claim = (struct claim){layout, claim.start, sizes, 0};
    if (check_claim(container, &claim) < 0)
        return -1;

    container->is_mpeg = coding == WAVE_FORMAT_MPEG || coding == WAVE_FORMAT_MPEG_LAYER_3;
    if (container->is_mpeg) {
        window->end = window->start + claim.start + (off_t)window_number(window, claim.length);
        window_advance(window, claim.start);
    }
    return 0;
}

static int check_au(struct container *container, bool big_endian)
{
    uint64_t start = window_number(&container->window, (struct field){4, 4, big_endian});
    return check_claim(container, &(struct claim){NULL, (off_t)start, {8, 4, big_endian}, 0});
}

/* From a line of KEY TYPE VALUE; 0 where there is none. */
static uint64_t sphere_number(const char *header, const char *key)
{
    const char *line = strstr(header, key), *value = line ? strchr(line + strlen(key), ' ') : NULL;
    return value ? strtoull(value, NULL, 10) : 0;
}

static int check_sphere(struct window *window)
{
    char header[1024 + 1] = "";
    window_peek(window, 0, header, sizeof header - 1);
    if (strstr(header, ",embedded-"))
        return failure("is compressed SPHERE, which cannot be read; sph2pipe unpacks it");
    uint64_t stated = strtoull(header + strlen("NIST_1A\n"), NULL, 10) +
                      sphere_number(header, "\nsample_count -") *
                          sphere_number(header, "\nchannel_count -") *
                          sphere_number(header, "\nsample_n_bytes -");
    if (stated > window_left(window, 0))
        return cut_short(window, stated);
    drop_extras(window, NULL, (off_t)stated);
    return 0;
}

/* Ends the window with the link that it begins with. Each stream marks its first and last page. */
static int find_ogg_link(struct window *window)
{
    enum { FLAGS = 5, SEGMENTS = 26, HEADER_BYTES = 27, FIRST_PAGE = 2, LAST_PAGE = 4 };
    unsigned char page[HEADER_BYTES + UINT8_MAX];
    off_t at = 0;
    int streams = 0;
    while (window_peek(window, at, page, sizeof page) && memcmp(page, "OggS", ID_BYTES) == 0) {
        if (at && streams <= 0 && page[FLAGS] & FIRST_PAGE)
            break;
        streams += !!(page[FLAGS] & FIRST_PAGE) - !!(page[FLAGS] & LAST_PAGE);
        at += HEADER_BYTES + page[SEGMENTS];
        for (size_t i = 0; i < page[SEGMENTS]; i++)
            at += page[HEADER_BYTES + i];
    }
    if (streams > 0 && window_left(window, at) >= ID_BYTES)
        return failure("damaged at byte %jd", (intmax_t)(window->start + at));
    if (streams > 0 || at > window_size(window))
        return failure("cut short: its Ogg stream has no end");
    window->end = window->start + at;
    return 0;
}

static int examine(struct container *container)
{
    struct window *window = &container->window;
    window_advance(window, pass_tags(window, 0));
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (window_holds(window, 0, layouts[i].magic))
            return check_chunks(container, &layouts[i]);
    if (window_holds(window, 0, ".snd") || window_holds(window, 0, "dns."))
        return check_au(container, window_holds(window, 0, ".snd"));
    if (window_holds(window, 0, "NIST_1A\n"))
        return check_sphere(window);
    if (window_holds(window, 0, "fLaC"))
        drop_id3v1(window);
    container->is_ogg = window_holds(window, 0, "OggS");
    if (container->is_ogg)
        return find_ogg_link(window);
    /* Eleven bits of sync, and a layer. AAC has the same sync, and no layer. */
    uint64_t header = window_number(window, (struct field){0, 2, true});
    container->is_mpeg = header >> 5 == 0x7ff && header & 6;
    return 0;
}

int container_open(struct container *container, const char *path)
{
    *container = (struct container){0};
    struct window *window = &container->window;
    window->descriptor = open_seekable(path, &container->piped);
    if (window->descriptor < 0)
        return -1;
    window->end = container->size = lseek(window->descriptor, 0, SEEK_END);
    int result = examine(container);
    errno = window->cause;
    return errno ? failure_errno("cannot read") : result;
}

int container_next_link(struct container *container)
{
    struct window *window = &container->window;
    if (!container->is_ogg)
        return 0;
    window->start = window->end;
    window->end = container->size;
    window_advance(window, pass_tags(window, 0));
    if (!window_holds(window, 0, "OggS"))
        return 0;
    return find_ogg_link(window) < 0 ? -1 : 1;
}

void container_close(struct container *container)
{
    if (container->window.descriptor >= 0)
        close(container->window.descriptor);
    container->window.descriptor = -1;
}
