#ifndef SENNET_TESTS_C_API_TESTS_H
#define SENNET_TESTS_C_API_TESTS_H

#include <string.h>

#include "sennet/sennet_import.h"

/** Ends the program with the line and the last error. */
void fail(const char* file, int line, const char* condition);
/** For every call's last argument. */
extern sennet_error error;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CHECK_OK(call) CHECK((call) == SENNET_OK)

/** A heap that keeps count, and can be told to fail. */
typedef struct Heap {
  size_t held;
  int calls;
  /** The call that returns NULL, counted from 1, or 0 for none. */
  int failing_call;
} Heap;
sennet_allocator allocator_of(Heap* heap);

/** An ONNX file in which, for x and sum_in of float32[batch, 2]:
 *    sum_out = x + sum_in
 *    y = game.Scale(sum_out, factor = 3) + offset, where offset is (100, 200) and lies in the file "offset.bin".
 *  The file lists offset among its inputs too, as old exporters do with every initializer.
 *  It also has the metadata "author" and a constant "version" that nothing reads. */
size_t counter_onnx(const void** contents);
/** One in which, for x of float32[1, tokens, 2]:
 *    present = Concat(past, x) along the tokens
 *    logits = x + the sum of all of present */
size_t history_onnx(const void** contents);
extern const sennet_custom_layer kScaleLayer;
/** With the custom layer, the weight file and automatic state. */
sennet_import_options counter_import_options(void);
sennet_model* import_counter(const sennet_import_options* options);
sennet_worker_options counter_worker_options(void);

void test_models(void);
void test_layers(void);
void test_import_options(void);
void test_builders(void);
void test_workers(void);
void test_hooks(void);

#endif
