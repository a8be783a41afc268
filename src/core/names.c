#include "names.h"

#include "text.h"

static bool is_lower_alphanumeric(char character) {
    return (character >= 'a' && character <= 'z') || (character >= '0' && character <= '9');
}

static bool is_alphanumeric(char character) {
    return is_lower_alphanumeric(character) || (character >= 'A' && character <= 'Z');
}

/* Letters at both ends, and letters or `punctuation` between them. */
static bool is_word(bytes word, bool (*is_letter)(char), const char *punctuation) {
    for (size_t i = 0; i < word.length; i++) {
        bool is_inside = i > 0 && i < word.length - 1;
        if (!is_letter(word.data[i]) && !(is_inside && strchr(punctuation, word.data[i])))
            return false;
    }
    return word.length > 0;
}

static bool is_dotted_labels(bytes name) {
    for (const char *dot; name.length > 0 && (dot = memchr(name.data, '.', name.length));) {
        size_t length = (size_t)(dot - name.data);
        if (!is_word((bytes){name.data, length}, is_lower_alphanumeric, "-"))
            return false;
        name = (bytes){dot + 1, name.length - length - 1};
    }
    return is_word(name, is_lower_alphanumeric, "-");
}

const char *name_check_dns_label(const char *name) {
    if (strlen(name) > DNS_LABEL_MAX_LENGTH)
        return "must be no more than 63 characters";
    if (!is_word(bytes_of(name), is_lower_alphanumeric, "-"))
        return "must be a lowercase RFC 1123 label: a-z, 0-9 and '-', with no '-' at either end";
    return NULL;
}

const char *name_check_dns_1035_label(const char *name) {
    if (strlen(name) > DNS_LABEL_MAX_LENGTH)
        return "must be no more than 63 characters";
    if (*name < 'a' || !is_word(bytes_of(name), is_lower_alphanumeric, "-"))
        return "must be a DNS-1035 label: a-z, 0-9 and '-', starting with a letter and not ending "
               "with '-'";
    return NULL;
}

const char *name_check_dns_subdomain(const char *name) {
    if (strlen(name) > DNS_SUBDOMAIN_MAX_LENGTH)
        return "must be no more than 253 characters";
    if (!is_dotted_labels(bytes_of(name)))
        return "must be a lowercase RFC 1123 subdomain: a-z, 0-9, '-' and '.', with a letter or "
               "digit at both ends and beside each '.'";
    return NULL;
}

const char *name_check_path_segment(const char *name) {
    if (text_equal(name, ".") || text_equal(name, ".."))
        return "may not be '.' or '..'";
    if (strpbrk(name, "/%"))
        return "may not contain '/' or '%'";
    return NULL;
}

const char *name_check_qualified(const char *name) {
    const char *slash = strchr(name, '/');
    if (slash) {
        bytes prefix = {name, (size_t)(slash - name)};
        if (prefix.length > DNS_SUBDOMAIN_MAX_LENGTH || !is_dotted_labels(prefix))
            return "the part before '/' must be a lowercase RFC 1123 subdomain, such as "
                   "example.com";
        name = slash + 1;
    }
    if (*name == '\0')
        return "name part must be non-empty";
    return name_check_label_value(name);
}

const char *name_check_label_value(const char *value) {
    if (strlen(value) > DNS_LABEL_MAX_LENGTH)
        return "must be no more than 63 characters";
    if (*value && !is_word(bytes_of(value), is_alphanumeric, "-_."))
        return "must be letters, digits, '-', '_' and '.', with a letter or digit at both ends";
    return NULL;
}

const char *name_check_port(const char *name) {
    enum {
        LONGEST_PORT_NAME = 15
    };
    if (strlen(name) > LONGEST_PORT_NAME)
        return "must be no more than 15 characters";
    if (name_check_dns_label(name) || strstr(name, "--") || !name[strspn(name, "0123456789-")])
        return "must be lower-case letters and digits, at least one letter, with single dashes "
               "between them";
    return NULL;
}

const char *name_check_data_key(const char *name) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    if (strlen(name) > DNS_SUBDOMAIN_MAX_LENGTH)
        return "must be no more than 253 characters";
    if (!*name || name[strspn(name, allowed)])
        return "must consist of letters, digits, '-', '_' or '.'";
    if (strcmp(name, ".") == 0 || strncmp(name, "..", 2) == 0)
        return "must not be '.' or start with '..'";
    return NULL;
}
