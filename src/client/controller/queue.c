/* A key has one item, which exists while there is anything to remember about it. Both heaps have
 * room for every item, so only the first mention of a key can fail.
 *
 * There is no timer thread: idle workers sleep until the earliest delay ends. Whoever changes what
 * they wait for wakes one, and a worker that leaves lw_queue_get() wakes the next if there is more.
 *
 * The mutex is a leaf. */
#include <listwatch/queue.h>

#include "alloc.h"
#include "context.h"
#include "controller/heap.h"
#include "errors.h"
#include "hash_map.h"
#include "options.h"

enum {
    DEFAULT_FIRST_RETRY_MS = 5,
    DEFAULT_LONGEST_RETRY_MS = 5 * 60 * 1000,
};

typedef struct item {
    heap_node in_ready;   /* ranked by priority; never while active */
    heap_node in_delayed; /* ranked by deadline */
    bool is_active;       /* a worker has it */
    bool is_dirty;        /* it was added meanwhile */
    int32_t priority;
    int64_t failures;
    char key[];
} item;

struct lw_queue {
    lw_queue_options options;
    pthread_mutex_t mutex;
    condition has_work;
    condition is_idle;
    hash_map items;
    heap ready;
    heap delayed;
    size_t active_count;
    size_t dirty_count;
    bool has_shut_down;
};

lw_error *lw_queue_new(lw_queue **out, const lw_queue_options *options) {
    *out = NULL;
    lw_queue_options chosen;
    lw_error *err = OPTIONS_READ(&chosen, options);
    if (err)
        return err;
    if (chosen.first_retry_ms < 0 || chosen.longest_retry_ms < 0)
        return lw_error_new(LW_ERROR_BAD_INPUT, "first_retry_ms or longest_retry_ms is negative");
    if (!chosen.first_retry_ms)
        chosen.first_retry_ms = DEFAULT_FIRST_RETRY_MS;
    if (!chosen.longest_retry_ms)
        chosen.longest_retry_ms = DEFAULT_LONGEST_RETRY_MS;

    lw_queue *self = *out = ALLOC(lw_queue);
    if (!self)
        return error_out_of_memory();
    self->options = chosen;
    pthread_mutex_init(&self->mutex, NULL);
    condition_init(&self->has_work);
    condition_init(&self->is_idle);
    return NULL;
}

void lw_queue_free(lw_queue *queue) {
    if (!queue)
        return;
    HASH_MAP_EACH(entry, &queue->items)
        alloc_free(entry->value);
    hash_map_free(&queue->items);
    heap_free(&queue->ready);
    heap_free(&queue->delayed);
    pthread_mutex_destroy(&queue->mutex);
    alloc_free(queue);
}

static item *find(const lw_queue *self, const char *key) {
    return key ? hash_map_get(&self->items, key) : NULL;
}

static item *ensure(lw_queue *self, const char *key) {
    item *found = find(self, key);
    if (found)
        return found;
    size_t count = self->items.count + 1;
    if (!heap_reserve(&self->ready, count) || !heap_reserve(&self->delayed, count))
        return NULL;
    size_t size = strlen(key) + 1;
    item *made = alloc_zeroed(1, sizeof *made + size);
    if (made && hash_map_put(&self->items, memcpy(made->key, key, size), made))
        return made;
    alloc_free(made);
    return NULL;
}

static void drop_if_unused(lw_queue *self, item *it) {
    if (it->is_active || it->in_ready.place || it->in_delayed.place || it->failures > 0)
        return;
    hash_map_remove(&self->items, it->key);
    alloc_free(it);
}

static void make_ready(lw_queue *self, item *it) {
    if (it->is_active) {
        self->dirty_count += !it->is_dirty;
        it->is_dirty = true;
        return;
    }
    if (!it->in_ready.place)
        condition_signal(&self->has_work);
    heap_put(&self->ready, &it->in_ready, -(int64_t)it->priority);
}

static void schedule(lw_queue *self, item *it, int64_t milliseconds) {
    if (milliseconds <= 0) {
        make_ready(self, it);
        return;
    }
    int64_t deadline = library_deadline_after(milliseconds);
    if (it->in_delayed.place && it->in_delayed.rank <= deadline)
        return;
    heap_put(&self->delayed, &it->in_delayed, deadline);
    if (heap_first(&self->delayed) == &it->in_delayed)
        condition_signal(&self->has_work);
}

/* Returns when the next delay ends. */
static int64_t end_due_delays(lw_queue *self) {
    for (heap_node *first; (first = heap_first(&self->delayed));) {
        if (first->rank > library_now_ms())
            return first->rank;
        heap_remove(&self->delayed, first);
        make_ready(self, CONTAINER_OF(first, item, in_delayed));
    }
    return LW_FOREVER;
}

