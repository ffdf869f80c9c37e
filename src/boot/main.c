/* main.c: tally_boot SOURCE-DIRECTORY OUTPUT. Runs the kernel, has the expander in it compile the
 * other files of the manifest, and writes the image. */
#include "boot/boot.h"
#include "builtins/number/workspace.h"
#include "compiler/compiler.h"
#include "data/symbol.h"
#include "runtime/protocol.h"
#include "sched/thread.h"
#include "vm/error.h"
#include "vm/procedure.h"
#include "vm/table.h"

#include <stdlib.h>

#define NURSERY_BYTES ((size_t)64 << 20)

#define X(id) extern const struct primitive id;
#include "primitives.inc"
#undef X

const struct named_primitive boot_primitives[] = {
#define X(id) {&(id), #id},
#include "primitives.inc"
#undef X
    {NULL, NULL}};

static struct boot *boot_of(struct vm *vm) {
    return CONTAINER_OF(vm, struct boot, vm);
}

value boot_symbol(struct boot *boot, const char *name) {
    return boot_checked(symbol_from_c(&boot->vm.heap, name));
}

value boot_cell(struct boot *boot, value symbol) {
    struct heap *heap = &boot->vm.heap;
    value cell = table_get(heap, boot->namespace, symbol);
    if (cell != VALUE_ABSENT)
        return cell;
    cell =
        boot_checked(object_from(heap, TYPE_CELL, (value[]){VALUE_ABSENT, symbol, CELL_VARIES}, 3));
    ROOT(heap, cell);
    boot_checked(table_set(heap, boot->namespace, as_cell(cell)->name, cell));
    return cell;
}

static value cell_named(struct boot *boot, const char *name) {
    value symbol = boot_symbol(boot, name);
    return boot_cell(boot, symbol);
}

static void define_constant(struct boot *boot, value cell, value content) {
    if (as_cell(cell)->content != VALUE_ABSENT)
        boot_fail(VALUE_FALSE, "this name is defined twice:", as_cell(cell)->name);
    heap_store(&boot->vm.heap, cell, &as_cell(cell)->content, content);
    as_cell(cell)->state = CELL_CONSTANT;
}

PRIMITIVE(prim_boot_cell, "%system-cell", ARITY(1, 2), CAP_NONE,
          "(%system-cell symbol [make?]) The cell of that name in the system namespace, or #f.") {
    struct boot *boot = boot_of(vm);
    if (count == 2 && args[1] == VALUE_FALSE &&
        table_get(&vm->heap, boot->namespace, args[0]) == VALUE_ABSENT)
        return VALUE_FALSE;
    return boot_cell(boot, args[0]);
}

PRIMITIVE(prim_boot_print, "%boot-print", ARITY(0, ANY_COUNT), CAP_NONE,
          "(%boot-print x ...) Print a line while the image is being built.") {
    for (size_t i = 0; i < count; i++) {
        boot_print(stderr, args[i]);
        (void)fputs(i + 1 < count ? " " : "\n", stderr);
    }
    return VALUE_VOID;
}

PRIMITIVE(prim_boot_handler, "%boot-handler", ARITY(1, 1), CAP_NONE,
          "(%boot-handler exception) End the build.") {
    if (!has_type(args[0], TYPE_ERROR))
        boot_fail(VALUE_FALSE, "uncaught exception:", args[0]);
    const struct error *error = as_error(args[0]);
    boot_print(stderr, error->message);
    boot_print(stderr, error->irritants);
    boot_fail(VALUE_FALSE, "\nraised at", error->trace);
}

static void define_primitives(struct boot *boot) {
    struct heap *heap = &boot->vm.heap;
    value code = boot_checked(procedure_primitive_code(heap));
    for (const struct named_primitive *named = boot_primitives; named->primitive != NULL; named++) {
        value fields[] = {code, (value)named->primitive};
        define_constant(boot, cell_named(boot, named->primitive->name),
                        boot_checked(object_from(heap, TYPE_CLOSURE, fields, 2)));
    }
    for (size_t i = 0; i < OPCODE_COUNT; i++) {
        const char *name = opcode_rows[i].primitive;
        boot->fallbacks[i] =
            name[0] == '\0' ? VALUE_FALSE : as_cell(cell_named(boot, name))->content;
        if (name[0] != '\0' && !is_primitive(boot->fallbacks[i]))
            boot_fail(VALUE_FALSE, "an instruction needs the primitive", boot_symbol(boot, name));
    }
#define HOOK_CELL(id, name) boot->hooks[HOOK_##id] = cell_named(boot, name);
    HOOKS(HOOK_CELL)
    boot->vm.hooks = boot->hooks;
    boot->vm.fallbacks = boot->fallbacks;
}

