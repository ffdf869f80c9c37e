/* list.h: intrusive, circular, doubly linked lists, for C structs and pinned objects. A list is a
 * link that belongs to no member. */
#ifndef TALLY_OBJECT_LIST_H
#define TALLY_OBJECT_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *next, *previous;
};

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove the link that it is at, but no other. */
#define LIST_EACH(at, list)                                                          \
    for (struct link * (at) = (list)->next, *at##_next = (at)->next; (at) != (list); \
         (at) = at##_next, at##_next = (at)->next)

static inline void list_init(struct link *list) {
    list->next = list->previous = list;
}

static inline bool list_is_empty(const struct link *list) {
    return list->next == list;
}

static inline void list_append(struct link *list, struct link *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Moves all of FROM's links to the end of TO. */
static inline void list_move_all(struct link *from, struct link *to) {
    if (list_is_empty(from))
        return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    to->previous = from->previous;
    from->previous->next = to;
    list_init(from);
}

/* Removing a link again is harmless. */
static inline void list_remove(struct link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

#endif
