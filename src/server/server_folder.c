/* The data folder, and who may use it. */
#include "errors.h"
#include "file.h"
#include "log.h"
#include "server_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    RETRY_MS = 100,
    TURN_PATIENCE_MS = 10 * 1000,
    PRIVATE_FOLDER = 0700,
};

const char *server_data_path(server *self, const char *name) {
    const char *folder = self->options.data_folder;
    return folder ? arena_printf(&self->strings, "%s/%s", folder, name) : NULL;
}

/* A replica keeps nothing but certificates, so one that finds the folder taken needs only its
 * authority. The lock ends with the process, however that ends. */
static lw_error *lock_data_folder(server *self) {
    const char *folder = self->options.data_folder;
    if (flock(self->folder_lock, LOCK_EX | LOCK_NB) == 0)
        return NULL;
    if (errno != EWOULDBLOCK)
        return error_from_errno(errno, "cannot lock the data folder %s", folder);
    if (!self->options.etcd.urls)
        return lw_error_new(LW_ERROR_SYSTEM, "the data folder %s is in use by another process",
                            folder);
    log_info("another server has the data folder, so this replica only shares the authority",
             LOG_TEXT("folder", folder));
    self->shared_folder = folder;
    self->options.data_folder = NULL;
    return NULL;
}

lw_error *server_claim_data_folder(server *self) {
    const char *folder = self->options.data_folder;
    if (!folder)
        return NULL;
    lw_error *err = file_make_folders(folder, PRIVATE_FOLDER);
    if (err)
        return err;

    self->folder_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->folder_lock < 0)
        return error_from_errno(errno, "cannot open the data folder %s", folder);
    struct stat found;
    if (fstat(self->folder_lock, &found) == 0 && (found.st_mode & S_ISVTX))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "%s is shared between users: name a data folder inside it", folder);
    if (fchmod(self->folder_lock, PRIVATE_FOLDER) != 0)
        return error_from_errno(errno, "cannot make the data folder %s private", folder);
    if (self->options.etcd.urls && !self->options.authority_folder)
        self->options.authority_folder = server_data_path(self, "pki");
    return lock_data_folder(self);
}

lw_error *server_take_turn_at(int *lock, const char *folder) {
    lw_error *err = file_make_folders(folder, PRIVATE_FOLDER);
    if (err)
        return err;
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int waited_ms = 0; *lock >= 0; waited_ms += RETRY_MS) {
        if (flock(*lock, LOCK_EX | LOCK_NB) == 0)
            return NULL;
        if (errno != EWOULDBLOCK)
            break;
        if (waited_ms >= TURN_PATIENCE_MS)
            return lw_error_new(LW_ERROR_SYSTEM, "%s stays locked; is it a data folder?", folder);
        latch_wait_for(&(latch){0}, RETRY_MS);
    }
    return error_from_errno(errno, "cannot lock %s", folder);
}