/* Adds ITEM at *END, and returns the list's new end. */
static value *append(struct boot *boot, value *end, value item) {
    *end = boot_checked(pair_new(&boot->vm.heap, item, VALUE_NULL));
    return &as_pair(*end)->cdr;
}

/* Sets KERNEL to one core form, and FILES to a list of (section name form ...) for the rest. */
static void read_sources(struct boot *boot, const char *directory, value *kernel, value *files) {
    struct heap *heap = &boot->vm.heap;
    kernel = append(boot, kernel, boot_symbol(boot, "begin"));
    value manifest = boot_read_file(boot, directory, "manifest.scm");
    for (; manifest != VALUE_NULL; manifest = cdr(manifest)) {
        value section = car(car(manifest));
        for (value names = cdr(car(manifest)); names != VALUE_NULL; names = cdr(names)) {
            value name = boot_checked(string_to_pinned_utf8(heap, car(names)));
            value forms = boot_read_file(boot, directory, (const char *)as_bytevector(name)->bytes);
            if (section != boot_symbol(boot, "kernel"))
                files =
                    append(boot, files, pair_new(heap, section, pair_new(heap, car(names), forms)));
            else
                for (; forms != VALUE_NULL; forms = cdr(forms))
                    kernel = append(boot, kernel, boot_expand(boot, car(forms)));
        }
    }
    if (heap->collections[COLLECT_MINOR] != 0)
        boot_fail(VALUE_FALSE, "the sources have outgrown NURSERY_BYTES", VALUE_ABSENT);
}

/* ITEMS are a procedure and its arguments. */
static value call(struct boot *boot, value *items, size_t count) {
    struct vm *vm = &boot->vm;
    value request = boot_checked(object_from(&vm->heap, TYPE_VECTOR, items, count));
    ROOT(&vm->heap, request);
    size_t length = object_length_for(TYPE_THREAD, sizeof(struct thread));
    value fiber = boot_checked(heap_allocate_pinned(&vm->heap, TYPE_THREAD, length));
    ROOT(&vm->heap, fiber);
    fiber_init(vm, value_address(fiber), request, VALUE_NULL, VALUE_FALSE);
    if (!vm_load(vm, value_address(fiber)))
        boot_checked(VALUE_FAILURE);
    value handler = as_cell(cell_named(boot, "%boot-handler"))->content;
    vm->dynamic.handlers = boot_checked(pair_new(&vm->heap, handler, VALUE_NULL));
    enum run_result result;
    do {
        vm->accounts.steps_left = INT32_MAX;
        result = vm_run(vm);
    } while (result == RUN_PREEMPTED);
    if (result != RUN_FINISHED)
        boot_fail(VALUE_FALSE, "nothing may block while the image is being built", VALUE_ABSENT);
    fiber_clear(vm, value_address(fiber));
    return vm->result;
}

static void check_all_defined(const struct boot *boot) {
    for (uint32_t i = 0; i < as_table(boot->namespace)->used; i++) {
        const struct cell *cell = as_cell(table_datum(boot->namespace, i));
        if (cell->content == VALUE_ABSENT)
            boot_fail(VALUE_FALSE, "this name is used but never defined:", cell->name);
    }
}

/* LIBRARIES is a list of each library's name and its table of exports, which may be deferred. */
static bool is_exported(value libraries, const struct primitive *primitive) {
    for (; libraries != VALUE_NULL; libraries = cdr(libraries)) {
        value exports = cdr(car(libraries));
        if (has_tag(exports, TAG_RECORD))
            exports = as_record(exports)->fields[0];
        for (uint32_t i = 0; i < as_table(exports)->used; i++) {
            value binding = table_datum(exports, i);
            if (has_type(binding, TYPE_CELL) &&
                procedure_runs(as_cell(binding)->content, primitive))
                return true;
        }
    }
    return false;
}

