/* Preloaded into a server: its disk misbehaves while a file exists in the folder $BAD_DISK. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int is(const char *fault) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("BAD_DISK"), fault);
    return access(path, F_OK) == 0;
}

static int fail(int why) {
    errno = why;
    return -1;
}

static int sync_by(const char *name, int file) {
    while (is("stalled")) usleep(1000);
    if (is("unsyncable")) return fail(EIO);
    return ((int (*)(int))dlsym(RTLD_NEXT, name))(file);
}

int fsync(int file) { return sync_by("fsync", file); }

int fdatasync(int file) { return sync_by("fdatasync", file); }

ssize_t pwrite64(int file, const void *data, size_t size, off64_t at) {
    if (is("full")) return fail(ENOSPC);
    if (is("unwritable")) return fail(EIO);
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    return real(file, data, size, at);
}
