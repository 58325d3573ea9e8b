#include "dump/cells.h"

#include <math.h>
#include <stdlib.h>

#include "tensor/categories.h"

struct column_style {
    enum column_type type;
    enum time_form form;
};

int cell_printer_start(struct cell_printer *printer, struct reader *reader)
{
    const struct schema *schema = &reader->schema;
    size_t width = shape_size(&schema->shape);
    reader->keeps_categories = true;
    *printer = (struct cell_printer){reader, .styles = allocate(width, sizeof *printer->styles)};
    for (size_t i = 0; printer->styles && i < width; i++)
        printer->styles[i] =
            (struct column_style){schema_column_type(schema, i), schema_time_form(schema, i)};
    return printer->styles ? 0 : -1;
}

static struct short_text key_of(size_t column, double code)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%zu:%a", column, code);
    return key;
}

static int learn_names(struct cell_printer *printer)
{
    const struct names *entries = &printer->reader->categories;
    if (RESERVE(printer->names, printer->capacity, entries->count) < 0)
        return -1;
    for (size_t column; printer->learnt < entries->count; printer->learnt++) {
        const char *name = category_parse(entries->name[printer->learnt], &column);
        int32_t place = names_add(&printer->codes, key_of(column, category_code(name)).text);
        if (place < 0)
            return -1;
        printer->names[place] = name;
    }
    return 0;
}

static void put_cell(const struct cell_printer *printer, FILE *stream, size_t column, double value)
{
    struct column_style style = printer->styles[column];
    int32_t place = style.type == COLUMN_CATEGORY
                        ? names_find(&printer->codes, key_of(column, value).text)
                        : -1;
    if (isnan(value))
        fputs(GAP_TEXT, stream);
    else if (place >= 0)
        put_field(stream, printer->names[place]);
    else
        fputs(style.type == COLUMN_TIME ? time_text(value, style.form).text
                                        : double_text(value).text,
              stream);
}

int cell_printer_put(struct cell_printer *printer, FILE *stream, const double *row)
{
    if (learn_names(printer) < 0)
        return -1;
    for (size_t i = 0, width = shape_size(&printer->reader->schema.shape); i < width; i++) {
        put_cell(printer, stream, i, row[i]);
        putc(i + 1 < width ? '\t' : '\n', stream);
    }
    return 0;
}

void cell_printer_free(struct cell_printer *printer)
{
    free(printer->styles);
    free((void *)printer->names);
    names_free(&printer->codes);
}
