//! The table of instructions.
//!
//! A new instruction starts with a line here. docs/architecture.md lists the further steps.

use super::keywords::keywords;

keywords! {
    /// What an instruction does: the first word of `ld.global.f32`.
    ///
    /// The meanings call the operands after the destination `a`, `b` and `c`.
    Opcode {
        // Memory and moves.
        Ld = "ld": "loads from the address `a`",
        Ldu = "ldu": "loads read-only data from an address that the whole warp shares",
        St = "st": "stores the second operand at the address in the first",
        Mov = "mov": "copies `a`, takes a symbol's address, or packs or unpacks a vector",
        Cvt = "cvt": "converts `a` from the second type to the first",
        Cvta = "cvta": "converts an address in a state space to a generic one, or back with `.to`",
        Isspacep = "isspacep": "whether the generic address `a` is in a state space",
        Mapa = "mapa": "the shared address `a` as it is in block `b` of the cluster",
        Getctarank = "getctarank": "the rank in the cluster of the block that owns the address `a`",
        Cp = "cp": "starts or awaits an asynchronous copy",
        Prefetch = "prefetch": "brings an address into a cache",
        Prefetchu = "prefetchu": "brings an address into the uniform cache",
        Atom = "atom": "updates the address `a` atomically with `b`, and gives the old value",
        Red = "red": "updates an address atomically, and gives no result",
        Multimem = "multimem": "accesses an address that stands for memory on several devices",
        Tensormap = "tensormap": "edits the descriptor of a tensor copy",
        Tex = "tex": "samples a texture at some coordinates",
        Tld4 = "tld4": "gathers one channel of the four texels around some coordinates",
        Txq = "txq": "gives a property of a texture",
        Suld = "suld": "loads from a surface at some coordinates",
        Sust = "sust": "stores the second operand in a surface, at the coordinates in the first",
        Sured = "sured": "updates a surface atomically",
        Suq = "suq": "gives a property of a surface",
        Wmma = "wmma": "loads, multiplies or stores a matrix that a warp holds together",
        Ldmatrix = "ldmatrix": "loads matrices for `mma`, from a row address in each lane",
        Stmatrix = "stmatrix": "stores such matrices",
        Movmatrix = "movmatrix": "transposes such a matrix",
        Mma = "mma": "multiplies matrices that a warp holds in its registers",

        // Arithmetic.
        Add = "add": "`a + b`",
        Sub = "sub": "`a - b`",
        Mul = "mul": "`a * b`",
        Mad = "mad": "`a * b + c`",
        Fma = "fma": "`a * b + c`, rounded once",
        Div = "div": "`a / b`",
        Rem = "rem": "`a % b`",
        Abs = "abs": "the absolute value of `a`",
        Neg = "neg": "`-a`",
        Min = "min": "the lesser of `a` and `b`",
        Max = "max": "the greater of `a` and `b`",
        Addc = "addc": "`a + b` plus the carry flag",
        Subc = "subc": "`a - b` minus the borrow",
        Madc = "madc": "`a * b + c` plus the carry flag",
        Mul24 = "mul24": "`a * b` of 24-bit integers",
        Mad24 = "mad24": "`a * b + c`, where `a` and `b` are 24-bit integers",
        Sad = "sad": "`|a - b| + c`",
        Dp4a = "dp4a": "the dot product of the bytes of `a` and `b`, plus `c`",
        Dp2a = "dp2a": "the dot product of the halves of `a` and two bytes of `b`, plus `c`",
        Vabsdiff2 = "vabsdiff2": "`|a - b|` for each 16-bit half",
        Vabsdiff4 = "vabsdiff4": "`|a - b|` for each byte",
        Copysign = "copysign": "`b` with the sign of `a`",
        Rcp = "rcp": "`1 / a`",
        Sqrt = "sqrt": "the square root of `a`",
        Rsqrt = "rsqrt": "1 over the square root of `a`",
        Sin = "sin": "the sine of `a`",
        Cos = "cos": "the cosine of `a`",
        Lg2 = "lg2": "the logarithm of `a` to base 2",
        Ex2 = "ex2": "2 to the power of `a`",
        Tanh = "tanh": "the hyperbolic tangent of `a`",

        // Comparisons.
        Setp = "setp": "compares `a` with `b`, and gives a predicate",
        Set = "set": "compares `a` with `b`, and gives a number",
        Selp = "selp": "`a` if the predicate `c` holds, or else `b`",
        Slct = "slct": "`a` if `c >= 0`, or else `b`",
        Testp = "testp": "whether `a` is in a class of floating-point values",

        // Bits.
        And = "and": "`a & b`",
        Or = "or": "`a | b`",
        Xor = "xor": "`a ^ b`",
        Not = "not": "inverts each bit of `a`",
        Cnot = "cnot": "1 if `a` is 0, or else 0",
        Lop3 = "lop3": "any bitwise function of `a`, `b` and `c`, given by a truth table",
        Shl = "shl": "`a << b`",
        Shr = "shr": "`a >> b`",
        Shf = "shf": "shifts the 64 bits of `b` and `a` by `c`, and keeps 32 (a funnel shift)",
        Popc = "popc": "counts the set bits of `a`",
        Clz = "clz": "counts the leading zeros of `a`",
        Brev = "brev": "reverses the bits of `a`",
        Bfind = "bfind": "finds the highest bit of `a` that is not a sign bit",
        Fns = "fns": "finds set bit number `c` of `a`, counting from bit `b`",
        Bfe = "bfe": "extracts `c` bits of `a`, from bit `b`",
        Bfi = "bfi": "inserts the low bits of `a` into `b`, at bit `c`",
        Bmsk = "bmsk": "a mask of `b` bits, from bit `a`",
        Szext = "szext": "extends the low `b` bits of `a` with their sign or with zeros",
        Prmt = "prmt": "picks four of the bytes of `a` and `b`, as `c` says",

        // Control flow.
        Bra = "bra": "branches to a label",
        Brx = "brx": "branches to the entry of a `.branchtargets` list that an index picks",
        Call = "call": "calls a function by name or through a register",
        Ret = "ret": "returns from a function, or ends a kernel's thread",
        Exit = "exit": "ends the thread",
        Trap = "trap": "ends the launch with an error",
        Brkpt = "brkpt": "stops at a breakpoint",
        Nanosleep = "nanosleep": "suspends the thread for a time",

        // Synchronisation, and operations of a whole warp.
        Bar = "bar": "a barrier that all threads of a warp reach at the same instruction",
        Barrier = "barrier": "a barrier of a block or of a cluster",
        Mbarrier = "mbarrier": "operates on a barrier object in shared memory",
        Membar = "membar": "a memory fence, in the older spelling",
        Fence = "fence": "a memory fence",
        Shfl = "shfl": "reads `a` from another lane",
        Vote = "vote": "combines the predicate `a` of several lanes",
        Match = "match": "finds the lanes that hold the same `a`",
        Redux = "redux": "reduces `a` across lanes",
        Elect = "elect": "picks one of a set of lanes",
        Activemask = "activemask": "the lanes that execute this instruction together",

        .. Other
    }
}
