/* Checks that end the program with the line and the library's message. */
#include <oclrt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                \
  do {                                                                                    \
    if (!(condition)) {                                                                   \
      fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, oclrt_last_error());     \
      exit(1);                                                                            \
    }                                                                                     \
  } while (0)
#define REFUSED(call, words) REQUIRE((call) != OCLRT_OK && strstr(oclrt_last_error(), words))
