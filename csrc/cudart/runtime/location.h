/* Where memory is, or is wanted: cudaMemLocation. */
#ifndef CUDART_RUNTIME_LOCATION_H
#define CUDART_RUNTIME_LOCATION_H

typedef enum {
    LOCATION_NONE,
    LOCATION_DEVICE,
    LOCATION_HOST,
    LOCATION_HOST_NODE,
    LOCATION_NEAREST_NODE,
} LocationType;

typedef struct {
    LocationType type;
    int id;
} Location;

#endif
