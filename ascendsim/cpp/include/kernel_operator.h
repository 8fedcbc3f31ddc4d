// Ascend C's spelling, for ascendsim. There is no arithmetic of the device here: every call goes to the simulator.
// Counts and strides are 64 bits wide, so that the simulator sees a value that would not fit the device's field.
#ifndef ASCENDSIM_KERNEL_OPERATOR_H
#define ASCENDSIM_KERNEL_OPERATOR_H
#include <limits>
#include "ascendsim_calls.h"

#define __CCE_AICORE__ 220
#define __NPU_ARCH__ 2201
#define __DAV_C220_VEC__
#define __global__ __attribute__((ascsim__global__))  // the compiler ignores it, and definitions.py looks for it
#define __aicore__
#define __host__
#define __host_aicore__
#define __vector__
#define __cube__
#define __mix__(cubes, vectors)
#define __kfc_workspace__
#define __gm__ __attribute__((address_space(7)))
#define __ubuf__ __attribute__((address_space(8)))
#define GM_ADDR __gm__ uint8_t*
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)
#define likely(test) (test)
#define unlikely(test) (test)
#define ASSERT(...) ((__VA_ARGS__) ? (void)0 : ascsim::call("@assertion", #__VA_ARGS__))
#define ASCENDC_ASSERT(test, ...) do { if (!(test)) { __VA_ARGS__; ascsim::call("@assertion", #test); } } while (0)
#define ascendc_assert(test, ...) ASCENDC_ASSERT(test, __VA_OPT__(printf(__VA_ARGS__)))
#undef assert
#define assert ascendc_assert
#define KERNEL_LOG(level, format, ...) printf(format "\n", ##__VA_ARGS__)
#define PRINTF printf
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define ASCENDC_TPL_ARGS_DECL(...)  // these list the instances to build, and we build one when it is launched
#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(...) ascsim::call<uint64_t>("@template_key", __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
#define REGISTER_TILING_DEFAULT(T) using AscDefaultTiling = T
#define GET_TILING_DATA(name, from) GET_TILING_DATA_WITH_STRUCT(AscDefaultTiling, name, from)
#define GET_TILING_DATA_WITH_STRUCT(T, name, from) \
  using AscTiling_##name = T; AscTiling_##name name; ascsim::call("@tiling", (void*)&name, from, sizeof name)

using float16_t = half;
using float32_t = float;
// A standard library need not know the 16-bit floats, and then gives 0 for each of their limits.
template <class T> struct AscNoLimits : std::numeric_limits<T*> {
  __attribute__((unavailable("it may give 0 for this type. Write the number")))
  static T min(), max(), lowest(), epsilon(), denorm_min(), infinity(), quiet_NaN();
};
template <> struct std::numeric_limits<half> : AscNoLimits<half> {};
template <> struct std::numeric_limits<bfloat16_t> : AscNoLimits<bfloat16_t> {};
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
// The empty pack makes these give way to std::min, and to a min of the user's.
template <class T, class... None> constexpr std::enable_if_t<!sizeof...(None), T> min(T a, T b, None...) { return b < a ? b : a; }
template <class T, class... None> constexpr std::enable_if_t<!sizeof...(None), T> max(T a, T b, None...) { return a < b ? b : a; }
template <class T> using AscPrinted = std::conditional_t<std::is_same_v<T, char*>, const char*, T>;  // which is sent as text
template <class... A> int printf(const char* format, A... values) { return ascsim::call("@printf", format, (AscPrinted<A>)values...), 0; }

namespace AscendC {
template <class T> struct LocalTensor;
template <class T> struct GlobalTensor;
}
#include "ascendsim_generated.h"  // enums, parameter structs and instructions: see header.py

