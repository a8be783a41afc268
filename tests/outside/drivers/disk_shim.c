/* Preloaded into a program, this stands between it and the files under $LISTWATCH_DISK/files. It
 * notes each change and each sync in $LISTWATCH_DISK/journal, from which harness/disk.py works out
 * what a power cut could leave, and it carries out the fault that $LISTWATCH_DISK/plan describes.
 *
 * A note is the line "KIND\tPATH\tNUMBER\tLENGTH", and LENGTH bytes. */
#undef _FILE_OFFSET_BITS /* both spellings of each call are defined here */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* As in disk.py. */
typedef enum fault {
    NO_FAULT,
    CRASH,        /* before any call */
    FOLDER_CRASH, /* before a folder's sync */
    FAILED_SYNC,  /* once; a synchronous write counts */
    FULL,         /* from one write on: that one is cut short, and later ones get nothing */
    STILL_FULL,
} fault;

typedef struct plan {
    int64_t fault;
    int64_t countdown; /* of the calls that the fault applies to; negative once it has struck */
} plan;

typedef enum call {
    CALL_WRITE = 1,
    CALL_SYNC = 2,
    CALL_FOLDER_SYNC = 4,
    CALL_OTHER = 8,
} call;

static pthread_mutex_t mutex =
    PTHREAD_MUTEX_INITIALIZER; /* keeps the journal in the calls' order */
static char root[PATH_MAX];
static int journal;
static int plan_file;

static int open_in(const char *disk, const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", disk, name);
    int descriptor = open(path, flags | O_CLOEXEC);
    if (descriptor < 0)
        abort();
    return descriptor;
}

__attribute__((constructor)) static void start(void) {
    const char *disk = getenv("LISTWATCH_DISK");
    if (!disk)
        abort();
    journal = open_in(disk, "journal", O_WRONLY | O_APPEND);
    plan_file = open_in(disk, "plan", O_RDWR);
    snprintf(root, sizeof root, "%s/files", disk);
}

static bool is_watched(const char *path) {
    size_t length = strlen(root);
    return length > 0 && strncmp(path, root, length) == 0 && (!path[length] || path[length] == '/');
}

typedef struct place {
    char path[PATH_MAX];
} place;

static bool is_watched_file(place *out, int descriptor) {
    char link[sizeof "/proc/self/fd/2147483647"];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    ssize_t length = readlink(link, out->path, sizeof out->path - 1);
    out->path[length > 0 ? length : 0] = '\0';
    return is_watched(out->path) && !strstr(out->path, " (deleted)");
}

static void note(const char *kind, const char *path, int64_t number, const void *data,
                 size_t length) {
    char line[2 * PATH_MAX];
    int size =
        snprintf(line, sizeof line, "%s\t%s\t%lld\t%zu\n", kind, path, (long long)number, length);
    struct iovec parts[] = {{line, (size_t)size}, {(void *)data, length}};
    if (syscall(SYS_writev, journal, parts, 2) != (long)(size + length))
        abort();
}

static plan read_plan(void) {
    plan now = {0};
    if (pread(plan_file, &now, sizeof now, 0) != sizeof now)
        abort();
    return now;
}

/* Takes the mutex, and returns the fault that strikes this call. */
static fault begin(unsigned calls) {
    static const unsigned applies_to[] = {
        [CRASH] = CALL_WRITE | CALL_SYNC | CALL_OTHER,
        [FOLDER_CRASH] = CALL_FOLDER_SYNC,
        [FAILED_SYNC] = CALL_SYNC,
        [FULL] = CALL_WRITE,
    };
    pthread_mutex_lock(&mutex);
    plan now = read_plan();
    if (!(applies_to[now.fault] & calls))
        return NO_FAULT;
    int64_t countdown = now.countdown--;
    syscall(SYS_pwrite64, plan_file, &now, sizeof now, (off_t)0);
    if (countdown == 0 && (now.fault == CRASH || now.fault == FOLDER_CRASH)) {
        kill(getpid(), SIGKILL);
        pause();
    }
    if (countdown < 0 && now.fault == FULL)
        return STILL_FULL;
    return countdown == 0 ? (fault)now.fault : NO_FAULT;
}

static long end(long result, int error_number) {
    pthread_mutex_unlock(&mutex);
    errno = error_number;
    return result;
}

/* A disk fills up between two pages. */
static size_t length_that_fits(fault struck, size_t length) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (struck == FULL)
        return length / 2 / page * page;
    return struck == STILL_FULL ? 0 : length;
}

