/* compiler.h: core forms to bytecode.
 *
 * A local variable is a box that holds its name, and is bound once. A top-level one is a cell.
 *
 *     variable               (quote datum)            (global cell)
 *     (set! variable e)      (set-global! cell e)     (define cell e)   (define-constant cell e)
 *     (if test then test then ... else)               (and e ...)       (or e ...)
 *     (begin e ...)          (call procedure e ...)   (lambda name (formals body) ...)
 *     (bind ((variable e) ...) body)                  (receive formals e body)
 *
 * - `bind` is letrec*. A variable of #f means that the expression is there for its effect.
 * - `define-constant` promises that the cell is given no other value. A stable cell promises
 *   nothing, but procedures are compiled as if it did, with guards (object/assumption.h).
 * - A whole form may be (with-forecasts table e): see forecast.h.
 * - The forms come from the expander and are trusted to be well formed.
 * - The compiler recurses on nesting, which is limited, but not along any list. */
#ifndef TALLY_COMPILER_COMPILER_H
#define TALLY_COMPILER_COMPILER_H

#include "vm/vm.h"

#define COMPILER_MAX_NESTING 2000

/* For a primitive to return: a procedure of no arguments that evaluates FORM. A large form takes a
 * chore (sched/chore.h), so the primitive may be called again. May collect, and may raise. */
value compiler_compile(struct vm *vm, value form);

/* The count of FORM's pairs outside quotations. Negative if that is over MOST, or if they nest
 * deep.
 */
ptrdiff_t compiler_form_size(value form, ptrdiff_t most);

/* Whether calls of PROCEDURE become instructions. */
bool compiler_inlines(struct vm *vm, value procedure);

/* A list of (offset opcode operand ...) for the instructions of CODE, last first. May collect. */
value compiler_disassemble(struct vm *vm, value code);

#endif
