# Maps that grow, combine, keep density and go back to the data.

known <- classes != classes[1L]
old <- points[known, ]
new <- points[!known, ]

test_that("a new kind of row forms its own cluster, and the old rows stay", {
  for (method in list(umap, function(...) tsne(..., perplexity = 20))) {
    map <- add_labels(method(old, seed = 1), classes[known])
    grown <- update(map, new, labels = classes[!known], pinned = 1:3)
    expect_identical(rownames(grown$layout), c(rownames(old), rownames(new)))
    expect_output(print(grown), "map of 150 rows.*Rows added +60")
    expect_identical(grown$layout[1:3, ], map$layout[1:3, ])
    moves <- sqrt(rowSums((grown$layout[seq_len(nrow(old)), ] - map$layout)^2))
    expect_lt(median(moves), 0.02 * max(apply(map$layout, 2L, function(axis) diff(range(axis)))))
    expect_identical(purity(grown$layout[rownames(points), ]), 1)
    expect_identical(predict_labels(grown, new + 0.01)$predicted_label, as.character(classes[!known]))
  }
})

test_that("an update refuses bad pins, and maps that cannot grow", {
  map <- umap(old, epochs = 2, seed = 1)
  for (pinned in list(1000, "nobody", c(TRUE, FALSE), NA)) {
    expect_error(update(map, new, pinned = pinned), "^pinned", class = "nearfold_option_error")
  }
  expect_error(update(replace(map, "layout", list(2 * map$layout)), new), "layout was changed")
  expect_error(update(umap(old, epochs = 2, landmarks = 40), new), "landmarks cannot grow")
  expect_error(update(umap(dist(old), epochs = 2), as.matrix(dist(old))), "distances holds no rows")
})

test_that("a fitted row's place gives the row back, through the preprocessing", {
  map <- umap(points, standardize = TRUE, epochs = 20, seed = 1)
  expect_equal(inverse_transform(map, map$layout[1:9, ]), points[1:9, ], tolerance = 1e-5)
})

test_that("new rows get edges to fitted rows of their own kind", {
  edges <- predict_graph(umap(points, epochs = 2, seed = 1), new[1:4, ] + 0.01)
  expect_identical(dimnames(edges), list(rownames(new)[1:4], rownames(points)))
  expect_identical(sum(edges[, known]), 0)
  expect_true(all(Matrix::rowSums(edges > 0) == 15L))
})

test_that("two maps combine by their rows' names, and the result combines again", {
  left <- umap(points[, 1:3], epochs = 20, seed = 1)
  right <- umap(points[, 4:6], epochs = 20, seed = 1)
  reversed <- umap(points[rev(seq_len(nrow(points))), 4:6], epochs = 20, seed = 1)
  expect_equal((left * reversed)$graph, (left * right)$graph, tolerance = 1e-4)
  expect_gt(sum(((left + right) - left)$graph > 0), 0)
  expect_error(left * 2, "only two UMAP maps", class = "nearfold_data_error")
})

test_that("density gives a diffuse group more room", {
  set.seed(1)
  rows <- rbind(matrix(rnorm(400L), 100L), matrix(rnorm(400L, 60, 6), 100L))
  for (method in list(umap, tsne)) {
    layout <- method(rows, density = TRUE, seed = 1)$layout
    expect_gt(mean(dist(layout[101:200, ])), 1.5 * mean(dist(layout[1:100, ])))
  }
})

test_that("numeric labels pull rows with similar numbers together", {
  set.seed(1)
  rows <- matrix(rnorm(1200L), 200L)
  dose <- runif(200L)
  gap <- function(map) mean(abs(dose[knn(map$layout, k = 1)$idx] - dose))
  supervised <- umap(rows, labels = dose, target_metric = "euclidean", seed = 1)
  expect_lt(gap(supervised), gap(umap(rows, seed = 1)) / 2)
})

test_that("a far row is disconnected", {
  far <- unname(rbind(points, 1e5))
  expect_warning(map <- umap(far, disconnection_distance = 1e3, epochs = 5), "disconnection distance")
  expect_identical(map$disconnected, nrow(far))
})

test_that("predict refuses a changed layout, on which labels do not depend", {
  map <- add_labels(umap(old, epochs = 2, seed = 1), classes[known])
  changed <- replace(map, "layout", list(2 * map$layout))
  expect_error(predict(changed, new), "layout was changed", class = "nearfold_model_error")
  expect_identical(predict(changed$model, new), predict(map, new))
  expect_identical(predict_labels(changed, new), predict_labels(map, new))
})
