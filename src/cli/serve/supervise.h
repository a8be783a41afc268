/* What the main thread does while a server runs: wait for a signal, or for a command to end. */
#pragma once

#include <stdbool.h>

/* Keeps the signals for the two functions below. Threads that start later inherit that. */
void supervise_hold_signals(void);

/* Returns on SIGINT, SIGTERM, or a SIGHUP that is not ignored. */
void supervise_await_stop(void);

/* Whether one of those has come. It stays pending. */
bool supervise_is_stop_pending(void);

/* For poll(): it is readable once one of those has come. -1 and errno on failure. */
int supervise_stop_descriptor(void);

/* Runs `command` with KUBECONFIG set, passes stop signals on to it, and returns the exit status
 * that a shell would give. Should this process be killed, the command gets a SIGTERM. */
int supervise_command(char *const *command, const char *kubeconfig);
