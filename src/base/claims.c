#include "base/claims.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/output.h"

enum { MOST_LINKS = 40 };

/* A file; or for one that does not exist yet, its folder and its name there. */
struct claim {
    struct stat file;
    char new_name[NAME_MAX + 1];
    const char *path;
    char role[32]; /* for messages */
    bool standard, may_be_input;
};

static struct claim *claims;
static size_t claim_count, claim_capacity;

static bool is_one_inode(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Writing through a link that leads nowhere makes the file that it names. */
static bool locate_new_file(struct claim *claim)
{
    char path[2 * PATH_MAX], link[PATH_MAX];
    snprintf(path, PATH_MAX, "%s", claim->path);
    ssize_t size;
    for (int i = 0; i < MOST_LINKS && (size = readlink(path, link, sizeof link)) > 0; i++)
        snprintf(*link == '/' ? path : basename(path), PATH_MAX, "%.*s", (int)size, link);
    char *name = basename(path);
    snprintf(claim->new_name, sizeof claim->new_name, "%s", name);
    memcpy(name, ".", sizeof ".");
    return stat(path, &claim->file) == 0;
}

static bool locate(struct claim *claim)
{
    if (claim->standard)
        return fstat(STDOUT_FILENO, &claim->file) == 0;
    return stat(claim->path, &claim->file) == 0 || locate_new_file(claim);
}

/* A terminal or /dev/null may well take two outputs. */
static bool clash(const struct claim *one, const struct claim *other)
{
    return (one->standard && other->standard) ||
           (is_one_inode(&one->file, &other->file) && !S_ISCHR(one->file.st_mode) &&
            strcmp(one->new_name, other->new_name) == 0);
}

static int add(struct claim claim)
{
    claim.standard = output_is_standard(claim.path);
    if (!locate(&claim))
        return 0; /* opening it will fail, and say why */
    for (size_t i = 0; i < claim_count; i++)
        if (clash(&claims[i], &claim))
            return failure_as(STATUS_USAGE, "%s: %s and %s cannot both be written there",
                              claim.standard ? "standard output" : claim.path, claims[i].role,
                              claim.role);
    if (RESERVE(claims, claim_capacity, claim_count + 1) < 0)
        return -1;
    claims[claim_count++] = claim;
    return 0;
}

int claim_output(const char *path, const char *option)
{
    struct claim claim = {.path = path};
    snprintf(claim.role, sizeof claim.role, "--%s", option);
    return add(claim);
}

int claim_result(const char *path)
{
    static bool claimed;
    if (claimed)
        return 0;
    claimed = true;
    return add((struct claim){
        .path = path, .role = "the result", .may_be_input = output_is_replaced(path)});
}

int claims_check_input(const char *path)
{
    struct stat file;
    bool standard = strcmp(path, "-") == 0;
    if ((standard ? fstat(STDIN_FILENO, &file) : stat(path, &file)) < 0 || !S_ISREG(file.st_mode))
        return 0;
    for (size_t i = 0; i < claim_count; i++)
        if (is_one_inode(&claims[i].file, &file) && !claims[i].may_be_input &&
            claims[i].path != path)
            return failure_as(STATUS_USAGE, "is an input, which %s would overwrite",
                              claims[i].role);
    return 0;
}

bool is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && S_ISREG(one.st_mode) &&
           is_one_inode(&one, &two);
}
