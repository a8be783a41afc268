/* Lock order: the factory's mutex, then an informer's. */
#include "alloc.h"
#include "errors.h"
#include "informer/informer.h"

typedef struct shared_informer {
    struct shared_informer *next;
    lw_informer *informer;
} shared_informer;

struct lw_informer_factory {
    lw_client *client;
    arena arena;
    lw_informer_options defaults;
    pthread_mutex_t mutex;
    shared_informer *shared;
};

lw_error *lw_informer_factory_new(lw_informer_factory **out, lw_client *client,
                                  const lw_informer_options *defaults) {
    lw_informer_factory *self = *out = ALLOC(lw_informer_factory);
    if (!self)
        return error_out_of_memory();
    self->client = client_ref(client);
    pthread_mutex_init(&self->mutex, NULL);
    lw_error *err = informer_copy_options(&self->defaults, &self->arena, defaults);
    if (err) {
        lw_informer_factory_free(self);
        *out = NULL;
    }
    return err;
}

static bool will_do(const lw_informer *informer, const resource_info *resource,
                    const lw_informer_options *wanted) {
    const lw_informer_options *has = &informer->options;
    return informer->source->resource == resource &&
           (!resource->is_namespaced || text_equal(has->namespace_name, wanted->namespace_name)) &&
           text_equal(has->label_selector, wanted->label_selector) &&
           text_equal(has->field_selector, wanted->field_selector) &&
           has->metadata_only == wanted->metadata_only &&
           has->uses_paged_list == wanted->uses_paged_list && has->transform == wanted->transform &&
           has->on_error == wanted->on_error && has->argument == wanted->argument;
}

static lw_error *find_or_start(lw_informer **out, lw_informer_factory *self,
                               const resource_info *resource, const lw_informer_options *options) {
    for (const shared_informer *each = self->shared; each; each = each->next) {
        if (will_do(each->informer, resource, options)) {
            *out = lw_informer_ref(each->informer);
            return NULL;
        }
    }

    shared_informer *added = ALLOC(shared_informer);
    source *server = NULL;
    lw_error *err = added ? source_new(&server, self->client, resource) : error_out_of_memory();
    if (!err)
        err = informer_new(out, server, options);
    if (!added || err) {
        alloc_free(added);
        return err;
    }
    *added = (shared_informer){self->shared, lw_informer_ref(*out)};
    self->shared = added;
    return NULL;
}

lw_error *lw_informer_factory_get(lw_informer **out, lw_context *ctx, lw_informer_factory *factory,
                                  const char *resource, const lw_informer_options *options) {
    *out = NULL;
    arena scratch = {0};
    lw_informer_options wanted;
    const resource_info *resolved = NULL;
    lw_error *err =
        informer_copy_options(&wanted, &scratch, options ? options : &factory->defaults);
    if (!err)
        err = discovery_resolve(&resolved, ctx, factory->client, resource);
    if (!err) {
        pthread_mutex_lock(&factory->mutex);
        err = find_or_start(out, factory, resolved, &wanted);
        pthread_mutex_unlock(&factory->mutex);
    }
    arena_free(&scratch);
    return err;
}

void lw_informer_factory_free(lw_informer_factory *factory) {
    if (!factory)
        return;
    while (factory->shared) {
        shared_informer *first = factory->shared;
        factory->shared = first->next;
        lw_informer_unref(first->informer);
        alloc_free(first);
    }
    lw_client_free(factory->client);
    pthread_mutex_destroy(&factory->mutex);
    arena_free(&factory->arena);
    alloc_free(factory);
}
