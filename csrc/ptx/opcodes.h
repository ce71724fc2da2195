/* The one table of PTX's instructions, with what each does besides computing. effects.h asks it.
 *
 * An opcode that is not here is PTX_OP_UNKNOWN, and the checker refuses it, since it might reach
 * memory unseen: `wgmma` does so through a descriptor in a register. So list an opcode only when
 * its row tells the whole truth. A form with an address in brackets is refused too, unless its
 * effect says what becomes of that address. The rows of `cp`, `wmma` and `mbarrier` are for their
 * forms that have none, and effects.c has the others.
 */
#ifndef PTX_OPCODES_H
#define PTX_OPCODES_H

typedef enum {
    PTX_EFFECT_UNKNOWN,
    PTX_EFFECT_NONE,     /* pure: it only computes its results from its operands */
    PTX_EFFECT_LOAD,     /* result, [address] */
    PTX_EFFECT_STORE,    /* [address], value */
    PTX_EFFECT_ATOMIC,   /* result, [address], value; or without the result */
    PTX_EFFECT_PREFETCH, /* [address], as advice to a cache: it may be left out */
    PTX_EFFECT_TILE,     /* a warp loads or stores a matrix: see tiles.h */
    PTX_EFFECT_COPY,     /* it starts a copy: see async.h */
    PTX_EFFECT_MBARRIER, /* it works on a barrier in memory: likewise */
    PTX_EFFECT_TEXTURE,  /* it goes through a texture or a surface: see textures.h */
    PTX_EFFECT_CONTROL,  /* the next instruction may not be the one below it */
    PTX_EFFECT_BARRIER,  /* it waits for other threads, or lets them go on */
    PTX_EFFECT_WARP,     /* the lanes of a warp do it together */
    PTX_EFFECT_FENCE,    /* it orders this thread's accesses */
    PTX_EFFECT_STACK,    /* it reads or moves the stack pointer */
    PTX_EFFECT_OTHER,    /* it reaches no memory, but must run just once and in its place */
} PtxEffect;

typedef enum {
    PTX_NO_RESULT = 1 << 0, /* its first operand is an input like the others */
    PTX_INDEXES = 1 << 1,   /* cheap arithmetic, of which compilers make addresses */
    PTX_DIVIDES = 1 << 2,   /* in its exact forms, ptxas makes it a routine with a branch */
    PTX_MASKED = 1 << 3,    /* with .sync, its last operand names the lanes that it waits for */
    PTX_QUOTES = 1 << 4,    /* an address in brackets is only a number to it */
} PtxTrait;

