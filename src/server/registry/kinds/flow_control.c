/* API priority and fairness, which is stored and has no effect. */
#include "registry/kinds/cells.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/unenforced.h"

#define GROUP "flowcontrol.apiserver.k8s.io"

enum {
    USUAL_PRECEDENCE = 1000,
    USUAL_SHARES = 30,
    USUAL_HAND_SIZE = 8,
    USUAL_QUEUES = 64,
    USUAL_QUEUE_LENGTH = 50,
};

static void replace_zero(json *object, const char *key, int64_t value) {
    if (json_integer_at(object, key, 0) == 0)
        json_set_integer(object, key, value);
}

static void set_schema_defaults(json *schema) {
    replace_zero(json_get(schema, "spec"), "matchingPrecedence", USUAL_PRECEDENCE);
}

static void fill_schema_row(json *cells, const json *schema, const resource *self) {
    (void)self;
    const json *dangling = item_of_type(json_at(schema, "status.conditions"), "Dangling");
    cell_name(cells, schema);
    cell_text(cells, json_text_at(schema, "spec.priorityLevelConfiguration.name"));
    cell_value_or(cells, json_at(schema, "spec.matchingPrecedence"), CELL_NONE);
    cell_value_or(cells, json_at(schema, "spec.distinguisherMethod.type"), CELL_NONE);
    cell_age(cells, schema);
    cell_value_or(cells, json_get(dangling, "status"), "?");
}

const kind_rules flow_schema_rules = {
    .group = GROUP,
    .kind = "FlowSchema",
    .generation = TEXT_LIST("spec"),
    .partials = status_changes_nothing_else,
    .set_defaults = set_schema_defaults,
    .admit = admit_unenforced,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"PriorityLevel"},
                                      {"MatchingPrecedence"},
                                      {"DistinguisherMethod"},
                                      AGE_COLUMN,
                                      {"MissingPL"},
                                      {0}},
    .fill_row = fill_schema_row,
};

static void set_level_defaults(json *level) {
    json *exempt = json_at(level, "spec.exempt");
    default_integer(exempt, "nominalConcurrencyShares", 0);
    default_integer(exempt, "lendablePercent", 0);

    json *limited = json_at(level, "spec.limited");
    default_integer(limited, "nominalConcurrencyShares", USUAL_SHARES);
    default_integer(limited, "lendablePercent", 0);

    json *queuing = json_at(limited, "limitResponse.queuing");
    replace_zero(queuing, "handSize", USUAL_HAND_SIZE);
    replace_zero(queuing, "queues", USUAL_QUEUES);
    replace_zero(queuing, "queueLengthLimit", USUAL_QUEUE_LENGTH);
}

static void fill_level_row(json *cells, const json *level, const resource *self) {
    (void)self;
    const json *queuing = json_at(level, "spec.limited.limitResponse.queuing");
    cell_name(cells, level);
    cell_text(cells, json_text_at(level, "spec.type"));
    cell_value_or(cells, json_at(level, "spec.limited.nominalConcurrencyShares"), CELL_NONE);
    cell_value_or(cells, json_get(queuing, "queues"), CELL_NONE);
    cell_value_or(cells, json_get(queuing, "handSize"), CELL_NONE);
    cell_value_or(cells, json_get(queuing, "queueLengthLimit"), CELL_NONE);
    cell_age(cells, level);
}

const kind_rules priority_level_rules = {
    .group = GROUP,
    .kind = "PriorityLevelConfiguration",
    .generation = TEXT_LIST("spec"),
    .partials = status_changes_nothing_else,
    .set_defaults = set_level_defaults,
    .admit = admit_unenforced,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Type"},
                                      {"NominalConcurrencyShares"},
                                      {"Queues"},
                                      {"HandSize"},
                                      {"QueueLengthLimit"},
                                      AGE_COLUMN,
                                      {0}},
    .fill_row = fill_level_row,
};
