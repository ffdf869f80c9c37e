#include "io/elements.h"

#include "data/symbol.h"
#include "io/input.h"
#include "io/notation.h"

#define MOST_DEPTH 24
#define MOST_TOKEN_BYTES 200
#define MOST_FIXNUM_DIGITS 18
#define TOKEN_WORK 8 /* beside a unit for each byte */

/* While an inner list is open, the cdr of its holder is the holder of the list around it. */
struct progress {
    value holder, last; /* of the innermost list */
    size_t depth, work;
    size_t wanted_bytes; /* that the port must hold for the next piece */
    struct token openers[MOST_DEPTH];
};

struct run {
    value port, file; /* roots */
    struct heap *heap;
    struct progress *kept;
    bool is_source, folds_case;
};

enum outcome { GOES_ON, STOPS, NEEDS_BYTES, FAILS };

/* What a byte may be in the tokens that are read here. */
enum { IN_TEXT = 1, IN_STRING = 2, IN_WORD = 4, IN_FOLDED_WORD = 8, ENDS_WORD = 16 };

#define OTHER (IN_TEXT | IN_STRING)
#define WORD (OTHER | IN_WORD | IN_FOLDED_WORD)
#define END (OTHER | ENDS_WORD)

/* clang-format off */
static const uint8_t roles[256] = {
    ['\t'] = END, ['\n'] = ENDS_WORD, ['\r'] = ENDS_WORD, [' '] = END, ['!'] = WORD,
    ['"'] = IN_TEXT | ENDS_WORD, ['#' ... '&'] = WORD, ['\''] = OTHER, ['(' ... ')'] = END,
    ['*' ... '+'] = WORD, [','] = END, ['-' ... ':'] = WORD, [';'] = END, ['<' ... '@'] = WORD,
    ['A' ... 'Z'] = OTHER | IN_WORD, ['['] = END, ['\\'] = IN_TEXT, [']'] = END,
    ['^' ... '_'] = WORD, ['`'] = END, ['a' ... 'z'] = WORD, ['{' ... '}'] = OTHER, ['~'] = WORD};
/* clang-format on */

static const uint8_t *next_bytes(const struct run *run) {
    return port_bytes(as_port(run->port)) + as_port(run->port)->start;
}

/* Moves *END on to the first byte that lacks ROLE. */
static inline enum outcome span(const struct run *run, size_t *end, unsigned role) {
    const uint8_t *text = next_bytes(run);
    size_t most = size_min(port_held_bytes(as_port(run->port)), MOST_TOKEN_BYTES), at = *end;
    while (at < most && (roles[text[at]] & role))
        at++;
    *end = at;
    return at < most ? GOES_ON : at == MOST_TOKEN_BYTES ? STOPS : NEEDS_BYTES;
}

/* For BYTES in ASCII, with no line end. */
static inline void consume(const struct run *run, size_t bytes) {
    struct port *port = as_port(run->port);
    port->start += bytes;
    port->column += bytes;
    port->after_return = false;
    run->kept->work += bytes + TOKEN_WORK;
}

static inline struct token *innermost(const struct run *run) {
    return &run->kept->openers[run->kept->depth];
}

/* The first pair of a list has the list's position, and each other has its element's. */
static inline bool append(const struct run *run, value element) {
    struct progress *kept = run->kept;
    size_t position = kept->last == VALUE_FALSE
                          ? position_of(innermost(run)->line, innermost(run)->column)
                          : position_of(as_port(run->port)->line, as_port(run->port)->column);
    value pair = run->is_source
                     ? literal_pair_new(run->heap, element, VALUE_NULL, run->file, position)
                     : pair_new(run->heap, element, VALUE_NULL);
    if (is_failure(pair))
        return false;
    if (kept->last == VALUE_FALSE)
        heap_store(run->heap, kept->holder, &as_pair(kept->holder)->car, pair);
    else
        heap_store(run->heap, kept->last, &as_pair(kept->last)->cdr, pair);
    kept->last = pair;
    return true;
}

