//! Lets Clang read code that was preprocessed for GCC.
//!
//! A standard library chooses its built-ins while it is preprocessed, and a few of GCC's are unknown to Clang. Each of
//! those here breaks a trait on which much of the library rests, so that Clang would instantiate little.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

/// Stand-ins for GCC's built-ins. The floating types must differ from each other, as the library overloads on them.
pub const PRELUDE: &str = "#ifdef __cplusplus
#define __remove_reference(T) __remove_reference_t(T)
template <class T, T... I> struct __modshrink_pack { template <template <T...> class X> using in = X<I...>; };
template <int> struct __modshrink_float {
  constexpr __modshrink_float(long double = 0) {}
  constexpr operator long double() const { return 0; }
};
typedef __modshrink_float<0> _Float32;
typedef __modshrink_float<1> _Float32x;
typedef __modshrink_float<2> _Float64;
typedef __modshrink_float<3> _Float64x;
typedef __modshrink_float<4> _Float128;
template <class T> T &&__modshrink_value() noexcept;
template <class, class F, class... A> struct __modshrink_call {
  static constexpr bool is_valid = __is_member_pointer(__remove_reference_t(F)), is_nothrow = false;
};
template <class F, class... A>
struct __modshrink_call<decltype(void(__modshrink_value<F>()(__modshrink_value<A>()...))), F, A...> {
  static constexpr bool is_valid = true, is_nothrow = noexcept(__modshrink_value<F>()(__modshrink_value<A>()...));
};
#define __is_invocable(...) __modshrink_call<void, __VA_ARGS__>::is_valid
#define __is_nothrow_invocable(...) __modshrink_call<void, __VA_ARGS__>::is_nothrow
#endif
";

/// Rewrites what no macro can stand in for: `__integer_pack`, and the type of a `bf16` literal. Every line keeps its
/// number.
pub fn for_clang(text: &[u8]) -> Vec<u8> {
    static PACK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w+)<(?:(\w+), *)?__integer_pack *\((.*)\) *\.\.\. *>").expect("the pattern is valid")
    });
    static BRAIN_FLOAT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:__)?decltype *\(0\.0bf16\)").expect("the pattern is valid"));
    let sequence = |found: &Captures| match found.get(2) {
        Some(item) => [b"__make_integer_seq<", &found[1], b", ", item.as_bytes(), b", ", &found[3], b">"].concat(),
        None => {
            let start = b"typename __make_integer_seq<__modshrink_pack, __SIZE_TYPE__, ";
            [start, &found[3], b">::template in<", &found[1], b">"].concat()
        }
    };
    let text = PACK.replace_all(text, sequence);
    BRAIN_FLOAT.replace_all(&text, |found: &Captures| format!("{:1$}", "__bf16", found[0].len())).into_owned()
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    const FOR_GCC: &str = "
template <class T, T...> struct Sequence {};
template <int N> using Make = Sequence<int, __integer_pack(N)...>;
static_assert(__is_same(Make<2>, Sequence<int, 0, 1>));
static_assert(__is_same(__remove_reference(int &), int));
static_assert(__is_invocable(int (*)(int), char) && !__is_invocable(int (*)(int), void *));
static_assert(__is_nothrow_invocable(void (*)() noexcept) && !__is_nothrow_invocable(void (*)()));
typedef __decltype(0.0bf16) Brain;
void f(float) {} void f(_Float32) {} void f(_Float64) {} void f(Brain) {} void f(int) {}
";

    #[test]
    fn clang_accepts_what_gccs_library_uses() {
        let mut clang = Command::new("clang++-19");
        let mut child =
            clang.args(["-std=c++20", "-fsyntax-only", "-xc++", "-"]).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&[PRELUDE.as_bytes(), &for_clang(FOR_GCC.as_bytes())].concat()).unwrap();
        assert!(child.wait().unwrap().success());
    }
}
