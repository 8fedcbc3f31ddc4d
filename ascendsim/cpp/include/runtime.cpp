// Linked into every program: the functions that instrument.py calls. They ask Python only when something is wrong.
#include "ascendsim_calls.h"
using namespace ascsim;

enum Operation { ADD, SUB, MUL, SADD, SSUB, SMUL, UDIV, UREM, SDIV, SREM, SHL, LSHR, ASHR, DEC };
static int64_t outer_loops[MAX_DEPTH], outer_paths[MAX_DEPTH];  // as they were when each function was called

template <class S, class U> static bool is_fault(int operation, S a, S b) {
  constexpr S lowest = (U)1 << (8 * sizeof(S) - 1);
  volatile S product = (U)a * (U)b;  // or the compiler would test it with a 128-bit product, which wasm lacks
  S sum;
  switch (operation) {
    case ADD: return (U)a + (U)b < (U)a;
    case SUB: case DEC: return (U)a < (U)b;
    case MUL: return a && (U)product / (U)a != (U)b;
    case SADD: return __builtin_add_overflow(a, b, &sum);
    case SSUB: return __builtin_sub_overflow(a, b, &sum);
    case SMUL: return a == -1 ? b == lowest : a && product / a != b;
    case UDIV: case UREM: return b == 0;
    case SDIV: case SREM: return b == 0 || (a == lowest && b == -1);
    default: return (U)b >= 8 * sizeof(S);
  }
}

template <class T> static void check_float(int operation, T a, T b, T result) {
  bool overflows = __builtin_isinf(result) && __builtin_isfinite(a) && __builtin_isfinite(b);
  bool underflows = result == 0 && operation >= 2 && a != 0 && b != 0 && __builtin_isfinite(b);
  if (overflows || underflows || (result != result && a == a && b == b)) call("@float", operation, 8 * sizeof(T), a, b, result);
}

// The bits of the nearest 16-bit float, ties to even.
static uint32_t narrow(double value, int fraction_bits, int bias) {
  int64_t bits = __builtin_bit_cast(int64_t, value), sign = bits >> 48 & 0x8000, infinity = (2 * bias + 1) << fraction_bits;
  int64_t payload = bits >> (52 - fraction_bits) & ((1 << fraction_bits) - 1);  // a NaN keeps its leading bits
  if (!__builtin_isfinite(value)) return sign | infinity | payload | (value != value) << (fraction_bits - 1);
  int64_t exponent = (bits >> 52 & 0x7ff) - 1023;
  exponent = exponent < 1 - bias ? 1 - bias : exponent > bias ? bias + 1 : exponent;
  double last_place = __builtin_bit_cast(double, (exponent - fraction_bits + 1023) << 52);
  double result = ((exponent + bias - 1) << fraction_bits) + __builtin_elementwise_rint(__builtin_fabs(value) / last_place);
  if (result >= infinity || (result == 0 && value != 0)) call("@narrowed", value, fraction_bits + 1);
  return sign | (result >= infinity ? infinity : (int64_t)result);
}

