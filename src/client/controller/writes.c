/* What an informer is expected to show depends on whether its selectors let it see the result. One
 * that never will need only let go of any older state. A list that was asked for after the write
 * settles every expectation, even if the server has since been restored to before it. */
#include "controller/writes.h"

#include "alloc.h"
#include "errors.h"
#include "informer/resource_version.h"
#include "object/object.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    UNKNOWN_WRITE_HOLD_MS = 1000,
    LOOKUP_TIMEOUT_MS = 5000,
};

typedef enum expectation_type {
    EXPECT_VERSION,       /* the cache gets to this version */
    EXPECT_NOTHING_OLDER, /* it holds no earlier state under the key */
    EXPECT_SUPERSEDED,    /* nor the state with this version */
    EXPECT_UID_GONE,
    EXPECT_UID_SEEN_TO_GO, /* rather than not having arrived yet */
} expectation_type;

typedef struct expectation {
    list link;
    lw_informer *informer;
    uint64_t list_number; /* the informer's, at the time */
    expectation_type type;
    const char *value; /* the version or the uid; it lies after the key */
    char key[];
} expectation;

void writes_init(writes *self) {
    pthread_mutex_init(&self->mutex, NULL);
    list_init(&self->expectations);
    self->began = departures_moment();
    self->held_until = 0;
}

void writes_destroy(writes *self) {
    for (list *link; (link = list_pop(&self->expectations));)
        alloc_free(CONTAINER_OF(link, expectation, link));
    pthread_mutex_destroy(&self->mutex);
}

void writes_hold_for(writes *self, int64_t milliseconds) {
    int64_t until = library_deadline_after(milliseconds);
    pthread_mutex_lock(&self->mutex);
    if (until > self->held_until)
        self->held_until = until;
    pthread_mutex_unlock(&self->mutex);
}

static void hold(writes *self) {
    writes_hold_for(self, UNKNOWN_WRITE_HOLD_MS);
}

static bool is_about_uid(expectation_type type) {
    return type == EXPECT_UID_GONE || type == EXPECT_UID_SEEN_TO_GO;
}

static void expect(writes *self, lw_informer *informer, expectation_type type, const char *key,
                   const char *value) {
    size_t key_size = strlen(key) + 1;
    size_t value_size = strlen(value) + 1;
    bool is_usable = is_about_uid(type) || version_is_ordered(value);
    expectation *made = is_usable ? alloc_bytes(sizeof *made + key_size + value_size) : NULL;
    if (!made) {
        hold(self);
        return;
    }
    *made = (expectation){
        .informer = informer, .list_number = informer->reflector.list_number, .type = type};
    memcpy(made->key, key, key_size);
    made->value = memcpy(made->key + key_size, value, value_size);

    pthread_mutex_lock(&self->mutex);
    list_append(&self->expectations, &made->link);
    pthread_mutex_unlock(&self->mutex);
}

/* A server reads a field that is left out as its type's zero. */
static bool field_equals(const json *field, const char *text) {
    char digits[sizeof "-9223372036854775808"];
    if (json_is_absent(field))
        return text_is_one_of(text, TEXT_LIST("", "false", "0"));
    if (field->type == JSON_BOOLEAN)
        return text_equal(text, field->boolean ? "true" : "false");
    if (field->type != JSON_INTEGER)
        return text_equal(text, json_text(field));
    snprintf(digits, sizeof digits, "%" PRId64, field->integer);
    return text_equal(text, digits);
}

/* False when in doubt, since that cannot stall. */
static bool is_selected(const lw_informer *informer, const json *object) {
    for (size_t i = 0; i < informer->fields.count; i++) {
        const requirement *term = &informer->fields.requirements[i];
        const json *field = json_at(object, term->key);
        if (json_count(field) > 0 ||
            field_equals(field, term->values[0]) != (term->operation == SELECTOR_IN))
            return false;
    }
    return selector_matches_labels(&informer->labels, json_at(object, "metadata.labels"));
}

/* The write that removes the last finalizer is answered with an object that exists no more. */
static bool is_finalized(const json *object) {
    return json_has(object, "metadata.deletionTimestamp") &&
           json_integer_at(object, "metadata.deletionGracePeriodSeconds", 0) == 0 &&
           json_count(json_at(object, "metadata.finalizers")) == 0 &&
           json_count(json_at(object, "spec.finalizers")) == 0;
}

static void expect_state(writes *self, lw_informer *informer, const char *key, const json *object) {
    if (is_finalized(object))
        expect(self, informer, EXPECT_UID_GONE, key, json_text_at(object, "metadata.uid"));
    else
        expect(self, informer,
               is_selected(informer, object) ? EXPECT_VERSION : EXPECT_NOTHING_OLDER, key,
               json_text_at(object, "metadata.resourceVersion"));
}

