\name{select_landmarks}
\alias{select_landmarks}
\title{Choose landmarks}
\description{
Chooses a subset that keeps rare clusters: the rows that the \code{landmarks} option of \code{\link{tsne}} and
\code{\link{umap}} fits, given the same seed.
}
\usage{
select_landmarks(x, landmarks, metric = NULL, standardize = FALSE, pca = NULL,
  seed = NULL, backend = NULL, threads = NULL, verbose = FALSE, arcsinh = NULL,
  counts = FALSE, batch = NULL, target_sum = NULL, genes = NULL, clip = NULL,
  diversity = NULL)
}
\arguments{
\item{x}{Data with a row for each point, dense or sparse.}
\item{landmarks}{How many rows to choose, or what fraction if below 1.}
\item{metric, arcsinh, standardize, pca}{How rows are preprocessed and compared; see \code{\link{knn}}.}
\item{counts, batch, target_sum, genes, clip, diversity}{Reduce raw counts and correct batches first; see
  \code{\link{reduce_cells}}.}
\item{seed, backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
The row numbers, in ascending order.
}
\examples{
chosen <- select_landmarks(iris[1:4], 0.5, seed = 1)
map <- umap(iris[chosen, 1:4])
plot(predict(map, iris), col = iris$Species)
}
