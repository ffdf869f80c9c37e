/* forecast.h: what a unit is told of the definitions in other units (scheme/expander/units.scm).
 * - A table has a forecast for each cell. The passes of a large form find a copy in the replica.
 * - A procedure's closure is made before any unit is compiled, with code that only has its arity.
 *   Linking its definition gives it the real code. */
#ifndef TALLY_COMPILER_FORECAST_H
#define TALLY_COMPILER_FORECAST_H

#include "vm/table.h"

/* The items of a vector. */
struct forecast {
    value datum;       /* what the cell is to hold */
    value source;      /* its lambda form if that is small, or else whether `datum` is known yet */
    value is_constant; /* the cell needs no guard */
    value is_listed;   /* backtraces list a call of it that has been inlined */
};

/* FORM is (with-forecasts table e), or any other, which has none. */
static inline value form_forecasts(value form) {
    return is_pair(form) && is_pair(cdr(form)) && has_type(car(cdr(form)), TYPE_TABLE) &&
                   strcmp(as_symbol(car(form))->name, "with-forecasts") == 0
               ? car(cdr(form))
               : VALUE_FALSE;
}

static inline value form_without_forecasts(value form) {
    return form_forecasts(form) != VALUE_FALSE ? car(cdr(cdr(form))) : form;
}

/* The vector for CELL in FORECASTS, which may be #f; or VALUE_ABSENT. Does not collect. */
static inline value forecast_find(struct heap *heap, value forecasts, value cell) {
    return forecasts != VALUE_FALSE ? table_get(heap, forecasts, cell) : VALUE_ABSENT;
}

static inline struct forecast *as_forecast(value vector) {
    return (struct forecast *)as_vector(vector)->items;
}

#endif
