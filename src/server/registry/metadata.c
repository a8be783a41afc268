#include "registry/metadata.h"

#include "clock.h"
#include "fields/managed_fields.h"
#include "hash_map.h"

#include <stdlib.h>
#include <sys/random.h>

enum {
    NAME_SUFFIX_LENGTH = 5,
    LONGEST_SUBRESOURCE = 256,
    UUID_BYTES = 16,
    RANDOM_POOL_SIZE = 256, /* the most that getentropy() gives */
};

/* One system call serves many objects. No byte is used twice: a forked child only execs. */
static void fill_randomly(unsigned char *out, size_t length) {
    static _Thread_local unsigned char pool[RANDOM_POOL_SIZE];
    static _Thread_local size_t left;
    if (left < length) {
        if (getentropy(pool, sizeof pool) != 0)
            abort(); /* a repeated uid would do more harm */
        left = sizeof pool;
    }
    left -= length;
    memcpy(out, pool + left, length);
}

const char *new_uid(arena *arena) {
    unsigned char random[UUID_BYTES];
    fill_randomly(random, sizeof random);
    random[6] = (random[6] & 0x0f) | 0x40; /* the version */
    random[8] = (random[8] & 0x3f) | 0x80; /* the variant */

    char *text = arena_string(arena, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
    size_t digit = 0;
    for (char *at = text; *at; at++) {
        if (*at == 'x') {
            *at = "0123456789abcdef"[random[digit / 2] >> (digit % 2 ? 0 : 4) & 0x0f];
            digit++;
        }
    }
    return text;
}

json *json_now(arena *arena) {
    return json_new_text(arena, timestamp_seconds(clock_unix_us()).text);
}

void metadata_stamp_new(json *object) {
    json *metadata = json_ensure_object(object, "metadata");
    json_remove(metadata, "deletionTimestamp");
    json_remove(metadata, "deletionGracePeriodSeconds");
    json_remove(metadata, "selfLink");
    json_set(metadata, "creationTimestamp", json_now(object->arena));
    json_set_text(metadata, "uid", new_uid(object->arena));
}

void metadata_carry_over(json *object, const json *old) {
    json *metadata = json_ensure_object(object, "metadata");
    const json *before = json_get(old, "metadata");
    json_remove(metadata, "selfLink");
    json_set(metadata, "generation", json_get(before, "generation"));
    for (const char *const *key = TEXT_LIST("creationTimestamp", "deletionTimestamp"); *key;
         key++) {
        if (json_has(before, *key))
            json_set(metadata, *key, json_get(before, *key));
    }
    for (const char *const *key = TEXT_LIST("uid", "deletionGracePeriodSeconds"); *key; key++) {
        if (!json_has(metadata, *key))
            json_set(metadata, *key, json_get(before, *key));
    }
}

const char *metadata_generate_name(arena *arena, const char *prefix) {
    /* No vowels, so that no word is spelt by accident. */
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789";
    unsigned char suffix[NAME_SUFFIX_LENGTH + 1] = {0};
    fill_randomly(suffix, NAME_SUFFIX_LENGTH);
    for (size_t i = 0; i < NAME_SUFFIX_LENGTH; i++)
        suffix[i] = (unsigned char)alphabet[suffix[i] % strlen(alphabet)];
    const char *name =
        arena_printf(arena, "%.*s%s", DNS_LABEL_MAX_LENGTH - NAME_SUFFIX_LENGTH, prefix, suffix);
    /* The cut may split a character, and the key must hold what the object will. */
    return json_new_text(arena, name)->text;
}

void metadata_drop_repeated_owners(operation *op, json *object) {
    const json *owners = json_at(object, "metadata.ownerReferences");
    if (json_count(owners) < 2)
        return;
    json *kept = json_new_array(op->arena);
    hash_map seen = {0};
    JSON_EACH_ITEM(owner, owners) {
        const char *text = json_to_text(op->arena, owner);
        if (hash_map_get(&seen, text))
            operation_warn(op,
                           ".metadata.ownerReferences has the owner with uid \"%s\" more than "
                           "once; the repeats were dropped",
                           json_text_at(owner, "uid"));
        else
            hash_map_put(&seen, text, json_append(kept, owner));
    }
    hash_map_free(&seen);
    json_set(json_get(object, "metadata"), "ownerReferences", kept);
}

void check_labels(causes *found, const field_path *path, const json *labels) {
    JSON_EACH_MEMBER(label, labels) {
        check_name(found, path, label->key, name_check_qualified);
        check_name(found, path, json_text(label->value), name_check_label_value);
    }
}

void check_annotations(causes *found, const field_path *path, const json *annotations) {
    size_t size = 0;
    JSON_EACH_MEMBER(annotation, annotations) {
        char *lowered = arena_string(found->arena, annotation->key); /* case does not matter here */
        text_lower(lowered);
        const char *problem = name_check_qualified(lowered);
        if (problem)
            cause_invalid_text(found, path, annotation->key, problem);
        size += strlen(annotation->key) + strlen(json_text(annotation->value));
    }
    if (size > MOST_ANNOTATION_BYTES)
        cause_too_long(found, path, MOST_ANNOTATION_BYTES);
}

static void check_names(causes *found, const field_path *path, const json *metadata,
                        name_check *check) {
    const char *prefix = json_text_at(metadata, "generateName");
    if (*prefix) {
        /* A suffix will follow, so it may end in a dash, or be dots alone. */
        char *completed = arena_string(found->arena, prefix);
        if (text_ends_with(prefix, "-") && prefix[1])
            completed[strlen(prefix) - 1] = 'a';
        const char *problem = check(completed);
        if (problem && (check != name_check_path_segment || strpbrk(prefix, "/%")))
            cause_invalid_text(found, PATH_FIELD(path, "generateName"), prefix, problem);
    }

    const char *name = json_text_at(metadata, "name");
    if (!*name)
        cause_required(found, PATH_FIELD(path, "name"), "name or generateName is required");
    else
        check_name(found, PATH_FIELD(path, "name"), name,
                   check(name) ? check : name_check_path_segment);
}

static void check_owners(causes *found, const field_path *path, const json *owners) {
    bool has_controller = false;
    JSON_EACH_ITEM(owner, owners) {
        const char *api_version = json_text_at(owner, "apiVersion");
        const char *slash = strchr(api_version, '/');
        if (!*api_version || (slash && (!slash[1] || strchr(slash + 1, '/'))))
            cause_invalid_text(found, PATH_FIELD(path, "apiVersion"), api_version,
                               "version must not be empty");
        for (const char *const *key = TEXT_LIST("kind", "name", "uid"); *key; key++) {
            if (!*json_text_at(owner, *key))
                cause_invalid_text(found, PATH_FIELD(path, *key), "", "must not be empty");
        }
        if (text_equal(api_version, "v1") && text_equal(json_text_at(owner, "kind"), "Event"))
            cause_invalid(found, path, owner, "an Event cannot be an owner");

        if (has_controller && json_true_at(owner, "controller"))
            cause_invalid(found, path, owner, "only one owner can be the controller");
        has_controller |= json_true_at(owner, "controller");
    }
}

static void check_finalizers(causes *found, const field_path *path, const json *finalizers,
                             const kind_rules *rules) {
    JSON_EACH_ITEM(finalizer, finalizers) {
        const char *name = json_text(finalizer);
        check_name(found, path, name, name_check_qualified);
        if (!rules->allows_bare_finalizers && !strchr(name, '/') &&
            !text_is_one_of(name, TEXT_LIST("kubernetes", "orphan", "foregroundDeletion")))
            cause_invalid(found, PATH_INDEX(path, finalizer_index), finalizer,
                          "must be a standard finalizer, or have a domain, as in example.com/name");
    }
    if (json_contains_text(finalizers, "orphan") &&
        json_contains_text(finalizers, "foregroundDeletion"))
        cause_invalid(found, path, finalizers, "orphan and foregroundDeletion cannot both be set");
}

void check_manager(causes *found, const field_path *path, const char *manager) {
    if (strlen(manager) > LONGEST_MANAGER)
        cause_too_long(found, path, LONGEST_MANAGER);
    for (const unsigned char *at = (const unsigned char *)manager; *at; at++) {
        /* In UTF-8, C0 starts a NUL, and C2 up to A0 the other controls and the no-break space. */
        if (*at < ' ' || *at == 0x7f || *at == 0xc0 || (*at == 0xc2 && at[1] <= 0xa0)) {
            cause_invalid_text(found, path, manager, "must be printable");
            break;
        }
    }
}

/* Entries with any other fault never get this far: the stored ones take their place. */
static void check_managed_fields(causes *found, const field_path *path, const json *entries) {
    JSON_EACH_ITEM(entry, entries) {
        const field_path *at = PATH_INDEX(path, entry_index);
        check_manager(found, PATH_FIELD(at, "manager"), json_text_at(entry, "manager"));
        if (strlen(json_text_at(entry, "subresource")) > LONGEST_SUBRESOURCE)
            cause_too_long(found, PATH_FIELD(at, "subresource"), LONGEST_SUBRESOURCE);
    }
}

static void check_no_new_finalizers(causes *found, const field_path *path, const json *finalizers,
                                    const json *before) {
    hash_map known = {0};
    JSON_EACH_ITEM(finalizer, before)
        hash_map_put(&known, json_text(finalizer), finalizer);
    JSON_EACH_ITEM(finalizer, finalizers) {
        if (!hash_map_get(&known, json_text(finalizer))) {
            cause_forbidden(found, path,
                            "no new finalizers can be added if the object is being "
                            "deleted, found \"%s\"",
                            json_text(finalizer));
            break;
        }
    }
    hash_map_free(&known);
}

static void check_update(causes *found, const field_path *path, const json *metadata,
                         const json *before) {
    static const char *const fixed[] = {"uid", "deletionTimestamp", "deletionGracePeriodSeconds",
                                        NULL};
    for (const char *const *key = fixed; *key; key++)
        check_unchanged(found, PATH_FIELD(path, *key), json_get(metadata, *key),
                        json_get(before, *key));
    if (json_has(before, "deletionTimestamp"))
        check_no_new_finalizers(found, PATH_FIELD(path, "finalizers"),
                                json_get(metadata, "finalizers"), json_get(before, "finalizers"));
}

void metadata_validate(causes *found, const operation *op, const json *object, const json *old) {
    const kind_rules *rules = op->resource->rules;
    const field_path *path = PATH_FIELD(NULL, "metadata");
    const json *metadata = json_get(object, "metadata");

    check_names(found, path, metadata,
                rules->check_name ? rules->check_name : name_check_dns_subdomain);
    if (json_integer_at(metadata, "generation", 0) < 0)
        cause_invalid(found, PATH_FIELD(path, "generation"), json_get(metadata, "generation"),
                      "must be greater than or equal to 0");
    check_labels(found, PATH_FIELD(path, "labels"), json_get(metadata, "labels"));
    check_annotations(found, PATH_FIELD(path, "annotations"), json_get(metadata, "annotations"));
    check_owners(found, PATH_FIELD(path, "ownerReferences"), json_get(metadata, "ownerReferences"));
    check_finalizers(found, PATH_FIELD(path, "finalizers"), json_get(metadata, "finalizers"),
                     rules);
    check_managed_fields(found, PATH_FIELD(path, "managedFields"),
                         json_get(metadata, "managedFields"));
    if (old)
        check_update(found, path, metadata, json_get(old, "metadata"));
}

void metadata_validate_embedded(causes *found, const field_path *path, const json *metadata) {
    static const kind_rules lenient = {.allows_bare_finalizers = true};
    if (json_has(metadata, "name"))
        check_names(found, path, metadata, name_check_path_segment);
    if (json_has(metadata, "namespace"))
        check_name(found, PATH_FIELD(path, "namespace"), json_text_at(metadata, "namespace"),
                   name_check_dns_label);
    check_labels(found, PATH_FIELD(path, "labels"), json_get(metadata, "labels"));
    check_annotations(found, PATH_FIELD(path, "annotations"), json_get(metadata, "annotations"));
    check_owners(found, PATH_FIELD(path, "ownerReferences"), json_get(metadata, "ownerReferences"));
    check_finalizers(found, PATH_FIELD(path, "finalizers"), json_get(metadata, "finalizers"),
                     &lenient);
}
