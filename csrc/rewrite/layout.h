/* What the host, the rewritten PTX and the device runtime (cukernels/checker/) must agree on. It is
 * compiled as C and as CUDA C++. Every address here is a generic device address. */
#ifndef REWRITE_LAYOUT_H
#define REWRITE_LAYOUT_H

#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#else
#include <stdint.h>
#endif

/* Bit-fields that make up one 64-bit word: `Name x = {word}` unpacks it, and `x.bits` (on the
 * device `x.bits()`) packs it. NVRTC 12.0, which builds the runtime, has no anonymous structs. */
#ifdef __CUDACC__
#define CHECK_FUNCTION __device__ __forceinline__
#define CHECK_WORD(Name, ...)                                                                      \
    typedef __VA_ARGS__ Name##Fields;                                                              \
    struct Name : Name##Fields {                                                                   \
        __device__ Name(uint64_t word) {                                                           \
            memcpy(this, &word, sizeof word);                                                      \
        }                                                                                          \
        __device__ uint64_t bits() const {                                                         \
            uint64_t word;                                                                         \
            memcpy(&word, this, sizeof word);                                                      \
            return word;                                                                           \
        }                                                                                          \
    }
#else
#define CHECK_FUNCTION static inline
#define CHECK_WORD(Name, ...)                                                                      \
    typedef union {                                                                                \
        uint64_t bits;                                                                             \
        __VA_ARGS__;                                                                               \
    } Name
#endif

enum {
    CHECK_MAX_FAULTS = 1024,                  /* invalid accesses after which a thread is ended */
    CHECK_RECORDS = 2048,                     /* a power of two; one launch may fill half of them */
    CHECK_BEHIND_RECORDS = CHECK_RECORDS / 4, /* once so many are filled, CHECK_BEHIND gets none */
    CHECK_REACHES = 8192,                     /* see CheckReport.reaches */
    CHECK_NEAR_NULL = 1 << 20, /* an address this close to 0 came from a null pointer */
    CHECK_MAX_PLACES = 1 << 20,
    CHECK_MAX_OBJECTS = 1 << 24,
    CHECK_PASSED_WORDS = 30,  /* of a call's arguments, or its result, that carry their origin */
    CHECK_TAINTED_WORDS = 32, /* likewise, that carry their taint */
    CHECK_MAX_ELEMENTS = 4,   /* of a vector, that can be deferred or tainted */
    CHECK_MAX_BOUNDS = 16,    /* among a kernel's arguments */
    CHECK_PATIENCE = 1 << 14, /* turns that a loop waits for a thread that may have been ended */
};

/* Shadow memory has one cell for each 4 bytes; bit n of a cell says that byte n was written. One
 * more bit says that its unwritten bytes were carried there, as part of a struct. */
enum { CHECK_CELL_FULL = 0x0f, CHECK_CELL_CARRIED = 0x10 };

/* What a blank is filled with: see checker/blanks.h. No constant of 1 or 2 bytes repeats to give
 * it. As a float of any width it is finite, so that 0 times it is still 0. */
#define CHECK_MARKER 0xc7a5c6b3u
#define CHECK_MARKER_BYTE(address) ((uint8_t)(CHECK_MARKER >> (address) % 4 * 8))

typedef enum {
    CHECK_GENERIC,
    CHECK_GLOBAL,
    CHECK_SHARED,
    CHECK_LOCAL,
    CHECK_CONSTANT,
    CHECK_HEAP,
    /* Only of an instruction: its address is generic, but must be */
    CHECK_GENERIC_SHARED, /* in shared memory; */
    CHECK_GENERIC_PUBLIC, /* there, in global memory or in the heap */
} CheckSpace;

typedef enum { CHECK_READ, CHECK_WRITE, CHECK_ATOMIC } CheckMode;

