#include "registry/custom/conditions.h"

#include "registry/admission.h"
#include "registry/custom/serving.h"
#include "registry/metadata.h"
#include "registry/update.h"

static json *find_condition(const json *crd, const char *type) {
    JSON_EACH_ITEM(condition, json_at(crd, "status.conditions")) {
        if (text_equal(json_text_at(condition, "type"), type))
            return condition;
    }
    return NULL;
}

bool crd_condition_is_true(const json *crd, const char *type) {
    return text_equal(json_text_at(find_condition(crd, type), "status"), "True");
}

void crd_set_condition(json *crd, const char *type, bool is_true, const char *reason,
                       const char *message) {
    const char *status = is_true ? "True" : "False";
    json *condition = find_condition(crd, type);
    if (!condition)
        condition = json_append(json_ensure_array(crd, "status.conditions"),
                                json_build(crd->arena, "{type: %s}", type));
    if (!text_equal(json_text_at(condition, "status"), status))
        json_set(condition, "lastTransitionTime", json_now(crd->arena));
    json_set_text(condition, "status", status);
    json_set_text(condition, "reason", reason);
    json_set_text(condition, "message", message);
}

static const char *approval_text(const json *crd) {
    return json_text(json_get(json_at(crd, "metadata.annotations"), APPROVAL_ANNOTATION));
}

approval crd_approval(const json *crd) {
    const char *group = json_text_at(crd, "spec.group");
    if (!text_is_one_of(group, TEXT_LIST("k8s.io", "kubernetes.io")) &&
        !text_ends_with(group, ".k8s.io") && !text_ends_with(group, ".kubernetes.io"))
        return APPROVAL_NOT_NEEDED;

    const char *text = approval_text(crd);
    if (!*text)
        return APPROVAL_MISSING;
    if (text_starts_with(text, "unapproved"))
        return APPROVAL_WAIVED;
    const char *after_scheme = text + strcspn(text, ":/ ");
    bool is_url = after_scheme > text && text_starts_with(after_scheme, "://") &&
                  strcspn(after_scheme + strlen("://"), "/? ") > 0;
    return is_url ? APPROVAL_GIVEN : APPROVAL_MALFORMED;
}

static void note_approval(json *crd) {
    static const char type[] = "KubernetesAPIApprovalPolicyConformant";
    approval state = crd_approval(crd);
    if (state == APPROVAL_GIVEN)
        crd_set_condition(crd, type, true, "ApprovedAnnotation",
                          arena_printf(crd->arena, "approved in %s", approval_text(crd)));
    else if (state == APPROVAL_WAIVED)
        crd_set_condition(crd, type, false, "UnapprovedAnnotation",
                          arena_printf(crd->arena, "not approved: \"%s\"", approval_text(crd)));
}

/* Kinds clash only with kinds; plurals, singulars and short names with one another. */
typedef struct name_field {
    const char *key;
    const char *reason;
    bool is_kind;
} name_field;

static const name_field name_fields[] = {
    {"plural", "PluralConflict"},           {"singular", "SingularConflict"},
    {"shortNames", "ShortNamesConflict"},   {"kind", "KindConflict", true},
    {"listKind", "ListKindConflict", true},
};

static bool holds(const json *names, const char *name) {
    return json_is(names, JSON_ARRAY) ? json_contains_text(names, name)
                                      : text_equal(json_text(names), name);
}

static bool is_taken(const json *taken, const char *name, bool is_kind) {
    JSON_EACH_ITEM(names, taken) {
        for (size_t i = 0; i < COUNT_OF(name_fields); i++) {
            if (name_fields[i].is_kind == is_kind &&
                holds(json_get(names, name_fields[i].key), name))
                return true;
        }
    }
    return false;
}

/* The first of the wanted names that is not to be had, or NULL. */
static const char *find_clash(const name_field *field, const json *crd, const json *taken) {
    const json *wanted = json_get(json_at(crd, "spec.names"), field->key);
    const json *held = json_get(json_at(crd, "status.acceptedNames"), field->key);
    JSON_EACH_ITEM(name,
                   json_is(wanted, JSON_STRING) ? json_build(crd->arena, "[%j]", wanted) : wanted) {
        if (!holds(held, json_text(name)) && is_taken(taken, json_text(name), field->is_kind))
            return json_text(name);
    }
    return NULL;
}

/* Returns whether it has got them all. */
static bool grant_names(json *crd, const json *taken) {
    const json *wanted = json_at(crd, "spec.names");
    json *accepted = json_ensure_object(crd, "status.acceptedNames");
    const char *reason = NULL;
    const char *message = "no conflicts found";
    for (size_t i = 0; i < COUNT_OF(name_fields); i++) {
        const char *clash = find_clash(&name_fields[i], crd, taken);
        if (clash) {
            reason = name_fields[i].reason;
            message = arena_printf(crd->arena, "\"%s\" is already in use", clash);
        } else {
            json_set(accepted, name_fields[i].key, json_get(wanted, name_fields[i].key));
        }
    }
    json_set(accepted, "categories", json_get(wanted, "categories"));
    crd_set_condition(crd, "NamesAccepted", !reason, reason ? reason : "NoConflicts", message);
    return !reason;
}

void crd_update_status(json *crd, const json *taken) {
    note_approval(crd);
    bool has_names = grant_names(crd, taken);
    if (crd_condition_is_true(crd, "Established"))
        return;
    if (has_names)
        crd_set_condition(crd, "Established", true, "InitialNamesAccepted",
                          "the initial names have been accepted");
    else
        crd_set_condition(crd, "Established", false, "NotAccepted", "not all names are accepted");
}

typedef struct status_write {
    crd_change *change;
    const void *context;
} status_write;

static lw_error *edit_status(json **out, operation *op, const json *current, void *context) {
    const status_write *how = context;
    *out = json_clone(op->arena, current);
    how->change(*out, how->context);
    admission_record_fields(op, *out, current);
    return NULL;
}

lw_error *crd_write_status(registry *registry, const char *name, const char *uid,
                           crd_change *change, const void *context) {
    arena scratch = {0};
    operation op = operation_by_server(registry, &scratch, crd_resource(registry), "", name);
    op.subresource = "status";
    const update how = {
        .edit = edit_status, .context = &(status_write){change, context}, .required_uid = uid};
    outcome ignored;
    lw_error *err = registry_update(&ignored, &op, &how);
    arena_free(&scratch);

    /* Whoever deleted or replaced it has caused another look at it. */
    return lw_error_ignore(lw_error_ignore(err, LW_ERROR_NOT_FOUND), LW_ERROR_CONFLICT);
}
