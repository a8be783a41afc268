/* The subcommands. Each gets the arguments after its name, and returns the exit status. */
#pragma once

#include <listwatch/error.h>

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

int command_up(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_scheduler(int argc, char **argv);
int command_controllers(int argc, char **argv);
int command_envtest(int argc, char **argv);
int command_store(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_history(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_watchers(int argc, char **argv);
int command_fault(int argc, char **argv);
int command_ui(int argc, char **argv);
int command_verify(int argc, char **argv);

/* Prints and frees `err`, and returns EXIT_FAILED; or EXIT_DONE for NULL. */
int exit_status_of(lw_error *err);

/* Prints the complaint and where to find help, and returns EXIT_USAGE. */
int usage_error(const char *command, const char *format, ...) LW_PRINTF(2, 3);

/* Likewise with `err`, which it frees; or FLAGS_PARSED for NULL. */
int usage_status_of(const char *command, lw_error *err);
