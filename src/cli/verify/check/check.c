#include "internal.h"

enum {
    FEWEST_WRITES = 20,
    FEWEST_EVENTS = 20,
    FEWEST_OF_THE_REST = 3,
};

promise verify_check(buffer *evidence, const observed *observed) {
    checker self = {.observed = observed, .evidence = evidence};
    bool holds = timeline_build(&self) && verify_writes(&self) && verify_watches(&self) &&
                 verify_reads(&self);
    timeline_free(&self);
    return holds ? PROMISE_NONE : self.broken;
}

static bool has_answered(const observed *observed, int server) {
    ARRAY_EACH(const observed_get, get, observed->gets) {
        if (get->call.server == server)
            return true;
    }
    ARRAY_EACH(const observed_list, list, observed->lists) {
        if (list->call.server == server)
            return true;
    }
    return false;
}

static void count_watch(tally *out, const observed_watch *watch) {
    bool has_selector = watch->scope.is_by_label || watch->scope.key != ANY_KEY;
    out->watches++;
    for (size_t i = 1; i < watch->entries.count; i++) {
        entry_type type = watch->entries.items[i].type;
        bool is_event = type != ENTRY_OPENED && type != ENTRY_BOOKMARK;
        out->events += is_event;
        out->selected_events += is_event && has_selector;
        out->bookmarks += type == ENTRY_BOOKMARK;

        /* Only what follows a resumption shows where it resumed. */
        out->resumptions +=
            i > 1 && type != ENTRY_OPENED && watch->entries.items[i - 1].type == ENTRY_OPENED;
    }
}

tally verify_tally(const observed *observed) {
    tally out = {.gets = observed->gets.count, .lists = observed->lists.count};
    ARRAY_EACH(const observed_write, write, observed->writes) {
        out.acknowledged += write->outcome == OUTCOME_ACKNOWLEDGED;
        out.refused += write->outcome == OUTCOME_REFUSED;
        out.unknown += write->outcome == OUTCOME_UNKNOWN;
    }
    ARRAY_EACH(const observed_list, list, observed->lists) {
        out.consistent_lists += list->freshness == FRESH_CONSISTENT;
        out.paged_lists += list->pages > 1;
        out.streamed_lists += list->pages == 0;
    }
    ARRAY_EACH(const observed_watch, watch, observed->watches)
        count_watch(&out, watch);
    for (size_t i = 0; i < observed->servers.count; i++) {
        if (!has_answered(observed, (int)i))
            out.silent_server = observed->servers.items[i];
    }
    return out;
}

/* Bookmarks and initial events are not asked for, since a server need not offer them. */
bool verify_has_enough(buffer *lack, const tally *tally) {
    const struct {
        const char *name;
        size_t count;
        size_t fewest;
    } needs[] = {
        {"acknowledged writes", tally->acknowledged, FEWEST_WRITES},
        {"gets", tally->gets, FEWEST_OF_THE_REST},
        {"consistent lists", tally->consistent_lists, FEWEST_OF_THE_REST},
        {"lists in pages", tally->paged_lists, FEWEST_OF_THE_REST},
        {"events", tally->events, FEWEST_EVENTS},
        {"events through a selector", tally->selected_events, FEWEST_OF_THE_REST},
        {"resumptions", tally->resumptions, FEWEST_OF_THE_REST},
    };
    size_t before = lack->length;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].count < needs[i].fewest)
            buffer_printf(lack, "  %s: %zu, of at least %zu\n", needs[i].name, needs[i].count,
                          needs[i].fewest);
    }
    if (tally->silent_server)
        buffer_printf(lack, "  %s answered no read\n", tally->silent_server);
    return lack->length == before;
}

void verify_print_tally(buffer *out, const tally *tally) {
    buffer_printf(out, "%9zu acknowledged writes; %zu more were refused, %zu of unknown outcome\n",
                  tally->acknowledged, tally->refused, tally->unknown);
    buffer_printf(out, "%9zu consistent gets\n", tally->gets);
    buffer_printf(out, "%9zu lists: %zu consistent, %zu in pages, %zu as initial events\n",
                  tally->lists, tally->consistent_lists, tally->paged_lists, tally->streamed_lists);
    buffer_printf(out, "%9zu watches, resumed %zu times\n", tally->watches, tally->resumptions);
    buffer_printf(out, "%9zu events, %zu of them through a selector\n", tally->events,
                  tally->selected_events);
    buffer_printf(out, "%9zu bookmarks\n", tally->bookmarks);
}
