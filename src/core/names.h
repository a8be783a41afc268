/* Kubernetes' rules for names. Each check returns NULL for a good name, or a constant that says
 * what is wrong with it. */
#pragma once

enum {
    DNS_LABEL_MAX_LENGTH = 63,
    DNS_SUBDOMAIN_MAX_LENGTH = 253,
};

typedef const char *name_check(const char *name);

/* RFC 1123: my-name, 123-abc */
const char *name_check_dns_label(const char *name);
/* RFC 1035: the same, starting with a letter */
const char *name_check_dns_1035_label(const char *name);
/* example.com */
const char *name_check_dns_subdomain(const char *name);
/* Anything that can stand between two slashes of a URL. */
const char *name_check_path_segment(const char *name);
/* A label's key: MyName, example.com/my_name */
const char *name_check_qualified(const char *name);
const char *name_check_label_value(const char *value);
/* A port's name, as IANA has service names: http, my-port */
const char *name_check_port(const char *name);
/* A key of a ConfigMap or Secret, which may become a file's name: key.name, KEY_NAME */
const char *name_check_data_key(const char *name);
