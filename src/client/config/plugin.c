#include "config/plugin.h"

#include "base64.h"
#include "errors.h"
#include "yaml/yaml.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_OUTPUT_BYTES = 1024 * 1024,
    READ_SIZE = 4096,
    /* Neither a context nor, without SIGCHLD, a child's exit can be polled for. */
    OUTPUT_CHECK_MS = 20,
    EXIT_CHECK_MS = 1,
};

static json *describe_cluster(arena *arena, const config *config, bytes authority) {
    json *cluster = json_clone(arena, config->exec_cluster);
    buffer encoded = {0};
    base64_encode(&encoded, authority, BASE64_PADDED);
    if (encoded.length > 0)
        json_set_text(cluster, "certificate-authority-data", buffer_text(&encoded));
    arena->failed |= encoded.failed;
    buffer_free(&encoded);
    return cluster;
}

static const char *describe_request(arena *arena, const config *config, bytes authority,
                                    bool is_interactive) {
    bool wants_cluster = json_true_at(config->exec, "provideClusterInfo");
    return json_to_text(
        arena, json_build(arena,
                          "{kind: 'ExecCredential', apiVersion: %s, "
                          "spec: {interactive: %b, cluster: %j}}",
                          json_text_at(config->exec, "apiVersion"), is_interactive,
                          wants_cluster ? describe_cluster(arena, config, authority) : NULL));
}

static char **make_arguments(arena *arena, const json *exec) {
    const json *rest = json_get(exec, "args");
    char **arguments = arena_zeroed(arena, json_count(rest) + 2, sizeof *arguments);
    if (!arguments)
        return NULL;
    arguments[0] = arena_string(arena, json_text_at(exec, "command"));
    JSON_EACH_ITEM(argument, rest)
        arguments[argument_index + 1] = arena_string(arena, json_text(argument));
    return arguments;
}

/* `added` overrides this process's variables. */
static char **make_environment(arena *arena, const json *added) {
    size_t inherited = 0;
    while (environ && environ[inherited])
        inherited++;
    char **variables = arena_zeroed(arena, inherited + json_count(added) + 1, sizeof *variables);
    if (!variables)
        return NULL;

    char **next = variables;
    for (size_t i = 0; i < inherited; i++) {
        const char *name = arena_copy(arena, environ[i], strcspn(environ[i], "="));
        if (name && !json_get(added, name))
            *next++ = environ[i];
    }
    JSON_EACH_MEMBER(variable, added)
        *next++ = arena_printf(arena, "%s=%s", variable->key, json_text(variable->value));
    return variables;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *child, char **arguments, char **environment, int output,
                 bool is_interactive) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);

    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure && !is_interactive)
        failure =
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environment);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static lw_error *judge_exit(int status) {
    if (WIFSIGNALED(status))
        return lw_error_new(LW_ERROR_SYSTEM, "it was ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return lw_error_new(LW_ERROR_SYSTEM, "it exited with status %d", WEXITSTATUS(status));
    return NULL;
}

/* Reads what is there. At the end of the output, stops `source` from being polled. */
static lw_error *read_output(buffer *output, struct pollfd *source, int patience_ms) {
    while (poll(source, 1, patience_ms) > 0) {
        char *room = buffer_reserve(output, READ_SIZE);
        if (!room)
            return error_out_of_memory();
        ssize_t count = read(source->fd, room, READ_SIZE);
        if (count > 0)
            output->length += (size_t)count;
        else if (count == 0 || errno != EINTR)
            source->fd = -1;
        if (output->length > MOST_OUTPUT_BYTES)
            return lw_error_new(LW_ERROR_BAD_INPUT, "it printed more than 1 MiB");
        patience_ms = 0;
    }
    return NULL;
}

/* The child's exit ends this, since something that it started may keep the pipe open. If the
 * program reaps children by itself the status is lost, and the output alone decides. */
static lw_error *collect(buffer *output, lw_context *ctx, pid_t child, int pipe_end) {
    struct pollfd source = {.fd = pipe_end, .events = POLLIN};
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        lw_error *err = lw_context_error(ctx);
        if (!err)
            err = read_output(output, &source, source.fd < 0 ? EXIT_CHECK_MS : OUTPUT_CHECK_MS);
        if (err) {
            kill(child, SIGKILL);
            while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
                continue;
            return err;
        }
    }
    lw_error *err = judge_exit(status);
    return err ? err : read_output(output, &source, 0);
}

static lw_error *run(buffer *output, arena *arena, lw_context *ctx, const config *config,
                     bytes authority) {
    const char *mode = json_text_at(config->exec, "interactiveMode");
    bool is_interactive = !text_equal(mode, "Never") && isatty(STDIN_FILENO);
    if (!is_interactive && text_equal(mode, "Always"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it needs a terminal, and standard input is none");

    json *added = json_new_object(arena);
    JSON_EACH_ITEM(variable, json_get(config->exec, "env"))
        json_set_text(added, json_text_at(variable, "name"), json_text_at(variable, "value"));
    json_set_text(added, "KUBERNETES_EXEC_INFO",
                  describe_request(arena, config, authority, is_interactive));
    char **arguments = make_arguments(arena, config->exec);
    char **environment = make_environment(arena, added);
    if (arena->failed || !arguments)
        return error_out_of_memory();

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(errno, "cannot make a pipe");
    pid_t child = 0;
    int failure = spawn(&child, arguments, environment, ends[1], is_interactive);
    close(ends[1]);

    const char *hint = json_text_at(config->exec, "installHint");
    lw_error *err = NULL;
    if (failure == ENOENT)
        err = lw_error_new(LW_ERROR_SYSTEM, "it is not installed%s%s", *hint ? ". " : "", hint);
    else
        err = failure ? error_from_errno(failure, "cannot run it")
                      : collect(output, ctx, child, ends[0]);
    close(ends[0]);
    return err;
}

static lw_error *check_answer(const json *answer, const char *api_version) {
    bool has_certificate = *json_text_at(answer, "status.clientCertificateData");
    bool has_key = *json_text_at(answer, "status.clientKeyData");
    if (!text_equal(json_text_at(answer, "kind"), "ExecCredential") ||
        !text_equal(json_text_at(answer, "apiVersion"), api_version))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it must print an ExecCredential of %s",
                            api_version);
    if (has_certificate != has_key)
        return lw_error_new(LW_ERROR_BAD_INPUT, "it must give a certificate and its key together");
    if (!has_certificate && !*json_text_at(answer, "status.token"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it gave neither a token nor a certificate");
    return NULL;
}

lw_error *plugin_run(json **out, arena *arena, lw_context *ctx, const config *config,
                     bytes authority) {
    buffer output = {0};
    json *answer = NULL;
    lw_error *err = run(&output, arena, ctx, config, authority);
    if (!err)
        err = yaml_parse(&answer, arena, buffer_bytes(&output));
    if (!err)
        err = check_answer(answer, json_text_at(config->exec, "apiVersion"));
    buffer_free(&output);
    *out = json_get(answer, "status");
    return lw_error_wrap(err, "the credential plugin %s", json_text_at(config->exec, "command"));
}
