/* Informers for a changing set of resources. They keep only the metadata that deletion turns on,
 * and one thread hears of the changes of them all. Thread-safe. */
#pragma once

#include "lifecycle/survey.h"

typedef struct monitors monitors;

typedef struct monitors_options {
    /* May be NULL. Adds indexes to a new informer. */
    lw_error *(*prepare)(lw_informer *informer);

    /* It may read from the monitors, but neither add nor remove any. */
    void (*on_change)(const served_resource *resource, const lw_change *change, void *argument);

    /* A resource seems to be served no more. This may not call the monitors. */
    void (*on_unserved)(void *argument);
    void *argument;
} monitors_options;

lw_error *monitors_new(monitors **out, const control *shared, const monitors_options *options);

/* No other call may still be running. */
void monitors_free(monitors *self);

/* `*is_new` is false if it was monitored already. */
lw_error *monitors_add(bool *is_new, lw_context *ctx, monitors *self,
                       const served_resource *resource);

/* Removes the first monitor that `is_wanted` refuses, and says which. False if there is none. */
bool monitors_remove_one(served_resource *out, monitors *self,
                         bool (*is_wanted)(const served_resource *resource, void *argument),
                         void *argument);

/* False too if the resource is not monitored. */
bool monitors_have_synced(monitors *self, const char *resource_name);

/* Until all have synced or `ctx` ends. None may be added or removed meanwhile. */
void monitors_wait_for_sync(lw_context *ctx, monitors *self);

bool monitors_find_kind(served_resource *out, monitors *self, const char *group, const char *kind);

/* As lw_informer_get(). */
bool monitors_get(lw_object **out, monitors *self, const char *resource_name, const char *key);

/* These two hold up the changes meanwhile, so `visit` must not block. */

/* Visits the objects, of any resource, that `index` files under `value`. */
lw_error *monitors_look_up(monitors *self, const char *index, const char *value,
                           survey_function *visit, void *argument);

/* Visits the objects of the resource that a CRD of that name defines. */
lw_error *monitors_list_custom(monitors *self, const char *definition_name, survey_function *visit,
                               void *argument);

/* Adds to `found` what is monitored and may still exist, though its group did not answer. */
lw_error *monitors_complete(inventory *found, monitors *self);
