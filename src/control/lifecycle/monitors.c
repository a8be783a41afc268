/* Each informer has a polled handler, whose descriptor is in one epoll set.
 *
 * The mutex guards the list, and is held while a handler runs. It is recursive, since handlers read
 * from the monitors. Lock order: this mutex, then an informer's. */
#include "lifecycle/monitors.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CHANGES_A_TURN = 64,
    DESCRIPTORS_A_TURN = 16,
};

typedef struct monitor {
    struct monitor *next;
    monitors *set;
    served_resource resource;
    lw_informer *informer;
    lw_handler *handler;
} monitor;

struct monitors {
    const control *shared;
    monitors_options options;
    int epoll;
    int stop_signal;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t mutex;
    monitor *first;
};

static lw_error *system_error(const char *what) {
    return lw_error_new(LW_ERROR_SYSTEM, "cannot %s: %s", what, strerror(errno));
}

static lw_error *listen_to(const monitors *self, int descriptor) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    return epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0
               ? NULL
               : system_error("poll a handler");
}

static void dispatch(monitors *self, int descriptor) {
    pthread_mutex_lock(&self->mutex);
    for (const monitor *each = self->first; each; each = each->next) {
        if (lw_handler_descriptor(each->handler) == descriptor)
            lw_handler_dispatch(each->handler, CHANGES_A_TURN);
    }
    pthread_mutex_unlock(&self->mutex);
}

static void *dispatch_until_stopped(void *argument) {
    monitors *self = argument;
    for (;;) {
        struct epoll_event events[DESCRIPTORS_A_TURN];
        int count = epoll_wait(self->epoll, events, DESCRIPTORS_A_TURN, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == self->stop_signal)
                return NULL;
            dispatch(self, events[i].data.fd);
        }
    }
}

lw_error *monitors_new(monitors **out, const control *shared, const monitors_options *options) {
    monitors *self = *out = calloc(1, sizeof *self);
    if (!self)
        return out_of_memory();
    self->shared = shared;
    self->options = *options;
    self->mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    self->stop_signal = eventfd(0, EFD_CLOEXEC);

    lw_error *err = self->epoll < 0 || self->stop_signal < 0 ? system_error("make a descriptor")
                                                             : listen_to(self, self->stop_signal);
    if (!err)
        err = control_start_thread(&self->thread, dispatch_until_stopped, self);
    self->has_thread = !err;
    if (err) {
        monitors_free(self);
        *out = NULL;
    }
    return err;
}

static void monitor_free(monitor *self) {
    if (self->handler)
        epoll_ctl(self->set->epoll, EPOLL_CTL_DEL, lw_handler_descriptor(self->handler), NULL);
    lw_handler_free(self->handler);
    lw_informer_unref(self->informer);
    free(self);
}

