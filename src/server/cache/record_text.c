#include "cache/record_text.h"

#define METADATA_START "\"metadata\":{"

/* Every member is followed by a comma, and closing an object takes the last back. */
static void close_object(buffer *out) {
    out->length -= out->data[out->length - 1] == ',';
    buffer_append_char(out, '}');
}

/* From a value. */

static bool is_named(bytes key, const char *name) {
    return bytes_equal(key, bytes_of(name));
}

static void copy_member(buffer *out, const json_place *member) {
    bytes text = json_place_text(member);
    buffer_append(out, text.data, text.length);
    buffer_append_char(out, ',');
}

static void write_version(buffer *out, size_t *version, int64_t revision) {
    buffer_append_text(out, "\"resourceVersion\":\"");
    *version = out->length;
    buffer_append_integer(out, revision);
    buffer_append_text(out, "\",");
}

static void splice_metadata(buffer *out, size_t *version, const buffer *places, int64_t revision) {
    buffer_append_text(out, METADATA_START);
    JSON_EACH_PLACE(member, places) {
        if (!is_named(member->parent, "metadata"))
            continue;
        if (*version == 0 && strncmp(member->key.data, "resourceVersion", member->key.length) > 0)
            write_version(out, version, revision);
        if (!is_named(member->key, "resourceVersion"))
            copy_member(out, member);
    }
    if (*version == 0)
        write_version(out, version, revision);
    close_object(out);
    buffer_append_char(out, ',');
}

bool record_text_splice(buffer *out, size_t *version, const buffer *places, int64_t revision) {
    *version = 0;
    buffer_append_char(out, '{');
    JSON_EACH_PLACE(member, places) {
        if (member->parent.data || is_named(member->key, "apiVersion") ||
            is_named(member->key, "kind"))
            continue;
        if (is_named(member->key, "metadata") && *member->value.data == '{')
            splice_metadata(out, version, places, revision);
        else
            copy_member(out, member);
    }
    close_object(out);
    return *version > 0;
}

/* From a tree. */

static void append_to_both(buffer *out, buffer *value, const char *text) {
    buffer_append_text(out, text);
    buffer_append_text(value, text);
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
    write_version(out, version, 0);
    next += json_get(metadata, "resourceVersion") != NULL;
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
