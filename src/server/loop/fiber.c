/* A fortified _longjmp() takes a jump to another stack for an attack. */
#undef _FORTIFY_SOURCE

/* So would a processor that keeps a shadow stack, since a fiber has none of its own. The loader
 * turns that on only if every object of the program is marked as ready for it, and
 * cmake/compiler.cmake keeps the mark off this one, whatever the compiler's default. */
#if (defined(__CET__) && (__CET__ & 2)) || defined(__ARM_FEATURE_GCS_DEFAULT)
#error "this file must be compiled without support for shadow stacks"
#endif

#include "loop/fiber.h"

#include "alloc.h"
#include "log.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define WITH_ASAN(statement) statement
#else
#define WITH_ASAN(statement)
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define WITH_TSAN(statement) statement
#else
#define WITH_TSAN(statement)
#endif

enum {
    /* Room for a walk as deep as JSON_MAX_DEPTH. Only the pages that are touched cost memory. */
    STACK_SIZE = 2 * 1024 * 1024,
    GUARD_SIZE = 64 * 1024,
    MOST_SPARES = 64,
};

/* A stack and where its code stands. The sanitizers must be told of each switch. */
typedef struct context {
    jmp_buf registers;
    bool has_run; /* until then, `registers` is not set */
    const void *stack;
    size_t stack_size;
    void *asan_fake_stack;
    void *tsan_fiber;
} context;

struct fiber {
    context context;
    char *mapping;
    void (*body)(void *argument); /* NULL once it has returned */
    void *argument;
    fiber *next_spare;
};

static _Thread_local context thread_context;
static _Thread_local fiber *resumed;
static _Thread_local fiber *spares;
static _Thread_local size_t spare_count;

static void arrive_in_fiber(fiber *self) {
    (void)self;
    WITH_ASAN(__sanitizer_finish_switch_fiber(self->context.asan_fake_stack, &thread_context.stack,
                                              &thread_context.stack_size));
}

/* It never returns: a spare fiber waits in here for its next body. */
static void run_bodies(void) {
    fiber *self = resumed;
    arrive_in_fiber(self);
    for (;;) {
        self->body(self->argument);
        self->body = NULL;
        fiber_suspend(self);
    }
}

/* Only the first jump to a stack needs a ucontext. */
static void enter_new_stack(const context *to) {
    static _Thread_local ucontext_t start; /* not in this frame, which is never unwound */
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = (void *)to->stack, .ss_size = to->stack_size};
    start.uc_link = NULL;
    makecontext(&start, run_bodies, 0);
    WITH_TSAN(__tsan_switch_to_fiber(to->tsan_fiber, 0));
    setcontext(&start);
}

/* Not swapcontext(), which makes system calls for a signal mask that no fiber changes. */
static void switch_context(context *from, context *to) {
    from->has_run = true;
    if (_setjmp(from->registers) != 0)
        return;
    WITH_ASAN(__sanitizer_start_switch_fiber(&from->asan_fake_stack, to->stack, to->stack_size));
    if (!to->has_run)
        enter_new_stack(to);
    WITH_TSAN(__tsan_switch_to_fiber(to->tsan_fiber, 0));
    _longjmp(to->registers, 1);
}

static fiber *make_fiber(void) {
    fiber *self = ALLOC(fiber);
    self->mapping = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (self->mapping == MAP_FAILED || mprotect(self->mapping, GUARD_SIZE, PROT_NONE) != 0) {
        log_error("cannot map a stack", LOG_TEXT("error", strerror(errno)));
        abort(); /* as for any other allocation */
    }
    madvise(self->mapping, GUARD_SIZE + STACK_SIZE, MADV_NOHUGEPAGE);
    self->context.stack = self->mapping + GUARD_SIZE;
    self->context.stack_size = STACK_SIZE;
    WITH_TSAN(self->context.tsan_fiber = __tsan_create_fiber(0));
    return self;
}

static void free_fiber(fiber *self) {
    WITH_ASAN(__asan_unpoison_memory_region(self->context.stack, STACK_SIZE));
    WITH_TSAN(__tsan_destroy_fiber(self->context.tsan_fiber));
    munmap(self->mapping, GUARD_SIZE + STACK_SIZE);
    alloc_free(self);
}

static fiber *take_spare(void) {
    fiber *self = spares;
    spares = self->next_spare;
    spare_count--;
    return self;
}

fiber *fiber_new(void (*body)(void *argument), void *argument) {
    fiber *self = spares ? take_spare() : make_fiber();
    self->body = body;
    self->argument = argument;
    return self;
}

bool fiber_resume(fiber *self) {
    WITH_TSAN(thread_context.tsan_fiber = __tsan_get_current_fiber());
    resumed = self;
    switch_context(&thread_context, &self->context);
    WITH_ASAN(__sanitizer_finish_switch_fiber(thread_context.asan_fake_stack, NULL, NULL));
    if (self->body)
        return false;

    if (spare_count == MOST_SPARES) {
        free_fiber(self);
    } else {
        self->next_spare = spares;
        spares = self;
        spare_count++;
    }
    return true;
}

void fiber_suspend(fiber *self) {
    switch_context(&self->context, &thread_context);
    arrive_in_fiber(self);
}

void fiber_free_spares(void) {
    while (spares)
        free_fiber(take_spare());
}
