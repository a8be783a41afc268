/* listwatch store: shows and maintains the store. */
#include "../cluster.h"
#include "../commands.h"
#include "../etcd_flags.h"
#include "base64.h"
#include "errors.h"
#include "file.h"
#include "net/url.h"
#include "store_print.h"
#include "store_target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_OWN_FLAGS = 3
};

typedef struct invocation {
    store_place place;
    const char *output;
    int64_t revision;
    bool is_forced;
    const char *word; /* "" if there is none */

    arena arena;
    store_target *target;
} invocation;

static bool wants(const invocation *self, const char *format) {
    return text_equal(self->output, format);
}

static const char *escaped(arena *arena, const char *text) {
    buffer encoded = {0};
    url_encode(&encoded, text);
    const char *kept = arena_string(arena, buffer_text(&encoded));
    buffer_free(&encoded);
    return kept;
}

static lw_error *run_status(invocation *self) {
    json *status = NULL;
    lw_error *err = store_target_ask(&status, &self->arena, self->target, "status", "");
    if (!err && wants(self, "json"))
        store_print_json(status, true);
    else if (!err)
        store_print_status(&self->arena, status);
    return err;
}

static lw_error *run_keys(invocation *self) {
    const char *prefix = escaped(&self->arena, self->word);
    const char *next = "";
    lw_error *err = NULL;
    do {
        arena arena = {0};
        json *page = NULL;
        const char *query = arena_printf(&arena, "prefix=%s&revision=%" PRId64 "&continue=%s",
                                         prefix, self->revision, next);
        err = store_target_ask(&page, &arena, self->target, "keys", query);
        if (!err && !*next && wants(self, "wide"))
            store_print_wide_heading();
        JSON_EACH_ITEM(entry, json_get(page, "keys")) {
            if (wants(self, "json"))
                store_print_json(entry, false);
            else if (wants(self, "wide"))
                store_print_wide_key(entry);
            else
                store_print_key(entry);
        }
        self->revision = json_integer_at(page, "revision", 0);
        next = escaped(&self->arena, json_text_at(page, "continue"));
        arena_free(&arena);
    } while (!err && *next);
    return err;
}

static lw_error *run_get(invocation *self) {
    const char *query = arena_printf(&self->arena, "key=%s&revision=%" PRId64,
                                     escaped(&self->arena, self->word), self->revision);
    json *entry = NULL;
    lw_error *err = store_target_ask(&entry, &self->arena, self->target, "get", query);
    if (err)
        return err;

    buffer value = {0};
    if (wants(self, "json"))
        store_print_json(entry, true);
    else if (base64_decode(&value, bytes_of(json_text_at(entry, "value")), BASE64_PADDED))
        store_print_value(&self->arena, (bytes){buffer_text(&value), value.length});
    else
        err = lw_error_new(LW_ERROR_BAD_INPUT, "the server sent a value that is not base64");
    buffer_free(&value);
    return err;
}

static lw_error *run_compact(invocation *self) {
    const char *query = arena_printf(&self->arena, "revision=%" PRId64, self->revision);
    json *answer = NULL;
    lw_error *err = store_target_ask(&answer, &self->arena, self->target, "compact", query);
    if (!err)
        printf("Compacted to revision %" PRId64 ".\n",
               json_integer_at(answer, "compactedRevision", 0));
    return err;
}

static lw_error *run_defrag(invocation *self) {
    json *answer = NULL;
    lw_error *err = store_target_ask(&answer, &self->arena, self->target, "defrag", "");
    if (!err)
        printf("Defragmented from %s to %s.\n",
               store_size_text(&self->arena, json_integer_at(answer, "fileBytesBefore", 0)),
               store_size_text(&self->arena, json_integer_at(answer, "fileBytes", 0)));
    return err;
}

/* The file takes its name only once it is whole and synced. */
static lw_error *save_backup(int64_t *size, invocation *self, const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return lw_error_new(LW_ERROR_BAD_INPUT, "%s is not a regular file; - is standard output",
                            path);
    char *draft = arena_printf(&self->arena, "%s.partial-XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC); /* with mode 0600 */
    if (descriptor < 0)
        return error_from_errno(errno, "cannot write %s", path);

    lw_error *err = store_target_backup(size, self->target, descriptor);
    if (!err && (fsync(descriptor) != 0 || rename(draft, path) != 0))
        err = error_from_errno(errno, "cannot write %s", path);
    close(descriptor);
    if (err)
        unlink(draft);
    return err ? err : file_sync_parent(path);
}

static lw_error *run_backup(invocation *self) {
    int64_t size = 0;
    if (text_equal(self->word, "-") && isatty(STDOUT_FILENO))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a backup is not for a terminal; name a file");
    if (text_equal(self->word, "-"))
        return store_target_backup(&size, self->target, STDOUT_FILENO);
    lw_error *err = save_backup(&size, self, self->word);
    if (!err)
        printf("Saved a backup of %s.\n", store_size_text(&self->arena, size));
    return err;
}

static lw_error *map_backup(bytes *out, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_from_errno(errno, "cannot read %s", path);
    struct stat status;
    lw_error *err = NULL;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        err = lw_error_new(LW_ERROR_BAD_INPUT, "%s is empty, or not a regular file", path);
    } else {
        void *map = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (map == MAP_FAILED)
            err = error_from_errno(errno, "cannot read %s", path);
        else
            *out = (bytes){map, (size_t)status.st_size};
    }
    close(descriptor);
    return err;
}

