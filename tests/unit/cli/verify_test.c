/* The checker of `listwatch verify`, on records written by hand. */
#include "check.h"

#include "verify/check/check.h"

static observed seen;
static int64_t now;
static int64_t version;
static object_state live[KEY_COUNT];

static const scope everything = {ANY_KEY, false};
static const scope labelled = {ANY_KEY, true};

static int begin(void **state) {
    (void)state;
    ARRAY_ADD(seen.servers, "a");
    now = 0;
    version = 100;
    for (int key = 0; key < KEY_COUNT; key++)
        live[key] = (object_state){.key = key};
    return 0;
}

static int end(void **state) {
    (void)state;
    observed_free(&seen);
    return 0;
}

static call next_call(void) {
    now += 2;
    return (call){0, now - 1, now};
}

static observed_write *last_write(void) {
    return &seen.writes.items[seen.writes.count - 1];
}

/* An acknowledged write upon `live`. Returns what an event about it would hold. */
static object_state perform(write_verb verb, int writer, int key, bool is_selected) {
    observed_write write = {next_call(), verb, OUTCOME_ACKNOWLEDGED, writer, key, 0, {0}, {0}};
    object_state state = live[key];
    int32_t number = (int32_t)seen.writes.count + 1;
    write.base = verb == VERB_UPDATE || verb == VERB_DELETE ? state.version : 0;
    state.version = ++version;
    if (verb == VERB_CREATE)
        state.content = (content){.birth = number};
    if (verb == VERB_CREATE || verb == VERB_UPDATE)
        state.content.is_selected = is_selected;
    if (verb != VERB_DELETE) {
        state.content.write = state.content.marks[writer] = number;
        write.sent = state.content;
        write.result = state;
    }
    ARRAY_ADD(seen.writes, write);
    live[key] = verb == VERB_DELETE ? (object_state){.key = key} : state;
    return state;
}

static void get(object_state state) {
    ARRAY_ADD(seen.gets, (observed_get){next_call(), state.version != 0, state});
}

static object_state create(int key) {
    get(perform(VERB_CREATE, 0, key, true));
    return live[key];
}

static object_state update(int key, bool is_selected) {
    get(perform(VERB_UPDATE, 0, key, is_selected));
    return live[key];
}

static object_state delete_object(int key) {
    return perform(VERB_DELETE, 0, key, false);
}

static observed_list *list_now(scope scope) {
    observed_list list = {.call = next_call(), .scope = scope, .version = version, .pages = 1};
    for (int key = 0; key < KEY_COUNT; key++) {
        if (live[key].version && scope_includes(scope, &live[key]))
            ARRAY_ADD(list.items, live[key]);
    }
    ARRAY_ADD(seen.lists, list);
    return &seen.lists.items[seen.lists.count - 1];
}

static void event(entry_type type, object_state state) {
    observed_watch *watch = &seen.watches.items[seen.watches.count - 1];
    ARRAY_ADD(watch->entries, (watch_entry){type, 0, ++now, state});
}

static void mark(entry_type type, int64_t at) {
    event(type, (object_state){.version = at});
}

static void watch(scope scope) {
    ARRAY_ADD(seen.watches, (observed_watch){.scope = scope});
    mark(ENTRY_OPENED, version);
}

static void expect(promise broken) {
    buffer evidence = {0};
    promise found = verify_check(&evidence, &seen);
    if (found != broken)
        print_error("%s", buffer_text(&evidence));
    assert_int_equal(found, broken);
    assert_int_equal(evidence.length == 0, broken == PROMISE_NONE);
    buffer_free(&evidence);
}

TEST(a_gap_is_shown_by_the_write_and_the_events_around_it) {
    watch(everything);
    event(ENTRY_ADDED, create(0));
    create(1);
    event(ENTRY_ADDED, create(2));
    buffer evidence = {0};
    assert_int_equal(verify_check(&evidence, &seen), PROMISE_GAPLESS);
    assert_string_equal(buffer_text(&evidence),
                        "Broken: a watch has no gap.\n"
                        "  0.0000-0.0000s a: write 2, a create of object-1, was acknowledged: "
                        "object-1 at version 102 {write 2, birth 2, marks 2 0 0 0, selected}\n"
                        "  0.0000s a: watch 1 got ADDED "
                        "object-0 at version 101 {write 1, birth 1, marks 1 0 0 0, selected}\n"
                        "  0.0000s a: watch 1 got ADDED "
                        "object-2 at version 103 {write 3, birth 3, marks 3 0 0 0, selected}\n");
    buffer_free(&evidence);
}

TEST(events_out_of_order) {
    watch(everything);
    object_state first = create(0);
    event(ENTRY_ADDED, create(1));
    event(ENTRY_ADDED, first);
    expect(PROMISE_ORDERED);
}

