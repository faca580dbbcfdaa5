\name{run_umap}
\alias{run_umap}
\alias{run_tsne}
\title{Add a map to a Seurat object or a SingleCellExperiment}
\description{
Maps the cells, and stores the result where that package's plots look for it.
}
\usage{
run_umap(object, from = NULL, components = NULL, name = NULL, keep_model = FALSE, ...,
  batch = NULL)

run_tsne(object, from = NULL, components = NULL, name = NULL, keep_model = FALSE, ...,
  batch = NULL)
}
\arguments{
\item{object}{A \code{Seurat} object or a \code{SingleCellExperiment}.}
\item{from}{What to embed: by default the reduction \code{"pca"} in Seurat, and \code{"PCA"} otherwise. It may name
  any reduction or assay, and in Seurat also stored neighbours or a graph. A Seurat assay gives its normalised data.}
\item{components}{Which of its columns to use: their numbers, or one number n for the first n. By default
  all; but of an assay, the variable genes if any are marked, by \code{VariableFeatures}, by \code{rowSubset} or in
  \code{rowData(object)$highly_variable}.}
\item{name}{The new reduction's name: by default \code{"umap"} or \code{"tsne"} in Seurat, and \code{"UMAP"} or
  \code{"TSNE"} otherwise.}
\item{keep_model}{Whether to keep a model with the map.}
\item{\dots}{Options of \code{\link{umap}} or \code{\link{tsne}}, with their defaults. \code{arcsinh} needs \code{from},
  and \code{counts} does not apply.}
\item{batch}{The names of columns of the cells' metadata, whose batches Harmony corrects first.}
}
\value{
The object with its new reduction. The whole \code{nearfold_map} is in \code{Misc(object[[name]], "nearfold")} or
\code{metadata(object)$nearfold[[name]]}.
}
\examples{
if (requireNamespace("SeuratObject", quietly = TRUE)) {
  cells <- run_umap(SeuratObject::pbmc_small, components = 1:10, seed = 1)
  head(SeuratObject::Embeddings(cells, "umap"))
}
}
