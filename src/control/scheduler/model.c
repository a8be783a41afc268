#include "scheduler/model.h"

#include "scheduler/needs.h"
#include "scheduler/peers.h"
#include "support.h"

#include <stdlib.h>

enum {
    FIRST_SLOT_COUNT = 8,
    HASH_MULTIPLIER = 31,
};

const char *const basic_resource_names[BASIC_COUNT] = {
    [BASIC_CPU] = "cpu",
    [BASIC_MEMORY] = "memory",
    [BASIC_STORAGE] = "ephemeral-storage",
    [BASIC_PODS] = "pods",
};

bool model_is_basic_resource(const char *name) {
    for (size_t i = 0; i < BASIC_COUNT; i++) {
        if (same_text(name, basic_resource_names[i]))
            return true;
    }
    return false;
}

int64_t model_note_easing(model *self) {
    self->eased_at = ++self->now;
    return self->eased_at;
}

/* Nodes */

static void drop_verdicts(model *self) {
    for (size_t i = 0; i < VERDICT_TABLE_COUNT; i++) {
        free(self->tables[i].verdicts);
        self->tables[i] = (verdict_table){0};
    }
}

static lw_error *find_free_slot(size_t *out, model *self) {
    for (*out = 0; *out < self->slot_count; ++*out) {
        if (!self->slots[*out])
            return NULL;
    }
    size_t count = self->slot_count + self->slot_count / 2 + FIRST_SLOT_COUNT;
    model_node **slots = reallocarray(self->slots, count, sizeof *slots);
    if (!slots)
        return out_of_memory();
    memset(slots + self->slot_count, 0, (count - self->slot_count) * sizeof *slots);
    self->slots = slots;
    drop_verdicts(self);
    lw_error *err = peers_grow(self, count);
    if (!err)
        self->slot_count = count;
    return err;
}

static lw_error *ensure_node(model_node **out, model *self, const char *name) {
    *out = name_tree_find(&self->nodes, name);
    if (*out)
        return NULL;
    size_t index = 0;
    lw_error *err = find_free_slot(&index, self);
    if (err)
        return err;

    size_t size = strlen(name) + 1;
    model_node *node = calloc(1, sizeof *node + size);
    if (!node)
        return out_of_memory();
    node->name = memcpy(node + 1, name, size);
    node->index = index;
    self->slots[index] = node;
    *out = node;
    return name_tree_add(&self->nodes, node);
}

static void free_node(model *self, model_node *node) {
    name_tree_remove(&self->nodes, node);
    self->slots[node->index] = NULL;
    lw_object_unref(node->object);
    free(node);
}

static void free_node_if_unused(model *self, model_node *node) {
    if (!node->object && node->requested[BASIC_PODS] == 0)
        free_node(self, node);
}

static double share_of(const model_node *node, size_t resource) {
    int64_t allocatable = node->allocatable[resource];
    return allocatable > 0 ? (double)node->requested[resource] / (double)allocatable : 0;
}

static void weigh(model_node *node) {
    node->load =
        (share_of(node, BASIC_CPU) + share_of(node, BASIC_MEMORY) + share_of(node, BASIC_PODS)) / 3;
}

static void note_improvement(model *self, model_node *node) {
    node->improved_at = model_note_easing(self);
    if (node->object) {
        TAILQ_REMOVE(&self->improved, node, by_improvement);
        TAILQ_INSERT_HEAD(&self->improved, node, by_improvement);
    }
}

static bool agree_on(const char *pointer, const lw_object *a, const lw_object *b) {
    return lw_object_equal(lw_object_get(a, pointer), lw_object_get(b, pointer));
}

/* A heartbeat is no change. */
static bool look_alike(const lw_object *a, const lw_object *b) {
    return a && b && agree_on("/metadata/labels", a, b) && agree_on("/spec", a, b) &&
           agree_on("/status/allocatable", a, b) &&
           agree_on("/status", lw_object_condition(a, "Ready"), lw_object_condition(b, "Ready"));
}

