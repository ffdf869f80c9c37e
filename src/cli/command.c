#include "command.h"

#include "quantity.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#define GRADE_STEPS 100000000

static const char usage[] =
    "Usage: tally [OPTION...] [FILE | -e EXPR] [ARG...]\n"
    "       tally sandbox [OPTION...] [LIMIT...] [--report FILE] FILE [ARG...]\n"
    "       tally batch [OPTION...] [LIMIT...] [BATCH-OPTION...] FILE...\n"
    "       tally grade [OPTION...] [LIMIT...] --out DIR ASSIGNMENT SUBMISSION...\n";

static const char help[] =
    "\n"
    "Runs a Scheme program. FILE - is standard input. With no program, evaluates what is typed.\n"
    "In a sandbox, the program has limits, and no access to the environment, nor to files\n"
    "or the network but by grants.\n"
    "\n"
    "Options:\n"
    "  -e EXPR              run EXPR instead of a file\n"
    "  -i                   load FILE, and then evaluate what is typed\n"
    "  -I DIR               look for libraries in DIR: (a b) is DIR/a/b.sld\n"
    "  --lang NAME          of files with no #lang: r7rs (the default), r5rs, r6rs, sicp,\n"
    "                       mit, racket or eopl\n"
    "  --accounting POLICY  precise (the default), blame-child, blame-parent or off\n"
    "  --heap-limit SIZE    of the whole heap (default: what the system allows)\n"
    "  --collector KIND     frugal (the default), or adaptive to collect less, in spare memory\n"
    "  --native on|off      compile hot procedures to machine code (on, where the system allows)\n"
    "  --trace FILE         record charges, collections and shutdowns, for Perfetto\n"
    "  --profile FILE       sample Scheme stacks, as folded stacks for a flame graph\n"
    "  --help, --version\n"
    "\n"
    "Limits, any of which may be none:\n";

static const char help_after_limits[] =
    "  --name NAME          of the sandbox, in reports, traces and profiles (FILE)\n"
    "  --report FILE        write the outcome and what was used to FILE, as JSON\n"
    "\n"
    "Grants, each of which may be repeated:\n"
    "  --allow-read PATH    a file, or a folder and all that is in it\n"
    "  --allow-write PATH   the same, to create, replace and delete\n"
    "  --allow-net HOST:PORT  to listen at or connect to\n"
    "  --allow-isolates     to start isolates, which use other cores\n"
    "  --deny NAME          take a built-in away\n"
    "\n"
    "A batch runs each FILE in a sandbox, and prints a line of JSON for each. Its options:\n"
    "  --test FILE          load each file afresh and run this test on it; may be repeated\n"
    "  --prelude FILE       load this before each file\n"
    "  --input FILE         give this to each as its standard input\n"
    "  --keep-going         after an error, go on with the next top-level form\n"
    "  --jobs N             run N files at a time, in isolates (one for each core)\n"
    "  --pool SIZE          of memory that the files under way share (none)\n"
    "\n"
    "Grading runs ASSIGNMENT's tests on each SUBMISSION, a file or a folder. It starts with\n"
    "--steps 100000000 and --cpu none, and takes --keep-going, --jobs and:\n"
    "  --out DIR            put grades.csv, junit.xml and each student's feedback here\n"
    "\n"
    "SIZE is bytes, or K, M or G, as in 1.5G. TIME is seconds, or ms, s or m, as in 250ms.\n"
    "Exit status: 0 or the program's own; 1 for an uncaught error; 2 for a wrong command line or\n"
    "an unreadable FILE; 124 when a limit stopped the program.\n";

