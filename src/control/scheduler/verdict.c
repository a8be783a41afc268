#include "scheduler/verdict.h"

#include "placement.h"
#include "scheduler/needs.h"
#include "support.h"

#include <stdlib.h>

lw_error *verdicts_for(node_verdict **out, model *self, const pod_class *class) {
    verdict_table *table = &self->tables[0];
    for (size_t i = 0; i < VERDICT_TABLE_COUNT && table->class_born_at != class->born_at; i++) {
        verdict_table *other = &self->tables[i];
        if (other->class_born_at == class->born_at || other->made_at < table->made_at)
            table = other;
    }
    if (table->class_born_at != class->born_at || table->made_at < self->nodes_changed_at) {
        free(table->verdicts);
        *table = (verdict_table){class->born_at, self->now,
                                 calloc(self->slot_count + 1, sizeof *table->verdicts)};
    }
    *out = table->verdicts;
    return *out ? NULL : out_of_memory();
}

static bool tolerates(const pod_class *class, const char *taint_key) {
    return placement_tolerates(class->spec, taint_key, "", "NoSchedule");
}

/* The condition counts as the taint that follows it, which may come late or never. */
static bool is_unready_for(const pod_class *class, const lw_object *node) {
    lw_condition_status ready = lw_object_condition_status(node, "Ready");
    if (ready == LW_CONDITION_TRUE || !lw_object_condition(node, "Ready"))
        return false;
    return !tolerates(class, ready == LW_CONDITION_FALSE ? "node.kubernetes.io/not-ready"
                                                         : "node.kubernetes.io/unreachable");
}

static int32_t count_discouraging_taints(const pod_class *class, const lw_object *node) {
    int32_t count = 0;
    const lw_object *taints = lw_object_get(node, "/spec/taints");
    for (size_t i = 0; i < lw_object_count(taints); i++) {
        const lw_object *taint = lw_object_item(taints, i);
        count += same_text(lw_object_string(taint, "/effect", ""), "PreferNoSchedule") &&
                 !placement_tolerates_taint(class->spec, taint);
    }
    return count;
}

static int32_t sum_preferences(const pod_class *class, const lw_object *node) {
    int32_t sum = 0;
    const lw_object *terms = lw_object_get(class->spec, "/affinity/nodeAffinity" PREFERRED_TERMS);
    for (size_t i = 0; i < lw_object_count(terms); i++) {
        const lw_object *term = lw_object_item(terms, i);
        if (placement_term_matches(lw_object_get(term, "/preference"), node))
            sum += (int32_t)lw_object_integer(term, "/weight", 0);
    }
    return sum;
}

node_verdict verdict_work_out(const pod_class *class, const model_node *node) {
    if (node->is_plain && !class->has_node_terms)
        return (node_verdict){.is_known = true, .is_selected = true};
    const lw_object *object = node->object;
    return (node_verdict){
        .is_known = true,
        .is_selected = placement_selects_node(class->spec, object),
        .is_tainted =
            placement_untolerated_taint(class->spec, object, TAINT_NO_SCHEDULE | TAINT_NO_EXECUTE),
        .is_cordoned = lw_object_boolean(object, "/spec/unschedulable", false) &&
                       !tolerates(class, "node.kubernetes.io/unschedulable"),
        .is_unready = is_unready_for(class, object),
        .discouraging_taints = count_discouraging_taints(class, object),
        .preference = sum_preferences(class, object),
    };
}