namespace AscendC {
using ::printf;
using QuePosition = TPosition;
using SELMODE = SelMode;
using TEventID = int8_t;
namespace Std { using namespace std; using ::min, ::max; }
template <class A, class B> using IsSameType = std::is_same<A, B>;
template <class T, class... A> constexpr bool SupportType() { return (std::is_same_v<T, A> || ...); }
template <class T> using PrimT = T;
constexpr int32_t AIC = 1, AIV = 2, g_coreType = AIV;
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr int32_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256, MAX_REPEAT_TIMES = 255;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8;

template <class F> struct TensorExpression { F store; };  // such as `x + y`. Assigning it runs one instruction.

template <class T> struct LocalTensor {
  using PrimType = T;
  int64_t address = 0;
  LocalTensor() = default;
  explicit LocalTensor(int64_t address) : address(address) {}
  LocalTensor(TPosition at, int64_t byte, int64_t size) : address(ascsim::call<int64_t>("LocalTensor", ascsim::Type<T>(), at, byte, size)) {}
  ASC_INLINE void send() const { ascsim::put_tensor<T>(address); }
  LocalTensor operator[](int64_t index) const { return LocalTensor(GetPhyAddr(index)); }
  __ubuf__ T& operator()(int64_t index) const { return *(__ubuf__ T*)GetPhyAddr(index); }
  template <class F> void operator=(TensorExpression<F> expression) const { expression.store(*this); }
  template <class U> LocalTensor<U> ReinterpretCast() const { return LocalTensor<U>(address); }
  T GetValue(int64_t index) const { return ascsim::call<T>(".get_value", *this, index); }
  template <class S = T> void SetValue(int64_t index, S value) const { ascsim::call(".set_value", *this, index, ascsim::scalar<T>(value)); }
  uint64_t GetPhyAddr(int64_t index = 0) const { return ascsim::asc_offset(address, index, sizeof(T)); }
  uint32_t GetSize() const { return ascsim::call<uint32_t>(".get_size", *this); }
  uint32_t GetLength() const { return ascsim::call<uint32_t>(".get_length", *this); }
  int32_t GetPosition() const { return ascsim::call<int32_t>(".get_position", *this); }
  void SetSize(int64_t size) { address = ascsim::call<int64_t>("@resized", *this, size); }
};

#define ASC_OPERATOR(sign, ...) template <class T> auto operator sign(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
  auto store = [=](const auto& dst) { __VA_ARGS__; }; return TensorExpression<decltype(store)>{store}; }
#define ASC_ARITHMETIC(sign, Name) ASC_OPERATOR(sign, Name(dst, a, b, dst.GetSize()))
#define ASC_COMPARISON(sign, mode) ASC_OPERATOR(sign, Compare(dst, a, b, CMPMODE::mode, a.GetSize()))
ASC_ARITHMETIC(+, Add) ASC_ARITHMETIC(-, Sub) ASC_ARITHMETIC(*, Mul) ASC_ARITHMETIC(/, Div) ASC_ARITHMETIC(&, And) ASC_ARITHMETIC(|, Or)
ASC_COMPARISON(<, LT) ASC_COMPARISON(>, GT) ASC_COMPARISON(<=, LE) ASC_COMPARISON(>=, GE) ASC_COMPARISON(==, EQ) ASC_COMPARISON(!=, NE)

template <class T> struct GlobalTensor {
  using PrimType = T;
  __gm__ T* address = nullptr;
  uint64_t size = 0;
  ASC_INLINE void send() const { ascsim::put_tensor<T>((int64_t)address); }
  void SetGlobalBuffer(__gm__ T* buffer, uint64_t elements = 0) { address = buffer, size = elements; }
  GlobalTensor operator[](int64_t index) const { return {GetPhyAddr(index), size > index ? size - index : 0}; }
  __gm__ T& operator()(int64_t index) const { return *GetPhyAddr(index); }
  T GetValue(int64_t index) const { return ascsim::call<T>(".get_value", *this, index); }
  template <class S = T> void SetValue(int64_t index, S value) const { ascsim::call(".set_value", *this, index, ascsim::scalar<T>(value)); }
  __gm__ T* GetPhyAddr(int64_t index = 0) const { return (__gm__ T*)ascsim::asc_offset((int64_t)address, index, sizeof(T)); }
  uint64_t GetSize() const { return size; }
};

