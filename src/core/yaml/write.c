/* libyaml lays the text out and escapes it; what is decided here is which strings need quotes. */
#include "yaml/yaml.h"

#include "yaml/scalar.h"

#include <yaml.h>

typedef struct writer {
    yaml_emitter_t emitter;
    yaml_event_t event;
    buffer *out;
    buffer scalar;
} writer;

static int append_output(void *out, unsigned char *data, size_t length) {
    buffer_append(out, data, length);
    return 1;
}

static void emit(writer *self, int is_initialized) {
    if (is_initialized && self->out->failed)
        yaml_event_delete(&self->event);
    else if (!is_initialized || !yaml_emitter_emit(&self->emitter, &self->event))
        self->out->failed = true;
}

static void emit_scalar(writer *self, yaml_scalar_style_t style) {
    yaml_char_t *text = (yaml_char_t *)buffer_text(&self->scalar);
    emit(self, !self->scalar.failed &&
                   yaml_scalar_event_initialize(&self->event, NULL, NULL, text,
                                                (int)self->scalar.length, 1, 1, style));
    self->scalar.length = 0;
}

/* Strings to us, but dates, numbers in base 60 or operators to other readers of YAML 1.1. */
static bool is_special_elsewhere(const char *text) {
    size_t digits = strspn(text, "0123456789");
    bool is_date = digits == strlen("2006") && text[digits] == '-';
    bool is_base_60 = strchr(text, ':') && !text[strspn(text, "+-0123456789_:.")];
    return is_date || is_base_60 || text_is_one_of(text, TEXT_LIST("<<", "="));
}

/* YAML takes these for line breaks, and does not keep them all unless they are escaped. */
static bool has_unicode_break(const char *text) {
    return strstr(text, "\xc2\x85") || strstr(text, "\xe2\x80\xa8") || strstr(text, "\xe2\x80\xa9");
}

static bool reads_as_string(writer *self) {
    arena scratch = {0};
    bytes text = {buffer_text(&self->scalar), self->scalar.length};
    bool is_string = json_is(yaml_resolve_scalar(&scratch, text), JSON_STRING);
    self->out->failed |= scratch.failed;
    arena_free(&scratch);
    return is_string;
}

static void write_string(writer *self, const char *text) {
    json_text_to_bytes(&self->scalar, text);
    if (has_unicode_break(text) || is_special_elsewhere(text) || !reads_as_string(self))
        emit_scalar(self, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    else
        emit_scalar(self, strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static void write_value(writer *self, const json *value) {
    yaml_event_t *event = &self->event;
    if (json_is(value, JSON_STRING)) {
        write_string(self, value->text);
    } else if (json_is(value, JSON_ARRAY)) {
        emit(self,
             yaml_sequence_start_event_initialize(event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
        JSON_EACH_ITEM(item, value)
            write_value(self, item);
        emit(self, yaml_sequence_end_event_initialize(event));
    } else if (json_is(value, JSON_OBJECT)) {
        emit(self,
             yaml_mapping_start_event_initialize(event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
        JSON_EACH_MEMBER(member, value) {
            write_string(self, member->key);
            write_value(self, member->value);
        }
        emit(self, yaml_mapping_end_event_initialize(event));
    } else {
        json_write(&self->scalar, value);
        emit_scalar(self, YAML_PLAIN_SCALAR_STYLE);
    }
}

void yaml_write(buffer *out, const json *value) {
    writer self = {.out = out};
    if (!yaml_emitter_initialize(&self.emitter)) {
        out->failed = true;
        return;
    }
    yaml_emitter_set_output(&self.emitter, append_output, out);
    yaml_emitter_set_unicode(&self.emitter, 1);
    yaml_emitter_set_width(&self.emitter, -1);

    /* The stream is left open: ending it can add "...", which would be in the way of the next
     * document. */
    emit(&self, yaml_stream_start_event_initialize(&self.event, YAML_UTF8_ENCODING));
    emit(&self, yaml_document_start_event_initialize(&self.event, NULL, NULL, NULL, 1));
    write_value(&self, value);
    emit(&self, yaml_document_end_event_initialize(&self.event, 1));

    yaml_emitter_delete(&self.emitter);
    buffer_free(&self.scalar);
}
