/* The current revision, and pages of keys. Every read is linearizable. */
#include "errors.h"
#include "store/etcd/internal.h"

#include <inttypes.h>

/* etcd limits a page by count alone, so the count follows the size of the entries seen before. */
enum {
    FIRST_PAGE_COUNT = 100,
    MOST_PAGE_COUNT = 4000,
    USUAL_PAGE_BYTES = 2 << 20,
    MOST_PAGE_BYTES = 4 << 20,
};

lw_error *etcd_run_range(etcd_answer *out, etcd_call *call, etcd_store *self,
                         const etcd_range *range) {
    call->method = ETCD_RANGE;
    etcd_write_range(&call->request, range);
    lw_error *err = etcd_call_run(call, &self->link);
    if (lw_error_is(err, LW_ERROR_EXPIRED) || lw_error_is(err, STORE_ERROR_FUTURE))
        return lw_error_wrap(err, "revision %" PRId64, range->revision);
    if (!err)
        err = etcd_read_range(out, call->answer);
    if (!err)
        raise_to(&self->newest_revision, out->revision);
    return err;
}

lw_error *etcd_probe(int64_t *current, etcd_store *self, int64_t revision, bool ignores_doubts) {
    etcd_call call = {.ignores_doubts = ignores_doubts};
    etcd_answer answer = {0};
    const etcd_range range = {ETCD_NUL, .revision = revision, .only_counts = true};
    lw_error *err = etcd_run_range(&answer, &call, self, &range);
    *current = answer.revision;
    etcd_call_free(&call);
    return err;
}

typedef struct asker {
    list link;
    int64_t revision;
    lw_error *err;
    latch answered;
} asker;

/* Those who come while a question is under way cannot use its answer, so they share the next. */
static bool take_askers(list *out, etcd_store *self) {
    list_init(out);
    pthread_mutex_lock(&self->lock);
    list_append_all(out, &self->revision_askers);
    self->is_asking_revision = !list_is_empty(out);
    pthread_mutex_unlock(&self->lock);
    return !list_is_empty(out);
}

static void answer_askers(void *argument) {
    etcd_store *self = argument;
    for (list askers; take_askers(&askers, self);) {
        int64_t revision = 0;
        lw_error *err = etcd_probe(&revision, self, 0, false);
        for (list *link; (link = list_pop(&askers));) {
            asker *each = CONTAINER_OF(link, asker, link);
            each->revision = revision;
            each->err = error_copy(err);
            latch_open(&each->answered);
        }
        lw_error_free(err);
    }
}

lw_error *etcd_revision(int64_t *out, store *base) {
    etcd_store *self = etcd_of(base);
    asker asking = {0};
    pthread_mutex_lock(&self->lock);
    list_append(&self->revision_askers, &asking.link);
    bool is_first = !self->is_asking_revision;
    self->is_asking_revision = true;
    pthread_mutex_unlock(&self->lock);

    if (is_first)
        task_spawn(self->link.loop, answer_askers, self);
    latch_wait(&asking.answered);
    *out = asking.revision;
    return asking.err;
}

static size_t page_count(const etcd_store *self, const store_range *range) {
    size_t usual_size = self->usual_entry_size;
    size_t count =
        range->after && usual_size ? (USUAL_PAGE_BYTES / usual_size) + 1 : FIRST_PAGE_COUNT;
    if (count > MOST_PAGE_COUNT)
        count = MOST_PAGE_COUNT;
    return range->most > 0 && range->most < count ? range->most : count;
}

/* Adds pairs while there is room, and says in `last` where it stopped. */
static lw_error *fill_page(store_page *out, bytes *last, etcd_store *self, arena *arena,
                           bytes message, size_t most) {
    size_t size = 0;
    for (etcd_pair pair; etcd_next_pair(&pair, &message);) {
        if (out->count == most || size >= MOST_PAGE_BYTES) {
            out->has_more = true;
            break;
        }
        *last = pair.key;
        const char *key = etcd_key_inward(self, arena, pair.key);
        if (!key)
            continue;
        size += pair.key.length + pair.value.length;
        pair.value.data = arena_copy(arena, pair.value.data, pair.value.length);
        lw_error *err = etcd_entry_of(&out->entries[out->count++], self, arena, key, &pair);
        if (err)
            return err;
    }
    if (out->has_more && out->count > 1)
        self->usual_entry_size = size / out->count;
    return NULL;
}

lw_error *etcd_read(store_page *out, store *base, arena *arena, const store_range *range) {
    etcd_store *self = etcd_of(base);
    size_t most = page_count(self, range);
    etcd_range asked = {.limit = (int64_t)most, .revision = range->revision};
    etcd_key_bounds(&asked, self, arena, range->prefix, range->after);

    lw_error *err = NULL;
    do { /* more than once only if no key of a page is the store's */
        etcd_call call = {0};
        etcd_answer answer = {0};
        bytes last = bytes_of("");
        err = etcd_run_range(&answer, &call, self, &asked);
        if (!asked.revision)
            asked.revision = answer.revision;
        size_t room = (size_t)answer.range.count < most ? (size_t)answer.range.count : most;
        *out = (store_page){arena_zeroed(arena, room, sizeof *out->entries), 0, asked.revision,
                            answer.range.has_more};
        if (!err)
            err = fill_page(out, &last, self, arena, call.answer, room);
        asked.key = (bytes){arena_copy(arena, last.data, last.length), last.length + 1};
        etcd_call_free(&call);
    } while (!err && out->count == 0 && out->has_more && asked.key.length > 1);
    return err;
}