static lw_error *add(lw_queue *self, const char *key, int64_t milliseconds,
                     const int32_t *priority) {
    if (!key)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the key is NULL");
    pthread_mutex_lock(&self->mutex);
    end_due_delays(self);
    item *it = self->has_shut_down ? NULL : ensure(self, key);
    bool ok = it || self->has_shut_down;
    if (it && priority)
        it->priority = *priority;
    if (it)
        schedule(self, it, milliseconds);
    pthread_mutex_unlock(&self->mutex);
    return ok ? NULL : error_out_of_memory();
}

lw_error *lw_queue_add(lw_queue *queue, const char *key) {
    return add(queue, key, 0, NULL);
}

lw_error *lw_queue_add_after(lw_queue *queue, const char *key, int64_t milliseconds) {
    return add(queue, key, milliseconds, NULL);
}

lw_error *lw_queue_add_with_priority(lw_queue *queue, const char *key, int32_t priority) {
    return add(queue, key, 0, &priority);
}

static bool is_exhausted(const lw_queue *self) {
    return self->has_shut_down && self->ready.count == 0 && self->dirty_count == 0;
}

static const char *activate_first(lw_queue *self) {
    item *it = CONTAINER_OF(heap_first(&self->ready), item, in_ready);
    heap_remove(&self->ready, &it->in_ready);
    it->is_active = true;
    self->active_count++;
    return it->key;
}

lw_error *lw_queue_get(const char **key, lw_context *ctx, lw_queue *queue) {
    *key = NULL;
    lw_error *err = NULL;
    pthread_mutex_lock(&queue->mutex);
    while (!*key && !is_exhausted(queue) && !(err = lw_context_error(ctx))) {
        int64_t deadline = end_due_delays(queue);
        if (queue->ready.count > 0)
            *key = activate_first(queue);
        else
            condition_wait(&queue->has_work, &queue->mutex, ctx, deadline);
    }
    if (queue->ready.count > 0 || queue->delayed.count > 0 || is_exhausted(queue))
        condition_signal(&queue->has_work);
    pthread_mutex_unlock(&queue->mutex);
    return err;
}

void lw_queue_done(lw_queue *queue, const char *key) {
    pthread_mutex_lock(&queue->mutex);
    item *it = find(queue, key);
    if (it && it->is_active) {
        it->is_active = false;
        queue->active_count--;
        if (it->is_dirty) {
            it->is_dirty = false;
            queue->dirty_count--;
            make_ready(queue, it);
        }
        drop_if_unused(queue, it);
        if (queue->active_count == 0)
            condition_broadcast(&queue->is_idle);
    }
    pthread_mutex_unlock(&queue->mutex);
}

static int64_t backoff_ms(const lw_queue_options *options, int64_t earlier_failures) {
    const int64_t longest = options->longest_retry_ms;
    bool fits = earlier_failures < 63 && options->first_retry_ms <= longest >> earlier_failures;
    return fits ? options->first_retry_ms << earlier_failures : longest;
}

void lw_queue_retry(lw_queue *queue, const char *key) {
    pthread_mutex_lock(&queue->mutex);
    item *it = find(queue, key);
    if (it && !queue->has_shut_down)
        schedule(queue, it, backoff_ms(&queue->options, it->failures++));
    pthread_mutex_unlock(&queue->mutex);
}

int64_t lw_queue_failures(lw_queue *queue, const char *key) {
    pthread_mutex_lock(&queue->mutex);
    const item *it = find(queue, key);
    int64_t failures = it ? it->failures : 0;
    pthread_mutex_unlock(&queue->mutex);
    return failures;
}

void lw_queue_forget(lw_queue *queue, const char *key) {
    pthread_mutex_lock(&queue->mutex);
    item *it = find(queue, key);
    if (it) {
        it->failures = 0;
        drop_if_unused(queue, it);
    }
    pthread_mutex_unlock(&queue->mutex);
}

size_t lw_queue_length(lw_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    end_due_delays(queue);
    size_t length = queue->ready.count;
    pthread_mutex_unlock(&queue->mutex);
    return length;
}

void lw_queue_shut_down(lw_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    end_due_delays(queue);
    for (heap_node *first; (first = heap_first(&queue->delayed));) {
        heap_remove(&queue->delayed, first);
        drop_if_unused(queue, CONTAINER_OF(first, item, in_delayed));
    }
    queue->has_shut_down = true;
    condition_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->mutex);
}

lw_error *lw_queue_drain(lw_context *ctx, lw_queue *queue) {
    lw_queue_shut_down(queue);
    lw_error *err = NULL;
    pthread_mutex_lock(&queue->mutex);
    while (queue->ready.count + queue->active_count > 0 && !(err = lw_context_error(ctx)))
        condition_wait(&queue->is_idle, &queue->mutex, ctx, LW_FOREVER);
    pthread_mutex_unlock(&queue->mutex);
    return err;
}
