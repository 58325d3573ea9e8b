#include "decode/viterbi.h"

#include <math.h>
#include <stdlib.h>

#define NO_LINK SIZE_MAX

struct token {
    double score;
    size_t history; /* the link of the phone before the present one */
    size_t own;     /* of an exit: its own link, once a path has gone on from it */
};

struct link {
    size_t phone;
    uint64_t end;
    size_t before;
};

static const struct token NOWHERE = {-INFINITY, NO_LINK, NO_LINK};

int viterbi_create(struct viterbi *viterbi, const struct grammar *grammar)
{
    *viterbi = (struct viterbi){
        .grammar = *grammar,
        .tokens = allocate(grammar->inventory->state_count, sizeof *viterbi->tokens),
        .exits = allocate(grammar->inventory->phone_count, sizeof *viterbi->exits),
    };
    return viterbi->tokens && viterbi->exits ? 0 : -1;
}

/* The number of phones stands for an item's start or end. */
static double transition(const struct grammar *grammar, size_t from, size_t to)
{
    size_t side = grammar->inventory->phone_count + 1;
    return grammar->bigram ? grammar->bigram_weight * grammar->bigram[from * side + to] : 0;
}

/* The phone that it is best to have left, in order to go on to `to`. */
static size_t best_exit(const struct viterbi *viterbi, size_t to)
{
    size_t best = 0;
    double most = -INFINITY;
    for (size_t from = 0; from < viterbi->grammar.inventory->phone_count; from++) {
        double score = viterbi->exits[from].score + transition(&viterbi->grammar, from, to);
        if (score > most) {
            most = score;
            best = from;
        }
    }
    return best;
}

/* Puts a path from the end of phone `from` in `token`, if it is better than the one there. */
static void enter(struct viterbi *viterbi, struct token *token, size_t from, size_t to)
{
    const struct grammar *grammar = &viterbi->grammar;
    struct token *exit = &viterbi->exits[from];
    double score = exit->score + transition(grammar, from, to) - grammar->penalty;
    if (score <= token->score)
        return;
    if (exit->own == NO_LINK) {
        exit->own = viterbi->link_count++;
        viterbi->links[exit->own] = (struct link){from, viterbi->frames, exit->history};
    }
    *token = (struct token){score, exit->own, NO_LINK};
}

static bool begins_phone(const struct inventory *inventory, size_t state)
{
    return state == 0 || inventory->states[state - 1].phone != inventory->states[state].phone;
}

static void begin_paths(struct viterbi *viterbi)
{
    const struct inventory *inventory = viterbi->grammar.inventory;
    for (size_t i = 0; i < inventory->state_count; i++) {
        viterbi->tokens[i] = NOWHERE;
        if (begins_phone(inventory, i))
            viterbi->tokens[i].score =
                transition(&viterbi->grammar, inventory->phone_count, inventory->states[i].phone);
    }
}

/* From right to left, so that each state sees its neighbour's token as the last frame left it. */
static void extend_paths(struct viterbi *viterbi)
{
    const struct inventory *inventory = viterbi->grammar.inventory;
    struct token *tokens = viterbi->tokens;
    size_t from = best_exit(viterbi, 0); /* without a bigram, it serves every phone */
    for (size_t i = inventory->state_count; i-- > 0;) {
        size_t phone = inventory->states[i].phone;
        if (begins_phone(inventory, i))
            enter(viterbi, &tokens[i], viterbi->grammar.bigram ? best_exit(viterbi, phone) : from,
                  phone);
        else if (tokens[i - 1].score > tokens[i].score)
            tokens[i] = tokens[i - 1];
    }
}

int viterbi_step(struct viterbi *viterbi, const double *likelihoods)
{
    const struct inventory *inventory = viterbi->grammar.inventory;
    size_t most_links = viterbi->link_count + inventory->phone_count;
    if (RESERVE(viterbi->links, viterbi->link_capacity, most_links) < 0)
        return -1;
    if (viterbi->frames == 0)
        begin_paths(viterbi);
    else
        extend_paths(viterbi);
    for (size_t i = 0; i < inventory->state_count; i++) {
        viterbi->tokens[i].score += likelihoods[inventory->states[i].column];
        viterbi->exits[inventory->states[i].phone] = viterbi->tokens[i]; /* the last one stays */
    }
    viterbi->frames++;
    return 0;
}

/* An item with fewer frames than any phone has states must stop in the middle of one. */
static struct link last_link(const struct viterbi *viterbi)
{
    const struct inventory *inventory = viterbi->grammar.inventory;
    size_t phone = best_exit(viterbi, inventory->phone_count), best = 0;
    if (viterbi->exits[phone].score > -INFINITY)
        return (struct link){phone, viterbi->frames, viterbi->exits[phone].history};
    for (size_t i = 0; i < inventory->state_count; i++)
        best = viterbi->tokens[i].score > viterbi->tokens[best].score ? i : best;
    return (struct link){inventory->states[best].phone, viterbi->frames, NO_LINK};
}

int viterbi_finish(struct viterbi *viterbi, struct symbols *string)
{
    string->count = 0;
    for (struct link link = last_link(viterbi);; link = viterbi->links[link.before]) {
        uint64_t start = link.before == NO_LINK ? 0 : viterbi->links[link.before].end;
        if (symbols_add(string, (struct symbol){link.phone, start, link.end}) < 0)
            return -1;
        if (link.before == NO_LINK)
            break;
    }
    symbols_reverse(string);
    viterbi->frames = viterbi->link_count = 0;
    return 0;
}

void viterbi_free(struct viterbi *viterbi)
{
    free(viterbi->tokens);
    free(viterbi->exits);
    free(viterbi->links);
}
