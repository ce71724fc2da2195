/* Finding out that a partly written allocation has become whole, after which kernels no longer
 * consult its cells. */
#ifndef CHECKER_SCAN_H
#define CHECKER_SCAN_H

#include "checker/shadow.h"

typedef struct {
    Shadows *shadows;
    BackendKernel find_gap, find_change; /* cukernels/checker/scan.cu, loaded on first use */
    DeviceBlock flag;                    /* their answer */
} Scanner;

bool scan_now(Scanner *scanner, Allocation *allocation, Error *error);
/* For each launch that reads the allocation. It scans only now and then. */
bool scan_if_due(Scanner *scanner, Allocation *allocation, Error *error);
/* Of a blank: it is whole if an unwritten byte in the span has lost its marker. */
bool scan_markers(Scanner *scanner, Span span, Error *error);

#endif