__attribute__((format(printf, 1, 2))) static bool refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("tally: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

/* For a WORD that becomes a Scheme string, which could not hold other bytes. */
static bool check_text(const char *what, const char *word) {
    const uint8_t *fault = u8_check((const uint8_t *)word, strlen(word));
    return fault == NULL || refuse("%s is not UTF-8: it has the byte 0x%02X after '%.*s'", what,
                                   *fault, (int)((const char *)fault - word), word);
}

enum flag_kind {
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_EXPRESSION,
    FLAG_INTERACT,
    FLAG_DIRECTORY,
    FLAG_LANG,
    FLAG_ACCOUNTING,
    FLAG_HEAP_LIMIT,
    FLAG_COLLECTOR,
    FLAG_NATIVE,
    FLAG_TRACE,
    FLAG_PROFILE,
    FLAG_REPORT,
    FLAG_NAME,
    FLAG_LIMIT,
    FLAG_GRANT,
    FLAG_ISOLATES,
    FLAG_TEST,
    FLAG_PRELUDE,
    FLAG_INPUT,
    FLAG_KEEP_GOING,
    FLAG_JOBS,
    FLAG_POOL,
    FLAG_OUT,
};

struct flag {
    const char *name;
    enum flag_kind kind;
    enum quantity quantity; /* of a limit, */
    size_t offset;          /* and where it goes in tally_sandbox_options */
    const char *meaning;    /* and its line in the help */
    enum list list;         /* of a flag that may be repeated */
};

#define LIMIT(measure, field) FLAG_LIMIT, measure, .offset = offsetof(tally_sandbox_options, field)

static const struct flag flags[] = {
    {"--help", .kind = FLAG_HELP},
    {"-h", .kind = FLAG_HELP},
    {"--version", .kind = FLAG_VERSION},
    {"-e", .kind = FLAG_EXPRESSION},
    {"-i", .kind = FLAG_INTERACT},
    {"-I", .kind = FLAG_DIRECTORY, .list = LIST_DIRECTORIES},
    {"--lang", .kind = FLAG_LANG},
    {"--accounting", .kind = FLAG_ACCOUNTING},
    {"--heap-limit", .kind = FLAG_HEAP_LIMIT},
    {"--collector", .kind = FLAG_COLLECTOR},
    {"--native", .kind = FLAG_NATIVE},
    {"--trace", .kind = FLAG_TRACE},
    {"--profile", .kind = FLAG_PROFILE},
    {"--report", .kind = FLAG_REPORT},
    {"--name", .kind = FLAG_NAME},
    {"--memory", LIMIT(QUANTITY_BYTES, memory_bytes), "that the program keeps"},
    {"--cpu", LIMIT(QUANTITY_NANOSECONDS, cpu_nanoseconds), "of processor time"},
    {"--time", LIMIT(QUANTITY_NANOSECONDS, time_nanoseconds), "by the wall clock"},
    {"--steps", LIMIT(QUANTITY_COUNT, steps), "calls and turns of loops, the same on every run"},
    {"--output", LIMIT(QUANTITY_BYTES, output_bytes), "to standard output and error together"},
    {"--written", LIMIT(QUANTITY_BYTES, written_bytes), "to granted files, in all"},
    {"--handles", LIMIT(QUANTITY_COUNT, handles), "files and sockets open at once"},
    {"--integer-bits", LIMIT(QUANTITY_COUNT, integer_bits), "in one integer"},
    {"--allow-read", .kind = FLAG_GRANT, .list = LIST_ALLOW_READ},
    {"--allow-write", .kind = FLAG_GRANT, .list = LIST_ALLOW_WRITE},
    {"--allow-net", .kind = FLAG_GRANT, .list = LIST_ALLOW_NET},
    {"--allow-isolates", .kind = FLAG_ISOLATES},
    {"--deny", .kind = FLAG_GRANT, .list = LIST_DENY},
    {"--test", .kind = FLAG_TEST, .list = LIST_TESTS},
    {"--prelude", .kind = FLAG_PRELUDE},
    {"--input", .kind = FLAG_INPUT},
    {"--keep-going", .kind = FLAG_KEEP_GOING},
    {"--jobs", .kind = FLAG_JOBS},
    {"--pool", .kind = FLAG_POOL, .quantity = QUANTITY_BYTES},
    {"--out", .kind = FLAG_OUT},
};

static void print_limit(FILE *stream, const struct flag *flag) {
    static const tally_sandbox_options defaults = TALLY_SANDBOX_OPTIONS;
    enum { FLAG_COLUMNS = 20 };
    fprintf(stream, "  %s %-*s%s (", flag->name, FLAG_COLUMNS - (int)strlen(flag->name),
            quantity_placeholder(flag->quantity), flag->meaning);
    quantity_print(stream, flag->quantity,
                   *(const uint64_t *)((const char *)&defaults + flag->offset));
    fputs(")\n", stream);
}

void command_print_help(FILE *stream) {
    fprintf(stream, "%s%s", usage, help);
    for (const struct flag *flag = flags; flag < flags + sizeof flags / sizeof *flags; flag++)
        if (flag->kind == FLAG_LIMIT)
            print_limit(stream, flag);
    fputs(help_after_limits, stream);
}

/* Sets *ATTACHED to the value that is part of WORD, as in --cpu=2 or -Ilib, or to NULL. */
static const struct flag *find_flag(const char *word, const char **attached) {
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        size_t length = strlen(flags[i].name);
        if (strncmp(word, flags[i].name, length) != 0)
            continue;
        const char *rest = word + length;
        *attached = *rest == '\0' ? NULL : rest + (*rest == '=');
        if (*rest == '\0' || *rest == '=' || flags[i].kind == FLAG_DIRECTORY)
            return &flags[i];
    }
    return NULL;
}

