/* Jobs, the clock, the profiler, the import observer and textures. */
#include "tests.h"

enum { kBatch = 64, kPixels = 24 * 24, kGestures = 6 };

typedef struct Calls {
  int jobs;
  int clock_readings;
  int layers_begun;
  int layers_ended;
  int errors;
  int progress_reports;
} Calls;

static void run_at_once(void* user, void (*job)(void*), void* argument) {
  ++((Calls*)user)->jobs;
  job(argument);
}

static int64_t tick(void* user) { return 1000 * (int64_t)((Calls*)user)->clock_readings++; }
static void begin_layer(void* user, int32_t layer) { ((Calls*)user)->layers_begun += layer + 1; }
static void end_layer(void* user, int32_t layer) { ((Calls*)user)->layers_ended += layer + 1; }

static void count_error(void* user, sennet_severity severity, const char* text) {
  ((Calls*)user)->errors += severity == SENNET_SEVERITY_ERROR && strstr(text, "Scale");
}

static int32_t cancel(void* user, float fraction) {
  ++((Calls*)user)->progress_reports;
  return fraction < 0;
}

/* Runs a batch of stripes in steps of 50 microseconds. */
static void classify(const sennet_model* model, const sennet_worker_options* options, float* probabilities) {
  static float drawings[kBatch * kPixels];
  for (int i = 0; i < kBatch * kPixels; ++i) drawings[i] = (float)(i % 7 == 0);
  const sennet_tensor input = {drawings, SENNET_FLOAT32, {4, {kBatch, 1, 24, 24}}};
  sennet_worker* worker = NULL;
  CHECK_OK(sennet_worker_create(model, options, &worker, &error));
  CHECK(sennet_worker_threads(worker) == (options ? 3 : 1));
  CHECK_OK(sennet_worker_set_input(worker, 0, &input, &error));
  CHECK_OK(sennet_worker_bind_output(worker, 0, probabilities, sizeof(float) * kBatch * kGestures, &error));
  CHECK_OK(sennet_worker_run(worker, &error));
  CHECK_OK(sennet_worker_start(worker, &error));
  for (sennet_progress progress = {0}; !progress.done;) CHECK_OK(sennet_worker_step(worker, 50000, &progress, &error));
  sennet_worker_destroy(worker);
}

static void calls_the_hosts_hooks(int own_threads) {
  Heap heap = {0};
  Calls calls = {0};
  const sennet_scheduler_options jobs = {sizeof jobs, allocator_of(&heap), own_threads ? NULL : run_at_once,
                                         .user = &calls, .threads = 3};
  sennet_worker_options options = {sizeof options, .clock = {tick, &calls},
                                   .profiler = {begin_layer, end_layer, &calls}};
  CHECK_OK(sennet_scheduler_create(&jobs, &options.scheduler, &error));
  sennet_model* model = NULL;
  CHECK_OK(sennet_import_onnx(GESTURES_ONNX, NULL, &model, &error));

  float alone[kBatch * kGestures];
  float shared[kBatch * kGestures];
  classify(model, NULL, alone);
  classify(model, &options, shared);
  for (int i = 0; i < kBatch * kGestures; ++i) CHECK(alone[i] == shared[i] && alone[i] > 0);
  CHECK((calls.jobs > 0) == !own_threads && calls.clock_readings > 0);
  CHECK(calls.layers_begun > 0 && calls.layers_begun == calls.layers_ended);

  sennet_model_destroy(model);
  sennet_scheduler_destroy(options.scheduler);
  CHECK(heap.calls > 0 && heap.held == 0);
}

static void keep_argument(void* user, void (*job)(void*), void* argument) {
  (void)job;
  void** arguments = user;
  CHECK(!arguments[1]);
  arguments[arguments[0] ? 1 : 0] = argument;
}

