/*
 * nn-prep audio: recordings to sequences of frames. The options are borrowed.
 */
#ifndef PREP_AUDIO_AUDIO_H
#define PREP_AUDIO_AUDIO_H

#include "prep/audio/align.h"
#include "prep/audio/store.h"
#include "prep/audio/transcripts.h"
#include "prep/job.h"

struct audio_options {
    struct corpus_options corpus;
    struct mel_settings mel;
    bool deltas;
    size_t rate; /* 0 for the files' own */
    int channel; /* as sound_open() takes it */
    struct label_options labels;
    size_t states;
    const char *transcripts, *scp, *segments; /* paths, or NULL */
    int units;
};

int prep_audio(struct job *job, const struct audio_options *options);

#endif
