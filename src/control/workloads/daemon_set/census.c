#include "workloads/daemon_set/census.h"

#include "workloads/daemon_set/pod.h"

#include <stdlib.h>

enum {
    MOST_NEWS = 256,
    PARTS_OF_A_WHOLE = 4, /* to read more than one part, it is cheaper to read all */
};

/* What has happened since the last selection. */
typedef struct census_news {
    lw_object *pods[MOST_NEWS];
    size_t pod_count;
    bool is_void;
} census_news;

struct census {
    census *next; /* these three are guarded by the book's mutex */
    char *key;
    census_news news;

    census_book *book;
    int64_t generation;
    lw_object *prototype;
    lw_snapshot *nodes;
    node_marks *marks; /* one for each node */
    size_t *selected;  /* positions among the nodes */
    size_t selected_count;
    int64_t budget;
};

static census **find_link(census_book *book, const char *key) {
    census **link = &book->first;
    while (*link && !same_text((*link)->key, key))
        link = &(*link)->next;
    return link;
}

void census_book_void_all(census_book *book) {
    pthread_mutex_lock(&book->mutex);
    for (census *each = book->first; each; each = each->next)
        each->news.is_void = true;
    pthread_mutex_unlock(&book->mutex);
}

static void add_news(census_book *book, const lw_object *pod, const char *set_name) {
    char *key = NULL;
    lw_error *err = lw_key_new(&key, lw_object_namespace(pod), set_name);
    if (err) {
        lw_error_free(err);
        census_book_void_all(book);
        return;
    }
    pthread_mutex_lock(&book->mutex);
    census *found = *find_link(book, key);
    if (found && found->news.pod_count == MOST_NEWS)
        found->news.is_void = true;
    else if (found)
        found->news.pods[found->news.pod_count++] = lw_object_ref(pod);
    pthread_mutex_unlock(&book->mutex);
    lw_string_free(key);
}

/* Whether a set might have to adopt or release it. */
static bool may_change_hands(const lw_object *pod, const lw_object *old) {
    if (!old)
        return !lw_object_controller(pod);
    return differ_at(pod, old, "/metadata/labels") ||
           differ_at(pod, old, "/metadata/ownerReferences");
}

void census_book_note_pod(census_book *book, const lw_change *change) {
    const lw_object *pod = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    const lw_object *owner = lw_object_controller(pod);
    bool is_daemon = text_at_equals(owner, "/kind", "DaemonSet");
    if (may_change_hands(pod, old) ||
        (is_daemon && old && !same_text(daemon_set_node_of(pod), daemon_set_node_of(old))))
        census_book_void_all(book);
    else if (is_daemon)
        add_news(book, pod, lw_object_string(owner, "/name", ""));
}

census *census_book_open(census_book *book, const char *key) {
    pthread_mutex_lock(&book->mutex);
    census **link = find_link(book, key);
    if (!*link) {
        char *own_key = strdup(key);
        *link = own_key ? malloc(sizeof **link) : NULL;
        if (*link)
            **link = (census){.key = own_key, .book = book, .news.is_void = true};
        else
            free(own_key);
    }
    census *found = *link;
    pthread_mutex_unlock(&book->mutex);
    return found;
}

static void clear_news(census_news *news) {
    while (news->pod_count > 0)
        lw_object_unref(news->pods[--news->pod_count]);
}

static void forget_nodes(census *self) {
    lw_object_unref(self->prototype);
    lw_snapshot_free(self->nodes);
    free(self->marks);
    free(self->selected);
}

void census_book_drop(census_book *book, const char *key) {
    pthread_mutex_lock(&book->mutex);
    census **link = find_link(book, key);
    census *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&book->mutex);
    if (!found)
        return;
    clear_news(&found->news);
    forget_nodes(found);
    free(found->key);
    free(found);
}

void census_book_destroy(census_book *book) {
    while (book->first)
        census_book_drop(book, book->first->key);
    pthread_mutex_destroy(&book->mutex);
}

/* False if there is no such node. */
static bool unsettle(census *self, const char *node_name) {
    size_t low = 0;
    for (size_t high = lw_snapshot_count(self->nodes); low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(lw_snapshot_key(self->nodes, middle), node_name);
        if (order == 0) {
            self->marks[middle] |= NODE_UNSETTLED;
            return true;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* Returns whether the census still holds. */
static bool take_news(census *self, const lw_object *set, const lw_object *prototype) {
    pthread_mutex_lock(&self->book->mutex);
    census_news news = self->news;
    self->news = (census_news){0};
    pthread_mutex_unlock(&self->book->mutex);

    lw_selector *selector = NULL; /* if it cannot be made, nothing matches */
    lw_error_free(lw_selector_from_object(&selector, lw_object_get(set, "/spec/selector")));
    bool holds = !news.is_void && lw_object_equal(prototype, self->prototype) &&
                 lw_object_integer(set, "/metadata/generation", 0) == self->generation;
    for (size_t i = 0; holds && i < news.pod_count; i++)
        holds = lw_selector_matches(selector, news.pods[i]) &&
                unsettle(self, daemon_set_node_of(news.pods[i]));
    lw_selector_free(selector);
    clear_news(&news);
    return holds;
}

/* Returns whether the selection is worth making. */
static bool select_some(census *self) {
    size_t count = lw_snapshot_count(self->nodes);
    int64_t outdated = 0;
    self->selected_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_next = self->marks[i] & NODE_OUTDATED && outdated++ <= self->budget;
        if (is_next || self->marks[i] & NODE_UNSETTLED)
            self->selected[self->selected_count++] = i;
    }
    return self->selected_count <= count / PARTS_OF_A_WHOLE;
}

static lw_error *select_all(census *self, lw_informer *informer, const lw_object *set,
                            const lw_object *prototype) {
    lw_snapshot *nodes = NULL;
    lw_error *err = lw_informer_list(&nodes, informer);
    if (err)
        return err;
    size_t count = lw_snapshot_count(nodes);
    forget_nodes(self);
    self->generation = lw_object_integer(set, "/metadata/generation", 0);
    self->prototype = lw_object_ref(prototype);
    self->nodes = nodes;
    self->marks = calloc(count + 1, sizeof *self->marks);
    self->selected = calloc(count + 1, sizeof *self->selected);
    if (!self->marks || !self->selected)
        return out_of_memory();
    for (self->selected_count = 0; self->selected_count < count; self->selected_count++)
        self->selected[self->selected_count] = self->selected_count;
    return NULL;
}

lw_error *census_select(node_list *out, bool *is_whole, census *self, lw_informer *informer,
                        const lw_object *set, const lw_object *prototype) {
    *is_whole = !take_news(self, set, prototype) || !select_some(self);
    lw_error *err = *is_whole ? select_all(self, informer, set, prototype) : NULL;
    if (err)
        return err;
    if (!pod_list_reserve(out, self->selected_count))
        return out_of_memory();
    for (size_t i = 0; i < self->selected_count; i++) {
        pod_list_add(out, lw_snapshot_item(self->nodes, self->selected[i]));
        self->marks[self->selected[i]] = 0;
    }
    return NULL;
}

void census_record(census *self, const daemon_set_plan *plan) {
    self->budget = plan->budget;
    for (size_t i = 0; i < self->selected_count; i++)
        self->marks[self->selected[i]] = plan->marks[i];
}

int64_t census_count(const census *self, node_marks marks) {
    size_t node_count = lw_snapshot_count(self->nodes);
    int64_t count = 0;
    for (size_t i = 0; i < node_count; i++)
        count += (self->marks[i] & marks) != 0;
    return count;
}
