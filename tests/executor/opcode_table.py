"""The computing instructions of sm_80 in their types and modifiers, by family.

<a,b> stands for each alternative in turn, with ~ for a comma inside one. An operand is a kind of
value: a PTX type, one of `edge_values.SMALL` or `HARD`, T for the instruction's first type, S for
its second, or W for twice T. With `=` it is a result, and in brackets a memory cell, both input and
result.

The recorded GPU results depend on this file: after a change here, run `record_gpu.py` again.
"""

INT = "<u16,u32,u64,s16,s32,s64>"
ANY_INT = "<u8,u16,u32,u64,s8,s16,s32,s64>"
WORD = "<u32,s32>"
LONG = "<u32,s32,u64,s64>"
BITS = "<b16,b32,b64>"
HALF = "<f16,f16x2>"
BFLOAT = "<bf16,bf16x2>"
ROUND = "<rn,rz,rm,rp>"
WHOLE = "<rni,rzi,rmi,rpi>"
FTZ = "<,.ftz>"
SAT = "<,.sat>"
RELU = "<,.relu>"
FINITE = "<,.satfinite>"
NAN = "<,.NaN>"
ORDER = "<eq,ne,lt,le,gt,ge>"
REAL_ORDER = "<eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan>"
BOOL = "<and,or,xor>"
SPACE = "<,.global,.shared>"
CARRY_OUT = "addc.u32 =u32, 0, 0"
REDUX = "redux.sync.<add.u32,add.s32,min.u32,min.s32,max.u32,max.s32,and.b32,or.b32,xor.b32>"
PRIORITY = "L2::evict_<last,normal,first,unchanged>"
POLICY = "createpolicy.fractional.L2::evict_last.b64 %long"
HINTED_LOAD = "ld.global.L2::cache_hint.b32 =T, [T], %long"

