/* areas.c: bills each shared area to its maker.
 * - A full collection waits for a reference to an area, and then marks it in its maker's phase.
 * - A doomed custodian has no areas: their readers reach them like other objects. */
#include "account/internal.h"

static struct area *area_of_link(struct link *link) {
    return CONTAINER_OF(link, struct area, link);
}

void areas_disown(struct custodian *maker) {
    LIST_EACH (link, &maker->areas)
        area_disown(area_of_link(link));
}

void areas_await(struct custodian *maker) {
    LIST_EACH (link, &maker->areas) {
        area_of_link(link)->phase = ledger_of(maker)->phase;
        trace_await(object_value(area_of_link(link)));
    }
}

void areas_wake(struct trace *trace, value area) {
    trace_enter_phase(trace, as_area(area)->phase);
    trace_claim(trace, area);
    trace_fields(trace, area);
}

void areas_bequeath(struct custodian *maker) {
    if (list_is_empty(&maker->areas))
        return;
    struct custodian *heir = maker;
    while (!ledger_of(heir)->is_anchored)
        heir = heir->parent;
    LIST_EACH (link, &maker->areas)
        area_adopt(&heir->areas, object_value(area_of_link(link)));
}

void areas_expose(struct custodian *top, bool is_exposed) {
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at))
        LIST_EACH (link, &at->areas)
            span_of_pinned(area_of_link(link))->is_boundary = !is_exposed;
}

void areas_mark(struct trace *trace, struct custodian *top) {
    areas_expose(top, true);
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at)) {
        LIST_EACH (link, &at->areas) {
            value area = object_value(area_of_link(link));
            trace_root(trace, &area);
        }
    }
    trace_drain(trace);
    areas_expose(top, false);
}
