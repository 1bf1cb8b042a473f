// SPDX-License-Identifier: BSD-2-Clause
/* Prints hello.txt from the share, and then answers on a vsock port in upper case. */
#include <virtio.h>

#define PORT	   5000
#define TIMEOUT_US 10000000

static char text[1024];

static void print_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	long size = fd;

	if (fd >= 0) {
		printf("%s says: ", path);
		while ((size = read(fd, text, sizeof(text))) > 0)
			printf("%.*s", (int)size, text);
		close(fd);
	}
	if (size < 0)
		printf("Cannot read %s: %s\n", path, virtio_error_text(size));
}

/* Returns false if the connection is over. */
static bool answer(int socket)
{
	long size = vsock_recv(socket, text, sizeof(text), 0);

	for (long n = 0; n < size; n++)
		if (text[n] >= 'a' && text[n] <= 'z')
			text[n] += 'A' - 'a';
	return size > 0 && vsock_send(socket, text, size, TIMEOUT_US) == size;
}

void inmate_main(void)
{
	printf_set_timeout(TIMEOUT_US);
	printf("Hello from a cell, over virtio\n");
	print_file("hello.txt");

	int listener = vsock_listen(PORT, TIMEOUT_US);

	if (listener < 0)
		panic("Cannot listen on vsock: %s\n", virtio_error_text(listener));
	printf("Listening on vsock port %u\n", PORT);

	for (u32 sockets = 1U << listener;;) {
		long ready = vsock_poll(sockets, VIRTIO_FOREVER);

		for (int socket = 0; ready > 0 && socket < VSOCK_MAX_SOCKETS; socket++) {
			if (!(ready >> socket & 1))
				continue;
			if (socket == listener) {
				int accepted = vsock_accept(listener, 0);

				sockets |= accepted < 0 ? 0 : 1U << accepted;
			} else if (!answer(socket)) {
				vsock_close(socket);
				sockets &= ~(1U << socket);
			}
		}
	}
}