extern "C" {
State ascsim::asc_state;
int64_t asc_element;  // on its way to or from device memory

void asc_host();  // the one import
void ascsim::slot(int64_t kind, int64_t value) {
  if (kind == NAME) asc_state.count = asc_state.part_count = 0;
  asc_state.slots[asc_state.count++] = {kind, value};
}
int64_t ascsim::finish_call() {
  static int64_t loops_before;
  asc_state.moved |= asc_state.scalar_ops || asc_state.loops != loops_before;
  asc_host();
  asc_state.moved = asc_state.scalar_ops = asc_state.loop_passes = 0, loops_before = asc_state.loops;
  return asc_state.result;
}

void asc_enter() {
  if (asc_state.depth == MAX_DEPTH - 1 || asc_state.loops > MAX_DEPTH - 64) call("@too_deep");
  outer_loops[asc_state.depth] = asc_state.loops, outer_paths[asc_state.depth++] = asc_state.path;
}
void asc_leave() { asc_state.loops = outer_loops[--asc_state.depth], asc_state.path = outer_paths[asc_state.depth]; }
void asc_at(int site, int loops) {
  static uint32_t lines;
  asc_state.sites[asc_state.depth - 1] = site;
  asc_state.path = outer_paths[asc_state.depth - 1] * 0x9e3779b97f4a7c15 + site + 1;
  asc_state.loops = outer_loops[asc_state.depth - 1] + loops;
  asc_state.passes[asc_state.loops] = 0;  // for the next loop within
  if (++lines % (1 << 18) == 0) call("@tick");
}
void asc_loop_test(int loops) { asc_state.passes[outer_loops[asc_state.depth - 1] + loops - 1]++, asc_state.moved = 1; }
void asc_loop_pass() { asc_state.loop_passes++, asc_state.moved = 1; }
void asc_count() { asc_state.scalar_ops++; }

void asc_i32(int op, int32_t a, int32_t b) { if (is_fault<int32_t, uint32_t>(op, a, b)) call("@integer", op, 32, a, b); }
void asc_i64(int op, int64_t a, int64_t b) { if (is_fault<int64_t, uint64_t>(op, a, b)) call("@integer", op, 64, a + 0ll, b + 0ll); }
void asc_float(int op, float a, float b, float result) { check_float(op, a, b, result); }
void asc_double(int op, double a, double b, double result) { check_float(op, a, b, result); }
void asc_double_to_int(double value, int bits, int is_signed) {
  double limit = (double)(1ull << (bits - 1)) * (2 - is_signed), whole = __builtin_elementwise_trunc(value);
  if (!(whole < limit && whole >= -limit * is_signed)) call("@to_int", value, bits, is_signed);
}
void asc_float_to_int(float value, int bits, int is_signed) { asc_double_to_int(value, bits, is_signed); }
void asc_narrow_int(int64_t value, int bits) {  // LLVM has no signs, so either reading of the bits will do
  if (value >> bits && value >> (bits - 1) != -1) call("@narrowed_int", (uint64_t)value & ((1ull << bits) - 1), bits);
}
void asc_index(void* base, void* element) { if (!base && element) call("@null"); }
void __ubsan_handle_type_mismatch_minimal() { call("@null"); }
void __ubsan_handle_out_of_bounds_minimal() { call("@outside_array"); }

void asc_half_arithmetic() { call("@half_arithmetic"); }
uint32_t asc_narrow_half(double value) { return narrow(value, 10, 15); }
uint32_t asc_narrow_bfloat(double value) { return narrow(value, 7, 127); }
float asc_widen_bfloat(uint32_t bits) { return __builtin_bit_cast(float, bits << 16); }
float asc_widen_half(uint32_t bits) {
  uint32_t shifted = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return __builtin_bit_cast(float, shifted | 0x7f800000);
  return __builtin_bit_cast(float, shifted) * 0x1p112f;
}

int64_t asc_offset(int64_t address, int64_t index, int64_t size) {
  constexpr int64_t limit = 1ll << 35;
  return address + (index > limit ? limit : index < -limit ? -limit : index) * size;
}
void* asc_load(void* from, int type) { return call("@load", &asc_element, from, type), &asc_element; }
void asc_store(void* to, int type) { call("@store", &asc_element, to, type); }
void asc_move(void* to, void* from, int64_t bytes, bool) { call("@move", to, from, bytes); }
void asc_fill(char* to, char byte, int64_t bytes, bool) { while (bytes-- > 0) asc_move(to++, &byte, 1, false); }

int printf(const char* format, void* values) { return call("@c_printf", format, values), 0; }  // the one of <cstdio>
size_t strlen(const char* text) { size_t length = 0; while (((volatile char*)text)[length]) length++; return length; }
int strcmp(const char* a, const char* b) { for (; *a && *a == *b; a++, b++) {} return (uint8_t)*a - (uint8_t)*b; }
float sqrtf(float value) { return __builtin_elementwise_sqrt(value); }
int __cxa_atexit(void (*)(void*), void*, void*) { return 0; }
}
