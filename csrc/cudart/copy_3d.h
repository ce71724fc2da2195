/* cudaMemcpy3DParms, in which copies and a graph's nodes are described. */
#ifndef CUDART_COPY_3D_H
#define CUDART_COPY_3D_H

#include "cudart/runtime/copy.h"
#include "cudart/shapes.h"

typedef struct {
    void *array;
    Position3 position;
    PitchedPointer pointer;
} End3;

typedef struct {
    End3 source, target;
    Extent3 extent;
    Direction direction;
} Copy3;

Pitched copy_3d_end(PitchedPointer pointer, Position3 at);
bool copy_3d_work(const Copy3 *request, CopyWork *copy);

#endif
