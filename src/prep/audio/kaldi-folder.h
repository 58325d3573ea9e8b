/*
 * Kaldi's wav.scp and segments, which give a corpus's items names of their own. Errors name the
 * file.
 */
#ifndef PREP_AUDIO_KALDI_FOLDER_H
#define PREP_AUDIO_KALDI_FOLDER_H

#include "prep/corpus.h"

/* Fills an empty corpus from lines of NAME PATH. A command in the place of a path is refused. */
int corpus_read_scp(struct corpus *corpus, const char *path);
/* Replaces each recording by its segments, from lines of NAME RECORDING START END. */
int corpus_cut_segments(struct corpus *corpus, const char *path);

#endif
