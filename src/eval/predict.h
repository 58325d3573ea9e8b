/*
 * A model's predictions, as a tensor stream or as text. Each answer is sent on before more input
 * is waited for. The caller owns the inference and the output.
 */
#ifndef EVAL_PREDICT_H
#define EVAL_PREDICT_H

#include "base/output.h"
#include "eval/inference.h"

enum prediction_tensor { TENSOR_PREDICTIONS, TENSOR_LOG_LIKELIHOODS, TENSOR_EMBEDDINGS };
enum prediction_text {
    TEXT_LABELS,        /* the best class and its probability */
    TEXT_PROBABILITIES, /* that of each class, under a header */
};

/*
 * Posteriors, or targets in the user's units. The rows keep their items, and their answers unless
 * the data is typed.
 */
int predict_tensor(struct inference *inference, struct output *output, enum prediction_tensor form);
/* A line for each row or item: its name, and then what `form` says, or its targets. */
int predict_text(struct inference *inference, struct output *output, enum prediction_text form,
                 bool per_item);

/* In place, from the sum of some rows' outputs to posteriors, or to the user's units. */
void interpret_outputs(const struct model *model, double *values, size_t rows);
/* The class or target that one of a model's outputs stands for; NULL for a nameless target. */
const char *column_name(const struct model *model, size_t column);
/*
 * What to take from each class's log posterior to leave a log likelihood. The caller frees it.
 * Fails unless the model ends in a softmax.
 */
double *log_priors_of(const struct model *model);

#endif
