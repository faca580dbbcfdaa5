\name{knn}
\alias{knn}
\alias{print.nearfold_knn}
\title{Find nearest neighbours}
\description{
Finds each row's nearest other rows, or each query's nearest rows.
}
\usage{
knn(x, k = NULL, query = NULL, metric = NULL, standardize = FALSE, pca = NULL,
  search = NULL, recall = NULL, seed = NULL, backend = NULL, threads = NULL,
  verbose = FALSE, arcsinh = NULL, counts = FALSE, batch = NULL, target_sum = NULL,
  genes = NULL, clip = NULL, diversity = NULL)
}
\arguments{
\item{x}{Data with a row for each point, dense or sparse.}
\item{k}{Neighbours for each row, not counting itself; 15 by default.}
\item{query}{Other rows, to find neighbours for among the rows of \code{x}. Named columns are matched by name.}
\item{arcsinh}{First replace each value by \code{asinh(x / cofactor)}, as is usual in cytometry. Give one cofactor,
  one for each column, or a named vector such as \code{c(CD3 = 150, CD4 = 150)}. Columns with 0, or not named, stay
  as they are. \code{query} and \code{predict} take raw values too.}
\item{standardize}{Then centre each column and scale it to unit variance.}
\item{pca}{Then reduce the data to this many principal components.}
\item{metric}{Then measure \code{"euclidean"} (the default), \code{"cosine"}, \code{"correlation"},
  \code{"manhattan"}, \code{"chebyshev"} or \code{"inner-product"} distance. Or, with neither \code{standardize} nor
  \code{pca}: \code{"jaccard"} (also \code{"tanimoto"}) or \code{"dice"}, for which any value but 0 is present;
  \code{"hamming"}, the share of columns that differ; or \code{"hellinger"}, for counts or shares.}
\item{search}{\code{"exact"}, \code{"approximate"}, or \code{"auto"} (the default), which is exact where that is
  about as fast.}
\item{recall}{The fraction of true neighbours that an approximate search must find; 0.99 by default.}
\item{counts, batch, target_sum, genes, clip, diversity}{Reduce raw counts and correct batches first; see
  \code{\link{reduce_cells}}. They do not go with \code{query}.}
\item{seed, backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
A \code{nearfold_knn}: a list of the matrices \code{idx} and \code{dist}, with the nearest first, and a \code{report}.
Indices count from 1, and a row does not list itself.
}
\examples{
lists <- knn(iris[1:4], k = 5)
head(lists$idx)
knn(iris[-1, 1:4], k = 3, query = iris[1, 1:4])$dist
}
