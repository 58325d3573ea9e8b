#include "prep/audio/mel.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"

/* Sums are kept in this many lanes, in a fixed order, so that they vectorise and still repeat. */
enum { LANES = 4 };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

static const float preemphasis = 0.97f;
static const double window_power = 0.85, lifter = 22;

/* FFTW's planner is not safe on threads; its plans are. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

/* One mel bin: weights for `count` lines of the spectrum, which is a multiple of LANES. */
struct triangle {
    size_t first, count;
    float *weights;
};

static double mel_of(double hertz)
{
    return 1127 * log(1 + hertz / 700);
}

static double mel_of_line(const struct analyser *analyser, size_t line)
{
    return mel_of((double)line * (double)analyser->rate / (double)analyser->padded);
}

static int make_triangles(struct analyser *analyser)
{
    size_t bins = analyser->settings.bins, lines = analyser->padded / 2;
    double low = mel_of(analyser->settings.low_frequency);
    double step = (mel_of(analyser->high_frequency) - low) / (double)(bins + 1);
    for (size_t bin = 0, first = 0, end = 0; bin < bins; bin++) {
        double centre = low + (double)(bin + 1) * step;
        while (first < lines && mel_of_line(analyser, first) <= low + (double)bin * step)
            first++;
        while (end < lines && mel_of_line(analyser, end) < centre + step)
            end++;
        if (end <= first)
            return failure("--bins %zu is more than an FFT of %zu points can fill at %zu Hz; "
                           "ask for fewer, or for a longer --frame-length",
                           bins, analyser->padded, analyser->rate);
        size_t count = round_up(end - first, LANES);
        float *weights = arena_allocate(&analyser->arena, count, sizeof *weights);
        if (!weights)
            return -1;
        for (size_t line = first; line < end; line++)
            weights[line - first] = (float)(1 - fabs(mel_of_line(analyser, line) - centre) / step);
        analyser->triangles[bin] = (struct triangle){first, count, weights};
    }
    return 0;
}

static void make_window(struct analyser *analyser)
{
    double step = 2 * M_PI / (double)(analyser->length - 1);
    for (size_t i = 0; i < analyser->length; i++)
        analyser->window[i] = (float)pow(0.5 - 0.5 * cos(step * (double)i), window_power);
}

/* The orthonormal DCT-II with the lifter folded in. Row 0 is unused: energy takes its place. */
static void make_cosines(struct analyser *analyser)
{
    size_t bins = analyser->settings.bins;
    for (size_t row = 1; row < analyser->width; row++) {
        double scale = sqrt(2 / (double)bins) * (1 + lifter / 2 * sin(M_PI * (double)row / lifter));
        for (size_t i = 0; i < bins; i++)
            analyser->cosines[row * bins + i] =
                (float)(scale * cos(M_PI / (double)bins * ((double)i + 0.5) * (double)row));
    }
}

static int set_sizes(struct analyser *analyser, const struct mel_settings *settings, size_t rate)
{
    double nyquist = (double)rate / 2, high = settings->high_frequency;
    *analyser = (struct analyser){
        .rate = rate,
        .length = (size_t)((double)rate * 0.001 * settings->frame_length),
        .shift = (size_t)((double)rate * 0.001 * settings->frame_shift),
        .width = settings->feature == FEATURE_MFCC ? settings->coefficients : settings->bins,
        .high_frequency = high > 0 ? high : nyquist + high,
        .settings = *settings,
        .padded = 2,
    };
    while (analyser->padded < analyser->length)
        analyser->padded *= 2;
    if (analyser->length < 2 || analyser->shift < 1)
        return failure("--frame-length or --frame-shift is too short for a rate of %zu Hz", rate);
    if (analyser->high_frequency > nyquist || analyser->high_frequency <= settings->low_frequency)
        return failure("--low-frequency %g to --high-frequency %g is no range within the %g Hz "
                       "that a rate of %zu Hz holds",
                       settings->low_frequency, analyser->high_frequency, nyquist, rate);
    return 0;
}