void monitors_free(monitors *self) {
    if (!self)
        return;
    if (self->has_thread) {
        eventfd_write(self->stop_signal, 1);
        pthread_join(self->thread, NULL);
    }
    while (self->first) {
        monitor *first = self->first;
        self->first = first->next;
        monitor_free(first);
    }
    if (self->stop_signal >= 0)
        close(self->stop_signal);
    if (self->epoll >= 0)
        close(self->epoll);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

static lw_error *keep_little(lw_object **out, const lw_object *object, void *argument) {
    (void)argument;
    const lw_object *metadata = lw_object_get(object, "/metadata");
    return lw_object_build(
        out,
        "{metadata: {name: %o, namespace: %o, uid: %o, resourceVersion: %o, ownerReferences: %o,"
        " finalizers: %o, deletionTimestamp: %o}}",
        lw_object_member(metadata, "name"), lw_object_member(metadata, "namespace"),
        lw_object_member(metadata, "uid"), lw_object_member(metadata, "resourceVersion"),
        lw_object_member(metadata, "ownerReferences"), lw_object_member(metadata, "finalizers"),
        lw_object_member(metadata, "deletionTimestamp"));
}

/* A server that is out of reach is reported by the election, and need not be sixty times more. */
static void on_informer_error(const lw_error *err, void *argument) {
    const monitors *self = argument;
    if (is_unserved(err))
        self->options.on_unserved(self->options.argument);
    else if (!lw_error_is(err, LW_ERROR_CONNECTION))
        control_report(self->shared, "", err);
}

static void on_change(const lw_change *change, void *argument) {
    const monitor *self = argument;
    self->set->options.on_change(&self->resource, change, self->set->options.argument);
}

static lw_error *monitor_start(lw_context *ctx, monitor *self) {
    const control *shared = self->set->shared;
    const lw_informer_options lean = {
        .size = sizeof lean,
        .metadata_only = true,
        .transform = keep_little,
        .on_error = on_informer_error,
        .argument = self->set,
    };
    const lw_handler_options polled = {.size = sizeof polled, .is_polled = true};

    /* Other parts hold the pods already, and there are too many to be sent twice. */
    const char *name = self->resource.name;
    lw_error *err = same_text(name, PODS)
                        ? control_informer(&self->informer, ctx, shared, PODS)
                        : lw_informer_new(&self->informer, ctx, shared->client, name, &lean);
    if (!err && self->set->options.prepare)
        err = self->set->options.prepare(self->informer);
    return err ? err : lw_handler_new(&self->handler, self->informer, on_change, self, &polled);
}

/* Needs the mutex. */
static const monitor *find(const monitors *self, const char *resource_name) {
    const monitor *each = self->first;
    while (each && !same_text(each->resource.name, resource_name))
        each = each->next;
    return each;
}

static bool is_monitored(monitors *self, const char *resource_name) {
    pthread_mutex_lock(&self->mutex);
    bool is_found = find(self, resource_name);
    pthread_mutex_unlock(&self->mutex);
    return is_found;
}

lw_error *monitors_add(bool *is_new, lw_context *ctx, monitors *self,
                       const served_resource *resource) {
    *is_new = false;
    if (is_monitored(self, resource->name))
        return NULL;
    monitor *added = malloc(sizeof *added);
    if (!added)
        return out_of_memory();
    *added = (monitor){.set = self, .resource = *resource};
    lw_error *err = monitor_start(ctx, added); /* it may ask the server, so not under the mutex */

    pthread_mutex_lock(&self->mutex);
    if (!err && !find(self, resource->name)) {
        err = listen_to(self, lw_handler_descriptor(added->handler));
        *is_new = !err;
    }
    if (*is_new) {
        added->next = self->first;
        self->first = added;
    }
    pthread_mutex_unlock(&self->mutex);
    if (!*is_new)
        monitor_free(added);
    return err;
}

bool monitors_remove_one(served_resource *out, monitors *self,
                         bool (*is_wanted)(const served_resource *resource, void *argument),
                         void *argument) {
    pthread_mutex_lock(&self->mutex);
    monitor **link = &self->first;
    while (*link && is_wanted(&(*link)->resource, argument))
        link = &(*link)->next;
    monitor *removed = *link;
    if (removed) {
        lw_handler_dispatch(removed->handler, SIZE_MAX);
        *link = removed->next;
    }
    pthread_mutex_unlock(&self->mutex);
    if (!removed)
        return false;
    *out = removed->resource;
    monitor_free(removed);
    return true;
}

bool monitors_have_synced(monitors *self, const char *resource_name) {
    pthread_mutex_lock(&self->mutex);
    const monitor *found = find(self, resource_name);
    bool has_synced = found && lw_informer_has_synced(found->informer);
    pthread_mutex_unlock(&self->mutex);
    return has_synced;
}

void monitors_wait_for_sync(lw_context *ctx, monitors *self) {
    for (const monitor *each = self->first; each; each = each->next)
        lw_error_free(lw_informer_wait_for_sync(ctx, each->informer));
}

bool monitors_find_kind(served_resource *out, monitors *self, const char *group, const char *kind) {
    pthread_mutex_lock(&self->mutex);
    const monitor *each = self->first;
    while (each &&
           !(same_text(each->resource.kind, kind) && same_text(each->resource.group, group)))
        each = each->next;
    if (each)
        *out = each->resource;
    pthread_mutex_unlock(&self->mutex);
    return each;
}

bool monitors_get(lw_object **out, monitors *self, const char *resource_name, const char *key) {
    *out = NULL;
    pthread_mutex_lock(&self->mutex);
    const monitor *found = find(self, resource_name);
    bool is_cached = found && lw_informer_get(out, found->informer, key);
    pthread_mutex_unlock(&self->mutex);
    return is_cached;
}

/* Without an index, it visits them all. */
static lw_error *visit_cached(const monitor *self, const char *index, const char *value,
                              survey_function *visit, void *argument) {
    lw_snapshot *objects = NULL;
    lw_error *err = index ? lw_informer_lookup(&objects, self->informer, index, value)
                          : lw_informer_list(&objects, self->informer);
    for (size_t i = 0; !err && i < lw_snapshot_count(objects); i++)
        err = visit(&self->resource, lw_snapshot_item(objects, i), argument);
    lw_snapshot_free(objects);
    return err;
}

lw_error *monitors_look_up(monitors *self, const char *index, const char *value,
                           survey_function *visit, void *argument) {
    lw_error *err = NULL;
    pthread_mutex_lock(&self->mutex);
    for (const monitor *each = self->first; !err && each; each = each->next)
        err = visit_cached(each, index, value, visit, argument);
    pthread_mutex_unlock(&self->mutex);
    return err;
}

lw_error *monitors_list_custom(monitors *self, const char *definition_name, survey_function *visit,
                               void *argument) {
    lw_error *err = NULL;
    pthread_mutex_lock(&self->mutex);
    for (const monitor *each = self->first; !err && each; each = each->next) {
        size_t length = strlen(each->resource.plural);
        if (strncmp(definition_name, each->resource.plural, length) == 0 &&
            definition_name[length] == '.' &&
            same_text(definition_name + length + 1, each->resource.group))
            err = visit_cached(each, NULL, NULL, visit, argument);
    }
    pthread_mutex_unlock(&self->mutex);
    return err;
}

lw_error *monitors_complete(inventory *found, monitors *self) {
    lw_error *err = NULL;
    pthread_mutex_lock(&self->mutex);
    for (const monitor *each = self->first; !err && each; each = each->next)
        err = inventory_add_if_in_doubt(found, &each->resource);
    pthread_mutex_unlock(&self->mutex);
    return err;
}
