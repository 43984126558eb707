#ifndef SENNET_EXPORT_H
#define SENNET_EXPORT_H

/* Marks what a shared build exports. Programs that use Sennet define nothing. */
#if defined(SENNET_BUILDING_SHARED) && defined(_WIN32)
#define SENNET_API __declspec(dllexport)
#elif defined(SENNET_BUILDING_SHARED)
#define SENNET_API __attribute__((visibility("default")))
#else
#define SENNET_API
#endif

#endif
