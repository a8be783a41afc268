/* controller-runtime's envtest starts two programs from a folder: `etcd`, then `kube-apiserver`.
 * In our folder both are links to this program, which takes its role from its name.
 *
 * The one called etcd stores nothing. It stands for the lifetime of the data: it answers the health
 * check, and tells the other where its data folder is. That one is a whole server, which keeps its
 * store there. So the API server can be restarted on the same data, as envtest expects. */
#pragma once

#include "arena.h"

#include <listwatch/error.h>

#define ENVTEST_ETCD "etcd"
#define ENVTEST_API_SERVER "kube-apiserver"

/* In the folder: flags of `listwatch serve`, one a line. */
#define ENVTEST_FLAGS_FILE "listwatch.flags"

/* On the stand-in for etcd. It answers {"folder": PATH}. */
#define ENVTEST_FOLDER_ROUTE "/listwatch/folder"

/* Both take the whole command line, and return the exit status. */
int envtest_act_as_etcd(int argc, char **argv);
int envtest_act_as_api_server(int argc, char **argv);

/* A flag of the program that we stand in for. With no `value` to set, it is taken in silence if it
 * says `agreeable`, which is what listwatch does anyway; or whatever it says, if that is NULL. */
typedef struct foreign_flag {
    const char *name;
    const char **value;
    const char *agreeable;
} foreign_flag;

/* Reads --name=value and --name value. Every other flag is warned about by name: a suite may pass
 * any of hundreds, and mostly runs well without. `flags` ends with one that has no name. Returns
 * FLAGS_PARSED or the exit status. */
int foreign_flags_parse(const foreign_flag *flags, const char *program, int argc, char **argv);

/* The first of a list with commas between. */
const char *foreign_first_item(arena *arena, const char *list);
