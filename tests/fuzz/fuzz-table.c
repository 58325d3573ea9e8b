/* Two bytes of options, a table, and perhaps the begin record of a --like file. */
#include "harness.h"
#include "prep/table/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    unsigned roles = take_byte(&bytes), dialect = take_byte(&bytes);
    char *path = as_file(0, take_part(&bytes));
    struct table_options options = {
        .paths = (char *[]){path, path},
        .path_count = 1 + (size % 5 == 0),
        .typed = roles % 4 == MISSING_KEEP,
        .dates = (int)(size % 3),
        .dialect = {dialect % 6, dialect / 6 % 3, dialect / 18 % 3, dialect / 108, dialect >= 54,
                    .decimal_inherited = roles & 32, .escapes = (int)(size % 3)},
        .missing = (int)(roles % 4), /* the harness allows NaN only in typed rows */
        .label = roles & 4 ? "a" : NULL,
        .targets = roles & 8 && !(roles & 4) ? "2-3" : NULL,
        .id = roles & 16 ? "4" : NULL,
        .text = roles & 128 ? "b,1" : NULL,
    };
    struct job *job = start_job();
    struct meta meta = {0};
    struct schema like = {0};
    if (meta_parse(&meta, (const char *)bytes.data, bytes.size) == 0 &&
        schema_parse(&like, &meta) == 0) {
        job->like = &like;
        job->like_name = "like";
        options.typed = options.dialect.forgiving = like.typed;
        options.missing = like.typed ? MISSING_ANY : options.missing % MISSING_KEEP;
        options.line_buffered = roles & 64 && options.path_count == 1;
    } else if (roles & 64) {
        options.columns = "c,2";
    }
    finish_job(job, prep_table(job, &options));
    schema_free(&like);
    meta_free(&meta);
    return 0;
}
