/* Answers the questions of tools/schemagen/oracle with the C code: one JSON line in, and one out
 * with an "answer" or an "error". Its argument is the oracle's topic. */
#include "alloc.h"
#include "base64.h"
#include "errors.h"
#include "quantity.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct question {
    arena *arena;
    const schema *type;
    json *input;
    buffer bytes;
    json *answer;
} question;

static json *base64_of(arena *arena, bytes data) {
    buffer text = {0};
    base64_encode(&text, data, BASE64_PADDED);
    json *value = json_new_text(arena, buffer_text(&text));
    buffer_free(&text);
    return value;
}

static lw_error *normalize(question *self) {
    json *unknown = json_new_array(self->arena);
    self->answer = json_build(self->arena, "{object: %j, unknown: %j}", self->input, unknown);
    return schema_normalize(self->type, self->input, unknown);
}

static void write_in_pieces(buffer *out, const schema *item_type, const json *list) {
    buffer items = {0};
    JSON_EACH_ITEM(item, json_get(list, "items"))
        protobuf_write_list_item(&items, item_type, item);
    protobuf_write_list_start(out, json_text_at(list, "apiVersion"), json_text_at(list, "kind"),
                              json_get(list, "metadata"), items.length);
    buffer_append(out, items.data, items.length);
    protobuf_write_end(out);
    buffer_free(&items);
}

/* A list goes the way that the server sends it. */
static lw_error *encode(question *self) {
    const schema_field *items = schema_find_field(self->type, "items");
    lw_error *err = NULL;
    if (items)
        write_in_pieces(&self->bytes, items->schema->element, self->input);
    else
        err = protobuf_encode(&self->bytes, self->input);
    self->answer = base64_of(self->arena, buffer_bytes(&self->bytes));
    return err;
}

static lw_error *decode(question *self) {
    base64_decode(&self->bytes, bytes_of(json_text(self->input)), BASE64_PADDED);
    return protobuf_decode(&self->answer, self->arena, buffer_bytes(&self->bytes));
}

static lw_error *frame(question *self) {
    lw_error *err = protobuf_encode(&self->bytes, json_get(self->input, "object"));
    buffer event = {0};
    protobuf_write_watch_event(&event, json_text_at(self->input, "type"),
                               buffer_bytes(&self->bytes));
    self->answer = base64_of(self->arena, buffer_bytes(&event));
    buffer_free(&event);
    return err;
}

static lw_error *calculate(question *self) {
    quantity amount;
    quantity other;
    const char *text = json_text(json_item(self->input, 0));
    if (!quantity_parse(&amount, text) ||
        !quantity_parse(&other, json_text(json_item(self->input, 1))))
        return lw_error_new(LW_ERROR_BAD_INPUT, "no quantity");
    quantity sum = amount;
    if (!quantity_add(&sum, &other))
        return lw_error_new(LW_ERROR_BAD_INPUT, "no sum");
    quantity rounded = amount;
    quantity_round_up(&rounded, -3);

    int order = quantity_compare(&amount, &other);
    self->answer = json_build(
        self->arena, "{text: %s, sum: %s, rounded: %s, order: %d, value: %I, thousandths: %I}",
        amount.keeps_spelling ? text : quantity_to_text(&amount).text, quantity_to_text(&sum).text,
        rounded.keeps_spelling ? text : quantity_to_text(&rounded).text, (order > 0) - (order < 0),
        quantity_value(&amount), quantity_thousandths(&amount));
    return NULL;
}

static void answer_line(lw_error *(*answer)(question *), const char *line) {
    arena memory = {0};
    question asked = {.arena = &memory};
    json *fields = NULL;
    lw_error *err = json_parse(&fields, &memory, bytes_of(line));
    if (!err) {
        asked.input = json_get(fields, "input");
        asked.type =
            builtin_schema(json_text_at(fields, "apiVersion"), json_text_at(fields, "kind"));
        err = answer(&asked);
    }
    puts(json_to_text(&memory, err ? json_build(&memory, "{error: %s}", lw_error_message(err))
                                   : json_build(&memory, "{answer: %j}", asked.answer)));
    lw_error_free(err);
    buffer_free(&asked.bytes);
    arena_free(&memory);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        lw_error *(*answer)(question *);
    } topics[] = {
        {"normalize", normalize}, {"encode", encode}, {"decode", decode},
        {"damage", decode},       {"watch", frame},   {"quantity", calculate},
    };
    alloc_abort_on_failure();
    for (size_t i = 0; count == 2 && i < COUNT_OF(topics); i++) {
        if (!text_equal(arguments[1], topics[i].name))
            continue;
        char *line = NULL;
        size_t capacity = 0;
        while (getline(&line, &capacity, stdin) > 0)
            answer_line(topics[i].answer, line);
        free(line);
        return 0;
    }
    fputs("usage: schema_driver TOPIC < QUESTIONS\n", stderr);
    return 2;
}
