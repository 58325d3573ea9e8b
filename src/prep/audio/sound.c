#include "prep/audio/sound.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    BLOCK_VALUES = 1 << 14,
    SLACK_SAMPLES = 2 * 1152, /* encoders differ by a frame or two in what they count */
};

static const float full_scale = 32768;

static sf_count_t virtual_size(void *window)
{
    return window_size(window);
}

static sf_count_t virtual_seek(sf_count_t offset, int whence, void *window)
{
    return window_seek(window, offset, whence);
}

static sf_count_t virtual_read(void *bytes, sf_count_t size, void *window)
{
    return window_read(window, bytes, (size_t)size);
}

static sf_count_t virtual_tell(void *window)
{
    return window_seek(window, 0, SEEK_CUR);
}

/* libsndfile keeps the cause of a failed open in one variable, for all threads. */
static int open_sndfile(struct sound *sound)
{
    static SF_VIRTUAL_IO io = {virtual_size, virtual_seek, virtual_read, NULL, virtual_tell};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (sound->file)
        sf_close(sound->file);
    sound->info = (SF_INFO){0};
    pthread_mutex_lock(&lock);
    sound->file = sf_open_virtual(&io, SFM_READ, &sound->info, &sound->container.window);
    int result = sound->file ? 0 : failure("cannot be read as audio: %s", sf_strerror(NULL));
    pthread_mutex_unlock(&lock);
    return result;
}

static int open_first_part(struct sound *sound)
{
    struct container *container = &sound->container;
    if (!container->is_mpeg && open_sndfile(sound) == 0)
        return 0;
    if (!container->is_mpeg && !mpeg_begins_soon(&container->window))
        return -1;
    container->is_mpeg = true;
    int found = mpeg_next_run(&sound->mpeg, &container->window);
    return found ? found : failure("cannot be read as audio: it holds no MPEG frames");
}

static int part_rate(const struct sound *sound)
{
    return sound->container.is_mpeg ? (int)sound->mpeg.rate : sound->info.samplerate;
}

static int part_channels(const struct sound *sound)
{
    return sound->container.is_mpeg ? sound->mpeg.channels : sound->info.channels;
}

int sound_open(struct sound *sound, const char *path, int channel)
{
    *sound = (struct sound){.channel = channel, .left = UINT64_MAX};
    if (container_open(&sound->container, path) < 0 || open_first_part(sound) < 0)
        return -1;

    int channels = part_channels(sound), rate = part_rate(sound);
    if (channels > 1 && channel == CHANNEL_ONLY)
        return failure("has %d channels; choose one with --channel N, or --channel mix", channels);
    if (channel > channels)
        return failure("has no --channel %d, but only %d", channel, channels);
    if (rate < LEAST_RATE || rate > MOST_RATE)
        return failure("its rate of %d Hz is not from %d to %d", rate, LEAST_RATE, MOST_RATE);
    sound->rate = (size_t)rate;
    sound->channels = (size_t)channels;
    sound->block = allocate(BLOCK_VALUES, sizeof *sound->block);
    return sound->block ? 0 : -1;
}

/* `to` may be `from`. */
static void take_channel(float *to, const float *from, size_t count, size_t channels, int channel)
{
    if (channels == 1) {
        for (size_t i = 0; i < count; i++)
            to[i] = from[i] * full_scale;
        return;
    }
    size_t first = channel > 0 ? (size_t)channel - 1 : 0, taken = channel > 0 ? 1 : channels;
    for (size_t i = 0; i < count; i++) {
        float sum = 0;
        for (size_t j = first; j < first + taken; j++)
            sum += from[i * channels + j];
        to[i] = sum / (float)taken * full_scale;
    }
}

static ssize_t read_part(struct sound *sound, size_t count)
{
    if (sound->container.is_mpeg)
        return mpeg_read(&sound->mpeg, sound->block, count);
    sf_count_t got = sf_readf_float(sound->file, sound->block, (sf_count_t)count);
    return sf_error(sound->file) ? failure("damaged: %s", sf_strerror(sound->file)) : got;
}

/* This and the next end a part. They give 1 with the one after it, or 0. */
static int end_mpeg_run(struct sound *sound)
{
    int64_t missing = sound->mpeg.stated - sound->decoded;
    int found = mpeg_next_run(&sound->mpeg, &sound->container.window);
    bool broke_off = found > 0 && missing < -SLACK_SAMPLES; /* where no header said it would end */
    sound->has_losses |= missing > SLACK_SAMPLES || broke_off;
    return found;
}

