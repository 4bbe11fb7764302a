//! Compiles one piece of code several times, and picks the best copy at run time.

/// What the code at hand was compiled for.
///
/// A [`sweep`](super::sweep) on its own asks the processor and makes a call, which on a few numbers
/// costs more than its work. One that is handed the `Cpu` of [`compiled`] or [`unrolled`] does
/// neither. Every function that passes it on must be `#[inline(always)]`, or the vector
/// instructions become calls.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    #[cfg(target_arch = "x86_64")]
    pub(crate) avx2: Option<fearless_simd::Avx2>,
}

impl Cpu {
    /// Code that runs on any processor.
    pub(crate) const ANY: Self = Self {
        #[cfg(target_arch = "x86_64")]
        avx2: None,
    };
}

/// Evaluates a block with AVX2 where the processor has it, and with SSE2 where not. Four lanes gain
/// nothing from the other levels, which would double the code.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($cpu:expr, $simd:ident => $body:block) => {
        match $cpu.avx2 {
            Some($simd) => $body,
            None => $crate::kernel::dispatch!($simd => $body),
        }
    };
    ($simd:ident => $body:block) => {{
        let level = ::fearless_simd::Level::new();
        match (level.as_avx2(), level.as_sse2()) {
            (Some($simd), _) => ::fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
            (_, Some($simd)) => $crate::kernel::rarely(move || $body),
            _ => unreachable!("every x86-64 processor has SSE2"),
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! dispatch {
    ($cpu:expr, $simd:ident => $body:block) => {{
        let _ = $cpu;
        $crate::kernel::dispatch!($simd => $body)
    }};
    ($simd:ident => $body:block) => {
        ::fearless_simd::dispatch!(::fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use dispatch;

/// A closure that is compiled into its caller, and so with the caller's instructions. It must be
/// taken as `FnMut`: `FnOnce` would call it through a shim that is not inlined.
macro_rules! inlined {
    ($closure:expr) => {
        std::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}
pub(crate) use inlined;

/// Compiles `work`, and all that is inlined into it, for the best instructions at hand.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    dispatch!(_simd => { work() })
}

/// As [`vectorised`], telling `work` what it was compiled for. It is never inlined, so it also keeps
/// a rare case out of every copy of its caller.
#[inline(never)]
pub(crate) fn compiled<R>(mut work: impl FnMut(Cpu) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = fearless_simd::Level::new().as_avx2() {
        return fearless_simd::Simd::vectorize(
            simd,
            #[inline(always)]
            move || work(Cpu { avx2: Some(simd) }),
        );
    }
    work(Cpu::ANY)
}

/// As [`compiled`], with a further copy of `work` for each short length, which is given that length.
/// The compiler then knows it, and loops, tails and most bounds checks vanish.
#[inline(always)]
pub(crate) fn unrolled<R>(len: usize, mut work: impl FnMut(Cpu, Option<usize>) -> R) -> R {
    // The copies take long to compile, pay only when optimised, and cannot change a result.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    if let Some(simd) = fearless_simd::Level::new().as_avx2() {
        macro_rules! copies {
            ($($len:literal)+) => {
                match len {
                    $($len => return fearless_simd::Simd::vectorize(
                        simd,
                        #[inline(always)]
                        move || work(Cpu { avx2: Some(simd) }, Some($len)),
                    ),)+
                    _ => {}
                }
            };
        }
        copies!(2 3 4 5 6 7 8 9 10 11 12);
    }
    let _ = len;
    compiled(inlined!(move |cpu| work(cpu, None)))
}

/// Keeps a rare case, such as an old processor, out of the way of the usual path.
#[cold]
#[inline(never)]
pub(crate) fn rarely<R>(work: impl FnOnce() -> R) -> R {
    work()
}