/* What the rewrite knows about one load, store or atomic. It travels as a 64-bit literal. */
CHECK_WORD(
    CheckAccess, struct {
        uint64_t needed : 16;  /* the bytes whose value the program goes on to use */
        uint64_t tainted : 4;  /* the elements that go with CheckThread.element_taints */
        uint64_t deferred : 4; /* the elements that later code may discard */
        uint64_t size : 5;     /* of all elements together */
        uint64_t element_size : 5;
        uint64_t mode : 2;       /* a CheckMode */
        uint64_t space : 3;      /* the CheckSpace that the instruction names */
        uint64_t is_struct : 1;  /* it looks like part of copying a struct */
        uint64_t is_ahead : 1;   /* a library's load, which may run past its data on purpose */
        uint64_t is_subword : 1; /* it may be meant for just CheckThread.subword */
        uint64_t is_strong : 1;  /* atomic, volatile, or with an order of the memory model */
        uint64_t site : 21;      /* numbers a kernel's accesses from 1; 0 is not traced */
    });

/* How a tile's elements are dealt to a warp's fragments: see ptx/tiles.h. */
enum { CHECK_FRAGMENT_BYTES = 32 };
CHECK_WORD(
    CheckTile, struct {
        /* For each bit of an element's number, four that say which bit of its place that is,
         * counted from 1; or 0 for none. */
        uint64_t places : 36;
        uint64_t element_size : 4;
        uint64_t fragment_bytes : 6;
        uint64_t lane_bytes : 6;
        uint64_t space : 3;
        uint64_t is_store : 1;
    });

/* The unwritten bytes among the eight or fewer of a value, or 0 if it has none: see taints.c. */
enum { CHECK_TAINT_PLACES = 1 << 11, CHECK_TAINT_ADDRESS_BITS = 44 };
CHECK_WORD(
    CheckTaint, struct {
        uint64_t bytes : 8;
        uint64_t is_partial : 1; /* the element that was loaded had written bytes too */
        uint64_t place : 11;     /* of the load; 0 if it is too high */
        uint64_t address : CHECK_TAINT_ADDRESS_BITS; /* where byte 0 was loaded from */
    });

/* A byte map says how a value is made from another. It has four bits for each of its bytes: 0, or 8
 * plus the number of the byte that goes there. This one moves `count` bytes from `from` to `to`. */
#define CHECK_BYTE_MAP(to, from, count)                                                            \
    ((uint32_t)(((uint64_t)0xfedcba98 >> 4 * (from) & (((uint64_t)1 << 4 * (count)) - 1))          \
                << 4 * (to)))

/* The byte or 16 bits that an atomic on a whole word is meant for: see subwords.c. */
typedef struct {
    uint32_t address; /* its low bits */
    uint16_t size, is_read;
} CheckSubword;

/* The origin of a pointer is a 64-bit value that says what the pointer may reach.
 *
 * Below CHECK_FIRST_OBJECT it is weak: it only explains a fault, and the address decides. From
 * there on it is the address of a CheckObject. With the top bit set, the top four are a CheckTag.
 */
enum {
    CHECK_NO_ORIGIN,
    CHECK_FROM_NULL,
    CHECK_FROM_FULL_HEAP,
    CHECK_FROM_ARGUMENT, /* plus the id of an argument that points to nothing */
    CHECK_FIRST_OBJECT = 1 << 16,
};

CHECK_FUNCTION int check_is_from_argument(uint64_t origin) {
    return origin >= CHECK_FROM_ARGUMENT && origin < CHECK_FIRST_OBJECT;
}

typedef enum {
    CHECK_TAG_UNSURE = 8, /* made from two pointers: the address decides */
    CHECK_TAG_EXTENT,     /* below the tag: the address of a CheckExtent */
    CHECK_TAG_BLOCK,      /* a heap block's generation (8 bits) and its address / 16 (52) */
    /* A loaded pointer that is both the end of an object and the start of the next. Below the tag:
     * a key for where it was loaded from (36 bits), and the later object's id (24). */
    CHECK_TAG_BOUNDARY,
} CheckTag;
enum { CHECK_TAG_SHIFT = 60, CHECK_KEY_SHIFT = 24, CHECK_SOURCE_BITS = 35 };
#define CHECK_TAGGED(tag, rest) ((uint64_t)(tag) << CHECK_TAG_SHIFT | (rest))
/* The hash of a key in CheckReport.reaches. */
#define CHECK_REACH_FACTOR ((uint64_t)0x9e3779b97f4a7c15u)
#define CHECK_REACH_SLOT(origin) (((origin)*CHECK_REACH_FACTOR >> 32) % CHECK_REACHES)