// A queue or a TBuf is made in the simulator when it is first used.
template <TPosition from, TPosition to, int32_t depth, auto mask = 0> struct TQueBind {
  ascsim::Object self;
  ASC_INLINE ascsim::Object made() { return self.handle ? self : self = ascsim::call<ascsim::Object>("TQueBind", from, to, depth); }
  template <class T> LocalTensor<T> AllocTensor() { return ascsim::call<LocalTensor<T>>("TQueBind.alloc_tensor", made(), ascsim::Type<T>()); }
  template <class T> void AllocTensor(LocalTensor<T>& tensor) { tensor = ascsim::call<LocalTensor<T>>("TQueBind.alloc_tensor", made(), ascsim::Blank<T>()); }
  template <class T> bool EnQue(const LocalTensor<T>& tensor) { return ascsim::call("TQueBind.enque", made(), tensor), true; }
  template <TPosition a, TPosition b, class T> bool EnQue(const LocalTensor<T>& tensor) { return ascsim::call("TQueBind.enque", made(), tensor, a, b), true; }
  template <class T> LocalTensor<T> DeQue() { return ascsim::call<LocalTensor<T>>("TQueBind.deque", made(), ascsim::Type<T>()); }
  template <class T> void DeQue(LocalTensor<T>& tensor) { tensor = ascsim::call<LocalTensor<T>>("TQueBind.deque", made(), ascsim::Blank<T>()); }
  template <TPosition a, TPosition b, class T> LocalTensor<T> DeQue() { return ascsim::call<LocalTensor<T>>("TQueBind.deque", made(), ascsim::Type<T>(), a, b); }
  template <class T> void FreeTensor(const LocalTensor<T>& tensor) { ascsim::call("TQueBind.free_tensor", made(), tensor); }
  bool HasTensorInQue() { return ascsim::call<bool>("TQueBind.has_tensor_in_que", made()); }
  bool HasIdleBuffer() { return ascsim::call<bool>("TQueBind.has_idle_buffer", made()); }
  bool VacantInQue() { return ascsim::call<bool>("TQueBind.vacant_in_que", made()); }
  int32_t GetTensorCountInQue() { return ascsim::call<int32_t>("TQueBind.get_tensor_count_in_que", made()); }
  void FreeAllEvent() { ascsim::call("TQueBind.free_all_event", made()); }
};
template <TPosition at, int32_t depth, auto mask = 0>
struct TQue : TQueBind<at == TPosition::VECIN ? TPosition::GM : at, at == TPosition::VECOUT ? TPosition::GM : at, depth> {};

template <TPosition at = TPosition::VECCALC> struct TBuf {
  ascsim::Object self;
  ascsim::Object made() { return self.handle ? self : self = ascsim::call<ascsim::Object>("TBuf", at); }
  template <class T> LocalTensor<T> Get() { return ascsim::call<LocalTensor<T>>(".get", made(), ascsim::Type<T>()); }
  template <class T> LocalTensor<T> Get(int64_t size) { return ascsim::call<LocalTensor<T>>(".get", made(), ascsim::Type<T>(), size); }
  template <class T> LocalTensor<T> AllocTensor() { return Get<T>(); }
  template <class T> void FreeTensor(const LocalTensor<T>& tensor) { ascsim::call(".free_tensor", made(), tensor); }
  template <class T> LocalTensor<T> GetWithOffset(int64_t size, int64_t byte) {
    return ascsim::call<LocalTensor<T>>(".get_with_offset", made(), size, byte, ascsim::Type<T>());
  }
};

struct TPipe {
  ascsim::Object self;
  TPipe() : self(ascsim::call<ascsim::Object>("@new_pipe")) {}
  TPipe(const TPipe&) = delete;
  ~TPipe() { ascsim::call("@pipe_ends"); }
  explicit TPipe(ascsim::Object self) : self(self) {}
  template <TPosition a, TPosition b, int32_t depth, auto mask>
  bool InitBuffer(TQueBind<a, b, depth, mask>& queue, int64_t buffers, int64_t bytes) {
    return ascsim::call(".init_buffer", self, queue.made(), buffers, bytes), true;
  }
  template <TPosition at> bool InitBuffer(TBuf<at>& buffer, int64_t bytes) { return ascsim::call(".init_buffer", self, buffer.made(), bytes), true; }
  TEventID FetchEventID(HardEvent event) { return ascsim::call<TEventID>(".fetch_event_id", self, event); }
  template <HardEvent event> TEventID FetchEventID() { return FetchEventID(event); }
  template <HardEvent event> TEventID AllocEventID() { return ascsim::call<TEventID>(".alloc_event_id", self, event); }
  template <HardEvent event> void ReleaseEventID(TEventID id) { ascsim::call(".release_event_id", self, id, event); }
  void Init() { ascsim::call(".init", self); }
  void Reset() { ascsim::call(".reset", self); }
  void Destroy() { ascsim::call(".destroy", self); }
};
inline TPipe* GetTPipePtr() {
  static TPipe current{ascsim::Object{}};
  return current.self = ascsim::call<ascsim::Object>("@current_pipe"), &current;
}

