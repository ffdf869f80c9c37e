/* predict.h: the part of parsing that relies on stable cells, and puts guards where it does.
 * - A guard is passed once, so what it covers must use its predictions before it calls anything.
 *   Such a stretch is a *region*: one call, with those of its arguments that call nothing. It is
 *   parsed twice, with the predictions and without.
 * - Code that runs once, outside any procedure, reads its cells and has no guards. */
#ifndef TALLY_COMPILER_PREDICT_H
#define TALLY_COMPILER_PREDICT_H

#include "compiler/forms.h"
#include "vm/cell.h"

/* The form being compiled defines the stable CELL as VARIABLE: a procedure, or a constant's alias.
 */
void predict_definition(struct parser *parser, value cell, struct variable *variable);

/* What CELL may be taken to hold at this point, or NULL. */
struct prediction *predict_cell(struct parser *parser, value cell);

struct node *predict_reference(struct parser *parser, struct prediction *prediction);

/* Whether predictions would let the call FORM become instructions, or be inlined. */
bool predict_wants_region(struct parser *parser, value form);
struct node *predict_region(struct parser *parser, value form);

/* What FORM comes to, or NULL if it may call something. That rests on predictions if MAY_ASSUME. */
struct node *predict_outcome(struct parser *parser, value form, bool may_assume);

#endif
