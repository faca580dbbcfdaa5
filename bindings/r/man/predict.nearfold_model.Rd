\name{predict.nearfold_model}
\alias{predict.nearfold_model}
\alias{predict.nearfold_map}
\alias{read_model}
\alias{write_model}
\alias{print.nearfold_model}
\title{Place new rows on a map, and save its model}
\description{
The map stays fixed, and a row's place does not depend on the rows that come with it. Each call reads the model
and indexes its rows, so one call for many rows is much faster than many calls.

Maps and models are plain R data, so \code{\link{saveRDS}} keeps them too. A model holds the fitted rows: whoever has
it can read them. So \code{write_model} makes its file no more open than one that it replaces, or than the file that
the model was read from.
}
\usage{
\method{predict}{nearfold_model}(object, newdata, details = FALSE, backend = NULL,
  threads = NULL, verbose = FALSE, ...)

\method{predict}{nearfold_map}(object, newdata, details = FALSE, backend = NULL,
  threads = NULL, verbose = FALSE, ...)

read_model(path)

write_model(object, path)
}
\arguments{
\item{object}{A map that kept its model, or a model.}
\item{newdata}{The new rows. Where both they and the fitted rows name their columns, these are matched by name.
  For a map of distances, give each new row's distances to the fitted rows.}
\item{details}{Whether to return more than the coordinates.}
\item{path}{A model file, as the command line and the Python package read and write it.}
\item{\dots}{Must be empty.}
\item{backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
\code{predict} gives a matrix of coordinates; with \code{details}, a list of \code{layout}, \code{novelty} and a
\code{report}. Novelty is about 1 for a row like the fitted ones, and larger for one whose place means little.

\code{read_model} gives a \code{nearfold_model}. \code{write_model} returns \code{path}, and never leaves half a file.
}
\examples{
new <- seq(5, 150, by = 5)
map <- umap(iris[-new, 1:4], seed = 1)
plot(map, labels = iris$Species[-new])
points(predict(map, iris[new, ]), pch = 4)

path <- write_model(map, tempfile())
read_model(path)
unlink(path)
}
