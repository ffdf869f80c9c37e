"""Long Scheme programs, each with what it must print."""

from __future__ import annotations

from typing import NamedTuple

HEAD = "(import (scheme base) (scheme write))\n"

# Ten lines, in which N numbers the unit and P the one before it.
UNIT = """\
(define-record-type shape{n} (make-shape{n} size tags) shape{n}? (size size{n}) (tags tags{n}))
(define (weigh{n} shape)
  (let loop ((tags (tags{n} shape)) (sum (size{n} shape)))
    (cond ((null? tags) sum)
          ((string? (car tags)) (loop (cdr tags) (+ sum (string-length (car tags)))))
          (else (case (car tags) ((small) (loop (cdr tags) (+ sum 1))) (else sum))))))
(define (total{n} items)
  (let* ((shapes (map (lambda (x) (make-shape{n} x (list "tag" 'small))) items)))
    (do ((rest shapes (cdr rest)) (sum 0 (+ sum (weigh{n} (car rest))))) ((null? rest) sum))))
(define result{n} (+ result{p} (total{n} (list {n} 1))))
"""

MACROS = """\
(define-syntax while (syntax-rules () ((_ test body ...) (do () ((not test)) body ...))))
(define-syntax for (syntax-rules (in) ((_ x in all body ...) (for-each (lambda (x) body ...) all))))
(define-syntax add! (syntax-rules () ((_ x) (add! x 1)) ((_ x n) (set! x (+ x n)))))
(define-syntax either
  (syntax-rules () ((_ e) e) ((_ e more ...) (let ((x e)) (if x x (either more ...))))))
"""

MACRO_UNIT = """\
;; Adds the items up, so many times over.
(define (work{n} items times)
  (let ((turn 0) (sum 0))
    (while (< turn times)
      (add! turn)
      (for x in items
        (add! sum (either (and (number? x) x) (and (string? x) (string-length x)) 0))))
    `(sum ,sum of "items" ,@items)))
(define outcome{n} (work{n} '({n} 2 "abc") 2))
(add! total (cadr outcome{n}))
"""


class Program(NamedTuple):
    text: str
    output: str


def ordinary(lines: int) -> Program:
    count = lines // 10
    units = "".join(UNIT.format(n=n, p=n - 1) for n in range(1, count + 1))
    text = f"{HEAD}(define result0 0)\n{units}(display result{count})\n"
    return Program(text, str(sum(n + 9 for n in range(1, count + 1))))


def with_macros(lines: int) -> Program:
    numbers = range(1, lines // 10 + 1)
    units = "".join(MACRO_UNIT.format(n=n) for n in numbers)
    text = f"{HEAD}{MACROS}(define total 0)\n{units}(display total)\n"
    return Program(text, str(sum(2 * (n + 5) for n in numbers)))


def without_import(lines: int) -> Program:
    program = ordinary(lines)
    return Program(program.text.removeprefix(HEAD), program.output)


def library(lines: int, has_state: bool) -> str:
    """The same code as (library). With state, one in ten of its totals counts its calls."""
    numbers = range(1, lines // 10 + 1)
    units = []
    for n in numbers:
        unit = UNIT.format(n=n, p=n - 1).partition("(define result")[0]
        if has_state and n % 10 == 1:
            unit = unit.replace("  (let* ", "  (set! calls (+ calls 1)) (let* ")
        units.append(f"{unit}(define limit{n} {n})\n")
    exports = " ".join(f"weigh{n} total{n}" for n in numbers)
    head = f"(define-library (library) (import (scheme base)) (export {exports})\n"
    return f"{head}(begin (define calls 0)\n{''.join(units)}))\n"


def long_cond(clauses: int) -> Program:
    body = "".join(f"  ((= x {n}) (* x {n}))\n" for n in range(1, clauses + 1))
    text = f"{HEAD}(define (pick x) (cond\n{body}  (else 0)))\n(display (pick {clauses}))\n"
    return Program(text, str(clauses * clauses))


def long_body(definitions: int) -> Program:
    """Procedures alternate with variables, and each uses the one before it."""
    body = "".join(
        f"  (define (f{n} y) (+ v{n - 1} y))\n  (define v{n} (f{n} 2))\n"
        for n in range(1, definitions // 2 + 1)
    )
    text = f"{HEAD}(define (main v0)\n{body}  v{definitions // 2})\n(display (main 0))\n"
    return Program(text, str(definitions))
