/* When a CronJob runs. Both are name checks. */
#pragma once

/* Five fields as cron has them, a word such as @daily, or @every and a duration. */
const char *name_check_schedule(const char *schedule);

/* Against the system's time zone database; by its form alone if the system has none. */
const char *name_check_time_zone(const char *name);
