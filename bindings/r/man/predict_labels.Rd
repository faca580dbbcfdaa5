\name{predict_labels}
\alias{predict_labels}
\alias{add_labels}
\title{Transfer labels to new rows}
\description{
\code{add_labels} keeps classes, such as cell types or clusters, in a map's model and its file.
\code{predict_labels} gives each new row the commonest class among up to 15 of its nearest fitted rows, in the data
and not on the map. A model from the command line already has its labels and clusters.
}
\usage{
add_labels(object, labels)

predict_labels(object, newdata, batch = NULL, backend = NULL, threads = NULL,
  verbose = FALSE)
}
\arguments{
\item{object}{A map that kept its model, or a model.}
\item{labels}{A class for each row of \code{object$layout}: a vector, a factor or a result of \code{\link{cluster}}, or
  a data frame or list of several. Each replaces any of its name, which is \code{"label"} if it has none. \code{NA} is
  an unknown class.}
\item{newdata, batch}{As for \code{\link[=predict.nearfold_model]{predict}}.}
\item{backend, threads, verbose}{See \link{nearfold-package}.}
}
\value{
\code{add_labels} gives \code{object} with its labels.

\code{predict_labels} gives a data frame with two columns for each NAME of the model's labels. \code{predicted_NAME} is
the class as text, or \code{NA} where no voter has one. \code{predicted_NAME_confidence} is its share of the vote.
}
\examples{
new <- seq(5, 150, by = 5)
map <- add_labels(umap(iris[-new, 1:4], seed = 1), iris[-new, "Species", drop = FALSE])
table(predict_labels(map, iris[new, ])$predicted_Species, iris$Species[new])
}
