/* The browsers' connections. They are few, and each holds one answer at most. */
#pragma once

#include "site.h"

/* Serves on this thread until `stop_descriptor` is readable. Borrows both descriptors. */
lw_error *ui_serve_browsers(const ui_site *site, int listener, int stop_descriptor);
