#include "outcome.h"

#include "command.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistr.h>

int outcome_exit_status(const struct outcome *outcome) {
    switch (outcome->status) {
    case TALLY_OK:
    case TALLY_STOPPED:
        return 0;
    case TALLY_EXITED:
        return outcome->exit_code;
    case TALLY_LIMIT:
        return EXIT_STATUS_LIMIT;
    case TALLY_INTERRUPTED:
        return EXIT_STATUS_SIGNAL + outcome->signal;
    case TALLY_UNREADABLE:
    case TALLY_MISUSE:
        return EXIT_STATUS_USAGE;
    default:
        return EXIT_STATUS_ERROR;
    }
}

static bool went_wrong(const struct outcome *outcome) {
    return outcome->status != TALLY_EXITED && outcome_exit_status(outcome) != 0;
}

static const char *message_of(const struct outcome *outcome) {
    if (outcome->signal != 0)
        return outcome->signal == SIGINT    ? "stopped by SIGINT"
               : outcome->signal == SIGTERM ? "stopped by SIGTERM"
                                            : "stopped by SIGHUP";
    return outcome->error != NULL ? tally_error_message(outcome->error) : "out of memory";
}

static bool is_plain(uint8_t byte) {
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Some readers of lines take U+2028 and U+2029 for the end of one. */
static bool needs_escape(ucs4_t c) {
    return c < ' ' || (c >= 0x7f && c <= 0x9f) || c == 0x2028 || c == 0x2029;
}

/* Writes TEXT as valid UTF-8 that cannot steer a terminal, or as the inside of a JSON string. */
static void write_bytes(const char *text, size_t count, bool as_json, FILE *stream) {
    const uint8_t *at = (const uint8_t *)text;
    const uint8_t *end = at + count;
    while (at < end) {
        const uint8_t *start = at;
        while (at < end && is_plain(*at))
            at++;
        fwrite(start, 1, (size_t)(at - start), stream);
        if (at == end)
            break;
        ucs4_t c;
        at += u8_mbtouc(&c, at, (size_t)(end - at));
        uint8_t bytes[4];
        if (as_json && (c == '"' || c == '\\' || c == '\n'))
            fprintf(stream, "\\%c", c == '\n' ? 'n' : (int)c);
        else if (needs_escape(c))
            fprintf(stream, as_json ? "\\u%04x" : "\\x%x;", (unsigned)c);
        else
            fwrite(bytes, 1, (size_t)u8_uctomb(bytes, c, sizeof bytes), stream);
    }
}

static void write_text(const char *text, bool as_json, FILE *stream) {
    write_bytes(text, strlen(text), as_json, stream);
}

void outcome_write_text(const char *text, FILE *stream) {
    write_text(text, false, stream);
}

void outcome_write_string(const char *text, size_t bytes, FILE *stream) {
    fputc('"', stream);
    write_bytes(text, bytes, true, stream);
    fputc('"', stream);
}

/* Writes "FILE:LINE:COLUMN: ", if the error has a place. A limit's varies from run to run, so that
 * is left to its backtrace. */
static bool write_place(const tally_error *error, bool as_json, FILE *stream) {
    if (tally_error_file(error) == NULL || tally_error_status(error) == TALLY_LIMIT)
        return false;
    write_text(tally_error_file(error), as_json, stream);
    fprintf(stream, ":%u:%u: ", tally_error_line(error), tally_error_column(error));
    return true;
}

void outcome_print(const struct outcome *outcome, FILE *stream) {
    if (!went_wrong(outcome))
        return;
    if (!write_place(outcome->error, false, stream)) {
        bool ran = outcome->status == TALLY_ERROR || outcome->status == TALLY_LIMIT;
        write_text(ran && outcome->file != NULL ? outcome->file : "tally", false, stream);
        fputs(": ", stream);
    }
    fprintf(stream, "%s\n%s", message_of(outcome), tally_error_backtrace(outcome->error));
}

static const char *limit_json(tally_limit limit) {
    switch (limit) {
    case TALLY_LIMIT_MEMORY:
        return "\"memory\"";
    case TALLY_LIMIT_CPU:
        return "\"cpu\"";
    case TALLY_LIMIT_TIME:
        return "\"time\"";
    case TALLY_LIMIT_STEPS:
        return "\"steps\"";
    case TALLY_LIMIT_OUTPUT:
        return "\"output\"";
    default:
        return "null";
    }
}

static void write_message(const struct outcome *outcome, FILE *stream) {
    if (!went_wrong(outcome)) {
        fputs("null", stream);
        return;
    }
    fputc('"', stream);
    write_place(outcome->error, true, stream);
    write_text(message_of(outcome), true, stream);
    fputc('"', stream);
}

static void write_backtrace(const struct outcome *outcome, FILE *stream) {
    const char *text = went_wrong(outcome) ? tally_error_backtrace(outcome->error) : "";
    if (text[0] != '\0')
        outcome_write_string(text, strlen(text), stream);
    else
        fputs("null", stream);
}

void outcome_write_fields(const struct outcome *outcome, const tally_report *report, FILE *stream) {
    const char *failure = outcome->status == TALLY_LIMIT ? "limit" : "error";
    fputs("\"file\":\"", stream);
    write_text(outcome->file, true, stream);
    fputs("\",\"name\":\"", stream);
    write_text(outcome->name, true, stream);
    fprintf(stream, "\",\"status\":\"%s\",\"limit\":%s,\"exit_code\":%d,\"message\":",
            went_wrong(outcome) ? failure : "ok", limit_json(tally_error_limit(outcome->error)),
            outcome_exit_status(outcome));
    write_message(outcome, stream);
    fputs(",\"backtrace\":", stream);
    write_backtrace(outcome, stream);
    fprintf(stream,
            ",\"peak_bytes\":%" PRIu64 ",\"allocated_bytes\":%" PRIu64
            ",\"cpu_seconds\":%.6f,\"wall_seconds\":%.6f,\"steps\":%" PRIu64,
            report->peak_bytes, report->allocated_bytes, (double)report->cpu_nanoseconds / 1e9,
            (double)report->time_nanoseconds / 1e9, report->steps);
}

void outcome_write_report(const struct outcome *outcome, const tally_report *report, FILE *stream) {
    fputc('{', stream);
    outcome_write_fields(outcome, report, stream);
    fputs("}\n", stream);
}
