/* Kubernetes' static token file: CSV lines of token,user,uid,"group1,group2". */
#pragma once

#include "auth/user.h"

typedef struct token_file token_file;

/* Takes UTF-8 or UTF-16, any line ending, blank lines, # comments and a row of column names. What
 * could be read in two ways is refused with its line. No error quotes the file. With a NULL `path`
 * it is empty. */
lw_error *token_file_load(token_file **out, const char *path);

/* Adds a random token for that user, and returns it. Call this before the tokens are shared. */
const char *token_file_admit(token_file *self, user admitted);

/* From any thread. The user has only the groups that the file names. NULL if there is none, or no
 * file. How long it takes tells nothing about any token. */
const user *token_file_find(const token_file *self, const char *token);

void token_file_free(token_file *self);
