/* A record is one allocation:
 *
 *     header | offsets of fields and labels | key, namespace, fields, labels | JSON text
 *
 * The text comes last, so that another resourceVersion moves nothing else. */
#include "cache/record_maker.h"

#include "alloc.h"
#include "cache/record_text.h"
#include "compose.h"
#include "log.h"
#include "json/skim.h"

#include <stdatomic.h>

enum {
    /* The resourceVersion and the names of its field and of metadata. */
    ROOM_FOR_VERSION = 64,
    USUAL_HEAD_SIZE = 384, /* all before the text */
    AMPLE_SIZE = 8 * 1024, /* for most objects, so that their buffers need not grow */
    USUAL_PLACES = 64,
    CACHE_LINE_SIZE = 64,
};

/* Offsets count from the start of the record. */
struct record {
    atomic_uint references;
    uint32_t size;
    int64_t revision;
    const collection_spec *spec;
    _Atomic(rendition *) rendition;
    uint32_t key;
    uint32_t name; /* within the key */
    uint32_t namespace;
    uint32_t text;    /* it runs to the end, but for a NUL */
    uint32_t version; /* the first digit of the resourceVersion, within the text */
    atomic_uint memo;
    uint32_t field_count;
    uint32_t label_count;
    uint32_t strings[]; /* each field's value; then each label's key and value, sorted by key */
};

static const char *string_at(const record *self, uint32_t offset) {
    return (const char *)self + offset;
}

static uint32_t add_string(buffer *out, const char *text, size_t length) {
    uint32_t offset = (uint32_t)out->length;
    buffer_append(out, text, length);
    buffer_append_char(out, '\0');
    return offset;
}

static void add_listed_string(buffer *out, size_t index, const char *text) {
    uint32_t offset = add_string(out, text, strlen(text));
    memcpy(out->data + offsetof(record, strings) + index * sizeof offset, &offset, sizeof offset);
}

static const char *field_value(const selectable_field *field, const json *object) {
    const char *text = NULL;
    if (field->compute) {
        text = field->compute(object);
    } else {
        const json *value = json_at(object, field->path ? field->path : field->name);
        if (json_is(value, JSON_STRING))
            text = value->text;
        else if (!json_is_absent(value))
            text = json_to_text(object->arena, value);
    }
    if (!text)
        text = field->absent;
    return text ? text : "";
}

static void add_attributes(buffer *out, record *header, const char *key, const json *object) {
    const collection_spec *spec = header->spec;
    const json *labels = json_at(object, "metadata.labels");
    header->label_count = json_is(labels, JSON_OBJECT) ? labels->length : 0;
    header->field_count = (uint32_t)spec->field_count;
    size_t string_count = header->field_count + 2 * header->label_count;
    size_t table_end = offsetof(record, strings) + string_count * sizeof *header->strings;
    buffer_reserve(out, table_end);
    out->length = table_end;

    const char *slash = spec->is_namespaced ? strchr(key, '/') : NULL;
    size_t namespace_length = slash ? (size_t)(slash - key) : 0;
    header->key = add_string(out, key, strlen(key));
    header->name = header->key + (slash ? (uint32_t)namespace_length + 1 : 0);
    header->namespace = add_string(out, key, namespace_length);

    size_t index = 0;
    for (; index < spec->field_count; index++)
        add_listed_string(out, index, field_value(&spec->fields[index], object));
    JSON_EACH_MEMBER(label, labels) {
        add_listed_string(out, index++, label->key);
        add_listed_string(out, index++, json_text(label->value));
    }
}

/* `memory` holds all of the record but its header. */
static record *seal(void *memory, size_t size, const record *header) {
    record *self = memcpy(memory, header, offsetof(record, strings));
    self->size = (uint32_t)size;
    atomic_init(&self->references, 1);
    return self;
}

/* As much of an object as add_attributes() reads. */
static const json *read_attributes(arena *arena, const collection_spec *spec, const buffer *places,
                                   bytes value) {
    json *object = json_new_object(arena);
    json_outline_excerpt(object, places, "metadata.labels");
    for (size_t i = 0; i < spec->field_count; i++) {
        const selectable_field *field = &spec->fields[i];
        if (field->compute) {
            lw_error_free(json_parse(&object, arena, value));
            break;
        }
        json_outline_excerpt(object, places, field->path ? field->path : field->name);
    }
    return object;
}

/* For a value as this server stores them; NULL for any other. */
static record *splice_value(const collection_spec *spec, const char *key,
                            const store_entry *entry) {
    bytes value = entry->value;
    int64_t revision = entry->revision;
    arena scratch = {0};
    buffer places = {0};
    buffer draft = {0};
    record *self = NULL;
    buffer_reserve(&places, USUAL_PLACES * sizeof(json_place));
    if (entry->is_vouched_for ? json_skim(&places, value) : json_outline(&places, value)) {
        record header = {.revision = revision, .spec = spec};
        size_t version = 0;
        buffer_reserve(&draft, USUAL_HEAD_SIZE + value.length + ROOM_FOR_VERSION);
        add_attributes(&draft, &header, key, read_attributes(&scratch, spec, &places, value));
        header.text = (uint32_t)draft.length;
        if (record_text_splice(&draft, &version, &places, revision)) {
            header.version = (uint32_t)version;
            size_t size = draft.length + 1;
            self = seal(memcpy(alloc_lasting(size), buffer_text(&draft), size), size, &header);
        }
    }
    buffer_free(&draft);
    buffer_free(&places);
    arena_free(&scratch);
    return self;
}

