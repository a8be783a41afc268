#include "support.h"

#include "alloc.h"
#include "schema/builtin.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena scratch = {0};
    fuzz(&scratch, (bytes){(const char *)data, size});
    arena_free(&scratch);
    return 0;
}

void fail(const char *file, int line, const char *what, const char *a, const char *b) {
    fprintf(stderr, "%s:%d: broken property: %s\n%s\n%s\n", file, line, what, a, b);
    abort();
}

void require_ok(const char *file, int line, lw_error *err) {
    if (err)
        fail(file, line, "no error", lw_error_message(err), "");
}

void require_same_text(const char *file, int line, const char *a, const char *b) {
    if (!text_equal(a, b))
        fail(file, line, "these are the same", a, b);
}

bool succeeded(lw_error *err) {
    bool is_success = err == NULL;
    REQUIRE(is_success || !text_is_empty(lw_error_message(err)));
    lw_error_free(err);
    return is_success;
}

json *parsed(arena *scratch, bytes text) {
    json *value = NULL;
    return succeeded(json_parse(&value, scratch, text)) ? value : NULL;
}

static void require_order(const json *value) {
    JSON_EACH_ITEM(item, value)
        require_order(item);
    const char *previous = NULL;
    JSON_EACH_MEMBER(member, value) {
        REQUIRE(member->value && (!previous || strcmp(previous, member->key) < 0));
        previous = member->key;
        require_order(member->value);
    }
}

void require_sound(arena *scratch, const json *value) {
    require_order(value);
    json *again = NULL;
    REQUIRE_OK(json_parse(&again, scratch, bytes_of(json_to_text(scratch, value))));
    if (!json_equals(value, again))
        fail(__FILE__, __LINE__, "it reads back as itself", json_to_text(scratch, value),
             json_to_text(scratch, again));
}

const schema *normalized(json *object) {
    const schema *type =
        builtin_schema(json_text_at(object, "apiVersion"), json_text_at(object, "kind"));
    return type && succeeded(schema_normalize(type, object, NULL)) ? type : NULL;
}

bytes keep(arena *scratch, buffer *content) {
    bytes kept = {arena_copy(scratch, buffer_text(content), content->length), content->length};
    buffer_free(content);
    return kept;
}

uint64_t next_random(uint64_t *state, uint64_t bound) {
    *state = (*state * 6364136223846793005U) + 1442695040888963407U;
    return (*state >> 33) % bound;
}

pieces pieces_of(bytes input, size_t most) {
    return (pieces){.rest = input, .most = most, .random = input.length};
}

bytes pieces_next(pieces *self) {
    pieces_free(self);
    size_t length = self->most == SIZE_MAX ? SIZE_MAX : 1 + next_random(&self->random, self->most);
    if (length > self->rest.length)
        length = self->rest.length;
    if (length == 0)
        return bytes_of("");
    self->block = memcpy(alloc_bytes(length), self->rest.data, length);
    self->rest = (bytes){self->rest.data + length, self->rest.length - length};
    return (bytes){self->block, length};
}

void pieces_free(pieces *self) {
    alloc_free(self->block);
    self->block = NULL;
}
