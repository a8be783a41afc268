/* A custom resource's table: its name, and its additionalPrinterColumns or else its age. */
#pragma once

#include "registry/custom/json_path.h"
#include "registry/rules.h"

typedef struct printer {
    const table_column *columns;
    const json_path **paths; /* for each column after the name */
} printer;

/* As in kube-apiserver, the table ends before a column whose path cannot be read. It points into
 * `declared`, which may be NULL. */
printer printer_compile(arena *arena, const json *declared);

void printer_fill_row(const printer *self, json *cells, const json *object);
