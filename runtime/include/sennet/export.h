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

/* Marks a member function whose result points into its object, so that Clang warns where the object ends first. */
#if defined(__cplusplus) && defined(__clang__)
#define SENNET_POINTS_INSIDE [[clang::lifetimebound]]
#else
#define SENNET_POINTS_INSIDE
#endif

#endif
