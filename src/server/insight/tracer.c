#include "insight/tracer.h"

#include "alloc.h"
#include "clock.h"
#include "loop/loop.h"

enum {
    /* One note may exceed it, so that the largest object still passes. */
    QUEUE_BYTES = 4 * 1024 * 1024
};

/* One allocation, which also holds the note's texts. */
typedef struct queued_note {
    list link;
    trace_note note;
    size_t charge;
    char texts[];
} queued_note;

struct trace_subscriber {
    list link; /* unlinked once it has unsubscribed */
    tracer *source;
    trace_scope scope;
    list queue;
    size_t charge;
    queued_note *gap; /* the count at the end of the queue, while notes are being dropped */
    queued_note *lent;

    loop *loop;
    job job;
    bool is_due; /* the job has been posted */
    void (*wake)(void *context);
    void *context;
};

tracer *tracer_new(void) {
    tracer *self = ALLOC(tracer);
    pthread_mutex_init(&self->lock, NULL);
    list_init(&self->subscribers);
    return self;
}

void tracer_free(tracer *self) {
    if (!self)
        return;
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

static queued_note *copy_note(trace_note note) {
    const char **texts[] = {&note.prefix, &note.key,         &note.type,
                            &note.verb,   &note.subresource, &note.user,
                            &note.agent,  &note.manager,     &note.address};
    size_t size = sizeof(queued_note);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;

    queued_note *copy = alloc_bytes(size);
    char *room = copy->texts;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];
        if (text) {
            *texts[i] = room;
            room = stpcpy(room, text) + 1;
        }
    }
    if (note.before)
        size += record_json(record_ref(note.before)).length;
    if (note.after)
        size += record_json(record_ref(note.after)).length;
    copy->note = note;
    copy->charge = size;
    return copy;
}

static void free_note(queued_note *self) {
    if (!self)
        return;
    record_unref(self->note.before);
    record_unref(self->note.after);
    alloc_free(self);
}

static bool is_in_scope(const trace_scope *scope, const trace_note *note) {
    const char *slash = strchr(note->key, '/');
    bytes namespace = {note->key, slash ? (size_t)(slash - note->key) : 0};
    return (!*scope->prefix || text_equal(scope->prefix, note->prefix)) &&
           (!*scope->namespace || bytes_equal(bytes_of(scope->namespace), namespace)) &&
           (!*scope->name || text_equal(scope->name, slash ? slash + 1 : note->key));
}

static queued_note *enqueue(trace_subscriber *self, trace_note note) {
    if (list_is_empty(&self->queue) && !self->is_due) {
        self->is_due = true;
        loop_post(self->loop, &self->job);
    }
    queued_note *added = copy_note(note);
    list_append(&self->queue, &added->link);
    self->charge += added->charge;
    return added;
}

/* Dropping goes on until half of the queue is free, so that gaps are few and events stay whole. */
static void offer(trace_subscriber *self, trace_note note) {
    if (self->charge >= (self->gap ? QUEUE_BYTES / 2 : QUEUE_BYTES)) {
        if (!self->gap)
            self->gap = enqueue(self, (trace_note){HOP_DROPPED, clock_unix_us()});
        self->gap->note.number++;
        return;
    }
    if (!self->scope.has_objects) {
        note.before = NULL;
        note.after = NULL;
    }
    self->gap = NULL;
    enqueue(self, note);
}

void tracer_note(tracer *self, const trace_note *note) {
    pthread_mutex_lock(&self->lock);
    LIST_EACH(link, &self->subscribers) {
        trace_subscriber *subscriber = CONTAINER_OF(link, trace_subscriber, link);
        if (is_in_scope(&subscriber->scope, note))
            offer(subscriber, *note);
    }
    pthread_mutex_unlock(&self->lock);
}

static void wake_subscriber(job *work) {
    trace_subscriber *self = CONTAINER_OF(work, trace_subscriber, job);
    pthread_mutex_lock(&self->source->lock);
    self->is_due = false;
    bool is_subscribed = list_is_linked(&self->link);
    pthread_mutex_unlock(&self->source->lock);
    if (is_subscribed)
        self->wake(self->context);
    else
        alloc_free(self);
}

trace_subscriber *trace_subscribe(tracer *source, trace_scope scope, void (*wake)(void *context),
                                  void *context) {
    trace_subscriber *self = ALLOC(trace_subscriber);
    *self = (trace_subscriber){
        .source = source,
        .scope = scope,
        .loop = loop_current(),
        .job.run = wake_subscriber,
        .wake = wake,
        .context = context,
    };
    list_init(&self->queue);
    pthread_mutex_lock(&source->lock);
    list_append(&source->subscribers, &self->link);
    source->is_on = true;
    pthread_mutex_unlock(&source->lock);
    return self;
}

const trace_note *trace_next(trace_subscriber *self) {
    free_note(self->lent);
    pthread_mutex_lock(&self->source->lock);
    list *first = list_pop(&self->queue);
    self->lent = first ? CONTAINER_OF(first, queued_note, link) : NULL;
    if (self->lent)
        self->charge -= self->lent->charge;
    if (self->lent == self->gap)
        self->gap = NULL;
    pthread_mutex_unlock(&self->source->lock);
    return self->lent ? &self->lent->note : NULL;
}

void trace_unsubscribe(trace_subscriber *self) {
    tracer *source = self->source;
    pthread_mutex_lock(&source->lock);
    list_remove(&self->link);
    source->is_on = !list_is_empty(&source->subscribers);
    bool is_due = self->is_due;
    pthread_mutex_unlock(&source->lock);

    free_note(self->lent);
    for (list *link; (link = list_pop(&self->queue));)
        free_note(CONTAINER_OF(link, queued_note, link));
    if (!is_due) /* or else the job frees it */
        alloc_free(self);
}
