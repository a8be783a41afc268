/* nghttp2's way to the heap. */
#pragma once

#include <nghttp2/nghttp2.h>

nghttp2_mem *http2_memory(void);
