#include "fault/injector.h"

#include "alloc.h"
#include "clock.h"
#include "fault/chaos.h"
#include "list.h"
#include "log.h"
#include "random.h"
#include "registry/status.h"

#include <pthread.h>

enum {
    MOST_FAULTS = 256
};

typedef struct armed_fault {
    list link;
    arena strings;
    fault fault;
    int64_t id;
    int64_t revision;
    int64_t ends_ms;
    uint64_t dice;
    int64_t strikes;
    bool has_ended;
} armed_fault;

struct injector {
    pthread_mutex_t lock; /* guards the rest; nothing but the log's is taken while it is held */
    list faults;          /* the oldest first */
    size_t count;
    int64_t last_id;
    chaos_memory chaos;
};

static armed_fault *fault_at(list *link) {
    return CONTAINER_OF(link, armed_fault, link);
}

injector *injector_new(void) {
    injector *self = ALLOC(injector);
    pthread_mutex_init(&self->lock, NULL);
    list_init(&self->faults);
    return self;
}

static void discard(injector *self, armed_fault *armed) {
    list_remove(&armed->link);
    self->count--;
    arena_free(&armed->strings);
    alloc_free(armed);
}

void injector_free(injector *self) {
    if (!self)
        return;
    LIST_EACH(link, &self->faults)
        discard(self, fault_at(link));
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

static bool is_active(const armed_fault *self) {
    return !self->has_ended && (!self->fault.count || self->strikes < self->fault.count) &&
           (!self->fault.lifetime_ms || clock_monotonic_ms() < self->ends_ms);
}

static bool make_room(injector *self) {
    if (self->count < MOST_FAULTS)
        return true;
    LIST_EACH(link, &self->faults) {
        armed_fault *each = fault_at(link);
        if (!is_active(each)) {
            discard(self, each);
            return true;
        }
    }
    return false;
}

static int64_t arm(injector *self, const fault *added, int64_t revision) {
    armed_fault *armed = ALLOC(armed_fault);
    armed->fault = *added;
    const char **texts[] = {&armed->fault.resource, &armed->fault.namespace, &armed->fault.agent,
                            &armed->fault.verb};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_string(&armed->strings, *texts[i] ? *texts[i] : "");
    armed->id = ++self->last_id;
    armed->revision = revision;
    armed->ends_ms = clock_monotonic_ms() + added->lifetime_ms;
    armed->dice = (uint64_t)added->seed;
    list_append(&self->faults, &armed->link);
    self->count++;
    return armed->id;
}

lw_error *injector_add(int64_t *id, injector *self, const fault *added, int64_t revision) {
    pthread_mutex_lock(&self->lock);
    *id = make_room(self) ? arm(self, added, revision) : 0;
    pthread_mutex_unlock(&self->lock);
    return *id ? NULL : status_bad_request("%d faults are in force already", MOST_FAULTS);
}

void injector_add_chaos(injector *self, int64_t seed, const char *agent) {
    uint64_t seeds = (uint64_t)seed;
    pthread_mutex_lock(&self->lock);
    for (const fault *part = chaos_mix; part->type; part++) {
        fault added = *part;
        added.agent = agent;
        added.seed = (int64_t)(random_next(&seeds) >> 1);
        added.is_chaos = true;
        arm(self, &added, INT64_MAX);
    }
    pthread_mutex_unlock(&self->lock);
}

bool injector_end(injector *self, int64_t id) {
    bool is_found = id == EVERY_FAULT;
    pthread_mutex_lock(&self->lock);
    LIST_EACH(link, &self->faults) {
        armed_fault *each = fault_at(link);
        if (id == EVERY_FAULT || each->id == id)
            each->has_ended = is_found = true;
    }
    pthread_mutex_unlock(&self->lock);
    return is_found;
}

json *injector_describe(injector *self, arena *arena, int64_t id) {
    json *all = json_new_array(arena);
    pthread_mutex_lock(&self->lock);
    LIST_EACH(link, &self->faults) {
        armed_fault *each = fault_at(link);
        if (id != EVERY_FAULT && each->id != id)
            continue;
        json *shown = json_append(all, fault_to_json(arena, &each->fault));
        json_set_integer(shown, "id", each->id);
        json_set_integer(shown, "strikes", each->strikes);
        json_set_boolean(shown, "active", is_active(each));
    }
    pthread_mutex_unlock(&self->lock);
    return all;
}

bool fault_covers(const fault *self, const api_resource *resource) {
    if (!*self->resource)
        return true;
    if (!text_starts_with(self->resource, resource->plural))
        return false;
    const char *rest = self->resource + strlen(resource->plural);
    return !*rest || (*rest == '.' && text_equal(rest + 1, resource->group));
}

static bool fits_moment(const armed_fault *self, const fault_occasion *occasion) {
    fault_moment moment = occasion->moment;
    bool meets_watch = moment == MOMENT_WATCH_OPENED ||
                       (moment == MOMENT_FAULT_ADDED && occasion->added_id == self->id);
    switch (self->fault.type) {
    case FAULT_CLOSE:
    case FAULT_EXPIRE:
        return meets_watch || moment == MOMENT_EVENT;
    case FAULT_SILENCE:
        return meets_watch;
    case FAULT_DELAY:
        return moment == MOMENT_EVENT;
    case FAULT_STALE:
        return moment == MOMENT_LIST;
    default:
        return moment == (self->fault.is_after_commit ? MOMENT_AFTER_COMMIT : MOMENT_BEFORE_COMMIT);
    }
}

static bool is_in_scope(const fault *self, const fault_occasion *occasion) {
    const client_interest *client = occasion->client;
    bool is_unbounded = !self->count && !self->lifetime_ms && !self->is_chaos;
    return fault_covers(self, client->resource) && strstr(client->agent, self->agent) &&
           (!*self->namespace || text_equal(self->namespace, client->namespace)) &&
           (!*self->verb || text_equal(self->verb, occasion->verb)) &&
           (!is_unbounded || occasion->moment == MOMENT_FAULT_ADDED) &&
           (!self->is_chaos || chaos_allows(self, occasion));
}

static bool strikes(injector *self, armed_fault *armed, const fault_occasion *occasion) {
    const fault *candidate = &armed->fault;
    return fits_moment(armed, occasion) && is_in_scope(candidate, occasion) && is_active(armed) &&
           random_fraction(&armed->dice) < candidate->chance &&
           (!candidate->is_chaos || chaos_spend(&self->chaos, candidate, occasion));
}

fault_strike injector_roll(injector *self, const fault_occasion *occasion) {
    fault_strike strike = {FAULT_NONE};
    if (!self)
        return strike;
    pthread_mutex_lock(&self->lock);
    LIST_EACH(link, &self->faults) {
        armed_fault *each = fault_at(link);
        if (!strikes(self, each, occasion))
            continue;
        each->strikes++;
        int64_t delay_ms = each->fault.delay_ms;
        strike = (fault_strike){each->fault.type,
                                each->id,
                                delay_ms ? delay_ms : each->ends_ms - clock_monotonic_ms(),
                                each->revision,
                                (int)each->fault.code,
                                each->fault.is_chaos};
        break;
    }
    pthread_mutex_unlock(&self->lock);

    if (strike.type)
        log_info("injected a fault", LOG_NUMBER("id", strike.id),
                 LOG_TEXT("type", fault_type_name(strike.type)),
                 LOG_TEXT("resource", occasion->client->resource->plural),
                 LOG_TEXT("agent", occasion->client->agent));
    return strike;
}
