#include "registry/kinds/pod/check.h"
#include "registry/kinds/volume.h"

enum {
    HIGHEST_MODE = 0777,
    HIGHEST_PARTITION = 255,
    SHORTEST_TOKEN_SECONDS = 600,
};

#define LONGEST_TOKEN_SECONDS (INT64_C(1) << 32)

const char *name_check_no_backsteps(const char *path) {
    bool steps_back = text_equal(path, "..") || text_starts_with(path, "../") ||
                      text_ends_with(path, "/..") || strstr(path, "/../");
    return steps_back ? "must not contain '..'" : NULL;
}

const char *name_check_relative_path(const char *path) {
    return *path == '/' ? "must be a relative path" : name_check_no_backsteps(path);
}

/* The kubelet keeps the names that start with two dots for itself. */
static const char *name_check_file_path(const char *path) {
    return text_starts_with(path, "..") ? "must not start with '..'"
                                        : name_check_relative_path(path);
}

static void check_file(causes *found, const field_path *path, const json *file) {
    check_required_name(found, path, file, "path", name_check_file_path);
    check_range(found, path, file, "mode", 0, HIGHEST_MODE);
}

static void check_keyed_file(causes *found, const field_path *path, const json *file) {
    check_required(found, path, file, "key");
    check_file(found, path, file);
}

static void check_keyed_files(causes *found, const field_path *path, const json *source) {
    check_range(found, path, source, "defaultMode", 0, HIGHEST_MODE);
    check_items(found, path, source, "items", check_keyed_file);
}

static void check_downward_files(causes *found, const field_path *path, const json *source) {
    check_range(found, path, source, "defaultMode", 0, HIGHEST_MODE);
    JSON_EACH_ITEM(file, json_get(source, "items")) {
        check_file(found, path, file);
        check_downward_file(found, path, file);
    }
}

static void check_projection(causes *found, const field_path *volume_path, const field_path *path,
                             const json_member *projection) {
    const json *source = projection->value;
    if (text_equal(projection->key, "downwardAPI")) {
        check_downward_files(found, path, source);
    } else if (text_equal(projection->key, "serviceAccountToken")) {
        check_range(found, path, source, "expirationSeconds", SHORTEST_TOKEN_SECONDS,
                    LONGEST_TOKEN_SECONDS);
        check_file(found, volume_path, source);
    } else {
        check_required(found, path, source, "name");
        check_keyed_files(found, path, source);
    }
}

static void check_projected(causes *found, const field_path *path, const json *projected) {
    check_range(found, path, projected, "defaultMode", 0, HIGHEST_MODE);
    hash_map files = {0};
    JSON_EACH_ITEM(source, json_get(projected, "sources")) {
        const field_path *source_path = PATH_INDEX(PATH_FIELD(path, "sources"), source_index);
        if (json_count(source) > 1)
            cause_forbidden(found, source_path, "may not specify more than 1 volume type");
        JSON_EACH_MEMBER(projection, source) {
            check_projection(found, path, PATH_FIELD(source_path, projection->key), projection);
            JSON_EACH_ITEM(file, json_get(projection->value, "items")) {
                const char *name = json_text_at(file, "path");
                if (*name && was_seen(&files, name))
                    cause_invalid_text(found, path, name, "conflicting duplicate paths");
            }
        }
    }
    hash_map_free(&files);
}

static void check_empty_dir(causes *found, const field_path *path, const json *source) {
    if (*json_text_at(source, "sizeLimit") == '-')
        cause_forbidden(found, PATH_FIELD(path, "sizeLimit"), "must not be negative");
}

static void check_host_path(causes *found, const field_path *path, const json *source) {
    if (!*json_text_at(source, "path"))
        return;
    check_member_name(found, path, source, "path", name_check_no_backsteps);
    check_choice(found, path, source, "type",
                 TEXT_LIST("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate",
                           "File", "FileOrCreate", "Socket"));
}

static void check_git_repo(causes *found, const field_path *path, const json *source) {
    check_member_name(found, path, source, "directory", name_check_relative_path);
}

static void check_partition(causes *found, const field_path *path, const json *source) {
    check_range(found, path, source, "partition", 0, HIGHEST_PARTITION);
}

static void check_nfs(causes *found, const field_path *path, const json *source) {
    if (*json_text_at(source, "path") != '/')
        refuse_member(found, path, source, "path", "must be an absolute path");
}

