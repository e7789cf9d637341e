/* Stands in for NVML. The folder $NVML_STAND_IN, read at each call, describes the machine:
 *   count    the number of cards, else 3
 *   N.pids   the processes on card N
 *   N.lost   if it exists, card N has fallen off the bus
 *   hang     while it exists, listing processes does not return; `hung` is made meanwhile */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SUCCESS = 0, INSUFFICIENT_SIZE = 7, GPU_IS_LOST = 15, FIRST_HANDLE = 0xa0 };

struct process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
};

static unsigned card_of(void *device) { return (unsigned)(uintptr_t)device - FIRST_HANDLE; }

/* `name` may hold a %u for the card. */
static FILE *open_file(const char *name, unsigned card, const char *mode) {
    const char *folder = getenv("NVML_STAND_IN");
    char file[64], path[4096];
    snprintf(file, sizeof file, name, card);
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/nowhere", file);
    return fopen(path, mode);
}

static int opens(const char *name, unsigned card, const char *mode) {
    FILE *file = open_file(name, card, mode);
    return file && fclose(file) == 0;
}

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    FILE *file = open_file("count", 0, "r");
    if (!file || fscanf(file, "%u", count) != 1) *count = 3;
    if (file) fclose(file);
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    *device = (void *)(uintptr_t)(FIRST_HANDLE + index);
    return opens("%u.lost", index, "r") ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetUUID(void *device, char *text, unsigned size) {
    snprintf(text, size, "GPU-%x-card", (unsigned)(uintptr_t)device);
    return SUCCESS;
}

/* As on real machines, it need not be the index. */
int nvmlDeviceGetMinorNumber(void *device, unsigned *minor) {
    *minor = 100 + card_of(device);
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *list) {
    while (opens("hang", 0, "r") && opens("hung", 0, "w")) usleep(10000);
    FILE *file = open_file("%u.pids", card_of(device), "r");
    unsigned room = *count, pid;
    for (*count = 0; file && fscanf(file, "%u", &pid) == 1; ++*count) {
        if (*count < room) list[*count] = (struct process){.pid = pid};
    }
    if (file) fclose(file);
    return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}
