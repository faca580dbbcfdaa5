test_that("both methods part the clusters and keep row names", {
  for (map in list(tsne(points, seed = 1), umap(points, seed = 1))) {
    expect_identical(purity(map$layout), 1)
    expect_identical(dimnames(as.matrix(map)), list(rownames(points), paste0(map$report$method, 1:2)))
    expect_true(all(c("neighbors", "layout") %in% map$report$stages$stage))
  }
})

test_that("set.seed governs the default seed, and a given seed leaves R's generator alone", {
  after <- function(start, ...) {
    set.seed(start)
    umap(points, epochs = 10, ...)
  }
  expect_identical(after(1, threads = 1)$layout, after(1, threads = 3)$layout)
  expect_false(identical(after(1)$layout, after(2)$layout))
  expect_identical(after(1, seed = after(2)$report$options$seed)$layout, after(2)$layout)
  state <- .Random.seed
  short_umap(points)
  expect_identical(.Random.seed, state)
})

test_that("every option reaches the engine", {
  search <- list(metric = "manhattan", standardize = TRUE, pca = 4, search = "exact", recall = 0.5, seed = 7)
  given <- c(search, list(
    dims = 3, perplexity = 8, neighbors = 20, init = "random", dof = 0.5, max_step = 2,
    repulsion = "barnes-hut", theta = 0.75
  ))
  used <- do.call(tsne, c(list(points), given, list(
    early_iterations = 3, early_exaggeration = 6, early_momentum = 0.25, iterations = 4, exaggeration = 2,
    momentum = 0.5, late_iterations = 5, late_exaggeration = 3, learning_rate = 10
  )))$report$options
  expect_identical(used[names(given)], given)
  phases <- unname(unlist(used[c("early", "main", "late")]))
  expect_equal(phases, c(3, 6, 0.25, 10, 4, 2, 0.5, 10, 5, 3, 0.5, 10))
  expect_identical(short_tsne(points, perplexity = c(5, 20))$report$options$perplexities, c(5, 20))
  expect_identical(short_tsne(points, affinities = "uniform")$report$options$affinities, "uniform")

  given <- c(search, list(
    dims = 5, neighbors = 10, min_dist = 0.25, spread = 2, init = "pca", epochs = 5, learning_rate = 0.5,
    negative_samples = 3, repulsion_strength = 2, local_connectivity = 2, mix_ratio = 0.5,
    label_weight = 0.75
  ))
  used <- do.call(umap, c(list(points, labels = replace(classes, 1:9, NA)), given))$report$options
  expect_identical(used[names(given)], given)
  expect_identical(short_umap(points, graph = "binary")$report$options$graph, "binary")
  expect_identical(short_tsne(points, grid_spacing = 0.5)$report$options$grid_spacing, 0.5)
  expect_identical(short_umap(points, a = 2, b = 1)$report$options[c("a", "b")], list(a = 2, b = 1))
})

test_that("a supplied start is used as it is", {
  expect_equal(umap(points, init = points[, 1:2], epochs = 0)$layout, points[, 1:2], ignore_attr = TRUE)
  expect_equal(umap(points, init = points[150:1, 1:2], epochs = 0)$layout, points[, 1:2], ignore_attr = TRUE)
})

test_that("landmarks are fitted, and the other rows placed", {
  map <- umap(points, landmarks = 0.5, seed = 1)
  expect_identical(map$landmarks, unname(select_landmarks(points, 75, seed = 1)))
  expect_identical(purity(map$layout), 1)
})

test_that("knn agrees with dist, with and without a query", {
  distances <- as.matrix(dist(points))
  lists <- knn(points, k = 4)
  expect_equal(lists$idx, t(apply(distances, 1L, order))[, 2:5])
  expect_equal(lists$dist, t(apply(distances, 1L, sort))[, 2:5], tolerance = 1e-6)
  found <- knn(points[1:100, ], k = 3, query = points[101:150, 6:1])
  expect_equal(found$idx, t(apply(distances[101:150, 1:100], 1L, order))[, 1:3])
  expect_error(umap(found), "neighbours of a query")
})

test_that("pca agrees with prcomp", {
  found <- pca(points, dims = 3, standardize = TRUE)
  expected <- prcomp(points, scale. = apply(points, 2L, sd) * sqrt(149 / 150))
  expect_equal(abs(found$scores), abs(expected$x[, 1:3]), tolerance = 1e-3, ignore_attr = TRUE)
  expect_equal(found$variance, expected$sdev[1:3]^2, tolerance = 1e-5)
  expect_equal(predict(found, as.data.frame(points)[6:1]), found$scores, tolerance = 1e-5)
})

test_that("evaluate and compare score what they are given", {
  scores <- evaluate(points[, 1:2], 2 * points[, 1:2], labels = classes, neighbors = c(3, 10))
  expect_equal(scores$neighborhoods[c("k", "trustworthiness")], data.frame(k = c(3, 10), trustworthiness = 1))
  expect_identical(scores$knn_accuracy, 1)
  expect_lt(evaluate(points, points[, 5:6])$neighborhoods$trustworthiness[1L], 0.9)
  expect_error(evaluate(points, points[, 1:2], labels = replace(classes, 7L, NA)), "NA at row 7")
  turned <- compare(points[, 1:2], -points[, 2:1])
  expect_false(turned$identical)
  expect_lt(turned$procrustes_rmsd, 1e-6)
})