/* All that checked code needs to pass an access without calling the runtime. */
typedef struct {
    uint64_t begin;
    uint64_t end;    /* 0 closes them, which sends every access to the runtime */
    uint64_t cells;  /* plus address / 4 is the address of a cell; 0 if all is written */
    uint64_t origin; /* of a pointer into it */
} CheckBounds;

/* Where shared memory lies is known only on the device, so its bounds count from here. */
#define CHECK_SHARED_BASE ((uint64_t)1 << 62)

/* Where a launch marks the bytes of an object that it reads and writes; all 0 if nowhere.
 *
 * A track has a cell for each 4 bytes, as the shadow has. Its low four bits stand for plain
 * accesses, and its high four for strong ones. A plain access counts for more, so it may overwrite
 * those. A patch of bytes has a flag, which spares checker/tracks.c the cells that are still 0. */
enum { CHECK_PATCH_BYTES = 1024, CHECK_STRONG_SHIFT = 4 };
typedef struct {
    uint64_t cells[2]; /* of reads, and of writes: plus address / 4 is the address of a cell */
    uint64_t flags;    /* plus address / CHECK_PATCH_BYTES is that of a flag */
} CheckTracks;

/* The bytes that an access marks there. Of a load, only those whose value is sure to be used. */
#define CHECK_TRACKED_BYTES(access)                                                                \
    ((access).mode != CHECK_READ ? (1u << (access).size) - 1                                       \
     : (access).deferred         ? 0u                                                              \
                                 : (uint32_t)(access).needed)

/* An array that skips bytes: a run of them, repeated along each axis in turn. */
enum { CHECK_VIEW_AXES = 8 };
typedef struct {
    uint64_t step, last; /* in bytes, and the highest index */
} CheckAxis;
typedef struct {
    uint64_t run, count;
    CheckAxis axes[CHECK_VIEW_AXES];
} CheckView;

/* The bytes from `offset` to the end of its run; 0 or less if it is one of those skipped. */
CHECK_FUNCTION int64_t check_view_room(const CheckView *view, uint64_t offset) {
    for (const CheckAxis *axis = view->axes + view->count; axis-- != view->axes;) {
        uint64_t index = offset / axis->step;
        offset -= (index < axis->last ? index : axis->last) * axis->step;
    }
    return (int64_t)(view->run - offset);
}

/* A buffer, a view, a module variable or a shared array. */
typedef struct {
    /* Closed if the object is freed, is constant or skips bytes, or if the launch is traced. */
    CheckBounds bounds;
    uint64_t size;
    uint8_t space; /* a CheckSpace */
    uint8_t is_freed;
    uint8_t holds_structs; /* of unknown layout */
    uint8_t number_size;   /* if the kernel takes it as a pointer to numbers; or else 0 */
    /* The argument that stands for it is also the end of the object before: see checker/boundary.h.
     * Its bounds here are closed until the runtime has seen it reached. */
    uint8_t is_boundary, is_unreached;
    uint16_t struct_size; /* if the kernel takes it as an array of structs; or else 0 */
    CheckTracks tracks;
    uint64_t view; /* the CheckView, if it skips bytes; or else 0 */
} CheckObject;

/* A local array or a parameter whose address is taken. It lives on the stack while that does. */
typedef struct CheckExtent {
    struct CheckExtent *next;
    uint64_t begin;
    uint32_t size;
    uint32_t space : 4;
    /* How many words further on its frame's planes lie, or 0: see planes.c. */
    uint32_t origins : 14, taints : 14;
} CheckExtent;

/* A short cut into the table of all allocations. An address has the bucket that is numbered by its
 * distance from `lowest`, shifted, cut to 32 bits and held to `last`. A bucket names the objects
 * that may hold such an address, and always at least one, whose bounds may be closed. */
typedef struct {
    uint64_t buckets, lowest;
    uint32_t shift, last;
} CheckIndex;
typedef struct {
    uint64_t first, count; /* the address of a CheckObject in the table, and how many from there */
} CheckBucket;

