/* channel.c: semaphores, channels and asynchronous channels. */
#include "sched/channel.h"

#include "builtins/arguments.h"
#include "sched/event.h"
#include "sched/waiter.h"

static bool is_channel(value v) {
    return has_type(v, TYPE_CHANNEL) && as_channel(v)->capacity == 0;
}

static bool is_async_channel(value v) {
    return has_type(v, TYPE_CHANNEL) && as_channel(v)->capacity > 0;
}

#define EXPECT_SEMAPHORE(v) EXPECT(has_type(v, TYPE_SEMAPHORE), "a semaphore", v)
#define EXPECT_CHANNEL(v) EXPECT(is_channel(v), "a channel", v)
#define EXPECT_ASYNC_CHANNEL(v) EXPECT(is_async_channel(v), "an asynchronous channel", v)

PRIMITIVE(prim_make_semaphore, "make-semaphore", ARITY(0, 1), CAP_NONE,
          "(make-semaphore [count]) A semaphore that has been posted COUNT times, or never.") {
    value posts = count > 0 ? args[0] : fixnum_of(0);
    EXPECT(is_fixnum(posts) && fixnum_value(posts) >= 0, "a non-negative fixnum", posts);
    return semaphore_new(&vm->heap, fixnum_value(posts));
}

PRIMITIVE(prim_is_semaphore, "semaphore?", ARITY(1, 1), CAP_NONE,
          "(semaphore? x) Whether X is a semaphore.") {
    return boolean_of(has_type(args[0], TYPE_SEMAPHORE));
}

PRIMITIVE(prim_semaphore_post, "semaphore-post", ARITY(1, 1), CAP_NONE,
          "(semaphore-post semaphore) Lets one wait through, now or later.") {
    EXPECT_SEMAPHORE(args[0]);
    semaphore_post(vm, as_semaphore(args[0]));
    return VALUE_VOID;
}

PRIMITIVE(prim_semaphore_wait, "semaphore-wait", ARITY(1, 1), CAP_NONE,
          "(semaphore-wait semaphore) Takes a post. Blocks until there is one.") {
    EXPECT_SEMAPHORE(args[0]);
    struct semaphore *semaphore = as_semaphore(args[0]);
    if (semaphore_try_wait(semaphore))
        return VALUE_VOID;
    return waiter_park_on(vm, args[0], &semaphore->waiters, QUEUE_SEMAPHORE);
}

PRIMITIVE(prim_semaphore_try_wait, "semaphore-try-wait?", ARITY(1, 1), CAP_NONE,
          "(semaphore-try-wait? semaphore) Takes a post if there is one, and says whether.") {
    EXPECT_SEMAPHORE(args[0]);
    return boolean_of(semaphore_try_wait(as_semaphore(args[0])));
}

PRIMITIVE(prim_semaphore_peek_evt, "semaphore-peek-evt", ARITY(1, 1), CAP_NONE,
          "(semaphore-peek-evt semaphore) An event that waits for a post, and leaves it.") {
    EXPECT_SEMAPHORE(args[0]);
    return event_new(&vm->heap, EVENT_SEMAPHORE_PEEK, args[0], VALUE_FALSE);
}

static value put(struct vm *vm, value object, value v) {
    struct channel *channel = as_channel(object);
    if (channel_try_hand_over(vm, channel, v))
        return VALUE_VOID;
    if (channel->count < channel->capacity)
        return channel_add(vm, object, v) ? VALUE_VOID : VALUE_FAILURE;
    return channel_wait_to_put(vm, object, v);
}

static value get(struct vm *vm, value object) {
    struct channel *channel = as_channel(object);
    value v = channel_try_get(vm, channel);
    return v != VALUE_ABSENT ? v : waiter_park_on(vm, object, &channel->getters, QUEUE_GETTERS);
}

static value try_get(struct vm *vm, value object) {
    value v = channel_try_get(vm, as_channel(object));
    return v != VALUE_ABSENT ? v : VALUE_FALSE;
}

PRIMITIVE(prim_make_channel, "make-channel", ARITY(0, 0), CAP_NONE,
          "(make-channel) A channel, on which a put and a get wait for each other.") {
    return channel_new(vm, 0);
}

PRIMITIVE(prim_is_channel, "channel?", ARITY(1, 1), CAP_NONE,
          "(channel? x) Whether X is a channel, and not an asynchronous one.") {
    return boolean_of(is_channel(args[0]));
}

PRIMITIVE(prim_channel_put, "channel-put", ARITY(2, 2), CAP_NONE,
          "(channel-put channel x) Blocks until another thread has got X from CHANNEL.") {
    EXPECT_CHANNEL(args[0]);
    return put(vm, args[0], args[1]);
}

PRIMITIVE(prim_channel_get, "channel-get", ARITY(1, 1), CAP_NONE,
          "(channel-get channel) What another thread puts on CHANNEL. Blocks until one does.") {
    EXPECT_CHANNEL(args[0]);
    return get(vm, args[0]);
}

PRIMITIVE(prim_channel_try_get, "channel-try-get", ARITY(1, 1), CAP_NONE,
          "(channel-try-get channel) What another thread is waiting to put, or #f.") {
    EXPECT_CHANNEL(args[0]);
    return try_get(vm, args[0]);
}

PRIMITIVE(prim_channel_put_evt, "channel-put-evt", ARITY(2, 2), CAP_NONE,
          "(channel-put-evt channel x) An event that puts X on CHANNEL if it is chosen.") {
    EXPECT_CHANNEL(args[0]);
    return event_new(&vm->heap, EVENT_CHANNEL_PUT, args[0], args[1]);
}

PRIMITIVE(prim_make_async_channel, "make-async-channel", ARITY(0, 1), CAP_NONE,
          "(make-async-channel [limit]) A queue between threads, of at most LIMIT values.") {
    if (count == 0 || args[0] == VALUE_FALSE)
        return channel_new(vm, SIZE_MAX);
    EXPECT(is_length(args[0]) && args[0] != fixnum_of(0), "an exact positive integer or #f",
           args[0]);
    return channel_new(vm, length_value(args[0]));
}

PRIMITIVE(prim_async_channel_put, "async-channel-put", ARITY(2, 2), CAP_NONE,
          "(async-channel-put channel x) Adds X to CHANNEL. Blocks while that is full.") {
    EXPECT_ASYNC_CHANNEL(args[0]);
    return put(vm, args[0], args[1]);
}

PRIMITIVE(prim_async_channel_get, "async-channel-get", ARITY(1, 1), CAP_NONE,
          "(async-channel-get channel) The oldest value in CHANNEL. Blocks while there is none.") {
    EXPECT_ASYNC_CHANNEL(args[0]);
    return get(vm, args[0]);
}

PRIMITIVE(prim_async_channel_try_get, "async-channel-try-get", ARITY(1, 1), CAP_NONE,
          "(async-channel-try-get channel) The oldest value in CHANNEL, or #f if there is none.") {
    EXPECT_ASYNC_CHANNEL(args[0]);
    return try_get(vm, args[0]);
}
