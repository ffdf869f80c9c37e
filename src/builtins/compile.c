/* compile.c: the primitives through which the expander reaches the compiler. */
#include "compiler/compiler.h"
#include "vm/cell.h"
#include "vm/error.h"
#include "vm/piece.h"

PRIMITIVE(prim_compile, "%compile", ARITY(1, 1), CAP_NONE,
          "(%compile form) A thunk that evaluates the core FORM.") {
    return compiler_compile(vm, args[0]);
}

PRIMITIVE(prim_form_size, "%form-size", ARITY(2, 2), CAP_NONE,
          "(%form-size form most) The size of the core FORM, or #f if it is over MOST or deep.") {
    ptrdiff_t size = compiler_form_size(args[0], fixnum_value(args[1]));
    vm_count_work(vm, (size_t)(size >= 0 ? size : fixnum_value(args[1])));
    return size >= 0 ? fixnum_of(size) : VALUE_FALSE;
}

PRIMITIVE(prim_copy_closure, "%copy-closure", ARITY(1, 1), CAP_NONE,
          "(%copy-closure procedure) A new closure of PROCEDURE's code, which captures nothing.") {
    return object_from(&vm->heap, TYPE_CLOSURE, (value[]){as_closure(args[0])->code}, 1);
}

PRIMITIVE(prim_instructions, "%instructions", ARITY(1, 1), CAP_NONE,
          "(%instructions x) The instructions of a procedure or of code, last first.") {
    return compiler_disassemble(vm, is_procedure(args[0]) ? as_closure(args[0])->code : args[0]);
}

PRIMITIVE(prim_code_name, "%code-name", ARITY(1, 1), CAP_NONE,
          "(%code-name code) A symbol, or #f.") {
    return code_constants(as_code(args[0]))[CODE_NAME];
}

PRIMITIVE(prim_make_cell, "%make-cell", ARITY(1, 1), CAP_NONE,
          "(%make-cell name) An unbound top-level variable.") {
    return object_from(&vm->heap, TYPE_CELL, (value[]){VALUE_ABSENT, args[0], CELL_VARIES}, 3);
}

PRIMITIVE(prim_is_cell, "%cell?", ARITY(1, 1), CAP_NONE,
          "(%cell? x) Whether X is a top-level variable.") {
    return boolean_of(has_type(args[0], TYPE_CELL));
}

PRIMITIVE(prim_cell_name, "%cell-name", ARITY(1, 1), CAP_NONE, "(%cell-name cell) A symbol.") {
    return as_cell(args[0])->name;
}

PRIMITIVE(prim_cell_is_bound, "%cell-bound?", ARITY(1, 1), CAP_NONE,
          "(%cell-bound? cell) Whether CELL has a value.") {
    return boolean_of(cell_value(args[0]) != VALUE_ABSENT);
}

PRIMITIVE(prim_cell_is_constant, "%cell-constant?", ARITY(1, 1), CAP_NONE,
          "(%cell-constant? cell) Whether CELL has a value that will never change.") {
    return boolean_of(as_cell(args[0])->state == CELL_CONSTANT);
}

PRIMITIVE(prim_cell_is_stable, "%cell-stable?", ARITY(1, 1), CAP_NONE,
          "(%cell-stable? cell) Whether code may assume that CELL will not change.") {
    return boolean_of(cell_is_stable(args[0]));
}

PRIMITIVE(prim_make_cell_stable, "%make-cell-stable!", ARITY(1, 1), CAP_NONE,
          "(%make-cell-stable! cell) Let code assume the value of CELL, which none assigns.") {
    if (as_cell(args[0])->state == CELL_VARIES)
        as_cell(args[0])->state = CELL_STABLE;
    return VALUE_VOID;
}

PRIMITIVE(
    prim_expect_cell, "%expect-cell!", ARITY(2, 2), CAP_NONE,
    "(%expect-cell! cell value) Let code assume the VALUE that the stable CELL is about to get.") {
    return cell_expect(&vm->heap, args[0], args[1]) ? VALUE_VOID : VALUE_FAILURE;
}

/* Repairs a piece of the code that relies on CELL, which is about to change. If false, the
 * primitive returns VALUE_FAILURE, and is called again in another slice at no cost in steps. */
static bool is_repaired(struct vm *vm, value cell) {
    if (cell_repair(&vm->heap, cell, VM_PIECE_WORK))
        return true;
    vm_cut_slice(vm);
    piece_repeat(vm);
    return false;
}

PRIMITIVE(prim_make_cell_varying, "%make-cell-varying!", ARITY(1, 1), CAP_NONE,
          "(%make-cell-varying! cell) Repair the code that assumes the value of CELL.") {
    if (cell_origin(args[0]) == VALUE_FALSE && !is_repaired(vm, args[0]))
        return VALUE_FAILURE;
    cell_make_varying(&vm->heap, args[0]);
    return VALUE_VOID;
}

PRIMITIVE(
    prim_forward_cell, "%forward-cell!", ARITY(3, 3), CAP_NONE,
    "(%forward-cell! cell origin writes?) Have CELL read as ORIGIN until it is given a value. "
    "If WRITES?, assigning it assigns ORIGIN.") {
    enum forwarding forwarding = args[2] != VALUE_FALSE ? FORWARD_WRITES : FORWARD_READS;
    if (cell_origin(args[0]) != args[1] && !is_repaired(vm, args[0]))
        return VALUE_FAILURE;
    return cell_forward(&vm->heap, args[0], args[1], forwarding) ? VALUE_VOID : VALUE_FAILURE;
}

static value fail_unbound(struct vm *vm, value cell) {
    vm->primitive = NULL;
    return error_raise(vm, ERROR_UNBOUND, as_cell(cell)->name, "unbound variable");
}

PRIMITIVE(prim_cell_value, "%cell-value", ARITY(1, 1), CAP_NONE, "(%cell-value cell) Its value.") {
    return cell_value(args[0]) != VALUE_ABSENT ? cell_value(args[0]) : fail_unbound(vm, args[0]);
}

PRIMITIVE(prim_assign_cell, "%assign-cell!", ARITY(2, 2), CAP_NONE,
          "(%assign-cell! cell value) As set! does, for a CELL that varies.") {
    if (as_cell(args[0])->content == VALUE_ABSENT)
        return fail_unbound(vm, args[0]);
    cell_define(&vm->heap, args[0], args[1]);
    return VALUE_VOID;
}

PRIMITIVE(prim_define_cell, "%define-cell!", ARITY(3, 3), CAP_NONE,
          "(%define-cell! cell value constant?) As a definition does, for a CELL that is not "
          "stable.") {
    assert(!cell_is_stable(args[0]));
    as_cell(args[0])->state = args[2] != VALUE_FALSE ? CELL_CONSTANT : CELL_VARIES;
    heap_store(&vm->heap, args[0], &as_cell(args[0])->content, args[1]);
    return VALUE_VOID;
}

PRIMITIVE(prim_set_cell_value, "%set-cell-value!", ARITY(2, 2), CAP_NONE,
          "(%set-cell-value! cell value) Give CELL, which is not constant, that VALUE.") {
    if (!cell_is_as_expected(args[0], args[1]) && !is_repaired(vm, args[0]))
        return VALUE_FAILURE;
    cell_define(&vm->heap, args[0], args[1]);
    return VALUE_VOID;
}

PRIMITIVE(prim_complete_image, "%complete-image!", ARITY(0, 0), CAP_NONE,
          "(%complete-image!) Makes the image's deferred part fit to use.") {
    if (vm->heap.image != NULL)
        image_complete(vm->heap.image);
    return VALUE_VOID;
}
