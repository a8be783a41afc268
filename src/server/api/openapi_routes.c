/* The cache's mutex is a leaf, and is not held while a document is made. Two requests may thus make
 * the same one, and the first to finish leaves it in the cache. */
#include "api/openapi_routes.h"

#include "alloc.h"
#include "api/negotiate.h"
#include "errors.h"
#include "hash_map.h"
#include "loop/task.h"
#include "openapi/openapi.h"

#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>

#define GNOSTIC_MEDIA_TYPE "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"
#define OLD_GNOSTIC_MEDIA_TYPE "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"

/* A document is named by its path, except this one. */
#define V2_AS_PROTOBUF "v2 as protobuf"

typedef struct digest {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} digest;

typedef struct document {
    char *name;
    buffer body;
    digest hash;
} document;

struct openapi_cache {
    pthread_mutex_t mutex;
    uint64_t generation;
    hash_map documents;
};

static bool fetch(digest *hash, buffer *body, openapi_cache *cache, const char *name,
                  served_resources served);

openapi_cache *openapi_cache_new(void) {
    openapi_cache *self = ALLOC(openapi_cache);
    pthread_mutex_init(&self->mutex, NULL);
    return self;
}

static void forget_documents(openapi_cache *self) {
    HASH_MAP_EACH(entry, &self->documents) {
        document *known = entry->value;
        buffer_free(&known->body);
        alloc_free(known->name);
        alloc_free(known);
    }
    hash_map_free(&self->documents);
}

void openapi_cache_free(openapi_cache *self) {
    if (!self)
        return;
    forget_documents(self);
    pthread_mutex_destroy(&self->mutex);
    alloc_free(self);
}

static bool recall(digest *hash, buffer *body, openapi_cache *self, const char *name,
                   uint64_t generation) {
    pthread_mutex_lock(&self->mutex);
    const document *known =
        generation == self->generation ? hash_map_get(&self->documents, name) : NULL;
    if (known)
        *hash = known->hash;
    if (known && body)
        buffer_append(body, known->body.data, known->body.length);
    pthread_mutex_unlock(&self->mutex);
    return known != NULL;
}

/* Takes the content of `body`. */
static void remember(openapi_cache *self, const char *name, uint64_t generation, digest hash,
                     buffer *body) {
    pthread_mutex_lock(&self->mutex);
    if (generation > self->generation) {
        forget_documents(self);
        self->generation = generation;
    }
    if (generation == self->generation && !hash_map_get(&self->documents, name)) {
        document *made = ALLOC(document);
        *made = (document){alloc_string(name), *body, hash};
        *body = (buffer){0};
        hash_map_put(&self->documents, made->name, made);
    }
    pthread_mutex_unlock(&self->mutex);
    buffer_free(body);
}

static digest digest_of(bytes data) {
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)data.data, data.length, sum);
    digest hash;
    for (size_t i = 0; i < sizeof sum; i++)
        snprintf(&hash.text[2 * i], sizeof "FF", "%02X", sum[i]);
    return hash;
}

/* v3/apis/apps/v1 */
static const char *v3_name(arena *arena, const api_resource *resource) {
    return arena_printf(arena, "v3/%s/%s", *resource->group ? "apis" : "api",
                        resource->api_version);
}

static json *make_index(arena *arena, openapi_cache *cache, served_resources served) {
    json *paths = json_new_object(arena);
    for (size_t i = 0; i < served.count; i++) {
        const char *name = v3_name(arena, served.items[i]);
        const char *key = name + strlen("v3/");
        digest hash;
        if (json_get(paths, key) || !fetch(&hash, NULL, cache, name, served))
            continue;
        json_set(paths, key,
                 json_build(arena, "{serverRelativeURL: %s}",
                            arena_printf(arena, "/openapi/%s?hash=%s", name, hash.text)));
        task_yield();
    }
    return json_build(arena, "{paths: %j}", paths);
}

