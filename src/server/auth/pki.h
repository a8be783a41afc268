/* The server's own certificate authority, its serving certificate and the administrator's client
 * certificate. It takes no lock. */
#pragma once

#include "http/http_server.h"

typedef struct pki pki;

/* Loads what `folder` holds, and makes what is missing or due; with NULL, nothing is kept. The
 * serving certificate is for the loopback names, this host's name, the names of the `kubernetes`
 * Service and `hosts` (names or addresses; ends with NULL, or is NULL). */
lw_error *pki_open(pki **out, const char *folder, const char *const *hosts, int64_t now_unix_us);

/* The same, with the authority in a folder that other servers use too, and that may be read-only.
 * While it may be empty, they must take turns. */
lw_error *pki_open_shared(pki **out, const char *folder, const char *authority_folder,
                          const char *const *hosts, int64_t now_unix_us);

/* Renews each certificate that has used up two thirds of its life. The authority keeps its key, so
 * certificates and kubeconfigs from before go on working until they themselves expire. */
lw_error *pki_renew(bool *changed, pki *self, int64_t now_unix_us);

/* Valid until the next pki_renew(). */
tls_identity pki_identity(pki *self);

/* The administrator's. It appears whole, with mode 0600. */
lw_error *pki_write_kubeconfig(pki *self, const char *path, const char *server_url);

void pki_close(pki *self);
