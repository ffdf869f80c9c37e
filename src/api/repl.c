/* repl.c: runs the loop in scheme/repl/, and joins it to the host's callbacks.
 * - The loop's thread hears of an interrupt by mail, which cannot catch it halfway through
 *   anything. */
#include "api/api.h"

#include "io/console.h"
#include "runtime/destination.h"
#include "sandbox/profile.h"
#include "sched/channel.h"
#include "sched/thread.h"
#include "vm/error.h"

#include <errno.h>
#include <stdlib.h>
#include <tally/repl.h>
#include <unistd.h>

#define FIRST_REPL_OPTIONS_BYTES \
    (offsetof(tally_repl_options, parse_limits) + sizeof(void (*)(void)))

struct repl {
    struct console console;
    tally_vm *vm;
    tally_repl_options options;
    char **names; /* that the entry completes */
};

static struct repl *repl_of(struct console *console) {
    return CONTAINER_OF(console, struct repl, console);
}

/* Puts the string or symbol TEXT at BYTES, unless that is NULL, and returns its length. */
static size_t encode(value text, char *bytes) {
    if (has_type(text, TYPE_STRING))
        return string_to_utf8(text, 0, string_length(text), bytes);
    if (bytes != NULL)
        memcpy(bytes, as_symbol(text)->name, object_length(text));
    return object_length(text);
}

/* An array of the COUNT TEXTS that ends with NULL, in one block for free. NULL if refused. */
static char **copy_texts(const value *texts, size_t count) {
    size_t bytes = (count + 1) * sizeof(char *);
    for (size_t i = 0; i < count; i++)
        bytes += encode(texts[i], NULL) + 1;
    char **array = (char **)calloc(bytes, 1);
    if (array == NULL)
        return NULL;
    char *next = (char *)(array + count + 1);
    for (size_t i = 0; i < count; i++) {
        array[i] = next;
        next += encode(texts[i], next) + 1;
    }
    return array;
}

static char **copy_vector(value vector) {
    return copy_texts(as_vector(vector)->items, object_length(vector));
}

static value start_entry(struct console *console, value prompt, value names) {
    struct repl *repl = repl_of(console);
    free((void *)repl->names);
    repl->names = names != VALUE_FALSE ? copy_vector(names) : NULL;
    char **text = copy_texts(&prompt, 1);
    bool is_copied = text != NULL && (names == VALUE_FALSE || repl->names != NULL);
    repl->vm->restricted_calls++;
    if (is_copied)
        repl->options.start_entry(repl->options.context, text[0], (const char *const *)repl->names);
    repl->vm->restricted_calls--;
    free((void *)text);
    return is_copied ? VALUE_VOID : VALUE_FAILURE;
}

static value continue_entry(struct console *console) {
    struct repl *repl = repl_of(console);
    const char *text = NULL;
    repl->vm->restricted_calls++;
    tally_edit edit = repl->options.continue_entry(repl->options.context, &text);
    repl->vm->restricted_calls--;
    switch (edit) {
    case TALLY_EDIT_UNFINISHED:
        return VALUE_FALSE;
    case TALLY_EDIT_ENTERED:
        return string_from_c(api_heap(repl->vm), text != NULL ? text : "");
    default:
        return VALUE_EOF;
    }
}

static void cancel_entry(struct console *console) {
    struct repl *repl = repl_of(console);
    repl->vm->restricted_calls++;
    repl->options.cancel_entry(repl->options.context);
    repl->vm->restricted_calls--;
}

static void show_entry(struct console *console, bool visible) {
    struct repl *repl = repl_of(console);
    repl->vm->restricted_calls++;
    repl->options.show_entry(repl->options.context, visible);
    repl->vm->restricted_calls--;
}

static value parse_limits(struct console *console, value vector) {
    struct repl *repl = repl_of(console);
    char **words = copy_vector(vector);
    if (words == NULL)
        return VALUE_FAILURE;
    char **rest = words;
    tally_sandbox_options limits = TALLY_SANDBOX_OPTIONS;
    if (repl->vm->runtime.vm.accounts.policy == POLICY_OFF)
        limits.memory_bytes = TALLY_UNLIMITED;
    value result = VALUE_FALSE;
    repl->vm->restricted_calls++;
    bool is_parsed = repl->options.parse_limits == NULL ||
                     repl->options.parse_limits(repl->options.context, &rest, &limits);
    repl->vm->restricted_calls--;
    if (is_parsed) {
        result = api_sandbox_keys(repl->vm, &limits, false);
        result = pair_new(api_heap(repl->vm), fixnum_of(rest - words), result);
    }
    free((void *)words);
    return result;
}

