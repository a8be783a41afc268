/* Go's view of values, which the normaliser and the protobuf codec share. */
#pragma once

#include "schema/schema.h"

/* 0001-01-01T00:00:00Z, which stands for no time at all. */
#define GO_ZERO_TIME_SECONDS INT64_C(-62135596800)
#define GO_NANOSECONDS_PER_MICROSECOND 1000

/* What Go prints for the zero value of a built-in type. */
json *schema_zero_value(arena *arena, const schema *self);

/* What Go prints for a field that was never set; NULL if it prints nothing. */
json *schema_unset_field(arena *arena, const schema_field *field);

/* Gives `object` the fields of the struct `self` that it lacks and Go prints even when empty. */
void schema_add_zero_fields(const schema *self, json *object);

/* Whether Go leaves out a field that was never set. For all its omitempty, it prints one whose type
 * is a struct in Go. */
static inline bool schema_field_omits_zero_value(const schema_field *field) {
    const unsigned go_structs = 1U << SCHEMA_ANY | 1U << SCHEMA_TIME | 1U << SCHEMA_MICRO_TIME |
                                1U << SCHEMA_QUANTITY | 1U << SCHEMA_INT_OR_STRING |
                                1U << SCHEMA_STRUCT;
    return (field->omits_empty &&
            (field->is_pointer || !(go_structs >> field->schema->type & 1U))) ||
           field->omits_zero;
}

/* Whether Go leaves out a field that was set to the normalised `value`. */
static inline bool schema_field_omits(const schema_field *field, const json *value) {
    if (value->type == JSON_NULL)
        return schema_field_omits_zero_value(field) && !field->is_pointer;
    if (field->is_pointer || !schema_field_omits_zero_value(field))
        return false;
    switch (value->type) {
    case JSON_BOOLEAN:
        return !value->boolean;
    case JSON_INTEGER:
        return value->integer == 0;
    case JSON_REAL:
        return value->real == 0;
    default:
        return value->length == 0;
    }
}

/* The alternative of a union that takes values of this JSON type, or NULL. */
const schema_field *schema_choose_alternative(const schema *self, const json *value);

/* A float64 as it reads back once printed: a whole one is an integer. */
json *schema_new_number(arena *arena, double value);
