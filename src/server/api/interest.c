#include "api/interest.h"

#include "api/list_options.h"
#include "clock.h"
#include "insight/habits.h"

client_interest request_interest(const request *self) {
    return (client_interest){
        .user = self->user.name,
        .agent = request_header(self, "user-agent"),
        .address = exchange_request(self->exchange)->peer_address,
        .resource = self->resource->api,
        .namespace = self->resource->api->is_namespaced ? self->access.namespace : "",
        .name = self->has_name_in_path ? self->access.name : "",
        .label_selector = request_text(self, "labelSelector"),
        .field_selector = request_text(self, "fieldSelector"),
    };
}

/* Those who wait for an object to appear get a 404. Leader election polls its Lease by design. */
static bool is_counted(const request *self) {
    return self->resource && !self->access.path && text_equal(self->method, "GET") &&
           (self->status == HTTP_OK || self->status == HTTP_NOT_FOUND) &&
           !(self->has_name_in_path &&
             text_equal(self->resource->api->key_prefix, "/registry/leases/"));
}

void request_note_habit(const request *self) {
    if (!is_counted(self))
        return;
    const client_interest interest = request_interest(self);
    habits *habits = self->api->habits;
    int64_t now_ms = self->began_us / MICROSECONDS_PER_MILLISECOND;
    bool is_watch = text_equal(self->access.verb, "watch");

    if (text_equal(self->access.verb, "get"))
        habits_note(habits, &interest, READING_GET, now_ms);
    else if (is_watch ? request_wants_initial_events(self) : !*request_text(self, "continue"))
        habits_note(habits, &interest, READING_LIST, now_ms);
    if (is_watch)
        habits_note(habits, &interest, READING_WATCH, now_ms);
}
