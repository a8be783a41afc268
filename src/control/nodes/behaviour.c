#include "nodes/behaviour.h"

#include "support.h"

#include <ctype.h>
#include <stdlib.h>

#define SEPARATORS ", \t\r\n"

enum {
    DEFAULT_DELAY_SECONDS = 10,
    HIGHEST_EXIT_CODE = 255,
    MOST_DIGITS = 9,
    LONGEST_WORD = 40,
};

static const char *const outcome_words[] = {
    [OUTCOME_RUNNING] = "running", [OUTCOME_UNREADY] = "unready", [OUTCOME_SUCCEEDED] = "succeeded",
    [OUTCOME_FAILED] = "failed",   [OUTCOME_EVICTED] = "evicted",
};

/* Returns what follows the digits, or NULL. */
static const char *read_number(int64_t *out, const char *text) {
    char *end = NULL;
    *out = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && end - text <= MOST_DIGITS ? end : NULL;
}

/* Whole seconds only, since the times in a status are no finer. */
static lw_error *read_delay(int64_t *out, const char *name, const char *value) {
    int64_t count = DEFAULT_DELAY_SECONDS;
    const char *unit = value ? read_number(&count, value) : "s";
    int64_t seconds = !unit                  ? 0
                      : same_text(unit, "s") ? 1
                      : same_text(unit, "m") ? 60
                      : same_text(unit, "h") ? 60 * 60
                                             : 0;
    if (!seconds)
        return lw_error_new(LW_ERROR_BAD_INPUT, "%s takes a time such as 30s, 5m or 1h", name);
    *out = count * seconds * MILLISECONDS_PER_SECOND;
    return NULL;
}

static lw_error *read_outcome(behaviour *out, pod_outcome outcome, const char *value) {
    out->outcome = outcome;
    if (!value)
        return NULL;
    if (outcome != OUTCOME_FAILED)
        return lw_error_new(LW_ERROR_BAD_INPUT, "%s takes no value", outcome_words[outcome]);

    int64_t code = 0;
    const char *rest = read_number(&code, value);
    if (!rest || *rest || code < 1 || code > HIGHEST_EXIT_CODE)
        return lw_error_new(LW_ERROR_BAD_INPUT, "failed takes an exit code from 1 to %d",
                            HIGHEST_EXIT_CODE);
    out->exit_code = (int)code;
    return NULL;
}

/* `word` is "name" or "name=value", and is cut in two. */
static lw_error *read_word(behaviour *out, bool *has_outcome, char *word) {
    char *value = strchr(word, '=');
    if (value)
        *value++ = '\0';
    if (same_text(word, "slow"))
        return read_delay(&out->start_ms, word, value);
    if (same_text(word, "after"))
        return read_delay(&out->after_ms, word, value);
    if (same_text(word, "slow-stop"))
        return read_delay(&out->stop_ms, word, value);

    for (pod_outcome outcome = OUTCOME_RUNNING; outcome <= OUTCOME_EVICTED; outcome++) {
        if (!same_text(word, outcome_words[outcome]))
            continue;
        if (*has_outcome)
            return lw_error_new(LW_ERROR_BAD_INPUT, "a pod cannot be both %s and %s",
                                outcome_words[out->outcome], word);
        *has_outcome = true;
        return read_outcome(out, outcome, value);
    }
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "\"%s\" is none of running, unready, succeeded, failed, evicted, slow, "
                        "after and slow-stop",
                        word);
}

static lw_error *read_words(behaviour *out, const char *text) {
    bool has_outcome = false;
    lw_error *err = NULL;
    while (!err && *(text += strspn(text, SEPARATORS))) {
        size_t length = strcspn(text, SEPARATORS);
        char word[LONGEST_WORD + 1] = "";
        for (size_t i = 0; i < length && i < LONGEST_WORD; i++)
            word[i] = text[i] > ' ' && text[i] <= '~' ? text[i] : '?'; /* an event may quote it */
        err = read_word(out, &has_outcome, word);
        text += length;
    }
    return err;
}

static bool pod_belongs_to_job(const lw_object *pod) {
    const lw_object *owner = lw_object_controller(pod);
    return same_text(lw_object_string(owner, "/kind", ""), "Job") &&
           same_text(lw_object_string(owner, "/apiVersion", ""), "batch/v1");
}

/* Helm waits for the pod of a hook or a test to end. */
static bool is_meant_to_end(const lw_object *pod) {
    return pod_belongs_to_job(pod) ||
           (lw_object_annotation(pod, "helm.sh/hook") &&
            !same_text(lw_object_string(pod, "/spec/restartPolicy", "Always"), "Always"));
}

lw_error *behaviour_of_pod(behaviour *out, const lw_object *pod) {
    const behaviour usual = {
        .outcome = is_meant_to_end(pod) ? OUTCOME_SUCCEEDED : OUTCOME_RUNNING,
        .exit_code = 1,
    };
    *out = usual;
    const char *text = lw_object_annotation(pod, BEHAVIOUR_ANNOTATION);
    lw_error *err = text ? read_words(out, text) : NULL;
    if (err)
        *out = usual;
    return err;
}
