/* The library's side of the informer benchmark; tests/go/pod_informer is client-go's.
 *
 * It caches every pod whole. When its handler has had PODS changes, and again after MORE, it prints
 * how many of them were whole pods, and the sum of their "sequence" annotations. */
#include <listwatch/listwatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DECIMAL = 10
};

typedef struct tally {
    long long pods, more;
    long long changes, whole, sum;
} tally;

static void count_change(const lw_change *change, void *argument) {
    tally *seen = argument;
    const lw_object *pod = lw_change_object(change);
    const char *sequence = lw_object_annotation(pod, "sequence");
    seen->changes++;
    seen->sum += sequence ? strtoll(sequence, NULL, DECIMAL) : 0;
    if (lw_object_has(pod, "/metadata/managedFields/0") && lw_object_has(pod, "/spec/containers/1"))
        seen->whole++;
    if (seen->changes == seen->pods || seen->changes == seen->pods + seen->more) {
        printf("%lld %lld\n", seen->whole, seen->sum);
        fflush(stdout);
    }
}

static void print_error(const lw_error *err, void *out) {
    fprintf(out, "%s\n", lw_error_message(err));
}

int main(int count, char **words) {
    if (count != 4 || (strcmp(words[3], "JSON") != 0 && strcmp(words[3], "protobuf") != 0)) {
        fputs("usage: informer PODS MORE JSON|protobuf\n", stderr);
        return 2;
    }
    tally seen = {strtoll(words[1], NULL, DECIMAL), strtoll(words[2], NULL, DECIMAL)};
    lw_client_options encoding = {sizeof encoding,
                                  .uses_protobuf = strcmp(words[3], "protobuf") == 0};
    lw_informer_options options = {sizeof options, .on_error = print_error, .argument = stderr};
    lw_client *client = NULL;
    lw_informer *pods = NULL;
    lw_handler *handler = NULL;
    lw_error *err = lw_client_new(&client, &encoding);
    if (!err)
        err = lw_informer_new(&pods, NULL, client, "v1/pods", &options);
    if (!err)
        err = lw_handler_new(&handler, pods, count_change, &seen, NULL);
    if (!err)
        lw_context_sleep(NULL, LW_FOREVER);

    print_error(err, stderr);
    lw_error_free(err);
    lw_informer_unref(pods);
    lw_client_free(client);
    return 1;
}
