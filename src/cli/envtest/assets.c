/* listwatch envtest: makes the folder for KUBEBUILDER_ASSETS. Several may run at once, and beside
 * suites that use the folder, so each entry is put in place by a rename. */
#include "envtest.h"

#include "../commands.h"
#include "../flags.h"
#include "../serve/control_plane.h"
#include "errors.h"
#include "file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* NULL if there is no such file. */
static const char *resolve(arena *arena, const char *path) {
    char absolute[PATH_MAX];
    return realpath(path, absolute) ? arena_string(arena, absolute) : NULL;
}

/* Not resolved any further, since a version manager's shim goes by the name that it is run as. */
static const char *find_on_path(arena *arena, const char *name, const char *not_in) {
    for (char *rest = arena_string(arena, getenv("PATH")); rest;) {
        const char *folder = resolve(arena, strsep(&rest, ":"));
        if (!folder || text_equal(folder, not_in))
            continue;
        const char *path = arena_printf(arena, "%s/%s", folder, name);
        struct stat found;
        if (stat(path, &found) == 0 && S_ISREG(found.st_mode) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static bool is_link_or_absent(const char *path) {
    struct stat found;
    return lstat(path, &found) != 0 || S_ISLNK(found.st_mode);
}

static lw_error *link_as(arena *arena, const char *folder, const char *name, const char *target) {
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    const char *draft = arena_printf(arena, "%s.%d", path, (int)getpid());
    unlink(draft);
    if (symlink(target, draft) == 0 && rename(draft, path) == 0)
        return NULL;
    lw_error *err = error_from_errno(errno, "cannot make %s", path);
    unlink(draft);
    return err;
}

static lw_error *fill(arena *arena, const char *folder, const char *program, const char *flags) {
    const char *const *roles = TEXT_LIST(ENVTEST_ETCD, ENVTEST_API_SERVER);
    EACH_TEXT(name, roles) {
        if (!is_link_or_absent(arena_printf(arena, "%s/%s", folder, *name)))
            return lw_error_new(LW_ERROR_ALREADY_EXISTS,
                                "%s/%s is a real file, which is not replaced", folder, *name);
    }
    lw_error *err = file_replace(arena_printf(arena, "%s/" ENVTEST_FLAGS_FILE, folder),
                                 bytes_of(flags), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    for (const char *const *name = roles; !err && *name; name++)
        err = link_as(arena, folder, *name, program);

    const char *kubectl = find_on_path(arena, "kubectl", folder);
    if (!err && kubectl && is_link_or_absent(arena_printf(arena, "%s/kubectl", folder)))
        err = link_as(arena, folder, "kubectl", kubectl);
    return err;
}

/* Its name comes from what it holds, so that suites with different flags can run side by side. */
static const char *usual_folder(arena *arena, const char *program, const char *flags) {
    const char *cache = text_or_null(getenv("XDG_CACHE_HOME"));
    const char *home = text_or_null(getenv("HOME"));
    if (!cache && !home)
        return NULL;
    const char *content = arena_printf(arena, "%s\n%s", program, flags);
    return arena_printf(arena, "%s/listwatch/envtest-%08lx",
                        cache ? cache : arena_printf(arena, "%s/.cache", home),
                        crc32_z(0, (const Bytef *)content, strlen(content)));
}

static lw_error *make_assets(arena *arena, const char *chosen_folder, const char *flags) {
    const char *program = resolve(arena, "/proc/self/exe");
    if (!program)
        return error_from_errno(errno, "cannot find this program's own file");
    const char *folder = chosen_folder ? chosen_folder : usual_folder(arena, program, flags);
    if (!folder)
        return lw_error_new(LW_ERROR_BAD_INPUT, "HOME is not set: name a folder");

    lw_error *err = file_make_folders(folder, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
    if (err)
        return err;
    const char *absolute = resolve(arena, folder);
    err = absolute ? fill(arena, absolute, program, flags)
                   : error_from_errno(errno, "cannot use the folder %s", folder);
    if (!err)
        puts(absolute);
    return err;
}

/* Now, rather than when a suite starts the server and hides its complaint. */
static lw_error *check_control_plane(const control_plane_options *options) {
    arena scratch = {0};
    control_plan unused;
    lw_error *err = control_plan_make(&unused, &scratch, options);
    arena_free(&scratch);
    return err;
}

int command_envtest(int argc, char **argv) {
    control_plane_options control = {.controllers = "none",
                                     .scheduler_name = DEFAULT_SCHEDULER_NAME};
    bool allows_faults = false;
    int64_t chaos_seed = -1;
    const char *chaos_agent = NULL;
    const flag flags[] = {
        {"controllers", 0, "LIST", "all, none, or names such as garbage-collector,namespace (none)",
         .text = &control.controllers},
        {"nodes", 0, "N", "simulated nodes; with controllers, the scheduler runs too (0)",
         .number = &control.node_count},
        {"allow-faults", 0, NULL, "as for `listwatch serve`", .on = &allows_faults},
        {"chaos", 0, "SEED", "likewise", .number = &chaos_seed},
        {"chaos-agent", 0, "TEXT", "likewise", .text = &chaos_agent},
        {0},
    };
    command_line line = {
        .command = "envtest",
        .arguments = "[DIR]",
        .about = "Make a folder in which `etcd` and `kube-apiserver` are this program, and print "
                 "its path:\n\n  export KUBEBUILDER_ASSETS=$(listwatch envtest)\n\nBy default it "
                 "is under ~/.cache/listwatch.",
        .flags = flags,
        .most_words = 1,
    };
    int status = flags_parse(&line, argc, argv);
    if (status == FLAGS_PARSED)
        status = usage_status_of("envtest", check_control_plane(&control));
    if (status != FLAGS_PARSED)
        return status;
    if (chaos_agent && chaos_seed < 0)
        return usage_error("envtest", "--chaos-agent needs --chaos");
    if (chaos_agent && strchr(chaos_agent, '\n'))
        return usage_error("envtest", "--chaos-agent takes one line");

    arena strings = {0};
    const char *lines = arena_printf(&strings, "--controllers=%s\n--nodes=%" PRId64 "\n",
                                     control.controllers, control.node_count);
    if (allows_faults)
        lines = arena_printf(&strings, "%s--allow-faults\n", lines);
    if (chaos_seed >= 0)
        lines = arena_printf(&strings, "%s--chaos=%" PRId64 "\n", lines, chaos_seed);
    if (chaos_agent)
        lines = arena_printf(&strings, "%s--chaos-agent=%s\n", lines, chaos_agent);
    lw_error *err = make_assets(&strings, line.word_count > 0 ? line.words[0] : NULL, lines);
    arena_free(&strings);
    return exit_status_of(err);
}
