/*
 * A recording as one channel of samples, at the rate that is asked for. libsndfile or libmpg123
 * decodes, and libsoxr resamples.
 *
 * A sound owns what it holds, and must not move in memory. Its errors do not name the file.
 */
#ifndef PREP_AUDIO_SOUND_H
#define PREP_AUDIO_SOUND_H

#include <sndfile.h>
#include <soxr.h>

#include "prep/audio/container.h"
#include "prep/audio/mpeg.h"

enum { LEAST_RATE = 100, MOST_RATE = 1536000 };

/* A channel is one of these, or a number from 1. */
enum { CHANNEL_MIX = -1, CHANNEL_ONLY = 0 };

struct sound {
    size_t rate;     /* of the file */
    bool has_losses; /* known at the end: compressed frames were damaged or missing */

    struct container container;
    size_t channels;
    int channel;
    /* A part is a run of MPEG frames, a link of an Ogg chain, or else the whole file. */
    struct mpeg mpeg;
    SNDFILE *file;
    SF_INFO info;
    int64_t decoded; /* of this part */
    bool ended;
    uint64_t left; /* of the samples that are wanted */
    float *block;
    soxr_t resampler;
    bool failed;
};

/* Close it even on failure. */
int sound_open(struct sound *sound, const char *path, int channel);
/* Both come before the first read. Times are in seconds, and an end of 0 is the recording's. */
int sound_cut(struct sound *sound, double start, double end);
int sound_resample(struct sound *sound, size_t rate);
/* Up to `count` samples on the scale of ±32768, as Kaldi has them. 0 at the end. */
ssize_t sound_read(struct sound *sound, float *samples, size_t count);
void sound_close(struct sound *sound);

#endif