static void digest_node(model_node *node) {
    node->is_plain = lw_object_condition_status(node->object, "Ready") == LW_CONDITION_TRUE &&
                     !lw_object_boolean(node->object, "/spec/unschedulable", false) &&
                     !lw_object_has(node->object, "/spec/taints/0");
    const lw_object *allocatable = lw_object_get(node->object, "/status/allocatable");
    for (size_t i = 0; i < BASIC_COUNT; i++)
        node->allocatable[i] = needs_amount(allocatable, basic_resource_names[i]);
    weigh(node);
}

lw_error *model_set_node(model *self, const char *name, const lw_object *object) {
    model_node *node = NULL;
    lw_error *err = ensure_node(&node, self, name);
    if (!node || err)
        return err;
    if (object && !node->object) {
        self->node_count++;
        TAILQ_INSERT_HEAD(&self->improved, node, by_improvement);
    } else if (!object && node->object) {
        self->node_count--;
        TAILQ_REMOVE(&self->improved, node, by_improvement);
    }

    bool has_changed = !look_alike(node->object, object);
    lw_object_unref(node->object);
    node->object = lw_object_ref(object);
    if (has_changed) {
        digest_node(node);
        note_improvement(self, node);
        self->nodes_changed_at = self->now;
    }
    free_node_if_unused(self, node);
    return NULL;
}

/* Classes */

static size_t family_of(const char *controller) {
    if (!controller)
        return 0;
    size_t hash = 0;
    for (const char *at = controller; *at; at++)
        hash = hash * HASH_MULTIPLIER + (unsigned char)*at;
    return 1 + hash % (FAMILY_COUNT - 1);
}

static void digest_needs(pod_class *class) {
    class->spec = lw_object_get(class->needs, "/spec");
    class->ports = lw_object_get(class->needs, "/ports");
    class->claims = lw_object_get(class->needs, "/claims");
    class->has_node_terms = lw_object_has(class->spec, "/nodeSelector") ||
                            lw_object_has(class->spec, "/affinity/nodeAffinity");
    class->priority = (int32_t)lw_object_integer(class->needs, "/priority", 0);
    class->family = family_of(lw_object_string(class->needs, "/controller", NULL));

    const lw_object *requests = lw_object_get(class->needs, "/requests");
    for (size_t i = 0; i < BASIC_COUNT; i++) {
        const lw_object *amount = lw_object_member(requests, basic_resource_names[i]);
        class->requests[i] = lw_object_integer(amount, "", 0);
    }
    class->requests[BASIC_PODS] = 1;
    for (size_t i = 0; i < lw_object_count(requests); i++)
        class->has_extended_requests |= !model_is_basic_resource(lw_object_item_key(requests, i));
}

static void release_class(model *self, pod_class *class) {
    if (!class || --class->pod_count > 0)
        return;
    peers_leave(self, class);
    LIST_REMOVE(class, in_model);
    name_tree_remove(&self->classes, class);
    lw_object_unref(class->needs);
    lw_string_free(class->signature);
    free(class);
}

/* Takes `signature`. `*out` is to be released even after an error. */
static lw_error *add_class(pod_class **out, model *self, char *signature, const lw_object *needs) {
    pod_class *class = *out = malloc(sizeof *class);
    if (!class) {
        lw_string_free(signature);
        return out_of_memory();
    }
    *class = (pod_class){.signature = signature,
                         .needs = lw_object_ref(needs),
                         .pod_count = 1,
                         .born_at = ++self->now};
    TAILQ_INIT(&class->refused);
    TAILQ_INIT(&class->untried);
    digest_needs(class);
    LIST_INSERT_HEAD(&self->all_classes, class, in_model);
    lw_error *err = name_tree_add(&self->classes, class);
    return err ? err : peers_join(self, class);
}

static lw_error *acquire_class(pod_class **out, model *self, const lw_object *pod) {
    lw_object *needs = NULL;
    char *signature = NULL;
    lw_error *err = needs_of_pod(&needs, pod);
    if (!err)
        err = lw_object_to_json(&signature, needs);
    *out = err ? NULL : name_tree_find(&self->classes, signature);
    if (*out) {
        (*out)->pod_count++;
        lw_string_free(signature);
    } else if (!err) {
        err = add_class(out, self, signature, needs);
    }
    lw_object_unref(needs);
    return err;
}

