/* The flags that say how to reach etcd. */
#pragma once

#include "flags.h"
#include "store/etcd.h"

/* Items for an array of flags. `options` points to etcd_options. */
#define ETCD_FLAGS(options, help)                                                                  \
    {"etcd", 0, "URL,...", help, .text = &(options)->urls},                                        \
        {"etcd-ca", 0, "FILE", "the authorities that vouch for etcd (the system's)",               \
         .text = &(options)->authority_path},                                                      \
        {"etcd-cert", 0, "FILE", "a client certificate for etcd",                                  \
         .text = &(options)->certificate_path},                                                    \
        {"etcd-key", 0, "FILE", "its key", .text = &(options)->key_path},                          \
        {"etcd-prefix", 0, "PREFIX", "how the keys in etcd begin (" ETCD_DEFAULT_PREFIX ")",       \
         .text = &(options)->prefix},                                                              \
    {                                                                                              \
        "etcd-allow-plain-text", 0, NULL, "allow an http:// URL beyond loopback",                  \
            .on = &(options)->allows_plain_text                                                    \
    }

static inline lw_error *etcd_flags_check(const etcd_options *options) {
    if (options->urls)
        return etcd_check_options(options);
    if (options->authority_path || options->certificate_path || options->key_path ||
        options->prefix || options->allows_plain_text)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the flags that begin with --etcd- need --etcd");
    return NULL;
}
