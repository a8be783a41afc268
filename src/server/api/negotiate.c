#include "api/negotiate.h"

#include "api/request.h"
#include "schema/protobuf.h"

#include <stdlib.h>

enum {
    MOST_MEDIA_TYPES = 32
};

static const char *const media_types[] = {
    [ENCODING_JSON] = MEDIA_JSON,
    [ENCODING_YAML] = MEDIA_YAML,
    [ENCODING_PROTOBUF] = PROTOBUF_MEDIA_TYPE,
};

const char *encoding_media_type(encoding self) {
    return media_types[self];
}

bool encoding_of_media_type(encoding *out, const char *media_type) {
    for (size_t i = 0; i < COUNT_OF(media_types); i++) {
        if (text_equal(media_types[i], media_type)) {
            *out = (encoding)i;
            return true;
        }
    }
    return false;
}

static char *trim(char *text) {
    text += strspn(text, " \t\"");
    for (size_t length = strlen(text); length > 0 && strchr(" \t\"", text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

static json *parse_media_type(arena *arena, char *text) {
    char *type = trim(strsep(&text, ";"));
    text_lower(type);
    json *entry = json_new_object(arena);
    for (size_t count = 0; text && count < MOST_MEDIA_TYPES; count++) {
        char *value = strsep(&text, ";");
        const char *name = trim(strsep(&value, "="));
        json_set_text(entry, name, value ? trim(value) : NULL);
    }
    json_set_text(entry, "", type);
    return entry;
}

/* By quality, and then a named type before a wildcard. */
static double rank(const json *entry) {
    const json *quality = json_get(entry, "q");
    double penalty = strchr(json_text(json_get(entry, "")), '*') ? 1e-6 : 0;
    return (quality ? strtod(quality->text, NULL) : 1) - penalty;
}

json *media_types_parse(arena *arena, const char *header) {
    json *entries = json_new_array(arena);
    for (char *rest = arena_string(arena, header); rest && entries->length < MOST_MEDIA_TYPES;) {
        json *entry = parse_media_type(arena, strsep(&rest, ","));
        size_t place = entries->length;
        while (place > 0 && rank(entries->items[place - 1]) < rank(entry))
            place--;
        json_insert(entries, place, entry);
    }
    return entries;
}

static bool choose_view(representation *out, const json *entry, bool is_list) {
    const char *kind = json_text_at(entry, "as");
    const char *version = json_text_at(entry, "v");
    if (!*kind && !*version && !json_has(entry, "g"))
        return true;
    if (!text_equal(json_text_at(entry, "g"), "meta.k8s.io") ||
        !text_is_one_of(version, TEXT_LIST("v1", "v1beta1")))
        return false;

    out->is_beta = text_equal(version, "v1beta1");
    out->view = text_equal(kind, "Table") ? VIEW_TABLE : VIEW_METADATA;
    if (out->view == VIEW_TABLE)
        return out->encoding != ENCODING_PROTOBUF;
    return text_equal(kind, is_list ? "PartialObjectMetadataList" : "PartialObjectMetadata");
}

static bool choose(representation *out, const request *self, const json *entry) {
    const char *type = json_text(json_get(entry, ""));
    const char *verb = self->access.verb;

    *out = (representation){0};
    if (!text_is_one_of(type, TEXT_LIST("", "*/*")) &&
        !encoding_of_media_type(&out->encoding, type))
        return false;
    if (!choose_view(out, entry, text_is_one_of(verb, TEXT_LIST("list", "deletecollection"))))
        return false;

    /* Some clients ask for it with the metadata of a custom resource, which has a protobuf form. */
    bool is_custom = self->resource && resource_is_custom(self->resource);
    if (out->encoding == ENCODING_PROTOBUF && is_custom && out->view != VIEW_METADATA)
        return false;
    out->is_pretty = text_equal(json_text_at(entry, "pretty"), "1");
    return true;
}

/* Asked for, or read by a person. */
static bool wants_pretty(const request *self) {
    const char *asked = request_parameter(self, "pretty");
    const char *agent = request_header(self, "user-agent");
    if (!text_is_empty(asked))
        return text_is_one_of(asked, TEXT_LIST("1", "t", "T", "true", "True", "TRUE"));
    return text_starts_with(agent, "curl") || text_starts_with(agent, "Wget") ||
           text_starts_with(agent, "Mozilla");
}

static lw_error *choose_row_view(representation *out, const char *asked) {
    out->row_view = text_equal(asked, "Object") ? VIEW_OBJECT
                    : text_equal(asked, "None") ? VIEW_NONE
                                                : VIEW_METADATA;
    if (!text_is_one_of(asked, TEXT_LIST("", "Object", "Metadata", "None")))
        return status_bad_request("includeObject must be Metadata, Object or None, not \"%s\"",
                                  asked);
    return NULL;
}

lw_error *negotiate(request *self) {
    JSON_EACH_ITEM(entry, media_types_parse(self->arena, request_header(self, "accept"))) {
        representation chosen;
        if (!choose(&chosen, self, entry))
            continue;
        chosen.is_pretty =
            (chosen.is_pretty || wants_pretty(self)) && !text_equal(self->access.verb, "watch");
        self->representation = chosen;
        if (chosen.view == VIEW_TABLE)
            return choose_row_view(&self->representation, request_parameter(self, "includeObject"));
        return NULL;
    }

    /* The router refuses a type that nothing is written in, and the handler the rest. */
    const char *message = "none of the media types in the Accept header is available here";
    JSON_EACH_ITEM(entry, media_types_parse(self->arena, request_header(self, "accept"))) {
        encoding known;
        if (encoding_of_media_type(&known, json_text(json_get(entry, ""))))
            return error_with_code(HTTP_NOT_ACCEPTABLE, "NotAcceptable", "%s", message);
    }
    return status_unrouted(HTTP_NOT_ACCEPTABLE, "NotAcceptable", message);
}