/* BUILTINS is the expander's record, whose first field has the libraries that can be imported. */
static void check_all_exported(struct boot *boot, value builtins) {
    for (const struct named_primitive *named = boot_primitives; named->primitive != NULL; named++)
        if (named->primitive->name[0] != '%' &&
            !is_exported(as_record(builtins)->fields[0], named->primitive))
            boot_fail(VALUE_FALSE, "no library exports this primitive, and its name has no %:",
                      boot_symbol(boot, named->primitive->name));
}

/* A_NAME is %a-name. */
static void define_enumerator(struct boot *boot, const char *c_name, int number) {
    char name[64] = "%";
    for (size_t i = 0; c_name[i] != '\0' && i + 2 < sizeof name; i++)
        name[i + 1] = (char)(c_name[i] == '_' ? '-' : c_name[i] - 'A' + 'a');
    define_constant(boot, cell_named(boot, name), fixnum_of(number));
}

/* FIELDS ends with NULL. */
static void check_record(struct boot *boot, const char *name, const char *const *fields) {
    value type = as_cell(cell_named(boot, name))->content;
    value rest = has_type(type, TYPE_RECORD_TYPE) ? as_record_type(type)->field_names : VALUE_NULL;
    for (; is_pair(rest) && *fields != NULL && strcmp(as_symbol(car(rest))->name, *fields) == 0;
         fields++)
        rest = cdr(rest);
    if (rest != VALUE_NULL || *fields != NULL)
        boot_fail(VALUE_FALSE, "runtime/protocol.h gives other fields for",
                  boot_symbol(boot, name));
}

#define DEFINE_ENUMERATOR(name) define_enumerator(boot, #name, name);
#define FIELD_NAME(id, name) name,
#define CHECK_RECORD(name, fields) \
    check_record(boot, name, (const char *const[]){fields(FIELD_NAME) NULL});

static void build(struct boot *boot, const char *directory) {
    struct vm *vm = &boot->vm;
    value kernel = VALUE_NULL;
    value files = VALUE_NULL;
    define_primitives(boot);
    SCHEME_CONSTANTS(DEFINE_ENUMERATOR)
    read_sources(boot, directory, &kernel, &files);
    ROOT(&vm->heap, files);
    value thunk = compiler_compile(vm, kernel);
    if (is_failure(thunk))
        prim_boot_handler.body(vm, &vm->result, 1);
    call(boot, &thunk, 1);
    value request[3] = {0};
    ROOT_SLOTS(&vm->heap, request_root, request, COUNT_OF(request));
    request[0] = as_cell(cell_named(boot, "%build-image"))->content;
    request[1] = as_cell(cell_named(boot, "%system-cell"))->content;
    request[2] = files;
    value libraries = call(boot, request, COUNT_OF(request));
    define_constant(boot, boot->hooks[HOOK_BUILTIN_LIBRARIES], libraries);
    check_all_defined(boot);
    check_all_exported(boot, libraries);
    SCHEME_RECORDS(CHECK_RECORD)
    EXPANDER_RECORDS(CHECK_RECORD)
    boot->deferred_type = as_record(as_cell(cell_named(boot, "deferred-sample"))->content)->type;
}

int main(int argc, char **argv) {
    if (argc != 3)
        boot_fail(VALUE_FALSE, "usage: tally_boot SOURCE-DIRECTORY OUTPUT", VALUE_ABSENT);
    (void)unsetenv("TALLY_GC_STRESS");
    (void)unsetenv("TALLY_FAIL_ALLOCATION");
    struct boot boot = {0};
    struct heap *heap = &boot.vm.heap;
    if (!vm_init(&boot.vm, &(struct heap_options){.nursery_bytes = NURSERY_BYTES}, POLICY_OFF))
        boot_checked(VALUE_FAILURE);
    {
        ROOT_SLOTS(heap, namespace_root, &boot.namespace, 1);
        ROOT_SLOTS(heap, hooks_root, boot.hooks, HOOK_COUNT);
        ROOT_SLOTS(heap, fallbacks_root, boot.fallbacks, OPCODE_COUNT);
        boot.namespace = boot_checked(table_new(heap, TABLE_EQ));
        build(&boot, argv[1]);
    }
    FILE *out = fopen(argv[2], "w");
    if (out != NULL)
        boot_write_image(&boot, out);
    if (out == NULL || ferror(out) || fclose(out) != 0)
        boot_fail(VALUE_FALSE, "cannot write the image", VALUE_ABSENT);
    workspace_destroy(&boot.vm);
    vm_destroy(&boot.vm);
    return EXIT_SUCCESS;
}
