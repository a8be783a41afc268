/* Prints what each form of typed accessor reads in the JSON of its argument. */
#include <listwatch/typed.h>

#include <inttypes.h>
#include <stdio.h>

static int64_t requested_millicores(const lw_object *object) {
    lw_PodSpec spec = lw_Pod_spec(lw_as_Pod(object));
    int64_t millicores = 0;
    for (size_t i = 0; i < lw_PodSpec_containers_count(spec); i++) {
        lw_ResourceRequirements resources = lw_Container_resources(lw_PodSpec_containers(spec, i));
        millicores += lw_ResourceRequirements_requests(resources, "cpu", LW_SCALE_THOUSANDTHS);
    }
    return millicores;
}

static void print_pod(lw_Pod pod) {
    lw_ObjectMeta metadata = lw_Pod_metadata(pod);
    lw_PodSpec spec = lw_Pod_spec(pod);
    lw_Container first = lw_PodSpec_containers(spec, 0);
    lw_HTTPGetAction probe = lw_Probe_httpGet(lw_Container_livenessProbe(first));

    printf("name=%s\n", lw_ObjectMeta_name(metadata));
    printf("created=%" PRId64 "\n", lw_ObjectMeta_creationTimestamp(metadata));
    for (size_t i = 0; i < lw_ObjectMeta_labels_count(metadata); i++) {
        const char *key = lw_ObjectMeta_labels_key(metadata, i);
        printf("label %s=%s\n", key, lw_ObjectMeta_labels(metadata, key));
    }
    printf("has tier=%d\n", lw_ObjectMeta_labels(metadata, "tier") != NULL);
    printf("hostPID=%d\n", lw_PodSpec_hostPID(spec));
    printf("has priority=%d\n", lw_PodSpec_has_priority(spec));
    printf("grace=%" PRId64 "\n", lw_PodSpec_terminationGracePeriodSeconds(spec));
    printf("argument=%s\n", lw_Container_args(first, 1));
    printf("port=%s\n", lw_object_string(lw_HTTPGetAction_port(probe), "", ""));
}

int main(int argc, char **argv) {
    lw_object *object = NULL;
    lw_error *err = lw_object_from_json(&object, argv[argc - 1], strlen(argv[argc - 1]));
    if (err) {
        fprintf(stderr, "%s\n", lw_error_message(err));
        lw_error_free(err);
        return 1;
    }
    print_pod(lw_as_Pod(object));
    printf("millicores=%" PRId64 "\n", requested_millicores(object));
    lw_object_unref(object);
    return 0;
}
