/* hooks.h: the definitions in the image that C needs. The build fails if one is missing. */
#ifndef TALLY_VM_HOOKS_H
#define TALLY_VM_HOOKS_H

#define HOOKS(X)                                               \
    X(RAISE, "%raise")                                         \
    X(KEEP_FAILED_FRAME, "%keep-failed-frame")                 \
    X(REWIND, "%rewind")                                       \
    X(SET_PARAMETER, "%set-parameter!")                        \
    X(VALUES, "values")                                        \
    X(APPLY_VALUES, "%apply-values")                           \
    X(VALUES_TAIL, "%values-tail")                             \
    X(VOID, "void")                                            \
    X(OUT_OF_MEMORY, "%out-of-memory-error")                   \
    X(EQUAL, "%equal-graphs?")                                 \
    X(GENSYM, "gensym")                                        \
    X(MEMBER, "%member")                                       \
    X(ASSOC, "%assoc")                                         \
    X(TABLE_REF, "%table-ref")                                 \
    X(TABLE_REF_DEFAULT, "%table-ref/default")                 \
    X(TABLE_EXISTS, "%table-exists?")                          \
    X(TABLE_SET, "%table-set!")                                \
    X(TABLE_DELETE, "%table-delete!")                          \
    X(BORROWED_NUMBERING, "%borrowed-numbering")               \
    X(CURRENT_CUSTODIAN, "current-custodian")                  \
    X(CURRENT_INPUT_PORT, "current-input-port")                \
    X(CURRENT_OUTPUT_PORT, "current-output-port")              \
    X(CURRENT_ERROR_PORT, "current-error-port")                \
    X(CURRENT_DIRECTORY, "current-directory")                  \
    X(CURRENT_PROGRAM, "%current-program")                     \
    X(DESCRIPTION_TYPE, "%description")                        \
    X(HOST_START, "%host-start")                               \
    X(HOST_LOAD, "%host-load")                                 \
    X(HOST_RUN, "%host-run")                                   \
    X(HOST_INTERACT, "%host-interact")                         \
    X(HOST_OPEN_SANDBOX, "%host-open-sandbox")                 \
    X(BATCH_OPEN, "%batch-open")                               \
    X(BATCH_ADD, "%batch-add!")                                \
    X(BATCH_NEXT, "%batch-next")                               \
    X(BATCH_CLOSE, "%batch-close")                             \
    X(BATCH_WORKER, "%batch-worker")                           \
    X(ISOLATE_MAIN, "%isolate-main")                           \
    X(ISOLATE_RELAY, "%isolate-relay")                         \
    X(HOST_EVAL, "%host-eval")                                 \
    X(HOST_DEFINE, "%host-define")                             \
    X(HOST_DEFINE_LIBRARY, "%host-define-library")             \
    X(HOST_SET_LANG, "%host-set-lang")                         \
    X(HOST_LOOKUP, "%host-lookup")                             \
    X(HOST_HANDLERS, "%host-handlers")                         \
    X(HOST_DESCRIBE, "%host-describe")                         \
    X(HOST_CALL_THEN, "%host-call-then")                       \
    X(HOST_START_ISOLATE, "%host-start-isolate")               \
    X(HOST_MAKE_ISOLATE_CHANNEL, "%host-make-isolate-channel") \
    X(HOST_AWAIT_ISOLATE, "%host-await-isolate")               \
    X(HOST_ISOLATE_OUTCOME, "%host-isolate-outcome")           \
    X(MAKE_HASH_TABLE, "make-hash-table")                      \
    X(HASH_TABLE_REF, "hash-table-ref/default")                \
    X(HASH_TABLE_SET, "hash-table-set!")                       \
    X(SHARE, "share")                                          \
    X(HASH_TABLE_ENTRIES, "hash-table->alist")                 \
    X(BUILTIN_LIBRARIES, "%builtin-libraries")

#define HOOK_ENUMERATOR(id, name) HOOK_##id,
enum hook { HOOKS(HOOK_ENUMERATOR) HOOK_COUNT };
#undef HOOK_ENUMERATOR

#endif
