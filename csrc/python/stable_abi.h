/* Python.h, made to give code that runs on Python 3.11 whichever later Python it belongs to.
 * Py_LIMITED_API alone does not: it settles which functions exist, and not what macros do. */
#ifndef PYTHON_STABLE_ABI_H
#define PYTHON_STABLE_ABI_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN

/* Before 3.13, only these forms take a format with '#'. Later headers no longer choose them. */
#define PyArg_Parse _PyArg_Parse_SizeT
#define PyArg_ParseTuple _PyArg_ParseTuple_SizeT
#define PyArg_ParseTupleAndKeywords _PyArg_ParseTupleAndKeywords_SizeT
#define Py_BuildValue _Py_BuildValue_SizeT
#define Py_VaBuildValue _Py_VaBuildValue_SizeT

#include <Python.h>
#include <structmember.h>

/* From 3.12 on, these take no reference, as None and its like never die there. In 3.11 they do. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

#endif