static value refuse_path(struct vm *machine, value path, int error) {
    machine->primitive = NULL;
    return error == EEXIST
               ? error_raise(machine, ERROR_FILE, path,
                             "the file holds something other than an earlier profile:")
               : descriptor_raise(machine, MEDIUM_FILE, "cannot write the profile", error, path);
}

static value stop_profile(struct console *console, value path) {
    struct vm *machine = api_machine(repl_of(console)->vm);
    if (!console->has_profile || !profile_is_running(machine))
        return VALUE_FALSE;
    struct descriptor file = {.medium = MEDIUM_FILE};
    bool is_replaced = false;
    if (path != VALUE_FALSE) {
        char **name = copy_texts(&path, 1);
        file.number = name != NULL ? destination_open(name[0], &is_replaced) : -ENOMEM;
        free((void *)name);
        if (file.number < 0)
            return refuse_path(machine, path, -file.number);
    }
    console->has_profile = false;
    const char *text = profile_stop(machine);
    int error = 0;
    if (path != VALUE_FALSE) {
        error = is_replaced && ftruncate(file.number, 0) != 0
                    ? errno
                    : destination_put(&file, text, strlen(text));
        error = close(file.number) != 0 && error == 0 ? errno : error;
    }
    value result =
        error == 0 ? string_from_c(&machine->heap, text) : refuse_path(machine, path, error);
    profile_discard(machine);
    return result;
}

static const struct console_host host = {start_entry, continue_entry, cancel_entry,
                                         show_entry,  parse_limits,   stop_profile};

static bool should_leave(struct repl *repl) {
    repl->vm->restricted_calls++;
    bool leaves =
        repl->options.should_leave != NULL && repl->options.should_leave(repl->options.context);
    repl->vm->restricted_calls--;
    return leaves;
}

static struct outcome run_loop(struct repl *repl, value thread) {
    struct vm *machine = api_machine(repl->vm);
    enum stop stop;
    while ((stop = scheduler_run(machine, thread, NULL)) == STOP_INTERRUPTED &&
           !should_leave(repl)) {
        machine->heap.urgent = true;
        bool is_sent = mailbox_send(machine, as_thread(thread), VALUE_TRUE);
        machine->heap.urgent = false;
        if (!is_sent)
            return evaluation_conclude(machine, thread, STOP_OUT_OF_MEMORY);
    }
    return evaluation_conclude(machine, thread, stop);
}

static tally_status interact(struct repl *repl) {
    struct vm *machine = &repl->vm->runtime.vm;
    const char *path = repl->options.load_path;
    value arguments[] = {boolean_of(repl->console.has_editor), boolean_of(repl->options.use_color),
                         path != NULL ? string_from_c(&machine->heap, path) : VALUE_FALSE};
    value thread =
        runtime_spawn(&repl->vm->runtime, HOOK_HOST_INTERACT, arguments, COUNT_OF(arguments));
    if (is_failure(thread))
        return api_no_memory(repl->vm);
    ROOT(&machine->heap, thread);
    console_attach(machine, &repl->console);
    tally_status status = api_conclude(repl->vm, run_loop(repl, thread), SUBJECT_PROGRAM, false);
    if (repl->console.has_profile)
        profile_discard(machine);
    console_detach(machine);
    free((void *)repl->names);
    return status;
}

tally_status tally_interact(tally_vm *vm, const tally_repl_options *options) {
    CLAIM(vm);
    tally_status status = api_check_outermost(vm);
    if (status != TALLY_OK)
        return status;
    struct repl repl = {.console.host = &host, .vm = vm, .options = TALLY_REPL_OPTIONS};
    const tally_repl_options *chosen = &repl.options;
    if (!api_read_options(&repl.options, FIRST_REPL_OPTIONS_BYTES, options))
        return api_fail(vm, TALLY_MISUSE, "the options did not start as TALLY_REPL_OPTIONS");
    bool has_editor = chosen->start_entry != NULL;
    if ((chosen->continue_entry != NULL) != has_editor ||
        (chosen->cancel_entry != NULL) != has_editor || (chosen->show_entry != NULL) != has_editor)
        return api_fail(vm, TALLY_MISUSE, "an editor needs all four of its callbacks");
    repl.console.has_editor = has_editor;
    if (chosen->heap_limit_bytes != 0)
        heap_lower_limit(api_heap(vm), chosen->heap_limit_bytes);
    return api_deliver_output(vm, interact(&repl));
}