TEST(an_event_twice) {
    watch(everything);
    event(ENTRY_ADDED, create(0));
    expect(PROMISE_NONE);
    event(ENTRY_ADDED, live[0]);
    expect(PROMISE_UNIQUE);
}

TEST(a_resumption_too_early) {
    watch(everything);
    event(ENTRY_ADDED, create(0));
    mark(ENTRY_OPENED, version);
    event(ENTRY_ADDED, live[0]);
    expect(PROMISE_RESUMABLE);
}

TEST(a_resumption_too_late) {
    watch(everything);
    event(ENTRY_ADDED, create(0));
    mark(ENTRY_OPENED, version);
    create(1);
    event(ENTRY_ADDED, create(2));
    expect(PROMISE_RESUMABLE);
}

TEST(a_deletion_that_only_its_writer_knows_of) {
    watch(everything);
    event(ENTRY_ADDED, create(0));
    delete_object(0);
    event(ENTRY_ADDED, create(0));
    expect(PROMISE_GAPLESS);
}

TEST(a_bookmark_ahead_of_an_event) {
    watch(everything);
    mark(ENTRY_BOOKMARK, ++version);
    expect(PROMISE_NONE);
    mark(ENTRY_BOOKMARK, create(0).version);
    expect(PROMISE_BOOKMARKS);
}

TEST(a_bookmark_behind_an_event) {
    watch(everything);
    event(ENTRY_ADDED, create(0));
    mark(ENTRY_BOOKMARK, version - 1);
    expect(PROMISE_BOOKMARKS);
}

TEST(leaving_a_selector_shows_the_old_content) {
    object_state old = create(0);
    watch(labelled);
    old.version = update(0, false).version;
    event(ENTRY_DELETED, old);
    update(0, false);
    event(ENTRY_ADDED, update(0, true));
    expect(PROMISE_NONE);
    event(ENTRY_DELETED, update(0, false));
    expect(PROMISE_TRUE_EVENTS);
}

TEST(a_deletion_that_nobody_asked_for) {
    object_state last = create(0);
    watch(everything);
    last.version = ++version;
    event(ENTRY_DELETED, last);
    expect(PROMISE_NO_LOST_UPDATE);
}

TEST(a_list_with_too_little_or_too_much) {
    create(0);
    create(1);
    observed_list *list = list_now(everything);
    expect(PROMISE_NONE);
    list->items.count--;
    expect(PROMISE_LISTS);
    ARRAY_ADD(list->items, live[1]);
    ARRAY_ADD(list->items, live[1]);
    expect(PROMISE_LISTS);
}

TEST(pages_of_different_times) {
    create(0);
    observed_list *list = list_now(everything);
    list->pages = 2;
    list->other_version = version + 1;
    expect(PROMISE_PAGES);
    list->other_version = 0;
    list->items.items[0] = update(0, true);
    list->call.ended = now;
    expect(PROMISE_PAGES);
}

TEST(an_old_list_is_wrong_only_if_a_newer_was_asked_for) {
    create(0);
    observed_list *list = list_now(everything);
    update(0, true);
    list->call = next_call();
    expect(PROMISE_FRESH);
    list->freshness = FRESH_ANY;
    expect(PROMISE_NONE);
    list->freshness = FRESH_NOT_OLDER;
    list->asked_version = version;
    expect(PROMISE_LISTS);
    list->freshness = FRESH_EXACT;
    list->asked_version = list->version - 1;
    expect(PROMISE_LISTS);
}

TEST(an_old_get_is_wrong_only_after_the_write_was_known) {
    object_state old = create(0);
    update(0, true);
    get(old);
    expect(PROMISE_FRESH);
    seen.gets.items[seen.gets.count - 1].call.began = last_write()->call.began;
    expect(PROMISE_NONE);
}

TEST(a_get_of_what_was_deleted) {
    object_state old = create(0);
    delete_object(0);
    get(old);
    expect(PROMISE_FRESH);
    last_write()->outcome = OUTCOME_UNKNOWN;
    expect(PROMISE_NONE);
}

TEST(an_acknowledged_create_that_vanishes) {
    perform(VERB_CREATE, 0, 0, true);
    get((object_state){.key = 0});
    expect(PROMISE_DURABLE);
}

TEST(a_version_that_is_given_out_again) {
    create(0);
    version--;
    create(1);
    expect(PROMISE_DURABLE);
}

TEST(a_version_that_goes_back) {
    create(0);
    version -= 10;
    create(1);
    expect(PROMISE_ONE_HISTORY);
}