static inline void leave_list(const struct run *run) {
    struct progress *kept = run->kept;
    kept->last = kept->holder;
    kept->holder = cdr(kept->holder);
    heap_store(run->heap, kept->last, &as_pair(kept->last)->cdr, VALUE_NULL);
    kept->depth--;
}

static bool is_abbreviation(enum token_kind kind) {
    return kind != '(' && kind != '[';
}

/* An element of BYTES has ended, and so have the abbreviations before it. */
static inline enum outcome end_element(const struct run *run, size_t bytes) {
    consume(run, bytes);
    while (is_abbreviation(innermost(run)->kind))
        leave_list(run);
    return GOES_ON;
}

static enum outcome add_atom(const struct run *run, value atom, size_t bytes) {
    return append(run, atom) ? end_element(run, bytes) : FAILS;
}

/* KEYWORD is what an abbreviation stands for, or NULL. */
static enum outcome open_list(const struct run *run, enum token_kind kind, size_t bytes,
                              const char *keyword) {
    struct progress *kept = run->kept;
    if (kept->depth + 1 == MOST_DEPTH)
        return STOPS;
    if (!append(run, VALUE_NULL))
        return FAILS;
    heap_store(run->heap, kept->last, &as_pair(kept->last)->cdr, kept->holder);
    kept->holder = kept->last;
    kept->last = VALUE_FALSE;
    kept->openers[++kept->depth] =
        (struct token){kind, as_port(run->port)->line, as_port(run->port)->column};
    consume(run, bytes);
    return keyword == NULL || append(run, symbol_from_c(run->heap, keyword)) ? GOES_ON : FAILS;
}

static enum outcome close_list(const struct run *run, enum token_kind opener) {
    if (run->kept->depth == 0 || innermost(run)->kind != opener)
        return STOPS;
    leave_list(run);
    return end_element(run, 1);
}

static enum outcome read_string(const struct run *run) {
    size_t end = 1;
    enum outcome outcome = span(run, &end, IN_STRING);
    if (outcome != GOES_ON || next_bytes(run)[end] != '"')
        return outcome == GOES_ON ? STOPS : outcome;
    value string = string_new(run->heap, end - 1, false);
    if (is_failure(string))
        return FAILS;
    for (size_t i = 1; i < end; i++)
        string_put(string, i - 1, next_bytes(run)[i]);
    if (run->is_source)
        object_make_immutable(string);
    return add_atom(run, string, end + 1);
}

static enum outcome read_fixnum(const struct run *run, const char *word, size_t bytes) {
    int64_t magnitude = 0;
    for (size_t i = word[0] == '-'; i < bytes; i++) {
        if (word[i] < '0' || word[i] > '9' || bytes > MOST_FIXNUM_DIGITS)
            return STOPS;
        magnitude = magnitude * 10 + (word[i] - '0');
    }
    return add_atom(run, fixnum_of(word[0] == '-' ? -magnitude : magnitude), bytes);
}

/* A dot is not read here, nor `module`, which may declare a dialect. */
static enum outcome read_word(const struct run *run) {
    size_t bytes = 0;
    enum outcome outcome = span(run, &bytes, run->folds_case ? IN_FOLDED_WORD : IN_WORD);
    const char *word = (const char *)next_bytes(run);
    if (outcome != GOES_ON || bytes == 0 || !(roles[(uint8_t)word[bytes]] & ENDS_WORD))
        return outcome == GOES_ON ? STOPS : outcome;
    if (word[0] == '#')
        return bytes == 2 && (word[1] == 't' || word[1] == 'f')
                   ? add_atom(run, boolean_of(word[1] == 't'), bytes)
                   : STOPS;
    if (word[0] <= '9' && notation_may_be_number(word, bytes))
        return read_fixnum(run, word, bytes);
    if ((bytes == 1 && word[0] == '.') || (bytes == 6 && memcmp(word, "module", 6) == 0))
        return STOPS;
    char name[MOST_TOKEN_BYTES];
    memcpy(name, word, bytes);
    return add_atom(run, symbol_intern(run->heap, name, bytes), bytes);
}