static int end_sndfile(struct sound *sound)
{
    /* Only FLAC and Ogg count their samples. Others' lengths have been checked in bytes. */
    int64_t missing = sound->info.frames == SF_COUNT_MAX ? 0 : sound->info.frames - sound->decoded;
    if (missing > 0 && (sound->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC)
        return failure("cut short: it has %lld samples, but its header says %lld",
                       (long long)sound->decoded, (long long)sound->info.frames);
    sound->has_losses |= missing > SLACK_SAMPLES && sound->container.is_ogg;
    int found = container_next_link(&sound->container);
    return found > 0 && open_sndfile(sound) < 0 ? -1 : found;
}

static int next_part(struct sound *sound)
{
    int found = sound->container.is_mpeg ? end_mpeg_run(sound) : end_sndfile(sound);
    errno = sound->container.window.cause;
    if (errno)
        return failure_errno("cannot read");
    if (found > 0 &&
        (part_rate(sound) != (int)sound->rate || part_channels(sound) != (int)sound->channels))
        return failure("its rate or its channels change part of the way through");
    sound->decoded = 0;
    sound->ended = found == 0;
    return found;
}

static ssize_t decode(struct sound *sound, float *samples, size_t count)
{
    ssize_t got = 0;
    count = smaller(smaller(count, BLOCK_VALUES / sound->channels), sound->left);
    while (count && !sound->ended && (got = read_part(sound, count)) == 0)
        if (next_part(sound) < 0)
            return -1;
    if (got < 0)
        return -1;
    sound->decoded += got;
    sound->left -= (uint64_t)got;
    take_channel(samples, sound->block, (size_t)got, sound->channels, sound->channel);
    return got;
}

/* A file that is one part can be sought in. Others are decoded up to the place. */
int sound_cut(struct sound *sound, double start, double end)
{
    sf_count_t first = (sf_count_t)(start * (double)sound->rate);
    bool seeks = sound->file && sound->info.seekable && !sound->container.is_ogg &&
                 first < sound->info.frames;
    if (first && seeks && (sound->decoded = sf_seek(sound->file, first, SEEK_SET)) != first)
        return failure("damaged: %s", sf_strerror(sound->file));
    for (sound->left = seeks ? 0 : (uint64_t)first; sound->left;) {
        ssize_t got = decode(sound, sound->block, BLOCK_VALUES);
        if (got <= 0)
            return got < 0 ? -1 : failure("ends before %g s, where a segment begins", start);
    }
    sound->left = end > 0 ? (uint64_t)(end * (double)sound->rate) - (uint64_t)first : UINT64_MAX;
    return 0;
}

static size_t feed_resampler(void *context, soxr_in_t *samples, size_t count)
{
    struct sound *sound = context;
    ssize_t got = decode(sound, sound->block, count);
    sound->failed |= got < 0;
    *samples = got < 0 ? NULL : sound->block;
    return got < 0 ? 0 : (size_t)got;
}

int sound_resample(struct sound *sound, size_t rate)
{
    if (rate == sound->rate)
        return 0;
    /* libsoxr sets up its shared tables, unguarded, when they are first needed. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    soxr_error_t cause;
    pthread_mutex_lock(&lock);
    sound->resampler = soxr_create((double)sound->rate, (double)rate, 1, &cause, NULL, NULL, NULL);
    pthread_mutex_unlock(&lock);
    if (!cause)
        cause = soxr_set_input_fn(sound->resampler, feed_resampler, sound, BLOCK_VALUES);
    return cause ? failure("cannot resample: %s", cause) : 0;
}

ssize_t sound_read(struct sound *sound, float *samples, size_t count)
{
    if (!sound->resampler)
        return decode(sound, samples, count);
    size_t got = soxr_output(sound->resampler, samples, count);
    if (sound->failed)
        return -1;
    soxr_error_t cause = soxr_error(sound->resampler);
    return cause ? failure("cannot resample: %s", cause) : (ssize_t)got;
}

void sound_close(struct sound *sound)
{
    if (sound->resampler)
        soxr_delete(sound->resampler);
    if (sound->file)
        sf_close(sound->file);
    mpeg_close(&sound->mpeg);
    container_close(&sound->container);
    free(sound->block);
}
