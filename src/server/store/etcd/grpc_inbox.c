/* The messages in a call's inbox. There is no I/O here. */
#include "store/etcd/grpc.h"

enum {
    LARGEST_IDLE_INBOX = 256 * 1024,
};

bool grpc_next_message(bytes *out, bytes *messages) {
    if (messages->length < GRPC_HEADING_SIZE)
        return false;
    size_t length = 0;
    for (size_t i = 1; i < GRPC_HEADING_SIZE; i++)
        length = length << 8 | (unsigned char)messages->data[i];
    if (messages->length - GRPC_HEADING_SIZE < length)
        return false;
    *out = (bytes){messages->data + GRPC_HEADING_SIZE, length};
    *messages = (bytes){out->data + length, messages->length - GRPC_HEADING_SIZE - length};
    return true;
}

void grpc_consume(grpc_call *call, size_t length) {
    if (length == 0)
        return;
    buffer_consume(&call->inbox, length);
    call->whole -= length;
    if (call->inbox.length == 0 && call->inbox.capacity > LARGEST_IDLE_INBOX)
        buffer_free(&call->inbox);
}
