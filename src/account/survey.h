/* survey.h: gives the collector's lanes (gc/lane.h) their work, and decides who waits for it.
 * Nobody is parked for the collector. Whoever must wait stays ready, and its turns go to the survey
 * that it needs, so the scheduler's fairness holds for collecting too.
 * - A survey's time is taken off whoever runs its slices, and is billed by the survey itself.
 * - While a collection is behind the heap's growth, promoting runs up an arrear, which is paid in
 *   turns. So a tenant waits only for its own. */
#ifndef TALLY_ACCOUNT_SURVEY_H
#define TALLY_ACCOUNT_SURVEY_H

#include "account/tree/ledger.h"
#include "gc/lane.h"

/* Work that a thread or the host has asked for, and waits for. */
struct errand {
    /* NULL, or what to do in a lane, where it may poll. */
    void (*run)(struct accounts *accounts, void *data);
    void *data;
    size_t value_count; /* DATA starts with this many values, which are kept */
    bool collects;      /* it comes after a full collection that began after the asking */
    /* NULL, or the one custodian that it audits, which is among those values. It then has the lane
     * that verdict_lane gives, and is done again if that could not settle it. */
    struct custodian *subject;

    /* The rest starts as zero. */
    uint64_t collection;  /* the number of the one that it comes after */
    enum lane_index lane; /* once it is started */
    bool is_asked, is_started, is_done;
    bool is_abandoned; /* the survey is to free it */
    struct kept_values kept;
};

struct inquiry {
    value custodian;
    size_t charge_bytes;
};

/* An errand that finds the charge of INQUIRY's custodian, and fires the limits that this breaks.
 * Under `precise` it is an audit, and otherwise a full collection. */
struct errand inquiry_errand(const struct accounts *accounts, struct inquiry *inquiry);

static inline bool survey_is_open(const struct accounts *accounts, enum lane_index lane) {
    return accounts->surveys[lane].is_open;
}

/* Starts SURVEY, which has its `run` and perhaps more, for the running custodian in LANE, which is
 * free. Runs its first slice, or all of it if AT_ONCE or if nobody could be kept waiting. Returns
 * whether it has ended. */
bool survey_start(struct accounts *accounts, enum lane_index lane, struct survey survey,
                  bool at_once);

/* Runs a slice of LANE's survey, or all of it. Does nothing if it has none. */
void survey_advance(struct accounts *accounts, enum lane_index lane, bool to_end);

/* For a survey: keeps PAYER until it ends, or until the next call. */
void survey_keep_payer(struct accounts *accounts, struct custodian *payer);

/* The governor's `advance`. */
void survey_run_slice(struct governor *governor, struct lane *lane, bool to_end);

/* CUSTODIAN has put BYTES outside the nursery, or has had a snapshot save that much. */
void survey_note_growth(struct accounts *accounts, struct custodian *custodian, size_t bytes);

/* If the running custodian is in arrears, runs a slice for it and returns true. A thread that
 * IS_FRUGAL is let off, unless they are large. */
bool survey_collect_arrears(struct accounts *accounts, bool is_frugal);

/* Whether the main lane's survey has done less than the growth since its start calls for. */
bool survey_is_behind(const struct accounts *accounts);

#endif
