/* Prints values of a running program, in C and in C++. It includes no header, as the code after it may not bear one.
   A value is a number, `e` and the number of an enumerator, an initialiser in braces or quotes, the numbers of an array
   in [], bytes in <>, or ? if it has no such form. */
#ifndef MODSHRINK_RECORDER
#define MODSHRINK_RECORDER
extern int modshrink_print(int, const char *, ...) __asm__("dprintf");
static __thread char modshrink_line[1 << 14];
static __thread unsigned long modshrink_used, modshrink_total;
#define modshrink_has_room() (modshrink_used + 64 < sizeof modshrink_line)
#define modshrink_add(...) \
  (void)(modshrink_has_room() && (modshrink_used += __builtin_snprintf(modshrink_line + modshrink_used, 64, __VA_ARGS__)))

/* `kind` is what __builtin_classify_type says. */
enum { modshrink_bool = 4, modshrink_pointer = 5, modshrink_real = 8, modshrink_record = 12 };

static void modshrink_scalar(const volatile void *place, unsigned long size, int kind, int is_signed) {
  union { unsigned long long bits; float single; double real; } value = {0};
  __builtin_memcpy(&value, (const void *)place, size > 8 ? 8 : size);
  double real = size == 4 ? value.single : value.real;
  if (size > 8 || (kind == modshrink_pointer && value.bits) || (kind == modshrink_real && real - real != 0))
    modshrink_add("?");
  else if (kind == modshrink_real)
    modshrink_add("%.17g", real);
  else if (is_signed)
    modshrink_add("%lld", (long long)(value.bits << (64 - 8 * size)) >> (64 - 8 * size));
  else
    modshrink_add(value.bits >> 63 ? "%lluu" : "%llu", value.bits);
}

static void modshrink_items(const volatile void *start, unsigned long count, unsigned long size, int kind, int is_signed) {
  int are_bytes = kind > modshrink_real;
  unsigned long step = are_bytes ? 1 : size, at;
  if (!start) return modshrink_add("0");
  modshrink_add(are_bytes ? "<" : "[");
  for (at = 0; at < count * size && modshrink_has_room(); at += step) {
    modshrink_add(at ? ", " : "%s", "");
    modshrink_scalar((const volatile char *)start + at, step, are_bytes ? 1 : kind, is_signed && !are_bytes);
  }
  modshrink_add(are_bytes ? ">" : "]");
}

/* Prints its number and its count, the first few times that it runs. It is always false. */
#define modshrink_visit(number, most) \
  __extension__({ static int count; if (count < most) modshrink_add("%d\037%d", number, ++count), modshrink_end(-1); 0; })

/* Prints the line, unless it is too long, or the budget is spent, or it is a repetition. */
static void modshrink_end(unsigned long budget) {
  static __thread unsigned long seen[1 << 12];
  unsigned long hash = 1, at;
  for (at = 0; at < modshrink_used; at++) hash = hash * 1000003 + modshrink_line[at];
  if (modshrink_has_room() && modshrink_total < budget && seen[hash % 4093] != hash) {
    seen[hash % 4093] = hash;
    modshrink_total += modshrink_used + 64;
    modshrink_print(2, "\nmodshrink has seen:%.*s\n", (int)modshrink_used, modshrink_line);
  }
  modshrink_used = 0;
}

#ifdef __cplusplus
extern "C++" {
struct modshrink_worst {};
struct modshrink_best : modshrink_worst {};
template <class T> static void modshrink_any(const T &);

template <class T> static auto modshrink_is_signed(modshrink_best) -> decltype(T(-1) < T(0)) { return T(-1) < T(0); }
template <class T> static bool modshrink_is_signed(modshrink_worst) { return false; }

template <class T> static void modshrink_array(const volatile T *start, unsigned long count) {
  if (!__is_trivially_copyable(T) || __is_enum(T)) return modshrink_add("?");
  bool is_record = __is_class(T) || __is_union(T);
  int kind = is_record ? (int)modshrink_record : __builtin_classify_type(*const_cast<T *>(start));
  modshrink_items(start, count, sizeof(T), kind, !is_record && modshrink_is_signed<T>(modshrink_best()));
}

template <class T> static auto modshrink_object(const T &text, modshrink_best, modshrink_best) -> decltype(void(typename T::traits_type::int_type(text[0]))) {
  modshrink_add("\"");
  for (unsigned char letter : text)
    modshrink_add(letter < ' ' || letter > '~' || letter == '"' || letter == '?' || letter == '\\' ? "\\%03o" : "%c", letter);
  modshrink_add("\"");
}

template <class T> static auto modshrink_object(const T &range, modshrink_best, modshrink_worst) -> decltype(void(range.begin() != range.end())) {
  const char *joint = "";
  modshrink_add("{");
  for (const auto &item : range) {
    modshrink_add("%s", joint);
    modshrink_any(item);
    joint = ", ";
  }
  modshrink_add("}");
}

template <class T> static auto modshrink_object(const T &pair, modshrink_best, modshrink_worst) -> decltype(void(pair.first), void(pair.second)) {
  modshrink_add("{");
  modshrink_any(pair.first);
  modshrink_add(", ");
  modshrink_any(pair.second);
  modshrink_add("}");
}

template <class T> static void modshrink_object(const T &value, modshrink_worst, modshrink_worst) {
  if (__is_class(T) || __is_union(T)) return modshrink_array(__builtin_addressof(value), 1);
  modshrink_add(__is_enum(T) ? "e" : "%s", "");
  modshrink_scalar(__builtin_addressof(value), sizeof value, __builtin_classify_type(value), modshrink_is_signed<T>(modshrink_best()));
}

template <class T> static void modshrink_any(const T &value) { modshrink_object(value, modshrink_best(), modshrink_best()); }
}
#else
#define modshrink_is_signed(value) _Generic((value), char: (char)-1 < 0, signed char: 1, short: 1, int: 1, long: 1, long long: 1, default: 0)
#define modshrink_array(start, count) \
  modshrink_items(start, count, sizeof *(start), __builtin_classify_type(*(start)), modshrink_is_signed(*(start)))
#define modshrink_any(value) \
  (__builtin_classify_type(value) > modshrink_real ? modshrink_array(&(value), 1) \
   : modshrink_scalar(&(value), sizeof(value), __builtin_classify_type(value), modshrink_is_signed(value)))
#endif
#endif
#line 1
