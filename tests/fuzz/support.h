/* What the fuzz targets share. */
#pragma once

#include "errors.h"
#include "schema/schema.h"

/* libFuzzer's interface. A target defines the first, and may define the second. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* What a target defines instead of the first. `scratch` is freed after each input. */
void fuzz(arena *scratch, bytes input);

/* A broken property ends the process, and libFuzzer saves the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition, "", ""))
#define REQUIRE_OK(err) require_ok(__FILE__, __LINE__, err)
#define REQUIRE_SAME_TEXT(a, b) require_same_text(__FILE__, __LINE__, a, b)
#define REQUIRE_SAME_JSON(scratch, a, b)                                                           \
    REQUIRE_SAME_TEXT(json_to_text(scratch, a), json_to_text(scratch, b))

_Noreturn void fail(const char *file, int line, const char *what, const char *a, const char *b);
void require_ok(const char *file, int line, lw_error *err);
void require_same_text(const char *file, int line, const char *a, const char *b);

/* Takes `err`. A refusal must say something. */
bool succeeded(lw_error *err);

/* NULL if it is not JSON. */
json *parsed(arena *scratch, bytes text);

/* The tree is well-formed: its members are in order, and its text reads back as itself. */
void require_sound(arena *scratch, const json *value);

/* The built-in type that `object` names, to which it has been normalised; or NULL. */
const schema *normalized(json *object);

/* Frees the buffer, and returns its content. */
bytes keep(arena *scratch, buffer *content);

uint64_t next_random(uint64_t *state, uint64_t bound);

/* Input that arrives in pieces of 1 to `most` bytes. Each is a block of its own that lasts until
 * the next, so that a read beyond it, or a pointer kept into it, shows. */
typedef struct pieces {
    bytes rest;
    size_t most;
    uint64_t random;
    char *block;
} pieces;

pieces pieces_of(bytes input, size_t most);
/* Empty at the end. */
bytes pieces_next(pieces *self);
void pieces_free(pieces *self);

/* mutate.c: for LLVMFuzzerCustomMutator(). Few changes to the bytes of JSON leave it JSON, so this
 * mostly moves parts of the tree about. Now and then it has `encode`, unless that is NULL, write
 * the tree in another form, which lets seeds for a binary format be legible. */
typedef void tree_encoder(buffer *out, json *tree);
size_t mutate_tree(uint8_t *data, size_t size, size_t room, uint64_t seed, tree_encoder *encode);
