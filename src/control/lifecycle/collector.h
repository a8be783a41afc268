/* The inside of the garbage collector. It keeps no graph: indexes on the monitors lead from an
 * owner to its dependents, and a reference leads back.
 *
 *     collector.c    follows discovery, and turns changes into keys
 *     owners.c       says what has become of the owner that a reference names
 *     dependents.c   deletes an object whose owners are gone or going
 *     finalizers.c   lets an owner go once its dependents are orphaned or gone
 *
 * A cache only ever says that something is to stay. Whatever is deleted or let go, is so on the
 * word of the server, and with a precondition. */
#pragma once

#include "lifecycle/crew.h"
#include "lifecycle/monitors.h"
#include "lifecycle/recent.h"

#define FINALIZER_ORPHAN "orphan"
#define FINALIZER_FOREGROUND "foregroundDeletion"

#define OWNER_REFERENCES "/metadata/ownerReferences"

/* The indexes of the monitors. */
#define BY_OWNER "owner"
#define BY_CUSTOM_OWNER_KIND "custom owner kind"
#define FINALIZING_BY_NAMESPACE "finalizing by namespace"

typedef struct collector {
    const control *shared;
    lw_context *ctx;
    monitors *monitors;

    crew discovery;  /* it has one key */
    crew dependents; /* a key is a resource's name, a space, and an object's key */
    crew finalizers; /* a key is a namespace, or "" */
    _Atomic int64_t rediscovery_ms;

    /* The changes within this time share a pass over their namespace. It grows with the cost of the
     * last pass, or deleting many dependents would cost the square of their number. */
    _Atomic int64_t finalize_delay_ms;

    recent *absent;   /* the owners that the server has said are gone, so that it is asked once */
    recent *departed; /* the uids of custom owners that go with their CRD, or went before it */
} collector;

/* collector.c */
bool collector_ignores(const served_resource *resource);

/* owners.c */

typedef enum owner_state {
    OWNER_PRESENT,
    OWNER_UNSEEN,  /* present, or maybe so, but no monitor is sure to tell when it goes */
    OWNER_WAITING, /* for its dependents to be deleted */
    OWNER_ABSENT,
    OWNER_UNKNOWN,      /* of a kind that is not served, or with a name that nothing can have */
    OWNER_OUT_OF_SCOPE, /* in a namespace, while the dependent is in none */
} owner_state;

lw_error *owner_look_up(owner_state *out, lw_context *ctx, collector *self,
                        const lw_object *dependent, const lw_object *reference);

/* As far as the caches show. */
lw_error *owner_has_dependents(bool *out, const collector *self, const lw_object *owner);

/* From the cache, for lw_object_unref(); or NULL. */
lw_object *owner_cached(collector *self, const lw_object *dependent, const lw_object *reference);

bool owner_is_orphaning(const lw_object *owner);
bool owner_is_waiting(const lw_object *owner);

/* The reference of `dependent` to `owner`, or NULL. One across namespaces does not count. */
const lw_object *owner_reference(const lw_object *dependent, const lw_object *owner);

/* dependents.c */
crew_function collect_dependent;

/* finalizers.c */
crew_function finalize_owners;
