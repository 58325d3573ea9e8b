dnl Optional: plain `make` finds what it needs by itself. `autoconf && ./configure` checks for each
dnl library first, and records the choices in config.mk, which the Makefile includes.
AC_INIT([nnpipe], m4_esyscmd_s([sed -n 's/^VERSION := //p' Makefile]))
AC_CONFIG_SRCDIR([src/cmd/tool.c])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [fail unless the CUDA Toolkit is found (in DIR)])],
    [], [with_cuda=check])

AC_CHECK_PROG([PKG_CONFIG], [pkg-config], [pkg-config], [false])
BLAS_CFLAGS=$($PKG_CONFIG --cflags openblas 2>/dev/null | sed 's/-I/-isystem /g')
BLAS_LIBS=$($PKG_CONFIG --libs openblas 2>/dev/null || echo -lopenblas)

dnl NEED(HEADER, FUNCTION, LIBRARIES, DEBIAN-PACKAGE)
AC_DEFUN([NEED], [
    AC_MSG_CHECKING([for $2 in $1])
    LIBS=$3
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <stdio.h>
                                      #include <$1>]],
                                    [[void *volatile address = (void *)$2; return !address;]])],
        [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); missing="$missing $4"])])

users_cppflags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $BLAS_CFLAGS"
NEED([cblas.h], [openblas_set_num_threads], [$BLAS_LIBS], [libopenblas-dev])
NEED([zlib.h], [crc32], [-lz], [zlib1g-dev])
NEED([sndfile.h], [sf_open], [-lsndfile], [libsndfile1-dev])
NEED([fftw3.h], [fftwf_execute], [-lfftw3f], [libfftw3-dev])
NEED([soxr.h], [soxr_create], [-lsoxr], [libsoxr-dev])
NEED([mpg123.h], [mpg123_new], [-lmpg123], [libmpg123-dev])
NEED([png.h], [png_create_read_struct], [-lpng], [libpng-dev])
NEED([jpeglib.h], [jpeg_std_error], [-ljpeg], [libjpeg-dev])
NEED([webp/decode.h], [WebPDecode], [-lwebp], [libwebp-dev])
NEED([csv.h], [csv_parse], [-lcsv], [libcsv-dev])
NEED([utf8proc.h], [utf8proc_map], [-lutf8proc], [libutf8proc-dev])
NEED([jansson.h], [json_loadb], [-ljansson], [libjansson-dev])
NEED([CL/cl.h], [clGetPlatformIDs], [-lOpenCL], [ocl-icd-opencl-dev])
CPPFLAGS=$users_cppflags
AS_IF([test -n "$missing"], [AC_MSG_ERROR([libraries are missing; on Debian, install$missing])])

AS_CASE([$with_cuda],
    [no], [NVCC=],
    [yes|check], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:$CUDA_HOME/bin:/usr/local/cuda/bin])],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])
dnl The Makefile knows which releases will do.
AS_IF([test -n "$NVCC"], [NVCC=$(make -s -C "$srcdir" show-nvcc FOUND_NVCC="$NVCC" CONFIG=)])
AS_IF([test -z "$NVCC" && test "$with_cuda" != no && test "$with_cuda" != check],
    [AC_MSG_ERROR([--with-cuda was given, but there is no nvcc of CUDA 12.3 or later that works here])])

AC_CONFIG_COMMANDS_POST([AC_MSG_NOTICE([wrote config.mk; CUDA: ${NVCC:-none}])])
AC_CONFIG_COMMANDS_PRE([
    echo '# Written by configure.' >config.mk
    for name in CC CFLAGS CPPFLAGS LDFLAGS BLAS_CFLAGS BLAS_LIBS NVCC \
        prefix exec_prefix bindir datarootdir datadir mandir; do
        eval "printf '%s = %s\n' $name \"\$$name\"" >>config.mk
    done])
AC_OUTPUT
