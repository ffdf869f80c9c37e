#include "compiler/replica.h"

#include "data/symbol.h"
#include "vm/cell.h"

/* In the arena's units. */
#define PAIR_WORK 4
#define LOOKUP_WORK 8

/* For each source that the form itself calls for. */
#define FURTHER_SOURCES 3

struct forecast_copy {
    struct forecast forecast;
    value cell; /* its stand-in */
    struct forecast_copy *next;
};

struct stand_in {
    size_t entry;               /* of the original, in the table */
    struct forecast_copy *copy; /* for a cell, or NULL */
    _Alignas(OBJECT_ALIGNMENT) value words[sizeof(struct cell) / sizeof(value)];
};

/* These functions may collect, and return VALUE_FAILURE if refused. */
struct copier {
    struct heap *heap;
    struct chore *chore;
    struct arena *arena;
    struct replica *replica;
    value quote;
};

static bool stays_put(const struct heap *heap, value v) {
    return !is_pointer(v) || heap_in_image(heap, v);
}

value replica_original(const struct heap *heap, const struct chore *chore, value v) {
    if (stays_put(heap, v))
        return v;
    const struct stand_in *stand_in = CONTAINER_OF(value_address(v), struct stand_in, words);
    return table_peek_key(as_table(chore->table), (uint32_t)stand_in->entry);
}

const struct forecast *replica_forecast(const struct heap *heap, value cell) {
    if (stays_put(heap, cell))
        return NULL;
    const struct stand_in *stand_in = CONTAINER_OF(value_address(cell), struct stand_in, words);
    return stand_in->copy != NULL ? &stand_in->copy->forecast : NULL;
}

/* A closure's code is pinned, and a primitive's declaration is C data. */
static value stand_in_for(const struct copier *copier, value v) {
    if (stays_put(copier->heap, v))
        return v;
    value table = copier->chore->table, tag = v & TAG_MASK;
    copier->arena->fuel -= LOOKUP_WORK;
    value address = table_get(copier->heap, table, v);
    if (address != VALUE_ABSENT)
        return address + tag;
    struct stand_in *stand_in = arena_take(copier->arena, sizeof *stand_in);
    if (stand_in == NULL)
        return VALUE_FAILURE;
    *stand_in = (struct stand_in){.entry = table_count(copier->heap, table)};
    if (tag != TAG_PAIR)
        stand_in->words[0] = object_header(v);
    if (is_procedure(v))
        memcpy(stand_in->words + 1, &as_closure(v)->code, (1U + is_primitive(v)) * sizeof(value));
    address = (value)stand_in->words;
    return is_failure(table_set(copier->heap, table, v, address)) ? VALUE_FAILURE : address + tag;
}

static bool fill(const struct copier *copier, value *slot, value v) {
    *slot = stand_in_for(copier, v);
    return !is_failure(*slot);
}

static value copy_atom(const struct copier *copier, value v);

static value forecast_for(const struct copier *copier, value cell) {
    return forecast_find(copier->heap, form_forecasts(copier->chore->subject), cell);
}

/* Gives STAND_IN a copy of CELL's forecast, if it has one. The source comes later. */
static bool copy_forecast(const struct copier *copier, struct cell *stand_in, value cell) {
    value found = forecast_for(copier, cell);
    if (found == VALUE_ABSENT)
        return true;
    struct forecast_copy *copy = arena_take(copier->arena, sizeof *copy);
    if (copy == NULL)
        return false;
    *copy = (struct forecast_copy){*as_forecast(found), object_value(stand_in), NULL};
    CONTAINER_OF(stand_in, struct stand_in, words)->copy = copy;
    struct replica *replica = copier->replica;
    if (is_pair(copy->forecast.source)) {
        copy->forecast.source = VALUE_TRUE;
        *(replica->first_waiting != NULL ? &replica->last_waiting->next : &replica->first_waiting) =
            copy;
        replica->last_waiting = copy;
        replica->sources_left += replica->is_in_sources ? 0 : 1 + FURTHER_SOURCES;
    }
    return fill(copier, &copy->forecast.datum, copy->forecast.datum);
}

/* The cells that it forwards to are seen at the same moment or earlier, so they make no cycle. */
static bool fill_cell(const struct copier *copier, struct cell *copy, value cell) {
    ROOT(copier->heap, cell);
    copy->state = as_cell(cell)->state;
    if (is_pointer(copy->state)) {
        struct assumption *assumption = arena_take(copier->arena, sizeof *assumption);
        if (assumption == NULL)
            return false;
        assumption->header = object_header(copy->state);
        copy->state = object_value(assumption);
        assumption->expected = copy_atom(copier, cell_origin(cell));
        if (is_failure(assumption->expected))
            return false;
    }
    return copy_forecast(copier, copy, cell) &&
           fill(copier, &copy->content, as_cell(cell)->content) &&
           fill(copier, &copy->name, as_cell(cell)->name);
}

