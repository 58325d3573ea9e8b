#include "prep/audio/sound.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/input.h"

enum {
    BLOCK_VALUES = 1 << 14,
    WAV_HEADER_BYTES = 44,
    TAG_BYTES = 512, /* what may trail a WAV without being sound */
    /* Programs that write a WAV to a pipe cannot know its length, and claim 2 or 4 GiB. */
    MADE_UP_LENGTH = 0x7ff00000,
};

static const float full_scale = 32768;

/* libsndfile keeps the cause of a failed open in one variable, for all threads. */
static int open_decoder(struct sound *sound, int descriptor)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    sound->file = sf_open_fd(descriptor, SFM_READ, &sound->info, SF_TRUE);
    int result = sound->file ? 0 : failure("cannot be read as audio: %s", sf_strerror(NULL));
    pthread_mutex_unlock(&lock);
    return result;
}

/* -1 where there is no such chunk. */
static off_t stated_length(SNDFILE *file, SF_CHUNK_INFO chunk)
{
    SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(file, &chunk);
    return found && sf_get_chunk_size(found, &chunk) == SF_ERR_NO_ERROR ? (off_t)chunk.datalen : -1;
}

/* libsndfile takes the lesser of a WAV's stated length and its true one, and says nothing. */
static int check_wav_length(const struct sound *sound, off_t size, bool piped)
{
    int container = sound->info.format & SF_FORMAT_TYPEMASK;
    if (container != SF_FORMAT_WAV && container != SF_FORMAT_WAVEX)
        return 0;
    off_t data = stated_length(sound->file, (SF_CHUNK_INFO){.id = "data", .id_size = 4});
    off_t whole = stated_length(sound->file, (SF_CHUNK_INFO){.id = "RIFF", .id_size = 4});
    if (data < MADE_UP_LENGTH && !piped && size < data + WAV_HEADER_BYTES)
        return failure("cut short: it has %lld bytes, but its header says %lld", (long long)size,
                       (long long)data + WAV_HEADER_BYTES);
    off_t stated = whole > data ? whole : data;
    if (whole >= 0 && size > stated + TAG_BYTES)
        return failure(
            "has %lld bytes, but its header says %lld: it is unfinished, or too long for WAV",
            (long long)size, (long long)stated);
    return 0;
}

int sound_open(struct sound *sound, const char *path, int channel)
{
    *sound = (struct sound){.channel = channel};
    bool piped;
    int descriptor = open_seekable(path, &piped);
    if (descriptor < 0)
        return -1;
    off_t size = lseek(descriptor, 0, SEEK_END);
    lseek(descriptor, 0, SEEK_SET);
    if (open_decoder(sound, descriptor) < 0 || check_wav_length(sound, size, piped) < 0)
        return -1;

    int channels = sound->info.channels, rate = sound->info.samplerate;
    if (channels > 1 && channel == CHANNEL_ONLY)
        return failure("has %d channels; choose one with --channel N, or --channel mix", channels);
    if (channel > channels)
        return failure("has no --channel %d, but only %d", channel, channels);
    if (rate < LEAST_RATE || rate > MOST_RATE)
        return failure("its rate of %d Hz is not from %d to %d", rate, LEAST_RATE, MOST_RATE);
    sound->rate = (size_t)rate;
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

static ssize_t decode(struct sound *sound, float *samples, size_t count)
{
    size_t channels = (size_t)sound->info.channels;
    sf_count_t wanted = (sf_count_t)smaller(count, BLOCK_VALUES / channels);
    sf_count_t got = sf_readf_float(sound->file, sound->block, wanted);
    if (sf_error(sound->file))
        return failure("damaged: %s", sf_strerror(sound->file));
    sound->decoded += got;
    /* Other formats' lengths are estimates, or were worked out from the size of the file. */
    bool exact = (sound->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC &&
                 sound->info.frames != SF_COUNT_MAX;
    if (got == 0 && exact && sound->decoded < sound->info.frames)
        return failure("cut short: it has %lld samples, but its header says %lld",
                       (long long)sound->decoded, (long long)sound->info.frames);
    take_channel(samples, sound->block, (size_t)got, channels, sound->channel);
    return (ssize_t)got;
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
    free(sound->block);
    *sound = (struct sound){0};
}