static bool parse_accounting(const char *text, tally_accounting *accounting) {
    static const char *const names[] = {
        [TALLY_ACCOUNTING_PRECISE] = "precise",
        [TALLY_ACCOUNTING_BLAME_CHILD] = "blame-child",
        [TALLY_ACCOUNTING_BLAME_PARENT] = "blame-parent",
        [TALLY_ACCOUNTING_OFF] = "off",
    };
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        if (strcmp(text, names[i]) == 0) {
            *accounting = (tally_accounting)i;
            return true;
        }
    }
    return refuse("--accounting takes precise, blame-child, blame-parent or off, not '%s'", text);
}

static bool parse_native(const char *text, bool *only_interprets) {
    *only_interprets = strcmp(text, "off") == 0;
    return *only_interprets || strcmp(text, "on") == 0 ||
           refuse("--native takes on or off, not '%s'", text);
}

static bool parse_collector(const char *text, tally_collector *collector) {
    bool is_adaptive = strcmp(text, "adaptive") == 0;
    *collector = is_adaptive ? TALLY_COLLECTOR_ADAPTIVE : TALLY_COLLECTOR_FRUGAL;
    return is_adaptive || strcmp(text, "frugal") == 0 ||
           refuse("--collector takes frugal or adaptive, not '%s'", text);
}

static bool parse_amount(const struct flag *flag, const char *text, uint64_t *amount) {
    return quantity_parse(flag->quantity, text, amount) ||
           refuse("%s takes %s, or none, not '%s'", flag->name,
                  quantity_description(flag->quantity), text);
}

static bool parse_memory(const struct flag *flag, const char *text, uint64_t *bytes) {
    return parse_amount(flag, text, bytes) &&
           (*bytes >= TALLY_LEAST_MEMORY_BYTES ||
            refuse("%s %s is too small to start in: the least is %dK", flag->name, text,
                   TALLY_LEAST_MEMORY_BYTES / 1024));
}

static bool parse_jobs(const char *text, uint64_t *jobs) {
    return (quantity_parse(QUANTITY_COUNT, text, jobs) && *jobs != 0) ||
           refuse("--jobs takes a whole number above zero, not '%s'", text);
}

static bool set_once(const struct flag *flag, const char *text, const char **place) {
    if (*place != NULL)
        return refuse("%s may be given only once", flag->name);
    *place = text;
    return true;
}

static bool check_action(const struct flag *flag, const struct command *command) {
    enum action action = command->action;
    switch (flag->kind) {
    case FLAG_EXPRESSION:
        return !command_is_batch(command) || refuse("-e is not an option of 'tally %s'",
                                                    action == ACTION_BATCH ? "batch" : "grade");
    case FLAG_NAME:
    case FLAG_LIMIT:
    case FLAG_GRANT:
    case FLAG_ISOLATES:
        if (action == ACTION_GRADE &&
            (flag->list == LIST_ALLOW_WRITE || flag->list == LIST_ALLOW_NET))
            return refuse("%s is not an option of 'tally grade': it would let hidden tests out",
                          flag->name);
        return command_has_guests(command) ||
               refuse("%s is an option of 'tally sandbox' and 'tally batch'", flag->name);
    case FLAG_INTERACT:
        return action == ACTION_INTERACT || refuse("-i is an option of 'tally' alone");
    case FLAG_REPORT:
        return action == ACTION_SANDBOX || refuse("--report is an option of 'tally sandbox'");
    case FLAG_TEST:
    case FLAG_PRELUDE:
    case FLAG_INPUT:
    case FLAG_POOL:
        return action == ACTION_BATCH || refuse("%s is an option of 'tally batch'", flag->name);
    case FLAG_KEEP_GOING:
    case FLAG_JOBS:
        return command_is_batch(command) ||
               refuse("%s is an option of 'tally batch' and 'tally grade'", flag->name);
    case FLAG_OUT:
        return action == ACTION_GRADE || refuse("--out is an option of 'tally grade'");
    default:
        return true;
    }
}

struct parser {
    struct command *command;
    char **words;                   /* the next to read; they end with NULL */
    const char **lists[LIST_COUNT]; /* the next place to fill in each */
};

