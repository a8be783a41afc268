/* metadata: {name: object-3, labels: {selected: "true"}}
 * data: {write: "41", birth: "7", mark-0: "41", mark-1: "12", mark-2: "0", mark-3: "38"} */
#include "internal.h"

#include <inttypes.h>
#include <listwatch/metadata.h>
#include <stdio.h>

static short_text numbered(const char *prefix, int64_t number) {
    short_text out;
    snprintf(out.text, sizeof out.text, "%s%" PRId64, prefix, number);
    return out;
}

short_text configmap_name(int key) {
    return numbered(KEY_PREFIX, key);
}

short_text configmap_field_selector(scope scope) {
    return scope.key == ANY_KEY ? (short_text){""}
                                : numbered("metadata.name=" KEY_PREFIX, scope.key);
}

short_text configmap_version_text(int64_t version) {
    return numbered("", version);
}

static void set_number(lw_object **body, const char *field, int32_t number) {
    lw_object *before = *body;
    lw_error_free(
        lw_object_merge(body, before, "{data: {%s: %s}}", field, numbered("", number).text));
    lw_object_unref(before);
}

lw_object *configmap_body(const char *namespace_name, const observed_write *write, int32_t number) {
    lw_object *body = NULL;
    if (write->verb == VERB_PATCH) {
        short_text text = numbered("", number);
        lw_error_free(lw_object_build(&body, "{data: {write: %s, %s: %s}}", text.text,
                                      numbered("mark-", write->writer).text, text.text));
        return body;
    }

    short_text base = configmap_version_text(write->base);
    lw_error_free(lw_object_build(
        &body,
        "{apiVersion: 'v1', kind: 'ConfigMap',"
        " metadata: {namespace: %s, name: %s, resourceVersion: %s, labels: {selected: %s}}}",
        namespace_name, configmap_name(write->key).text, write->base ? base.text : NULL,
        write->sent.is_selected ? "true" : "false"));
    set_number(&body, "write", write->sent.write);
    set_number(&body, "birth", write->sent.birth);
    for (int writer = 0; writer < WRITER_COUNT; writer++)
        set_number(&body, numbered("mark-", writer).text, write->sent.marks[writer]);
    return body;
}

lw_error *configmap_read_version(int64_t *out, const lw_object *object) {
    const char *text = lw_object_resource_version(object);
    if (text_to_int64(text, out) && *out > 0)
        return NULL;
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "the resourceVersion \"%.40s\" is not a positive number", text);
}

/* What is missing or garbled is -1, which no write has sent. */
static int32_t get_number(const lw_object *object, const char *field) {
    const lw_object *value = lw_object_member(lw_object_get(object, "/data"), field);
    int64_t number = 0;
    bool is_number = text_to_int64(lw_object_string(value, "", ""), &number);
    return is_number && number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
}

lw_error *configmap_read(object_state *out, const lw_object *object) {
    *out = (object_state){
        .key = ANY_KEY,
        .content.write = get_number(object, "write"),
        .content.birth = get_number(object, "birth"),
        .content.is_selected = text_equal(lw_object_label(object, "selected"), "true"),
    };
    for (int writer = 0; writer < WRITER_COUNT; writer++)
        out->content.marks[writer] = get_number(object, numbered("mark-", writer).text);
    for (int key = 0; key < KEY_COUNT; key++) {
        if (text_equal(lw_object_name(object), configmap_name(key).text))
            out->key = key;
    }
    return configmap_read_version(&out->version, object);
}
