/* Writes listwatch/typed.h from the schema table. The build runs it: typedgen FILE. */
#include "schema/builtin.h"

#include <stdio.h>
#include <stdlib.h>

/* A type is named without its group, so no two of these may reach types of the same name. */
static const char *const common_kinds[][2] = {
    {"v1", "ConfigMap"},
    {"v1", "Event"},
    {"v1", "Namespace"},
    {"v1", "Node"},
    {"v1", "PersistentVolume"},
    {"v1", "PersistentVolumeClaim"},
    {"v1", "Pod"},
    {"v1", "Secret"},
    {"v1", "Service"},
    {"v1", "ServiceAccount"},
    {"apps/v1", "DaemonSet"},
    {"apps/v1", "Deployment"},
    {"apps/v1", "ReplicaSet"},
    {"apps/v1", "StatefulSet"},
    {"autoscaling/v2", "HorizontalPodAutoscaler"},
    {"batch/v1", "CronJob"},
    {"batch/v1", "Job"},
    {"coordination.k8s.io/v1", "Lease"},
    {"discovery.k8s.io/v1", "EndpointSlice"},
    {"networking.k8s.io/v1", "Ingress"},
    {"networking.k8s.io/v1", "NetworkPolicy"},
    {"policy/v1", "PodDisruptionBudget"},
};

static const char opening[] =
    "/* Typed accessors, generated from the schemas of Kubernetes %s.\n"
    " *\n"
    " * A type, such as lw_PodSpec, is a view of a borrowed object, which is its `object` member.\n"
    " * lw_as_KIND() gives the view of a whole object, and lw_TYPE_FIELD() reads a field. Names\n"
    " * are spelled as in the API reference. What is absent reads as \"\", 0, false or a view of\n"
    " * NULL, so calls chain without checks.\n"
    " *\n"
    " *     a list       _FIELD(view, index) and _FIELD_count(view)\n"
    " *     a map        _FIELD(view, key), _FIELD_count(view) and _FIELD_key(view, index);\n"
    " *                  an absent string is NULL\n"
    " *     optional     also _has_FIELD(view), where absent and zero differ\n"
    " *     a quantity   takes an lw_scale\n"
    " *     a time       milliseconds since 1970\n"
    " *     bytes        base64 */\n"
    "#ifndef LISTWATCH_TYPED_H\n"
    "#define LISTWATCH_TYPED_H\n"
    "\n"
    "#include <listwatch/units.h>\n"
    "#include <string.h>\n"
    "\n"
    "/* Older compilers would only warn of a misspelt field. */\n"
    "#if defined(__GNUC__) && !defined(__cplusplus)\n"
    "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"
    "#endif\n";

enum {
    MOST_TYPES = 1000,
    TEXT_SIZE = 256,
};

typedef struct generator {
    FILE *out;
    const schema *written[MOST_TYPES];
    size_t written_count;
} generator;

/* A value is read by putting the expression for its lw_object between `before` and `after`. */
typedef struct reader {
    const char *result;
    const char *before;
    const char *after;
    const char *parameters; /* that it needs besides */
} reader;

static const char *short_name(const schema *type) {
    return strrchr(type->name, '.') + 1;
}

static bool is_container(const schema *type) {
    return type->type == SCHEMA_LIST || type->type == SCHEMA_MAP;
}

static reader reader_of(const schema *type, bool is_in_map) {
    switch (type->type) {
    case SCHEMA_BOOLEAN:
        return (reader){"bool ", "lw_object_boolean(", ", \"\", false)", ""};
    case SCHEMA_INT32:
    case SCHEMA_INT64:
        return (reader){"int64_t ", "lw_object_integer(", ", \"\", 0)", ""};
    case SCHEMA_STRING:
    case SCHEMA_BYTES:
        return (reader){"const char *", "lw_object_string(",
                        is_in_map ? ", \"\", NULL)" : ", \"\", \"\")", ""};
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
        return (reader){"int64_t ", "lw_object_time_ms(", ", \"\", 0)", ""};
    case SCHEMA_QUANTITY:
        return (reader){"int64_t ", "lw_object_quantity(", ", \"\", scale, 0)", ", lw_scale scale"};
    default:
        return (reader){"const lw_object *", "", "", ""};
    }
}

