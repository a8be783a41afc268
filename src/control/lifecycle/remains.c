#include "lifecycle/remains.h"

#include <inttypes.h>
#include <listwatch/draft.h>
#include <stdio.h>

enum {
    MESSAGE_SIZE = 4096
};

typedef struct message {
    char text[MESSAGE_SIZE]; /* what does not fit is left out */
} message;

typedef struct condition_words {
    const char *type;
    const char *fault_reason;
    const char *fine_reason;
    const char *fine_message;
} condition_words;

static const condition_words discovery_failure = {"NamespaceDeletionDiscoveryFailure",
                                                  "DiscoveryFailed", "ResourcesDiscovered",
                                                  "Every API group has answered"};
static const condition_words parsing_failure = {"NamespaceDeletionGroupVersionParsingFailure",
                                                "GroupVersionParsingFailed", "ParsedGroupVersions",
                                                "Every group and version was understood"};
static const condition_words deletion_failure = {"NamespaceDeletionContentFailure",
                                                 "ContentDeletionFailed", "ContentDeleted",
                                                 "No deletion has failed"};
static const condition_words content_remaining = {
    CONDITION_CONTENT_REMAINING, "SomeResourcesRemain", "ContentRemoved", "Nothing remains"};
static const condition_words finalizers_remaining = {
    "NamespaceFinalizersRemaining", "SomeFinalizersRemain", "ContentHasNoFinalizers",
    "No finalizer holds any content"};

static lw_error *count_one(lw_object **counts, const char *name) {
    lw_object *before = *counts;
    int64_t count = lw_object_integer(lw_object_member(before, name), "", 0);
    lw_error *err = lw_object_merge(counts, before, "{%s: %I}", name, count + 1);
    lw_object_unref(before);
    return err;
}

lw_error *remains_add(remains *self, const served_resource *resource, const lw_object *object) {
    char name[RESOURCE_NAME_SIZE];
    snprintf(name, sizeof name, "%s.%s", resource->plural, resource->group);
    self->count++;
    lw_error *err = count_one(&self->by_resource, name);
    const lw_object *finalizers = lw_object_get(object, "/metadata/finalizers");
    for (size_t i = 0; !err && i < lw_object_count(finalizers); i++)
        err =
            count_one(&self->by_finalizer, lw_object_string(lw_object_item(finalizers, i), "", ""));
    return err;
}

void remains_free(remains *self) {
    lw_object_unref(self->by_resource);
    lw_object_unref(self->by_finalizer);
}

/* Empty if there are no counts. Scripts look for these phrases. */
static message list_counts(const char *opening, const lw_object *counts, const char *link) {
    message result = {""};
    for (size_t i = 0; i < lw_object_count(counts); i++) {
        size_t length = strlen(result.text);
        snprintf(result.text + length, sizeof result.text - length,
                 "%s%s %s %" PRId64 " resource instances", i == 0 ? opening : ", ",
                 lw_object_item_key(counts, i), link,
                 lw_object_integer(lw_object_item(counts, i), "", 0));
    }
    return result;
}

static message list_groups(const lw_object *groups) {
    message result = {""};
    for (size_t i = 0; i < lw_object_count(groups); i++) {
        size_t length = strlen(result.text);
        snprintf(result.text + length, sizeof result.text - length, "%s%s",
                 i == 0 ? "These API groups do not answer: " : ", ",
                 lw_object_string(lw_object_item(groups, i), "", ""));
    }
    return result;
}

/* `fault` is "" if there is none. */
static void set_condition(lw_draft *draft, const lw_object *namespace, const condition_words *words,
                          const char *fault) {
    const lw_object *old = lw_object_condition(namespace, words->type);
    const char *status = *fault ? "True" : "False";
    int64_t since_ms = lw_now_ms();
    if (same_text(lw_object_string(old, "/status", ""), status))
        since_ms = lw_object_time_ms(old, "/lastTransitionTime", since_ms);
    lw_draft_set(draft, condition_pointer(namespace, words->type).text,
                 "{type: %s, status: %s, reason: %s, message: %s, lastTransitionTime: %t}",
                 words->type, status, *fault ? words->fault_reason : words->fine_reason,
                 *fault ? fault : words->fine_message, since_ms);
}

lw_error *remains_describe(lw_object **out, const lw_object *namespace, const remains *self,
                           const lw_object *unavailable, const lw_error *failure) {
    lw_draft *draft = lw_draft_new(namespace);
    set_condition(draft, namespace, &discovery_failure, list_groups(unavailable).text);
    set_condition(draft, namespace, &parsing_failure, "");
    set_condition(draft, namespace, &deletion_failure, lw_error_message(failure));
    set_condition(draft, namespace, &content_remaining,
                  list_counts("Some resources are remaining: ", self->by_resource, "has").text);
    set_condition(draft, namespace, &finalizers_remaining,
                  list_counts("Some content in the namespace has finalizers remaining: ",
                              self->by_finalizer, "in")
                      .text);
    return lw_draft_finish(out, draft);
}
