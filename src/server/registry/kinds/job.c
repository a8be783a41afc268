#include "registry/kinds/kinds.h"

const kind_rules job_rules = {
    .group = "batch",
    .kind = "Job",
    .generation = TEXT_LIST("spec"),
    .orphans_by_default = true,
    .fields = (const selectable_field[]){{"status.successful", "status.succeeded", "0"}, {0}},
};

const kind_rules cron_job_rules = {
    .group = "batch",
    .kind = "CronJob",
    .generation = TEXT_LIST("spec"),
};
