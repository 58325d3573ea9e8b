#include "eval/evaluation.h"

static int check_settings(const struct evaluation *run)
{
    const struct names *classes = &run->model.classes;
    if (schema_has_transcripts(&run->model.schema))
        return failure_as(STATUS_USAGE, "writes transcripts, which nn-decode --score scores");
    if (run->model.targets.count &&
        (run->request.top || run->per_class || run->per_item || run->keeps_confusion))
        return failure_as(STATUS_USAGE, "predicts numbers, but --top, --per-class, --per-item, "
                                        "--confusion and its --picture need classes");
    if (classes->count && run->per_target)
        return failure_as(STATUS_USAGE, "predicts classes; try --per-class");
    if ((run->positive || run->needs_curves) && classes->count != 2)
        return failure_as(STATUS_USAGE, "has %zu classes, but --positive and --curves need two",
                          classes->count);
    if (run->positive && names_find(classes, run->positive) < 0)
        return failure_as(STATUS_USAGE, "has the classes '%s' and '%s', but --positive is '%s'",
                          classes->name[0], classes->name[1], run->positive);
    return 0;
}

int evaluation_prepare(struct evaluation *run, const char *path)
{
    if (check_settings(run) < 0 ||
        (run->importance && importance_create(run->importance, &run->model) < 0))
        return failure_in("%s", path);
    if (tally_create(&run->tally, &run->model, run->per_item, run->keeps_confusion) < 0)
        return -1;
    if (run->positive)
        run->tally.positive = names_find(&run->model.classes, run->positive);
    run->request.details = run->per_class || run->per_target;
    return figures_work_out(&run->figures, &run->tally, run->importance, &run->request);
}

int evaluation_measure(struct evaluation *run, char *const *paths, size_t count)
{
    struct importance *importance = run->importance;
    struct reader reader;
    struct inference inference = {0};
    int result = reader_open(&reader, paths, count, SOURCE_ONCE);
    if (result == 0)
        result = inference_open(&inference, run->table, &run->model, &reader, run->settings);
    if (result == 0 && importance)
        result = importance_expect(importance, &reader);
    if (result == 0)
        result = tally_data(&run->tally, &inference, importance ? &importance->sample : NULL);
    inference_close(&inference);
    reader_close(&reader);
    if (result == 0 && importance)
        result = importance_measure(importance, run->table, &run->model, run->settings.threads);
    return result < 0 ? -1
                      : figures_work_out(&run->figures, &run->tally, importance, &run->request);
}

void evaluation_free(struct evaluation *run)
{
    if (run->importance)
        importance_free(run->importance);
    figures_free(&run->figures);
    tally_free(&run->tally);
    model_free(&run->model);
}
