/* An informer's side of its handlers. Every call needs the informer's mutex. */
#pragma once

#include "informer/backlog.h"

/* Unlocks while it waits. False if the informer has stopped. */
bool handlers_wait_for_room(lw_informer *informer);

/* Two steps, so that a change reaches the cache and every handler, or nobody. Preparing gets the
 * memory, or else returns false. Finishing always follows, with the mutex held throughout. */
bool handlers_prepare(lw_informer *informer, change_facts facts);
void handlers_finish(lw_informer *informer, bool has_happened);

/* Releases the mutex, and tells each handler of its new changes, or that the informer has synced.
 */
void handlers_unlock_and_wake(lw_informer *informer);
