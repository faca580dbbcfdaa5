\name{predict.nearfold_model}
\alias{predict.nearfold_model}
\alias{predict.nearfold_map}
\alias{predict_graph}
\alias{inverse_transform}
\alias{read_model}
\alias{write_model}
\alias{print.nearfold_model}
\title{Place new rows on a map, and save its model}
\description{
The map stays fixed, and a row's position does not depend on the other new rows, unless the model corrects batches.
The first call builds a search index. Later calls reuse it, and it is freed with the model.

Maps and models are plain R data, so \code{\link{saveRDS}} keeps them too. A model contains the fitted rows, and
anyone who has it can read them. So \code{write_model} keeps the permissions of a file that it replaces, or of the file
that the model was read from, if they are stricter.
}
\usage{
\method{predict}{nearfold_model}(object, newdata, details = FALSE, backend = NULL,
  threads = NULL, verbose = FALSE, batch = NULL, ...)

\method{predict}{nearfold_map}(object, newdata, details = FALSE, backend = NULL,
  threads = NULL, verbose = FALSE, batch = NULL, ...)

predict_graph(object, newdata, batch = NULL, backend = NULL, threads = NULL,
  verbose = FALSE)

inverse_transform(object, points, backend = NULL, threads = NULL, verbose = FALSE)

read_model(path)

write_model(object, path)
}
\arguments{
\item{object}{A map that kept its model, or a model.}
\item{newdata}{The new rows, raw: the model repeats its preprocessing. Named columns are matched by name.
  Under \code{counts}, a few missing genes count as zeros, with a warning.
  For a map of distances, give each new row's distances to the fitted rows.}
\item{batch}{For a model that was fitted with \code{batch}, the new rows' batches, which are corrected onto the
  fitted rows. By default they are one batch. Pass each batch whole.}
\item{points}{Coordinates on the map, with a row for each point.}
\item{details}{Whether to return more than the coordinates.}
\item{path}{A model file, as the command line and the Python package read and write it.}
\item{\dots}{Must be empty.}
\item{backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
\code{predict} gives a matrix of coordinates; with \code{details}, a list of \code{layout}, \code{novelty}, a
\code{report} and any \code{labels}, as from \code{\link{predict_labels}}.
Novelty is about 1 for a row like the fitted ones, and larger for an unusual one.
A map whose \code{layout} was changed is refused; pass its \code{model} for coordinates on the fitted layout.

\code{predict_graph} gives the weights of the edges from the new rows to a UMAP's fitted ones, as a sparse matrix.

\code{inverse_transform} gives a row of data for each point: the mean of the fitted rows around it, taken back through
the preprocessing. What that discarded stays lost, so counts come back normalised.

\code{read_model} gives a \code{nearfold_model}. \code{write_model} returns \code{path}, and never leaves half a file.
}
\examples{
new <- seq(5, 150, by = 5)
map <- umap(iris[-new, 1:4], seed = 1)
plot(map, labels = iris$Species[-new])
points(predict(map, iris[new, ]), pch = 4)
inverse_transform(map, rbind(colMeans(map$layout[1:20, ])))

path <- write_model(map, tempfile())
read_model(path)
unlink(path)
}
