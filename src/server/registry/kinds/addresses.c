#include "registry/kinds/addresses.h"

#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"

#include <arpa/inet.h>
#include <ctype.h>

enum {
    IPV4_BYTES = IPV4_BITS / 8,
    MAPPED_PREFIX = IPV6_BITS - IPV4_BITS,
};

/* Returns where the digits end, or NULL. */
static const char *read_decimal(int *out, const char *at, int most, bool *is_ambiguous) {
    if (!isdigit((unsigned char)*at))
        return NULL;
    *is_ambiguous |= at[0] == '0' && isdigit((unsigned char)at[1]);
    for (*out = 0; isdigit((unsigned char)*at); at++) {
        *out = *out * 10 + (*at - '0');
        if (*out > most)
            return NULL;
    }
    return at;
}

static bool parse_ipv4(network *out, bytes text) {
    const char *at = text.data;
    for (int i = 0; i < IPV4_BYTES; i++) {
        int value = 0;
        if (i > 0 && *at++ != '.')
            return false;
        at = read_decimal(&value, at, UINT8_MAX, &out->is_ambiguous);
        if (!at)
            return false;
        out->bytes[i] = (uint8_t)value;
    }
    return at == text.data + text.length;
}

static bool parse_ipv6(network *out, bytes text) {
    char copy[INET6_ADDRSTRLEN] = "";
    if (text.length >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.length);
    return inet_pton(AF_INET6, copy, out->bytes) == 1;
}

static bool parse(network *out, const char *text, bool has_prefix) {
    static const network mapped = {{[10] = 0xff, [11] = 0xff}, IPV6_BITS, MAPPED_PREFIX};
    const bytes address = {text, strcspn(text, "/")};
    const char *rest = text + address.length;
    int bits = memchr(text, ':', address.length) ? IPV6_BITS : IPV4_BITS;
    *out = (network){.bits = bits, .prefix = bits};
    if (has_prefix)
        rest = *rest ? read_decimal(&out->prefix, rest + 1, bits, &out->is_ambiguous) : NULL;
    if (!rest || *rest || !(bits == IPV4_BITS ? parse_ipv4 : parse_ipv6)(out, address))
        return false;

    if (network_contains(&mapped, out)) {
        network plain = {
            .bits = IPV4_BITS, .prefix = out->prefix - MAPPED_PREFIX, .is_ambiguous = true};
        memcpy(plain.bytes, out->bytes + MAPPED_PREFIX / 8, IPV4_BYTES);
        *out = plain;
    }
    return true;
}

bool address_parse(network *out, const char *text) {
    return parse(out, text, false);
}

bool network_parse(network *out, const char *text) {
    return parse(out, text, true);
}

static bool bit_at(const network *self, int position) {
    return self->bytes[position / 8] & (0x80 >> position % 8);
}

bool network_contains(const network *self, const network *inner) {
    bool is_inside = self->bits == inner->bits && self->prefix <= inner->prefix;
    for (int i = 0; i < self->prefix && is_inside; i++)
        is_inside = bit_at(self, i) == bit_at(inner, i);
    return is_inside;
}

uint32_t ipv4_number(const network *address) {
    uint32_t number = 0;
    for (int i = 0; i < IPV4_BITS / 8; i++)
        number = number << 8 | address->bytes[i];
    return number;
}

const char *ipv4_text(arena *arena, uint32_t number) {
    return arena_printf(arena, "%u.%u.%u.%u", number >> 24, number >> 16 & UINT8_MAX,
                        number >> 8 & UINT8_MAX, number & UINT8_MAX);
}

const char *address_family(const char *text) {
    network address;
    if (!address_parse(&address, text))
        return "";
    return address.bits == IPV4_BITS ? "IPv4" : "IPv6";
}

bool is_one_of_each_family(const json *list) {
    int bits = 0;
    JSON_EACH_ITEM(item, list) {
        network parsed;
        if (address_parse(&parsed, json_text(item)) || network_parse(&parsed, json_text(item)))
            bits += parsed.bits;
    }
    return json_count(list) == 2 && bits == IPV4_BITS + IPV6_BITS;
}

static const char *check_spelling(const network *parsed, const char *text) {
    char canonical[INET6_ADDRSTRLEN] = "";
    inet_ntop(parsed->bits == IPV4_BITS ? AF_INET : AF_INET6, parsed->bytes, canonical,
              sizeof canonical);
    if (parsed->is_ambiguous ||
        !bytes_equal(bytes_of(canonical), (bytes){text, strcspn(text, "/")}))
        return "must be in its canonical form: short, in lower case and without leading zeros";
    for (int i = parsed->prefix; i < parsed->bits; i++) {
        if (bit_at(parsed, i))
            return "must have no bits set beyond its prefix";
    }
    return NULL;
}

const char *name_check_address(const char *text) {
    return *address_family(text) ? NULL : "must be a valid IP address, such as 192.0.2.1";
}

const char *name_check_strict_address(const char *text) {
    network parsed;
    return address_parse(&parsed, text) ? check_spelling(&parsed, text) : name_check_address(text);
}

const char *name_check_network(const char *text) {
    network parsed;
    return network_parse(&parsed, text) ? NULL : "must be a valid CIDR, such as 192.0.2.0/24";
}

const char *name_check_strict_network(const char *text) {
    network parsed;
    return network_parse(&parsed, text) ? check_spelling(&parsed, text) : name_check_network(text);
}

const char *name_check_host(const char *text) {
    return *address_family(text) ? "must be a DNS name, not an IP address"
                                 : name_check_dns_subdomain(text);
}

const char *name_check_endpoint_address(const char *text) {
    static const network unreachable[] = {
        {{0}, IPV4_BITS, IPV4_BITS},   {{127}, IPV4_BITS, 8},           {{169, 254}, IPV4_BITS, 16},
        {{224}, IPV4_BITS, 24},        {{0}, IPV6_BITS, IPV6_BITS - 1}, /* :: and ::1 */
        {{0xfe, 0x80}, IPV6_BITS, 10}, {{0xff, 0x02}, IPV6_BITS, 16},
    };
    network address;
    if (!address_parse(&address, text))
        return name_check_address(text);
    for (size_t i = 0; i < COUNT_OF(unreachable); i++) {
        if (network_contains(&unreachable[i], &address))
            return "may not be unspecified, loopback or link-local";
    }
    return NULL;
}

void check_named_ports(causes *found, const field_path *path, const json *ports) {
    JSON_EACH_ITEM(port, ports) {
        const field_path *own_path = PATH_INDEX(path, port_index);
        if (json_count(ports) > 1)
            check_required(found, own_path, port, "name");
        check_member_name(found, own_path, port, "name", name_check_dns_label);
        check_range(found, own_path, port, "port", 1, HIGHEST_PORT);
        check_choice(found, own_path, port, "protocol", PORT_PROTOCOLS);
        check_member_name(found, own_path, port, "appProtocol", name_check_qualified);
    }
}

const char *load_balancer_text(arena *arena, const json *object) {
    json *names = json_new_array(arena);
    JSON_EACH_ITEM(ingress, json_at(object, "status.loadBalancer.ingress"))
        json_append(names, json_get(ingress, json_has(ingress, "ip") ? "ip" : "hostname"));
    return joined_text(sorted_once(names), ",");
}
