// What the driver loads into a program that is being captured. It follows shim.c, and passes CUPTI's events
// on as calls. driver.py is the other end, and appends `wanted`.
#include <dlfcn.h>

// As in cupti_callbacks.h, where they are the same for CUDA 12 and 13.
enum { DRIVER_DOMAIN = 1, RESOURCE_DOMAIN = 3, MODULE_LOADED = 6 };
struct api_event { int is_exit; const char* name; const void* parameters; const int* status; const char* symbol; };
struct resource_event { void *context, *stream; const struct { uint32_t id; size_t size; const char* cubin; }* module; };

// How the names of the calls to report begin.
__attribute__((visibility("hidden"))) extern const char* const wanted[];
static __thread int is_invoking;

struct frame { word status, arguments[6]; char name[64]; };

static void invoke(struct frame* frame) {
  static void* driver;
  if (!driver) driver = dlopen("libcuda.so.1", RTLD_NOW);
  unsigned (*function)(word, word, word, word, word, word) = dlsym(driver, frame->name);
  const word* a = frame->arguments;
  is_invoking = 1;
  frame->status = function ? function(a[0], a[1], a[2], a[3], a[4], a[5]) : -1u;
  is_invoking = 0;
}

static void on_event(void* unused, int domain, uint32_t id, const void* data) {
  const struct api_event* call = data;
  const struct resource_event* resource = data;
  if (domain == RESOURCE_DOMAIN) forward("module", (word[16]){(word)resource->module->cubin, resource->module->size});
  else if (!is_invoking)
    for (const char* const* start = wanted; *start; ++start)
      if (!strncmp(call->name, *start, strlen(*start))) {
        word status = call->is_exit ? *call->status : 0;
        forward(call->name, (word[16]){call->is_exit, (word)call->parameters, status, (word)call->symbol, (word)invoke});
        return;
      }
}

// PyTorch cuts its tensors from large allocations, and tells c10::reportMemoryUsageToProfiler of each. This
// library is preloaded, and so comes first. A freed tensor has a negative size.
void _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(word address, int64_t size, word used, word reserved, uint16_t device) {
  enum { CUDA = 1 };  // The device's type, in its lower byte.
  static void (*report)(word, int64_t, word, word, uint16_t);
  if (!report) report = dlsym(dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD) ?: RTLD_NEXT, __func__);
  if (report) report(address, size, used, reserved, device);
  if ((uint8_t)device == CUDA && size > 0) forward("tensor", (word[16]){address, size});
}

int InitializeInjection(void) {
  void *cupti = dlopen(getenv("GPUSIM_CUPTI"), RTLD_NOW), *subscriber;
  int (*subscribe)(void**, void*, void*) = cupti ? dlsym(cupti, "cuptiSubscribe") : 0;
  if (!subscribe) return forward("start", (word[16]){1, (word)dlerror()});
  int (*enable_domain)(uint32_t, void*, int) = dlsym(cupti, "cuptiEnableDomain");
  int (*enable)(uint32_t, void*, int, uint32_t) = dlsym(cupti, "cuptiEnableCallback");
  int (*describe)(int, const char**) = dlsym(cupti, "cuptiGetResultString");
  const char* problem = 0;
  int status = subscribe(&subscriber, on_event, 0);
  if (!status) status = enable_domain(1, subscriber, DRIVER_DOMAIN);
  if (!status) status = enable(1, subscriber, RESOURCE_DOMAIN, MODULE_LOADED);
  if (status) describe(status, &problem);
  return forward("start", (word[16]){status, (word)problem});
}
