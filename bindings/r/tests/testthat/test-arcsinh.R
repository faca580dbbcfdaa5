cofactors <- c(0, 0, 5, 150, 0, 150)
by_name <- c(gene6 = 150, gene4 = 150, gene3 = 5)
transformed <- function(x) {
  for (at in which(cofactors > 0)) x[, at] <- asinh(x[, at] / cofactors[at])
  x
}

test_that("every function that standardises can take the arcsinh first", {
  for (name in getNamespaceExports("nearfold")) {
    arguments <- names(formals(getExportedValue("nearfold", name)))
    expect_identical("arcsinh" %in% arguments, "standardize" %in% arguments, label = name)
  }
  ready <- transformed(points)
  expect_equal(
    knn(points, query = points + 1, arcsinh = cofactors)$dist,
    knn(ready, query = transformed(points + 1))$dist,
    tolerance = 1e-4
  )
  expect_equal(knn_graph(points, arcsinh = cofactors)$weights, knn_graph(ready)$weights)
  expect_equal(
    evaluate(points, ready[, c(2L, 4L)], arcsinh = cofactors, seed = 1)$neighborhoods,
    evaluate(ready, ready[, c(2L, 4L)], seed = 1)$neighborhoods,
    tolerance = 1e-4
  )
})

test_that("cofactors go by name, or by position with or without the columns that are left out", {
  expected <- short_umap(points, arcsinh = cofactors)$layout
  expect_false(identical(expected, short_umap(points)$layout))
  expect_identical(short_umap(points, arcsinh = by_name)$layout, expected)
  frame <- data.frame(id = 1:150, points[, 1:3], kind = classes, points[, 4:6])
  for (given in list(by_name, c(by_name, id = 0), cofactors, c(9, cofactors[1:3], 9, cofactors[4:6]))) {
    expect_identical(suppressWarnings(short_umap(frame, arcsinh = given))$layout, expected)
  }
})

test_that("bad cofactors are refused", {
  refused <- function(x, arcsinh, message) {
    expect_error(suppressWarnings(umap(x, arcsinh = arcsinh)), message, class = "nearfold_option_error")
  }
  refused(points, c(CD4 = 5), 'names "CD4", but the data has only gene1')
  refused(data.frame(id = 1:150, points), c(id = 5), 'names "id"')
  refused(unname(points), by_name, "no column names")
  refused(points, c(gene1 = 5, gene1 = 6), "twice")
  refused(points, c(5, 5), "6 columns")
  refused(points, -5, "^arcsinh is -5")
  refused(points, "5", "must be a number")
  refused(dist(points), 5, "^arcsinh is set")
})

test_that("a saved model repeats the arcsinh on raw rows, dense or sparse", {
  counts <- pmax(points, 0)
  for (x in list(counts, Matrix::Matrix(counts, sparse = TRUE))) {
    map <- short_umap(x, arcsinh = 150)
    saveRDS(map, path <- tempfile())
    # A fitted row keeps its position only if it is preprocessed as it was in the fit.
    expect_identical(predict(readRDS(path), x), map$layout)
    expect_equal(knn(x, arcsinh = 150)$dist, knn(asinh(counts / 150))$dist, tolerance = 1e-4)
    components <- pca(x, arcsinh = by_name, standardize = TRUE)
    expect_equal(components$center, colMeans(transformed(counts)), tolerance = 1e-5)
    expect_equal(predict(components, x), components$scores, tolerance = 1e-4)
  }
})

test_that("a column with a cofactor gets no origin, and the others keep theirs", {
  far <- points + rep(c(1.7e9, 1.7e9, 0, 0, 0, 0), each = 150L)
  expect_equal(knn(far, arcsinh = c(gene1 = 5))$dist, knn(points[, -1L])$dist, tolerance = 1e-4)
})
