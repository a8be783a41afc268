/* Who watches what and how far behind, and who polls instead. */
#include "api/listwatch/routes.h"
#include "api/reply.h"
#include "clock.h"
#include "insight/habits.h"
#include "insight/roster.h"

lw_error *serve_watchers(request *self) {
    lw_error *err = insight_require_administrator(self);
    if (!err)
        err = insight_check_request(self, PATH_WATCHERS, TEXT_LIST(NULL));
    if (err)
        return err;

    buffer body = {0};
    buffer_append_text(&body, "{\"repeaters\":");
    json_write(&body, habits_to_json(self->arena, self->api->habits, clock_monotonic_ms()));
    buffer_append_text(&body, ",\"watchers\":");
    roster_write(&body, self->api->roster);
    buffer_append_text(&body, ",\"revision\":");
    buffer_append_integer(&body, cache_revision(self->api->registry->options.cache));
    buffer_append_text(&body, "}\n");
    return reply_bytes(self, HTTP_OK, MEDIA_JSON, &body);
}
