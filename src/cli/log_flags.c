#include "log_flags.h"

#include "commands.h"
#include "log.h"

static const char *level_name;
static const char *format_name = "text";

const flag log_flags[] = {
    {"log-level", 0, "LEVEL", "debug, info, warn, error or off (info)", .text = &level_name},
    {"log-format", 0, "FORMAT", "text or json (text)", .text = &format_name},
    {0},
};

int log_flags_apply(const char *command, const char *default_level) {
    log_level level;
    if (!log_level_from_name(level_name ? level_name : default_level, &level))
        return usage_error(command, "--log-level takes debug, info, warn, error or off, not \"%s\"",
                           level_name);
    if (!text_is_one_of(format_name, TEXT_LIST("text", "json")))
        return usage_error(command, "--log-format takes text or json, not \"%s\"", format_name);
    log_configure(level, text_equal(format_name, "json") ? LOG_FORMAT_JSON : LOG_FORMAT_TEXT);
    return FLAGS_PARSED;
}