static lw_error *restore_from(invocation *self, bytes backup) {
    json *status = NULL;
    lw_error *err = store_target_open(&self->target, &self->place, true);
    if (!err)
        err = store_target_restore(&status, &self->arena, self->target, backup, self->is_forced);
    if (!err)
        printf("Restored %" PRId64 " keys. The store is at revision %" PRId64 ".\n",
               json_integer_at(status, "keys", 0), json_integer_at(status, "revision", 0));
    return err;
}

static lw_error *run_restore(invocation *self) {
    bytes backup = {0};
    lw_error *err = map_backup(&backup, self->word);
    if (err)
        return err;
    err = restore_from(self, backup);
    munmap((void *)backup.data, backup.length);
    return err;
}

typedef struct subcommand {
    const char *name;
    const char *argument; /* in brackets if it may be left out */
    const char *summary;
    lw_error *(*run)(invocation *self);
    const char *formats; /* for -o */
    const char *revision_help;
    bool replaces_store; /* it takes --force, and opens or makes the store itself */
} subcommand;

static const subcommand subcommands[] = {
    {"status", NULL, "Show the revision and the sizes.", run_status, "json"},
    {"keys", "[PREFIX]", "List keys, in order.", run_keys, "json or wide", "as of this revision"},
    {"get", "KEY", "Print a key's value.", run_get, "json", "as of this revision"},
    {"compact", NULL, "Forget history. Watches from before it must list again.", run_compact, NULL,
     "up to this revision, not the current one"},
    {"defrag", NULL, "Give the file's free space back.", run_defrag},
    {"backup", "FILE", "Save every key, at one revision. - is standard output.", run_backup},
    {"restore", "FILE", "Replace every key with those of a backup.", run_restore,
     .replaces_store = true},
};

static int check_flags(const invocation *self, const subcommand *chosen, const char *command) {
    if (self->output && !wants(self, "json") &&
        !(wants(self, "wide") && strstr(chosen->formats, "wide")))
        return usage_error(command, "-o takes %s, not \"%s\"", chosen->formats, self->output);
    if (self->place.data_dir && !*self->place.data_dir)
        return usage_error(command, "--data-dir is empty");
    const char *place = self->place.etcd.urls ? "etcd" : NULL;
    if (place && self->place.data_dir)
        return usage_error(command, "give --data-dir or --etcd, not both");
    if (self->place.data_dir)
        place = "data-dir";
    for (const flag *each = cluster_flags; place && each->name; each++) {
        if (each->text && *each->text)
            return usage_error(command, "give --%s or --%s, not both", place, each->name);
    }
    return usage_status_of(command, etcd_flags_check(&self->place.etcd));
}

static int parse(invocation *self, const subcommand *chosen, int argc, char **argv) {
    const flag place_flags[] = {
        {"data-dir", 0, "DIR", "a server's data folder, whether it runs or not",
         .text = &self->place.data_dir},
        ETCD_FLAGS(&self->place.etcd, "an etcd that holds the store, whether servers run or not"),
    };
    flag flags[COUNT_OF(place_flags) + MOST_OWN_FLAGS + 1] = {0};
    memcpy(flags, place_flags, sizeof place_flags);
    flag *next = &flags[COUNT_OF(place_flags)];
    if (chosen->formats)
        *next++ = (flag){"output", 'o', "FORMAT", chosen->formats, .text = &self->output};
    if (chosen->revision_help)
        *next++ = (flag){"revision", 0, "N", chosen->revision_help, .number = &self->revision};
    if (chosen->replaces_store)
        *next = (flag){"force", 0, NULL, "even if the store holds keys", .on = &self->is_forced};

    command_line line = {
        .command = arena_printf(&self->arena, "store %s", chosen->name),
        .arguments = chosen->argument,
        .about = chosen->summary,
        .flags = flags,
        .more_flags = cluster_flags,
        .least_words = chosen->argument && chosen->argument[0] != '[',
        .most_words = chosen->argument != NULL,
    };
    int status = flags_parse(&line, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    self->word = line.word_count > 0 ? line.words[0] : "";
    return check_flags(self, chosen, line.command);
}

static lw_error *run(invocation *self, const subcommand *chosen) {
    lw_error *err =
        chosen->replaces_store ? NULL : store_target_open(&self->target, &self->place, false);
    if (!err)
        err = chosen->run(self);
    if (!err && (fflush(stdout) != 0 || ferror(stdout)))
        err = error_from_errno(errno, "cannot write to standard output");
    store_target_close(self->target);
    return err;
}

static int print_subcommands(FILE *to, int status) {
    fputs(
        "Usage: listwatch store COMMAND [FLAGS]\n\n"
        "Shows and maintains the store of the current cluster's server, or the one in\n"
        "--data-dir DIR or --etcd URL. A backup of either kind restores to either.\n\nCommands:\n",
        to);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        const subcommand *each = &subcommands[i];
        fprintf(to, "  %-8s%-10s%s\n", each->name, each->argument ? each->argument : "",
                each->summary);
    }
    return status;
}

int command_store(int argc, char **argv) {
    if (argc == 0)
        return print_subcommands(stderr, EXIT_USAGE);
    if (text_is_one_of(argv[0], TEXT_LIST("--help", "-h")))
        return print_subcommands(stdout, EXIT_DONE);

    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (!text_equal(subcommands[i].name, argv[0]))
            continue;
        invocation self = {0};
        int status = parse(&self, &subcommands[i], argc - 1, argv + 1);
        if (status == FLAGS_PARSED)
            status = exit_status_of(run(&self, &subcommands[i]));
        arena_free(&self.arena);
        return status;
    }
    return usage_error("store", "expected a command first, not \"%s\"", argv[0]);
}
