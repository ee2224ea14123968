/* What the kernels share. */
#include <stddef.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define EXPORTED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define EXPORTED
#endif
#define INLINED static inline __attribute__((always_inline))

enum { WIDE = 8 };

/* It crosses line k at start + slope k. The lines are the columns if `turned`, or else the rows. */
typedef struct { double start, slope, length, turned; } Ray;