static json *make(arena *arena, openapi_cache *cache, const char *name, served_resources served) {
    if (text_equal(name, "v2") || text_equal(name, V2_AS_PROTOBUF))
        return openapi_document(arena, OPENAPI_V2, served.items, served.count);
    if (text_equal(name, "v3"))
        return make_index(arena, cache, served);

    const api_resource **chosen =
        (const api_resource **)arena_zeroed(arena, served.count, sizeof(api_resource *));
    size_t count = 0;
    for (size_t i = 0; i < served.count; i++) {
        if (text_equal(v3_name(arena, served.items[i]), name))
            chosen[count++] = served.items[i];
    }
    return count > 0 ? openapi_document(arena, OPENAPI_V3, chosen, count) : NULL;
}

/* False if there is no such document. `body` may be NULL. */
static bool fetch(digest *hash, buffer *body, openapi_cache *cache, const char *name,
                  served_resources served) {
    if (recall(hash, body, cache, name, served.generation))
        return true;
    arena scratch = {0};
    const json *tree = make(&scratch, cache, name, served);
    if (tree) {
        buffer made = {0};
        if (text_equal(name, V2_AS_PROTOBUF))
            openapi_write_protobuf(&made, tree);
        else
            json_write(&made, tree);
        *hash = digest_of(buffer_bytes(&made));
        if (body)
            buffer_append(body, made.data, made.length);
        remember(cache, name, served.generation, *hash, &made);
    }
    arena_free(&scratch);
    return tree != NULL;
}

/* The most wanted type in `accept` that is on offer, or NULL. */
static const char *choose_media_type(arena *arena, const char *accept, bool offers_protobuf) {
    if (text_is_empty(accept))
        return MEDIA_JSON;
    JSON_EACH_ITEM(entry, media_types_parse(arena, accept)) {
        const char *type = json_text(json_get(entry, ""));
        if (text_is_one_of(type, TEXT_LIST(MEDIA_JSON, "application/*", "*/*")))
            return MEDIA_JSON;
        if (offers_protobuf &&
            text_is_one_of(type, TEXT_LIST(GNOSTIC_MEDIA_TYPE, OLD_GNOSTIC_MEDIA_TYPE)))
            return GNOSTIC_MEDIA_TYPE;
    }
    return NULL;
}

static void respond(exchange *exchange, const char *media_type, digest hash, buffer *body) {
    arena *arena = exchange_arena(exchange);
    const char *tag = arena_printf(arena, "\"%s\"", hash.text);
    exchange_add_header(exchange, "etag", tag);
    exchange_add_header(exchange, "vary", "Accept");

    /* What a URL with the right hash names can never change, so kubectl need not ask again. */
    bool is_pinned = strstr(exchange_request(exchange)->query, hash.text) != NULL;
    exchange_add_header(exchange, "cache-control",
                        is_pinned ? "private, immutable, max-age=31536000" : "no-cache, private");

    const char *held = exchange_header(exchange, "if-none-match");
    bool is_held = held && strstr(held, tag);
    if (is_held)
        buffer_free(body);
    exchange_respond(exchange, is_held ? HTTP_NOT_MODIFIED : HTTP_OK, media_type, body);
}

lw_error *openapi_routes_serve(exchange *exchange, openapi_cache *cache, const char *path,
                               served_resources served) {
    bool is_v2 = text_equal(path, "v2");
    const char *media_type =
        choose_media_type(exchange_arena(exchange), exchange_header(exchange, "accept"), is_v2);
    if (!media_type)
        return error_with_code(HTTP_NOT_ACCEPTABLE, "NotAcceptable",
                               "this document is served as %s",
                               is_v2 ? MEDIA_JSON " or " GNOSTIC_MEDIA_TYPE : MEDIA_JSON);

    const char *name = text_equal(media_type, GNOSTIC_MEDIA_TYPE) ? V2_AS_PROTOBUF : path;
    digest hash;
    buffer body = {0};
    if (text_equal(path, V2_AS_PROTOBUF) || !fetch(&hash, &body, cache, name, served))
        return error_with_code(HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND,
                               "there is no such OpenAPI document");
    respond(exchange, media_type, hash, &body);
    return NULL;
}
