/* Where a request comes from, and which proxies are believed about that. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>

typedef struct {
    bool is_unix;
    struct in6_addr ip; /* IPv4 in its mapped form, as a socket of both families gives it */
} Address;

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "/64"];
} AddressText;

Address address_of_socket(const struct sockaddr *socket);
AddressText address_text(const Address *address);

/* Whether it is loopback or a unix socket. */
bool address_is_local(const Address *address);

/* What counts as one client: an IPv4 address, or the /64 that one IPv6 subscriber can choose from. */
AddressText address_network(const Address *address);

/* A new array, from texts of the form ADDRESS, ADDRESS/BITS or "unix". */
GArray *proxies_parse(char *const *texts, GError **error);

/* Follows X-Forwarded-For from its end for as long as the sender is a proxy. What stands before that is the
 * client's own claim. */
Address proxies_find_client(const GArray *proxies, Address peer, const char *forwarded_for);
