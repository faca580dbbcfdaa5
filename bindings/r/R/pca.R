# Principal components.

pca <- function(x, dims = NULL, standardize = FALSE, solver = NULL, seed = NULL, backend = NULL,
                threads = NULL, verbose = FALSE) {
  options <- options_but("x")
  x <- describe_data(x, "x")
  found <- engine("pca", options, x = x)
  result <- list(
    scores = numbered(found$scores, row_names(x), "pc"),
    loadings = numbered(found$loadings, column_names(x), "pc"),
    center = stats::setNames(found$center, column_names(x)),
    scale = stats::setNames(found$scale, column_names(x)),
    variance = found$report$pca$explained_variance,
    variance_ratio = found$report$pca$explained_variance_ratio,
    report = found$report
  )
  structure(result, class = "nearfold_pca")
}

as.matrix.nearfold_pca <- function(x, ...) x$scores

predict.nearfold_pca <- function(object, newdata, ...) {
  refuse_others(...)
  newdata <- match_columns(newdata, "newdata", rownames(object$loadings))
  if (is.data.frame(newdata)) newdata <- numeric_columns(newdata, "newdata")
  if (NCOL(newdata) != nrow(object$loadings)) {
    fail("data", "newdata has ", NCOL(newdata), " columns, but the components have ", nrow(object$loadings))
  }
  # Centred after the product, so that sparse rows stay sparse.
  weights <- object$loadings / object$scale
  sweep(as.matrix(newdata %*% weights), 2L, drop(object$center %*% weights))
}
