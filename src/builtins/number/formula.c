#include "builtins/number/formula.h"

#include "sched/job.h"
#include "sched/thread.h"
#include "system/size.h"

#include <stdlib.h>

/* ---- Evaluating ---- */

struct computation {
    formula_function *function;
    mpz_t in[FORMULA_OPERANDS], out[FORMULA_RESULTS];
    uint64_t word;
    mp_limb_t spare[FORMULA_OPERANDS];
};

/* Good until the next collection. */
static void view_operands(struct computation *computation, const struct formula *formula) {
    computation->function = formula->function;
    computation->word = formula->word;
    for (size_t i = 0; i < FORMULA_OPERANDS; i++) {
        value v = formula->operands[i];
        mpz_ptr view = computation->in[i];
        if (has_type(v, TYPE_BYTEVECTOR)) {
            int limbs = (int)((object_length(v) + sizeof(mp_limb_t) - 1) / sizeof(mp_limb_t));
            *view = *(mpz_t)MPZ_ROINIT_N((mp_limb_t *)as_bytevector(v)->bytes, limbs);
        } else {
            struct magnitude m = magnitude_of(v, &computation->spare[i]);
            *view =
                *(mpz_t)MPZ_ROINIT_N((mp_limb_t *)m.limbs, (int)(m.negative ? -m.size : m.size));
        }
    }
}

static void compute(void *data) {
    struct computation *computation = data;
    for (size_t i = 0; i < FORMULA_RESULTS; i++)
        mpz_init(computation->out[i]);
    computation->function(computation->out, (const mpz_t *)computation->in, computation->word);
}

static void clear_results(struct computation *computation, struct region *region) {
    region_enter(region);
    for (size_t i = 0; i < FORMULA_RESULTS; i++)
        mpz_clear(computation->out[i]);
    region_leave();
}

static value text_from_limbs(struct vm *vm, mpz_srcptr z) {
    const char *text = (const char *)mpz_limbs_read(z);
    size_t length = strlen(text);
    value string = string_new(&vm->heap, length, false);
    if (!is_failure(string))
        memcpy(as_string(string)->narrow, text, length);
    return string;
}

/* Copies the results into the heap. */
static value take_results(struct vm *vm, const struct computation *computation, bool makes_text,
                          value *second) {
    value first = makes_text ? text_from_limbs(vm, computation->out[0])
                             : integer_from_magnitude(vm, magnitude_of_mpz(computation->out[0]));
    if (is_failure(first) || second == NULL)
        return first;
    ROOT(&vm->heap, first);
    value other = integer_from_magnitude(vm, magnitude_of_mpz(computation->out[1]));
    if (is_failure(other))
        return other;
    *second = other;
    return first;
}

static value evaluate_here(struct vm *vm, const struct formula *formula, value *second) {
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, formula->cost))
        return VALUE_FAILURE;
    struct computation computation;
    view_operands(&computation, formula);
    workspace_run(&workspace, compute, &computation);
    value first = take_results(vm, &computation, formula->makes_text, second);
    clear_results(&computation, &workspace.region);
    workspace_close(&workspace);
    return first;
}

/* ---- On a helper ---- */

struct formula_job {
    struct job job;
    struct computation computation;
    struct region region;
    char *memory; /* the operands, and then the region */
};

/* However many helpers are at work, the VM's own thread should get a core when it wants one. */
static struct helper_pool pool = {.stack_bytes = SIDE_STACK_BYTES, .niceness = 10};

static void run(struct task *task) {
    struct formula_job *job = CONTAINER_OF(task, struct formula_job, job.task);
    region_enter(&job->region);
    compute(&job->computation);
    region_leave();
}

static void release(struct job *base) {
    struct formula_job *job = CONTAINER_OF(base, struct formula_job, job);
    if (base->task.has_run)
        clear_results(&job->computation, &job->region);
    free(job->memory);
}

static const struct job_kind formula_kind = {.release = release, .is_pure = true};

/* False if the system refuses. */
static bool start(struct vm *vm, struct formula_job *job, const struct formula *formula) {
    struct computation *computation = &job->computation;
    view_operands(computation, formula);
    size_t bytes = formula->cost.scratch_limbs * sizeof(mp_limb_t) + REGION_SLACK_BYTES;
    for (size_t i = 0; i < FORMULA_OPERANDS; i++)
        bytes += object_align(mpz_size(computation->in[i]) * sizeof(mp_limb_t));
    char *free_memory = job->memory = workspace_prepare(vm) ? malloc(bytes) : NULL;
    if (job->memory == NULL)
        return false;
    for (size_t i = 0; i < FORMULA_OPERANDS; i++) {
        mpz_ptr operand = computation->in[i];
        size_t operand_bytes = mpz_size(operand) * sizeof(mp_limb_t);
        if (operand_bytes != 0)
            operand->_mp_d = memcpy(free_memory, operand->_mp_d, operand_bytes);
        free_memory += object_align(operand_bytes);
    }
    job->region = (struct region){free_memory, job->memory + bytes, NULL};
    job->job.task = (struct task){.pool = &pool, .run = run};
    if (job_start(vm, &job->job, &formula_kind, vm->accounts.running, bytes))
        return true;
    free(job->memory);
    return false;
}

/* ---- The journal ---- */

