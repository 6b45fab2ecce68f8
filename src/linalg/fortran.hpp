#pragma once

#include <cstddef>

// The Fortran interface, which every BLAS and LAPACK exports; the names of their C headers differ from maker to maker.
// The trailing sizes are the hidden lengths of the character arguments.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const double* alpha,
            const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
            const int* ldc, std::size_t = 1, std::size_t = 1);
void sgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const float* alpha,
            const float* a, const int* lda, const float* b, const int* ldb, const float* beta, float* c, const int* ldc,
            std::size_t = 1, std::size_t = 1);
void dsyrk_(const char* uplo, const char* trans, const int* n, const int* k, const double* alpha, const double* a,
            const int* lda, const double* beta, double* c, const int* ldc, std::size_t = 1, std::size_t = 1);
void dsytrd_(const char* uplo, const int* n, double* a, const int* lda, double* d, double* e, double* tau, double* work,
             const int* lwork, int* info, std::size_t = 1);
void dsterf_(const int* n, double* d, double* e, int* info);
void dstein_(const int* n, const double* d, const double* e, const int* m, const double* w, const int* iblock,
             const int* isplit, double* z, const int* ldz, double* work, int* iwork, int* ifail, int* info);
void dstedc_(const char* compz, const int* n, double* d, double* e, double* z, const int* ldz, double* work,
             const int* lwork, int* iwork, const int* liwork, int* info, std::size_t = 1);
void dormtr_(const char* side, const char* uplo, const char* trans, const int* m, const int* n, const double* a,
             const int* lda, const double* tau, double* c, const int* ldc, double* work, const int* lwork, int* info,
             std::size_t = 1, std::size_t = 1, std::size_t = 1);
void dpotrf_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t = 1);
void dtrtri_(const char* uplo, const char* diag, const int* n, double* a, const int* lda, int* info, std::size_t = 1,
             std::size_t = 1);
void dtrmm_(const char* side, const char* uplo, const char* transa, const char* diag, const int* m, const int* n,
            const double* alpha, const double* a, const int* lda, double* b, const int* ldb, std::size_t = 1,
            std::size_t = 1, std::size_t = 1, std::size_t = 1);
void dpotri_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t = 1);
void dpstrf_(const char* uplo, const int* n, double* a, const int* lda, int* piv, int* rank, const double* tol,
             double* work, int* info, std::size_t = 1);
}
// NOLINTEND(readability-identifier-naming)

namespace tessera::linalg {

/// OpenBLAS picks kernels by the processor's model, and takes slow ones for a model that is newer than itself. This
/// picks again by the instruction set, and says whether it did. Only for whoever owns the loaded copy of OpenBLAS.
bool choose_openblas_kernels() noexcept;

}  // namespace tessera::linalg
