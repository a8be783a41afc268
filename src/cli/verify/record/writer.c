/* All writers wake at the same moments, and half of the time go for the same key, so that they
 * collide however low the rate. Each stays with one server for a while: one that hangs holds up
 * only its own writers, and falls behind the others. */
#include "internal.h"

#include "clock.h"
#include "errors.h"

#define TIME_WITH_A_SERVER_US (8 * MICROSECONDS_PER_SECOND)

static lw_error *read_answer(object_state *out, const lw_object *answer, int key) {
    lw_error *err = configmap_read(out, answer);
    if (!err && out->key != key)
        err = lw_error_new(LW_ERROR_BAD_INPUT, "the answer about " KEY_PREFIX "%d is of another",
                           key);
    return err;
}

static const char *key_text(buffer *out, const actor *self, int key) {
    buffer_printf(out, "%s/%s", self->recording->plan->namespace_name, configmap_name(key).text);
    return buffer_text(out);
}

/* `out->version` is 0 if there is no such object. */
static lw_error *get(object_state *out, actor *self, int server, int key) {
    buffer name = {0};
    lw_object *answer = NULL;
    lw_context *ctx = actor_request_context(self);
    observed_get seen = {.call = {server, actor_now(self), 0}, .state.key = key};
    lw_error *err = lw_get(&answer, ctx, actor_client(self, server), CONFIGMAPS,
                           key_text(&name, self, key), NULL);
    seen.call.ended = actor_now(self);
    seen.is_found = !err;
    err = err ? lw_error_ignore(err, LW_ERROR_NOT_FOUND) : read_answer(&seen.state, answer, key);
    if (!err) {
        *out = seen.state;
        pthread_mutex_lock(&self->recording->lock);
        ARRAY_ADD(self->recording->observed->gets, seen);
        pthread_mutex_unlock(&self->recording->lock);
    }
    lw_context_free(ctx);
    lw_object_unref(answer);
    buffer_free(&name);
    return err;
}

static lw_error *send_write(lw_object **answer, actor *self, const observed_write *write,
                            int32_t number) {
    buffer name = {0};
    const char *key = key_text(&name, self, write->key);
    lw_client *client = actor_client(self, write->call.server);
    lw_object *body = configmap_body(self->recording->plan->namespace_name, write, number);
    lw_context *ctx = actor_request_context(self);
    short_text base = configmap_version_text(write->base);
    const lw_delete_options if_unchanged = {.size = sizeof if_unchanged,
                                            .resource_version = base.text};
    lw_error *err = NULL;
    if (write->verb == VERB_CREATE)
        err = lw_create(answer, ctx, client, CONFIGMAPS, body, NULL);
    else if (write->verb == VERB_UPDATE)
        err = lw_update(answer, ctx, client, CONFIGMAPS, body, NULL);
    else if (write->verb == VERB_PATCH)
        err = lw_patch(answer, ctx, client, CONFIGMAPS, key, LW_PATCH_MERGE, body, NULL);
    else
        err = lw_delete(NULL, ctx, client, CONFIGMAPS, key, &if_unchanged);
    lw_context_free(ctx);
    lw_object_unref(body);
    buffer_free(&name);
    return err;
}

/* A write has its number before it is sent, since the object is to hold it. */
static int32_t take_number(recording *recording, observed_write *write) {
    pthread_mutex_lock(&recording->lock);
    ARRAY_ADD(recording->observed->writes, *write);
    int32_t number = (int32_t)recording->observed->writes.count;
    pthread_mutex_unlock(&recording->lock);
    write->sent.write = number;
    write->sent.marks[write->writer] = number;
    if (write->verb == VERB_CREATE)
        write->sent.birth = number;
    return number;
}

static lw_error *perform(actor *self, observed_write *write) {
    recording *recording = self->recording;
    int32_t number = take_number(recording, write);
    lw_object *answer = NULL;
    write->call.began = actor_now(self);
    lw_error *err = send_write(&answer, self, write, number);
    write->call.ended = actor_now(self);
    if (err && !lw_error_outcome_is_unknown(err) && lw_error_code(err) != HTTP_REQUEST_TIMEOUT)
        write->outcome = OUTCOME_REFUSED;
    if (answer)
        err = read_answer(&write->result, answer, write->key);
    if (!err)
        write->outcome = OUTCOME_ACKNOWLEDGED;
    lw_object_unref(answer);

    pthread_mutex_lock(&recording->lock);
    recording->observed->writes.items[number - 1] = *write;
    if (!err && write->verb != VERB_DELETE)
        recording->recent_versions[recording->version_count++ % RECENT_VERSION_COUNT] =
            write->result.version;
    pthread_mutex_unlock(&recording->lock);
    return err;
}

static observed_write write_upon(const actor *self, int server, const object_state *state,
                                 write_verb verb) {
    return (observed_write){
        .call.server = server,
        .writer = self->index,
        .key = state->key,
        .verb = state->version ? verb : VERB_CREATE,
        .base = verb == VERB_PATCH ? 0 : state->version,
        .sent = state->content,
    };
}

lw_error *actor_write_selected(int64_t *version, actor *self, int server) {
    object_state state = {0};
    lw_error *err = get(&state, self, server, actor_random_below(self, KEY_COUNT));
    if (err)
        return err;
    observed_write write = write_upon(self, server, &state, VERB_UPDATE);
    write.sent.is_selected = true;
    err = perform(self, &write);
    *version = write.result.version;
    return err;
}

/* `known` is what this writer last saw of the object. Now and then it writes upon that unread,
 * which the server must refuse if it is out of date. */
static lw_error *write_once(actor *self, int server, object_state *known) {
    static const write_verb verbs[] = {VERB_UPDATE, VERB_UPDATE, VERB_UPDATE,
                                       VERB_PATCH,  VERB_PATCH,  VERB_DELETE};
    lw_error *err = actor_random_below(self, 5) > 0 ? get(known, self, server, known->key) : NULL;
    if (err)
        return err;
    observed_write write =
        write_upon(self, server, known, verbs[actor_random_below(self, COUNT_OF(verbs))]);
    write.sent.is_selected = actor_random_below(self, 3) > 0;
    err = perform(self, &write);
    if (!err)
        *known = write.verb == VERB_DELETE ? (object_state){.key = write.key} : write.result;
    if (lw_error_code(err) != HTTP_CONFLICT && lw_error_code(err) != HTTP_NOT_FOUND)
        return err;
    lw_error_free(err);
    return NULL;
}

void actor_write(void *argument) {
    actor *self = argument;
    const verify_plan *plan = self->recording->plan;
    int64_t beat_us = WRITER_COUNT * MICROSECONDS_PER_SECOND / plan->writes_per_second;
    object_state known[KEY_COUNT];
    for (int key = 0; key < KEY_COUNT; key++)
        known[key] = (object_state){.key = key};

    for (;;) {
        int64_t now = actor_now(self);
        int64_t beat = now / beat_us + 1;
        int64_t wait_ms = (beat * beat_us - now) / MICROSECONDS_PER_MILLISECOND + 1;
        if (!lw_context_sleep(self->recording->loading, wait_ms))
            return;
        int server = (int)((self->index + now / TIME_WITH_A_SERVER_US) % (int)plan->clients.count);
        int key = actor_random_below(self, 2) ? (int)(beat % KEY_COUNT)
                                              : actor_random_below(self, KEY_COUNT);
        actor_shrug(self, write_once(self, server, &known[key]));
    }
}
