/*
 * The GPU against the CPU after several steps, and against itself. Speaks TAP.
 * With an operand, for a sanitizer to watch, it only takes two steps: of "all" the cases in both
 * precisions, or of the "small" ones in bf16. The operand "muon" compares under that alone, and any
 * other picks the cases whose layers have that word.
 */
#include <stdlib.h>

#include "../trial/trial.h"

/* A graph of four steps and a graph of one, with a short batch among them. */
enum { STEPS = 5, STEPS_TO_REPEAT = 87, RANDOM_GRAPHS = 40 };

static const char *const names[] = {"adamw", "sgd", "muon"};
static const float rates[] = {0.00002f, 0.002f, 0.0005f};

static int failures;

static void report(bool passed, const struct trial_case *the_case, const char *what)
{
    printf("%s - %s: %s on %s\n", passed ? "ok" : "not ok", what, the_case->layers,
           the_case->shape);
    failures += !passed;
}

/* `tolerance` is for moments, which show every ReLU that rounding flips; outputs do far better. */
static void compare(const struct trial_case *the_case, enum precision precision,
                    enum optimizer optimizer, double tolerance)
{
    struct trial gpu, cpu;
    float rate = the_case->whole ? 0 : rates[optimizer];
    trial_start(&gpu, the_case, &cuda_backend, precision, optimizer, 0);
    trial_start(&cpu, the_case, &cpu_backend, PRECISION_FP32, optimizer, 0);
    size_t count = cpu.model.weight_count;
    float *first = malloc(count * sizeof *first);
    if (!first)
        abort();
    memcpy(first, cpu.model.weights, count * sizeof *first);

    struct score ours = trial_train(&gpu, STEPS, rate), theirs = trial_train(&cpu, STEPS, rate);
    double loss = fabs(ours.loss / theirs.loss - 1.0),
           correct = fabs(ours.correct - theirs.correct * 1.0);
    double moments = worst_moment_distance(&gpu, &cpu);
    size_t values = cpu.output_rows * the_case->outputs;
    const float *expected = trial_outputs(&cpu);
    double outputs = relative_distance(trial_outputs(&gpu), expected, values);
    trial_stop_training(&gpu);
    outputs = fmax(outputs, relative_distance(trial_outputs(&gpu), expected, values));
    for (size_t i = 0; i < count; i++) {
        gpu.model.weights[i] -= first[i];
        cpu.model.weights[i] -= first[i];
    }
    double moves = relative_distance(gpu.model.weights, cpu.model.weights, cpu.model.matrix_count);

    char what[200];
    snprintf(what, sizeof what, "%s %s (loss %.0e, outputs %.0e, moments %.0e, moves %.0e)",
             precision == PRECISION_FP32 ? "fp32" : "bf16", names[optimizer], loss, outputs,
             moments, moves);
    double forward = the_case->whole ? 1e-5 : tolerance / 10;
    report(loss < forward && outputs < forward && correct < tolerance && moments < tolerance &&
               moves < 2 * tolerance,
           the_case, what);
    free(first);
    trial_end(&gpu);
    trial_end(&cpu);
}

static void repeat(const struct trial_case *the_case, size_t steps)
{
    struct trial trials[2];
    for (size_t i = 0; i < 2; i++) {
        trial_start(&trials[i], the_case, &cuda_backend, PRECISION_BF16, OPTIMIZER_ADAMW, 0);
        trial_train(&trials[i], steps, 0.001f);
    }
    report(model_hash(&trials[0].model) == model_hash(&trials[1].model), the_case,
           "the same bytes twice");
    trial_end(&trials[0]);
    trial_end(&trials[1]);
}

/* A kernel that overlapped one it depends on would differ from steps that are taken one by one. */
static void overlap(const struct trial_case *the_case, enum optimizer optimizer)
{
    struct trial together, apart;
    trial_start(&together, the_case, &cuda_backend, PRECISION_BF16, optimizer, 0);
    trial_start(&apart, the_case, &cuda_backend, PRECISION_BF16, optimizer, 0);
    trial_train(&together, STEPS_TO_REPEAT, 0.002f);
    bool ran = true;
    for (size_t i = 0; i < STEPS_TO_REPEAT; i++) {
        struct step step = trial_step(&apart, i, 0.002f);
        struct score score;
        ran &= cuda_backend.train(apart.backend, &step, 1, &score) == 0;
    }
    ran &= cuda_backend.get_state(apart.backend) == 0;
    report(ran && model_hash(&together.model) == model_hash(&apart.model), the_case,
           "graphs equal single steps");
    trial_end(&together);
    trial_end(&apart);
}

static void exercise(const struct trial_case *the_case, enum precision precision)
{
    struct trial trial;
    trial_start(&trial, the_case, &cuda_backend, precision, OPTIMIZER_ADAMW, 0);
    struct step steps[] = {trial_step(&trial, 1, 0.001f), trial_step(&trial, 2, 0.001f)};
    struct score scores[COUNT_OF(steps)];
    bool ran = cuda_backend.train(trial.backend, steps, COUNT_OF(steps), scores) == 0;
    report(ran && isfinite(scores[1].loss + *trial_outputs(&trial)), the_case, "two steps");
    trial_end(&trial);
}

/* The CPU is slow to orthogonalise large dense matrices. */
static void test_muon(const struct trial_case *each)
{
    if (each->whole || (each->large && !strstr(each->layers, "conv")))
        return;
    compare(each, PRECISION_FP32, OPTIMIZER_MUON, each->large ? 2e-2 : 5e-3);
    compare(each, PRECISION_BF16, OPTIMIZER_MUON, 0.2);
    overlap(each, OPTIMIZER_MUON);
}

static void test(const struct trial_case *each, bool listed)
{
    if (each->whole) {
        compare(each, PRECISION_BF16, OPTIMIZER_SGD, 0.05);
        compare(each, PRECISION_BF16, OPTIMIZER_ADAMW, 0.05);
        return;
    }
    compare(each, PRECISION_FP32, OPTIMIZER_SGD, each->large ? 1e-2 : 1e-3);
    compare(each, PRECISION_FP32, OPTIMIZER_ADAMW, each->large ? 2e-2 : 5e-3);
    overlap(each, OPTIMIZER_SGD);
    if (listed) {
        compare(each, PRECISION_BF16, OPTIMIZER_SGD, 0.2);
        compare(each, PRECISION_BF16, OPTIMIZER_ADAMW, 0.2);
        repeat(each, STEPS_TO_REPEAT);
        test_muon(each);
    }
}

static void run_cases(const struct trial_case *cases, const char *operand)
{
    for (const struct trial_case *each = cases; each->layers; each++) {
        if (!operand) {
            test(each, true);
        } else if (strcmp(operand, "muon") == 0) {
            test_muon(each);
        } else if (strcmp(operand, "all") == 0) {
            exercise(each, PRECISION_FP32);
            exercise(each, PRECISION_BF16);
        } else if (strcmp(operand, "small") != 0) {
            if (strstr(each->layers, operand))
                test(each, true);
        } else if (!each->large) {
            exercise(each, PRECISION_BF16);
        }
    }
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    run_cases(trial_cases, argv[1]);
    run_cases(item_cases, argv[1]);
    for (uint64_t seed = 0; argc == 1 && seed < RANDOM_GRAPHS; seed++) {
        test(trial_random_case(seed, false), false);
        test(trial_random_case(seed, true), false);
    }
    return failures > 0;
}
