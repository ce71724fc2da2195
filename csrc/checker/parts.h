/* What a Checker is made of. Each part knows only the parts that it is given; this is for the files
 * that put them to work together. */
#ifndef CHECKER_PARTS_H
#define CHECKER_PARTS_H

#include "checker/blanks.h"
#include "checker/index.h"
#include "checker/staging.h"
#include "checker/table.h"
#include "checker/textures.h"
#include "checker/tracks.h"
#include "checker/twin.h"

struct Checker {
    Device *device;
    Pool pool;
    Shadows shadows;
    Scanner scanner;
    Blanks blanks;
    Tracker tracker;
    Table table;
    Index index;
    TextureTable textures;
    HeapBooks heap;
    TwinMaker twins;
    Staging staging;
    BackendKernel fetcher; /* cukernels/checker/fetch.cu, loaded on first use, */
    DeviceBlock fetched;   /* and where it copies to */

    /* Where a twin writes: its CheckReport, printf's records, and spilled shared cells. */
    DeviceBlock report, output, spill;
    bool is_report_clean;
    volatile uint32_t *attention; /* GPU only: a mapped page, which saves reading an empty report */
};

#endif
