/* Preloaded, it adds the seconds in the file $CLOCK_STEP to the wall clock, and to no other. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int (*real)(clockid_t, struct timespec *);
static volatile int64_t *step;

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!real) {
        int file = open(getenv("CLOCK_STEP"), O_RDONLY);
        step = mmap(NULL, sizeof *step, PROT_READ, MAP_SHARED, file, 0);
        close(file);
        real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    int status = real(clock, now);
    if (status == 0 && clock == CLOCK_REALTIME) now->tv_sec += *step;
    return status;
}
