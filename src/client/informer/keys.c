#include "informer/keys.h"

#include "errors.h"

void key_write(buffer *out, const char *namespace_name, const char *name) {
    if (!text_is_empty(namespace_name)) {
        buffer_append_text(out, namespace_name);
        buffer_append_char(out, '/');
    }
    buffer_append_text(out, name);
}

lw_error *lw_key_new(char **out, const char *namespace_name, const char *name) {
    *out = NULL;
    if (text_is_empty(name))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a key needs a name");
    buffer key = {0};
    key_write(&key, namespace_name, name);
    *out = buffer_take(&key);
    return *out ? NULL : error_out_of_memory();
}

void lw_keys_add(lw_keys *keys, const char *namespace_name, const char *name) {
    if (!name)
        return;
    key_write(&keys->text, namespace_name, name);
    buffer_append_char(&keys->text, '\0');
}

const char *keys_next(const lw_keys *self, const char *key) {
    size_t offset = key ? (size_t)(key - self->text.data) + strlen(key) + 1 : 0;
    return offset < self->text.length && !self->text.failed ? self->text.data + offset : NULL;
}
