#include "sennet/isa.h"
#include "sennet/model.h"
#include "sennet/sennet.h"
#include "sennet/texture.h"

// Constants cross between C and C++ by a cast, so they must be equal. Lists only grow at their end, so the last of each
// stands for it. This file makes no code.

static_assert(SENNET_CANCELLED == static_cast<int>(sennet::ErrorCode::cancelled));
static_assert(SENNET_INT4 == static_cast<int>(sennet::DataType::int4));
static_assert(SENNET_ISA_BEST_UNFUSED == static_cast<int>(sennet::Isa::best_unfused));
static_assert(SENNET_LAYOUT_CHANNELS_LAST == static_cast<int>(sennet::Layout::channels_last));
static_assert(SENNET_R32F == static_cast<int>(sennet::PixelFormat::r32f));
static_assert(SENNET_FIT_LETTERBOX == static_cast<int>(sennet::Fit::letterbox));

static_assert(SENNET_MAX_RANK == sennet::kMaxRank);
static_assert(SENNET_DYNAMIC == sennet::kDynamic);
static_assert(sizeof(sennet_error::message) == sennet::Status::kMessageCapacity);
