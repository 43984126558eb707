/* Does what main.cpp does, in C, with the runtime alone and a model that the build baked and linked in. */
#include <sennet/sennet.h>
#include <stdio.h>

#include "catapult_asset.h"

int main(void) {
  const float where[] = {60, 5}; /* metres away, metres up */
  const sennet_tensor target = {where, SENNET_FLOAT32, {2, {1, 2}}};
  sennet_tensor angle;
  sennet_model* model = NULL;
  sennet_worker* worker = NULL;
  sennet_error error = {SENNET_OK};

  if (sennet_model_borrow(catapult_asset, catapult_asset_size, NULL, &model, &error) ||
      sennet_worker_create(model, NULL, &worker, &error) ||
      sennet_worker_set_input(worker, sennet_model_find_input(model, "target"), &target, &error) ||
      sennet_worker_run(worker, &error)) {
    fprintf(stderr, "error: %s\n", error.message);
  } else if (sennet_worker_output(worker, sennet_model_find_output(model, "angle"), &angle)) {
    printf("Aim at %.1f degrees\n", *(const float*)angle.data);
  }
  sennet_worker_destroy(worker);
  sennet_model_destroy(model);
  return error.code != SENNET_OK;
}