/* X(enumerator, spelling, effect, traits) */
#define PTX_OPCODES(X)                                                                             \
    X(LD, "ld", LOAD, 0)                                                                           \
    X(LDU, "ldu", LOAD, 0)                                                                         \
    X(ST, "st", STORE, PTX_NO_RESULT)                                                              \
    X(ATOM, "atom", ATOMIC, 0)                                                                     \
    X(RED, "red", ATOMIC, PTX_NO_RESULT)                                                           \
    X(PREFETCH, "prefetch", PREFETCH, PTX_NO_RESULT)                                               \
    X(PREFETCHU, "prefetchu", PREFETCH, PTX_NO_RESULT)                                             \
    X(APPLYPRIORITY, "applypriority", PREFETCH, PTX_NO_RESULT)                                     \
    X(DISCARD, "discard", PREFETCH, PTX_NO_RESULT)                                                 \
    X(TEX, "tex", TEXTURE, 0)                                                                      \
    X(TLD4, "tld4", TEXTURE, 0)                                                                    \
    X(TXQ, "txq", TEXTURE, 0)                                                                      \
    X(SULD, "suld", TEXTURE, 0)                                                                    \
    X(SUST, "sust", TEXTURE, PTX_NO_RESULT)                                                        \
    X(SURED, "sured", TEXTURE, PTX_NO_RESULT)                                                      \
    X(SUQ, "suq", TEXTURE, 0)                                                                      \
    X(BRA, "bra", CONTROL, PTX_NO_RESULT)                                                          \
    X(BRX, "brx", CONTROL, PTX_NO_RESULT)                                                          \
    X(CALL, "call", CONTROL, 0)                                                                    \
    X(RET, "ret", CONTROL, PTX_NO_RESULT)                                                          \
    X(EXIT, "exit", CONTROL, PTX_NO_RESULT)                                                        \
    X(TRAP, "trap", CONTROL, PTX_NO_RESULT)                                                        \
    X(BRKPT, "brkpt", CONTROL, PTX_NO_RESULT)                                                      \
    X(BAR, "bar", BARRIER, 0)                                                                      \
    X(BARRIER, "barrier", BARRIER, 0)                                                              \
    X(ACTIVEMASK, "activemask", WARP, 0)                                                           \
    X(SHFL, "shfl", WARP, PTX_MASKED)                                                              \
    X(VOTE, "vote", WARP, PTX_MASKED)                                                              \
    X(MATCH, "match", WARP, PTX_MASKED)                                                            \
    X(REDUX, "redux", WARP, PTX_MASKED)                                                            \
    X(ELECT, "elect", WARP, PTX_MASKED)                                                            \
    X(MMA, "mma", WARP, 0)                                                                         \
    X(WMMA, "wmma", WARP, 0)                                                                       \
    X(MOVMATRIX, "movmatrix", WARP, 0)                                                             \
    X(LDMATRIX, "ldmatrix", TILE, 0)                                                               \
    X(MBARRIER, "mbarrier", NONE, 0)                                                               \
    X(MEMBAR, "membar", FENCE, PTX_NO_RESULT)                                                      \
    X(FENCE, "fence", FENCE, PTX_NO_RESULT)                                                        \
    X(ALLOCA, "alloca", STACK, 0)                                                                  \
    X(STACKSAVE, "stacksave", STACK, 0)                                                            \
    X(STACKRESTORE, "stackrestore", STACK, PTX_NO_RESULT)                                          \
    X(NANOSLEEP, "nanosleep", OTHER, PTX_NO_RESULT)                                                \
    X(PMEVENT, "pmevent", OTHER, PTX_NO_RESULT)                                                    \
    X(SETMAXNREG, "setmaxnreg", OTHER, PTX_NO_RESULT)                                              \
    X(GRIDDEPCONTROL, "griddepcontrol", OTHER, PTX_NO_RESULT)                                      \
    X(CP, "cp", OTHER, PTX_NO_RESULT)                                                              \
    X(MOV, "mov", NONE, PTX_INDEXES)                                                               \
    X(CVT, "cvt", NONE, PTX_INDEXES)                                                               \
    X(PRMT, "prmt", NONE, 0)                                                                       \
    X(CVTA, "cvta", NONE, PTX_INDEXES)                                                             \
    X(ADD, "add", NONE, PTX_INDEXES)                                                               \
    X(SUB, "sub", NONE, PTX_INDEXES)                                                               \
    X(MUL, "mul", NONE, PTX_INDEXES)                                                               \
    X(MAD, "mad", NONE, PTX_INDEXES)                                                               \
    X(NEG, "neg", NONE, PTX_INDEXES)                                                               \
    X(MIN, "min", NONE, PTX_INDEXES)                                                               \
    X(MAX, "max", NONE, PTX_INDEXES)                                                               \
    X(SHL, "shl", NONE, PTX_INDEXES)                                                               \
    X(SHR, "shr", NONE, PTX_INDEXES)                                                               \
    X(AND, "and", NONE, PTX_INDEXES)                                                               \
    X(OR, "or", NONE, PTX_INDEXES)                                                                 \
    X(XOR, "xor", NONE, PTX_INDEXES)                                                               \
    X(NOT, "not", NONE, PTX_INDEXES)                                                               \
    X(BFE, "bfe", NONE, PTX_INDEXES)                                                               \
    X(BFI, "bfi", NONE, PTX_INDEXES)                                                               \
    X(DIV, "div", NONE, PTX_DIVIDES)                                                               \
    X(REM, "rem", NONE, PTX_DIVIDES)                                                               \
    X(RCP, "rcp", NONE, PTX_DIVIDES)                                                               \
    X(SQRT, "sqrt", NONE, PTX_DIVIDES)                                                             \
    X(ABS, "abs", NONE, 0)                                                                         \
    X(ADDC, "addc", NONE, 0)                                                                       \
    X(SUBC, "subc", NONE, 0)                                                                       \
    X(MADC, "madc", NONE, 0)                                                                       \
    X(MUL24, "mul24", NONE, 0)                                                                     \
    X(MAD24, "mad24", NONE, 0)                                                                     \
    X(SAD, "sad", NONE, 0)                                                                         \
    X(DP4A, "dp4a", NONE, 0)                                                                       \
    X(DP2A, "dp2a", NONE, 0)                                                                       \
    X(POPC, "popc", NONE, 0)                                                                       \
    X(CLZ, "clz", NONE, 0)                                                                         \
    X(BFIND, "bfind", NONE, 0)                                                                     \
    X(BREV, "brev", NONE, 0)                                                                       \
    X(BMSK, "bmsk", NONE, 0)                                                                       \
    X(SZEXT, "szext", NONE, 0)                                                                     \
    X(FNS, "fns", NONE, 0)                                                                         \
    X(CNOT, "cnot", NONE, 0)                                                                       \
    X(LOP3, "lop3", NONE, 0)                                                                       \
    X(SHF, "shf", NONE, 0)                                                                         \
    X(SETP, "setp", NONE, 0)                                                                       \
    X(SET, "set", NONE, 0)                                                                         \
    X(SELP, "selp", NONE, 0)                                                                       \
    X(SLCT, "slct", NONE, 0)                                                                       \
    X(FMA, "fma", NONE, 0)                                                                         \
    X(RSQRT, "rsqrt", NONE, 0)                                                                     \
    X(SIN, "sin", NONE, 0)                                                                         \
    X(COS, "cos", NONE, 0)                                                                         \
    X(LG2, "lg2", NONE, 0)                                                                         \
    X(EX2, "ex2", NONE, 0)                                                                         \
    X(TANH, "tanh", NONE, 0)                                                                       \
    X(COPYSIGN, "copysign", NONE, 0)                                                               \
    X(TESTP, "testp", NONE, 0)                                                                     \
    X(ISSPACEP, "isspacep", NONE, 0)                                                               \
    X(ISTYPEP, "istypep", NONE, 0)                                                                 \
    X(GETCTARANK, "getctarank", NONE, 0)                                                           \
    X(CREATEPOLICY, "createpolicy", NONE, PTX_QUOTES)                                              \
    X(VADD, "vadd", NONE, 0)                                                                       \
    X(VSUB, "vsub", NONE, 0)                                                                       \
    X(VABSDIFF, "vabsdiff", NONE, 0)                                                               \
    X(VMIN, "vmin", NONE, 0)                                                                       \
    X(VMAX, "vmax", NONE, 0)                                                                       \
    X(VSHL, "vshl", NONE, 0)                                                                       \
    X(VSHR, "vshr", NONE, 0)                                                                       \
    X(VMAD, "vmad", NONE, 0)                                                                       \
    X(VSET, "vset", NONE, 0)                                                                       \
    X(VADD2, "vadd2", NONE, 0)                                                                     \
    X(VSUB2, "vsub2", NONE, 0)                                                                     \
    X(VAVRG2, "vavrg2", NONE, 0)                                                                   \
    X(VABSDIFF2, "vabsdiff2", NONE, 0)                                                             \
    X(VMIN2, "vmin2", NONE, 0)                                                                     \
    X(VMAX2, "vmax2", NONE, 0)                                                                     \
    X(VSET2, "vset2", NONE, 0)                                                                     \
    X(VADD4, "vadd4", NONE, 0)                                                                     \
    X(VSUB4, "vsub4", NONE, 0)                                                                     \
    X(VAVRG4, "vavrg4", NONE, 0)                                                                   \
    X(VABSDIFF4, "vabsdiff4", NONE, 0)                                                             \
    X(VMIN4, "vmin4", NONE, 0)                                                                     \
    X(VMAX4, "vmax4", NONE, 0)                                                                     \
    X(VSET4, "vset4", NONE, 0)

typedef enum {
    PTX_OP_UNKNOWN, /* also of a statement that is no instruction */
#define X(enumerator, spelling, effect, traits) PTX_OP_##enumerator,
    PTX_OPCODES(X)
#undef X
} PtxOpcode;

#endif