/* Pods */

static bool is_special(const pod_class *class) {
    return class->has_extended_requests || lw_object_count(class->ports) > 0;
}

/* `change` is 1 or -1. */
static void count_pod(model *self, const pod_class *class, model_node *node, int change) {
    self->now++;
    for (size_t i = 0; i < BASIC_COUNT; i++)
        node->requested[i] += (resource_sum)change * class->requests[i];
    node->claim_count += change * lw_object_count(class->claims);
    if (class->family)
        node->family_sizes[class->family] += change;
    weigh(node);
    peers_count(self, class, node, change);
}

static void put_on(model *self, model_pod *pod, model_node *node) {
    pod->node = node;
    if (!node)
        return;
    LIST_INSERT_HEAD(&pod->class->placed, pod, in_placed);
    if (is_special(pod->class))
        LIST_INSERT_HEAD(&node->special_pods, pod, in_special);
    count_pod(self, pod->class, node, 1);
}

static void take_off(model *self, model_pod *pod) {
    model_node *node = pod->node;
    if (!node)
        return;
    pod->node = NULL;
    LIST_REMOVE(pod, in_placed);
    if (is_special(pod->class))
        LIST_REMOVE(pod, in_special);
    count_pod(self, pod->class, node, -1);
    note_improvement(self, node);
    if (lw_object_count(pod->class->claims) > 0)
        self->volumes_changed_at = self->now; /* it may have had one to itself */
}

static void move_pod(model *self, model_pod *pod, pod_class *class, model_node *node) {
    if (class == pod->class && node == pod->node)
        return;
    model_node *old_node = pod->node;
    take_off(self, pod);
    pod->class = class;
    put_on(self, pod, node);
    if (old_node)
        free_node_if_unused(self, old_node);
}

void model_place(model *self, model_pod *pod, model_node *node) {
    move_pod(self, pod, pod->class, node);
}

static lw_error *ensure_pod(model_pod **out, model *self, const char *key) {
    *out = name_tree_find(&self->pods, key);
    if (*out)
        return NULL;
    size_t size = strlen(key) + 1;
    model_pod *pod = calloc(1, sizeof *pod + size);
    if (!pod)
        return out_of_memory();
    pod->key = memcpy(pod + 1, key, size);
    lw_error *err = name_tree_add(&self->pods, pod);
    if (err)
        free(pod);
    else
        *out = pod;
    return err;
}

lw_error *model_set_pod(model_pod **out, model *self, const char *key, const lw_object *object) {
    const char *node_name = lw_object_string(object, "/spec/nodeName", "");
    pod_class *class = NULL;
    model_node *node = NULL;
    *out = NULL;
    lw_error *err = acquire_class(&class, self, object);
    if (!class)
        return err;
    if (!err && *node_name)
        err = ensure_node(&node, self, node_name);
    if (!err)
        err = ensure_pod(out, self, key);
    if (!*out) {
        release_class(self, class);
        return err;
    }
    lw_object_unref((*out)->object);
    (*out)->object = lw_object_ref(object);
    pod_class *old_class = (*out)->class;
    move_pod(self, *out, class, node);
    release_class(self, old_class);
    return NULL;
}

void model_remove_pod(model *self, model_pod *pod) {
    model_place(self, pod, NULL);
    release_class(self, pod->class);
    name_tree_remove(&self->pods, pod);
    lw_object_unref(pod->refusal);
    lw_object_unref(pod->object);
    free(pod);
}

void model_init(model *self) {
    *self = (model){.now = 1};
    TAILQ_INIT(&self->improved);
}

void model_destroy(model *self) {
    for (model_pod *pod; (pod = name_tree_any(&self->pods));)
        model_remove_pod(self, pod);
    for (size_t i = 0; i < self->slot_count; i++) {
        if (self->slots[i])
            free_node(self, self->slots[i]);
    }
    free(self->slots);
    drop_verdicts(self);
}
