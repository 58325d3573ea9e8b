/*
 * One frame of samples to its log mel filter bank or its cepstrum, as Kaldi computes them with
 * --dither=0 and otherwise its defaults.
 *
 * An analyser starts as all zeros, owns what it holds, and serves one thread at a time.
 */
#ifndef PREP_AUDIO_MEL_H
#define PREP_AUDIO_MEL_H

#include <fftw3.h>

#include "base/memory.h"

enum { MOST_BINS = 1024 };

enum feature { FEATURE_FBANK, FEATURE_MFCC };
#define FEATURE_CHOICES "fbank|mfcc"

struct mel_settings {
    int feature;
    size_t bins, coefficients;
    double frame_length, frame_shift; /* in milliseconds */
    double low_frequency;
    double high_frequency; /* at or below zero, it is counted down from half the rate */
};

struct analyser {
    size_t rate;
    size_t length, shift; /* of a frame, in samples */
    size_t width;         /* of its features */
    double high_frequency;

    struct mel_settings settings;
    size_t padded;
    struct triangle *triangles;
    float *window, *frame, *spectrum, *power, *cosines;
    fftwf_plan plan;
    struct arena arena;
};

/* Does nothing where it is tuned to this rate already. The settings must not change. */
int analyser_tune(struct analyser *analyser, const struct mel_settings *settings, size_t rate);
/* From `length` samples to `width` features. */
void analyse(const struct analyser *analyser, const float *samples, float *features);
void analyser_free(struct analyser *analyser);

#endif
