#ifndef LISTWATCH_VERSION_H
#define LISTWATCH_VERSION_H

#include <listwatch/export.h>

LW_BEGIN_DECLS

/* Of the library that is running, such as "0.1.0". */
LW_API const char *lw_version(void);

LW_END_DECLS

#endif
