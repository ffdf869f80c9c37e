/* options.c: reads the host's structs of options, and carries a sandbox's to Scheme. */
#include "api/api.h"

#include "data/symbol.h"

#define FIRST_SANDBOX_OPTIONS_BYTES \
    (offsetof(tally_sandbox_options, command_line) + sizeof(char **))

value api_string_list(tally_vm *vm, const char *const *texts) {
    struct heap *heap = api_heap(vm);
    size_t count = 0;
    while (texts != NULL && texts[count] != NULL)
        count++;
    value list = VALUE_NULL;
    ROOT(heap, list);
    while (count > 0 && !is_failure(list)) {
        value string = string_from_c(heap, texts[--count]);
        list = pair_new(heap, string, list);
    }
    return list;
}

bool api_read_options(void *defaults, size_t first_version_bytes, const void *given) {
    if (given == NULL)
        return true;
    size_t bytes = *(const size_t *)given;
    if (bytes < first_version_bytes || bytes > *(const size_t *)defaults)
        return false;
    memcpy(defaults, given, bytes);
    return true;
}

tally_status api_check_memory_limit(tally_vm *vm, uint64_t bytes) {
    if (api_accounts(vm)->policy == POLICY_OFF && bytes != TALLY_UNLIMITED)
        return api_fail(vm, TALLY_MISUSE, "accounting is off, so there can be no memory limit");
    if (bytes < TALLY_LEAST_MEMORY_BYTES)
        return api_fail(vm, TALLY_MISUSE,
                        "the memory limit is too small to start in: memory_bytes must be at least "
                        "%d, but is %u",
                        TALLY_LEAST_MEMORY_BYTES, (unsigned)bytes);
    return TALLY_OK;
}

tally_status api_read_sandbox_options(tally_vm *vm, tally_sandbox_options *chosen,
                                      const tally_sandbox_options *given) {
    if (!api_read_options(chosen, FIRST_SANDBOX_OPTIONS_BYTES, given))
        return api_fail(vm, TALLY_MISUSE, "the options did not start as TALLY_SANDBOX_OPTIONS");
    return api_check_memory_limit(vm, chosen->memory_bytes);
}

static void add_key(struct heap *heap, value *keys, const char *key, value v) {
    *keys = pair_new(heap, v, *keys);
    value symbol = symbol_from_c(heap, key);
    *keys = pair_new(heap, symbol, *keys);
}

static value limit_value(struct heap *heap, enum option_type type, uint64_t amount) {
    if (api_limit_of(amount) == NO_LIMIT)
        return VALUE_FALSE;
    return type == OPTION_SECONDS ? flonum_new(heap, (double)amount / 1e9)
                                  : fixnum_of((int64_t)amount);
}

value api_sandbox_keys(tally_vm *vm, const tally_sandbox_options *options, bool with_ports) {
    struct heap *heap = api_heap(vm);
    value keys = VALUE_NULL;
    ROOT(heap, keys);
    for (const struct sandbox_option *option = sandbox_options; option->key != NULL; option++) {
        const void *field = (const char *)options + option->offset;
        if (option_is_limit(option)) {
            add_key(heap, &keys, option->key,
                    limit_value(heap, option->type, *(const uint64_t *)field));
        } else if (option->type == OPTION_FLAG) {
            add_key(heap, &keys, option->key, boolean_of(*(const bool *)field));
        } else if (option->type == OPTION_TEXT) {
            if (*(const char *const *)field != NULL)
                add_key(heap, &keys, option->key, string_from_c(heap, *(const char *const *)field));
        } else if (option->type == OPTION_TEXTS) {
            for (const char *const *text = *(const char *const *const *)field;
                 text != NULL && *text != NULL; text++)
                add_key(heap, &keys, option->key, string_from_c(heap, *text));
        } else if (with_ports && *(const tally_value *const *)field != NULL) {
            add_key(heap, &keys, option->key, api_take(vm, **(const tally_value *const *)field));
        }
    }
    return keys;
}

tally_status api_blame_options(tally_vm *vm, tally_status status) {
    if (status != TALLY_ERROR || !vm->error.has_raised)
        return status;
    return vm->error.is_out_of_memory ? api_no_memory(vm) : (vm->error.status = TALLY_MISUSE);
}
