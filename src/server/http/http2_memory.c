#include "http/http2_memory.h"

#include "alloc.h"

#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FRAME_BUFFER_SIZE = 16 * 1024
};

static void *allocate(size_t size, void *unused) {
    (void)unused;
    return alloc_bytes(size);
}

static void release(void *block, void *unused) {
    (void)unused;
    alloc_free(block);
}

static void *allocate_zeroed(size_t count, size_t size, void *unused) {
    (void)unused;
    return alloc_zeroed(count, size);
}

/* Every session gets a buffer for a whole frame, of which it uses only the start, since DATA goes
 * past it. The pages come warm from the handshake, and would be a quarter of an idle connection. */
static void *resize(void *block, size_t size, void *unused) {
    (void)unused;
    bool is_frame_buffer = !block && size >= FRAME_BUFFER_SIZE;
    char *start = alloc_resize(block, size);
    if (start && is_frame_buffer) {
        size_t page = (size_t)sysconf(_SC_PAGESIZE);
        size_t before = (page - (uintptr_t)start % page) % page;
        if (size >= before + page)
            (void)madvise(start + before, (size - before) / page * page, MADV_DONTNEED);
    }
    return start;
}

nghttp2_mem *http2_memory(void) {
    static nghttp2_mem memory = {NULL, allocate, release, allocate_zeroed, resize};
    return &memory;
}
