// SPDX-License-Identifier: BSD-2-Clause
/* Threads use virtio at once: one waits on vsock, while another copies a file. */
#include <virtio.h>

#include "../demos/board.h"

#define PORT 5000

static long must(long result)
{
	if (result < 0)
		panic("A call has failed: %s\n", virtio_error_text(result));
	return result;
}

static long echo(long listener)
{
	int socket = must(vsock_accept(listener, VIRTIO_FOREVER));
	char text[64];

	for (long size; (size = must(vsock_recv(socket, text, sizeof(text), VIRTIO_FOREVER)));)
		must(vsock_send(socket, text, size, VIRTIO_FOREVER));
	return 0;
}

static long copy(long unused)
{
	int from = must(open("original", O_RDONLY)),
	    to = must(open("copy", O_WRONLY | O_CREAT, 0644));
	char bytes[1000];

	for (long size; (size = must(read(from, bytes, sizeof(bytes))));)
		must(write(to, bytes, size));
	must(close(to));
	return unused;
}

void rt_main(void)
{
	printf_set_timeout(VIRTIO_FOREVER);
	open_set_timeout(VIRTIO_FOREVER);

	int listener = must(vsock_listen(PORT, VIRTIO_FOREVER));
	rt_handle waiter = spawn("echo", rt_vcpu_create(RT_MS(30), RT_MS(100), 0), echo, listener);

	rt_thread_join(spawn("copy", rt_vcpu_create(RT_MS(60), RT_MS(200), 0), copy, 0), NULL,
		       RT_FOREVER);
	printf("Copied\n");
	rt_thread_join(waiter, NULL, RT_FOREVER);
	printf("Echoed\n");
}