/* A kernel gets this as its last parameter, followed by the bounds of its first objects. */
typedef struct {
    uint64_t launch;            /* the CheckLaunch */
    uint64_t report;            /* the CheckReport */
    uint64_t functions;         /* the plain module's table of function addresses */
    uint32_t dynamic_bytes;     /* the shared memory that the user asked for */
    uint32_t shared_cells;      /* the offset in shared memory of its cells... */
    uint32_t shared_cell_bytes; /* ...and their size, a multiple of 16 */
    /* Bit n: bounds n have cells. Bit CHECK_MAX_BOUNDS + n: their object is a boundary. */
    uint32_t watched;
} CheckHeader;

/* Followed by `object_count` objects: the shared arrays in order, then arguments and variables.
 * Those have ids from 0, and the table's carry on from there. Their CheckViews come last. */
typedef struct {
    CheckHeader header;
    uint64_t attention; /* a word in host memory, set when the report is not empty; or 0 */
    CheckBounds closed; /* stands in for the bounds of an origin that is no object */
    uint64_t table;     /* objects for all allocations, by address, none overlapping */
    CheckIndex index;
    uint64_t padding;  /* makes the size a multiple of 16, which the objects must be aligned to */
    uint64_t heap;     /* the CheckHeap, or 0 if no kernel has used it */
    uint64_t output;   /* where printf's records go */
    uint64_t trace;    /* room for CheckTraced entries, or 0 */
    uint64_t spill;    /* if shared memory has no room for its cells, a copy per multiprocessor */
    uint64_t textures; /* the CheckTextures: see texture_layout.h */
    uint32_t texture_mask; /* their number, less 1 */
    uint32_t table_count, object_count, shared_count;
    uint32_t output_bytes, trace_capacity;
    uint32_t spill_count;            /* 0 in a cooperative launch, which has a copy per block */
    uint32_t first_place;            /* added to a place to make it unique on the device */
    uint32_t stack_bytes, max_depth; /* that recursion may use */
    uint8_t leaves_tracks;           /* see CheckTracks */
    /* Another library has launched it on a GPU, so memory in no object may well be valid. */
    uint8_t trusts_unknown;
    uint16_t counts_bytes; /* depth is in bytes of the plain kernel's stack, not calls */
} CheckLaunch;

typedef enum {
    CHECK_OUTSIDE = 1, /* outside its object */
    CHECK_BEHIND,      /* just before a boundary, and perhaps no fault: see checker/boundary.h */
    CHECK_FREED,
    CHECK_UNWRITTEN,
    CHECK_MISALIGNED,
    CHECK_NULL,
    CHECK_WILD,
    CHECK_WRONG_SPACE, /* valid memory that this instruction cannot reach */
    CHECK_BAD_CALL,
    CHECK_BAD_FREE,
    CHECK_DOUBLE_FREE,
    CHECK_HEAP_FULL, /* no fault, but it explains one */
    CHECK_ASSERTION, /* `address` is the expression's text, or 0 for a trap */
    CHECK_STACK_FULL,
} CheckFault;

/* Ids in a record for what is not a CheckObject. */
enum {
    CHECK_ID_NOTHING = CHECK_MAX_OBJECTS - 1,
    CHECK_ID_BLOCK = CHECK_MAX_OBJECTS - 2,
    CHECK_ID_EXTENT = CHECK_MAX_OBJECTS - 3,
};

/* The first fault of the lowest thread. */
typedef struct {
    uint64_t address;
    uint64_t begin, size; /* of what it should have stayed in */
    uint64_t origin;
    uint64_t access;      /* CheckAccess.bits */
    uint32_t block_place; /* where a heap block was allocated or freed */
    uint32_t space;
} CheckDetail;

/* Threads publish a detail with no lock: by atomicMax, three bytes a word below their rank. */
enum { CHECK_DETAIL_WORDS = sizeof(CheckDetail) / 3, CHECK_RANK_SHIFT = 24 };
#define CHECK_LAST_THREAD (((uint64_t)1 << 40) - 2) /* higher ones are counted as this */
#define CHECK_RANK(thread) (CHECK_LAST_THREAD + 1 - (thread))
#define CHECK_SIGN ((uint64_t)1 << 63)

/* What the faults of one record have in common. `fault` is a CheckFault. */
CHECK_WORD(
    CheckKey, struct {
        uint64_t fault : 4;
        uint64_t place : 20;
        uint64_t id : 24;
        uint64_t variant : 16; /* keeps boundaries, or arguments that point to nothing, apart */
    });

