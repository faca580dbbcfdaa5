# Principal components.

pca <- function(x, dims = NULL, standardize = FALSE, solver = NULL, seed = NULL, backend = NULL,
                threads = NULL, verbose = FALSE, arcsinh = NULL) {
  options <- arguments_except("x")
  x <- describe_data(x, "x", arcsinh)
  found <- engine("pca", options, x = x)
  result <- list(
    scores = with_dimnames(found$scores, row_names(x), "pc"),
    loadings = with_dimnames(found$loadings, column_names(x), "pc"),
    center = stats::setNames(found$center, column_names(x)),
    scale = stats::setNames(found$scale, column_names(x)),
    variance = found$report$pca$explained_variance,
    variance_ratio = found$report$pca$explained_variance_ratio,
    report = found$report
  )
  if (!is.null(x$cofactors)) result$arcsinh <- rep_len(x$cofactors, x$columns)
  structure(result, class = "nearfold_pca")
}

as.matrix.nearfold_pca <- function(x, ...) x$scores

predict.nearfold_pca <- function(object, newdata, ...) {
  check_no_dots(...)
  newdata <- match_columns(newdata, "newdata", rownames(object$loadings))
  if (is.data.frame(newdata)) newdata <- numeric_columns(newdata, "newdata")
  if (NCOL(newdata) != nrow(object$loadings)) {
    fail("data", "newdata has ", NCOL(newdata), " columns, but the components have ", nrow(object$loadings))
  }
  if (!is.null(object[["arcsinh"]])) newdata <- apply_arcsinh(newdata, object$arcsinh)
  # Centred after the product, so that sparse rows stay sparse.
  weights <- object$loadings / object$scale
  sweep(as.matrix(newdata %*% weights), 2L, drop(object$center %*% weights))
}

# Zeros stay zeros, so a sparse matrix stays sparse.
apply_arcsinh <- function(x, cofactors) {
  scale <- function(values, cofactors) ifelse(cofactors > 0, asinh(values / cofactors), values)
  if (inherits(x, "sparseMatrix")) {
    x <- as_compressed(x)
    x@x <- scale(x@x, rep(cofactors, diff(x@p)))
  } else {
    x <- as.matrix(x)
    x[] <- scale(x, rep(cofactors, each = nrow(x)))
  }
  x
}