static int make_tables(struct analyser *analyser)
{
    struct arena *arena = &analyser->arena;
    size_t padded = analyser->padded, bins = analyser->settings.bins;
    bool cepstral = analyser->settings.feature == FEATURE_MFCC;
    analyser->triangles = arena_allocate(arena, bins, sizeof *analyser->triangles);
    analyser->window = arena_allocate(arena, analyser->length, sizeof(float));
    analyser->frame = arena_allocate(arena, padded, sizeof(float));
    analyser->spectrum = arena_allocate(arena, padded + 2, sizeof(float));
    analyser->power = arena_allocate(arena, padded / 2 + LANES, sizeof(float));
    analyser->cosines = arena_allocate(arena, cepstral ? analyser->width * bins : 0, sizeof(float));
    if (arena->failed || make_triangles(analyser) < 0)
        return -1;
    make_window(analyser);
    if (cepstral)
        make_cosines(analyser);

    /* A measured plan could differ from run to run, and the last bits with it. */
    pthread_mutex_lock(&planner);
    analyser->plan = fftwf_plan_dft_r2c_1d((int)padded, analyser->frame,
                                           (fftwf_complex *)analyser->spectrum, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return analyser->plan ? 0 : failure("FFTW has no plan for %zu points", padded);
}

int analyser_tune(struct analyser *analyser, const struct mel_settings *settings, size_t rate)
{
    if (analyser->plan && analyser->rate == rate)
        return 0;
    analyser_free(analyser);
    return set_sizes(analyser, settings, rate) < 0 ? -1 : make_tables(analyser);
}

static float total(lanes sums)
{
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

static float mean_of(const float *samples, size_t count)
{
    lanes sums[4] = {0}; /* four, so that no addition waits for the one before */
    size_t i = 0;
    for (; i + COUNT_OF(sums) * LANES <= count; i += COUNT_OF(sums) * LANES)
        for (size_t j = 0; j < COUNT_OF(sums); j++)
            sums[j] += *(const lanes *)(samples + i + j * LANES);
    float sum = total((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++)
        sum += samples[i];
    return sum / (float)count;
}

static float dot(const float *a, const float *b, size_t count)
{
    lanes sums = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        sums += *(const lanes *)(a + i) * *(const lanes *)(b + i);
    float sum = total(sums);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* NaN stays NaN, for the caller to find. */
static float floored_log(float energy)
{
    return logf(energy < FLT_EPSILON ? FLT_EPSILON : energy);
}

static void filter_bank(const struct analyser *analyser, const float *samples, float mean,
                        float *logs)
{
    /* The window is 0 at the first sample, so frame[0] stays 0, as does the padding. */
    float *restrict frame = analyser->frame, *restrict power = analyser->power;
    const float *window = analyser->window, *spectrum = analyser->spectrum;
    for (size_t i = 1; i < analyser->length; i++)
        frame[i] = ((samples[i] - mean) - preemphasis * (samples[i - 1] - mean)) * window[i];
    fftwf_execute(analyser->plan);
    for (size_t i = 0; i < analyser->padded / 2; i++)
        power[i] = spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1];

    for (size_t bin = 0; bin < analyser->settings.bins; bin++) {
        const struct triangle *triangle = &analyser->triangles[bin];
        logs[bin] = dot(triangle->weights, power + triangle->first, triangle->count);
    }
    for (size_t bin = 0; bin < analyser->settings.bins; bin++)
        logs[bin] = floored_log(logs[bin]);
}

void analyse(const struct analyser *analyser, const float *samples, float *features)
{
    float mean = mean_of(samples, analyser->length);
    if (analyser->settings.feature == FEATURE_FBANK) {
        filter_bank(analyser, samples, mean, features);
        return;
    }
    float logs[MOST_BINS], *centred = analyser->spectrum; /* which is free by then */
    size_t bins = analyser->settings.bins;
    filter_bank(analyser, samples, mean, logs);
    for (size_t row = 1; row < analyser->width; row++)
        features[row] = dot(analyser->cosines + row * bins, logs, bins);
    for (size_t i = 0; i < analyser->length; i++)
        centred[i] = samples[i] - mean;
    features[0] = floored_log(dot(centred, centred, analyser->length));
}

void analyser_free(struct analyser *analyser)
{
    if (analyser->plan) {
        pthread_mutex_lock(&planner);
        fftwf_destroy_plan(analyser->plan);
        pthread_mutex_unlock(&planner);
    }
    arena_free(&analyser->arena);
    *analyser = (struct analyser){0};
}