/* An entry is a vector. Only the newest may lack its results, which are then #f. */
enum {
    ENTRY_FUNCTION = FORMULA_OPERANDS, /* a bytevector: the function and its word */
    ENTRY_FIRST,
    ENTRY_SECOND,
    ENTRY_FIELDS
};

struct signature {
    formula_function *function;
    uint64_t word;
};

static bool has_bytes(value bytevector, const void *bytes, size_t count) {
    return has_type(bytevector, TYPE_BYTEVECTOR) && object_length(bytevector) == count &&
           memcmp(as_bytevector(bytevector)->bytes, bytes, count) == 0;
}

static bool is_entry_for(value entry, const struct formula *formula) {
    const value *items = as_vector(entry)->items;
    struct signature signature = {formula->function, formula->word};
    bool is_same = has_bytes(items[ENTRY_FUNCTION], &signature, sizeof signature);
    for (size_t i = 0; i < FORMULA_OPERANDS && is_same; i++) {
        value v = formula->operands[i];
        is_same = has_type(v, TYPE_BYTEVECTOR)
                      ? has_bytes(items[i], as_bytevector(v)->bytes, object_length(v))
                      : items[i] == v || number_eqv(items[i], v);
    }
    return is_same;
}

static bool add_entry(struct vm *vm, const struct formula *formula) {
    struct signature signature = {formula->function, formula->word};
    value items[ENTRY_FIELDS] = {[ENTRY_FIRST] = VALUE_FALSE, [ENTRY_SECOND] = VALUE_FALSE};
    items[ENTRY_FUNCTION] = object_new(&vm->heap, TYPE_BYTEVECTOR, sizeof signature);
    if (is_failure(items[ENTRY_FUNCTION]))
        return false;
    memcpy(as_bytevector(items[ENTRY_FUNCTION])->bytes, &signature, sizeof signature);
    memcpy(items, formula->operands, sizeof formula->operands);
    struct thread *thread = thread_running(vm);
    value entry = object_from(&vm->heap, TYPE_VECTOR, items, ENTRY_FIELDS);
    value journal = is_failure(entry) ? entry : pair_new(&vm->heap, entry, thread->journal);
    if (!is_failure(journal))
        thread_store(vm, thread, &thread->journal, journal);
    return !is_failure(journal);
}

/* Moves the results of JOB to the newest entry, and lets go of it. */
static bool complete_entry(struct vm *vm, const struct formula_job *job, bool makes_text,
                           bool has_second) {
    struct thread *thread = thread_running(vm);
    value second = VALUE_FALSE;
    value first = take_results(vm, &job->computation, makes_text, has_second ? &second : NULL);
    job_forget(thread);
    if (is_failure(first))
        return false;
    value entry = car(thread->journal);
    heap_store(&vm->heap, entry, &as_vector(entry)->items[ENTRY_FIRST], first);
    heap_store(&vm->heap, entry, &as_vector(entry)->items[ENTRY_SECOND], second);
    return true;
}

/* The first result if it has been waited for, or else #f. */
static value recall(struct vm *vm, const struct formula *formula, value *second) {
    const struct thread *thread = thread_running(vm);
    struct job *job = job_awaited(vm, &formula_kind);
    if (job != NULL && job->task.has_run && is_entry_for(car(thread->journal), formula) &&
        !complete_entry(vm, CONTAINER_OF(job, struct formula_job, job), formula->makes_text,
                        second != NULL))
        return VALUE_FAILURE;
    for (value rest = thread->journal; rest != VALUE_NULL; rest = cdr(rest)) {
        const value *items = as_vector(car(rest))->items;
        if (items[ENTRY_FIRST] == VALUE_FALSE ||
            (second != NULL && items[ENTRY_SECOND] == VALUE_FALSE) ||
            !is_entry_for(car(rest), formula))
            continue;
        if (second != NULL)
            *second = items[ENTRY_SECOND];
        return items[ENTRY_FIRST];
    }
    return VALUE_FALSE;
}

static value evaluate_long(struct vm *vm, const struct formula *formula, value *second) {
    if (vm->signal == SIGNAL_CALL_AGAIN)
        return VALUE_FAILURE; /* the caller has yet to notice an earlier failure */
    value first = vm->scheduler != NULL ? recall(vm, formula, second) : VALUE_FALSE;
    if (first != VALUE_FALSE) {
        vm_count_work(vm, formula->cost.work);
        return first;
    }
    if (!vm_await_room(vm, formula->cost.scratch_limbs * sizeof(mp_limb_t)))
        return VALUE_FAILURE;
    if (!job_is_worthwhile(vm))
        return evaluate_here(vm, formula, second);
    job_forget(thread_running(vm));
    struct job *job = add_entry(vm, formula) ? job_new(vm, sizeof(struct formula_job)) : NULL;
    if (job == NULL)
        return VALUE_FAILURE;
    return start(vm, CONTAINER_OF(job, struct formula_job, job), formula)
               ? job_await(vm, job)
               : evaluate_here(vm, formula, second);
}

value formula_evaluate(struct vm *vm, struct formula formula, value *second) {
    ROOT_SLOTS(&vm->heap, root, formula.operands, FORMULA_OPERANDS);
    return UNLIKELY(cost_is_long(vm, formula.cost)) ? evaluate_long(vm, &formula, second)
                                                    : evaluate_here(vm, &formula, second);
}
