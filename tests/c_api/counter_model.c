/* Writes the test model in protobuf's wire format. The field numbers are those of proto/sennet_onnx.proto. */
#include "tests.h"

typedef struct Message {
  size_t size;
  unsigned char bytes[512];
} Message;

static void put_varint(Message* to, size_t value) {
  for (; value >= 128; value >>= 7) to->bytes[to->size++] = (unsigned char)(value | 128);
  to->bytes[to->size++] = (unsigned char)value;
}

static void put_raw(Message* to, const void* bytes, size_t size) {
  memcpy(to->bytes + to->size, bytes, size);
  to->size += size;
}

static void put_number(Message* to, size_t field, size_t value) {
  put_varint(to, field << 3);
  put_varint(to, value);
}

static void put_float(Message* to, size_t field, float value) {
  put_varint(to, field << 3 | 5);
  put_raw(to, &value, sizeof value);
}

static void put_bytes(Message* to, size_t field, const void* bytes, size_t size) {
  put_varint(to, field << 3 | 2);
  put_varint(to, size);
  put_raw(to, bytes, size);
}

static void put_text(Message* to, size_t field, const char* text) { put_bytes(to, field, text, strlen(text)); }
static void put(Message* to, size_t field, Message inner) { put_bytes(to, field, inner.bytes, inner.size); }

static Message entry(const char* key, const char* value) {
  Message message = {0};
  put_text(&message, 1, key);
  put_text(&message, 2, value);
  return message;
}

static Message opset(const char* domain, size_t version) {
  Message message = {0};
  put_text(&message, 1, domain);
  put_number(&message, 2, version);
  return message;
}

static Message float_info(const char* name, Message shape) {
  Message tensor = {0};
  Message type = {0};
  Message info = {0};
  put_number(&tensor, 1, SENNET_FLOAT32);
  put(&tensor, 2, shape);
  put(&type, 1, tensor);
  put_text(&info, 1, name);
  put(&info, 2, type);
  return info;
}

/* float32[batch, 2], or float32[2] */
static Message value_info(const char* name, int has_batch) {
  Message batch = {0};
  Message two = {0};
  Message shape = {0};
  put_text(&batch, 2, "batch");
  put_number(&two, 1, 2);
  if (has_batch) put(&shape, 1, batch);
  put(&shape, 1, two);
  return float_info(name, shape);
}

static Message node(const char* type, const char* first, const char* second, const char* output) {
  Message message = {0};
  put_text(&message, 1, first);
  if (second) put_text(&message, 1, second);
  put_text(&message, 2, output);
  put_text(&message, 4, type);
  return message;
}

static Message scale_node(void) {
  Message factor = {0};
  put_text(&factor, 1, "factor");
  put_float(&factor, 2, 3);
  put_number(&factor, 20, 1);
  Message message = node("Scale", "sum_out", NULL, "scaled");
  put(&message, 5, factor);
  put_text(&message, 7, "game");
  return message;
}

static Message graph(void) {
  Message offset = {0};
  Message version = {0};
  Message message = {0};
  put_number(&offset, 1, 2);
  put_number(&offset, 2, SENNET_FLOAT32);
  put_text(&offset, 8, "offset");
  put(&offset, 13, entry("location", "offset.bin"));
  put_number(&offset, 14, 1);
  put_number(&version, 2, SENNET_INT64);
  put_number(&version, 7, 42);
  put_text(&version, 8, "version");

  put(&message, 1, node("Add", "x", "sum_in", "sum_out"));
  put(&message, 1, scale_node());
  put(&message, 1, node("Add", "scaled", "offset", "y"));
  put(&message, 5, offset);
  put(&message, 5, version);
  put(&message, 11, value_info("x", 1));
  put(&message, 11, value_info("sum_in", 1));
  put(&message, 11, value_info("offset", 0));
  put(&message, 12, value_info("y", 1));
  put(&message, 12, value_info("sum_out", 1));
  return message;
}

/* float32[1, free, 2] */
static Message sequence_info(const char* name) {
  Message sizes[3] = {{0}};
  Message shape = {0};
  put_number(&sizes[0], 1, 1);
  put_text(&sizes[1], 2, name);
  put_number(&sizes[2], 1, 2);
  for (int axis = 0; axis < 3; ++axis) put(&shape, 1, sizes[axis]);
  return float_info(name, shape);
}

size_t history_onnx(const void** contents) {
  static Message model;
  Message axis = {0};
  Message body = {0};
  Message concat = node("Concat", "past", "x", "present");
  put_text(&axis, 1, "axis");
  put_number(&axis, 3, 1);
  put_number(&axis, 20, 2);
  put(&concat, 5, axis);
  put(&body, 1, concat);
  put(&body, 1, node("ReduceSum", "present", NULL, "sum"));
  put(&body, 1, node("Add", "x", "sum", "logits"));
  put(&body, 11, sequence_info("x"));
  put(&body, 11, sequence_info("past"));
  put(&body, 12, sequence_info("logits"));
  put(&body, 12, sequence_info("present"));
  model.size = 0;
  put_number(&model, 1, 8);
  put(&model, 7, body);
  put(&model, 8, opset("", 17));
  *contents = model.bytes;
  return model.size;
}

size_t counter_onnx(const void** contents) {
  static Message model;
  model.size = 0;
  put_number(&model, 1, 8);
  put(&model, 7, graph());
  put(&model, 8, opset("", 17));
  put(&model, 8, opset("game", 1));
  put(&model, 14, entry("author", "Ada"));
  *contents = model.bytes;
  return model.size;
}
