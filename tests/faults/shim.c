/* Preloaded into a daemon, it makes faults that a test cannot cause on the machine itself. Files in
 * the folder $SHIM_FOLDER give the orders: `offset` holds the milliseconds to add to the time of day,
 * and `sync-error` the errno with which fdatasync fails. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long long order(const char *name) {
    char path[4096], text[32] = {0};
    int saved = errno;
    snprintf(path, sizeof path, "%s/%s", getenv("SHIM_FOLDER"), name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        if (read(file, text, sizeof text - 1) < 0) text[0] = 0;
        close(file);
    }
    errno = saved;
    return atoll(text);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int outcome = syscall(SYS_clock_gettime, clock, time);
    if (outcome == 0 && clock == CLOCK_REALTIME) {
        long long nanos = time->tv_sec * 1000000000LL + time->tv_nsec + order("offset") * 1000000;
        time->tv_sec = nanos / 1000000000;
        time->tv_nsec = nanos % 1000000000;
    }
    return outcome;
}

int fdatasync(int file) {
    int error = order("sync-error");
    if (error == 0) return syscall(SYS_fdatasync, file);
    errno = error;
    return -1;
}
