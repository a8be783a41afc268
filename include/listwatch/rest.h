/* Requests to any path of the server. */
#ifndef LISTWATCH_REST_H
#define LISTWATCH_REST_H

#include <listwatch/client.h>
#include <listwatch/object.h>

LW_BEGIN_DECLS

/* An answer whose body is still arriving. One thread at a time may use it. */
typedef struct lw_response lw_response;

typedef struct lw_rest_options {
    size_t size;
    const char *const *query;   /* name, value, name, value, NULL; escaped for you */
    const char *const *headers; /* likewise */
    const char *accept;         /* by default application/json, or else anything */
    const char *content_type;   /* by default application/json */
    const void *body;           /* never copied whole, so a mapped file of any size will do */
    size_t body_length;
} lw_rest_options;

/* Returns once the headers have come. `path` begins with a slash, is already escaped, and may have
 * a query. A status other than 2xx is an error. `*out` is for lw_response_free(); pass NULL
 * if the answer is of no interest. */
LW_API lw_error *lw_rest(lw_response **out, lw_context *ctx, lw_client *client, const char *method,
                         const char *path, const lw_rest_options *options);

LW_API int lw_response_code(const lw_response *response);

/* The first header of that name, in any case, or NULL. */
LW_API const char *lw_response_header(const lw_response *response, const char *name);

/* Waits for the next piece of the body, which is borrowed until the next call. At the end `length`
 * is 0. The server is held back while nobody reads. If `ctx` ends first, nothing is lost. */
LW_API lw_error *lw_response_read(const char **data, size_t *length, lw_context *ctx,
                                  lw_response *response);

/* Waits for the rest of the body and decodes it, for lw_object_unref(). */
LW_API lw_error *lw_response_object(lw_object **out, lw_context *ctx, lw_response *response);

/* Abandons what has not been read. */
LW_API void lw_response_free(lw_response *response);

/* The error as a Status, with the details that the server gave, for lw_object_unref(). One that
 * arose in this process becomes an InternalError. */
LW_API lw_error *lw_error_status(lw_object **out, const lw_error *err);

LW_END_DECLS

#endif
