/* verdict.h: the surveys. Each collects or audits, and then acts on what it has found.
 * The folders below each take one step and return: measure/ gives figures, limit/ fires what they
 * break, and pool/ takes one round of memory back. */
#ifndef TALLY_ACCOUNT_VERDICT_H
#define TALLY_ACCOUNT_VERDICT_H

#include "account/survey.h"

/* These are for the main lane. Each bills the survey's subject, or without one all who promoted. */
void verdict_middle(struct accounts *accounts, struct survey *survey);
void verdict_full(struct accounts *accounts, struct survey *survey);
void verdict_errand(struct accounts *accounts, struct survey *survey);

/* For the main lane: makes room for the request under the heap limit, or sets `refused`. */
void verdict_heap(struct accounts *accounts, struct survey *survey);

/* Each of these measures the subject, in any lane. One that cannot settle the matter sets
 * `is_large` or `needs_main_lane`. */

/* Afterwards the subject is known to be within its bounds with the request, or a limit has fired,
 * or its pool has given up a round of memory. */
void verdict_bounds(struct accounts *accounts, struct survey *survey);
/* Afterwards the subject's peak is at least half of what it holds with the request. */
void verdict_peak(struct accounts *accounts, struct survey *survey);
/* Stops the evaluations of other guests that take the subject past its limit. */
void verdict_visits(struct accounts *accounts, struct survey *survey);

/* The lane for those three. */
enum lane_index verdict_lane(const struct accounts *accounts, const struct custodian *subject,
                             const struct request *request, bool may_collect);

/* If a full collection has left some of the running guest's custodians unmeasured, runs a slice
 * towards auditing them, or a whole survey if AT_ONCE, and returns true. */
bool verdict_catch_up(struct accounts *accounts, bool at_once);

/* Makes a minor collection, and tells the observer. */
void verdict_minor(struct accounts *accounts);

/* The governor's `conclude`: makes a full collection's charges final, and fires the limits that
 * they break. */
void verdict_conclude(struct governor *governor);

#endif