static bool apply_flag(struct parser *parser, const struct flag *flag, const char *text) {
    struct command *command = parser->command;
    switch (flag->kind) {
    case FLAG_HELP:
        command->action = ACTION_HELP;
        break;
    case FLAG_VERSION:
        command->action = ACTION_VERSION;
        break;
    case FLAG_EXPRESSION:
        command->expression = text;
        break;
    case FLAG_INTERACT:
        command->interacts = true;
        break;
    case FLAG_DIRECTORY:
    case FLAG_GRANT:
    case FLAG_TEST:
        *parser->lists[flag->list]++ = text;
        return flag->kind != FLAG_DIRECTORY || check_text("the folder after -I", text);
    case FLAG_PRELUDE:
        return set_once(flag, text, &command->batch.prelude);
    case FLAG_INPUT:
        return set_once(flag, text, &command->batch.input);
    case FLAG_OUT:
        return set_once(flag, text, &command->out_path);
    case FLAG_KEEP_GOING:
        command->batch.keep_going = true;
        break;
    case FLAG_ISOLATES:
        command->sandbox.allow_isolates = true;
        break;
    case FLAG_JOBS:
        return parse_jobs(text, &command->batch.jobs);
    case FLAG_POOL:
        return parse_memory(flag, text, &command->batch.pool_bytes);
    case FLAG_COLLECTOR:
        return parse_collector(text, &command->collector);
    case FLAG_NATIVE:
        return parse_native(text, &command->only_interprets);
    case FLAG_REPORT:
        command->report_path = text;
        break;
    case FLAG_NAME:
        command->sandbox.name = text;
        break;
    case FLAG_LANG:
        command->sandbox.lang = text;
        return check_text("the name after --lang", text);
    case FLAG_PROFILE:
        command->profile_path = text;
        break;
    case FLAG_TRACE:
        command->vm.trace_path = text;
        break;
    case FLAG_ACCOUNTING:
        return parse_accounting(text, &command->vm.accounting);
    case FLAG_HEAP_LIMIT:
        return parse_memory(flag, text, &command->vm.heap_limit_bytes);
    case FLAG_LIMIT:
        if (flag->offset == offsetof(tally_sandbox_options, memory_bytes))
            return parse_memory(flag, text, &command->sandbox.memory_bytes);
        return parse_amount(flag, text, (uint64_t *)((char *)&command->sandbox + flag->offset));
    }
    return true;
}

static bool parse_flag(struct parser *parser) {
    const char *word = *parser->words++;
    const char *text = NULL;
    const struct flag *flag = find_flag(word, &text);
    if (flag == NULL)
        return refuse("unknown option '%s'", word);
    if (!check_action(flag, parser->command))
        return false;
    if (flag->kind == FLAG_HELP || flag->kind == FLAG_VERSION || flag->kind == FLAG_KEEP_GOING ||
        flag->kind == FLAG_ISOLATES || flag->kind == FLAG_INTERACT)
        return text == NULL ? apply_flag(parser, flag, "")
                            : refuse("%s takes no value", flag->name);
    if (text == NULL && *parser->words != NULL)
        text = *parser->words++;
    return text != NULL ? apply_flag(parser, flag, text) : refuse("%s needs a value", flag->name);
}

static bool is_flag(const char *word) {
    return word != NULL && word[0] == '-' && word[1] != '\0';
}

/* Takes the words that are left as the program and its arguments. */
static bool parse_program(struct command *command, char **words) {
    if (command->expression != NULL)
        *--words = "-e";
    command->file = words[0];
    for (size_t i = 1; !command_is_batch(command) && words[0] != NULL && words[i] != NULL; i++)
        if (!check_text("an argument", words[i]))
            return false;
    if (!command_has_guests(command)) {
        bool has_file = command->file != NULL;
        if (command->interacts && has_file &&
            (command->expression != NULL || strcmp(command->file, "-") == 0))
            return refuse("-i takes a FILE, and not '%s'", command->file);
        command->action = has_file && !command->interacts ? ACTION_RUN : ACTION_INTERACT;
        if (command->file == NULL)
            *--words = "tally";
        command->vm.command_line = (const char *const *)words;
        return true;
    }
    if (command->action == ACTION_GRADE) {
        if (words[0] == NULL || words[1] == NULL || command->out_path == NULL)
            return refuse("grade needs --out DIR, an ASSIGNMENT and a SUBMISSION");
        command->batch.assignment = *words++;
    }
    if (command->file == NULL)
        return refuse("%s needs a FILE to run",
                      command->action == ACTION_BATCH ? "batch" : "sandbox");
    if (command->vm.accounting == TALLY_ACCOUNTING_OFF &&
        command->sandbox.memory_bytes != TALLY_UNLIMITED)
        return refuse("--accounting off measures no memory, so it needs --memory none");
    if (command->vm.accounting == TALLY_ACCOUNTING_OFF &&
        command->batch.pool_bytes != TALLY_UNLIMITED)
        return refuse("--accounting off measures no memory, so there can be no --pool");
    if (command->action == ACTION_SANDBOX && command->sandbox.name == NULL)
        command->sandbox.name = command->file;
    command->files = command->sandbox.command_line = (const char *const *)words;
    return true;
}

