/* Two bytes of options, a table, and perhaps the begin record of a --like file. */
#include "harness.h"
#include "prep/table/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    unsigned roles = take_byte(&bytes), dialect = take_byte(&bytes);
    struct table_options options = {
        .path = as_file(0, take_part(&bytes)),
        .dialect = {dialect % 6, dialect / 6 % 3, dialect / 18 % 3, dialect / 108, dialect >= 54,
                    .decimal_inherited = roles & 32, .escapes = (int)(size % 3)},
        .missing = (int)(roles % 4 % MISSING_KEEP), /* the harness allows no NaN */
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
    } else if (roles & 64) {
        options.columns = "c,2";
    }
    finish_job(job, prep_table(job, &options));
    schema_free(&like);
    meta_free(&meta);
    return 0;
}