static enum outcome skip_comment(const struct run *run) {
    size_t end = 1;
    enum outcome outcome = span(run, &end, IN_TEXT);
    if (outcome != GOES_ON || !(roles[next_bytes(run)[end]] & ENDS_WORD))
        return outcome == GOES_ON ? STOPS : outcome;
    consume(run, end);
    return GOES_ON;
}

static enum outcome skip_spaces(const struct run *run) {
    struct port *port = as_port(run->port);
    const uint8_t *text = next_bytes(run);
    size_t most = size_min(port_held_bytes(port), VM_PIECE_WORK - run->kept->work), count = 1;
    while (count < most && text[count] == ' ')
        count++;
    consume(run, count);
    run->kept->work -= TOKEN_WORK; /* as the spaces may arrive in parts */
    return GOES_ON;
}

static enum outcome read_token(const struct run *run) {
    size_t held = port_held_bytes(as_port(run->port));
    if (held == 0)
        return NEEDS_BYTES;
    const char *text = (const char *)next_bytes(run);
    switch (text[0]) {
    case ' ':
    case '\t':
        return skip_spaces(run);
    case '\n':
    case '\r':
        input_consume(as_port(run->port), 1);
        run->kept->work++;
        return GOES_ON;
    case ';':
        return skip_comment(run);
    case '(':
    case '[':
        return open_list(run, (uint8_t)text[0], 1, NULL);
    case ')':
        return close_list(run, '(');
    case ']':
        return close_list(run, '[');
    case '\'':
        return open_list(run, '\'', 1, "quote");
    case '`':
        return open_list(run, '`', 1, "quasiquote");
    case ',':
        return held == 1        ? NEEDS_BYTES
               : text[1] == '@' ? open_list(run, TOKEN_UNQUOTE_SPLICING, 2, "unquote-splicing")
                                : open_list(run, ',', 1, "unquote");
    case '"':
        return read_string(run);
    default:
        return read_word(run);
    }
}

static value describe_open_lists(const struct run *run) {
    struct progress *kept = run->kept;
    value lists[MOST_DEPTH];
    ROOT_SLOTS(run->heap, root, lists, 0);
    for (; kept->depth > 0; leave_list(run)) {
        const struct token *opener = innermost(run);
        value fields[] = {kept->holder, kept->last, char_of(opener->kind),
                          fixnum_of((int64_t)opener->line), fixnum_of((int64_t)opener->column)};
        value list = object_from(run->heap, TYPE_VECTOR, fields, COUNT_OF(fields));
        if (is_failure(list))
            return list;
        lists[root.count++] = list;
    }
    size_t count = root.count;
    root.count = 0;
    value all = list_from(run->heap, lists, count);
    return pair_new(run->heap, kept->last, all);
}

value elements_read(struct vm *vm, value port, struct token_syntax syntax, value file,
                    struct open_list list) {
    struct progress kept = {list.holder, list.last, .openers = {list.opener}};
    PIECE(kept, 2);
    struct run run = {port,
                      file,
                      &vm->heap,
                      &kept,
                      syntax.is_source,
                      syntax.folds_case || as_port(port)->folds_case};
    ROOT_SLOTS(&vm->heap, root, &run.port, 2);
    if (!input_need(vm, as_port(port), kept.wanted_bytes))
        return VALUE_FAILURE;
    kept.wanted_bytes = 0;
    /* Symbols whose names collide take long to find. */
    size_t most_stepless_work = vm->heap.stepless_work + VM_PIECE_WORK;
    enum outcome outcome = GOES_ON;
    while (outcome == GOES_ON && kept.work < VM_PIECE_WORK) {
        if (UNLIKELY(vm->heap.stepless_work > most_stepless_work))
            return piece_next_stepless(&piece);
        outcome = read_token(&run);
    }
    if (outcome == NEEDS_BYTES && !as_port(run.port)->at_end) {
        kept.wanted_bytes = port_held_bytes(as_port(run.port)) + 1;
        return piece_next_stepless(&piece);
    }
    vm_count_work(vm, kept.work);
    return outcome == FAILS ? VALUE_FAILURE : describe_open_lists(&run);
}
