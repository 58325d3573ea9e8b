#include "prep/audio/audio.h"

#include <inttypes.h>

#include "base/input.h"
#include "prep/audio/kaldi-folder.h"

enum { RUN_FRAMES = 256 };
/* The seconds by which a segment may run past its recording, as in Kaldi. */
static const double MOST_OVERSHOOT = 0.5;

/* Some of these libsndfile cannot read. They are taken so as to be refused, not passed over. */
static const char extensions[] = "wav wave flac sph nist wv1 wv2 aif aiff aifc au snd caf w64 rf64 "
                                 "ogg oga opus mp2 mp3 m4a aac wma";

struct audio {
    struct job *job;
    const struct audio_options *options;
    struct corpus corpus;
    struct label_store store;
    struct transcripts transcripts;
    struct buffer units; /* of the transcript being written */
    size_t too_short;
    uint64_t like_rate;
    size_t first_rate;
    const char *first_path;
};

/* One recording, between being read and being written. */
struct clip {
    struct analyser analyser;
    struct segments segments;
    struct spill rows;
    struct extent extent;
    bool has_losses;
};

/* --like may take a rate down, which loses nothing that was trained on. Going up invents a band. */
static int choose_rate(const struct audio *audio, size_t own, size_t *rate)
{
    *rate = audio->options->rate ? audio->options->rate : audio->like_rate ? audio->like_rate : own;
    if (!audio->options->rate && own < *rate)
        return failure("the rate is %zu Hz here, but %zu Hz in %s; --rate %zu resamples", own,
                       *rate, audio->job->like_name, *rate);
    return 0;
}

static int read_clip(const struct audio *audio, const struct corpus_file *file, struct sound *sound,
                     struct clip *clip)
{
    const struct audio_options *options = audio->options;
    const char *path = file->path;
    size_t rate;
    spill_clear(&clip->rows);
    if (sound_open(sound, path, options->channel) < 0 ||
        sound_cut(sound, file->start, file->end) < 0 ||
        choose_rate(audio, sound->rate, &rate) < 0 || sound_resample(sound, rate) < 0 ||
        analyser_tune(&clip->analyser, &options->mel, rate) < 0 ||
        frames_extract(sound, &clip->analyser, options->deltas, &clip->rows, &clip->extent) < 0)
        return -1;
    if (file->end > 0 && (double)sound->left > MOST_OVERSHOOT * (double)sound->rate)
        return failure("ends %.2f s before its segment '%s' does",
                       (double)sound->left / (double)sound->rate, file->name);
    clip->has_losses = sound->has_losses;
    if (!options->labels.path || clip->extent.frames == 0)
        return 0;
    if (label_store_find(&audio->store, path, sound->rate, &clip->segments) < 0)
        return -1;
    const char *unlabelled = options->labels.unlabelled;
    if (unlabelled &&
        alignment_fill(&clip->segments, &clip->analyser, &clip->extent, unlabelled) < 0)
        return -1;
    return alignment_check(&clip->segments, &clip->analyser, &clip->extent);
}

static int prepare(const void *context, const struct corpus_file *file, void *workspace)
{
    struct sound sound;
    int result = read_clip(context, file, &sound, workspace);
    sound_close(&sound);
    return result;
}

/* Each key ends in the name of the option that sets it, which is how --like repeats it. */
static void describe(struct meta *meta, const struct audio_options *options,
                     const struct analyser *analyser)
{
    const struct mel_settings *mel = &options->mel;
    meta_set(meta, "feature.feature", "%s", mel->feature == FEATURE_MFCC ? "mfcc" : "fbank");
    meta_set(meta, "feature.sample-rate", "%zu", analyser->rate);
    meta_set(meta, "feature.bins", "%zu", mel->bins);
    if (mel->feature == FEATURE_MFCC)
        meta_set(meta, "feature.coefficients", "%zu", mel->coefficients);
    meta_set(meta, "feature.deltas", "%s", options->deltas ? "yes" : "no");
    meta_set(meta, "feature.frame-length", "%s", double_text(mel->frame_length).text);
    meta_set(meta, "feature.frame-shift", "%s", double_text(mel->frame_shift).text);
    meta_set(meta, "feature.low-frequency", "%s", double_text(mel->low_frequency).text);
    meta_set(meta, "feature.high-frequency", "%s", double_text(analyser->high_frequency).text);
    if (options->labels.path && options->states > 1)
        meta_set(meta, "answer.states", "%zu", options->states);
    if (options->labels.path && options->labels.tier)
        meta_set(meta, "prep.tier", "%s", options->labels.tier);
    if (options->labels.path && options->labels.unlabelled)
        meta_set(meta, "prep.unlabelled", "%s", options->labels.unlabelled);
    if (options->transcripts)
        meta_set(meta, UNITS_KEY, "%s", options->units == UNITS_WORDS ? "words" : "characters");
    if (options->rate)
        meta_set(meta, "prep.rate", "%zu", options->rate);
    if (options->channel == CHANNEL_MIX)
        meta_set(meta, "prep.channel", "mix");
    else if (options->channel != CHANNEL_ONLY)
        meta_set(meta, "prep.channel", "%d", options->channel);
}

