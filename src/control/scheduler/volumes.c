#include "scheduler/volumes.h"

#include "nodes/nodes.h"
#include "placement.h"
#include "scheduler/objections.h"
#include "support.h"

#include <stdlib.h>

static lw_error *obstruct(volume_survey *self, const char *claim, const char *problem) {
    return objections_of_pod(&self->obstacle, self->cluster->node_count,
                             "persistentvolumeclaim \"%s\" %s", claim, problem);
}

static bool names_claim(const pod_class *class, const lw_object *claim) {
    for (size_t i = 0; i < lw_object_count(class->claims); i++) {
        const char *name = lw_object_string(lw_object_item(class->claims, i), "/name", "");
        if (same_text(name, lw_object_name(claim)))
            return same_text(lw_object_namespace(class->needs), lw_object_namespace(claim));
    }
    return false;
}

/* ReadWriteOncePod cannot be combined with another mode. */
static bool is_taken(const model *cluster, const lw_object *claim) {
    if (!same_text(lw_object_string(claim, "/spec/accessModes/0", ""), "ReadWriteOncePod"))
        return false;
    const pod_class *class = NULL;
    LIST_FOREACH(class, &cluster->all_classes, in_model) {
        if (!LIST_EMPTY(&class->placed) && names_claim(class, claim))
            return true;
    }
    return false;
}

static lw_error *add_claim(volume_survey *self, const lw_object *wanted, const lw_object *claim) {
    const char *name = lw_object_string(wanted, "/name", "");
    if (!claim && !lw_object_has(wanted, "/ephemeral"))
        return obstruct(self, name, "not found");
    if (lw_object_is_being_deleted(claim))
        return obstruct(self, name, "is being deleted");
    if (is_taken(self->cluster, claim))
        return obstruct(self, name, "is ReadWriteOncePod, and another pod uses it");

    const char *volume_name = lw_object_string(claim, "/spec/volumeName", "");
    lw_object *volume = NULL;
    if (*volume_name && lw_informer_get(&volume, self->cluster->volumes, volume_name))
        self->volumes[self->count++] = volume;
    if (!volume || !same_text(lw_object_string(claim, "/status/phase", ""), "Bound"))
        self->has_unbound_claim = true;
    return NULL;
}

lw_error *volume_survey_new(volume_survey *out, const model *cluster, const pod_class *class) {
    *out = (volume_survey){cluster};
    size_t count = lw_object_count(class->claims);
    if (count == 0)
        return NULL;
    out->volumes = calloc(count, sizeof *out->volumes);
    if (!out->volumes)
        return out_of_memory();

    lw_error *err = NULL;
    for (size_t i = 0; !err && !out->obstacle && i < count; i++) {
        const lw_object *wanted = lw_object_item(class->claims, i);
        char *key = NULL;
        lw_object *claim = NULL;
        err = lw_key_new(&key, lw_object_namespace(class->needs),
                         lw_object_string(wanted, "/name", ""));
        if (!err) {
            lw_informer_get(&claim, cluster->claims, key);
            err = add_claim(out, wanted, claim);
        }
        lw_object_unref(claim);
        lw_string_free(key);
    }
    return err;
}

void volume_survey_free(volume_survey *self) {
    for (size_t i = 0; i < self->count; i++)
        lw_object_unref(self->volumes[i]);
    free(self->volumes);
    lw_object_unref(self->obstacle);
}

/* A volume that is in several zones has them joined by "__". */
static bool lists_zone(const char *zones, const char *zone) {
    for (const char *end; (end = strstr(zones, "__")); zones = end + strlen("__")) {
        if ((size_t)(end - zones) == strlen(zone) && strncmp(zones, zone, strlen(zone)) == 0)
            return true;
    }
    return same_text(zones, zone);
}

/* Older volumes say where they are in labels. A node without any of those is in the only zone. */
static bool is_in_zone(const lw_object *volume, const lw_object *node) {
    static const char *const keys[][2] = {
        {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"},
        {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"},
    };
    bool node_has_any = false;
    bool differs = false;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *wanted = lw_object_label(volume, keys[i][0]);
        const char *actual = lw_object_label(node, keys[i][0]);
        wanted = wanted ? wanted : lw_object_label(volume, keys[i][1]);
        actual = actual ? actual : lw_object_label(node, keys[i][1]);
        node_has_any |= actual != NULL;
        differs |= wanted && !(actual && lists_zone(wanted, actual));
    }
    return !node_has_any || !differs;
}

/* Every claim of every pod on the node counts against the tightest limit of the drivers that could
 * serve `volume`. That is never too few. */
static bool could_exceed_limit(const volume_survey *self, const lw_object *volume,
                               const model_node *node) {
    const char *driver_name = lw_object_string(volume, "/spec/csi/driver", NULL);
    lw_object *csi_node = NULL;
    lw_informer_get(&csi_node, self->cluster->csi_nodes, node->name);
    const lw_object *drivers = lw_object_get(csi_node, "/spec/drivers");
    bool exceeds = false;
    for (size_t i = 0; i < lw_object_count(drivers); i++) {
        const lw_object *driver = lw_object_item(drivers, i);
        int64_t limit = lw_object_integer(driver, "/allocatable/count", INT64_MAX);
        if (!driver_name || same_text(lw_object_string(driver, "/name", ""), driver_name))
            exceeds |= (int64_t)(node->claim_count + self->count) > limit;
    }
    lw_object_unref(csi_node);
    return exceeds;
}

const char *volume_objection(const volume_survey *self, const model_node *node) {
    if (self->has_unbound_claim && !node_is_simulated(node->object))
        return "node(s) cannot mount unbound PersistentVolumeClaims, which this scheduler does "
               "not bind";
    for (size_t i = 0; i < self->count; i++) {
        const lw_object *volume = self->volumes[i];
        const lw_object *required = lw_object_get(volume, "/spec/nodeAffinity/required");
        if (required && !placement_terms_match(required, node->object))
            return "node(s) didn't match PersistentVolume's node affinity";
        if (!is_in_zone(volume, node->object))
            return "node(s) had no available volume zone";
        if (could_exceed_limit(self, volume, node))
            return "node(s) exceed max volume count";
    }
    return NULL;
}
