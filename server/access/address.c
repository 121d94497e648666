#include "server/access/address.h"

#include "server/common/error.h"

#include <arpa/inet.h>

enum { IPV4_BITS = 32, IPV6_BITS = 128, SUBSCRIBER_BITS = 64, MOST_HOPS = 16 };

typedef struct {
    Address base;
    unsigned bits;
} Network;

static Address from_ipv4(struct in_addr ip) {
    return (Address){.ip.s6_addr32 = {0, 0, htonl(0xffff), ip.s_addr}};
}

Address address_of_socket(const struct sockaddr *socket) {
    if (socket->sa_family == AF_INET)
        return from_ipv4(((const struct sockaddr_in *)socket)->sin_addr);
    return (Address){.ip = ((const struct sockaddr_in6 *)socket)->sin6_addr};
}

static bool parse_ip(const char *text, Address *address) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, text, &v4) == 1)
        *address = from_ipv4(v4);
    else if (inet_pton(AF_INET6, text, &v6) == 1)
        *address = (Address){.ip = v6};
    else
        return false;
    return true;
}

AddressText address_text(const Address *address) {
    AddressText name = {"unix"};
    if (IN6_IS_ADDR_V4MAPPED(&address->ip))
        inet_ntop(AF_INET, &address->ip.s6_addr32[3], name.text, sizeof name.text);
    else if (!address->is_unix)
        inet_ntop(AF_INET6, &address->ip, name.text, sizeof name.text);
    return name;
}

bool address_is_local(const Address *address) {
    if (IN6_IS_ADDR_V4MAPPED(&address->ip))
        return ntohl(address->ip.s6_addr32[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->is_unix || IN6_IS_ADDR_LOOPBACK(&address->ip);
}

static Address first_bits(Address address, unsigned bits) {
    for (unsigned bit = bits; bit < IPV6_BITS; bit++)
        address.ip.s6_addr[bit / CHAR_BIT] &= (uint8_t) ~(0x80U >> bit % CHAR_BIT);
    return address;
}

AddressText address_network(const Address *address) {
    if (address->is_unix || IN6_IS_ADDR_V4MAPPED(&address->ip))
        return address_text(address);
    Address base = first_bits(*address, SUBSCRIBER_BITS);
    AddressText name = address_text(&base);
    g_strlcat(name.text, "/64", sizeof name.text);
    return name;
}

static bool parse_network(const char *text, Network *network) {
    *network = (Network){.base.is_unix = g_str_equal(text, "unix")};
    if (network->base.is_unix)
        return true;
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    guint64 most = strchr(text, ':') ? IPV6_BITS : IPV4_BITS, bits = most;
    if (!parse_ip(parts[0], &network->base) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, most, &bits, NULL)))
        return false;
    network->bits = (unsigned)(IPV6_BITS - most + bits);
    network->base = first_bits(network->base, network->bits);
    return true;
}

GArray *proxies_parse(char *const *texts, GError **error) {
    g_autoptr(GArray) proxies = g_array_new(false, false, sizeof(Network));
    for (; *texts; texts++) {
        Network network;
        if (!**texts)
            continue;
        if (!parse_network(*texts, &network)) {
            fail(error, "--trusted-proxy is '%s', but must be an IP address, ADDRESS/BITS or unix", *texts);
            return NULL;
        }
        g_array_append_val(proxies, network);
    }
    return g_steal_pointer(&proxies);
}

static bool is_proxy(const GArray *proxies, const Address *address) {
    for (guint i = 0; i < proxies->len; i++) {
        const Network *network = &g_array_index(proxies, Network, i);
        Address base = first_bits(*address, network->bits);
        if (base.is_unix == network->base.is_unix && IN6_ARE_ADDR_EQUAL(&base.ip, &network->base.ip))
            return true;
    }
    return false;
}

Address proxies_find_client(const GArray *proxies, Address peer, const char *forwarded_for) {
    g_autofree char *rest = g_strconcat(",", forwarded_for, NULL);
    char *comma = NULL;
    for (int hops = 0; hops < MOST_HOPS && is_proxy(proxies, &peer) && (comma = strrchr(rest, ',')); hops++) {
        if (!parse_ip(g_strstrip(comma + 1), &peer))
            break;
        *comma = '\0';
    }
    return peer;
}
