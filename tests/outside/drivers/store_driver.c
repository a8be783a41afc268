/* For each line of its input, opens the store in that folder and prints one line of JSON: all that
 * the store holds and the revision of one more write, or the error. A value is given as its CRC. */
#include "alloc.h"
#include "errors.h"
#include "store/embedded.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static json *describe(arena *arena, const store_entry *entry) {
    const bytes value = entry->value;
    int64_t checksum =
        value.data ? (int64_t)crc32_z(0, (const Bytef *)value.data, value.length) : -1;
    return json_build(arena, "[%I, %s, %I]", entry->revision, entry->key, checksum);
}

static lw_error *read_entries(json *out, store *store) {
    store_range range = {.prefix = ""};
    for (store_page page = {.has_more = true}; page.has_more;) {
        lw_error *err = store_read(&page, store, out->arena, &range);
        if (err)
            return err;
        for (size_t i = 0; i < page.count; i++) {
            json_append(out, describe(out->arena, &page.entries[i]));
            range.after = page.entries[i].key;
        }
    }
    return NULL;
}

static lw_error *read_history(json *out, store *store) {
    store_events batch = {.revision = store_compacted_revision(store), .has_more = true};
    while (batch.has_more) {
        lw_error *err = store_history(&batch, store, out->arena, "", batch.revision);
        if (err)
            return err;
        for (size_t i = 0; i < batch.count; i++)
            json_append(out, describe(out->arena, &batch.events[i].entry));
    }
    return NULL;
}

static lw_error *inspect(json *out, const char *folder) {
    store *store = NULL;
    lw_error *err = embedded_open(&store, &(embedded_options){.folder = folder});
    if (err)
        return err;
    int64_t revision = 0;
    int64_t next = 0;
    err = store_revision(&revision, store);
    if (!err)
        err = read_entries(json_ensure_array(out, "entries"), store);
    if (!err)
        err = read_history(json_ensure_array(out, "history"), store);
    if (!err)
        err = store_write(&next, store, &(store_change){"/next", bytes_of("write")});
    json_set_integer(out, "revision", revision);
    json_set_integer(out, "compacted", store_compacted_revision(store));
    json_set_integer(out, "next", next);
    store_close(store);
    return err;
}

int main(void) {
    alloc_abort_on_failure();
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        arena scratch = {0};
        json *found = json_new_object(&scratch);
        lw_error *err = inspect(found, line);
        if (err)
            json_set_text(found, "error", lw_error_message(err));
        lw_error_free(err);
        puts(json_to_text(&scratch, found));
        fflush(stdout);
        arena_free(&scratch);
    }
    free(line);
    return 0;
}