static int begin(struct audio *audio, const struct corpus_file *file, const struct clip *clip)
{
    const struct audio_options *options = audio->options;
    struct schema *schema = &audio->job->schema;
    *schema = (struct schema){
        .type = DTYPE_F32,
        .shape = {1, {clip->analyser.width * (options->deltas ? DELTA_PARTS : 1)}},
        .sequences = true,
        .answers = options->labels.path || options->transcripts || file->label ? ANSWERS_CLASSES
                                                                               : ANSWERS_NONE,
    };
    describe(&schema->settings, options, &clip->analyser);
    audio->first_rate = clip->analyser.rate;
    audio->first_path = file->path;
    return job_begin(audio->job);
}

static int write_clip(struct audio *audio, const struct corpus_file *file, struct clip *clip)
{
    struct job *job = audio->job;
    struct alignment alignment = {.segments = &clip->segments,
                                  .analyser = &clip->analyser,
                                  .states = audio->options->states,
                                  .classes = &job->classes};
    bool aligned = audio->options->labels.path;
    int32_t labels[RUN_FRAMES];
    const char *label = audio->options->transcripts ? BLANK_CLASS : aligned ? NULL : file->label;
    int32_t class = label ? names_add(&job->classes, label) : 0;
    if (class < 0 || spill_rewind(&clip->rows) < 0)
        return -1;

    const int32_t *units = (const int32_t *)audio->units.bytes;
    size_t unit_count = audio->units.size / sizeof *units;
    struct row_range range = {.type = DTYPE_F32, .labels = labels, .name = file->name};
    for (uint64_t left = clip->extent.frames; left; left -= range.count) {
        range.count = smaller(left, RUN_FRAMES);
        range.ends = range.count == left;
        for (size_t i = 0, frame = clip->extent.frames - left; i < range.count; i++, frame++)
            labels[i] = frame < unit_count ? units[frame] : class;
        range.values =
            spill_read(&clip->rows, range.count * job->schema.shape.axis[0] * sizeof(float));
        if (!range.values || (aligned && alignment_next(&alignment, labels, range.count) < 0) ||
            writer_add(&job->writer, &range) < 0)
            return -1;
    }
    return 0;
}

static int deliver(void *context, const struct corpus_file *file, void *workspace)
{
    struct audio *audio = context;
    struct clip *clip = workspace;
    if (!audio->job->begun && begin(audio, file, clip) < 0)
        return -1;
    if (clip->analyser.rate != audio->first_rate)
        return failure("the rate is %zu Hz here, but %zu Hz in %s; --rate HZ resamples them all",
                       clip->analyser.rate, audio->first_rate, input_name(audio->first_path));
    if (clip->has_losses)
        warning("%s: is damaged or cut short; the %.2f s of sound that it holds are used",
                input_name(file->path), (double)clip->extent.samples / (double)clip->analyser.rate);
    if (audio->options->transcripts &&
        transcript_spell(audio->transcripts.texts[file - audio->corpus.files],
                         audio->options->units, &audio->job->classes, &audio->units) < 0)
        return -1;
    size_t units = audio->units.size / sizeof(int32_t);
    const char *name = audio->corpus.named ? file->name : input_name(file->path);
    if (clip->extent.frames >= larger(units, 1))
        return write_clip(audio, file, clip);
    audio->too_short++;
    if (clip->extent.frames)
        warning("%s: left out: its %" PRIu64
                " frames are fewer than the %zu units of its transcript",
                name, clip->extent.frames, units);
    else
        warning("%s: left out: its %" PRIu64 " samples are fewer than the %zu of a frame", name,
                clip->extent.samples, clip->analyser.length);
    return 0;
}

static void release(void *workspace)
{
    struct clip *clip = workspace;
    analyser_free(&clip->analyser);
    segments_free(&clip->segments);
    spill_free(&clip->rows);
}

static int find_items(struct audio *audio)
{
    const struct audio_options *options = audio->options;
    struct corpus *corpus = &audio->corpus;
    if ((options->scp ? corpus_read_scp(corpus, options->scp)
                      : corpus_gather(corpus, &options->corpus, extensions)) < 0 ||
        (options->segments && corpus_cut_segments(corpus, options->segments) < 0))
        return -1;
    if (options->transcripts)
        return transcripts_read(&audio->transcripts, options->transcripts, corpus);
    return options->labels.path ? label_store_open(&audio->store, &options->labels)
                                : corpus_check_labels(corpus);
}

int prep_audio(struct job *job, const struct audio_options *options)
{
    struct audio audio = {.job = job, .options = options};
    if (job->like &&
        (meta_get_whole(&job->like->settings, "feature.sample-rate", &audio.like_rate) < 0 ||
         audio.like_rate < LEAST_RATE || audio.like_rate > MOST_RATE))
        return failure("%s: its rows were not made by nn-prep audio", job->like_name);

    struct converter converter = {&audio, sizeof(struct clip), prepare, deliver, release};
    int result = find_items(&audio);
    if (result == 0)
        result = corpus_convert(&audio.corpus, &options->corpus, &converter);
    if (result == 0 && job->writer.rows == 0)
        result = failure("no recording is as long as %s",
                         options->transcripts ? "its transcript" : "one frame");
    if (result == 0 && options->transcripts && audio.too_short)
        warning("left out %zu of %zu recordings as too short", audio.too_short, audio.corpus.count);
    label_store_free(&audio.store);
    transcripts_free(&audio.transcripts);
    buffer_free(&audio.units);
    corpus_free(&audio.corpus);
    return result;
}
