// SPDX-License-Identifier: BSD-2-Clause
/* The console device (Virtio 1.2, section 5.3), and printf() on it. */
#include "virtio-device.h"

#define INPUT_BUFFERS	8
#define BUFFER_SIZE	512
#define DEFAULT_TIMEOUT 1000000

static struct virtio_device console;

/* What is left of a buffer that has come back. */
static struct {
	int number;
	u32 at, end;
} input;

static struct {
	bool has_timeout, is_stuck;
	unsigned long timeout;
} output;

static void start(struct virtio_device *device)
{
	virtq_init(&device->queues[RX], VIRTIO_LEAST_AREA / 4, INPUT_BUFFERS, BUFFER_SIZE, 0);
	virtq_init(&device->queues[TX], VIRTIO_LEAST_AREA * 3 / 4, VIRTQ_MAX_BUFFERS, BUFFER_SIZE,
		   0);
	virtq_lend_all(&device->queues[RX]);
	input.number = -1;
}

static const struct virtio_driver driver = { .type = 3, .streams = true, .start = start };

static size_t take_input(void *buffer, size_t size)
{
	struct virtq *queue = &console.queues[RX];

	if (input.number < 0) {
		input.at = 0;
		if ((input.number = virtq_take(queue, &input.end)) < 0)
			return 0;
	}
	size = smaller(size, input.end - input.at);
	memcpy(buffer, virtq_buffer(queue, input.number) + input.at, size);
	input.at += size;
	if (input.at == input.end) {
		virtq_lend(queue, input.number, 0, queue->size);
		virtq_kick(queue);
		input.number = -1;
	}
	return size;
}

long console_read(void *buffer, size_t size, unsigned long timeout)
{
	struct virtio_call call;
	long result = virtio_begin(&call, &console, &driver, 0, timeout);

	if (result)
		return result;
	while (size && !result)
		result = (long)take_input(buffer, size) ?: virtio_wait(&call, 1 << RX);
	return virtio_end(&call, result);
}

long console_write(const void *data, size_t size, unsigned long timeout)
{
	struct virtq *queue = &console.queues[TX];
	struct virtio_call call;
	int error = virtio_begin(&call, &console, &driver, 0, timeout);
	size_t done = 0;

	if (error)
		return error;
	while (done < size && !error) {
		size_t step = smaller(size - done, queue->size);
		int number = virtq_find_free(queue);

		if (number < 0) {
			error = virtio_wait(&call, 1 << TX);
			continue;
		}
		memcpy(virtq_buffer(queue, number), data + done, step);
		virtq_lend(queue, number, step, 0);
		virtq_kick(queue);
		done += step;
	}
	return virtio_end(&call, done_or(done, error));
}

struct line {
	char text[256];
	int length, total, error;
};

static void flush(struct line *line)
{
	unsigned long timeout = output.has_timeout ? output.timeout : DEFAULT_TIMEOUT;
	long result = console_write(line->text, line->length, output.is_stuck ? 0 : timeout);

	if (result == -ENODEV)
		printk("%.*s", line->length, line->text);
	else if (result < 0)
		line->error = result;
	output.is_stuck = result == -ETIMEDOUT;
	line->total += line->length;
	line->length = 0;
}

static void put(char c, void *context)
{
	struct line *line = context;

	if (line->length == sizeof(line->text))
		flush(line);
	line->text[line->length++] = c;
}

int vprintf(const char *fmt, va_list args)
{
	struct line line;

	line.length = line.total = line.error = 0;
	format_to_sink(put, &line, fmt, args);
	if (line.length)
		flush(&line);
	return line.error ?: line.total;
}

int printf(const char *fmt, ...)
{
	va_list args;
	int result;

	va_start(args, fmt);
	result = vprintf(fmt, args);
	va_end(args);
	return result;
}

void printf_set_timeout(unsigned long timeout)
{
	output.timeout = timeout;
	output.has_timeout = true;
}
