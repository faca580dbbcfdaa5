# Scores of one layout against its data, and of two layouts against each other.

evaluate <- function(x, layout, labels = NULL, neighbors = NULL, voters = NULL, metric = NULL,
                     standardize = FALSE, sample = NULL, seed = NULL, threads = NULL, arcsinh = NULL,
                     pca = NULL, counts = FALSE, batch = NULL, target_sum = NULL, genes = NULL, clip = NULL,
                     diversity = NULL) {
  options <- arguments_except("x", "layout", "labels")
  x <- describe_data(x, "x", arcsinh)
  layout <- in_order_of(x, describe_layout(layout, "layout"))
  labels <- class_codes(if (is.null(row_names(x)) && !is.null(row_names(layout))) layout else x, labels)
  if (anyNA(labels)) fail("data", "labels has NA at row ", which.max(is.na(labels)), "; every row needs one")
  scores <- engine("evaluate", options, x = x, layout = layout, labels = labels)
  scores$neighborhoods <- as_table(scores$neighborhoods)
  structure(scores, class = "nearfold_evaluation")
}

compare <- function(x, y, neighbors = NULL, sample = NULL, seed = NULL, threads = NULL) {
  options <- arguments_except("x", "y")
  x <- describe_layout(x, "x")
  y <- in_order_of(x, describe_layout(y, "y"))
  structure(engine("compare", options, x = x, y = y), class = "nearfold_comparison")
}
