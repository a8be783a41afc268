/* The outline of a text that needs no checking. */
#pragma once

#include "json/outline.h"

/* Appends what json_outline() would, in a third of the time, or returns false, as for a key with an
 * escape. It is for an object that json_write() has made. Any other text is read within its bounds,
 * but may pass for one. */
bool json_skim(buffer *places, bytes text);
