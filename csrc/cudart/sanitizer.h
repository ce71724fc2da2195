/* Working with AddressSanitizer, in a program whose host code was built with it. In any other
 * program, nothing here does anything. pycumem/run/sanitizer.py reads its reports. */
#ifndef CUDART_SANITIZER_H
#define CUDART_SANITIZER_H

/* From now on, each of its reports is sent to `run` as it is made, in order with the findings. */
void sanitizer_listen(void);

#endif
