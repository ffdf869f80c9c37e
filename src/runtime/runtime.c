#include "runtime/runtime.h"

#include "builtins/number/workspace.h"
#include "io/io.h"
#include "isolate/state.h"
#include "native/native.h"
#include "sandbox/profile.h"
#include "sched/job.h"
#include "vm/parameter.h"

#define FIRST_KEPT_SLOTS 8

static bool grow_kept(struct runtime *runtime) {
    struct heap *heap = &runtime->vm.heap;
    size_t used = runtime->first_free;
    size_t slots = used == 0 ? FIRST_KEPT_SLOTS : 2 * used;
    value vector = object_new(heap, TYPE_VECTOR, slots);
    if (is_failure(vector))
        return false;
    for (size_t i = 0; i < slots; i++)
        as_vector(vector)->items[i] =
            i < used ? runtime_kept(runtime, i) : fixnum_of((int64_t)i + 1);
    value box = runtime_kept_box(runtime);
    heap_store(heap, box, &as_box(box)->content, vector);
    return true;
}

size_t runtime_keep(struct runtime *runtime, value v) {
    if (is_failure(v))
        return RUNTIME_NOT_KEPT;
    ROOT(&runtime->vm.heap, v);
    size_t index = runtime->first_free;
    if (index == object_length(as_box(runtime_kept_box(runtime))->content) && !grow_kept(runtime))
        return RUNTIME_NOT_KEPT;
    if (!runtime_is_alive(runtime))
        return RUNTIME_NOT_KEPT;
    runtime->first_free = (size_t)fixnum_value(runtime_kept(runtime, index));
    runtime_replace(runtime, index, v);
    return index;
}

void runtime_drop(struct runtime *runtime, size_t index) {
    if (index == RUNTIME_NOT_KEPT || !runtime_is_alive(runtime))
        return;
    runtime_replace(runtime, index, fixnum_of((int64_t)runtime->first_free));
    runtime->first_free = index;
}

bool runtime_bind(struct runtime *runtime, enum hook parameter, value v) {
    struct vm *vm = &runtime->vm;
    if (is_failure(v))
        return false;
    value parameters =
        parameter_bind(vm, runtime_kept(runtime, runtime->parameters), vm_hook(vm, parameter), v);
    if (is_failure(parameters))
        return false;
    runtime_replace(runtime, runtime->parameters, parameters);
    return true;
}

value runtime_spawn(struct runtime *runtime, enum hook procedure, value *arguments, size_t count) {
    struct vm *vm = &runtime->vm;
    for (size_t i = 0; i < count; i++)
        if (is_failure(arguments[i]))
            return VALUE_FAILURE;
    ROOT_SLOTS(&vm->heap, root, arguments, count);
    value call = object_new(&vm->heap, TYPE_VECTOR, count + 1);
    if (is_failure(call) || !runtime_is_alive(runtime))
        return VALUE_FAILURE;
    as_vector(call)->items[0] = vm_hook(vm, procedure);
    for (size_t i = 0; i < count; i++)
        as_vector(call)->items[i + 1] = arguments[i];
    struct evaluation_request request = runtime_request(runtime, call);
    return evaluation_start(vm, &request);
}

static bool init_kept(struct runtime *runtime) {
    struct vm *vm = &runtime->vm;
    value box = box_new(&vm->heap, vector_new(&vm->heap, 0, VALUE_FALSE));
    if (is_failure(box))
        return false;
    value index = custodian_add_box(&vm->accounts, vm->accounts.root, box);
    if (is_failure(index))
        return false;
    runtime->kept_box = (size_t)fixnum_value(index);
    runtime->parameters = runtime_keep(runtime, VALUE_NULL);
    return runtime->parameters != RUNTIME_NOT_KEPT;
}

bool runtime_init_bare(struct runtime *runtime, struct heap_options options, enum policy policy) {
    struct vm *vm = &runtime->vm;
    image_prepare(&builtin_image);
    options.image = &builtin_image;
    vm->isolate_main = runtime_isolate_main;
    /* Nobody pays for native code, so an isolate with a small nursery gets little room for it. */
    size_t cache_bytes = options.nursery_bytes != 0 ? options.nursery_bytes / 2 : SIZE_MAX;
    return vm_init(vm, &options, policy) && scheduler_init(vm) && native_init(vm, cache_bytes) &&
           io_init(vm) && init_kept(runtime) &&
           runtime_bind(runtime, HOOK_CURRENT_DIRECTORY, VALUE_FALSE) &&
           runtime_bind(runtime, HOOK_CURRENT_CUSTODIAN, object_value(vm->accounts.root));
}

bool runtime_init(struct runtime *runtime, size_t heap_limit_bytes, enum policy policy) {
    struct vm *vm = &runtime->vm;
    return runtime_init_bare(runtime, (struct heap_options){.limit_bytes = heap_limit_bytes},
                             policy) &&
           runtime_bind(runtime, HOOK_CURRENT_ERROR_PORT, io_standard_port(vm, 2)) &&
           runtime_bind(runtime, HOOK_CURRENT_INPUT_PORT, io_standard_port(vm, 0)) &&
           runtime_bind(runtime, HOOK_CURRENT_OUTPUT_PORT, io_standard_port(vm, 1));
}

void runtime_destroy(struct runtime *runtime) {
    profile_discard(&runtime->vm);
    jobs_settle(&runtime->vm, NULL);
    io_destroy(&runtime->vm);
    isolates_destroy(&runtime->vm);
    scheduler_destroy(&runtime->vm);
    workspace_destroy(&runtime->vm);
    vm_destroy(&runtime->vm);
    native_destroy(&runtime->vm);
}
