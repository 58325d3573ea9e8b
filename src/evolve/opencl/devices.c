#include "evolve/opencl/devices.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256, NAME_SIZE = 1024 };

static const struct {
    cl_device_type type;
    const char *name;
} kinds[] = {
    {CL_DEVICE_TYPE_GPU, "gpu"},
    {CL_DEVICE_TYPE_ACCELERATOR, "accelerator"},
    {CL_DEVICE_TYPE_CPU, "cpu"},
};

struct devices {
    struct {
        cl_device_id id;
        cl_platform_id platform;
        const char *kind;
    } device[MOST_DEVICES];
    size_t count;
};

int opencl_check(cl_int status, const char *action)
{
    if (status == CL_SUCCESS)
        return 0;
    bool no_room = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
                   status == CL_INVALID_BUFFER_SIZE;
    return failure("OpenCL: cannot %s: %serror %d", action, no_room ? "too little memory, " : "",
                   status);
}

static bool is_usable(cl_device_id device)
{
    cl_device_fp_config doubles = 0;
    cl_bool available = CL_FALSE, compiler = CL_FALSE;
    clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    clGetDeviceInfo(device, CL_DEVICE_AVAILABLE, sizeof available, &available, NULL);
    clGetDeviceInfo(device, CL_DEVICE_COMPILER_AVAILABLE, sizeof compiler, &compiler, NULL);
    return doubles && available && compiler;
}

static void add_devices(struct devices *devices, cl_platform_id platform, size_t kind)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint count;
    if (clGetDeviceIDs(platform, kinds[kind].type, MOST_DEVICES, ids, &count) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < smaller(count, MOST_DEVICES) && devices->count < MOST_DEVICES; i++) {
        if (!is_usable(ids[i]))
            continue;
        devices->device[devices->count].id = ids[i];
        devices->device[devices->count].platform = platform;
        devices->device[devices->count++].kind = kinds[kind].name;
    }
}

static int find_devices(struct devices *devices)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0)
        return failure("no OpenCL driver is installed; PoCL is one for any processor");
    devices->count = 0;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t i = 0; i < smaller(count, MOST_PLATFORMS); i++)
            add_devices(devices, platforms[i], kind);
    return devices->count ? 0 : failure("no OpenCL device with double precision is available");
}

int devices_list(FILE *stream)
{
    struct devices devices;
    if (find_devices(&devices) < 0)
        return -1;
    fputs("device\ttype\tname\tplatform\n", stream);
    for (size_t i = 0; i < devices.count; i++) {
        char name[NAME_SIZE] = "", platform[NAME_SIZE] = "";
        clGetDeviceInfo(devices.device[i].id, CL_DEVICE_NAME, NAME_SIZE, name, NULL);
        clGetPlatformInfo(devices.device[i].platform, CL_PLATFORM_NAME, NAME_SIZE, platform, NULL);
        fprintf(stream, "%zu\t%s\t", i, devices.device[i].kind);
        put_field(stream, name);
        fputc('\t', stream);
        put_field(stream, platform);
        fputc('\n', stream);
    }
    return 0;
}

int devices_choose(size_t number, cl_device_id *device)
{
    struct devices devices;
    if (find_devices(&devices) < 0)
        return -1;
    if (number >= devices.count)
        return failure("there is no OpenCL device %zu; see --list-devices", number);
    *device = devices.device[number].id;
    return 0;
}
