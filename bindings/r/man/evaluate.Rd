\name{evaluate}
\alias{evaluate}
\alias{compare}
\alias{print.nearfold_evaluation}
\alias{print.nearfold_comparison}
\title{Score a layout}
\description{
\code{evaluate} scores how faithful a layout is to its data, and \code{compare} how alike two layouts are.
}
\usage{
evaluate(x, layout, labels = NULL, neighbors = NULL, voters = NULL, metric = NULL,
  standardize = FALSE, sample = NULL, seed = NULL, threads = NULL, arcsinh = NULL,
  pca = NULL, counts = FALSE, batch = NULL, target_sum = NULL, genes = NULL,
  clip = NULL, diversity = NULL)

compare(x, y, neighbors = NULL, sample = NULL, seed = NULL, threads = NULL)
}
\arguments{
\item{x}{For \code{evaluate} the data, dense or sparse, and for \code{compare} a map or a matrix of coordinates.}
\item{layout, y}{A map or a matrix of coordinates, for the same rows. They are matched by name if they have names.}
\item{labels}{A class for each row, for the accuracy and the silhouette.}
\item{neighbors}{The sizes of neighbourhood to score: by default 5, 15 and 50, and for \code{compare} 15.}
\item{voters}{How many of a row's nearest in the layout vote on its class; 10 by default.}
\item{metric, arcsinh, standardize, pca}{How the data's rows are preprocessed and compared; see \code{\link{knn}}.}
\item{sample}{Score at most this many rows, each against all rows; 5,000 by default.}
\item{counts, batch, target_sum, genes, clip, diversity}{Reduce raw counts and correct batches first; see
  \code{\link{reduce_cells}}.}
\item{seed, threads}{See \link{nearfold-package}.}
}
\value{
\code{evaluate} gives a list with \code{neighborhoods}, a data frame of trustworthiness, continuity and preservation
for each size; \code{distance_rank_correlation}; and with labels \code{knn_accuracy} and \code{silhouette}.

\code{compare} gives a list with \code{identical}, \code{coordinate_correlation}, \code{procrustes_rmsd},
\code{neighbor_overlap} and \code{distance_correlation}.
}
\examples{
map <- umap(iris[1:4], seed = 1)
evaluate(iris[1:4], map, labels = iris$Species)
compare(map, umap(iris[1:4], seed = 2))
}
