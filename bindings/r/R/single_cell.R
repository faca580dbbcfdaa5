# Adds a map to a Seurat object or a SingleCellExperiment. Their packages are loaded only for such an object.

run_tsne <- function(object, from = NULL, components = NULL, name = NULL, keep_model = FALSE, ...,
                     batch = NULL) {
  check_arguments(from, ...)
  batches <- cell_columns(object, batch)
  fit <- function(x) tsne(x, keep_model = keep_model, batch = batches, ...)
  add_map(object, from, components, name, fit, c(Seurat = "tsne", key = "tSNE_", experiment = "TSNE"))
}

run_umap <- function(object, from = NULL, components = NULL, name = NULL, keep_model = FALSE, ...,
                     batch = NULL) {
  check_arguments(from, ...)
  batches <- cell_columns(object, batch)
  fit <- function(x) umap(x, keep_model = keep_model, batch = batches, ...)
  add_map(object, from, components, name, fit, c(Seurat = "umap", key = "UMAP_", experiment = "UMAP"))
}

check_arguments <- function(from, ..., dims = NULL, arcsinh = NULL, counts = NULL) {
  # An assay may be normalised, or cut to its variable genes, before it gets here.
  if (is_set(counts)) fail("option", "counts does not apply here; pass t(counts) to umap() or tsne()")
  if (length(dims) > 1L) fail("option", "dims is the layout's dimension; for Seurat's dims, use components")
  if (is.null(from) && !is.null(arcsinh)) {
    fail("option", "arcsinh would apply to principal components; name an assay of raw values as from")
  }
}

# The columns of the cells' metadata that `batch` names.
cell_columns <- function(object, batch) {
  if (is.null(batch) || !inherits(object, c("Seurat", "SingleCellExperiment"))) {
    return(NULL)
  }
  known <- if (inherits(object, "Seurat")) object[[]] else SummarizedExperiment::colData(object)
  if (!is.character(batch) || !all(batch %in% names(known))) {
    fail("option", "batch must name columns of the cells' metadata, which has ", toString(names(known)))
  }
  known[unique(batch)]
}

# `defaults` holds each package's usual names for this kind of map.
add_map <- function(object, from, components, name, fit, defaults) {
  if (!is.null(name) && !(is.character(name) && isTRUE(nzchar(name, keepNA = TRUE)))) {
    fail("option", "name must be one string")
  }
  fit_part <- function(x, variable = NULL) {
    # The other genes are mostly noise, and Seurat and Bioconductor leave them out too.
    if (is.null(components) && length(variable)) x <- x[, variable, drop = FALSE]
    fit(keep_components(x, components))
  }
  if (inherits(object, "Seurat")) {
    key <- if (is.null(name)) defaults[["key"]] else paste0(gsub("[^[:alnum:]]", "", name), "_")
    add_to_seurat(object, from %||% "pca", name %||% defaults[["Seurat"]], key, fit_part)
  } else if (inherits(object, "SingleCellExperiment")) {
    add_to_experiment(object, from %||% "PCA", name %||% defaults[["experiment"]], fit_part)
  } else {
    fail("data", "object is of class ", class(object)[1L], ", not Seurat or SingleCellExperiment")
  }
}

keep_components <- function(x, components) {
  if (is.null(components)) {
    return(x)
  }
  if (is.null(dim(x)) || inherits(x, "Graph")) {
    fail("option", "components do not apply where from names neighbours or a graph")
  }
  if (!is.numeric(components) || !all(components %in% seq_len(ncol(x)))) {
    fail("option", "components must be column numbers from 1 to ", ncol(x))
  }
  x[, if (length(components) == 1L) seq_len(components) else components, drop = FALSE]
}

check_part <- function(from, parts) {
  if (!isTRUE(from %in% parts)) {
    fail("option", "from is ", deparse1(from), ", but the object has only ", toString(parts))
  }
}

add_to_seurat <- function(object, from, name, key, fit) {
  check_part(from, names(c(object@reductions, object@assays, object@neighbors, object@graphs)))
  part <- object[[from]]
  assay <- SeuratObject::DefaultAssay(object)
  variable <- NULL
  if (from %in% names(object@reductions)) {
    assay <- SeuratObject::DefaultAssay(part)
    part <- SeuratObject::Embeddings(part)
  } else if (from %in% names(object@assays)) {
    assay <- from
    part <- Matrix::t(SeuratObject::GetAssayData(part))
    variable <- which(colnames(part) %in% SeuratObject::VariableFeatures(object[[from]]))
  }
  map <- fit(part, variable)
  layout <- with_dimnames(map$layout, rownames(map$layout) %||% colnames(object), key)
  object[[name]] <- SeuratObject::CreateDimReducObject(
    embeddings = layout, key = key, assay = assay, global = TRUE, misc = list(nearfold = map)
  )
  object
}

add_to_experiment <- function(object, from, name, fit) {
  reductions <- SingleCellExperiment::reducedDimNames(object)
  check_part(from, c(reductions, SummarizedExperiment::assayNames(object)))
  map <- if (from %in% reductions) {
    fit(SingleCellExperiment::reducedDim(object, from))
  } else {
    # As rowSubset() marks them, and as they come from an AnnData.
    genes <- SummarizedExperiment::rowData(object)
    marks <- Find(is.logical, list(genes[["subset"]], genes[["highly_variable"]]), nomatch = FALSE)
    fit(Matrix::t(SummarizedExperiment::assay(object, from)), which(marks))
  }
  SingleCellExperiment::reducedDim(object, name) <- map$layout
  S4Vectors::metadata(object)$nearfold[[name]] <- map
  object
}
