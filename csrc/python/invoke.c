/* What all ways to run a launch share: from Python's values to a call of the core. */
#include "python/module.h"

static bool perform(Call *call, const LaunchObject *self, const Arguments *arguments,
                    LaunchAction *action, void *context) {
    Launch launch = {.kernel = module_kernel(call->core, self->kernel->entry, &call->error),
                     .shape = self->shape,
                     .arguments = arguments->bytes,
                     .buffers = arguments->buffers,
                     .site = call->site};
    return launch.kernel && action(&launch, context, call) &&
           (!arguments->must_wait || device_synchronize(call->core, 0, &call->error));
}

DeviceObject *launch_invoke(LaunchObject *self, PyObject *values, LaunchAction *action,
                            void *context) {
    Arguments arguments;
    Call call;
    DeviceObject *device = NULL;
    if (arguments_convert(&arguments, self->kernel, values) &&
        CALL(&call, arguments.device, perform(&call, self, &arguments, action, context)))
        device = (DeviceObject *)Py_NewRef((PyObject *)arguments.device);
    arguments_free(&arguments);
    return device;
}
