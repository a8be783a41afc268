/* What Kubernetes' own keywords ask of a value, beyond OpenAPI. */
#include "hash_map.h"
#include "registry/custom/validate.h"
#include "registry/metadata.h"

#include <ctype.h>

typedef void visitor(causes *found, const structural *node, const json *value,
                     const field_path *path);

static void visit_children(visitor *visit, causes *found, const structural *node, const json *value,
                           const field_path *path) {
    JSON_EACH_MEMBER(member, value) {
        const structural *declared = structural_property(node, member->key);
        if (declared)
            visit(found, declared, member->value, PATH_FIELD(path, member->key));
        else if (node->values)
            visit(found, node->values, member->value, PATH_KEY(path, member->key));
    }
    JSON_EACH_ITEM(item, node->items ? value : NULL)
        visit(found, node->items, item, PATH_INDEX(path, item_index));
}

const json *list_item_identity(arena *arena, const structural *list, const json *item) {
    if (list->list_type != SCHEMA_LIST_MAP)
        return item;
    json *keys = json_new_object(arena);
    JSON_EACH_ITEM(name, json_get(list->source, X_LIST_KEYS))
        json_set(keys, json_text(name), json_get(item, json_text(name)));
    return keys;
}

/* Each identity is blamed once, where it first repeats. */
static void check_unique(causes *found, const structural *node, const json *list,
                         const field_path *path) {
    JSON_EACH_ITEM(item, node->list_type == SCHEMA_LIST_MAP ? list : NULL) {
        if (item->type != JSON_OBJECT && item->type != JSON_NULL) {
            cause_invalid(found, PATH_INDEX(path, item_index), item,
                          "must be an object, since the list has keys");
            return;
        }
    }

    hash_map seen = {0};
    hash_map blamed = {0};
    JSON_EACH_ITEM(item, list) {
        const json *identity = list_item_identity(found->arena, node, item);
        const char *text = json_to_text(found->arena, identity);
        if (!hash_map_get(&seen, text)) {
            hash_map_put(&seen, text, item);
        } else if (!hash_map_get(&blamed, text)) {
            hash_map_put(&blamed, text, item);
            cause_duplicate(found, PATH_INDEX(path, item_index), identity);
        }
    }
    hash_map_free(&seen);
    hash_map_free(&blamed);
}

void validate_lists(causes *found, const structural *node, const json *value,
                    const field_path *path) {
    if (node->list_type != SCHEMA_LIST_ATOMIC)
        check_unique(found, node, value, path);
    visit_children(validate_lists, found, node, value, path);
}

const char *name_check_kind(const char *name) {
    char lowered[DNS_LABEL_MAX_LENGTH + 2] = "";
    for (size_t i = 0; name[i] && i < sizeof lowered - 1; i++)
        lowered[i] = (char)tolower((unsigned char)name[i]);
    return name_check_dns_1035_label(lowered)
               ? "must be at most 63 letters, digits and dashes, start with a letter and not end "
                 "with a dash"
               : NULL;
}

static const char *name_check_api_version(const char *name) {
    bool is_sound = *name && strchr(name, '/') == strrchr(name, '/');
    return is_sound ? NULL : "must be a version, or a group and a version, as in apps/v1";
}

static void check_type_field(causes *found, const field_path *path, const json *object,
                             const char *key, name_check *check) {
    const json *value = json_get(object, key);
    if (value)
        check_name(found, PATH_FIELD(path, key), json_text(value), check);
    else
        cause_required(found, PATH_FIELD(path, key), NULL);
}

void validate_embedded(causes *found, const structural *node, const json *value,
                       const field_path *path) {
    if (node->is_embedded && json_is(value, JSON_OBJECT)) {
        check_type_field(found, path, value, "apiVersion", name_check_api_version);
        check_type_field(found, path, value, "kind", name_check_kind);
        metadata_validate_embedded(found, PATH_FIELD(path, "metadata"),
                                   json_get(value, "metadata"));
    }
    visit_children(validate_embedded, found, node, value, path);
}
