/* A recorder writes the Events that `kubectl describe` shows. It does so in the background, and an
 * event that repeats becomes one Event with a count. */
#ifndef LISTWATCH_RECORDER_H
#define LISTWATCH_RECORDER_H

#include <listwatch/client.h>
#include <listwatch/object.h>

LW_BEGIN_DECLS

typedef struct lw_recorder lw_recorder;

typedef enum lw_severity {
    LW_SEVERITY_NORMAL,
    LW_SEVERITY_WARNING,
} lw_severity;

typedef struct lw_recorder_options {
    size_t size;
    const char *instance; /* which copy of the component this is, such as a node's name */

    /* Hears of each event that is given up, on any thread. `err` is borrowed. */
    void (*on_error)(const lw_error *err, void *argument);
    void *argument;
} lw_recorder_options;

/* `component` names the source of the events, such as "backup-controller". */
LW_API lw_error *lw_recorder_new(lw_recorder **out, lw_client *client, const char *component,
                                 const lw_recorder_options *options);

/* Drops what has not been sent. */
LW_API void lw_recorder_free(lw_recorder *recorder);

/* Never waits. `object` needs its own apiVersion and kind, so not those of a PartialObjectMetadata.
 * `reason` is a word such as "ScaledUp", and `format` is printf's. An event is given up if the
 * server refuses it or stays out of reach, or if 4,096 others are waiting. */
LW_API void lw_record(lw_recorder *recorder, const lw_object *object, lw_severity severity,
                      const char *reason, const char *format, ...) LW_PRINTF(5, 6);

/* Waits until no event is left to send. */
LW_API lw_error *lw_recorder_flush(lw_context *ctx, lw_recorder *recorder);

LW_END_DECLS

#endif