/* Only an informer without selectors is sure to hear of a deletion. */
static void expect_deletion(writes *self, lw_informer *informer, const write_report *report) {
    bool sees_all = informer->labels.count == 0 && informer->fields.count == 0;
    expect(self, informer, sees_all ? EXPECT_UID_SEEN_TO_GO : EXPECT_UID_GONE, report->key,
           report->uid);
}

/* It may stay, for a finalizer or a grace period. If it was going, it may not even change. */
static void expect_collection(writes *self, lw_informer *informer, const write_report *report) {
    expect_state(self, informer, report->key, report->object);
    if (!json_has(report->object, "metadata.deletionTimestamp"))
        expect(self, informer, EXPECT_SUPERSEDED, report->key, report->resource_version);
}

/* For an answer that says nothing of the object, as to a binding or an eviction. */
static void expect_current_state(writes *self, lw_context *parent, lw_informer *informer,
                                 const char *key) {
    const source *from = informer->source;
    lw_object *cached = NULL;
    lw_object *current = NULL;
    lw_context *ctx = NULL;
    lw_informer_get(&cached, informer, key);
    lw_error *err = lw_context_with_timeout(&ctx, parent, LOOKUP_TIMEOUT_MS);
    if (!err)
        err = lw_get(&current, ctx, from->client, from->resource->name, key, NULL);

    arena scratch = {0};
    const json *tree = object_to_tree(&scratch, current);
    if (tree && !scratch.failed)
        expect_state(self, informer, key, tree);
    else if (lw_error_is(err, LW_ERROR_NOT_FOUND))
        expect(self, informer, EXPECT_UID_GONE, key, lw_object_uid(cached));
    else
        hold(self);

    arena_free(&scratch);
    lw_error_free(err);
    lw_context_free(ctx);
    lw_object_unref(current);
    lw_object_unref(cached);
}

/* Two versions of a resource are two views of the same objects. */
static bool concerns(const lw_informer *informer, const write_report *report) {
    const resource_info *watched = informer->source->resource;
    const char *namespace_name = informer->options.namespace_name;
    bool is_elsewhere = *namespace_name && *report->key &&
                        !(text_starts_with(report->key, namespace_name) &&
                          report->key[strlen(namespace_name)] == '/');
    return report->client == informer->source->client && !is_elsewhere &&
           text_equal(watched->group, report->resource->group) &&
           text_equal(watched->plural, report->resource->plural);
}

void writes_note(writes *self, lw_context *ctx, lw_informer *informer, const write_report *report) {
    if (!concerns(informer, report))
        return;
    if (report->outcome == WRITE_UNKNOWN || !*report->key)
        hold(self);
    else if (report->outcome == WRITE_DELETED && *report->uid)
        expect_deletion(self, informer, report);
    else if (report->outcome == WRITE_COLLECTED && report->object)
        expect_collection(self, informer, report);
    else if (report->outcome == WRITE_STORED && report->object)
        expect_state(self, informer, report->key, report->object);
    else if (report->outcome == WRITE_STORED && *report->resource_version)
        expect(self, informer, EXPECT_NOTHING_OLDER, report->key, report->resource_version);
    else
        expect_current_state(self, ctx, informer, report->key);
}

static bool is_shown(const writes *self, const expectation *wanted, const lw_informer *informer) {
    if (informer->complete_list > wanted->list_number)
        return true;
    const indexer_entry *entry = indexer_find(&informer->indexer, wanted->key);
    if (wanted->type == EXPECT_UID_SEEN_TO_GO &&
        !departures_may_include(&informer->departures, wanted->value, self->began))
        return false;
    if (is_about_uid(wanted->type))
        return !entry || !text_equal(lw_object_uid(entry->object), wanted->value);
    if (wanted->type == EXPECT_SUPERSEDED)
        return !entry || version_is_older(wanted->value, lw_object_resource_version(entry->object));
    if (version_has_reached(lw_object_resource_version(informer->position), wanted->value))
        return true;
    if (!entry)
        return wanted->type == EXPECT_NOTHING_OLDER;
    return version_has_reached(lw_object_resource_version(entry->object), wanted->value);
}

/* In order: that an object is absent means something only once its creation has been seen. */
const lw_informer *writes_find_laggard(writes *self) {
    LIST_EACH(link, &self->expectations) {
        expectation *wanted = CONTAINER_OF(link, expectation, link);
        lw_informer *informer = wanted->informer;
        pthread_mutex_lock(&informer->mutex);
        bool is_met = is_shown(self, wanted, informer);
        pthread_mutex_unlock(&informer->mutex);
        if (!is_met)
            return informer;
        list_remove(link);
        alloc_free(wanted);
    }
    return NULL;
}