template <HardEvent event> void SetFlag(int64_t id) { ascsim::call("ops.sync.set_flag", event, id); }
template <HardEvent event> void WaitFlag(int64_t id) { ascsim::call("ops.sync.wait_flag", event, id); }
template <pipe_t from, pipe_t to> struct TQueSync {
  void SetFlag(int64_t id) { ascsim::call("@flag", true, from, to, id); }
  void WaitFlag(int64_t id) { ascsim::call("@flag", false, from, to, id); }
};
template <pipe_t pipe> void PipeBarrier() { ascsim::call("pipe_barrier", pipe); }
template <bool isAivOnly = true> void SyncAll() { ascsim::call("@sync_all", isAivOnly); }
template <bool isAivOnly = true> void SyncAll(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int64_t cores = 0) {
  ascsim::call("@sync_all", isAivOnly, gm, ub, cores);
}
template <class T, CacheLine lines, DcciDst to = DcciDst::CACHELINE_OUT> void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
  ascsim::call("data_cache_clean_and_invalid", lines, to, tensor);
}
template <class T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(int64_t length) { ascsim::call("@mask", ascsim::Type<T>(), mode, length); }
template <class T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(uint64_t high, uint64_t low) { ascsim::call("@mask", ascsim::Type<T>(), mode, high, low); }
template <class T, TPosition at = TPosition::MAX> void SetPadValue(T value) { ascsim::call("set_pad_value", ascsim::Typed<T>{value}, at); }
struct AscendCUtils { template <class T, class... A> static void SetMask(A... mask) { SetVectorMask<T>(mask...); } };
inline void SetDeqScale(half scale) { ascsim::call("set_deq_scale", scale); }
template <class S, class T, RoundMode mode> T ScalarCast(S value) { return ascsim::call<T>("scalar_cast", ascsim::Typed<S>{value}, ascsim::Type<T>(), mode); }
inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return (bfloat16_t)value; }

struct ShapeInfo {
  uint32_t shape[8] = {};
  uint8_t shapeDim = 0;
  ShapeInfo(uint8_t sides = 0, const uint32_t* sizes = nullptr) { for (; shapeDim < sides; shapeDim++) shape[shapeDim] = sizes[shapeDim]; }
  void send() const { ascsim::put_made("ShapeInfo", ascsim::List<uint32_t>{shape, shapeDim}); }
};
template <class T> void DumpTensor(const T& tensor, int64_t tag, int64_t size) { ascsim::call("dump_tensor", tensor, tag, size); }
template <class T> void DumpTensor(const T& tensor, int64_t tag, int64_t size, const ShapeInfo& shape) { ascsim::call("dump_tensor", tensor, tag, size, shape); }
inline void Trap() { ascsim::call("@assertion", "Trap()"); }

// The library keeps nothing in the workspace here, so all of it is the user's.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return workspace; }
inline void SetSysWorkspace(GM_ADDR) {}
inline void InitSocState() { SetAtomicNone(), SetMaskNorm(), ResetMask(); }
inline int64_t GetTaskRation() { return GetTaskRatio(); }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return Ceil(a, b) * b; }
}  // namespace AscendC

inline void todo(const char* what = "your answer") { ascsim::call("@todo", what); }  // the blank in an exercise
inline void pipe_barrier(pipe_t pipe) { ascsim::call("pipe_barrier", pipe); }
inline void set_flag(pipe_t from, pipe_t to, int64_t id) { ascsim::call("@flag", true, from, to, id); }
inline void wait_flag(pipe_t from, pipe_t to, int64_t id) { ascsim::call("@flag", false, from, to, id); }
namespace tik2 {  // its name until 2023
using namespace AscendC;
template <class T> GM_ADDR ParamOffset(GM_ADDR start, int64_t each) { return start + GetBlockIdx() * each * sizeof(T); }
}
#include <ascendsim_library.h>
#endif