static void reports_dropped_jobs(void) {
  Heap heap = {0};
  void* arguments[2] = {NULL, NULL};
  const sennet_scheduler_options jobs = {sizeof jobs,       allocator_of(&heap), keep_argument,
                                         .user = arguments, .threads = 3,        .runs_every_job = 1};
  sennet_worker_options options = {sizeof options};
  CHECK_OK(sennet_scheduler_create(&jobs, &options.scheduler, &error));
  sennet_model* model = NULL;
  CHECK_OK(sennet_import_onnx(GESTURES_ONNX, NULL, &model, &error));
  float probabilities[kBatch * kGestures];
  classify(model, &options, probabilities);
  for (int i = 0; i < 2; ++i) {
    CHECK(!sennet_scheduler_drained(options.scheduler));
    sennet_scheduler_job_dropped(options.scheduler, arguments[i]);
  }
  CHECK(sennet_scheduler_drained(options.scheduler));

  /* A worker keeps the scheduler. */
  sennet_worker* worker = NULL;
  CHECK_OK(sennet_worker_create(model, &options, &worker, &error));
  sennet_scheduler_destroy(options.scheduler);
  CHECK(heap.held > 0 && sennet_worker_threads(worker) == 3);
  sennet_worker_destroy(worker);
  CHECK(heap.held == 0);
  sennet_model_destroy(model);
}

static void observes_an_import(void) {
  Calls calls = {0};
  const void* contents = NULL;
  const size_t size = counter_onnx(&contents);
  sennet_model* model = NULL;
  sennet_import_options options = counter_import_options();
  options.observer = (sennet_import_observer){NULL, cancel, &calls};
  CHECK(sennet_import_onnx_bytes(contents, size, &options, &model, &error) == SENNET_CANCELLED);
  CHECK(calls.progress_reports == 1);

  options.observer = (sennet_import_observer){count_error, NULL, &calls};
  options.custom_layer_count = 0;
  CHECK(sennet_import_onnx_bytes(contents, size, &options, &model, &error) == SENNET_UNSUPPORTED);
  CHECK(calls.errors == 1);
}

static void converts_textures(void) {
  const unsigned char pixels[] = {0, 51, 255, 9, 255, 0, 102, 9}; /* BGRA, the lower pixel first. */
  const sennet_texture_layout texture = {SENNET_BGRA8, 1, 2, .bottom_up = 1};
  const sennet_image_layout image = {3, 1, 2};
  const float expected[] = {0.4f, 1, 0, 0.2f, 1, 0};
  float tensor[6];
  CHECK_OK(sennet_texture_to_tensor(pixels, sizeof pixels, &texture, tensor, 6, &image, NULL, &error));
  for (int i = 0; i < 6; ++i) CHECK(tensor[i] == expected[i]);
  CHECK(sennet_texture_to_tensor(pixels, sizeof pixels, &texture, tensor, 5, &image, NULL, NULL) ==
        SENNET_INVALID_ARGUMENT);

  const sennet_texture_options options = {sizeof options, SENNET_FIT_LETTERBOX, .scale = {0.2f, 1, 1},
                                          .border = {1, 0, 0, 1}, .grey_weights = {1, 0, 0}};
  const sennet_texture_layout wide = {SENNET_R8, 3, 2};
  unsigned char red[6];
  CHECK_OK(sennet_tensor_to_texture(tensor, 6, &image, red, sizeof red, &wide, &options, &error));
  CHECK(memcmp(red, (unsigned char[]){255, 20, 255, 255, 51, 255}, sizeof red) == 0);
  sennet_rect rect;
  sennet_letterbox_rect(1, 2, 3, 2, &rect);
  CHECK(rect.x == 1 && rect.y == 0 && rect.width == 1 && rect.height == 2);
}

void test_hooks(void) {
  calls_the_hosts_hooks(0);
  calls_the_hosts_hooks(1);
  reports_dropped_jobs();
  observes_an_import();
  converts_textures();
}
