/* Runs a thorn's kernel on the OpenCL device. See docs/kernels.md. */
#ifndef OPENCLRUNTIME_H
#define OPENCLRUNTIME_H

/* Cactus defines CCODE for all that it compiles. Elsewhere, cctkGH is a handle of oclrt.h. */
#ifdef CCODE
#include <cctk.h>
#define OPENCLRUNTIME_GH cGH
#else
#define OPENCLRUNTIME_GH void
#endif

#ifdef __cplusplus
namespace OpenCLRunTime {
extern "C" {
#endif

struct OpenCLKernel;

/* Runs a loop body over the zero-based, half-open box imin..imax, and waits for it.
 * In a Cactus routine tagged Device=1, the wait comes when the routine returns.
 *
 * sources: file-scope text, the body, and NULL. They are read while *pkernel is NULL.
 * With nvars == -1, every timelevel of the NULL-terminated groups is an argument, named u, u_p
 * and so on. Otherwise argument n is varindices[n] at timelevels[n], named aliases[n].
 *
 * In Cactus an error stops the run. Elsewhere it gives a nonzero status and a message. */
int OpenCLRunTime_CallKernel(const OPENCLRUNTIME_GH *cctkGH, const char *thorn, const char *name,
                             const char *const sources[], const char *const groups[],
                             const int varindices[], const int timelevels[],
                             const char *const aliases[], int nvars, const int imin[],
                             const int imax[], struct OpenCLKernel **pkernel);

#ifdef __cplusplus
}
}
using namespace OpenCLRunTime;
#endif

#undef OPENCLRUNTIME_GH
#endif
