#include "registry/custom/formats.h"

#include "base64.h"
#include "clock.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#define HEX "[0-9a-fA-F]"
#define UUID(version, variant)                                                                     \
    "^" HEX "{8}-?" HEX "{4}-?" version HEX "{3}-?" variant HEX "{3}-?" HEX "{12}$"
#define DATE "\\d{4}-\\d\\d-\\d\\d"
#define OCTET "0*(25[0-5]|2[0-4]\\d|1?\\d?\\d)"
#define COLOUR "\\s*(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)\\s*"
#define HOST_LETTER "[a-zA-Z0-9\\p{S}\\p{L}]"
#define HOST_LABEL HOST_LETTER "([a-zA-Z0-9\\p{S}\\p{L}-]{0,61}" HOST_LETTER ")?"
#define MAIL_ATOM "[^\\x00-\\x20\\x7f()<>\\[\\]:;@\\\\,.\"]+"
#define MAIL_ATOMS MAIL_ATOM "(\\." MAIL_ATOM ")*"
#define MAIL_ADDRESS "(" MAIL_ATOMS "|\"[^\"]+\")@(" MAIL_ATOMS "|\\[[0-9a-fA-F.:]+\\])"

enum {
    LONGEST_HOSTNAME = 255,
    IPV4_BITS = 32,
    IPV6_BITS = 128,
};

static bool starts_with_real_date(const char *text) {
    timestamp midnight;
    int64_t unix_us = 0;
    snprintf(midnight.text, sizeof midnight.text, "%.10sT00:00:00Z", text);
    return timestamp_parse(midnight.text, &unix_us);
}

static bool is_ipv6(const char *text) {
    struct in6_addr address;
    return inet_pton(AF_INET6, text, &address) == 1;
}

static bool is_cidr(const char *text) {
    const char *slash = strchr(text, '/');
    char host[INET6_ADDRSTRLEN];
    struct in_addr address;
    int64_t bits = 0;
    if (!slash || (size_t)(slash - text) >= sizeof host || !isdigit((unsigned char)slash[1]) ||
        !text_to_int64(slash + 1, &bits))
        return false;
    snprintf(host, sizeof host, "%.*s", (int)(slash - text), text);
    return is_ipv6(host) ? bits <= IPV6_BITS
                         : inet_pton(AF_INET, host, &address) == 1 && bits <= IPV4_BITS;
}

static bool is_base64(const char *text) {
    buffer data = {0};
    bool is_valid =
        *text && !strpbrk(text, "\r\n") && base64_decode(&data, bytes_of(text), BASE64_PADDED);
    buffer_free(&data);
    return is_valid;
}

static bool fits_hostname(const char *text) {
    return strlen(text) <= LONGEST_HOSTNAME;
}

static bool is_isbn10(const char *text) {
    int count = 0;
    int sum = 0;
    for (; *text && count <= 10; text++) {
        if (isdigit((unsigned char)*text) || (*text == 'X' && count == 9))
            sum += ++count * (*text == 'X' ? 10 : *text - '0');
        else if (*text != '-' && !isspace((unsigned char)*text))
            return false;
    }
    return count == 10 && sum % 11 == 0;
}

static bool is_isbn13(const char *text) {
    int count = 0;
    int sum = 0;
    for (; *text && count <= 13; text++) {
        if (isdigit((unsigned char)*text))
            sum += (count++ % 2 ? 3 : 1) * (*text - '0');
        else if (*text != '-' && !isspace((unsigned char)*text))
            return false;
    }
    return count == 13 && sum % 10 == 0;
}

static bool is_isbn(const char *text) {
    return is_isbn10(text) || is_isbn13(text);
}

/* By Luhn's check digit. */
static bool is_card_number(const char *text) {
    int count = 0;
    int sum = 0;
    for (size_t i = strlen(text); i-- > 0;) {
        if (!isdigit((unsigned char)text[i]))
            continue;
        int weighted = (text[i] - '0') * (count++ % 2 ? 2 : 1);
        sum += weighted / 10 + weighted % 10;
    }
    return count >= 13 && count <= 16 && sum % 10 == 0;
}

static const string_format formats[] = {
    {"bsonobjectid", "^" HEX "{24}$"},
    {"byte", .check = is_base64},
    {"cidr", .check = is_cidr},
    {"creditcard", "^\\D*[1-6]", is_card_number},
    {"date", "^" DATE "$", starts_with_real_date},
    {"datetime", "^" DATE "[Tt]([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(.\\d+)?([Zz]|[+-]\\d\\d:\\d\\d)$",
     starts_with_real_date},
    {"duration", "(?i)^[+-]?0$|\\d\\.?\\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)([^a-z]|$)|"
                 "nano|micro|milli|sec|min|hour|day|week)"},
    {"email", "^\\s*(" MAIL_ADDRESS "|[^<>@]*<" MAIL_ADDRESS ">)\\s*$"},
    {"hexcolor", "^#?(" HEX "{3}){1,2}$"},
    {"hostname", "^(" HOST_LETTER "-?" HOST_LETTER "{0,62}|(" HOST_LABEL "\\.)+\\p{L}{2,63})$",
     fits_hostname},
    {"ipv4", "^(::[fF]{4}:)?(" OCTET "\\.){3}" OCTET "$"},
    {"ipv6", .check = is_ipv6},
    {"isbn", .check = is_isbn},
    {"isbn10", .check = is_isbn10},
    {"isbn13", .check = is_isbn13},
    {"mac",
     "^(" HEX "{2}((:" HEX "{2}){5}|(:" HEX "{2}){7}|(:" HEX "{2}){19}|(-" HEX "{2}){5}|(-" HEX
     "{2}){7}|(-" HEX "{2}){19})|" HEX "{4}((\\." HEX "{4}){2,3}|(\\." HEX "{4}){9}))$"},
    {"password"},
    {"rgbcolor", "^rgb\\(" COLOUR "," COLOUR "," COLOUR "\\)$"},
    {"ssn", "^\\d{3}[- ]\\d\\d[- ]\\d{4}$"},
    {"uri", "^(\\*|([a-zA-Z][a-zA-Z0-9+.-]*://[^\\x00-\\x20/?]*([/?]|$)|"
            "[a-zA-Z][a-zA-Z0-9+.-]*:(/?[^/]|/?$)|/)[^\\x00-\\x1f\\x7f]*)$"},
    {"uuid", UUID(HEX, HEX)},
    {"uuid3", UUID("3", HEX)},
    {"uuid4", UUID("4", "[89abAB]")},
    {"uuid5", UUID("5", "[89abAB]")},
};

static bool equals_without_dashes(const char *given, const char *name) {
    for (; *given; given++) {
        if (*given != '-' && *given != *name++)
            return false;
    }
    return !*name;
}

const string_format *string_format_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (equals_without_dashes(name, formats[i].name))
            return &formats[i];
    }
    return NULL;
}
