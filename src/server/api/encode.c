#include "api/encode.h"

#include "api/table.h"
#include "registry/rules.h"
#include "schema/protobuf.h"
#include "yaml/yaml.h"

void encode_tree(buffer *out, const representation *as, const json *value) {
    if (as->encoding == ENCODING_PROTOBUF)
        lw_error_free(protobuf_encode(out, value)); /* negotiation has ruled out other kinds */
    else if (as->encoding == ENCODING_YAML)
        yaml_write(out, value);
    else if (as->is_pretty)
        json_write_indented(out, value);
    else
        json_write(out, value);
}

const char *encode_view_version(const representation *as) {
    return as->is_beta ? "meta.k8s.io/v1beta1" : "meta.k8s.io/v1";
}

json *encode_view(const representation *as, const resource *source, json *object,
                  bool with_columns) {
    if (as->view == VIEW_METADATA)
        return json_build(object->arena,
                          "{kind: 'PartialObjectMetadata', apiVersion: %s, metadata: %j}",
                          encode_view_version(as), json_get(object, "metadata"));
    if (as->view != VIEW_TABLE)
        return as->view == VIEW_OBJECT ? object : NULL;

    const kind_rules *rules = table_rules(source, object);
    return json_build(object->arena,
                      "{kind: 'Table', apiVersion: %s, metadata: {resourceVersion: %j}, "
                      "columnDefinitions: %j, rows: [%j]}",
                      encode_view_version(as), json_at(object, "metadata.resourceVersion"),
                      with_columns ? table_columns(object->arena, rules)
                                   : json_new_null(object->arena),
                      table_row(as, source, object));
}

bool encode_is_direct(const representation *as, const resource *source) {
    return as->encoding == ENCODING_JSON && as->view == VIEW_OBJECT && !as->is_pretty &&
           !source->rules->from_stored;
}

static bool uses_rendition(const representation *as, const resource *source) {
    return as->encoding == ENCODING_PROTOBUF && as->view == VIEW_OBJECT && !source->stored_as &&
           !source->rules->from_stored;
}

const rendition *encode_rendition(const representation *as, const resource *source,
                                  const record *stored) {
    return uses_rendition(as, source) ? record_rendition(stored, source->api->schema) : NULL;
}

bool encode_is_cheap(const representation *as, const resource *source) {
    return encode_is_direct(as, source) || uses_rendition(as, source);
}

static void write_enveloped(buffer *out, const api_resource *api, const rendition *message) {
    protobuf_write_object_start(out, api->api_version, api->kind, rendition_length(message));
    rendition_write(out, message);
    protobuf_write_end(out);
}

void encode_record(buffer *out, const representation *as, const resource *source,
                   const record *stored) {
    const rendition *message = encode_rendition(as, source, stored);
    if (message) {
        write_enveloped(out, source->api, message);
        return;
    }
    if (!encode_is_direct(as, source) || !resource_reads_as_stored(source, stored)) {
        arena scratch = {0};
        encode_tree(out, as,
                    encode_view(as, source, resource_read(source, &scratch, stored), false));
        arena_free(&scratch);
        return;
    }

    /* Neither name can need escaping, and the text has at least its metadata. */
    bytes text = record_json(stored);
    buffer_append_text(out, "{\"kind\":\"");
    buffer_append_text(out, source->api->kind);
    buffer_append_text(out, "\",\"apiVersion\":\"");
    buffer_append_text(out, source->api->api_version);
    buffer_append_text(out, "\",");
    buffer_append(out, text.data + 1, text.length - 1);
}