static void check_claim_template(causes *found, const field_path *path, const json *template) {
    const field_path *metadata_path = PATH_FIELD(path, "metadata");
    JSON_EACH_MEMBER(member, json_get(template, "metadata")) {
        const field_path *own_path = PATH_FIELD(metadata_path, member->key);
        if (text_equal(member->key, "labels"))
            check_labels(found, own_path, member->value);
        else if (text_equal(member->key, "annotations"))
            check_annotations(found, own_path, member->value);
        else
            cause_forbidden(found, own_path, "cannot be set");
    }
    check_member(found, path, template, "spec", check_claim_spec);
}

static void check_ephemeral(causes *found, const field_path *path, const json *source) {
    check_member(found, path, source, "volumeClaimTemplate", check_claim_template);
}

typedef struct volume_type {
    const char *key;
    const char *const *required;
    value_check *check;
    const char *path_name; /* what causes call it, if not `key` */
} volume_type;

/* Of several in one volume, the first here counts. */
static const volume_type volume_types[] = {
    {"emptyDir", NULL, check_empty_dir},
    {"hostPath", TEXT_LIST("path"), check_host_path},
    {"gitRepo", TEXT_LIST("repository"), check_git_repo},
    {"gcePersistentDisk", TEXT_LIST("pdName"), check_partition, "persistentDisk"},
    {"awsElasticBlockStore", TEXT_LIST("volumeID"), check_partition},
    {"secret", TEXT_LIST("secretName"), check_keyed_files},
    {"nfs", TEXT_LIST("server", "path"), check_nfs},
    {"iscsi", TEXT_LIST("targetPortal", "iqn")},
    {"glusterfs", TEXT_LIST("endpoints", "path")},
    {"flocker"},
    {"persistentVolumeClaim", TEXT_LIST("claimName")},
    {"rbd", TEXT_LIST("monitors", "image")},
    {"cinder", TEXT_LIST("volumeID")},
    {"cephfs", TEXT_LIST("monitors")},
    {"quobyte", TEXT_LIST("registry", "volume")},
    {"downwardAPI", NULL, check_downward_files},
    {"fc"},
    {"flexVolume", TEXT_LIST("driver")},
    {"configMap", TEXT_LIST("name"), check_keyed_files},
    {"azureFile", TEXT_LIST("secretName", "shareName")},
    {"vsphereVolume", TEXT_LIST("volumePath")},
    {"photonPersistentDisk", TEXT_LIST("pdID")},
    {"portworxVolume", TEXT_LIST("volumeID")},
    {"azureDisk", TEXT_LIST("diskName", "diskURI")},
    {"storageos", TEXT_LIST("volumeName")},
    {"projected", NULL, check_projected},
    {"scaleIO", TEXT_LIST("gateway", "system", "volumeName")},
    {"csi", TEXT_LIST("driver")},
    {"ephemeral", TEXT_LIST("volumeClaimTemplate"), check_ephemeral},
};

static void check_source(causes *found, const field_path *path, const json *volume) {
    size_t sources = json_count(volume) - 1; /* all but the name */
    size_t seen = 0;
    for (size_t i = 0; i < COUNT_OF(volume_types) && seen < sources; i++) {
        const volume_type *type = &volume_types[i];
        const json *source = json_get(volume, type->key);
        if (!source)
            continue;
        if (seen++ > 0) {
            cause_forbidden(found, PATH_FIELD(path, type->key),
                            "may not specify more than 1 volume type");
            continue;
        }
        const field_path *own_path =
            PATH_FIELD(path, type->path_name ? type->path_name : type->key);
        for (const char *const *key = type->required; key && *key; key++)
            check_required(found, own_path, source, *key);
        if (type->check)
            type->check(found, own_path, source);
    }
}

void check_volumes(causes *found, const field_path *path, pod_scope *scope) {
    JSON_EACH_ITEM(volume, json_get(scope->spec, "volumes")) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, "volumes"), volume_index);
        const char *name = json_text_at(volume, "name");
        size_t earlier_causes = json_count(found->list);
        check_source(found, own_path, volume);
        check_required_name(found, own_path, volume, "name", name_check_dns_label);
        if (hash_map_get(&scope->volumes, name))
            cause_duplicate(found, PATH_FIELD(own_path, "name"), json_get(volume, "name"));
        if (json_count(found->list) == earlier_causes)
            hash_map_put(&scope->volumes, name, volume);
    }
}