/* All faults with one key. Each field only grows, from 0. */
typedef struct {
    uint64_t key, count;
    uint64_t first_rank, last_thread;
    uint64_t not_lowest, highest; /* the range of offsets from `begin`, each plus CHECK_SIGN */
    uint64_t detail[CHECK_DETAIL_WORDS];
} CheckRecord;

/* The head of the report, which is all that the host reads of a launch with no records. */
typedef struct {
    uint32_t has_news;     /* something below is not 0 */
    uint32_t used;         /* records, which `order` lists */
    uint32_t lost;         /* a fault found no record */
    uint32_t ended;        /* threads that the checker ended */
    uint32_t has_reaches;  /* CheckReport.reaches has an entry */
    uint16_t has_carried;  /* unwritten bytes were stored in global memory */
    uint16_t has_trusted;  /* an access to unknown memory went ahead */
    uint64_t output_bytes; /* asked for; those that do not fit are dropped */
    uint64_t output_lost;  /* calls of printf */
    uint64_t traced;       /* entries asked for */
} CheckSummary;

/* What a launch tells the host. It is all 0 when the launch starts. */
typedef struct {
    CheckSummary summary;
    uint16_t order[CHECK_RECORDS];
    CheckRecord records[CHECK_RECORDS];
    /* Tagged boundary origins that have reached the later object, and pointers that were stored
     * while outside their object. A collision forgets one. */
    uint64_t reaches[CHECK_REACHES];
} CheckReport;

/* One access of a launch that is traced. */
typedef struct {
    uint64_t thread, address;
    uint64_t access; /* CheckAccess.bits */
    uint32_t place;
    uint32_t id : 31, is_valid : 1;
} CheckTraced;

/* The heap is described beside it, not in it, so that it fills up as it does unchecked. Blocks are
 * at least a granule long, so at most one starts in each. */
enum { CHECK_GRANULE = 64, CHECK_BLOCK_ALIGNMENT = 16 };
typedef enum { CHECK_EMPTY, CHECK_LIVE, CHECK_DEAD, CHECK_INTERIOR } CheckGranuleState;

CHECK_WORD(
    CheckGranule, struct {
        uint64_t state : 2;      /* a CheckGranuleState */
        uint64_t start : 2;      /* in units of CHECK_BLOCK_ALIGNMENT */
        uint64_t generation : 6; /* counts the blocks that have started here */
        uint64_t place : 20;     /* of the allocation, or once dead of the free */
        uint64_t size : 34;      /* for CHECK_INTERIOR, the granules back to the start */
    });

/* Nothing says where the heap lies, so offsets count from the first block and wrap at `span`. */
typedef struct {
    uint64_t span, granules, cells;
    uint64_t anchor;              /* where the granule of that block starts; 0 until there is one */
    uint64_t not_lowest, highest; /* of the addresses handed out */
    uint64_t demand; /* the heap that this launch would take if all its threads ran at once */
} CheckHeap;

/* In each thread's local memory. What lies between `launch` and `passed` starts at 0. */
typedef struct {
    const CheckLaunch *launch;
    CheckExtent *extents;
    uint16_t faults, has_taint;
    uint32_t depth;
    CheckSubword subword;
    uint64_t heap_slack;  /* what it has added to the heap's `demand` and since given back */
    uint64_t heap_denied; /* the cost of its last request, if that failed */
    uint64_t passed[CHECK_PASSED_WORDS]; /* origins on their way into or out of a call */
    uint64_t peers;                      /* likewise, where the twin has meetings */

    /* Only a twin with taints has the rest. */
    /* The bytes around the next access that may be one struct; of size 0 if that cannot be told. */
    uint32_t struct_before, struct_size;
    uint64_t element_taints[CHECK_MAX_ELEMENTS]; /* of the access that is being judged */
    uint64_t passed_taints[CHECK_TAINTED_WORDS];
} CheckThread;

/* The runtime's answer about an access: bits 0 to 3 name its unwritten deferred elements. For
 * the source of a copy, the upper half names the unwritten bytes that go along. */
enum { CHECK_VERDICT_VALID = 1 << 4, CHECK_VERDICT_CARRIED_SHIFT = 16 };

#endif