/* A negative `offset` is the file's position. */
static ssize_t write_watched(const place *file, int descriptor, const void *data, size_t length,
                             off64_t offset) {
    bool is_synchronous = fcntl(descriptor, F_GETFL) & O_DSYNC;
    /* The only such writes replace a page of the file, which takes no room. */
    fault struck = begin(is_synchronous ? CALL_SYNC : CALL_WRITE);
    size_t fitting = length_that_fits(struck, length);
    if (fitting == 0 && length > 0)
        return end(-1, ENOSPC);

    off64_t start = offset < 0 ? lseek64(descriptor, 0, SEEK_CUR) : offset;
    ssize_t count = offset < 0 ? syscall(SYS_write, descriptor, data, fitting)
                               : syscall(SYS_pwrite64, descriptor, data, fitting, offset);
    if (count < 0)
        return end(-1, errno);
    note("write", file->path, start, data, (size_t)count);
    if (is_synchronous)
        note(struck ? "failed-flush" : "flush", file->path, start, data, (size_t)count);
    return end(struck == FAILED_SYNC ? -1 : count, EIO);
}

EXPORTED ssize_t write(int descriptor, const void *data, size_t length) {
    place file;
    return is_watched_file(&file, descriptor) ? write_watched(&file, descriptor, data, length, -1)
                                              : syscall(SYS_write, descriptor, data, length);
}

EXPORTED ssize_t pwrite64(int descriptor, const void *data, size_t length, off64_t offset) {
    place file;
    return is_watched_file(&file, descriptor)
               ? write_watched(&file, descriptor, data, length, offset)
               : syscall(SYS_pwrite64, descriptor, data, length, offset);
}

EXPORTED ssize_t pwrite(int descriptor, const void *data, size_t length, off_t offset) {
    return pwrite64(descriptor, data, length, offset);
}

EXPORTED ssize_t writev(int descriptor, const struct iovec *parts, int count) {
    place file;
    if (!is_watched_file(&file, descriptor))
        return syscall(SYS_writev, descriptor, parts, count);

    char *joined = NULL;
    size_t length = 0;
    FILE *joiner = open_memstream(&joined, &length);
    for (int i = 0; i < count; i++)
        fwrite(parts[i].iov_base, 1, parts[i].iov_len, joiner);
    fclose(joiner);
    ssize_t written = write_watched(&file, descriptor, joined, length, -1);
    free(joined);
    return written;
}

/* The journal decides what lasts, so the real disk is spared the work. */
EXPORTED int fsync(int descriptor) {
    place file;
    if (!is_watched_file(&file, descriptor))
        return (int)syscall(SYS_fsync, descriptor);
    struct stat status;
    bool is_folder = fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
    fault struck = begin(CALL_SYNC | (is_folder ? CALL_FOLDER_SYNC : 0));
    note(struck ? "failed-sync" : "sync", file.path, 0, NULL, 0);
    return (int)end(struck ? -1 : 0, EIO);
}

EXPORTED int fdatasync(int descriptor) {
    return fsync(descriptor);
}

/* Ends a call that only a crash can strike. */
static int finish(long result, const char *kind, const char *path, int64_t number,
                  const char *text) {
    int error_number = errno;
    if (result == 0 && is_watched(path))
        note(kind, path, number, text, strlen(text));
    return (int)end(result, error_number);
}

static void begin_at(const char *path) {
    begin(is_watched(path) ? CALL_OTHER : 0);
}

EXPORTED int ftruncate64(int descriptor, off64_t size) {
    place file;
    if (!is_watched_file(&file, descriptor))
        return (int)syscall(SYS_ftruncate, descriptor, size);
    begin(CALL_OTHER);
    return finish(syscall(SYS_ftruncate, descriptor, size), "resize", file.path, size, "");
}

EXPORTED int ftruncate(int descriptor, off_t size) {
    return ftruncate64(descriptor, size);
}

EXPORTED int rename(const char *from, const char *to) {
    begin_at(from);
    return finish(renameat(AT_FDCWD, from, AT_FDCWD, to), "rename", from, 0, to);
}

EXPORTED int unlink(const char *path) {
    begin_at(path);
    return finish(unlinkat(AT_FDCWD, path, 0), "unlink", path, 0, "");
}

EXPORTED int mkdir(const char *path, mode_t mode) {
    begin_at(path);
    return finish(mkdirat(AT_FDCWD, path, mode), "mkdir", path, 0, "");
}

EXPORTED int fstatvfs(int descriptor, struct statvfs *out) {
    int (*real)(int, struct statvfs *) = dlsym(RTLD_NEXT, "fstatvfs");
    int result = real(descriptor, out);
    plan now = read_plan();
    if (now.fault == FULL && now.countdown < 0)
        out->f_bavail = 0;
    return result;
}
