\name{pca}
\alias{pca}
\alias{predict.nearfold_pca}
\alias{as.matrix.nearfold_pca}
\alias{print.nearfold_pca}
\title{Find principal components}
\description{
Finds the leading principal components, and projects new rows on them.
}
\usage{
pca(x, dims = NULL, standardize = FALSE, solver = NULL, seed = NULL, backend = NULL,
  threads = NULL, verbose = FALSE, arcsinh = NULL)

\method{predict}{nearfold_pca}(object, newdata, ...)
}
\arguments{
\item{x, newdata}{Data with a row for each point. Sparse data is never made dense.}
\item{dims}{The number of components; 2 by default.}
\item{arcsinh}{Cofactors for \code{asinh(x / cofactor)}, the first step; see \code{\link{knn}}.}
\item{standardize}{Scale each column to unit variance (dividing by n, not n - 1). Columns are always centred.}
\item{solver}{\code{"covariance"}, \code{"randomized"}, or \code{"auto"} (the default), which chooses by the number of columns.}
\item{object}{A result of \code{pca}.}
\item{\dots}{Must be empty.}
\item{seed, backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
A \code{nearfold_pca}: a list of \code{scores}, \code{loadings}, \code{center}, \code{scale}, \code{variance},
\code{variance_ratio}, a \code{report} and any \code{arcsinh}. \code{as.matrix} gives the scores, and \code{predict}
those of new rows.
}
\examples{
components <- pca(USArrests, dims = 3, standardize = TRUE)
components$variance_ratio
predict(components, USArrests["Ohio", ])
}
