//! The C library's transcendental functions, which give the same last digits as GNU's tools do.
//!
//! glibc keeps them in a library of their own, and loading that is a twentieth of a short run. So
//! it is loaded when one is first wanted.

pub struct Math {
    pub power: extern "C" fn(f64, f64) -> f64,
    pub arc_tangent: extern "C" fn(f64, f64) -> f64,
    pub sine: extern "C" fn(f64) -> f64,
    pub cosine: extern "C" fn(f64) -> f64,
    pub exponential: extern "C" fn(f64) -> f64,
    pub logarithm: extern "C" fn(f64) -> f64,
}

#[allow(unsafe_code, reason = "these are foreign functions")]
impl Math {
    /// `None` if the library cannot be loaded now, as when no descriptor is free.
    #[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
    pub fn load() -> Option<&'static Self> {
        use std::ffi::{CStr, c_void};
        use std::mem::transmute;

        type Unary = extern "C" fn(f64) -> f64;
        type Binary = extern "C" fn(f64, f64) -> f64;
        static LOADED: std::sync::OnceLock<Math> = std::sync::OnceLock::new();
        if let Some(math) = LOADED.get() {
            return Some(math);
        }
        let found = |pointer: *mut c_void| (!pointer.is_null()).then_some(pointer);
        // SAFETY: the names are C strings, and the library is never closed. C gives each function
        // this type, and defines it for every argument.
        let math = unsafe {
            let library = found(libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW))?;
            let function = |name: &CStr| found(libc::dlsym(library, name.as_ptr()));
            let unary = |name| function(name).map(|it| transmute::<*mut c_void, Unary>(it));
            let binary = |name| function(name).map(|it| transmute::<*mut c_void, Binary>(it));
            Self {
                power: binary(c"pow")?,
                arc_tangent: binary(c"atan2")?,
                sine: unary(c"sin")?,
                cosine: unary(c"cos")?,
                exponential: unary(c"exp")?,
                logarithm: unary(c"log")?,
            }
        };
        Some(LOADED.get_or_init(|| math))
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static"))))]
    pub fn load() -> Option<&'static Self> {
        // SAFETY: C gives each function this type, and defines it for every argument.
        unsafe extern "C" {
            safe fn pow(base: f64, exponent: f64) -> f64;
            safe fn atan2(y: f64, x: f64) -> f64;
            safe fn sin(angle: f64) -> f64;
            safe fn cos(angle: f64) -> f64;
            safe fn exp(exponent: f64) -> f64;
            safe fn log(number: f64) -> f64;
        }
        Some(&Self {
            power: pow,
            arc_tangent: atan2,
            sine: sin,
            cosine: cos,
            exponential: exp,
            logarithm: log,
        })
    }
}
