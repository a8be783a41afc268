#include "net/url.h"

int url_hex_digit(char character) {
    if (character >= '0' && character <= '9')
        return character - '0';
    if (character >= 'a' && character <= 'f')
        return character - 'a' + 10;
    if (character >= 'A' && character <= 'F')
        return character - 'A' + 10;
    return -1;
}

bool url_decode(buffer *out, bytes text, bool plus_is_space) {
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        if (character == '%') {
            int high = i + 2 < text.length ? url_hex_digit(text.data[i + 1]) : -1;
            int low = high >= 0 ? url_hex_digit(text.data[i + 2]) : -1;
            if (low < 0)
                return false;
            character = (char)(high * 16 + low);
            i += 2;
        } else if (character == '+' && plus_is_space) {
            character = ' ';
        }
        buffer_append_char(out, character);
    }
    return true;
}

static bool is_unreserved(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || strchr("-._~", character);
}

void url_encode(buffer *out, const char *text) {
    bool is_dot_segment = text_is_one_of(text, TEXT_LIST(".", ".."));
    for (const char *at = text; at && *at; at++) {
        if (is_unreserved(*at) && !is_dot_segment)
            buffer_append_char(out, *at);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*at);
    }
}

static json *decode_to_json(arena *arena, buffer *scratch, const char *start, const char *end) {
    scratch->length = 0;
    if (!url_decode(scratch, (bytes){start, (size_t)(end - start)}, true))
        return NULL;
    return json_new_text_from_bytes(arena, (bytes){buffer_text(scratch), scratch->length});
}

/* Names and values, alternating. */
static json *decode_pairs(arena *arena, const char *query) {
    json *pairs = json_new_array(arena);
    buffer scratch = {0};
    while (!text_is_empty(query)) {
        const char *start = query;
        size_t length = strcspn(start, "&");
        const char *end = start + length;
        query = *end ? end + 1 : end;
        if (length == 0 || memchr(start, ';', length))
            continue;

        const char *equals = memchr(start, '=', length);
        json *name = decode_to_json(arena, &scratch, start, equals ? equals : end);
        json *value = decode_to_json(arena, &scratch, equals ? equals + 1 : end, end);
        if (name && value) {
            json_append(pairs, name);
            json_append(pairs, value);
        }
    }
    arena->failed |= scratch.failed;
    buffer_free(&scratch);
    return pairs;
}

/* The names are sorted once, because inserting each in its place would take quadratic time. */
json *url_parse_query(arena *arena, const char *query) {
    json *parameters = json_new_object(arena);
    const json *pairs = decode_pairs(arena, query);
    for (size_t i = 0; i < json_count(pairs); i += 2)
        json_append_member(parameters, json_text(json_item(pairs, i)), json_new_array(arena));
    json_sort_members(parameters);
    for (size_t i = 0; i < json_count(pairs); i += 2)
        json_append(json_get(parameters, json_text(json_item(pairs, i))), json_item(pairs, i + 1));
    return parameters;
}

static lw_error *bad_address(const char *address, const char *cause) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "\"%s\" is not HOST:PORT: %s", address, cause);
}

lw_error *url_split_address(host_port *out, const char *address, int default_port) {
    bool is_bracketed = *address == '[';
    const char *host = is_bracketed ? address + 1 : address;
    size_t length = strcspn(host, is_bracketed ? "]" : ":");
    const char *rest = host + length;
    if (is_bracketed && *rest++ != ']')
        return bad_address(address, "its bracket is not closed");
    if (!is_bracketed && *rest && strchr(rest + 1, ':'))
        return bad_address(address, "it has too many colons (an IPv6 address goes in brackets)");
    if (length >= sizeof out->host)
        return bad_address(address, "the host is too long");
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)host[i] <= ' ' || strchr("[]/?#@\\\x7f", host[i]))
            return bad_address(address, "the host has a character that no host has");
    }

    int64_t port = default_port;
    if (!*rest && default_port == URL_PORT_REQUIRED)
        return bad_address(address, "the port is missing");
    if (*rest &&
        (*rest != ':' || rest[1] < '0' || !text_to_int64(rest + 1, &port) || port > HIGHEST_PORT))
        return bad_address(address, "the port must be a number from 0 to 65535");

    *out = (host_port){.port = (int)port};
    memcpy(out->host, host, length);
    return NULL;
}
