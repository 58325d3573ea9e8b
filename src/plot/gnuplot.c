#include "plot/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"

enum plot_format plot_format_of(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (extension && strcasecmp(extension, ".png") == 0)
        return PLOT_PNG;
    return extension && strcasecmp(extension, ".svg") == 0 ? PLOT_SVG : PLOT_TEXT;
}

int plot_probe(const char *path)
{
    if (plot_format_of(path) == PLOT_TEXT)
        return failure_as(STATUS_USAGE, "%s: a picture's name must end in .png or .svg", path);
    return output_probe(path, OUTPUT_BINARY);
}

int plot_begin(struct plot *plot, const char *path, enum plot_format format, size_t width,
               size_t height)
{
    static const char *const terminals[] = {
        [PLOT_TEXT] = "dumb nofeed",
        [PLOT_PNG] = "pngcairo font 'sans,10'",
        [PLOT_SVG] = "svg font 'sans-serif,13' background 'white'",
    };
    *plot = (struct plot){.format = format};
    if (output_open(&plot->output, path, format == PLOT_PNG ? OUTPUT_BINARY : OUTPUT_TEXT) < 0 ||
        !(plot->script = scratch_open()))
        return -1;
    fputs("set encoding utf8\n", plot->script);
    /* In enhanced text, the "_" of a name would start a subscript. */
    if (format == PLOT_SCRIPT)
        fputs("set termoption noenhanced\n", plot->script);
    else
        fprintf(plot->script, "set terminal %s noenhanced size %zu,%zu\n", terminals[format], width,
                height);
    return 0;
}

void plot_text(struct plot *plot, const char *text, bool is_tic)
{
    bool is_utf8 = utf8_check(text) == 0;
    putc('"', plot->script);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '`') /* which would run a command, even between quotes */
            fputs("\\140", plot->script);
        else if (*at == '"' || *at == '\\')
            fprintf(plot->script, "\\%c", *at);
        else if (*at == '%' && is_tic)
            fputs("%%", plot->script);
        else
            putc(*at < ' ' || (*at > '~' && !is_utf8) ? '?' : *at, plot->script);
    }
    putc('"', plot->script);
}

void plot_frame(struct plot *plot)
{
    FILE *script = plot->script;
    fputs("set border 3 back\nset tics nomirror\nset key Left reverse\n", script);
    if (plot->format == PLOT_TEXT)
        fputs("set key below vertical maxcols 1\nset tics scale 0\n", script);
    else
        fputs("set key outside right top\nset tics out\nset lmargin 12\n"
              "set grid linetype 1 linecolor '#e4e4e4'\n",
              script);
}

/* Okabe and Ito's, which readers who are colour-blind can tell apart. */
const char *plot_colour(size_t place)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#000000"};
    return colours[place % COUNT_OF(colours)];
}

/* A write that fails leaves its mark on `to`. */
static int copy(FILE *to, FILE *from)
{
    char bytes[1 << 14];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, from)) > 0;)
        fwrite(bytes, 1, size, to);
    return ferror(from) ? failure_errno("cannot read the picture") : 0;
}

/* gnuplot echoes the line that it disliked, and says why last. */
static int complain(FILE *remarks)
{
    char line[ERROR_SIZE], last[ERROR_SIZE] = "failed";
    rewind(remarks);
    while (fgets(line, sizeof line, remarks)) {
        const char *words = line + strspn(line, " \t\n");
        if (*words)
            snprintf(last, sizeof last, "%.*s", (int)strcspn(words, "\n"), words);
    }
    return failure("gnuplot: %s", last);
}

static int spawn(pid_t *child, FILE *script, int picture, FILE *remarks)
{
    static char *const arguments[] = {"gnuplot", "--default-settings", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, picture, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(remarks), STDERR_FILENO);
    int cause = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = cause;
    return cause ? -1 : 0;
}

/* gnuplot would not notice a full disk, so it is given a pipe, and we do the writing. */
static int run_gnuplot(FILE *script, FILE *picture, FILE *remarks)
{
    int ends[2], status;
    FILE *drawn = pipe2(ends, O_CLOEXEC) < 0 ? NULL : fdopen(ends[0], "r");
    if (!drawn)
        return failure_errno("cannot make a pipe");
    pid_t child;
    bool running = spawn(&child, script, ends[1], remarks) == 0;
    int result = running ? 0 : failure_errno("cannot run gnuplot, which draws the picture");
    close(ends[1]);
    if (running && (copy(picture, drawn) < 0 || scratch_rewind(picture) < 0))
        result = -1;
    fclose(drawn);
    if (running && waitpid(child, &status, 0) < 0)
        return failure_errno("gnuplot");
    return result == 0 && status != 0 ? complain(remarks) : result;
}

static int draw(struct plot *plot)
{
    if (scratch_rewind(plot->script) < 0)
        return -1;
    if (plot->format == PLOT_SCRIPT)
        return copy(plot->output.stream, plot->script);
    FILE *picture = scratch_open(), *remarks = picture ? scratch_open() : NULL;
    int result = remarks ? run_gnuplot(plot->script, picture, remarks) : -1;
    if (result == 0)
        result = copy(plot->output.stream, picture);
    if (result == 0 && plot->format == PLOT_TEXT)
        putc('\n', plot->output.stream); /* "nofeed" leaves the last line open */
    if (picture)
        fclose(picture);
    if (remarks)
        fclose(remarks);
    return result;
}

int plot_finish(struct plot *plot, int result)
{
    if (result >= 0)
        result = draw(plot);
    if (plot->script)
        fclose(plot->script);
    return output_finish(&plot->output, result);
}
