/* The answer to each of a browser's requests, without I/O.
 *
 * Everything is under /TOKEN/. A cookie would also go to every other port of this host; a path goes
 * nowhere else, since the page links to nothing and sends no Referer. */
#pragma once

#include "feed.h"
#include "net/http1.h"

enum {
    UI_TOKEN_LENGTH = 32
};

typedef struct ui_site {
    int port;
    char token[UI_TOKEN_LENGTH + 1];
    ui_feed *feed;
} ui_site;

lw_error *ui_site_choose_token(ui_site *self);

/* Each appends a whole response. */
void ui_site_answer(buffer *out, const ui_site *self, const http1_head *request);
void ui_site_refuse(buffer *out, int status, const char *reason);
