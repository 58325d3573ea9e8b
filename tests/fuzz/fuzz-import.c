/* ONNX or safetensors. A model that comes of it must be one that can be saved and loaded again. */
#include <stdlib.h>

#include "harness.h"
#include "import/import.h"
#include "model/store.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes rest = {data, size};
    unsigned choice = take_byte(&rest);
    struct import_options options = {choice & 1 ? RESNET18 : FROM_ONNX, .targets = choice & 2};
    if (choice & 4)
        options =
            (struct import_options){options.architecture, .width = 9, 7, "crop", 1, {0.5}, {0.25}};
    struct model model, again;
    if (import_bytes(&model, (struct slice){rest.data, rest.size}, &options) == 0) {
        const char *path = as_file(0, (struct bytes){data, 0});
        struct output output = {fopen(path, "w"), .name = path};
        if (!output.stream || model_write(&model, &output) < 0 || fclose(output.stream) != 0 ||
            model_load(&again, path) < 0 || model_hash(&again) != model_hash(&model))
            abort();
        model_free(&again);
    }
    model_free(&model);
    return 0;
}
