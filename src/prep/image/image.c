#include "prep/image/image.h"

#include <unistd.h>

#include "base/input.h"
#include "prep/image/decode.h"

/* Only the first few can be read. The rest are taken so as to be refused, not passed over. */
static const char extensions[] =
    "png jpg jpeg jpe jfif webp bmp gif tif tiff heic heif avif jxl jp2 "
    "pbm pgm ppm pnm";

struct images {
    struct job *job;
    struct size size;
    enum fit fit;
    size_t channels;
    enum dtype type;
    const char *first_path;
};

/* One image, between being read and being written. */
struct picture {
    struct canvas canvas;
    struct buffer stored;
};

static int read_image(struct canvas *canvas, const char *path)
{
    int descriptor = open_descriptor(path);
    if (descriptor < 0)
        return -1;
    FILE *file = fdopen(descriptor, "r");
    if (!file) {
        close(descriptor);
        return failure("out of memory");
    }
    int result = decode_image(canvas, file);
    fclose(file);
    return result;
}

static int prepare(const void *context, const struct corpus_file *file, void *workspace)
{
    const struct images *images = context;
    struct picture *picture = workspace;
    struct canvas *canvas = &picture->canvas;
    canvas->wanted = images->size;
    canvas->fit = images->fit;
    canvas->channels = images->channels;
    canvas->rounded = images->type == DTYPE_U8 || images->type == DTYPE_I32;
    if (read_image(canvas, file->path) < 0)
        return -1;

    size_t count = canvas->size.width * canvas->size.height * canvas->channels;
    struct buffer *stored = &picture->stored;
    if (RESERVE(stored->bytes, stored->capacity, count * dtype_size(images->type)) < 0)
        return -1;
    values_convert(stored->bytes, images->type, canvas->pixels, DTYPE_F32, count);
    return 0;
}

static int deliver(void *context, const struct corpus_file *file, void *workspace)
{
    struct images *images = context;
    struct job *job = images->job;
    const struct picture *picture = workspace;
    struct size size = picture->canvas.size;
    struct shape shape = {3, {size.height, size.width, images->channels}};
    if (!job->begun) {
        job->schema = (struct schema){images->type, shape,
                                      .answers = file->label ? ANSWERS_CLASSES : ANSWERS_NONE};
        images->first_path = file->path;
        if (images->fit != FIT_STRETCH)
            meta_set(&job->schema.settings, "feature.fit",
                     images->fit == FIT_CROP ? "crop" : "pad");
        if (job_begin(job) < 0)
            return -1;
    }
    if (!shape_equal(&shape, &job->schema.shape))
        return failure("is %zux%zu, but %s is %zux%zu; --size WxH makes them alike", size.width,
                       size.height, input_name(images->first_path), job->schema.shape.axis[1],
                       job->schema.shape.axis[0]);

    int32_t label = file->label ? names_add(&job->classes, file->label) : 0;
    struct row_range range = {1, images->type, picture->stored.bytes, &label, .name = file->name};
    return label < 0 ? -1 : writer_add(&job->writer, &range);
}

static void release(void *workspace)
{
    struct picture *picture = workspace;
    canvas_free(&picture->canvas);
    buffer_free(&picture->stored);
}

/*
 * A stretched image's shape is all its settings, so --like takes data from IDX and NumPy files too.
 */
static int follow_like(struct images *images)
{
    const struct shape *shape = &images->job->like->shape;
    if (shape->rank != 3 || (shape->axis[2] != 1 && shape->axis[2] != 3))
        return failure("%s: its rows have the shape %s, which is not an image's",
                       images->job->like_name, shape_text(shape).text);
    if (!images->size.width)
        images->size = (struct size){shape->axis[1], shape->axis[0]};
    images->channels = smaller(images->channels, shape->axis[2]);
    return 0;
}

int prep_image(struct job *job, const struct image_options *options)
{
    struct images images = {job, options->size, options->fit, options->gray ? 1 : 3,
                            .type = job_type(job, DTYPE_U8)};
    if (job->like && follow_like(&images) < 0)
        return -1;
    if (images.fit != FIT_STRETCH && !images.size.width)
        return failure_as(STATUS_USAGE, "--fit needs --size");
    struct corpus corpus = {0};
    struct converter converter = {&images, sizeof(struct picture), prepare, deliver, release};
    int result = corpus_gather(&corpus, &options->corpus, extensions);
    if (result == 0)
        result = corpus_check_labels(&corpus);
    if (result == 0)
        result = corpus_convert(&corpus, &options->corpus, &converter);
    corpus_free(&corpus);
    return result;
}
