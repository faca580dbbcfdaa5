\name{reduce_cells}
\alias{reduce_cells}
\alias{as.matrix.nearfold_reduction}
\alias{print.nearfold_reduction}
\title{Reduce raw counts, and correct batches}
\description{
Turns raw counts into principal components, corrects batches with Harmony, or both. \code{\link{umap}},
\code{\link{tsne}}, \code{\link{cluster}} and the other stages take the same arguments, and then work on these scores.
A map's model repeats the steps on new rows.
}
\usage{
reduce_cells(x, counts = FALSE, batch = NULL, pca = NULL, target_sum = NULL,
  genes = NULL, clip = NULL, diversity = NULL, arcsinh = NULL, standardize = FALSE,
  seed = NULL, backend = NULL, threads = NULL, verbose = FALSE)
}
\arguments{
\item{x}{Data with a row for each cell, dense or sparse. Transpose a matrix from Seurat or Bioconductor.}
\item{counts}{Whether \code{x} holds raw counts of genes. If so, normalise each cell, take log1p, keep the variable
  genes, scale them, and reduce them to \code{pca} components.}
\item{batch}{Each row's batch, such as its sample or donor: a vector or factor, or a data frame, list or matrix of
  several. None may be \code{NA}, and a batch needs two rows. Names are matched to the row names of \code{x}.}
\item{pca}{The number of components. By default 30 for counts, sparse data or over 128 columns; other data is
  corrected as it is.}
\item{target_sum}{Normalise each cell's counts to this total; 10,000 by default.}
\item{genes}{The number of variable genes to choose, 2,000 by default; or \code{TRUE} for each column to use, such as
  \code{colnames(x) \%in\% VariableFeatures(object)}.}
\item{clip}{Clip each gene at this many standard deviations from its mean; 10 by default.}
\item{diversity}{How strongly Harmony mixes the batches: its theta, 2 by default.}
\item{arcsinh, standardize}{The first steps for data that is not counts; see \code{\link{knn}}.}
\item{seed, backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
A \code{nearfold_reduction}, which other functions take as data: a list of
\item{scores}{the corrected rows; \code{as.matrix} gives them too}
\item{loadings}{a row for each column of \code{x}, or \code{NULL} if the scores are not components}
\item{variable_genes}{for counts, \code{TRUE} for each column that was used}
\item{report}{the resolved options, the time of each stage and any warnings}
}
\examples{
set.seed(1)
rates <- matrix(rgamma(3 * 200, shape = 0.5), 3)
cells <- matrix(rpois(300 * 200, 4 * rates[rep(1:3, 100), ]), 300)
reduced <- reduce_cells(cells, counts = TRUE, batch = rep(c("a", "b"), each = 150), genes = 50)
reduced
table(cluster(reduced)$membership)
}
