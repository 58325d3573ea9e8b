#include "eval/predict.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tensor/writer.h"

double *log_priors_of(const struct model *model)
{
    if (!model_find(model, &softmax_layer)) {
        failure("likelihoods need a model that ends in softmax");
        return NULL;
    }
    double rows = 0, *priors = allocate(model->classes.count, sizeof *priors);
    for (size_t i = 0; i < model->classes.count; i++)
        rows += model->class_rows[i];
    /* A class that had no rows gets a prior of 1, so that dividing by it does it no favour. */
    for (size_t i = 0; priors && i < model->classes.count; i++)
        priors[i] = model->class_rows[i] > 0 ? log(model->class_rows[i] / rows) : 0;
    return priors;
}

void interpret_outputs(const struct model *model, double *values, size_t rows)
{
    const struct scaling *targets = &model->targets;
    for (size_t i = 0; i < targets->count + model->classes.count; i++)
        values[i] /= (double)rows;
    for (size_t i = 0; i < targets->count; i++)
        values[i] = targets->mean[i] + targets->scale[i] * values[i];
    if (!model_ends_in_softmax(model))
        return;
    double most = -INFINITY, sum = 0;
    for (size_t i = 0; i < model->classes.count; i++)
        most = values[i] > most ? values[i] : most;
    for (size_t i = 0; i < model->classes.count; i++)
        sum += values[i] = exp(values[i] - most);
    for (size_t i = 0; i < model->classes.count; i++)
        values[i] /= sum;
}

static struct short_text numbered_key(const char *prefix, size_t place)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%s.%zu", prefix, place + 1);
    return key;
}

const char *column_name(const struct model *model, size_t column)
{
    if (model->classes.count)
        return model->classes.name[column];
    return meta_get(&model->schema.settings, numbered_key("answer.target", column).text);
}

/* As settings, so that the predictions of models with other classes are not joined to these. */
static void name_columns(struct meta *settings, const struct model *model)
{
    for (size_t i = 0; i < model_output_count(model); i++) {
        const char *name = column_name(model, i);
        if (name)
            meta_set(settings, numbered_key("feature.column", i).text, "%s", name);
    }
}

/* Those of other weights, or of another layer, do not go with these. */
static void describe_embedding(struct schema *schema, const struct model *model)
{
    const struct value *output = model_output(model);
    if (extent_of(&output->shape).channels < shape_size(&output->shape))
        schema->shape = output->shape;
    schema->sequences &= output->frames_a_row != WHOLE_ITEM;
    meta_set(&schema->settings, "feature.model", "%" PRIu64, model_hash(model));
}

static int open_writer(struct writer *writer, const struct inference *inference,
                       struct output *output, enum prediction_tensor form)
{
    static const char *const names[] = {"prediction", "log-likelihood", "embedding"};
    const struct model *model = inference->model;
    const struct schema *data = &inference->reader->schema;
    struct schema schema = {
        .type = model->targets.count ? DTYPE_F64 : DTYPE_F32,
        .shape = {1, {model_output_count(model)}},
        .sequences = data->sequences,
    };
    /* A typed row may lack its answer, which a plain stream cannot say, and strides cut
     * transcripts. */
    if (!data->typed && !schema_has_transcripts(data)) {
        schema.answers = schema_has_labels(data) ? ANSWERS_CLASSES : data->answers;
        schema.target_count = data->target_count;
        meta_copy(&schema.settings, &data->settings, "answer.");
    }
    meta_set(&schema.settings, "feature.feature", "%s", names[form]);
    if (form == TENSOR_EMBEDDINGS)
        describe_embedding(&schema, model);
    else
        name_columns(&schema.settings, model);
    int result = writer_open(writer, output, &schema, &inference->reader->classes, NULL);
    schema_free(&schema);
    return result;
}

static int write_rows(struct writer *writer, struct inference *inference, double *values,
                      const double *log_priors)
{
    size_t width = model_output_count(inference->model);
    struct prediction row;
    int found;
    while ((found = inference_next(inference, &row)) > 0) {
        for (size_t i = 0; i < width; i++)
            values[i] = row.outputs[i] - (log_priors ? log_priors[i] : 0);
        if (!log_priors)
            interpret_outputs(inference->model, values, 1);
        struct row_range range = {1,           DTYPE_F64,
                                  values,      row.label < 0 ? NULL : &row.label,
                                  row.targets, row.begins ? row.name : NULL,
                                  row.begins,  row.ends};
        if (writer_add(writer, &range) < 0 || (row.last_for_now && writer_flush(writer) < 0))
            return -1;
    }
    return found;
}

int predict_tensor(struct inference *inference, struct output *output, enum prediction_tensor form)
{
    bool log_likelihood = form == TENSOR_LOG_LIKELIHOODS;
    struct writer writer = {0};
    double *log_priors = log_likelihood ? log_priors_of(inference->model) : NULL;
    if (log_likelihood && !log_priors)
        return -1;
    double *values = allocate(model_output_count(inference->model), sizeof *values);
    int result = values ? open_writer(&writer, inference, output, form) : -1;
    if (result == 0)
        result = write_rows(&writer, inference, values, log_priors);
    free(values);
    free(log_priors);
    return writer_finish(&writer, result);
}

static void print_header(FILE *stream, const struct model *model)
{
    if (model->classes.count && !model_ends_in_softmax(model))
        warning("the model has no softmax, so these are its raw outputs, and not probabilities");
    fputs("item", stream);
    for (size_t i = 0; i < model_output_count(model); i++) {
        const char *name = column_name(model, i);
        putc('\t', stream);
        put_field(stream, name ? name : double_text(i + 1.0).text);
    }
    putc('\n', stream);
    fflush(stream);
}

static void print_line(FILE *stream, const struct model *model, enum prediction_text form,
                       const struct prediction *row, const double *values)
{
    put_item(stream, row);
    for (size_t i = 0; i < model->targets.count; i++)
        fprintf(stream, "\t%s", double_text(values[i]).text);
    for (size_t i = 0; form == TEXT_PROBABILITIES && i < model->classes.count; i++)
        fprintf(stream, "\t%s", float_text((float)values[i]).text);
    if (form == TEXT_LABELS && model->classes.count) {
        size_t best = best_column(values, model->classes.count);
        putc('\t', stream);
        put_field(stream, model->classes.name[best]);
        fprintf(stream, "\t%s", float_text((float)values[best]).text);
    }
    putc('\n', stream);
}

int predict_text(struct inference *inference, struct output *output, enum prediction_text form,
                 bool per_item)
{
    if (form == TEXT_PROBABILITIES)
        print_header(output->stream, inference->model);
    size_t width = model_output_count(inference->model), summed = 0;
    double *sums = allocate(width, sizeof *sums);
    struct prediction row;
    int found;
    while ((found = sums ? inference_next(inference, &row) : -1) > 0) {
        for (size_t i = 0; i < width; i++)
            sums[i] = (summed ? sums[i] : 0) + row.outputs[i];
        summed++;
        if (row.ends || !per_item) {
            interpret_outputs(inference->model, sums, summed);
            print_line(output->stream, inference->model, form, &row, sums);
            summed = 0;
        }
        if (row.last_for_now)
            fflush(output->stream);
        if ((found = output_check(output)) < 0)
            break;
    }
    free(sums);
    return found;
}
