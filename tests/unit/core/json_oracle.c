#include "json_oracle.h"

#include <jansson.h>

enum {
    FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL
};

bool oracle_accepts(const char *text, size_t length) {
    json_t *value = json_loadb(text, length, FLAGS, NULL);
    json_decref(value);
    return value != NULL;
}

bool oracle_finds_equal(const char *a, const char *b) {
    json_t *first = json_loads(a, FLAGS, NULL);
    json_t *second = json_loads(b, FLAGS, NULL);
    bool equal = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return equal;
}
