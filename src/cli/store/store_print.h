/* The store's answers, for people. Whatever a client chose is escaped. */
#pragma once

#include "json/json.h"

/* "1.5 MiB" */
const char *store_size_text(arena *arena, int64_t byte_count);

void store_print_json(const json *value, bool is_indented);
void store_print_status(arena *arena, const json *status);

void store_print_key(const json *entry);
void store_print_wide_heading(void);
void store_print_wide_key(const json *entry);

/* The exact bytes, unless standard output is a terminal. */
void store_print_value(arena *arena, bytes value);
