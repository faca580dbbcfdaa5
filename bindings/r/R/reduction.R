# Raw counts and batches: their reduction alone, their arguments in any call, and the genes of new cells.

# purrr and Bioconductor each have a reduce().
reduce_cells <- function(x, counts = FALSE, batch = NULL, pca = NULL, target_sum = NULL, genes = NULL,
                         clip = NULL, diversity = NULL, arcsinh = NULL, standardize = FALSE, seed = NULL,
                         backend = NULL, threads = NULL, verbose = FALSE) {
  options <- arguments_except("x")
  if (isFALSE(counts) && is.null(batch)) {
    fail("option", "counts is FALSE and there is no batch; for plain components, use pca()")
  }
  x <- describe_data(x, "x", arcsinh)
  found <- engine("reduce", options, x = x)
  has_components <- !is.null(found$loadings)
  is_variable <- seq_len(x$columns) %in% (found$variable_genes + 1)
  result <- list(
    scores = with_dimnames(found$scores, row_names(x), "pc"),
    loadings = if (has_components) with_dimnames(found$loadings, column_names(x), "pc"),
    variable_genes = if (any(is_variable)) stats::setNames(is_variable, column_names(x)),
    report = found$report
  )
  if (!has_components) colnames(result$scores) <- column_names(x)
  structure(result, class = "nearfold_reduction")
}

as.matrix.nearfold_reduction <- function(x, ...) x$scores

# Converts `batch`, and a mask as `genes`, for the described table `data`.
with_cells <- function(options, data) {
  reason <- Find(function(name) is_set(options[[name]]), c("counts", "batch"))
  if (!is.null(reason) && !is.null(options[["query"]])) {
    fail("option", reason, " is set, but query cannot be reduced with x; use predict() on a map")
  }
  options["batch"] <- list(label_columns(data, options[["batch"]], "batch", "batch"))
  if (is.logical(options[["genes"]]) && isTRUE(options[["counts"]])) {
    options[c("marks", "genes")] <- list(gene_marks(data, options[["genes"]]), NULL)
  } else if (is.logical(options[["genes"]])) {
    fail("option", "genes is set, but the data is not taken as counts")
  }
  options
}

gene_marks <- function(data, genes) {
  if (length(genes) != data$columns) {
    fail("option", "genes has ", length(genes), " values, but x has ", data$columns, " columns")
  }
  if (!any(genes)) fail("option", "genes marks no gene; mark some, or give a number")
  at <- gene_places(column_names(data), names(genes))
  if (length(at) && !anyNA(at)) genes[at] else genes
}

# Where each wanted gene is among the given ones. Repeated names count as Seurat makes them unique.
gene_places <- function(wanted, given) {
  match(make.unique(as.character(wanted)), make.unique(as.character(given)))
}

# New cells in the `wanted` columns. Those that they lack hold zeros, and are listed as `absent`.
describe_new_counts <- function(x, name, wanted) {
  if (is.null(wanted) || is.null(colnames(x))) {
    return(describe_table(x, name))
  }
  if (is.data.frame(x)) x <- as_matrix(Filter(is.numeric, as.data.frame(x)), name)
  at <- gene_places(wanted, colnames(x))
  present <- which(!is.na(at))
  if (!length(present)) {
    fail(
      "data", name, " has none of the model's genes as columns: it has ", toString(colnames(x), width = 40L),
      ", and the model has ", toString(wanted, width = 40L), "; name the genes alike, and put cells in rows"
    )
  }
  x <- x[, at[present], drop = FALSE]
  table <- describe_sparse(if (inherits(x, "sparseMatrix")) x else describe_dense(x, name)$values, name)
  table$indices <- present[table$indices + 1L] - 1L
  table[c("columns", "absent")] <- list(length(wanted), which(is.na(at)) - 1L)
  structure(table, column_names = wanted)
}
