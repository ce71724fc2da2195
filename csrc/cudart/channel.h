/* The way from this process to `pycumem run`, which reads the records from a named pipe.
 *
 * A program may close or replace any descriptor, so none is kept: the pipe is opened for each
 * message. It may also fork, or run itself again, so each message says which process sent it. Once
 * a message is lost no more are sent, and `run` notices that this process never said that it ended.
 */
#ifndef CUDART_CHANNEL_H
#define CUDART_CHANNEL_H

#include <stddef.h>

/* With no path, records go to stderr. */
void channel_open(const char *path);

/* Sends whole lines, with no other message among them. */
void channel_send(const char *records, size_t length);

/* The same for a signal's handler, which must not wait for a message that it has interrupted. */
void channel_send_urgently(const char *records, size_t length);

/* Sends as channel_send does, and then waits a moment at most for `run` to have acted on it. */
void channel_send_and_wait(const char *records, size_t length);

#endif
