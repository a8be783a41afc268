/* cmocka, and the assertions and seeded randomness that the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "errors.h"
#include "random.h"
#include "json/json.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* These take the error and free it. `words` must be part of its message. */
#define assert_ok(err) check_ok(err, __FILE__, __LINE__)
#define assert_error(err, reason, words) check_error(err, reason, words, __FILE__, __LINE__)

/* `expected` is a template of json_build() without arguments. */
#define assert_json(value, expected) check_json(value, expected, __FILE__, __LINE__)

void check_ok(lw_error *err, const char *file, int line);
void check_error(lw_error *err, const char *reason, const char *words, const char *file, int line);
void check_json(const json *value, const char *expected, const char *file, int line);