FAMILIES = {
    "integer": [
        f"<add,sub,mul.lo,mul.hi,div,rem,min,max>.{INT} =T, T, T",
        "<add,sub>.sat.s32 =T, T, T",
        "mul.wide.<u16,u32,s16,s32> =W, T, T",
        f"<mad.lo,mad.hi,sad>.{INT} =T, T, T, T",
        "mad.wide.<u16,u32,s16,s32> =W, T, T, W",
        "<mad,mad24>.hi.sat.s32 =T, T, T, T",
        f"mul24.<lo,hi>.{WORD} =T, T, T",
        f"mad24.<lo,hi>.{WORD} =T, T, T, T",
        "<abs,neg>.<s16,s32,s64> =T, T",
        f"<dp4a,dp2a.lo,dp2a.hi>.{WORD}.{WORD} =T, T, S, T",
    ],
    "carry": [
        f"add.cc.{LONG} =T, T, T; {CARRY_OUT}",
        f"sub.cc.{LONG} =T, T, T; subc.u32 =u32, 0, 0",
        f"mad.<lo,hi>.cc.{LONG} =T, T, T, T; {CARRY_OUT}",
        f"add.cc.u32 =T, step, -1; addc.cc.{LONG} =T, T, T; {CARRY_OUT}",
        f"sub.cc.u32 =T, step, 2; subc.cc.{LONG} =T, T, T; subc.u32 =u32, 0, 0",
        f"add.cc.u32 =T, step, -1; madc.<lo,hi>.cc.{LONG} =T, T, T, T; {CARRY_OUT}",
        f"add.cc.u32 =T, step, -1; madc.<lo,hi>.{LONG} =T, T, T, T",
    ],
    "bits": [
        f"{BOOL}.<pred,b16,b32,b64> =T, T, T",
        "not.<pred,b16,b32,b64> =T, T",
        f"cnot.{BITS} =T, T",
        f"<shl,shr>.{BITS} =T, T, count",
        f"shr.{INT} =T, T, count",
        "shf.<l,r>.<clamp,wrap>.b32 =T, T, T, count",
        "<popc,clz>.<b32,b64> =u32, T",
        f"bfind<,.shiftamt>.{LONG} =u32, T",
        "fns.b32 =T, T, lane, step",
        "brev.<b32,b64> =T, T",
        f"bfe.{LONG} =T, T, count, count",
        "bfi.<b32,b64> =T, T, T, count, count",
        f"szext.<clamp,wrap>.{WORD} =T, T, count",
        "bmsk.<clamp,wrap>.b32 =T, count, count",
        "prmt.b32<,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16> =T, T, T, T",
        "lop3.b32 =T, T, T, T, <0,0x1a,0x80,0x96,0xe8,0xff>",
        "lop3.<and,or>.b32 =T|=pred, T, T, T, 0x80, pred",
    ],
    "move": [
        "mov.<pred,b16,b32,b64,f32,f64> =T, T",
        "mov.b32 =T, {b16, b16}",
        "mov.b64 =T, {<b32~ b32,b16~ b16~ b16~ b16>}",
        "mov.b32 {=b16, =b16}, T",
        "mov.b64 {<=b32~ =b32,=b16~ =b16~ =b16~ =b16,_~ =b32>}, T",
        "selp.<b16,s32,u64,f32,f64> =T, T, T, pred",
        "slct.<b16,u32,s64,f32,f64>.<s32,f32> =T, T, T, S",
        "slct.ftz.<u32,f32>.f32 =T, T, T, S",
        f"ld{SPACE}.<u8,s8,b8,u16,s16> =<b16,b32,b64>, [T]",
        f"ld{SPACE}.<u32,s32,b32> =<b32,b64>, [T]",
        f"st{SPACE}.<u8,s16,b32> [u64], <b32,b64>",
    ],
    "float": [
        f"<add,sub,mul><,.rn,.rz,.rm,.rp>{FTZ}{SAT}.f32 =T, T, T",
        "<add,sub,mul><,.rn,.rz,.rm,.rp>.f64 =T, T, T",
        f"fma.{ROUND}{FTZ}{SAT}.f32 =T, T, T, T",
        f"fma.{ROUND}.f64 =T, T, T, T",
        "mad.<rn,rm>.<f32,f64> =T, T, T, T",
        f"div.{ROUND}.<f32,ftz.f32,f64> =T, T, T",
        f"<rcp,sqrt>.{ROUND}.<f32,ftz.f32,f64> =T, T",
        "<abs,neg>.<f32,ftz.f32,f64> =T, T",
        "<min,max>.<f32,ftz.f32,f64> =T, T, T",
        "copysign.<f32,f64> =T, T, T",
        "testp.<finite,infinite,number,notanumber,normal,subnormal>.<f32,f64> =pred, T",
    ],
    "half": [
        f"<add,sub,mul><,.rn>{FTZ}{SAT}.{HALF} =T, T, T",
        f"fma.rn{FTZ}{SAT}.{HALF} =T, T, T, T",
        f"<abs,neg>{FTZ}.{HALF} =T, T",
    ],
    "approximate": [
        f"div.<approx,full>{FTZ}.f32 =T, T, T",
        f"<rcp,sqrt,rsqrt,sin,cos,lg2,ex2>.approx{FTZ}.f32 =T, T",
        "<rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz>.f64 =T, T",
        "tanh.approx.<f32,f16,f16x2> =T, T",
        f"ex2.approx.{HALF} =T, T",
    ],
    "compare": [
        f"setp.<eq,ne>.{BITS} =pred, T, T",
        f"setp.{ORDER}.{INT} =pred|=pred, T, T",
        "setp.<lo,ls,hi,hs>.<u16,u32,u64> =pred, T, T",
        f"setp.{REAL_ORDER}.<f32,ftz.f32,f64,f16x2,ftz.f16x2> =pred|=pred, T, T",
        f"setp.{REAL_ORDER}{FTZ}.f16 =pred, T, T",
        f"setp.<lt,ne>.{BOOL}.<s32,u64,f32,f16x2> =pred|=pred, T, T, <,!>pred",
        "set.<eq,lt,ge>.<u32,s32,f32,f16>.<u16,s32,u64,f32,f64> =T, S, S",
        f"set.<ne,gtu,nan>{FTZ}.<u32,f32,f16>.f32 =T, S, S",
        f"set.<eq,leu>{FTZ}.<u16,s16,u32,s32,f16>.f16 =T, S, S",
        f"set.<eq,leu>{FTZ}.<u32,s32,f16x2>.f16x2 =T, S, S",
        f"set.lt.{BOOL}.<u32,f32>.<s32,f32> =T, S, S, <,!>pred",
    ],
    "convert": [
        f"cvt.{ANY_INT}.{ANY_INT} =T, S",
        "cvt.<u8,s8,u16,s16,u32,s32>.<s8,u16,s32,u64> =b64, b64",
        "cvt.sat.<u8,u16,u32,u64>.<s8,s16,s32,s64> =T, S",
        "cvt.sat.<u8,s8>.<u16,u32,u64> =T, S",
        "cvt.sat.<u16,s16>.<u32,u64> =T, S",
        "cvt.sat.<s8.u8,s16.u16,s32.u32,s64.u64,u32.u64,s32.u64> =T, S",
        "cvt.sat.<s8.s16,s8.s32,s8.s64,s16.s32,s16.s64,s32.s64> =T, S",
        f"cvt.{ROUND}{SAT}.<f16,f32,f64>.{ANY_INT} =T, S",
        f"cvt.rn.ftz.f32.{ANY_INT} =T, S",
        f"cvt.{WHOLE}{SAT}.{ANY_INT}.<f16,f32,f64> =T, S",
        f"cvt.{WHOLE}.ftz.{ANY_INT}.f32 =T, S",
        f"cvt<,.rni,.rzi,.rmi,.rpi>{SAT}.<f16.f16,f32.f32,f64.f64> =T, S",
        f"cvt<,.rni,.rzi,.rmi,.rpi>.ftz{SAT}.f32.f32 =T, S",
        f"cvt{FTZ}{SAT}.<f32.f16,f64.f32> =T, S",
        f"cvt{SAT}.f64.f16 =T, S",
        f"cvt.{ROUND}{FTZ}{SAT}.<f16.f32,f32.f64> =T, S",
        f"cvt.{ROUND}{SAT}.f16.f64 =T, S",
        "cvt.pack.sat.<u16,s16>.s32 =b32, s32, s32",
        "cvt.pack.sat.<u2,s2,u4,s4,u8,s8>.s32.b32 =b32, s32, s32, b32",
    ],
    "atomic": [
        f"atom{SPACE}.<add.u32,add.s32,add.u64,add.f32,add.f64,inc.u32,dec.u32> =T, [T], T",
        f"atom{SPACE}.<min,max>.{LONG} =T, [T], T",
        f"atom{SPACE}.<and,or,xor,exch>.<b32,b64> =T, [T], T",
        f"atom{SPACE}.cas.{BITS} =T, [T], T, T",
        f"atom{SPACE}.add.noftz.{HALF} =T, [T], T",
        f"red{SPACE}.<add.u32,add.f32,add.f64,min.s32,max.u64,inc.u32,or.b32> [T], T",
        f"red{SPACE}.add.noftz.{HALF} [T], T",
        "atom.<relaxed.cta,acquire.gpu,release.sys,acq_rel.gpu>.global.add.u32 =T, [T], T",
    ],
    "warp": [
        "shfl.sync.<up,down,bfly,idx>.b32 =T|=pred, T, count, segment, -1",
        "setp.lt.u32 %held, u32, u32; vote.sync.<all,any,uni>.pred =T, <,!>%held, -1",
        "setp.lt.u32 %held, u32, u32; vote.sync.ballot.b32 =T, <,!>%held, -1",
        "and.b32 %word, b32, b32; match.any.sync.b32 =b32, %word, -1",
        "and.b32 %word, b32, b32; match.all.sync.b32 =b32|=pred, %word, -1",
        "and.b64 %long, b64, b64; match.any.sync.b64 =b32, %long, -1",
        "and.b64 %long, b64, b64; match.all.sync.b64 =b32|=pred, %long, -1",
        "setp.lt.u32 %held, u32, u32; bar.red.<popc.u32,and.pred,or.pred> =T, 0, <,!>%held",
        "mov.u32 =T, %<laneid,lanemask_eq,lanemask_lt,lanemask_le,lanemask_gt,lanemask_ge>",
    ],
    "half of sm_80": [
        f"fma.rn{RELU}.{BFLOAT} =T, T, T, T",
        f"fma.rn{RELU}.bf16 =T, factor, factor, addend",
        f"fma.rn{RELU}.bf16x2 =T, factors, factors, addends",
        f"fma.rn{FTZ}.relu.{HALF} =T, T, T, T",
        f"<abs,neg>.{BFLOAT} =T, T",
    ],
    "extreme": [
        f"<min,max>{FTZ}.NaN.f32 =T, T, T",
        f"<min,max>{FTZ}{NAN}.{HALF} =T, T, T",
        f"<min,max>{NAN}.{BFLOAT} =T, T, T",
    ],
    "xorsign": [
        f"<min,max>{FTZ}{NAN}.xorsign.abs.<f32,f16,f16x2> =T, T, T",
        f"<min,max>{NAN}.xorsign.abs.{BFLOAT} =T, T, T",
    ],
    "convert of sm_80": [
        "cvt<,.rn,.rz,.rm,.rp>.f32.bf16 =T, S",
        f"cvt.{ROUND}{FTZ}.bf16.f32 =T, <S,tie>",
        "cvt.rn.f16.f32 =T, tie",
        "cvt.<rn,rz>.<relu,satfinite,relu.satfinite>.<f16,bf16>.f32 =T, <S,tie>",
        f"cvt.<rn,rz>{RELU}{FINITE}.<f16x2,bf16x2>.f32 =T, <S~ S,tie~ tie>",
        f"cvt.rna{FINITE}.tf32.f32 =b32, <f32,tie>",
    ],
    "cache": [
        f"createpolicy.fractional.{PRIORITY}<,.L2::evict_first,.L2::evict_unchanged>.b64 %long"
        f"<,~ 0.25>; {HINTED_LOAD}",
        f"createpolicy.range<,.global>.{PRIORITY}<,.L2::evict_first>.b64 %long, [%out], 128, 256; "
        f"{HINTED_LOAD}",
        f"createpolicy.cvt.L2.b64 %long, 0x14F0000000000000; {HINTED_LOAD}",
        f"{POLICY}; ld<,.relaxed.gpu.global>.L2::cache_hint.<b16,f64> =T, [T], %long",
        f"{POLICY}; ld.global.nc.L2::cache_hint.L2::128B.b32 =T, [%in], %long; mov.b32 =T, T",
        f"{POLICY}; st<,.global>.L2::cache_hint.<b16,f64> [T], T, %long",
        f"{POLICY}; atom<,.global>.<add.L2::cache_hint.u32,exch.L2::cache_hint.b64> "
        "=T, [T], T, %long",
        f"{POLICY}; red<,.global>.add.L2::cache_hint.<u32,f32> [T], T, %long",
        "ld.global.L2::256B.b32 =T, [T]",
        "prefetch<,.global>.L2::evict_<last,normal> [%out]; ld.b32 =T, [T]",
        "and.b64 %long, %out, -128; applypriority<,.global>.L2::evict_normal [%long], 128; "
        "ld.b32 =T, [T]",
    ],
    "warp of sm_80": [
        f"{REDUX} =T, T, -1",
        "setp.lt.u32 %held, u32, u32; vote.sync.ballot.b32 %mask, %held, -1; not.b32 %word, %mask; "
        f"selp.b32 %mask, %mask, %word, %held; {REDUX} =T, T, %mask",
        "mov.u32 =T, %reserved_smem_offset_<begin,end,cap,0>",
    ],
}

# The families that sm_75 lacks, each with the first target that has it.
TARGETS = {
    "half of sm_80": "sm_80",
    "extreme": "sm_80",
    "xorsign": "sm_86",
    "convert of sm_80": "sm_80",
    "cache": "sm_80",
    "warp of sm_80": "sm_80",
}
