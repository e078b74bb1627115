//! The words that the language and its compilers reserve.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// The hash of an identifier.
pub type Name = u64;

pub fn name_of(word: &[u8]) -> Name {
    xxhash_rust::xxh3::xxh3_64(word)
}

const TYPES: &str = "auto bool char char8_t char16_t char32_t double float int long short signed unsigned void wchar_t \
    _Bool __int128 _Complex __complex__ __float128 __signed__";
/// Words that can go without changing the shape of a declaration.
const QUALIFIERS: &str = "const consteval constexpr constinit explicit export extern final friend inline mutable noexcept \
    override private protected public register restrict static thread_local typename virtual volatile __extension__ \
    __inline __inline__ __restrict __restrict__ _Noreturn __thread";
/// Words whose brackets describe a declaration and are no part of it.
const ATTRIBUTES: &str = "__attribute__ __attribute __declspec alignas _Alignas asm __asm __asm__ throw _Pragma";
const OTHERS: &str = "alignof and break case catch class co_await co_return co_yield concept const_cast continue decltype \
    default defined delete do dynamic_cast else enum false for goto if import module namespace new not nullptr operator \
    or reinterpret_cast requires return sizeof static_assert static_cast struct switch template this true try typedef \
    typeid typeof union using while xor __alignof__ __decltype __null __typeof __typeof__ _Atomic _Static_assert \
    __VA_ARGS__ __VA_OPT__";

type Set = LazyLock<FxHashSet<&'static [u8]>>;

fn set(lists: &[&'static str]) -> FxHashSet<&'static [u8]> {
    lists.iter().flat_map(|list| list.split_whitespace()).map(str::as_bytes).collect()
}

pub fn is_keyword(word: &[u8]) -> bool {
    static ALL: Set = LazyLock::new(|| set(&[TYPES, QUALIFIERS, ATTRIBUTES, OTHERS]));
    word.len() > 1 && ALL.contains(word)
}

pub fn is_builtin_type(word: &[u8]) -> bool {
    static SET: Set = LazyLock::new(|| set(&[TYPES]));
    SET.contains(word)
}

pub fn is_qualifier(word: &[u8]) -> bool {
    static SET: Set = LazyLock::new(|| set(&[QUALIFIERS]));
    SET.contains(word)
}

pub fn is_attribute(word: &[u8]) -> bool {
    static SET: Set = LazyLock::new(|| set(&[ATTRIBUTES]));
    SET.contains(word)
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// The identifiers and keywords in any text, with their offsets.
pub fn words_in(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut offset = 0;
    let pieces = text.split(|byte| !is_word_byte(*byte)).map(move |piece| {
        offset += piece.len() + 1;
        (offset - piece.len() - 1, piece)
    });
    pieces.filter(|(_, piece)| piece.first().is_some_and(|first| !first.is_ascii_digit()))
}

/// Whether it is written in capitals, as macros are.
pub fn is_macro_like(word: &[u8]) -> bool {
    word.len() > 3 && !word.iter().any(u8::is_ascii_lowercase)
}
