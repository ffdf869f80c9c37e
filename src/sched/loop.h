/* loop.h: the only code that runs the libuv loop. The loop is made when it is first needed. With
 * nothing in it to wait for, a VM sleeps on a futex, which takes no descriptor and wakes sooner. */
#ifndef TALLY_SCHED_LOOP_H
#define TALLY_SCHED_LOOP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* All zero at first. */
struct loop {
    atomic_bool is_open;
    atomic_int state;   /* the futex */
    bool was_brief;     /* its latest sleep there */
    bool has_new_watch; /* since it was drained; before 1.44, libuv does not tell */
    uv_loop_t uv;
    uv_timer_t alarm;
    uv_async_t bell;
};

/* The most that a loop opens for itself. */
unsigned loop_descriptors(void);

/* Has libuv set itself up now, before another OS thread could take the descriptors for that. */
void loop_prepare_process(void);

/* Whether there is memory for a loop to start watching the descriptor NUMBER, if it does so next.
 */
bool loop_has_room_for(int number);

/* Harmless if it is open. False if the system refuses. */
bool loop_open(struct loop *loop);
void loop_close(struct loop *loop);

/* Whether any callback may yet be called. */
bool loop_is_alive(const struct loop *loop);

/* As uv_poll_start, for a handle of such a loop. */
void loop_watch(uv_poll_t *poll, int events, uv_poll_cb callback);

/* Calls the callbacks that are due, if it is alive. */
void loop_poll(struct loop *loop);

/* The same even if it is not. Afterwards its descriptor is readable only if there is news, unless
 * it is behind: a callback has changed what it is to watch. */
void loop_drain(struct loop *loop);
bool loop_is_behind(const struct loop *loop);

/* Blocks until a callback has been called or NANOSECONDS, which may be UINT64_MAX, have passed. It
 * may return sooner, and does so if loop_wake has been called since it last returned. If it SPINS,
 * it first watches for that for a moment. */
void loop_block(struct loop *loop, uint64_t nanoseconds, bool spins);

/* The same, but calls no callback, and keeps to the time more closely. */
void loop_nap(struct loop *loop, uint64_t nanoseconds);

/* Safe in a signal handler, and on another OS thread. */
void loop_wake(struct loop *loop);

#endif
