// SPDX-License-Identifier: GPL-2.0-only
/*
 * Request and response of one byte each, in the same way over TCP and vsock.
 *
 *	round-trip tcp|vsock		answers
 *	round-trip tcp|vsock COUNT	asks the host, and prints the mean in nanoseconds
 *	round-trip vsock COUNT CID	asks that guest instead
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

#define PORT	5000 /* as virtio-demo.bin */
#define HOST	"10.7.0.1"
#define WARM_UP 100

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void answer(int listener)
{
	for (;;) {
		int peer = accept(listener, NULL, NULL);
		char byte;

		if (peer < 0)
			err(1, "accept");
		while (read(peer, &byte, 1) == 1 && write(peer, &byte, 1) == 1)
			;
		close(peer);
	}
}

static void ask(int peer, long count)
{
	for (char byte = 0; count--;)
		if (write(peer, &byte, 1) != 1 || read(peer, &byte, 1) != 1)
			err(1, "round trip");
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: round-trip tcp|vsock [COUNT [CID]]");

	bool is_tcp = !strcmp(argv[1], "tcp");
	long count = argc > 2 ? atol(argv[2]) : 0;
	unsigned int cid = argc > 3 ? atoi(argv[3]) : VMADDR_CID_HOST;
	struct sockaddr_in inet = { .sin_family = AF_INET,
				    .sin_port = htons(PORT),
				    .sin_addr = { inet_addr(HOST) } };
	struct sockaddr_vm vsock = { .svm_family = AF_VSOCK,
				     .svm_port = PORT,
				     .svm_cid = count ? cid : VMADDR_CID_ANY };
	struct sockaddr *address = is_tcp ? (struct sockaddr *)&inet : (struct sockaddr *)&vsock;
	int fd = socket(address->sa_family, SOCK_STREAM, 0), on = 1;

	if (is_tcp)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	if (!count) {
		if (bind(fd, address, sizeof(*address)) || listen(fd, 1))
			err(1, "listen");
		answer(fd);
	}
	if (connect(fd, address, sizeof(*address)))
		err(1, "connect");
	ask(fd, WARM_UP);

	long long start = now();

	ask(fd, count);
	printf("%lld\n", (now() - start) / count);
	return 0;
}
