#include "model/sequence-stats.h"

/* The share of an item's rows that its transcript may take, and still leave CTC a choice. */
static const double ROOMY = 0.9;

static void end_item(struct sequence_stats *stats)
{
    for (size_t k = 0; k < HALVINGS; k++)
        stats->crowded[k] += (double)(stats->needed << k) > ROOMY * (double)stats->length;
    stats->items++;
    stats->rows += stats->length;
    stats->length = stats->needed = 0;
}

void sequence_stats_add(struct sequence_stats *stats, const struct reader *reader,
                        const struct chunk *chunk)
{
    int32_t blank = names_find(&reader->classes, BLANK_CLASS);
    for (size_t row = 0, end = 0; row < chunk->count; row++) {
        double answer = chunk->labels ? reader->class_map[reader->class_base + chunk->labels[row]]
                        : chunk->targets ? chunk->targets[row * reader->schema.target_count]
                                         : 0;
        bool repeats = stats->length && answer == stats->last_answer;
        stats->answers_vary |= stats->length && !repeats;
        stats->needed += answer == blank ? 0 : 1 + repeats;
        stats->last_answer = answer;
        stats->length++;
        if (end < chunk->end_count && (size_t)chunk->ends[end] == row + 1) {
            end_item(stats);
            end++;
        }
    }
}
