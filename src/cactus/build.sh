#!/bin/bash
# Usage: build.sh ARCHIVE CC MPI_INC_DIRS
# Builds the static library against the mpi.h that Cactus's own sources get.
set -euo pipefail
archive=$1 compiler=$2 includes=
for folder in $3; do includes+=" -I$folder"; done
cd -P "$(dirname "$0")"

# The compiler is asked, since it may be a wrapper that knows folders which Cactus does not.
# shellcheck disable=SC2086
header=$(echo '#include <mpi.h>' | $compiler $includes -E -x c - | sed -n 's|^# [0-9]* "\(.*/mpi\.h\)".*|\1|p' | sed -n 1p) || true
[ -f "$header" ] || { echo "OpenCLRunTime: '$compiler$includes' finds no mpi.h" >&2 && exit 1; }
includes="-I$(dirname "$header")$includes"

# Cargo does not notice a change of MPI, so each gets a folder.
target=$(dirname "$archive")/cargo-$(echo "$includes" | cat - "$header" | cksum | cut -d ' ' -f 1)
mkdir -p "$target"

# The mpi crate wants a wrapper. Cactus links MPI itself, so this one names no library.
cat >"$target/mpicc" <<END
#!/bin/sh
[ "\$1" = -show ] && echo "$includes" || exec $compiler $includes "\$@"
END
chmod +x "$target/mpicc"

unset ARFLAGS RANLIBFLAGS CFLAGS CPPFLAGS LDFLAGS MAKEFLAGS MPI_PKG_CONFIG CRAY_MPICH_DIR
MPICC=$target/mpicc cargo rustc --quiet --locked --release --lib --crate-type staticlib --target-dir "$target"
cmp -s "$target/release/${archive##*/}" "$archive" || cp "$target/release/${archive##*/}" "$archive"