static void write_getter(FILE *out, const char *owner, const schema_field *field,
                         const char *member) {
    const schema *type = field->schema;
    bool is_map = type->type == SCHEMA_MAP;
    const char *parameters = "";
    char value[2 * TEXT_SIZE];
    if (is_container(type)) {
        parameters = is_map ? ", const char *key" : ", size_t index";
        snprintf(value, sizeof value,
                 is_map ? "lw_object_member(%s, key)" : "lw_object_item(%s, index)", member);
        member = value;
        type = type->element;
    }

    if (type->type == SCHEMA_STRUCT) {
        fprintf(out, "static inline lw_%s lw_%s_%s(lw_%s view%s) {\n", short_name(type), owner,
                field->name, owner, parameters);
        fprintf(out, "    lw_%s part = {%s};\n    return part;\n}\n", short_name(type), member);
        return;
    }
    reader how = reader_of(type, is_map);
    fprintf(out, "static inline %slw_%s_%s(lw_%s view%s%s) {\n", how.result, owner, field->name,
            owner, parameters, how.parameters);
    fprintf(out, "    return %s%s%s;\n}\n", how.before, member, how.after);
}

static void write_field(FILE *out, const char *owner, const schema_field *field) {
    char member[TEXT_SIZE];
    snprintf(member, sizeof member, "lw_object_member(view.object, \"%s\")", field->name);
    write_getter(out, owner, field, member);

    if (is_container(field->schema)) {
        fprintf(out, "static inline size_t lw_%s_%s_count(lw_%s view) {\n", owner, field->name,
                owner);
        fprintf(out, "    return lw_object_count(%s);\n}\n", member);
    }
    if (field->schema->type == SCHEMA_MAP) {
        fprintf(out, "static inline const char *lw_%s_%s_key(lw_%s view, size_t index) {\n", owner,
                field->name, owner);
        fprintf(out, "    return lw_object_item_key(%s, index);\n}\n", member);
    }
    if (field->is_pointer) {
        fprintf(out, "static inline bool lw_%s_has_%s(lw_%s view) {\n", owner, field->name, owner);
        fprintf(out, "    return lw_object_has(view.object, \"/%s\");\n}\n", field->name);
    }
}

/* False if it was noted before. */
static bool note_written(generator *self, const schema *type) {
    for (size_t i = 0; i < self->written_count; i++) {
        if (self->written[i] == type)
            return false;
    }
    if (self->written_count == MOST_TYPES) {
        fprintf(stderr, "typedgen: more than %d types\n", MOST_TYPES);
        exit(EXIT_FAILURE);
    }
    self->written[self->written_count++] = type;
    return true;
}

/* A view is a struct, because C only warns of a pointer to the wrong type. */
static void write_type(generator *self, const schema *type) {
    if (is_container(type))
        type = type->element;
    if (type->type != SCHEMA_STRUCT || !note_written(self, type))
        return;
    for (size_t i = 0; i < type->field_count; i++)
        write_type(self, type->fields[i].schema);

    const char *name = short_name(type);
    fprintf(self->out, "\n/* %s */\n", type->name);
    fprintf(self->out, "typedef struct lw_%s {\n    const lw_object *object;\n} lw_%s;\n", name,
            name);
    for (size_t i = 0; i < type->field_count; i++)
        write_field(self->out, name, &type->fields[i]);
}

static void write_kind(generator *self, const char *api_version, const char *kind) {
    write_type(self, builtin_schema(api_version, kind));
    fprintf(self->out,
            "/* A view of NULL if `object` is of another kind or version. */\n"
            "static inline lw_%s lw_as_%s(const lw_object *object) {\n"
            "    bool fits = strcmp(lw_object_string(object, \"/kind\", \"\"), \"%s\") == 0 &&\n"
            "        strcmp(lw_object_string(object, \"/apiVersion\", \"\"), \"%s\") == 0;\n"
            "    lw_%s view = {fits ? object : NULL};\n"
            "    return view;\n"
            "}\n",
            kind, kind, kind, api_version, kind);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: typedgen FILE\n", stderr);
        return 2;
    }
    generator self = {.out = fopen(argv[1], "w")};
    if (!self.out) {
        perror(argv[1]);
        return EXIT_FAILURE;
    }

    fprintf(self.out, opening, builtin_release);
    for (size_t i = 0; i < COUNT_OF(common_kinds); i++)
        write_kind(&self, common_kinds[i][0], common_kinds[i][1]);
    fputs("\n#endif\n", self.out);

    bool has_failed = ferror(self.out);
    if (fclose(self.out) != 0 || has_failed) {
        perror(argv[1]);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