TEST(two_updates_of_one_version) {
    object_state old = create(0);
    update(0, true);
    live[0] = old;
    update(0, true);
    expect(PROMISE_NO_LOST_UPDATE);
}

TEST(two_deletes_of_one_version) {
    object_state old = create(0);
    delete_object(0);
    live[0] = old;
    delete_object(0);
    expect(PROMISE_NO_LOST_UPDATE);
}

TEST(a_patch_that_undoes_another) {
    object_state old = create(0);
    get(perform(VERB_PATCH, 1, 0, true));
    live[0] = old;
    perform(VERB_PATCH, 2, 0, true);
    expect(PROMISE_NO_LOST_UPDATE);
}

TEST(a_write_that_happens_twice_or_although_refused) {
    create(0);
    get(perform(VERB_PATCH, 1, 0, true));
    last_write()->outcome = OUTCOME_REFUSED;
    expect(PROMISE_ONE_HISTORY);
    last_write()->outcome = OUTCOME_UNKNOWN;
    expect(PROMISE_NONE);
    live[0].version = ++version;
    get(live[0]);
    expect(PROMISE_ONE_HISTORY);
}

TEST(an_empty_record_breaks_nothing_and_proves_nothing) {
    expect(PROMISE_NONE);
    buffer lack = {0};
    tally tally = verify_tally(&seen);
    assert_false(verify_has_enough(&lack, &tally));
    assert_non_null(strstr(buffer_text(&lack), "acknowledged writes: 0"));
    buffer_free(&lack);
}

/* One write of an honest server, whose answer may be lost, and which may then not have happened. */
static void write_at_random(uint64_t *seed, bool is_watched, scope scope) {
    int key = (int)random_below(seed, 2);
    object_state before = live[key];
    write_verb verb = before.version ? VERB_UPDATE + random_below(seed, 3) : VERB_CREATE;
    if (verb == VERB_UPDATE || verb == VERB_DELETE)
        get(before);
    object_state after =
        perform(verb, (int)random_below(seed, WRITER_COUNT), key, random_below(seed, 2));
    uint64_t fate = random_below(seed, 4);
    if (fate < 2)
        last_write()->outcome = OUTCOME_UNKNOWN;
    if (fate == 0) {
        live[key] = before;
        return;
    }

    bool was_in = before.version && scope_includes(scope, &before);
    bool is_in = verb != VERB_DELETE && scope_includes(scope, &after);
    before.version = after.version;
    if (is_watched && (was_in || is_in))
        event(!was_in ? ENTRY_ADDED
              : is_in ? ENTRY_MODIFIED
                      : ENTRY_DELETED,
              is_in ? after : before);
}

TEST(no_alarm_however_much_goes_unseen) {
    for (uint64_t round = 1; round <= 500; round++) {
        uint64_t seed = round;
        for (int stretch = 0; stretch < 6; stretch++) {
            scope scope = {(int)random_below(&seed, 3) - 1, random_below(&seed, 2)};
            bool is_watched = random_below(&seed, 2);
            watch(scope);
            for (int step = 0; step < 12; step++) {
                write_at_random(&seed, is_watched, scope);
                uint64_t choice = random_below(&seed, 12);
                if (choice < 2)
                    list_now(choice ? everything : labelled);
                else if (choice < 4)
                    get(live[choice - 2]);
                else if (choice < 6 && is_watched)
                    mark(ENTRY_BOOKMARK, version);
            }
        }
        expect(PROMISE_NONE);
        end(NULL);
        begin(NULL);
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_gap_is_shown_by_the_write_and_the_events_around_it),
        CASE(events_out_of_order),
        CASE(an_event_twice),
        CASE(a_resumption_too_early),
        CASE(a_resumption_too_late),
        CASE(a_deletion_that_only_its_writer_knows_of),
        CASE(a_bookmark_ahead_of_an_event),
        CASE(a_bookmark_behind_an_event),
        CASE(leaving_a_selector_shows_the_old_content),
        CASE(a_deletion_that_nobody_asked_for),
        CASE(a_list_with_too_little_or_too_much),
        CASE(pages_of_different_times),
        CASE(an_old_list_is_wrong_only_if_a_newer_was_asked_for),
        CASE(an_old_get_is_wrong_only_after_the_write_was_known),
        CASE(a_get_of_what_was_deleted),
        CASE(an_acknowledged_create_that_vanishes),
        CASE(a_version_that_is_given_out_again),
        CASE(a_version_that_goes_back),
        CASE(two_updates_of_one_version),
        CASE(two_deletes_of_one_version),
        CASE(a_patch_that_undoes_another),
        CASE(a_write_that_happens_twice_or_although_refused),
        CASE(an_empty_record_breaks_nothing_and_proves_nothing),
        CASE(no_alarm_however_much_goes_unseen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
