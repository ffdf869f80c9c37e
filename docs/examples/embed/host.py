"""A host in Python, with only ctypes: a guest calls a host function, and a limit stops another.

Usage: python3 host.py [PATH-TO-LIBTALLY]
"""

import sys
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
    string_at,
)
from typing import Any, Callable

PRICES = {"tea": 3, "cake": 5}
TALLY_OK = 0


class Value(Structure):
    _fields_ = (("vm", c_uint64), ("index", c_uint32), ("generation", c_uint32))


class SandboxOptions(Structure):
    """The first fields of tally_sandbox_options. Those that are left off keep their defaults."""

    _fields_ = (
        ("size", c_size_t),
        ("memory_bytes", c_uint64),
        ("output_bytes", c_uint64),
        ("cpu_nanoseconds", c_uint64),
        ("time_nanoseconds", c_uint64),
        ("steps", c_uint64),
        ("handles", c_uint64),
        ("integer_bits", c_uint64),
        ("use_standard_streams", c_bool),
        ("command_line", c_void_p),
    )


Function = CFUNCTYPE(None, c_void_p, c_void_p, POINTER(Value), c_size_t, POINTER(Value))
Finalizer = CFUNCTYPE(None, c_void_p)

# The type of each function's result, and then those of its parameters.
PROTOTYPES: dict[str, list[Any]] = {
    "tally_constant": [c_bool, c_char_p, c_void_p, c_size_t],
    "tally_vm_open": [c_int, c_void_p, POINTER(c_void_p)],
    "tally_vm_close": [None, c_void_p],
    "tally_last_error": [c_void_p, c_void_p],
    "tally_error_message": [c_char_p, c_void_p],
    "tally_scope_open": [Value, c_void_p],
    "tally_scope_close": [c_bool, c_void_p, Value],
    "tally_integer": [Value, c_void_p, c_int64],
    "tally_get_text": [c_void_p, c_void_p, Value, POINTER(c_size_t)],
    "tally_describe": [c_char_p, c_void_p, Value],
    "tally_plain_procedure": [
        Value,
        *(c_void_p, c_char_p, Function, c_void_p, Finalizer, c_size_t, c_size_t),
    ],
    "tally_plain_fail": [Value, c_void_p, c_char_p],
    "tally_sandbox_open": [c_int, c_void_p, POINTER(SandboxOptions), POINTER(c_void_p)],
    "tally_sandbox_define": [c_int, c_void_p, c_char_p, Value],
    "tally_sandbox_eval": [c_int, c_void_p, c_char_p, POINTER(Value)],
}

tally = CDLL(sys.argv[1] if len(sys.argv) > 1 else "libtally.so.0")
for symbol, (restype, *argtypes) in PROTOTYPES.items():
    getattr(tally, symbol).restype = restype
    getattr(tally, symbol).argtypes = argtypes

# What Scheme can still call, by the number that is each host function's data.
functions: dict[int, Callable[[str], int]] = {}


def call(vm: int, key: int, args: Any, _count: int, result: Any) -> None:
    """A result that is left alone raises the last error in the guest."""
    length = c_size_t()
    text = tally.tally_get_text(vm, args[0], byref(length))
    if text is None:
        return
    try:
        result[0] = tally.tally_integer(vm, functions[key](string_at(text, length.value).decode()))
    except Exception as error:  # It cannot pass through C, so it becomes the guest's.
        tally.tally_plain_fail(vm, str(error).encode())


def forget(key: int) -> None:
    del functions[key]


# C keeps these pointers, so they must outlast the VM.
CALL, FORGET = Function(call), Finalizer(forget)


def check(vm: c_void_p, status: int) -> None:
    if status != TALLY_OK:
        raise RuntimeError(tally.tally_error_message(tally.tally_last_error(vm)).decode())


def define(vm: c_void_p, sandbox: c_void_p, name: str, function: Callable[[str], int]) -> None:
    key = max(functions, default=0) + 1
    functions[key] = function
    scope = tally.tally_scope_open(vm)
    try:
        procedure = tally.tally_plain_procedure(vm, name.encode(), CALL, key, FORGET, 1, 1)
        check(vm, tally.tally_sandbox_define(sandbox, name.encode(), procedure))
    finally:
        tally.tally_scope_close(vm, scope)


def evaluate(vm: c_void_p, sandbox: c_void_p, text: str) -> str:
    result = Value()
    scope = tally.tally_scope_open(vm)
    try:
        check(vm, tally.tally_sandbox_eval(sandbox, text.encode(), byref(result)))
        return str(tally.tally_describe(vm, result).decode())
    finally:
        tally.tally_scope_close(vm, scope)


def price(item: str) -> int:
    if item not in PRICES:
        raise LookupError(f"there is no {item}")
    return PRICES[item]


def main() -> None:
    vm, sandbox, options = c_void_p(), c_void_p(), SandboxOptions()
    tally.tally_constant(b"TALLY_SANDBOX_OPTIONS", byref(options), sizeof(options))
    options.memory_bytes = 1 << 20
    if tally.tally_vm_open(None, byref(vm)) != TALLY_OK:
        raise MemoryError
    try:
        check(vm, tally.tally_sandbox_open(vm, byref(options), byref(sandbox)))
        define(vm, sandbox, "price", price)
        for text in [
            "(map price '(tea cake))",
            "(price 'soup)",
            "(let hoard ((kept '())) (hoard (cons 0 kept)))",
        ]:
            try:
                print(evaluate(vm, sandbox, text))
            except RuntimeError as error:
                print("error:", error)
    finally:
        tally.tally_vm_close(vm)
    print(len(functions), "host functions left")


if __name__ == "__main__":
    main()
