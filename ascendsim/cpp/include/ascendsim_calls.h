// How C++ reaches the simulator: a call's name and arguments are left in asc_state, and guest.py reads them there.
#ifndef ASCENDSIM_CALLS_H
#define ASCENDSIM_CALLS_H
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

using half = _Float16;
using bfloat16_t = __bf16;

#define ASC_INLINE __attribute__((always_inline)) inline  // nothing else is optimised, and these run in every call

namespace ascsim {
constexpr int MAX_DEPTH = 256;
enum Kind { COUNT, SIGNED, UNSIGNED, REAL, TEXT, TYPE, OBJECT, ENUM, TENSOR, MADE, NAME };
struct Slot { int64_t kind, value; };  // above its lowest byte, `kind` holds a type's code or a number
struct State {
  int64_t count, moved, path, loops;  // `moved`: scalar code has run since the last call; `path` is a hash of `sites`
  int64_t scalar_ops, loop_passes;    // since the last call
  int64_t depth, result, part_count;
  Slot slots[MAX_DEPTH], parts[MAX_DEPTH];      // the call's name and arguments, and the parts of those that are MADE
  int64_t sites[MAX_DEPTH], passes[MAX_DEPTH];  // of each function and each loop that is under way
  void* arguments[MAX_DEPTH];  // the place for the result of the function that Python calls, then its arguments
  alignas(16) char room[1 << 16];
};
extern "C" State asc_state;
extern "C" void __wasm_call_ctors();
// A device address has a handle in its top 24 bits. This keeps even a huge offset out of them.
extern "C" int64_t asc_offset(int64_t address, int64_t index, int64_t size);

template <class T> constexpr int code = -1;
template <class T> struct Type {};
struct Object { int64_t handle = 0; };  // a Python object

extern "C" void slot(int64_t kind, int64_t value) asm("asc_slot");  // the NAME begins a call
extern "C" int64_t finish_call() asm("asc_finish_call");
inline const char* enum_name(...) { return "int"; }
template <class T> ASC_INLINE void put(const T& value) {
  if constexpr (__is_floating_point(T)) slot(REAL, __builtin_bit_cast(int64_t, (double)value));
  else if constexpr (__is_class(T)) value.send();
  else if constexpr (__is_enum(T)) slot(ENUM | (int64_t)value << 8, (int64_t)enum_name(value));
  else slot(__is_same(T, int64_t) ? COUNT : __is_signed(T) ? SIGNED : UNSIGNED, (int64_t)value);
}
ASC_INLINE void put(const char* text) { slot(TEXT, (int64_t)text); }
ASC_INLINE void put(Object object) { slot(OBJECT, object.handle); }
template <class T> ASC_INLINE void put(Type<T>) { slot(TYPE, code<T>); }
template <class T> ASC_INLINE void put_tensor(int64_t address) {
  static_assert(code<std::remove_const_t<T>> >= 0, "a tensor of this type is not simulated");
  slot(TENSOR | code<std::remove_const_t<T>> << 8, address);
}
// Replaces the last slots with what the Python function `name` makes of them.
inline void make(const char* name, int64_t count) {
  int64_t first = asc_state.part_count;
  asc_state.count -= count, asc_state.part_count += count;
  for (int i = 0; i < count; i++) asc_state.parts[first + i] = asc_state.slots[asc_state.count + i];
  slot(MADE | count << 8 | first << 16, (int64_t)name);
}
template <class... A> void put_made(const char* name, const A&... parts) { (put(parts), ...), make(name, sizeof...(A)); }

template <class T> struct List {
  const T* items;
  int64_t length;
  void send() const { for (int i = 0; i < length; i++) put(items[i]); make("list", length); }
};
struct Words {  // a mask as bits. A 32-bit type needs only the first word.
  uint64_t low, high;
  template <class A, class = decltype(std::declval<A>()[0] & 1)>
  Words(const A& words) : low(words[0]), high(std::extent_v<A> == 1 ? 0 : *(words + 1)) {}
  void send() const { put_made("list", low, high); }
};
template <class T> struct Typed { T value; void send() const { put_made("number", value, Type<T>()); } };
template <class T> struct Blank { void send() const { put_made("LocalTensor", Type<T>()); } };
template <class S> using IfNumber = std::enable_if_t<!__is_class(S) && !__is_pointer(S), int>;
// Integers convert as C++ says. The simulator converts the rest, so that it can report 1e-8f turning into a half 0.
template <class T, class S> auto scalar(S value) {
  if constexpr (__is_floating_point(S)) return value;
  else if constexpr (__is_integral(T)) return +(T)value + 0ll;  // as long long, which is not taken for a count
  else return value + 0ll;
}

// `name` is a path from the package, such as "adv.broadcast"; or ".method"; or "@name" for one of services.py.
template <class R = void, class... A> R call(const char* name, const A&... arguments) {
  slot(NAME, (int64_t)name);
  (put(arguments), ...);
  if constexpr (__is_floating_point(R)) return (R)__builtin_bit_cast(double, finish_call());
  else if constexpr (__is_class(R)) return R{finish_call()};
  else return (R)finish_call();
}

template <class R, class... A, size_t... I> void enter(R (*function)(A...), std::index_sequence<I...>) {
  auto run = [&]() -> R { return function((A)*(std::remove_reference_t<A>*)asc_state.arguments[I + 1]...); };
  if constexpr (__is_void(R)) run();
  else new (asc_state.arguments[0]) std::decay_t<R>(run());
}
template <class R, class... A> void enter(R (*function)(A...)) {
  __wasm_call_ctors();
  enter(function, std::index_sequence_for<A...>());
}

// program.py turns kernel<<<cores, ...>>>(x, y) into kernel * Launch(cores, ...).named("kernel")(x, y).
template <class T> void push(T value) {
  if constexpr (__is_pointer(T)) call("@push_pointer", value);
  else call("@push", &value, sizeof value);
}
template <class F> struct Pending { F launch; };
struct Launch {
  const char* name = "";
  int64_t cores;
  template <class... A> Launch(int64_t cores, A...) : cores(cores) {}
  Launch named(const char* kernel) { return name = kernel, *this; }
  template <class... A> void without_template_arguments(A...) { call("@unnamed_instance"); }
  template <class... A> auto operator()(A... given) const {
    auto launch = [=, *this]<class... P>(void (*kernel)(P...)) {
      (push((P)given), ...);
      void (*start)(void*) = [](void* f) { enter((void (*)(P...))f, std::index_sequence_for<P...>()); };
      call("@launch", name, cores, start, kernel);
    };
    return Pending<decltype(launch)>{launch};
  }
};
template <class... P, class F> void operator*(void (*kernel)(P...), Pending<F> pending) { pending.launch(kernel); }
}  // namespace ascsim
#endif
