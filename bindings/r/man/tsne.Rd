\name{tsne}
\alias{tsne}
\alias{as.matrix.nearfold_map}
\alias{print.nearfold_map}
\title{Make a t-SNE map}
\description{
Embeds the rows with t-SNE, with the defaults of openTSNE.
}
\usage{
tsne(x, dims = NULL, perplexity = NULL, neighbors = NULL, affinities = NULL,
  init = NULL, early_iterations = NULL, early_exaggeration = NULL,
  early_momentum = NULL, iterations = NULL, exaggeration = NULL, momentum = NULL,
  late_iterations = NULL, late_exaggeration = NULL, dof = NULL, learning_rate = NULL,
  max_step = NULL, repulsion = NULL, grid_spacing = NULL, theta = NULL,
  landmarks = NULL, nn = NULL, input = NULL, metric = NULL, standardize = FALSE,
  pca = NULL, search = NULL, recall = NULL, keep_model = NULL, keep_nn = FALSE,
  seed = NULL, backend = NULL, threads = NULL, verbose = FALSE, arcsinh = NULL,
  counts = FALSE, batch = NULL, target_sum = NULL, genes = NULL, clip = NULL,
  diversity = NULL, density = FALSE, density_weight = NULL, density_share = NULL,
  density_shift = NULL, min_grad_norm = NULL, iterations_without_progress = NULL)
}
\arguments{
\item{x}{Data with a row for each point, or its distances, neighbours or graph; see \link{nearfold-package}.}
\item{input}{What a plain or sparse matrix \code{x} holds: \code{"data"} (the default), \code{"distances"} or
  the edge weights of a \code{"graph"}.}
\item{dims}{The layout's dimensions: 1, 2 (the default) or 3.}
\item{perplexity}{The effective number of neighbours, 30 by default. With several, their affinities are averaged.}
\item{neighbors}{Neighbours for each row, not counting itself. By default three times the perplexity, so 90.}
\item{affinities}{\code{"gaussian"} (the default), or \code{"uniform"} over 15 neighbours, which is faster.}
\item{init}{\code{"pca"} (the default), \code{"spectral"}, \code{"random"}, or a layout to start from. That is
  rescaled if it is too large or too small for a map.}
\item{early_iterations, early_exaggeration, early_momentum}{The early phase: 250, 12 and 0.8 by default.}
\item{iterations, exaggeration, momentum}{The main phase, which follows it: 500, 1, and 0.85 up to
100,000 rows, rising to 0.93 at 300,000.}
\item{late_iterations, late_exaggeration}{A late phase, which runs if either is given: 100 and 4.}
\item{dof}{The kernel's degrees of freedom, 1 by default. Lower values show finer clusters.}
\item{learning_rate}{As in openTSNE. By default the number of rows divided by each phase's exaggeration.}
\item{max_step}{The longest move of a point in one iteration: 5 by default, \code{Inf} for no limit.}
\item{repulsion}{\code{"auto"} (the default), \code{"fft"}, \code{"barnes-hut"} or \code{"exact"}.}
\item{grid_spacing}{The spacing of the FFT's grid. Smaller is slower and more exact.}
\item{theta}{Barnes-Hut's opening angle, 0.5 by default. Giving it chooses that method.}
\item{density}{Whether dense groups get less room on the map than diffuse ones, as in den-SNE.}
\item{density_weight, density_share, density_shift}{How much density counts, in what last share of the run, and what is
  added to the variance of the map's log radii: 0.1, 0.3 and 0.1 by default.}
\item{min_grad_norm, iterations_without_progress}{End the run early, as scikit-learn does: once the gradient is this
  small, or the divergence has not fallen for so many iterations. By default it runs to its end.}
\item{landmarks}{Fit only this many rows, or this fraction if below 1, and then place the rest on the map.}
\item{nn}{Neighbour lists of the data \code{x}, to use in place of a search.}
\item{keep_model}{Whether to keep what \code{\link[=predict.nearfold_model]{predict}} needs, which includes the
  fitted rows. By default it is kept when \code{x} is data or distances.}
\item{keep_nn}{Whether to keep the neighbours that were found, for \code{\link{cluster}} or another map.}
\item{metric, arcsinh, standardize, pca, search, recall}{How rows are preprocessed and compared; see \code{\link{knn}}.}
\item{counts, batch, target_sum, genes, clip, diversity}{Reduce raw counts and correct batches first; see
  \code{\link{reduce_cells}}.}
\item{seed, backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
A \code{nearfold_map}: a list of
\item{layout}{the coordinates, with the row names of \code{x}; \code{as.matrix} gives them too}
\item{model}{the model, or \code{NULL}}
\item{nn}{the neighbours, or \code{NULL}}
\item{landmarks}{the rows that were fitted, or \code{NULL} if all were}
\item{report}{the resolved options, the device, the time of each stage, the search's recall and any warnings}
\item{disconnected}{the rows that have no edge, and so lie beyond the map's rim}
}
\examples{
map <- tsne(iris[1:4], perplexity = 20, seed = 1)
map
plot(map, labels = iris$Species)

tsne(dist(iris[1:4]), init = "random")
}
