/* A client is the way to one cluster: its address, its credentials and a shared connection. Make
 * one and use it from every thread. It does not survive fork(). */
#ifndef LISTWATCH_CLIENT_H
#define LISTWATCH_CLIENT_H

#include <listwatch/context.h>
#include <stddef.h>

LW_BEGIN_DECLS

typedef struct lw_client lw_client;

/* As in every options struct: set `size` to the struct's size, zero means the default, and NULL
 * stands for all defaults. Nothing that it points to is needed after the call, except `argument`.
 */
typedef struct lw_client_options {
    size_t size;

    /* A file. By default the cluster is found as kubectl finds it: in the files that KUBECONFIG
     * lists, in ~/.kube/config, or else around the pod that this runs in. */
    const char *kubeconfig;
    /* In place of a file. Like one, it can name files to read and programs to run. */
    const char *kubeconfig_text;
    /* By default, the kubeconfig's current-context. */
    const char *context;
    /* A URL in place of the cluster's own, to reach one replica. The credentials stay. */
    const char *server;

    /* By default, the program's name and the library's version. What precedes the first slash is
     * the default field manager. */
    const char *user_agent;

    /* By default there is no limit. A watch does not count. */
    double requests_per_second;
    /* How many requests may go at once after a pause; by default, two seconds' worth. */
    int burst;

    /* How often a request is sent again where that is safe; by default 10, negative for never. */
    int retries;

    /* Built-in kinds travel as protobuf. Objects are the same, but lose the fields that are newer
     * than this library. */
    bool uses_protobuf;

    /* A connection that is silent for this long is probed, and given up after half as long again;
     * by default 30 s. */
    int64_t health_check_ms;

    /* Gets each warning of the server, on the thread whose request drew it. */
    void (*on_warning)(const char *text, void *argument);
    void *argument;
} lw_client_options;

/* Reads the configuration. It connects when first used. */
LW_API lw_error *lw_client_new(lw_client **out, const lw_client_options *options);

/* Whatever was made from it, such as a watch, keeps working until that is freed too. */
LW_API void lw_client_free(lw_client *client);

/* The server's URL. */
LW_API const char *lw_client_server(const lw_client *client);

/* The namespace of the kubeconfig's context or of the pod, or else "default". */
LW_API const char *lw_client_namespace(const lw_client *client);

LW_END_DECLS

#endif
