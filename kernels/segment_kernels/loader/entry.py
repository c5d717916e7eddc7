"""The function that Python calls: it checks and unwraps the arguments, and runs the kernel without the GIL.

Numba's own would need Numba at run time. This one needs only CPython.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.numpy_support import as_dtype

from segment_kernels.loader.machine import CONSTANTS
from segment_kernels.loader.translating import CONTEXT

_BYTE, _INT, _LONG, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_OBJECT = _BYTE.as_pointer()
_HEAD = {"count": ir.ArrayType(_BYTE, object.__basicsize__ - 8), "class": _OBJECT}  # of any object
# The first fields of NumPy's arrays and dtypes, which its binary interface fixes.
_ARRAY = {
    **_HEAD,
    "data": _OBJECT,
    "dimensions": _INT,
    "shape": _LONG.as_pointer(),
    "strides": _LONG.as_pointer(),
    "base": _OBJECT,
    "dtype": _OBJECT,
    "flags": _INT,
}
_DTYPE = {**_HEAD, "type": _OBJECT, "kind": _BYTE, "code": _BYTE, "order": _BYTE}
_CONTIGUOUS, _WRITEABLE = 0x1, 0x400  # alignment is not asked for: a mapped file may lack it


def entry_module(kernel: Any, name: str) -> Any:
    """A module with the ``METH_FASTCALL`` function ``name``, which calls a translated kernel."""
    module = CONTEXT.create_module(name)
    function = ir.Function(module, ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT.as_pointer(), _LONG]), name)
    _, given, count = function.args
    entry, kinds = _Entry(function.append_basic_block()), kernel.signature.args
    entry.require(entry.icmp_signed("==", count, _LONG(len(kinds))), f"{name} takes {len(kinds)} arguments")
    arguments = [
        entry.unwrap(entry.item(given, place), kind, f"{name} needs {kind} for {parameter}")
        for place, (parameter, kind) in enumerate(zip(kernel.fndesc.args, kinds, strict=True))
    ]
    thread = entry.python("PyEval_SaveThread", _OBJECT)
    status, result = CONTEXT.call_internal_no_propagate(entry, kernel.fndesc, kernel.signature, arguments)
    entry.python("PyEval_RestoreThread", ir.VoidType(), thread)
    entry.require(status.is_ok, f"{name} was given a step of 0, or slices that differ in size")
    entry.ret(entry.wrap(result, kernel.signature.return_type))
    return module


class _Entry(ir.IRBuilder):  # type: ignore[misc]
    def python(self, name: str, result: Any, *arguments: Any) -> Any:
        """Call a function of CPython."""
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.call(cgutils.get_or_insert_function(self.module, shape, name), arguments)

    def require(self, condition: Any, message: str) -> None:
        with self.if_then(self.not_(condition), likely=False):
            text = CONTEXT.insert_const_string(self.module, message)
            self.python("PyErr_SetString", ir.VoidType(), self.constant("error"), text)
            self.ret(_OBJECT(None))

    def constant(self, name: str) -> Any:
        """One of the objects that ``machine.load`` gives the function."""
        return self.python(
            "PyTuple_GetItem", _OBJECT, self.function.args[0], _LONG(list(CONSTANTS).index(name))
        )

    def item(self, pointer: Any, index: int) -> Any:
        return self.load(self.gep(pointer, [_INT(index)]))

    def field(self, value: Any, fields: dict[str, Any], name: str) -> Any:
        struct = self.bitcast(value, ir.LiteralStructType(fields.values()).as_pointer())
        return self.load(cgutils.gep_inbounds(self, struct, 0, list(fields).index(name)))

    def unwrap(self, value: Any, kind: Any, message: str) -> Any:
        if isinstance(kind, types.UniTuple):
            return CONTEXT.get_value_type(kind)(list(range(len(kind))))
        if isinstance(kind, types.Array):
            is_array = self.python(
                "PyType_IsSubtype", _INT, self.field(value, _HEAD, "class"), self.constant("array")
            )
            self.require(self.icmp_signed("==", is_array, _INT(1)), message)
            self.require(self._suits(value, kind), message)
            return self._array(value, kind)
        if kind == types.boolean:
            number = self.trunc(self.python("PyObject_IsTrue", _INT, value), ir.IntType(1))
        elif kind == types.int64:
            number = self.python("PyLong_AsLongLong", _LONG, value)
        else:
            number = self.python("PyFloat_AsDouble", _DOUBLE, value)
        self.require(cgutils.is_null(self, self.python("PyErr_Occurred", _OBJECT)), message)
        return number

    def wrap(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            wrapped = self.python("PyTuple_New", _OBJECT, _LONG(len(kind)))
            for place, each in enumerate(kind):
                part = self.wrap(self.extract_value(value, place), each)
                self.python("PyTuple_SetItem", _INT, wrapped, _LONG(place), part)
            return wrapped
        if kind == types.none:
            self.python("Py_IncRef", ir.VoidType(), none := self.constant("none"))
            return none
        if isinstance(kind, types.Float):
            return self.python("PyFloat_FromDouble", _OBJECT, CONTEXT.cast(self, value, kind, types.float64))
        maker = "PyBool_FromLong" if isinstance(kind, types.Boolean) else "PyLong_FromLongLong"
        return self.python(maker, _OBJECT, CONTEXT.cast(self, value, kind, types.int64))

    def _suits(self, array: Any, kind: Any) -> Any:
        wanted, dtype = as_dtype(kind.dtype), self.field(array, _ARRAY, "dtype")
        flags = _INT(_CONTIGUOUS * (kind.layout == "C") | _WRITEABLE * kind.mutable)
        code, suits = self.field(dtype, _DTYPE, "code"), cgutils.false_bit
        for letter in np.typecodes["All"]:
            if np.dtype(letter) == wanted:  # "l" and "q" are both int64
                suits = self.or_(suits, self.icmp_signed("==", code, _BYTE(ord(letter))))
        swapped = _BYTE(ord(np.dtype(int).newbyteorder().byteorder))
        for symbol, left, right in (
            ("!=", self.field(dtype, _DTYPE, "order"), swapped),
            ("==", self.field(array, _ARRAY, "dimensions"), _INT(kind.ndim)),
            ("==", self.and_(self.field(array, _ARRAY, "flags"), flags), flags),
        ):
            suits = self.and_(suits, self.icmp_signed(symbol, left, right))
        return suits

    def _array(self, value: Any, kind: Any) -> Any:
        array = CONTEXT.make_array(kind)(CONTEXT, self)
        shape, strides = (
            [self.item(self.field(value, _ARRAY, name), axis) for axis in range(kind.ndim)]
            for name in ("shape", "strides")
        )
        data = self.bitcast(self.field(value, _ARRAY, "data"), array.data.type)
        size = as_dtype(kind.dtype).itemsize
        CONTEXT.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()
