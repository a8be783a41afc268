/* The pieces of a URL. Short of memory, these set `failed` in the buffer or arena. */
#pragma once

#include "json/json.h"

/* Appends `text` with its %XX escapes undone. False if one is malformed. */
bool url_decode(buffer *out, bytes text, bool plus_is_space);

/* Appends `text` so that it is one path segment or one query value, whatever it holds. */
void url_encode(buffer *out, const char *text);

/* An object of arrays of strings. A pair with a bad escape or a semicolon is skipped, as in Go. */
json *url_parse_query(arena *arena, const char *query);

typedef struct host_port {
    char host[256]; /* without brackets; may be empty */
    int port;
} host_port;

enum {
    URL_PORT_REQUIRED = -1,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
    HIGHEST_PORT = 65535,
};

/* Splits HOST:PORT or [IPV6]:PORT. If the port is left out, it is `default_port`. */
lw_error *url_split_address(host_port *out, const char *address, int default_port);

/* The value of a hexadecimal digit, or -1. */
int url_hex_digit(char character);
