#include "cache/record_text.h"

#define METADATA_START "\"metadata\":{"

/* From a value. It has been parsed, so every string and bracket in it is known to end. */

static const char *closing_quote(const char *at) {
    for (at++; *at != '"'; at++) {
        if (*at == '\\')
            at++;
    }
    return at;
}

/* The comma or brace after the member that starts at `at`. */
static const char *end_of_member(const char *at) {
    for (size_t depth = 0;; at++) {
        if (*at == '"')
            at = closing_quote(at);
        else if (depth == 0 && (*at == ',' || *at == '}'))
            return at;
        else if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']')
            depth--;
    }
}

static bool starts_with(const char *at, const char *end, const char *start) {
    return (size_t)(end - at) >= strlen(start) && memcmp(at, start, strlen(start)) == 0;
}

/* Copies the members before metadata, and returns where that begins. NULL if it is not found, or
 * if kind or apiVersion is still to come. */
static const char *copy_up_to_metadata(buffer *out, bytes value, const json *object) {
    const char *end = value.data + value.length;
    const char *at = value.data + 1;
    int to_drop = (json_get(object, "apiVersion") != NULL) + (json_get(object, "kind") != NULL);
    buffer_append_char(out, '{');
    while (!starts_with(at, end, METADATA_START)) {
        const char *separator = end_of_member(at);
        if (*separator != ',')
            return NULL;
        if (starts_with(at, end, "\"apiVersion\":") || starts_with(at, end, "\"kind\":"))
            to_drop--;
        else
            buffer_append(out, at, (size_t)(separator + 1 - at));
        at = separator + 1;
    }
    return to_drop == 0 ? at : NULL;
}

bool record_text_splice(buffer *out, size_t *version, bytes value, const json *object,
                        int64_t revision) {
    const char *end = value.data + value.length;
    const json *metadata = json_get(object, "metadata");
    if (value.data[0] != '{' || end[-1] != '}' || memchr(value.data, '\n', value.length) ||
        json_get(metadata, "resourceVersion"))
        return false;
    const char *start = copy_up_to_metadata(out, value, object);
    if (!start)
        return false;

    const char *at = start + strlen(METADATA_START);
    size_t earlier = 0; /* members that sort before the version */
    JSON_EACH_MEMBER(member, metadata) {
        if (strcmp(member->key, "resourceVersion") < 0)
            at = end_of_member(earlier++ > 0 ? at + 1 : at);
    }
    buffer_append(out, start, (size_t)(at - start));
    buffer_append_text(out, earlier > 0 ? ",\"resourceVersion\":\"" : "\"resourceVersion\":\"");
    *version = out->length;
    buffer_append_integer(out, revision);
    buffer_append_text(out, earlier == 0 && json_count(metadata) > 0 ? "\"," : "\"");
    buffer_append(out, at, (size_t)(end - at));
    return true;
}

/* From a tree. Every member is followed by a comma, and closing an object takes the last back. */

static void append_to_both(buffer *out, buffer *value, const char *text) {
    buffer_append_text(out, text);
    buffer_append_text(value, text);
}

static void close_object(buffer *out) {
    out->length -= out->data[out->length - 1] == ',';
    buffer_append_char(out, '}');
}

/* Returns what it wrote. */
static bytes write_member(buffer *value, const json_member *member) {
    size_t start = value->length;
    json_write_text(value, member->key);
    buffer_append_char(value, ':');
    json_write(value, member->value);
    buffer_append_char(value, ',');
    return (bytes){value->data + start, value->length - start};
}

static void write_to_both(buffer *out, buffer *value, const json_member *member) {
    bytes written = write_member(value, member);
    buffer_append(out, written.data, written.length);
}

static void write_metadata(buffer *out, size_t *version, buffer *value, const json *metadata) {
    size_t next = 0;
    append_to_both(out, value, METADATA_START);
    while (next < metadata->length && strcmp(metadata->members[next].key, "resourceVersion") < 0)
        write_to_both(out, value, &metadata->members[next++]);
    buffer_append_text(out, "\"resourceVersion\":\"");
    *version = out->length;
    buffer_append_text(out, "0\",");
    while (next < metadata->length)
        write_to_both(out, value, &metadata->members[next++]);
    close_object(out);
    close_object(value);
    append_to_both(out, value, ",");
}

void record_text_write(buffer *out, size_t *version, buffer *value, const json *object) {
    append_to_both(out, value, "{");
    JSON_EACH_MEMBER(member, object) {
        if (text_equal(member->key, "metadata"))
            write_metadata(out, version, value, member->value);
        else if (text_equal(member->key, "apiVersion") || text_equal(member->key, "kind"))
            write_member(value, member);
        else
            write_to_both(out, value, member);
    }
    close_object(out);
    close_object(value);
}
