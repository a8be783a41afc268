/* Canceling must work in a signal handler, so it takes no lock and never waits. `mutex` only keeps
 * editors of the listeners apart; `state` settles who walks them:
 *
 * - A canceler that finds nobody EDITING walks them itself. Editors wait for NOTIFIED.
 * - A canceler that finds an editor (perhaps the very thread that it interrupted) leaves, and the
 *   editor walks them when it is done.
 *
 * Lock order: a caller's mutex, then one context's. */
#include "context.h"

#include "alloc.h"
#include "errors.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    CANCELED = 1,
    EDITING = 2,
    NOTIFIED = 4,
};

struct lw_context {
    atomic_uint references;
    atomic_uint state;
    pthread_mutex_t mutex;
    list listeners;

    lw_context *parent;
    context_listener in_parent;
    int64_t deadline;
    write_observer *observer;
    void *observer_argument;
};

static void notify(lw_context *self) {
    LIST_EACH(link, &self->listeners) {
        context_listener *listener = CONTAINER_OF(link, context_listener, link);
        if (listener->child)
            lw_context_cancel(listener->child);
        else
            bell_ring(listener->bell);
    }
    atomic_fetch_or(&self->state, NOTIFIED);
}

void lw_context_cancel(lw_context *ctx) {
    int saved_errno = errno;
    if (ctx && atomic_fetch_or(&ctx->state, CANCELED) == 0)
        notify(ctx);
    errno = saved_errno;
}

static void begin_edit(lw_context *self) {
    pthread_mutex_lock(&self->mutex);
    unsigned state = 0;
    while (!atomic_compare_exchange_strong(&self->state, &state, EDITING) && !(state & NOTIFIED)) {
        state = 0;
        sched_yield();
    }
}

static void end_edit(lw_context *self) {
    if (atomic_fetch_and(&self->state, ~(unsigned)EDITING) == (EDITING | CANCELED))
        notify(self);
    pthread_mutex_unlock(&self->mutex);
}

void context_listen(lw_context *ctx, context_listener *listener) {
    if (!ctx)
        return;
    begin_edit(ctx);
    list_append(&ctx->listeners, &listener->link);
    end_edit(ctx);
}

void context_stop_listening(lw_context *ctx, context_listener *listener) {
    if (!ctx)
        return;
    begin_edit(ctx);
    list_remove(&listener->link);
    end_edit(ctx);
}

/* Another owner, for lw_context_free(). */
static lw_context *context_ref(lw_context *ctx) {
    if (ctx)
        atomic_fetch_add(&ctx->references, 1);
    return ctx;
}

lw_error *lw_context_with_timeout(lw_context **out, lw_context *parent, int64_t milliseconds) {
    lw_context *self = *out = ALLOC(lw_context);
    if (!self)
        return error_out_of_memory();

    atomic_init(&self->references, 1);
    pthread_mutex_init(&self->mutex, NULL);
    list_init(&self->listeners);
    self->parent = context_ref(parent);
    self->deadline = library_deadline_after(milliseconds);
    if (self->deadline > context_deadline(parent))
        self->deadline = context_deadline(parent);
    self->in_parent.child = self;
    context_listen(parent, &self->in_parent);
    return NULL;
}

lw_error *lw_context_new(lw_context **out, lw_context *parent) {
    return lw_context_with_timeout(out, parent, LW_FOREVER);
}

void lw_context_free(lw_context *ctx) {
    while (ctx && atomic_fetch_sub(&ctx->references, 1) == 1) {
        lw_context *parent = ctx->parent;
        context_stop_listening(parent, &ctx->in_parent);
        begin_edit(ctx); /* the cancel that prompted this call may not have returned yet */
        end_edit(ctx);
        pthread_mutex_destroy(&ctx->mutex);
        alloc_free(ctx);
        ctx = parent;
    }
}

int64_t context_deadline(const lw_context *ctx) {
    return ctx ? ctx->deadline : LW_FOREVER;
}

static bool is_canceled(const lw_context *ctx) {
    while (ctx && !(atomic_load(&ctx->state) & CANCELED))
        ctx = ctx->parent;
    return ctx != NULL;
}

static bool is_overdue(const lw_context *ctx) {
    return context_deadline(ctx) != LW_FOREVER && library_now_ms() >= ctx->deadline;
}

bool lw_context_is_done(const lw_context *ctx) {
    return is_canceled(ctx) || is_overdue(ctx);
}

lw_error *lw_context_error(const lw_context *ctx) {
    if (is_canceled(ctx))
        return lw_error_new(LW_ERROR_CANCELED, "canceled");
    return is_overdue(ctx) ? lw_error_new(LW_ERROR_DEADLINE_EXCEEDED, "the time is up") : NULL;
}

void context_observe_writes(lw_context *ctx, write_observer *observer, void *argument) {
    ctx->observer = observer;
    ctx->observer_argument = argument;
}

bool context_has_observer(const lw_context *ctx) {
    while (ctx && !ctx->observer)
        ctx = ctx->parent;
    return ctx != NULL;
}

void context_report_write(const lw_context *ctx, const write_report *report) {
    for (; ctx; ctx = ctx->parent) {
        if (ctx->observer)
            ctx->observer(report, ctx->observer_argument);
    }
}
