// The part of the C and C++ libraries that host code needs. Files, formats and mathematics are left to host.py.
#include <sys/stat.h>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include "ascendsim_calls.h"
using ascsim::call;

template class std::basic_string<char>;
template std::string std::operator+(const char*, const std::string&);
// wasm passes the values after `...` as one pointer. `NAMED` defines what a header has declared in another way.
#define NAMED(name, parameters) int own_##name parameters asm(#name); int own_##name parameters
NAMED(fprintf, (FILE* file, const char* format, void* values)) { return call<int>("@fprintf", file, format, values); }
NAMED(snprintf, (void* to, size_t room, const char* format, void* values)) { return call<int>("@snprintf", to, room, format, values); }
NAMED(sprintf, (void* to, const char* format, void* values)) { return own_snprintf(to, 1 << 30, format, values); }
NAMED(open, (const char* path, int flags, void*)) { return call<int>("@open", path, flags & 3 ? "wb" : "rb") ?: -1; }

static void* free_blocks[64];  // for each power of two, the first of a list
extern "C" {
FILE *const stdout = (FILE*)1, *const stderr = (FILE*)2;
void* malloc(size_t size) {
  static int64_t top, end;
  if (size >> 40) return nullptr;
  int64_t power = 64 - __builtin_clzll(size + 15 | 16), bytes = 1ll << power;
  if (void* block = free_blocks[power]) return free_blocks[power] = *(void**)block, block;
  if (top + bytes > end) {
    int64_t more = std::max<int64_t>(bytes, std::max<int64_t>(end / 2, 1 << 20)), start = call<int64_t>("@grow", more);
    if (!start) return nullptr;
    top = start, end = start + more;
  }
  *(int64_t*)top = power, top += bytes;
  return (void*)(top - bytes + 16);
}
void free(void* block) { if (block) *(void**)block = std::exchange(free_blocks[((int64_t*)block)[-2]], block); }
void* calloc(size_t count, size_t size) { return memset(malloc(count * size), 0, count * size); }
void* memchr(const void* text, int byte, size_t size) {
  for (auto at = (uint8_t*)text; size--; at++) if (*at == (uint8_t)byte) return at;
  return nullptr;
}
int memcmp(const void* a, const void* b, size_t size) {
  for (size_t i = 0; i < size; i++) if (int order = ((volatile uint8_t*)a)[i] - ((uint8_t*)b)[i]) return order;
  return 0;
}
FILE* fopen(const char* path, const char* mode) { return call<FILE*>("@open", path, mode); }
size_t fread(void* to, size_t size, size_t count, FILE* file) { return size ? call<size_t>("@read", file, to, size * count) / size : 0; }
size_t fwrite(const void* from, size_t size, size_t count, FILE* file) { return size ? call<size_t>("@write", file, from, size * count) / size : 0; }
int fseek(FILE* file, long by, int from) { return call<long>("@seek", file, by, from) < 0 ? -1 : 0; }
long ftell(FILE* file) { return call<long>("@seek", file, 0, SEEK_CUR); }
int fclose(FILE* file) { return call("@close", file), 0; }
int fflush(FILE*) { return 0; }
int puts(const char* text) { return fwrite(text, 1, strlen(text), stdout), fwrite("\n", 1, 1, stdout); }
ssize_t read(int file, void* to, size_t size) { return call<ssize_t>("@read", file, to, size); }
ssize_t write(int file, const void* from, size_t size) { return call("@write", file, from, size), size; }
int close(int file) { return call("@close", file), 0; }
int stat(const char* path, struct stat* of) { return of->st_mode = S_IFREG, (of->st_size = call<int64_t>("@file_size", path)) < 0 ? -1 : 0; }
void asc_launched(void (*start)(void*), void* kernel) { start(kernel); }
void exit(int status) { call("@exit", status), __builtin_trap(); }
void abort() { call("@assertion", "abort()"), __builtin_trap(); }
void __assert_fail(const char* test, const char*, int, const char*) { call("@assertion", test), __builtin_trap(); }
void* __cxa_allocate_exception(size_t) { return call<void*>("@throw"); }
double atof(const char* text) { return call<double>("@parse", text); }
long strtol(const char* start, char** end, int base) {
  const char* text = start;
  while (*text == ' ' || (*text >= '\t' && *text <= '\r')) text++;
  const char* at = text + (*text == '-' || *text == '+');
  if (base % 16 == 0 && at[0] == '0' && (at[1] | 32) == 'x') at += 2, base = 16;
  base = base ? base : *at == '0' ? 8 : 10;
  uint64_t value = 0, digit;
  const char* stop = start;
  for (; (digit = *at <= '9' ? *at - '0' : *at >= 'A' ? (*at | 32) - 'a' + 10 : 99) < base; stop = ++at) value = value * base + digit;
  if (end) *end = (char*)stop;
  return *text == '-' ? -value : value;
}
unsigned long strtoul(const char* text, char** end, int base) { return strtol(text, end, base); }
long atol(const char* text) { return strtol(text, nullptr, 10); }
int atoi(const char* text) { return atol(text); }
time_t time(time_t* now) { return now ? *now = 0 : 0; }  // so that a run can be repeated
static std::minstd_rand numbers;
void srand(unsigned seed) { numbers.seed(seed); }
int rand() { return numbers(); }
}
void* operator new(size_t size) { return malloc(size) ?: (call("@throw"), &size); }
void* operator new[](size_t size) { return operator new(size); }
void operator delete(void* block) noexcept { free(block); }
void operator delete[](void* block) noexcept { free(block); }
void operator delete(void* block, size_t) noexcept { free(block); }
void operator delete[](void* block, size_t) noexcept { free(block); }

_LIBCPP_BEGIN_NAMESPACE_STD
random_device::random_device(const string&) {}
random_device::~random_device() {}
unsigned random_device::operator()() { return numbers(); }  // so that a run can be repeated
size_t __next_prime(size_t least) { return least | 1; }  // any number of buckets works
size_t __hash_memory(_LIBCPP_NOESCAPE const void* at, size_t size) noexcept { size_t hash = 0; while (size--) hash = 31 * hash + ((uint8_t*)at)[size]; return hash; }
long stol(const string& text, size_t* used, int base) {
  char* end;
  long value = strtol(text.c_str(), &end, base);
  if (end == text.c_str()) call("@throw");
  return used ? *used = end - text.c_str() : 0, value;
}
int stoi(const string& text, size_t* used, int base) { long value = stol(text, used, base); return value == (int)value ? value : call<int>("@throw"); }
unsigned long stoul(const string& text, size_t* used, int base) { return stol(text, used, base); }
float stof(const string& text, size_t*) { return atof(text.c_str()); }
template <class Less, class T> void __sort(T first, T last, Less) { make_heap(first, last), sort_heap(first, last); }
#define SORTS(T) template void __sort<__less<T>&, T*>(T*, T*, __less<T>&);
#define FOR_NUMBERS(T, format, Wide) \
  string to_string(T value) { char text[400]; Wide wide = value; return own_snprintf(text, sizeof text, format, &wide), text; } \
  SORTS(T)
FOR_NUMBERS(int, "%d", int) FOR_NUMBERS(unsigned, "%u", unsigned) FOR_NUMBERS(long, "%ld", long)
FOR_NUMBERS(long long, "%ld", long) FOR_NUMBERS(unsigned long, "%lu", long) FOR_NUMBERS(float, "%f", double) FOR_NUMBERS(double, "%f", double)
SORTS(char) SORTS(int8_t) SORTS(uint8_t) SORTS(int16_t) SORTS(uint16_t)
_LIBCPP_END_NAMESPACE_STD
