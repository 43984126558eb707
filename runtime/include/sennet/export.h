#ifndef SENNET_EXPORT_H
#define SENNET_EXPORT_H

/* Marks what a shared build exports. Programs that use Sennet define nothing. */
#if !defined(SENNET_BUILDING_SHARED)
#define SENNET_API
#elif defined(_MSC_VER)
#define SENNET_API __declspec(dllexport)
#elif defined(_WIN32)
#define SENNET_API [[gnu::dllexport]]
#else
#define SENNET_API [[gnu::visibility("default")]]
#endif

#endif