static void share_room(struct parser *parser, const char **room, size_t length) {
    struct command *command = parser->command;
    for (size_t list = 0; list < LIST_COUNT; list++)
        parser->lists[list] = room + list * length;
    command->vm.library_directories = parser->lists[LIST_DIRECTORIES];
    command->sandbox.allow_read = parser->lists[LIST_ALLOW_READ];
    command->sandbox.allow_write = parser->lists[LIST_ALLOW_WRITE];
    command->sandbox.allow_net = parser->lists[LIST_ALLOW_NET];
    command->sandbox.deny = parser->lists[LIST_DENY];
    command->batch.tests = parser->lists[LIST_TESTS];
}

void command_print_usage(FILE *stream) {
    fprintf(stream, "%sTry 'tally --help' for more.\n", usage);
}

bool command_parse_limits(char ***words, tally_sandbox_options *limits, const char ***room) {
    size_t length = 1;
    while ((*words)[length - 1] != NULL)
        length++;
    *room = (const char **)calloc(LIST_COUNT * length, sizeof **room);
    if (*room == NULL)
        return refuse("out of memory");
    struct command command = {.action = ACTION_SANDBOX, .sandbox = *limits};
    struct parser parser = {.command = &command, .words = *words};
    share_room(&parser, *room, length);
    while (is_flag(*parser.words) && strcmp(*parser.words, "--") != 0) {
        const char *attached;
        const struct flag *flag = find_flag(*parser.words, &attached);
        if (flag != NULL && flag->kind != FLAG_LIMIT && flag->kind != FLAG_GRANT &&
            flag->kind != FLAG_ISOLATES && flag->kind != FLAG_NAME && flag->kind != FLAG_LANG)
            return refuse("%s is not a limit", flag->name);
        if (!parse_flag(&parser))
            return false;
    }
    *words = parser.words + is_flag(*parser.words);
    *limits = command.sandbox;
    return true;
}

bool command_parse(struct command *command, int argc, char **argv, const char **room) {
    *command = (struct command){
        .vm = TALLY_VM_OPTIONS, .sandbox = TALLY_SANDBOX_OPTIONS, .batch = TALLY_BATCH_OPTIONS};
    command->sandbox.use_standard_streams = true;
    if (argc < 1)
        return refuse("the command line is empty");
    struct parser parser = {.command = command, .words = argv + 1};
    share_room(&parser, room, (size_t)argc + 1);
    if (argc > 1 && strcmp(argv[1], "batch") == 0) {
        command->action = ACTION_BATCH;
        command->batch.jobs = 0;
        parser.words++;
    }
    if (argc > 1 && strcmp(argv[1], "grade") == 0) {
        command->action = ACTION_GRADE;
        command->batch.jobs = 0;
        command->sandbox.steps = GRADE_STEPS;
        command->sandbox.cpu_nanoseconds = TALLY_UNLIMITED;
        parser.words++;
    }
    if (argc > 1 && strcmp(argv[1], "sandbox") == 0) {
        command->action = ACTION_SANDBOX;
        parser.words++;
    }
    /* A batch's files have no arguments, so flags may come among them. Those passed gather here. */
    char **files = parser.words;
    size_t file_count = 0;
    while (is_flag(*parser.words) || (command_is_batch(command) && *parser.words != NULL)) {
        if (!is_flag(*parser.words)) {
            files[file_count++] = *parser.words++;
            continue;
        }
        if (strcmp(*parser.words, "--") == 0) {
            parser.words++;
            break;
        }
        if (command->expression != NULL && strcmp(*parser.words, "-e") == 0)
            return refuse("-e may be given only once");
        if (!parse_flag(&parser))
            return false;
        if (command->action == ACTION_HELP || command->action == ACTION_VERSION)
            return true;
    }
    parser.words -= file_count;
    memmove((void *)parser.words, (const void *)files, file_count * sizeof *files);
    return parse_program(command, parser.words);
}