/* For a part of the form that is not quoted: a box or a cell there is a variable. */
static value copy_atom(const struct copier *copier, value v) {
    if (stays_put(copier->heap, v))
        return v;
    ROOT(copier->heap, v);
    value copy = stand_in_for(copier, v);
    if (has_type(copy, TYPE_BOX) && as_box(copy)->content == 0)
        return fill(copier, &as_box(copy)->content, as_box(v)->content) ? copy : VALUE_FAILURE;
    if (has_type(copy, TYPE_CELL) && as_cell(copy)->state == 0)
        return fill_cell(copier, as_cell(copy), v) ? copy : VALUE_FAILURE;
    return copy;
}

/* With the position of PAIR, but neither its car nor its cdr. */
static value copy_pair(const struct copier *copier, value pair) {
    copier->arena->fuel -= PAIR_WORK;
    if (has_tag(pair, TAG_PAIR) || object_length(pair) == 0) {
        struct pair *copy = arena_take(copier->arena, sizeof *copy);
        return copy != NULL ? (value)copy + TAG_PAIR : VALUE_FAILURE;
    }
    struct literal_pair *copy = arena_take(copier->arena, sizeof *copy);
    if (copy == NULL)
        return VALUE_FAILURE;
    copy->header = object_header(pair);
    return fill(copier, &copy->file, as_literal_pair(pair)->file) ? (value)copy + TAG_LITERAL_PAIR
                                                                  : VALUE_FAILURE;
}

/* What is still to be copied, and where to. */
struct task {
    value source;
    value *slot;
    enum { PART_ELEMENT, PART_TAIL, PART_QUOTED } part;
};

/* The chore's `pending` is a list of (source . slot and part), which together read as a fixnum. */
static bool push(const struct copier *copier, struct task task) {
    value place = fixnum_of((int64_t)((uintptr_t)task.slot | task.part));
    value item = pair_new(copier->heap, task.source, place);
    value pending = pair_new(copier->heap, item, copier->chore->pending);
    if (!is_failure(pending))
        chore_store(copier->heap, copier->chore, &copier->chore->pending, pending);
    return !is_failure(pending);
}

static struct task next_source(const struct copier *copier) {
    struct replica *replica = copier->replica;
    struct forecast_copy *copy = replica->first_waiting;
    if (copy == NULL || replica->sources_left == 0)
        return (struct task){0};
    replica->is_in_sources = true;
    replica->sources_left--;
    replica->first_waiting = copy->next;
    value found = forecast_for(copier, replica_original(copier->heap, copier->chore, copy->cell));
    value source = found != VALUE_ABSENT ? as_forecast(found)->source : VALUE_TRUE;
    return (struct task){source, &copy->forecast.source, PART_ELEMENT};
}

/* With no slot if there is none left. */
static struct task pop(const struct copier *copier) {
    value pending = copier->chore->pending;
    if (pending == VALUE_FALSE)
        return next_source(copier);
    chore_store(copier->heap, copier->chore, &copier->chore->pending, cdr(pending));
    uintptr_t place = (uintptr_t)fixnum_value(cdr(car(pending)));
    return (struct task){car(car(pending)), (value *)(place - place % sizeof(value)),
                         place % sizeof(value)};
}

/* Does a little of TASK, whose source is a root, and leaves the next one there. */
static bool copy_next(const struct copier *copier, struct task *task) {
    bool is_atom = !is_pair(task->source) || stays_put(copier->heap, task->source);
    value copy = is_atom ? copy_atom(copier, task->source) : copy_pair(copier, task->source);
    *task->slot = copy;
    if (is_failure(copy))
        return false;
    if (is_atom) {
        *task = pop(copier);
        return true;
    }
    value first = car(task->source);
    struct pair *pair = as_pair(copy);
    if (task->part != PART_QUOTED && is_pair(first)) {
        pair->cdr = VALUE_NULL;
        if (cdr(task->source) != VALUE_NULL &&
            !push(copier, (struct task){cdr(task->source), &pair->cdr, PART_TAIL}))
            return false;
        *task = (struct task){car(task->source), &pair->car, PART_ELEMENT};
        return true;
    }
    bool quotes = task->part == PART_ELEMENT && first == copier->quote;
    pair->car = task->part == PART_QUOTED ? stand_in_for(copier, first) : copy_atom(copier, first);
    *task = (struct task){cdr(task->source), &pair->cdr, quotes ? PART_QUOTED : PART_TAIL};
    return !is_failure(pair->car);
}

value replica_make(struct piece *piece, struct chore *chore, struct arena *arena,
                   struct replica *replica) {
    struct heap *heap = &piece->vm->heap;
    const struct copier copier = {heap, chore, arena, replica,
                                  symbol_find(heap, "quote", strlen("quote"))};
    value prepared = chore_prepare_table(piece, chore);
    if (prepared != VALUE_TRUE)
        return prepared;
    struct task task = replica->is_begun ? pop(&copier)
                                         : (struct task){form_without_forecasts(chore->subject),
                                                         &replica->form, PART_ELEMENT};
    ROOT_SLOTS(heap, root, &task.source, 1);
    replica->is_begun = true;
    while (task.slot != NULL) {
        if (arena->fuel < 0 || arena->budget_bytes - arena->bytes < REPLICA_ROOM_BYTES ||
            chore_table_is_tight(chore))
            return push(&copier, task) ? VALUE_ABSENT : VALUE_FAILURE;
        if (!copy_next(&copier, &task))
            return VALUE_FAILURE;
    }
    return VALUE_TRUE;
}
