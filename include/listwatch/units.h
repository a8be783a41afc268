/* The values that Kubernetes spells as text: quantities such as "250m" and "64Mi", and times. */
#ifndef LISTWATCH_UNITS_H
#define LISTWATCH_UNITS_H

#include <listwatch/object.h>

LW_BEGIN_DECLS

/* What a quantity is counted in. It is rounded away from zero, and stops at the ends of int64_t. */
typedef enum lw_scale {
    LW_SCALE_ONES,        /* such as bytes */
    LW_SCALE_THOUSANDTHS, /* such as millicores */
} lw_scale;

LW_API lw_error *lw_quantity_parse(int64_t *out, const char *text, lw_scale scale);

/* Reads a string or a number. `otherwise` is the answer when the value is no quantity. */
LW_API int64_t lw_object_quantity(const lw_object *object, const char *pointer, lw_scale scale,
                                  int64_t otherwise);

/* An RFC 3339 time, as milliseconds since 1970. */
LW_API int64_t lw_object_time_ms(const lw_object *object, const char *pointer, int64_t otherwise);

/* The time of day, likewise. */
LW_API int64_t lw_now_ms(void);

LW_END_DECLS

#endif
