/* Lists in every way that there is. The pages are asked for one by one, so that each can go to
 * another server, and so that the version of each is seen. */
#include "internal.h"

#include "alloc.h"
#include "buffer.h"
#include "clock.h"

#include <listwatch/rest.h>

enum {
    LARGEST_PAGE = 5,
    MOST_PAGES = 100,
    WRITES_BETWEEN_LISTS = 6,
    WRITES_BETWEEN_PAGES = 1,
};

typedef struct query {
    const char *words[13];
    size_t count;
} query;

static void add(query *self, const char *name, const char *value) {
    if (text_is_empty(value))
        return;
    self->words[self->count++] = name;
    self->words[self->count++] = value;
}

static lw_error *fetch_page(lw_object **out, actor *self, const observed_list *list, int page_size,
                            const char *continuation) {
    static const char *const matches[] = {
        [FRESH_NOT_OLDER] = "NotOlderThan", [FRESH_EXACT] = "Exact"};
    short_text fields = configmap_field_selector(list->scope);
    short_text version = configmap_version_text(list->asked_version);
    short_text limit = configmap_version_text(page_size);
    query query = {0};
    add(&query, "labelSelector", list->scope.is_by_label ? SELECTED_LABEL : NULL);
    add(&query, "fieldSelector", fields.text);
    add(&query, "limit", page_size ? limit.text : NULL);
    add(&query, "continue", continuation);
    if (list->pages == 0 && list->freshness != FRESH_CONSISTENT) {
        add(&query, "resourceVersion", version.text);
        add(&query, "resourceVersionMatch", matches[list->freshness]);
    }

    buffer path = {0};
    buffer_printf(&path, "/api/v1/namespaces/%s/configmaps", self->recording->plan->namespace_name);
    int server = list->pages == 0 ? list->call.server : actor_random_server(self);
    const lw_rest_options options = {.size = sizeof options, .query = query.words};
    lw_context *ctx = actor_request_context(self);
    lw_response *response = NULL;
    lw_error *err =
        lw_rest(&response, ctx, actor_client(self, server), "GET", buffer_text(&path), &options);
    if (!err)
        err = lw_response_object(out, ctx, response);
    lw_response_free(response);
    lw_context_free(ctx);
    buffer_free(&path);
    return err;
}

static lw_error *add_page(observed_list *list, const lw_object *page) {
    int64_t version = 0;
    lw_error *err = configmap_read_version(&version, page);
    if (list->pages++ == 0)
        list->version = version;
    else if (version != list->version)
        list->other_version = version;

    const lw_object *items = lw_object_get(page, "/items");
    for (size_t i = 0; !err && i < lw_object_count(items); i++) {
        object_state item;
        err = configmap_read(&item, lw_object_item(items, i));
        if (item.key != ANY_KEY)
            ARRAY_ADD(list->items, item);
    }
    return err;
}

static bool let_writes_pass(const actor *self, int count) {
    const recording *recording = self->recording;
    return lw_context_sleep(recording->loading,
                            count * MILLISECONDS_PER_SECOND / recording->plan->writes_per_second);
}

lw_error *actor_list_once(int64_t *version, actor *self, observed_list list, int page_size) {
    lw_error *err = NULL;
    char *continuation = NULL;
    list.call.began = actor_now(self);
    do {
        if (continuation)
            let_writes_pass(self, WRITES_BETWEEN_PAGES);
        lw_object *page = NULL;
        err = fetch_page(&page, self, &list, page_size, continuation);
        if (!err)
            err = add_page(&list, page);
        alloc_free(continuation);
        continuation = alloc_string(text_or_null(lw_object_string(page, "/metadata/continue", "")));
        lw_object_unref(page);
    } while (!err && continuation && list.pages < MOST_PAGES);
    list.call.ended = actor_now(self);

    if (!err && continuation)
        err = lw_error_new(LW_ERROR_BAD_INPUT, "a list has more than %d pages", MOST_PAGES);
    alloc_free(continuation);
    if (err) {
        alloc_free(list.items.items);
        return err;
    }
    if (version)
        *version = list.version;
    pthread_mutex_lock(&self->recording->lock);
    ARRAY_ADD(self->recording->observed->lists, list);
    pthread_mutex_unlock(&self->recording->lock);
    return NULL;
}

void actor_list(void *argument) {
    static const freshness kinds[] = {FRESH_CONSISTENT, FRESH_CONSISTENT, FRESH_ANY,
                                      FRESH_NOT_OLDER, FRESH_EXACT};
    actor *self = argument;
    while (let_writes_pass(self, WRITES_BETWEEN_LISTS)) {
        observed_list wanted = {.call.server = actor_random_server(self)};
        wanted.scope = actor_random_scope(self);
        wanted.freshness = kinds[actor_random_below(self, COUNT_OF(kinds))];
        if (wanted.freshness == FRESH_NOT_OLDER || wanted.freshness == FRESH_EXACT)
            wanted.asked_version = actor_recent_version(self);
        int page_size =
            actor_random_below(self, 2) ? 1 + actor_random_below(self, LARGEST_PAGE) : 0;
        actor_shrug(self, actor_list_once(NULL, self, wanted, page_size));
    }
}