static lw_error *rewrite_value(record **out, const collection_spec *spec, const char *key,
                               bytes value, int64_t revision) {
    arena scratch = {0};
    json *object = NULL;
    lw_error *err = json_parse(&object, &scratch, value);
    const json *metadata = json_get(object, "metadata");
    if (!err && (!json_is(object, JSON_OBJECT) || (metadata && !json_is(metadata, JSON_OBJECT))))
        err = lw_error_new(LW_ERROR_BAD_INPUT, "it or its metadata is not a JSON object");
    if (!err) {
        buffer unused = {0};
        json_ensure_object(object, "metadata");
        record *unstamped = record_from_tree(&unused, spec, key, object);
        *out = record_restamp(unstamped, revision);
        record_unref(unstamped);
        buffer_free(&unused);
    }
    arena_free(&scratch);
    return err;
}

record *record_from_entry(const collection_spec *spec, const store_entry *entry) {
    if (!entry->value.data)
        return NULL;
    const char *key = entry->key + strlen(spec->key_prefix);
    record *self = splice_value(spec, key, entry);
    lw_error *err = self ? NULL : rewrite_value(&self, spec, key, entry->value, entry->revision);
    if (err)
        log_error("a stored value cannot be read, and is treated as absent",
                  LOG_TEXT("key", entry->key), LOG_NUMBER("revision", entry->revision),
                  LOG_CAUSE(err));
    lw_error_free(err);
    return self;
}

record *record_new(const collection_spec *spec, const char *key, bytes value, int64_t revision) {
    return record_from_entry(spec, &(store_entry){key, value, revision});
}

record *record_from_tree(buffer *value, const collection_spec *spec, const char *key,
                         const json *object) {
    record header = {.spec = spec};
    buffer draft = {0};
    buffer_reserve(&draft, AMPLE_SIZE);
    buffer_reserve(value, AMPLE_SIZE);
    add_attributes(&draft, &header, key, object);
    header.text = (uint32_t)draft.length;
    size_t version = 0;
    record_text_write(&draft, &version, value, object);
    header.version = (uint32_t)version;
    size_t size = draft.length + 1;
    return seal(buffer_take(&draft), size, &header);
}

record *record_restamp(const record *source, int64_t revision) {
    const record header = {
        .revision = revision,
        .spec = source->spec,
        .key = source->key,
        .name = source->name,
        .namespace = source->namespace,
        .text = source->text,
        .version = source->version,
        .field_count = source->field_count,
        .label_count = source->label_count,
    };
    integer_text digits = text_of_integer(revision);
    const char *rest = strchr(string_at(source, source->version), '"');
    size_t rest_size = (size_t)(string_at(source, source->size) - rest);
    size_t size = source->version + digits.length + rest_size;

    char *memory = alloc_lasting(size);
    size_t start = offsetof(record, strings);
    memcpy(memory + start, source->strings, source->version - start);
    memcpy(mempcpy(memory + source->version, digits.text, digits.length), rest, rest_size);
    return seal(memory, size, &header);
}

record *record_ref(record *self) {
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void record_unref(record *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    rendition_free(self->rendition);
    alloc_free(self);
}

const char *record_key(const record *self) {
    return string_at(self, self->key);
}

const char *record_name(const record *self) {
    return string_at(self, self->name);
}

const char *record_namespace(const record *self) {
    return string_at(self, self->namespace);
}

int64_t record_revision(const record *self) {
    return self->revision;
}

size_t record_footprint(const record *self) {
    return self ? self->size : 0;
}

bytes record_json(const record *self) {
    return (bytes){string_at(self, self->text), self->size - self->text - 1};
}

json *record_parse(const record *self, arena *arena) {
    json *object = NULL;
    lw_error_free(json_parse(&object, arena, record_json(self))); /* it has been parsed before */
    return object;
}

const char *record_label(const record *self, const char *key) {
    const uint32_t *labels = self->strings + self->field_count;
    size_t low = 0;
    size_t high = self->label_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(key, string_at(self, labels[2 * middle]));
        if (order == 0)
            return string_at(self, labels[2 * middle + 1]);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

void record_prefetch(const record *self) {
    for (size_t offset = 0; offset < USUAL_HEAD_SIZE; offset += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)self + offset);
}

size_t record_label_count(const record *self) {
    return self->label_count;
}

const char *record_label_key(const record *self, size_t index) {
    return string_at(self, self->strings[self->field_count + 2 * index]);
}

uint32_t record_memo(const record *self) {
    return atomic_load_explicit(&self->memo, memory_order_relaxed);
}

void record_set_memo(const record *self, uint32_t memo) {
    atomic_store_explicit(&((record *)self)->memo, memo, memory_order_relaxed);
}

/* Two loops may make it at the same moment, rather than wait for each other. */
const rendition *record_rendition(const record *self, const schema *type) {
    rendition *kept = self->rendition;
    if (kept)
        return kept;
    rendition *made = rendition_new(type, record_json(self));
    if (atomic_compare_exchange_strong(&((record *)self)->rendition, &kept, made))
        return made;
    rendition_free(made);
    return kept;
}

size_t record_rendition_footprint(const record *self) {
    return self ? rendition_footprint(self->rendition) : 0;
}

const char *record_field(const record *self, const char *name) {
    for (size_t i = 0; i < self->field_count; i++) {
        if (strcmp(self->spec->fields[i].name, name) == 0)
            return string_at(self, self->strings[i]);
    }
    if (strcmp(name, FIELD_NAME) == 0)
        return record_name(self);
    return strcmp(name, FIELD_NAMESPACE) == 0 ? record_namespace(self) : NULL;
}

const char *record_find_field(const record *self, arena *arena, const char *path) {
    return field_value(&(selectable_field){path}, record_parse(self, arena));
}
