/* Owners and their dependents. An owner controls the objects that its spec.selector matches: it
 * adopts a match that has no controller, and releases what matches no more. */
#pragma once

#include "support.h"

/* The argument of the reconcile function: alone, or as the first member of a struct. */
typedef struct ownership {
    const control *control;
    const char *owner_resource;
    const char *dependent_resource;

    /* Each may be NULL. */
    bool (*is_member)(const lw_object *dependent, const lw_object *owner); /* beyond the selector */
    bool (*is_left_alone)(const lw_object *dependent); /* neither adopted nor released */
    lw_filter_function *filter;                        /* for the changes of dependents */

    /* Set by ownership_open(). */
    lw_informer *owners;
    lw_informer *dependents;
} ownership;

/* Gets the shared informers and indexes them. Close it whatever the outcome. */
lw_error *ownership_open(ownership *self, lw_context *ctx);
void ownership_close(ownership *self);

/* Reconciles an owner when it changes, or what it controls or would adopt. */
lw_error *ownership_controller_new(lw_controller **out, ownership *self,
                                   lw_reconcile_function *reconcile);

/* Gives the dependents of `owner`. One that is being deleted neither adopts nor releases.
 *
 * If any had to be adopted or released, `*out` is NULL: end the reconcile, for another follows. */
lw_error *dependents_claim(lw_snapshot **out, lw_context *ctx, const ownership *self,
                           const lw_object *owner);

/* An open ownership's dependents have this index; dependents_index() adds it to any informer. */
lw_error *dependents_index(lw_informer *informer);

/* What the owner with that uid controls, whether it matches or not. */
lw_error *dependents_of(lw_snapshot **out, lw_informer *informer, const char *namespace_name,
                        const char *owner_uid);

/* For a reconcile that read `count` dependents. Each of them changes several times, so reading all
 * at each change would cost the square of their number. This rests the key in proportion. */
void dependents_pace(lw_request *request, size_t count);
