/* What each of a twin's roots stands for in one launch. */
#ifndef CHECKER_BIND_H
#define CHECKER_BIND_H

#include "checker/checked_launch.h"

/* Fills the staging's bindings and objects. */
bool bind_objects(CheckedLaunch *run, Error *error);
/* After the launch: it becomes the last writer of the buffers that it could write to. */
void bind_note_writes(const CheckedLaunch *run);
/* What a record's id stood for. The result is empty for a heap block or an extent. */
Binding bind_id(const CheckedLaunch *run, uint32_t id);
/* NULL unless the root is an argument. */
const Parameter *bind_parameter(const CheckedLaunch *run, const Root *root);
/* The pointer that an argument holds, or where a module's variable starts. */
Address bind_anchor(const CheckedLaunch *run, const Root *root);

#endif
