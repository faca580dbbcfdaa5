\name{nearfold-package}
\alias{nearfold-package}
\alias{nearfold}
\alias{devices}
\title{Inputs, seeds, back ends and conditions}
\description{
What the functions of nearfold share. An option that is \code{NULL} takes the engine's default, and each result's
\code{report$options} holds the values that were used.
}
\usage{
devices()
}
\value{
\code{devices} gives a data frame of each back end's hardware, or the reason that it has none.
}
\section{Inputs}{
\describe{
\item{Data}{A numeric matrix, a data frame, a sparse \code{Matrix}, or a map, or a result of \code{\link{pca}} or
  \code{\link{reduce_cells}}, with a row for each point. No value may be missing. Values are rounded to 32-bit floats; columns far from 0, such as
  times, are shifted first. A data frame's text, ids, labels, dates and earlier maps are left out, with a warning. A
  matrix is used whole.}
\item{Distances}{A \code{dist} object, or a square matrix with \code{input = "distances"}. One triangle is enough.}
\item{Neighbours}{The lists of \code{\link{knn}}, uwot, Rtsne, Seurat, BiocNeighbors, RANN, FNN or fastEmbedR, counted
  from 1, with or without the row itself. \code{metric} says what their distances mean.}
\item{A graph}{A result of \code{\link{knn_graph}}, a Seurat \code{Graph}, or a square matrix with
  \code{input = "graph"}.}
}
Layouts, labels and neighbour lists that have the same row names as the data are matched to it by name. If one has a
data frame's automatic row names (1, 2, 3, \dots) and the other has those numbers shuffled, the call fails, since they
may be ids or only positions.
}
\section{Running}{
\describe{
\item{\code{seed}}{One seed, input, back end and machine give the same numbers, here and on the command line. By
  default it is drawn from R's generator, so \code{\link{set.seed}} makes results repeat.}
\item{\code{backend}}{One that \code{devices()} lists, or \code{"auto"}. If it cannot run, the call fails. The
  default is the option \code{nearfold.backend}, then the variable \env{NEARFOLD_BACKEND}, then \code{"cpu"}.}
\item{\code{threads}}{By default the option \code{nearfold.threads}, then one for each core that the job may use.
  No result depends on it.}
\item{\code{verbose}}{Whether to announce each stage in a message.}
}
A call that would need more memory than is free, or more bytes than the option \code{nearfold.memory_limit}, is
refused before any work. The option \code{nearfold.device_memory_limit} limits the bytes used on a GPU, and
\code{nearfold.gpu} chooses one of several, counted from 0. Dense rows that do not fit are searched in shards. The
report then has \code{search$shard_rows}; set the option \code{nearfold.shard_rows} to that to repeat the result.
Calls can be interrupted. They work in \code{parallel::mclapply}, except on a GPU that the parent has used.
}
\section{Conditions}{
Errors have the class \code{nearfold_error}, and one of \code{nearfold_option_error}, \code{nearfold_data_error},
\code{nearfold_model_error}, \code{nearfold_backend_error}, \code{nearfold_memory_error} and
\code{nearfold_internal_error}. Warnings have the class \code{nearfold_warning}.
}
\examples{
devices()
tryCatch(tsne(iris[1:4], perplexity = 500), nearfold_option_error = conditionMessage)
}
